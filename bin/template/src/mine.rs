//! A scene: a mine whose gold grows back.

use crate::hero::Hero;
use crate::messages::{Reply, Request};
use mapbound::{Config, prelude::*};
use std::time::Duration;

/// The config's `[game.mine]`.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(default)]
struct Settings {
    gold_max: u64,
    regrow_secs: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { gold_max: 100, regrow_secs: 10 }
    }
}

/// How to make a mine, for each map that is one.
pub fn blueprint(config: &Config) -> Result<Blueprint<Hero>> {
    let settings: Settings = config.section("mine")?;
    ensure!(settings.regrow_secs > 0, "game.mine.regrow_secs must be 1 or more");
    Ok(Blueprint::new("mine", move |_| Ok(Mine { settings, gold: settings.gold_max })))
}

struct Mine {
    settings: Settings,
    gold: u64,
}

impl Scene for Mine {
    type Player = Hero;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        cx.every(Duration::from_secs(self.settings.regrow_secs.into()), Regrow);
        Ok(())
    }

    // A scene sees each message first. What it passes on goes to the player.
    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Hero>,
        from: PlayerId,
        request: Request,
    ) -> Result<Flow> {
        let Request::Dig = request else { return Ok(Flow::Pass) };
        let found = self.gold.min(1);
        self.gold -= found;
        players[from].gold += found;
        cx.send(from, Reply::Dug { found, gold: players[from].gold });
        Ok(Flow::Done)
    }
}

/// A timer delivers an event, which is any type that its owner has a hook for.
#[derive(Clone)]
struct Regrow;

impl SceneEvent<Regrow> for Mine {
    fn on_event(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Hero>, _: Regrow) -> Result {
        if self.gold < self.settings.gold_max {
            self.gold += 1;
        }
        Ok(())
    }
}
