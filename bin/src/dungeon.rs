//! The dungeon: an instance for a few players, which caves in after a while and sends them back out.

use crate::Hero;
use crate::messages::Reply;
use mapbound::Config;
use mapbound::prelude::*;
use std::num::NonZeroU32;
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
    let create = move |_| {
        Ok(Dungeon { lifetime: Duration::from_secs(settings.get().lifetime_secs.get().into()), crumbling: false })
    };
    Ok(Blueprint::new(BLUEPRINT, create).players_max(40).sleep_when_empty().exit(0))
}
