//! The arena: an instance for one matched pair, which closes rather than keep a player there alone.

use crate::Hero;
use mapbound::prelude::*;
use std::time::Duration;

/// The number that clients know every instance by.
pub(crate) const NUMBER: i32 = 100_002;
pub(crate) const BLUEPRINT: &str = "arena";

/// How often the players are counted, and so how long the first waits for the second.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Arena {
    /// One of the two has walked out on the other, which ends a match.
    played: bool,
    closing: bool,
}

#[derive(Clone)]
struct RollCall;

impl Arena {
    /// Whether it is closing because a partner never came or has disconnected.
    pub(crate) fn is_called_off(&self) -> bool {
        self.closing && !self.played
    }
}

impl Scene for Arena {
    type Player = Hero;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        cx.every(PATIENCE, RollCall);
        Ok(())
    }

    fn on_leave(&mut self, _: &mut SceneContext<Self>, others: &mut Players<Hero>, leaver: Leaver<Hero>) -> Result {
        self.played |= !self.closing && !others.is_empty() && leaver.why.reason().is_none();
        Ok(())
    }
}

impl SceneEvent<RollCall> for Arena {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Hero>, _: RollCall) -> Result {
        if players.len() < 2 {
            self.closing = true;
            let this = cx.map();
            cx.close_map(this);
        }
        Ok(())
    }
}

pub(crate) fn blueprint() -> Blueprint<Hero> {
    Blueprint::new(BLUEPRINT, |_| Ok(Arena::default())).players_max(2).exit(0)
}
