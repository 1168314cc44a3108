//! Everything that a hook can do to the world outside its own state.

use crate::host::{
    Beat, Cause, Command, Hook, Ledger, LogGate, MapHandle, Opening, Outbox, Output, Owner, Probe, Wait, Waits,
};
use crate::travel::Trip;
use crate::{Error, MapId, OrderedMap, PlayerId, Reason, Recipient, Rng, Ticket};
use mapbound_protocol::throttle::Room;
use mapbound_protocol::{Encode, Lane};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

/// The most timers and awaited answers of one player, so that a client cannot pile them up without end.
const WAITS_MAX: usize = 16_384;

/// A hook's way to time, randomness, the players' clients and the rest of the shard.
///
/// Hooks get it through [`PlayerContext`](crate::PlayerContext) or [`SceneContext`](crate::SceneContext), and a
/// helper that takes `&mut Context<P>` accepts either.
///
/// Each recipient gets its private and broadcast messages in the order they were sent, in one write as the tick
/// ends. A broadcast's audience is whoever is on the map at that moment. A message that cannot be encoded goes to
/// nobody, and its error goes to `on_error` after the hook.
///
/// ```
/// # use mapbound_scene::*;
/// fn roll_for<P: Player>(cx: &mut Context<P>, player: PlayerId) {
///     let roll = cx.rng().u8(1..=20);
///     cx.send(player, roll);
/// }
/// ```
pub struct Context<P> {
    map: MapId,
    key: Option<Box<str>>,
    rng: Rng,
    tickets: u64,
    errors_logged: LogGate,
    pub(crate) handle: MapHandle,
    pub(crate) beat: Beat,
    pub(crate) probe: Probe,
    pub(crate) outbox: Outbox,
    pub(crate) output: Output,
    /// Sessions to end once the running hook has returned.
    pub(crate) endings: VecDeque<(PlayerId, Reason)>,
    pub(crate) players_tick: bool,
    pub(crate) scene_listens: bool,
    pub(crate) waits: Waits<P>,
    pub(crate) ledger: Ledger,
    pub(crate) trips: OrderedMap<Ticket, Trip>,
    /// The members of `trips`.
    pub(crate) travelling: FxHashSet<PlayerId>,
    /// Whose doing the running hook is.
    pub(crate) cause: Cause,
    pub(crate) commands_before_hook: usize,
    /// Who on this map holds each name and character.
    pub(crate) directory: HashMap<Recipient, PlayerId>,
    /// No message from this map to a player on it is on its way through the shard.
    pub(crate) caught_up: bool,
    /// The players who are short of bandwidth in this tick.
    pub(crate) rooms: FxHashMap<PlayerId, Room>,
    /// The number of the latest view of each player who has had one.
    pub(crate) epochs: FxHashMap<PlayerId, u16>,
    /// Where a tuple is encoded.
    pub(crate) scratch: Vec<u8>,
}

impl<P> Context<P> {
    /// The map that this hook runs on.
    pub fn map(&self) -> MapId {
        self.map
    }

    /// The key that this map was opened with, if it is an instance.
    pub fn instance_key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// When this tick was due, counted from the shard's start. It stands still within a tick, and never goes back
    /// for a scene or for a player who travels.
    pub fn now(&self) -> Duration {
        self.beat.now
    }

