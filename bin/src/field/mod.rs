//! The field: a map drawn in Tiled, with walls, portals and wandering NPCs.

mod npcs;
mod outline;
mod terrain;
mod tmx;

use crate::Hero;
use crate::ground::{self, Figure};
use crate::messages::Request;
use mapbound::prelude::*;
use mapbound::{Config, Entities};
use npcs::{Npcs, Route};
use std::path::PathBuf;
use std::sync::Arc;
use terrain::Terrain;

const NUMBER: u32 = 100_000;
const BLUEPRINT: &str = "field";

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Settings {
    map: Option<PathBuf>,
}

struct Field {
    terrain: Arc<Terrain>,
    figures: Entities<Figure>,
    npcs: Npcs,
}

impl Field {
    fn new(terrain: Arc<Terrain>) -> Result<Self> {
        let mut figures = ground::figures()?;
        let npcs = Npcs::spawn(terrain.clone(), &mut figures);
        Ok(Self { terrain, figures, npcs })
    }

    fn replicate(&mut self, cx: &mut SceneContext<Self>) {
        for sight in self.figures.replicate(cx) {
            self.npcs.handle_sight(cx, sight);
        }
    }
}

impl Scene for Field {
    type Player = Hero;

    fn on_enter(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Hero>, id: PlayerId) -> Result {
        let spawn = self.terrain.spawns[cx.rng().usize(..self.terrain.spawns.len())];
        self.figures.join(id, spawn.center(), Figure::new(players[id].name.as_str(), false));
        Ok(())
    }

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Hero>,
        player: PlayerId,
        request: Request,
    ) -> Result<Flow> {
        let Request::Move { number, to } = request else { return Ok(Flow::Pass) };
        let mut portal = None;
        let stepped = ground::step(&mut self.figures, cx, player, (number, to), |from, to| {
            portal = self.terrain.portal_entered(from, to);
            self.terrain.is_clear(from, to)
        });
        if let Some(map) = stepped.and(portal) {
            cx.travel(player, players[player].destination(map));
        }
        Ok(Flow::Done)
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>) -> Result {
        self.npcs.handle_tick(cx, &mut self.figures);
        self.replicate(cx);
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Hero>, leaver: Leaver<Hero>) -> Result {
        self.figures.leave(cx, leaver.id);
        // There may be no further tick in which the NPCs would learn that they are alone.
        if players.is_empty() {
            self.replicate(cx);
        }
        Ok(())
    }
}

impl SceneEvent<Route> for Field {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, route: Route) -> Result {
        self.npcs.handle_route(cx, route)
    }
}

pub(crate) fn blueprint(config: &Config) -> Result<Blueprint<Hero>> {
    let settings: Settings = config.section(BLUEPRINT)?;
    let terrain = Arc::new(tmx::load(settings.map.map(|path| config.path("game.field.map", path)).as_deref())?);
    Ok(Blueprint::new(BLUEPRINT, move |_| Field::new(terrain.clone())).maps([NUMBER]).sleep_when_empty())
}
