//! The dungeon: an instance for a few players, which caves in after a while and sends them back out.

use crate::Hero;
use crate::land::{Land, Route, tmx};
use crate::messages::{Reply, Request};
use mapbound::Config;
use mapbound::prelude::*;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

/// The number that clients know every instance by.
pub(crate) const NUMBER: i32 = 100_001;
pub(crate) const BLUEPRINT: &str = "dungeon";

/// The player number that the dungeon itself speaks with.
const NARRATOR: i32 = 0;

#[derive(serde::Deserialize)]
#[serde(default)]
struct Settings {
    lifetime_secs: NonZeroU32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { lifetime_secs: const { NonZeroU32::new(600).unwrap() } }
    }
}

struct Dungeon {
    land: Land,
    lifetime: Duration,
    crumbling: bool,
}

enum Doom {
    Crumble,
    CaveIn,
}

impl Scene for Dungeon {
    type Player = Hero;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        cx.after(self.lifetime * 9 / 10, Doom::Crumble);
        cx.after(self.lifetime, Doom::CaveIn);
        Ok(())
    }

    fn on_admit(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Hero>, _: Party) -> Result<Admission> {
        Ok(if self.crumbling { Admission::Refuse("the dungeon is about to cave in".into()) } else { Admission::Admit })
    }

    fn on_enter(&mut self, _: &mut SceneContext<Self>, players: &mut Players<Hero>, id: PlayerId) -> Result {
        self.land.roll.add(players, id);
        Ok(())
    }

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Hero>,
        player: PlayerId,
        request: Request,
    ) -> Result<Flow> {
        // A client that only talks is sent no view.
        if let Request::Look { .. } = request {
            self.land.spawn(cx, players, player);
        }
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

impl SceneEvent<Route> for Dungeon {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, route: Route) -> Result {
        self.land.handle_route(cx, route)
    }
}

impl SceneEvent<Doom> for Dungeon {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, doom: Doom) -> Result {
        match doom {
            Doom::Crumble => {
                self.crumbling = true;
                cx.broadcast(Reply::Said { from: NARRATOR, text: Rest(b"The roof is giving way!") });
            }
            Doom::CaveIn => {
                let this = cx.map();
                cx.close_map(this);
            }
        }
        Ok(())
    }
}

pub(crate) fn blueprint(config: &Config) -> Result<Blueprint<Hero>> {
    let settings = config.live::<Settings>(BLUEPRINT)?;
    let terrain = Arc::new(tmx::parse(include_str!("../maps/dungeon.tmx"))?);
    let create = move |_| {
        let lifetime = Duration::from_secs(settings.get().lifetime_secs.get().into());
        Ok(Dungeon { land: Land::new(terrain.clone())?, lifetime, crumbling: false })
    };
    Ok(Blueprint::new(BLUEPRINT, create).players_max(40).sleep_when_empty().exit(0))
}
