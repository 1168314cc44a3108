//! Shows another thread which hook a map is in, so that a stuck one can be named.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

macro_rules! hooks {
    ($($variant:ident => $name:literal,)*) => {
        /// A place where game code runs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Hook { $(#[doc = $name] $variant,)* }

        impl Hook {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The hook as a game's author knows it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

hooks! {
    Waiting => "none: waiting for a scene thread",
    Create => "the scene's constructor",
    SceneOpen => "Scene::on_open",
    SceneAdmit => "Scene::on_admit",
    SceneEvent => "SceneEvent::on_event",
    SceneEnter => "Scene::on_enter",
    SceneMessage => "Scene::on_message",
    SceneTick => "Scene::on_tick",
    SceneLeave => "Scene::on_leave",
    SceneClose => "Scene::on_close",
    PlayerLogin => "Player::on_login",
    PlayerEvent => "PlayerEvent::on_event",
    PlayerRefused => "Player::on_travel_refused",
    PlayerEnter => "Player::on_enter",
    PlayerMessage => "Player::on_message",
    PlayerTick => "Player::on_tick",
    PlayerLeave => "Player::on_leave",
    PlayerDropped => "Player::on_dropped",
    PlayerResumed => "Player::on_resumed",
    PlayerPause => "Player::on_pause",
    Save => "saving",
    PlayerRestart => "Player::on_map_restart",
}

/// The hook that a map entered last. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Probe(Arc<AtomicU8>);

impl Probe {
    /// The hook that the map is in.
    pub fn get(&self) -> Hook {
        Hook::ALL[usize::from(self.0.load(Ordering::Relaxed))]
    }

    #[inline]
    pub(crate) fn set(&self, hook: Hook) {
        self.0.store(hook as u8, Ordering::Relaxed);
    }
}