    /// The time since this map's last tick: its period, unless the map has been late or asleep.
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
        self.outbox.send(&mut self.output.mail, to, [message]);
    }

    /// Sends `message` to everyone on this map.
    pub fn broadcast(&mut self, message: impl Encode) {
        self.outbox.broadcast(&mut self.output.mail, None, message);
    }

    /// Sends `message` to everyone on this map but one.
    pub fn broadcast_except(&mut self, except: PlayerId, message: impl Encode) {
        self.outbox.broadcast(&mut self.output.mail, Some(except), message);
    }

    /// Sets how many bytes a second a player is sent, from the end of this tick and on any map, within
    /// `throttle.session_bytes_per_sec_max`. `None` goes back to `throttle.session_bytes_per_sec`.
    pub fn set_rate(&mut self, player: PlayerId, bytes_per_sec: Option<usize>) {
        self.output.commands.push(Command::SetRate(player, bytes_per_sec));
    }

    /// For a player on this map who has a rate or a slow link: about how many bytes this tick can send in `lane`
    /// without the player falling behind. `None` means that no limit is known.
    pub fn room(&self, player: PlayerId, lane: Lane) -> Option<usize> {
        self.rooms.get(&player).map(|room| room.in_lane(lane))
    }

    /// Ends a player's session: once this hook has returned or, on another map, in that map's next tick. The client
    /// gets all that was sent to it, then the [farewell](crate::Player::farewell) for [`Reason::Kicked`]. Its unread
    /// input is discarded.
    pub fn kick(&mut self, player: PlayerId, reason: impl Into<String>) {
        self.endings.push_back((player, Reason::Kicked(reason.into())));
    }

    /// Logs `error` with the map and the hook, at most once a second for each map.
    pub fn log_error(&mut self, error: &Error) {
        if let Some(suppressed) = self.errors_logged.admit(self.beat.now) {
            // Debug formatting escapes whatever a player's text has put in the error.
            let (hook, error) = (self.hook().name(), format!("{error:#}"));
            tracing::warn!(map = self.map.0, hook, ?error, suppressed, "a hook returned an error");
            self.output.error_logged = Some(format!("{hook} on map {}: {error}", self.map));
        }
    }

    pub(crate) fn new(Opening { id, handle, key, seed, probe, saving, .. }: Opening) -> Self {
        Self {
            map: id,
            key,
            handle,
            tickets: 0,
            rng: Rng::with_seed(seed),
            errors_logged: LogGate::default(),
            beat: Beat::default(),
            probe,
            outbox: Outbox::default(),
            output: Output::default(),
            endings: VecDeque::new(),
            players_tick: true,
            scene_listens: true,
            waits: Waits::new(),
            ledger: Ledger::new(saving),
            trips: OrderedMap::default(),
            travelling: FxHashSet::default(),
            cause: Cause::Map,
            commands_before_hook: 0,
            directory: HashMap::new(),
            caught_up: false,
            rooms: FxHashMap::default(),
            epochs: FxHashMap::default(),
            scratch: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn new_ticket(&mut self, owner: Owner) -> Ticket {
        self.tickets += 1;
        Ticket::new(owner, self.handle, self.tickets, self.waits.next_slot())
    }

    /// Registers a timer that is due after `delay`, or with no delay an awaited answer.
    #[inline(always)]
    pub(crate) fn wait(&mut self, owner: Owner, delay: Option<Duration>, wait: Wait<P>) -> Ticket {
        let ticket = self.new_ticket(owner);
        // A timer's hook must not run in the tick that set it, even if timers are still to come in it.
        let due = delay.map(|delay| self.now().saturating_add(delay.max(Duration::from_nanos(1))));
        if self.waits.insert(ticket, wait.asked_by(self.cause.about()), due) == WAITS_MAX + 1
            && let Some(id) = owner
        {
            self.log_error(&anyhow::anyhow!("player {id:?} has more than {WAITS_MAX} timers and awaited answers"));
            self.endings.push_back((id, Reason::OutOfMemory));
        }
        ticket
    }

    /// Numbers a new view of a player, so that its client can tell late messages of the earlier ones.
    pub(crate) fn next_epoch(&mut self, player: PlayerId) -> u16 {
        if !self.outbox.reaches(player) {
            return 0;
        }
        *self.epochs.entry(player).and_modify(|epoch| *epoch = epoch.wrapping_add(1)).or_default()
    }

    pub(crate) fn hook(&self) -> Hook {
        self.probe.get()
    }
}
