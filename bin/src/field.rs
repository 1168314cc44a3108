//! The field: the map that the demo starts on, built in or drawn by the user.

use crate::Hero;
use crate::land::{Land, Route, tmx};
use crate::messages::Request;
use mapbound::Config;
use mapbound::anyhow::anyhow;
use mapbound::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) const NUMBER: u32 = 100_000;
const BLUEPRINT: &str = "field";

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Settings {
    map: Option<PathBuf>,
}

struct Field {
    land: Land,
}

impl Scene for Field {
    type Player = Hero;

    fn on_enter(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Hero>, id: PlayerId) -> Result {
        self.land.roll.add(players, id);
        self.land.spawn(cx, players, id);
        Ok(())
    }

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Hero>,
        player: PlayerId,
        request: Request,
    ) -> Result<Flow> {
        Ok(self.land.handle_request(cx, players, player, request))
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>) -> Result {
        self.land.handle_tick(cx);
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Hero>, leaver: Leaver<Hero>) -> Result {
        self.land.handle_leave(cx, players, &leaver);
        Ok(())
    }
}

impl SceneEvent<Route> for Field {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, route: Route) -> Result {
        self.land.handle_route(cx, route)
    }
}

pub(crate) fn blueprint(config: &Config) -> Result<Blueprint<Hero>> {
    let settings: Settings = config.section(BLUEPRINT)?;
    let terrain = Arc::new(match settings.map.map(|path| config.path("game.field.map", path)) {
        Some(path) => tmx::load(&path).map_err(|error| anyhow!("`game.field.map`: {}: {error:#}", path.display()))?,
        None => tmx::parse(include_str!("../maps/field.tmx"))?,
    });
    let create = move |_| Ok(Field { land: Land::new(terrain.clone())? });
    Ok(Blueprint::new(BLUEPRINT, create).maps([NUMBER]).sleep_when_empty())
}
