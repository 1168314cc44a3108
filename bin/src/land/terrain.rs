//! What a map is made of, and where one can walk on it. It never changes, so the scene and its jobs share it.

use crate::messages::Chart;
use pathfinding::prelude::astar;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// A tile's side in units, whatever its size in pixels.
pub(crate) const TILE_UNITS: f32 = 8.0;

/// Coming this near to a tile is touching it, so that rounding opens no gap between two walls' corners.
const TOUCH_UNITS: f64 = 1e-6;

/// A search gives up after this many tiles. Otherwise a goal that is walled in would cost the whole map.
const SEARCHED_TILES_MAX: usize = 512;

/// The costs of a straight step and a diagonal one.
const STRAIGHT: u32 = 10;
const DIAGONAL: u32 = 14;

/// A column and a row, from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Tile(pub i32, pub i32);

impl Tile {
    pub(crate) fn at(point: [f32; 2]) -> Self {
        let [column, row] = point.map(|axis| (axis / TILE_UNITS).floor() as i32);
        Self(column, row)
    }

    pub(crate) fn center(self) -> [f32; 2] {
        [self.0, self.1].map(|axis| (axis as f32 + 0.5) * TILE_UNITS)
    }

    /// The block of the chart that it is in. One that is off the map gives the nearest block.
    pub(crate) fn block(self) -> [u8; 2] {
        [self.0, self.1].map(|axis| (axis / Chart::SIDE).clamp(0, u8::MAX.into()) as u8)
    }

    fn in_block(block: [u8; 2], index: i32) -> Self {
        let [left, top] = block.map(|axis| i32::from(axis) * Chart::SIDE);
        Self(left + index % Chart::SIDE, top + index / Chart::SIDE)
    }

    /// The cost of the way to `other` over open ground.
    fn cost_to(self, other: Self) -> u32 {
        let (across, down) = (self.0.abs_diff(other.0), self.1.abs_diff(other.1));
        DIAGONAL * across.min(down) + STRAIGHT * across.abs_diff(down)
    }
}

/// What lies on a tile, numbered as in a [`Chart`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cover {
    Grass,
    Flowers,
    Road,
    Floor,
    Wall,
    Tree,
    Water,
}

impl Cover {
    /// Each with the class that stands for it in a tileset.
    pub(crate) const ALL: [(Self, &str); 7] = [
        (Self::Grass, "grass"),
        (Self::Flowers, "flowers"),
        (Self::Road, "road"),
        (Self::Floor, "floor"),
        (Self::Wall, "wall"),
        (Self::Tree, "tree"),
        (Self::Water, "water"),
    ];

    pub(crate) fn blocks(self) -> bool {
        matches!(self, Self::Wall | Self::Tree | Self::Water)
    }
}

pub(crate) struct Terrain {
    columns: i32,
    rows: i32,
    covers: Vec<Cover>,
    /// The map that each portal tile leads to.
    pub(crate) portals: BTreeMap<Tile, i32>,
    pub(crate) spawns: Vec<Tile>,
    /// Each NPC's name and home.
    pub(crate) npcs: Vec<(String, Tile)>,
}

impl Terrain {
    /// Ground with no portals, spawn points or NPCs.
    pub(crate) fn new(columns: i32, rows: i32, cover: impl Fn(Tile) -> Cover) -> Self {
        let covers = (0..rows).flat_map(|row| (0..columns).map(move |column| Tile(column, row))).map(cover).collect();
        Self { columns, rows, covers, portals: BTreeMap::new(), spawns: Vec::new(), npcs: Vec::new() }
    }

    /// The bottom right tile.
    pub(crate) fn last_tile(&self) -> Tile {
        Tile(self.columns - 1, self.rows - 1)
    }

    fn index(&self, Tile(column, row): Tile) -> Option<usize> {
        let is_inside = (0..self.columns).contains(&column) && (0..self.rows).contains(&row);
        is_inside.then(|| (row * self.columns + column) as usize)
    }

    /// Everything beyond the map's edge is wall.
    fn cover(&self, tile: Tile) -> Cover {
        self.index(tile).map_or(Cover::Wall, |index| self.covers[index])
    }

    pub(crate) fn is_wall(&self, tile: Tile) -> bool {
        self.cover(tile).blocks()
    }

    /// One block, as a client is told of it.
    pub(crate) fn chart(&self, block: [u8; 2]) -> Chart {
        let tiles = (0..Chart::SIDE * Chart::SIDE).map(|index| Tile::in_block(block, index));
        Chart {
            size: [self.columns as u16, self.rows as u16],
            block,
            tiles: tiles.clone().map(|tile| self.cover(tile) as u8).collect(),
            portals: (0..).zip(tiles).filter_map(|(index, tile)| Some((index, *self.portals.get(&tile)?))).collect(),
        }
    }

    /// Takes in a block, as a client does.
    pub(crate) fn learn(&mut self, chart: &Chart) {
        for (index, &code) in (0..).zip(&chart.tiles) {
            if let Some(index) = self.index(Tile::in_block(chart.block, index)) {
                self.covers[index] = Cover::ALL.get(usize::from(code)).map_or(Cover::Wall, |&(cover, _)| cover);
            }
        }
        self.portals.extend(chart.portals.iter().map(|&(index, map)| (Tile::in_block(chart.block, index.into()), map)));
    }

