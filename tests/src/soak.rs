//! The soak's game: the demo, with maps that audit their enters and leaves, and that panic when told to.

use mapbound::Config;
use mapbound::prelude::*;
use mapbound_cli::Hero;
use mapbound_cli::messages::{Reply, Request};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::Duration;

/// The audited maps. They follow the demo's plazas.
pub const HALLS: Range<u32> = 4..16;
/// The tuple that holds the latest [`Census`].
pub const CENSUS_ID: u16 = 1;
/// What each planned panic says.
pub const PLANNED: &str = "a planned panic";

/// What a player can SAY in a hall to make something happen.
pub mod spell {
    /// The speaker is sent a great deal in every tick, until it leaves.
    pub const DRENCH: &[u8] = b"!drench";
    /// The scene's hook panics.
    pub const PANIC_SCENE: &[u8] = b"!scene";
    /// A hook of the speaker's own panics.
    pub const PANIC_PLAYER: &[u8] = b"!player";
    /// The speaker is kicked, and the scene panics as it leaves.
    pub const PANIC_LEAVE: &[u8] = b"!leave";
    /// The speaker goes to a new instance whose ticks panic, until that is closed and sends it to plaza 0.
    pub const DOOM: &[u8] = b"!doom";
}

/// What the game has counted.
#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
pub struct Census {
    /// What the process has allocated and not freed.
    pub heap_bytes: u64,
    /// Calls of `on_enter`.
    pub enters: u64,
    /// Calls of `on_leave`.
    pub leaves: u64,
    /// Players who were in a scene when it panicked, and so never left that one.
    pub written_off: u64,
    /// Second enters, leaves with no enter, and players in a scene that ended with no panic of its own.
    pub strays: u64,
    /// Planned panics.
    pub panics: u64,
}

fn census() -> MutexGuard<'static, Census> {
    static CENSUS: LazyLock<Mutex<Census>> = LazyLock::new(Mutex::default);
    CENSUS.lock().expect("nothing panics under the lock")
}

fn panic_as_planned() -> ! {
    census().panics += 1;
    panic!("{PLANNED}")
}

/// The game. `heap_bytes` is for its [`Census`].
pub fn game(config: &Config, heap_bytes: fn() -> u64) -> Result<Game<Hero>> {
    let office = Blueprint::new("office", move |_| Ok(Office(heap_bytes))).maps([HALLS.end]);
    Ok(mapbound_cli::game(config)?
        .blueprint(Blueprint::new("hall", |_| Ok(Hall::default())).maps(HALLS).sleep_when_empty())
        .blueprint(Blueprint::new("ruin", |_| Ok(Hall::default())).exit(0))
        .blueprint(office.tick(Duration::from_millis(250))))
}

#[derive(Default)]
struct Hall {
    present: BTreeSet<PlayerId>,
    drenched: BTreeSet<PlayerId>,
    cursed: Option<PlayerId>,
    has_panicked: bool,
}

impl Hall {
    fn collapse(&mut self) -> ! {
        self.has_panicked = true;
        panic_as_planned()
    }
}

impl Scene for Hall {
    type Player = Hero;

    fn on_enter(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Hero>, id: PlayerId) -> Result {
        let mut census = census();
        census.enters += 1;
        census.strays += u64::from(!self.present.insert(id));
        Ok(())
    }

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        _: &mut Players<Hero>,
        from: PlayerId,
        request: Request,
    ) -> Result<Flow> {
        match request {
            Request::Say(Rest(spell::DRENCH)) => _ = self.drenched.insert(from),
            Request::Say(Rest(spell::PANIC_SCENE)) => self.collapse(),
            Request::Say(Rest(spell::PANIC_PLAYER)) => _ = cx.tell(from, Hex),
            Request::Say(Rest(spell::PANIC_LEAVE)) => {
                self.cursed = Some(from);
                cx.kick(from, "cursed");
            }
            Request::Say(Rest(spell::DOOM)) => cx.travel(from, Destination::instance("ruin", format!("{from:?}"))),
            _ => return Ok(Flow::Pass),
        }
        Ok(Flow::Done)
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Hero>) -> Result {
        if cx.instance_key().is_some() && !players.is_empty() {
            self.collapse();
        }
        if !self.drenched.is_empty() {
            cx.send_to_all(self.drenched.iter().copied(), Reply::Said { from: 0, text: Rest(&[0; 48 << 10]) });
        }
        Ok(())
    }

    fn on_leave(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Hero>, leaver: Leaver<Hero>) -> Result {
        self.drenched.remove(&leaver.id);
        census().leaves += 1;
        census().strays += u64::from(!self.present.remove(&leaver.id));
        if self.cursed == Some(leaver.id) {
            self.collapse();
        }
        Ok(())
    }
}

impl Drop for Hall {
    fn drop(&mut self) {
        let mut census = census();
        *if self.has_panicked { &mut census.written_off } else { &mut census.strays } += self.present.len() as u64;
    }
}

struct Hex;

impl PlayerEvent<Hex> for Hero {
    fn on_event(&mut self, _: &mut PlayerContext<Self>, _: Hex) -> Result {
        panic_as_planned()
    }
}

/// Publishes the census.
struct Office(fn() -> u64);

impl Scene for Office {
    type Player = Hero;

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>) -> Result {
        let latest = Census { heap_bytes: self.0(), ..*census() };
        cx.replace(CENSUS_ID, latest);
        Ok(())
    }
}
