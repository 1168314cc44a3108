//! Where a Tiled object lies on a map's tiles, whatever its shape and rotation.

use super::terrain::{TILE_UNITS, Tile};
use std::f32::consts::TAU;
use tiled::{Object, ObjectAlignment, ObjectShape};

/// An ellipse is taken for a polygon with this many corners.
const ELLIPSE_CORNERS: u8 = 32;

/// A polygon, in units.
pub(super) struct Outline(Vec<[f32; 2]>);

impl Outline {
    /// `offset` is that of the object's layer, in pixels.
    pub(super) fn of(object: &Object, offset: [f32; 2]) -> Self {
        let (map, (sin, cos)) = (object.map(), object.rotation.to_radians().sin_cos());
        let place = |(x, y): (f32, f32)| {
            let (x, y) = (offset[0] + object.x + x * cos - y * sin, offset[1] + object.y + x * sin + y * cos);
            [x * TILE_UNITS / map.tile_width as f32, y * TILE_UNITS / map.tile_height as f32]
        };
        Self(corners(object).into_iter().map(place).collect())
    }

    pub(super) fn is_finite(&self) -> bool {
        self.0.as_flattened().iter().all(|axis| axis.is_finite())
    }

    /// The tile under its middle.
    pub(super) fn middle(&self) -> Tile {
        let (low, high) = self.bounds();
        Tile::at([0, 1].map(|axis| low[axis].midpoint(high[axis])))
    }

    /// The tiles up to `last` whose centers it covers, or its middle if it is too small for any.
    pub(super) fn tiles(&self, last: Tile) -> Vec<Tile> {
        let (low, high) = self.bounds();
        let (low, high) = (Tile::at(low), Tile::at(high));
        let row = |row| (low.0.max(0)..=high.0.min(last.0)).map(move |column| Tile(column, row));
        let around = (low.1.max(0)..=high.1.min(last.1)).flat_map(row);
        let covered: Vec<_> = around.filter(|tile| self.contains(tile.center())).collect();
        if covered.is_empty() { vec![self.middle()] } else { covered }
    }

    fn bounds(&self) -> ([f32; 2], [f32; 2]) {
        let most = |pick: fn(f32, f32) -> f32| [0, 1].map(|axis| self.0.iter().map(|it| it[axis]).fold(f32::NAN, pick));
        (most(f32::min), most(f32::max))
    }

    /// A ray from a point inside crosses an odd number of sides.
    fn contains(&self, [x, y]: [f32; 2]) -> bool {
        let sides = self.0.iter().zip(self.0.iter().cycle().skip(1));
        let level = sides.filter(|(a, b)| (a[1] > y) != (b[1] > y));
        level.filter(|(a, b)| x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1])).count() % 2 == 1
    }
}

/// In pixels from the object's position, before it is rotated.
fn corners(object: &Object) -> Vec<(f32, f32)> {
    match object.shape {
        ObjectShape::Point(..) => vec![(0.0, 0.0)],
        ObjectShape::Polygon { ref points } | ObjectShape::Polyline { ref points } => points.clone(),
        ObjectShape::Ellipse { width, height } => {
            let turns = (0..ELLIPSE_CORNERS).map(|corner| TAU * f32::from(corner) / f32::from(ELLIPSE_CORNERS));
            turns.map(|turn| (width * (1.0 + turn.cos()) / 2.0, height * (1.0 + turn.sin()) / 2.0)).collect()
        }
        ObjectShape::Rect { width, height }
        | ObjectShape::Capsule { width, height }
        | ObjectShape::Text { width, height, .. } => {
            let (left, top) = anchor(object);
            let square = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)];
            square.map(|(x, y)| ((x - left) * width, (y - top) * height)).into()
        }
    }
}

/// Where in its box an object's position lies, from 0 to 1. For a tile object, its tileset says.
fn anchor(object: &Object) -> (f32, f32) {
    match object.get_tile().map(|tile| tile.get_tileset().object_alignment) {
        None | Some(ObjectAlignment::TopLeft) => (0.0, 0.0),
        Some(ObjectAlignment::Top) => (0.5, 0.0),
        Some(ObjectAlignment::TopRight) => (1.0, 0.0),
        Some(ObjectAlignment::Left) => (0.0, 0.5),
        Some(ObjectAlignment::Center) => (0.5, 0.5),
        Some(ObjectAlignment::Right) => (1.0, 0.5),
        Some(ObjectAlignment::BottomLeft | ObjectAlignment::Unspecified) => (0.0, 1.0),
        Some(ObjectAlignment::Bottom) => (0.5, 1.0),
        Some(ObjectAlignment::BottomRight) => (1.0, 1.0),
    }
}
