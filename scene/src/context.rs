//! Everything that a hook can do to the world outside its own state.

use crate::host::{Beat, Hook, LogGate, Outbox, Output, Probe};
use crate::{Error, MapId, PlayerId, Reason, Rng};
use mapbound_protocol::Encode;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::time::Duration;

/// A hook's way to time, randomness and the players' clients.
///
/// Hooks get it through [`PlayerContext`](crate::PlayerContext) or [`SceneContext`](crate::SceneContext), and a
/// helper that takes `&mut Context<P>` accepts either.
///
/// Each recipient gets its private and broadcast messages in the order they were sent, in one write as the tick
/// ends. A broadcast's audience is whoever is on the map at that moment. A message that cannot be encoded goes to
/// nobody, and its error goes to `on_error` after the hook.
pub struct Context<P> {
    map: MapId,
    rng: Rng,
    errors_logged: LogGate,
    pub(crate) beat: Beat,
    pub(crate) probe: Probe,
    pub(crate) outbox: Outbox,
    pub(crate) output: Output,
    /// Sessions to end once the running hook has returned.
    pub(crate) endings: VecDeque<(PlayerId, Reason)>,
    pub(crate) players_tick: bool,
    pub(crate) scene_listens: bool,
    player: PhantomData<fn(P)>,
}

impl<P> Context<P> {
    /// The map that this hook runs on.
    pub fn map(&self) -> MapId {
        self.map
    }

    /// When this tick was due, counted from the shard's start. It stands still within a tick.
    pub fn now(&self) -> Duration {
        self.beat.now
    }

    /// The time since this map's last tick: its period, or a multiple after a stall or a sleep.
    pub fn dt(&self) -> Duration {
        self.beat.dt
    }

    /// How many ticks this map has run before this one.
    pub fn tick(&self) -> u64 {
        self.beat.tick
    }

    /// The map's random numbers. They are not fit for secrets.
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// Sends `message` to one player on this map. An id that is not on it is passed over.
    pub fn send(&mut self, to: PlayerId, message: impl Encode) {
        self.send_to_all([to], message);
    }

    /// Sends `message` to each of some players on this map, encoding it once.
    pub fn send_to_all(&mut self, to: impl IntoIterator<Item = PlayerId>, message: impl Encode) {
        self.outbox.send(&mut self.output.mail, to, message);
    }

    /// Sends `message` to everyone on this map.
    pub fn broadcast(&mut self, message: impl Encode) {
        self.outbox.broadcast(&mut self.output.mail, None, message);
    }

    /// Sends `message` to everyone on this map but one.
    pub fn broadcast_except(&mut self, except: PlayerId, message: impl Encode) {
        self.outbox.broadcast(&mut self.output.mail, Some(except), message);
    }

    /// Ends the session of a player on this map, once this hook has returned. The client gets all that was sent
    /// to it, then the [farewell](crate::Player::farewell) for [`Reason::Kicked`]. Its unread input is discarded.
    pub fn kick(&mut self, player: PlayerId, reason: impl Into<String>) {
        self.endings.push_back((player, Reason::Kicked(reason.into())));
    }

    /// Logs `error` with the map and the hook, at most once a second for each map.
    pub fn log_error(&mut self, error: &Error) {
        if let Some(suppressed) = self.errors_logged.admit(self.beat.now) {
            // Debug formatting escapes whatever a player's text has put in the error.
            let (hook, error) = (self.hook().name(), format!("{error:#}"));
            tracing::warn!(map = self.map.0, hook, ?error, suppressed, "a hook returned an error");
        }
    }

    pub(crate) fn new(map: MapId, seed: u64, probe: Probe) -> Self {
        Self {
            map,
            rng: Rng::with_seed(seed),
            errors_logged: LogGate::default(),
            beat: Beat::default(),
            probe,
            outbox: Outbox::default(),
            output: Output::default(),
            endings: VecDeque::new(),
            players_tick: true,
            scene_listens: true,
            player: PhantomData,
        }
    }

    pub(crate) fn hook(&self) -> Hook {
        self.probe.get()
    }
}