    /// Whether it is neither wall nor portal.
    pub(crate) fn is_open(&self, tile: Tile) -> bool {
        !self.is_wall(tile) && !self.portals.contains_key(&tile)
    }

    /// Whether a step touches no wall, not even at a corner.
    pub(crate) fn is_clear(&self, from: [f32; 2], to: [f32; 2]) -> bool {
        !touched(from, to).any(|tile| self.is_wall(tile))
    }

    /// The map behind the first portal that a step touches, other than one that it starts in.
    pub(crate) fn portal_entered(&self, from: [f32; 2], to: [f32; 2]) -> Option<i32> {
        let portal = |tile| Some((tile, *self.portals.get(&tile)?));
        let starts_in = |map| touched(from, from).filter_map(portal).any(|(_, it)| it == map);
        let entered = touched(from, to).filter_map(portal).filter(|&(_, map)| !starts_in(map));
        entered.min_by_key(|&(tile, _)| Tile::at(from).cost_to(tile)).map(|(_, map)| map)
    }

    /// The shortest way over open tiles, both ends included, if a bounded search finds one.
    pub(crate) fn path(&self, from: Tile, to: Tile) -> Option<Vec<Tile>> {
        let mut searched = 0;
        let steps = |&tile: &Tile| {
            searched += 1;
            (searched <= SEARCHED_TILES_MAX).then(|| self.steps_from(tile)).into_iter().flatten()
        };
        astar(&from, steps, |tile| tile.cost_to(to), |&tile| tile == to).map(|(path, _)| path)
    }

    /// A diagonal step needs the two tiles beside it too.
    fn steps_from(&self, from: Tile) -> impl Iterator<Item = (Tile, u32)> {
        let around = (-1..=1).flat_map(move |down| (-1..=1).map(move |across| Tile(from.0 + across, from.1 + down)));
        let is_free = move |to: Tile| [to, Tile(from.0, to.1), Tile(to.0, from.1)].iter().all(|&it| self.is_open(it));
        around.filter(move |&to| to != from && is_free(to)).map(move |to| (to, from.cost_to(to)))
    }
}

/// Every tile that a segment touches, column by column.
fn touched(from: [f32; 2], to: [f32; 2]) -> impl Iterator<Item = Tile> {
    let ([x, y], [to_x, to_y]) = (from.map(f64::from), to.map(f64::from));
    span(x, to_x).flat_map(move |column| {
        let y_at = |edge: i32| {
            let part = (f64::from(edge) * f64::from(TILE_UNITS) - x) / (to_x - x);
            y + (to_y - y) * part.clamp(0.0, 1.0)
        };
        let rows = if x == to_x { span(y, to_y) } else { span(y_at(column), y_at(column + 1)) };
        rows.map(move |row| Tile(column, row))
    })
}

/// The columns or rows that the stretch between two coordinates touches.
fn span(one: f64, other: f64) -> RangeInclusive<i32> {
    let index = |axis: f64| (axis / f64::from(TILE_UNITS)).floor() as i32;
    index(one.min(other) - TOUCH_UNITS)..=index(one.max(other) + TOUCH_UNITS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use mapbound::Rng;

    /// Exact, for whole coordinates: a segment misses a square only if an axis or its own line parts them.
    fn touches([x, y]: [i32; 2], [to_x, to_y]: [i32; 2], tile: Tile) -> bool {
        let (left, top) = (tile.0 * 8, tile.1 * 8);
        let overlaps = |a: i32, b: i32, low: i32| a.min(b) <= low + 8 && a.max(b) >= low;
        let corners = [(left, top), (left + 8, top), (left, top + 8), (left + 8, top + 8)];
        let sides = corners.map(|corner| (to_x - x) * (corner.1 - y) - (to_y - y) * (corner.0 - x));
        let is_parted = sides.iter().all(|&side| side > 0) || sides.iter().all(|&side| side < 0);
        overlaps(x, to_x, left) && overlaps(y, to_y, top) && !is_parted
    }

    #[test]
    fn a_segment_touches_exactly_the_tiles_that_it_meets() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..5000 {
            let [from, to] = [(); 2].map(|()| [rng.i32(-12..20), rng.i32(-12..20)]);
            let all = (-3..4).flat_map(|column| (-3..4).map(move |row| Tile(column, row)));
            let expected: Vec<_> = all.filter(|&tile| touches(from, to, tile)).collect();
            let found: Vec<_> = touched(from.map(|it| it as f32), to.map(|it| it as f32)).collect();
            assert_eq!(found, expected, "from {from:?} to {to:?}");
        }
    }

    #[test]
    fn a_search_takes_a_short_detour_and_gives_up_on_a_long_one() {
        let cover = |gap| move |tile: Tile| if tile.0 == 50 && tile.1 != gap { Cover::Wall } else { Cover::Grass };
        let path = |gap| Terrain::new(100, 100, cover(gap)).path(Tile(49, 0), Tile(51, 0));
        assert_eq!(path(1).unwrap(), [Tile(49, 0), Tile(49, 1), Tile(50, 1), Tile(51, 1), Tile(51, 0)]);
        assert_eq!(path(99), None);
    }
}
