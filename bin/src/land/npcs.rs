//! A map's NPCs, which stroll around their homes while somebody sees them.
//!
//! One that nobody sees costs nothing. One that is seen awaits at most one search on the job pool.

use super::LandScene;
use super::terrain::{Terrain, Tile};
use crate::ground::Figure;
use mapbound::anyhow::Context as _;
use mapbound::prelude::*;
use mapbound::{Entities, EntityId, Sight};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// In units a second.
const SPEED: f32 = 6.0;

/// A stroll ends within this many columns and rows of home.
const ROAM_TILES: i32 = 6;

const REST_MILLIS: Range<u64> = 500..3000;

/// An NPC makes up no more time than this after a stall, so that it does not jump.
const STRIDE_MAX: Duration = Duration::from_millis(500);

pub(super) struct Npcs {
    terrain: Arc<Terrain>,
    homes: BTreeMap<EntityId, Tile>,
    watched: BTreeMap<EntityId, Errand>,
}

enum Errand {
    Resting {
        until: Duration,
    },
    /// It stands still meanwhile, so the path starts where it is.
    Searching(Ticket),
    Walking(VecDeque<Tile>),
}

impl Errand {
    fn rest(cx: &mut SceneContext<impl LandScene>) -> Self {
        Self::Resting { until: cx.now() + Duration::from_millis(cx.rng().u64(REST_MILLIS)) }
    }
}

/// A search has ended.
pub(crate) struct Route {
    npc: EntityId,
    path: Result<Option<Vec<Tile>>>,
}

impl Npcs {
    pub(super) fn spawn(terrain: Arc<Terrain>, figures: &mut Entities<Figure>) -> Self {
        let spawn = |(name, home): &(String, Tile)| (figures.spawn(home.center(), Figure::new(name, true)), *home);
        Self { homes: terrain.npcs.iter().map(spawn).collect(), terrain, watched: BTreeMap::new() }
    }

    pub(super) fn handle_sight(&mut self, cx: &mut SceneContext<impl LandScene>, sight: Sight) {
        match sight {
            Sight::Watched(id) if self.homes.contains_key(&id) => _ = self.watched.insert(id, Errand::rest(cx)),
            Sight::Unwatched(id) => {
                // By the time its answer came, the NPC might be watched again, and somewhere else.
                if let Some(Errand::Searching(ticket)) = self.watched.remove(&id) {
                    cx.cancel(ticket);
                }
            }
            _ => {}
        }
    }

    pub(super) fn handle_tick(&mut self, cx: &mut SceneContext<impl LandScene>, figures: &mut Entities<Figure>) {
        let stride = SPEED * cx.dt().min(STRIDE_MAX).as_secs_f32();
        for (&npc, errand) in &mut self.watched {
            let at = figures.position(npc).expect("NPCs are never despawned");
            match errand {
                Errand::Resting { until } if cx.now() >= *until => {
                    let mut near = |axis: i32| axis + cx.rng().i32(-ROAM_TILES..=ROAM_TILES);
                    let (terrain, home) = (self.terrain.clone(), self.homes[&npc]);
                    let goal = Tile(near(home.0), near(home.1));
                    // After a goal that is not open, the next tick picks another.
                    if terrain.is_open(goal) {
                        let search = move || Ok(terrain.path(Tile::at(at), goal));
                        *errand = Errand::Searching(cx.job(search, move |path| Route { npc, path }));
                    }
                }
                Errand::Walking(path) if path.is_empty() => *errand = Errand::rest(cx),
                Errand::Walking(path) => figures.move_to(npc, advance(at, path, stride)),
                Errand::Resting { .. } | Errand::Searching(_) => {}
            }
        }
    }

    /// After a search that failed or found nothing, the NPC rests and then tries another goal.
    pub(super) fn handle_route(&mut self, cx: &mut SceneContext<impl LandScene>, Route { npc, path }: Route) -> Result {
        let Some(errand) = self.watched.get_mut(&npc) else { return Ok(()) };
        *errand = Errand::rest(cx);
        if let Some(path) = path.context("an NPC's search for a path failed")? {
            *errand = Errand::Walking(path.into());
        }
        Ok(())
    }
}

/// Goes `stride` units along `path`, from center to center, and takes off it the tiles that were reached.
fn advance(mut at: [f32; 2], path: &mut VecDeque<Tile>, mut stride: f32) -> [f32; 2] {
    while let Some(next) = path.front().map(|tile| tile.center()) {
        let distance = (next[0] - at[0]).hypot(next[1] - at[1]);
        if distance > stride {
            return [0, 1].map(|axis| at[axis] + (next[axis] - at[axis]) * stride / distance);
        }
        (at, stride) = (next, stride - distance);
        path.pop_front();
    }
    at
}
