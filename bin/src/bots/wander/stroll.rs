//! How one bot walks: in straight stretches towards a place that it has in mind, with pauses.

use std::collections::VecDeque;

use fastrand::Rng;

use super::BEAT;
use crate::land::{Terrain, Tile};

/// One leg ends within this many columns and rows of its start.
const LEG_TILES: i32 = 8;
/// The place in mind is as far from the spawn point as this, at most.
const ROAM_TILES: i32 = 28;
/// A bot keeps this far from walls and portals, in units.
const BERTH: f32 = 1.5;

pub(super) struct Stroll {
    at: [f32; 2],
    spawn: Tile,
    haunt: Tile,
    /// In units a beat.
    stride: f32,
    corners: VecDeque<[f32; 2]>,
    beats_to_rest: u32,
}

fn near(tile: Tile, reach: i32, rng: &mut Rng) -> Tile {
    Tile(tile.0 + rng.i32(-reach..=reach), tile.1 + rng.i32(-reach..=reach))
}

/// More often near than far, so that a newcomer has company.
fn haunt(spawn: Tile, rng: &mut Rng) -> Tile {
    near(spawn, (2 * rng.i32(3..ROAM_TILES)).min(ROAM_TILES), rng)
}

/// Whether a body can pass, and not only a point.
fn is_roomy(terrain: &Terrain, from: [f32; 2], to: [f32; 2]) -> bool {
    [[-BERTH, -BERTH], [-BERTH, BERTH], [BERTH, -BERTH], [BERTH, BERTH]].into_iter().all(|[x, y]| {
        let [from, to] = [from, to].map(|point| [point[0] + x, point[1] + y]);
        terrain.is_clear(from, to) && terrain.portal_entered(from, to).is_none()
    })
}

impl Stroll {
    pub(super) fn new(at: [f32; 2], rng: &mut Rng) -> Self {
        let (spawn, stride) = (Tile::at(at), (6.5 + 3.5 * rng.f32()) * BEAT.as_secs_f32());
        Self { at, spawn, haunt: haunt(spawn, rng), stride, corners: VecDeque::new(), beats_to_rest: 0 }
    }

    /// The corners of the square in which its next leg ends.
    pub(super) fn surroundings(&self) -> [Tile; 4] {
        let Tile(column, row) = Tile::at(self.at);
        [[-1, -1], [-1, 1], [1, -1], [1, 1]].map(|[x, y]| Tile(column + x * LEG_TILES, row + y * LEG_TILES))
    }

    /// Where this beat's step leads, if it takes one.
    pub(super) fn advance(&mut self, terrain: &Terrain, rng: &mut Rng) -> Option<[f32; 2]> {
        if self.beats_to_rest > 0 {
            self.beats_to_rest -= 1;
            return None;
        }
        if self.corners.is_empty() {
            self.plan(terrain, rng);
        }
        let (at, corner) = (self.at, *self.corners.front()?);
        let part = self.stride / (corner[0] - at[0]).hypot(corner[1] - at[1]);
        self.at = [0, 1].map(|axis| at[axis] + (corner[axis] - at[axis]) * part.min(1.0));
        if part >= 1.0 {
            self.corners.pop_front();
            self.rest_if_arrived(rng);
        }
        Some(self.at)
    }

    fn distance_to_haunt(&self, tile: Tile) -> i32 {
        (tile.0 - self.haunt.0).abs() + (tile.1 - self.haunt.1).abs()
    }

    /// It lingers where it wanted to be, and now and then thinks of somewhere else.
    fn rest_if_arrived(&mut self, rng: &mut Rng) {
        if !self.corners.is_empty() {
            return;
        }
        if self.distance_to_haunt(Tile::at(self.at)) < LEG_TILES || rng.u8(..5) == 0 {
            self.beats_to_rest = rng.u32(5..50);
        }
        if rng.u8(..12) == 0 {
            self.haunt = haunt(self.spawn, rng);
        }
    }

    /// Picks the best of a few goals, and straightens the way there. It may find none.
    fn plan(&mut self, terrain: &Terrain, rng: &mut Rng) {
        let here = Tile::at(self.at);
        let goals = (0..5).map(|_| near(here, LEG_TILES, rng)).filter(|&goal| terrain.is_open(goal));
        let goal = goals.min_by_key(|&goal| self.distance_to_haunt(goal));
        let Some(path) = goal.and_then(|goal| terrain.path(here, goal)) else { return };
        let mut points: Vec<_> = path.into_iter().map(Tile::center).collect();
        points.extend(goal.map(|goal| goal.center().map(|axis| axis + 4.0 * rng.f32() - 2.0)));
        let (mut from, mut rest) = (self.at, &points[..]);
        while let Some(farthest) = rest.iter().rposition(|&to| is_roomy(terrain, from, to)) {
            (from, rest) = (rest[farthest], &rest[farthest + 1..]);
            self.corners.push_back(from);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::land::tmx;
    use std::collections::BTreeSet;

    #[test]
    fn a_stroll_goes_far_at_a_walking_pace_and_touches_no_wall_or_portal() {
        for map in [include_str!("../../../maps/field.tmx"), include_str!("../../../maps/dungeon.tmx")] {
            let (terrain, mut rng) = (tmx::parse(map).unwrap(), Rng::with_seed(1));
            for spawn in &terrain.spawns {
                let (mut stroll, mut from, mut seen) =
                    (Stroll::new(spawn.center(), &mut rng), spawn.center(), BTreeSet::new());
                for to in (0..5000).filter_map(|_| stroll.advance(&terrain, &mut rng)) {
                    assert!(terrain.is_clear(from, to) && terrain.is_open(Tile::at(to)), "{from:?} to {to:?}");
                    assert!((to[0] - from[0]).hypot(to[1] - from[1]) < 1.01);
                    seen.insert(Tile::at(to));
                    from = to;
                }
                assert!(seen.len() > 50, "only {} tiles", seen.len());
            }
        }
    }
}
