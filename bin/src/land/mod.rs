//! Ground that is drawn in Tiled, with walls, portals and wandering NPCs. The field and the dungeon each have some.

mod npcs;
mod outline;
mod terrain;
pub(crate) mod tmx;

pub(crate) use npcs::Route;
pub(crate) use terrain::{Cover, TILE_UNITS, Terrain, Tile};

use crate::Hero;
use crate::ground::{self, Figure, Roll};
use crate::messages::{Reply, Request};
use mapbound::Entities;
use mapbound::prelude::*;
use npcs::Npcs;
use std::sync::Arc;

/// A scene that has a [`Land`], and passes its hooks on to it.
pub(crate) trait LandScene: Scene<Player = Hero> + SceneEvent<Route> {}

impl<S: Scene<Player = Hero> + SceneEvent<Route>> LandScene for S {}

pub(crate) struct Land {
    pub(crate) roll: Roll,
    terrain: Arc<Terrain>,
    figures: Entities<Figure>,
    npcs: Npcs,
}

impl Land {
    pub(crate) fn new(terrain: Arc<Terrain>) -> Result<Self> {
        let mut figures = ground::figures()?;
        let npcs = Npcs::spawn(terrain.clone(), &mut figures);
        Ok(Self { roll: Roll::default(), terrain, figures, npcs })
    }

    /// Puts a player on a spawn point, unless it is on the ground already.
    pub(crate) fn spawn(&mut self, cx: &mut SceneContext<impl LandScene>, players: &Players<Hero>, id: PlayerId) {
        if self.figures.of(id).is_none() {
            let spawn = self.terrain.spawns[cx.rng().usize(..self.terrain.spawns.len())];
            self.figures.join(id, spawn.center(), Figure::new(players[id].name.as_str(), false));
        }
    }

    pub(crate) fn handle_request(
        &mut self,
        cx: &mut SceneContext<impl LandScene>,
        players: &Players<Hero>,
        player: PlayerId,
        request: Request,
    ) -> Flow {
        match request {
            Request::Move { number, to } => {
                let mut portal = None;
                let stepped = ground::step(&mut self.figures, cx, player, (number, to), |from, to| {
                    portal = self.terrain.portal_entered(from, to);
                    self.terrain.is_clear(from, to)
                });
                if let Some(map) = stepped.and(portal) {
                    cx.travel(player, players[player].destination(map));
                }
            }
            Request::Look { block } => cx.send(player, Reply::Chart(self.terrain.chart(block))),
            Request::Who { number } => self.roll.answer(cx, players, player, number),
            _ => return Flow::Pass,
        }
        Flow::Done
    }

    pub(crate) fn handle_tick(&mut self, cx: &mut SceneContext<impl LandScene>) {
        self.npcs.handle_tick(cx, &mut self.figures);
        self.replicate(cx);
    }

    pub(crate) fn handle_leave(
        &mut self,
        cx: &mut SceneContext<impl LandScene>,
        others: &Players<Hero>,
        leaver: &Leaver<Hero>,
    ) {
        self.figures.leave(cx, leaver.id);
        self.roll.remove(leaver.id);
        // There may be no further tick in which the NPCs would learn that they are alone.
        if others.is_empty() {
            self.replicate(cx);
        }
    }

    pub(crate) fn handle_route(&mut self, cx: &mut SceneContext<impl LandScene>, route: Route) -> Result {
        self.npcs.handle_route(cx, route)
    }

    fn replicate(&mut self, cx: &mut SceneContext<impl LandScene>) {
        for sight in self.figures.replicate(cx) {
            self.npcs.handle_sight(cx, sight);
        }
    }
}
