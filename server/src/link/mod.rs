//! The table of connections: bytes to frames and back, within limits and deadlines.
//!
//! Owned by the reactor. It knows nothing of logins, sessions or maps beyond whom to tell about a connection.

mod admission;
mod backlog;
mod closing;
mod control;
mod dialogue;
mod flow;
mod inbox;
mod memory;
mod net;
mod packets;
mod reload;
mod resume;
mod send;

pub(crate) use admission::household;
pub(crate) use inbox::Progress;
pub(crate) use net::{Memory, Net, Phase, Ready, Watch};
pub(crate) use send::SLICES_MAX;

use crate::config::Settings;
use crate::game::Parts;
use crate::protocol::control::Control;
use crate::{PlayerId, Reason, Stats};
use backlog::Backlog;
use dialogue::Dialogue;
use flow::{Flow, Throttle};
use inbox::{Allowance, Inbox, Pass};
use mapbound_scene::host::LogGate;
use slotmap::SlotMap;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::net::IpAddr;
use std::time::Duration;

/// How much is read at a time from a link of packets. It acknowledges as it is read, and a sender that is over its
/// budget would time out between large reads.
const PACKET_READ_BYTES: usize = 512;

slotmap::new_key_type! {
    /// One connection, once. Reusing its slot does not reuse its id.
    pub(crate) struct ConnectionId;
}

/// What a listener is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Port {
    Game,
    Linda,
}

/// Whose business a connection's input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Login,
    Session(PlayerId),
    /// It stays in the table until the hub has closed it, since the hub must learn how much was written.
    Linda,
    /// Nobody's: it is sending its last words.
    Closing,
}

struct Connection<S> {
    socket: S,
    inbox: Inbox,
    backlog: Backlog,
    /// Only a session that is throttled has one.
    flow: Option<Box<Flow>>,
    /// Only a client that speaks control frames has one.
    dialogue: Option<Box<Dialogue>>,
    owner: Owner,
    watch: Watch,
    /// Nothing more can be written: the stream has been finished, or has broken.
    mute: bool,
    /// It is in `Links::postponed`.
    postponed: bool,
    /// It counts towards the connection limits, which one that came over a limit does not.
    admitted: bool,
    /// How many bytes the kernel has taken.
    sent_bytes: u64,
    address: IpAddr,
    /// In nanoseconds, which take half the room of a `Duration`.
    deadline: u64,
}

pub(crate) struct Links<N: Net> {
    pub(crate) net: N,
    pub(crate) stats: Stats,
    /// Connections that this table closed on its own, whose owners have not heard of it.
    pub(crate) evicted: Vec<(ConnectionId, Owner, Reason)>,
    /// The time of the event being handled.
    pub(crate) now: Duration,
    table: SlotMap<ConnectionId, Connection<N::Socket>>,
    deadlines: BTreeSet<(u64, ConnectionId)>,
    /// Connections with input to come back to, and when.
    postponed: Vec<ConnectionId>,
    postponed_until: Duration,
    admitted: usize,
    per_address: HashMap<IpAddr, usize>,
    settings: Settings,
    throttle: Throttle,
    allowance: Allowance,
    linda_allowance: Allowance,
    farewells: Vec<(&'static Reason, Vec<u8>)>,
    closes_logged: BTreeMap<&'static str, LogGate>,
    scratch: Box<[u8]>,
    /// The control frames of the read that is under way.
    controls: Vec<Control>,
    relinked: Vec<(PlayerId, bool)>,
    /// The logins that have said Hello, and when to ping each.
    login_pings: VecDeque<(Duration, ConnectionId)>,
    /// Some client has asked to be resumable.
    expects_resumes: bool,
    stopping: bool,
}

impl<N: Net> Links<N> {
    pub(crate) fn new(net: N, settings: &Settings, &Parts { farewell, lanes, .. }: &Parts) -> Self {
        Self {
            net,
            stats: Stats::default(),
            evicted: Vec::new(),
            now: Duration::ZERO,
            table: SlotMap::default(),
            deadlines: BTreeSet::new(),
            postponed: Vec::new(),
            postponed_until: Duration::ZERO,
            admitted: 0,
            per_address: HashMap::new(),
            settings: settings.clone(),
            throttle: Throttle::new(settings, lanes),
            allowance: Allowance::new(&settings.limits),
            linda_allowance: Allowance::for_linda(settings.linda.frame_bytes_max),
            farewells: Reason::FIXED.iter().map(|reason| (reason, farewell(reason))).collect(),
            closes_logged: BTreeMap::new(),
            scratch: vec![0; 256 * 1024].into(),
            controls: Vec::new(),
            relinked: Vec::new(),
            login_pings: VecDeque::new(),
            expects_resumes: false,
            stopping: false,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.table.len()
    }

    /// `None` once the connection is gone.
    pub(crate) fn owner(&self, id: ConnectionId) -> Option<Owner> {
        self.table.get(id).map(|connection| connection.owner)
    }

    pub(crate) fn address(&self, id: ConnectionId) -> IpAddr {
        self.table[id].address
    }

    pub(crate) fn has_hung_up(&self, id: ConnectionId) -> bool {
        self.table.get(id).is_some_and(|connection| connection.inbox.hangup)
    }

    /// Reads up to the next message, which stays in the inbox, from a socket that a slow or stuck map may have left
    /// unread. Also tells when the last whole frame came. `None` if reading costs the client its connection.
    pub(crate) fn peek(&mut self, id: ConnectionId) -> Option<(Progress, Duration)> {
        self.table[id].inbox.readable = true;
        let progress = self.read(id, 0, |_keep_alives| {});
        let Connection { socket, inbox, .. } = self.table.get_mut(id).filter(|it| it.owner != Owner::Closing)?;
        inbox.heard = if self.net.take_pinged(socket) { self.now } else { inbox.heard };
        Some((progress, inbox.heard))
    }

    /// Gives the connection to a session, whose input is looked for before the ticks of `phase`.
    pub(crate) fn assign(&mut self, id: ConnectionId, player: PlayerId, phase: Phase) {
        self.table[id].owner = Owner::Session(player);
        self.rewatch(id, Watch { phase: Some(phase), ..self.table[id].watch });
    }

    /// Takes the connection back from a session that has ended. It is not read again.
    pub(crate) fn unassign(&mut self, id: ConnectionId) {
        self.table[id].owner = Owner::Login;
        self.set_deadline(id, self.now + self.settings.login.timeout);
    }

    /// Acts on an event that woke the reactor. Gives the owner, if there is input for it.
    pub(crate) fn handle_ready(&mut self, ready: Ready) -> Option<Owner> {
        let connection = self.table.get_mut(ready.id)?;
        connection.inbox.handle_ready(ready);
        if ready.writable {
            self.flush(ready.id);
        }
        if self.owner(ready.id)? == Owner::Closing {
            self.linger(ready.id);
        }
        self.table
            .get(ready.id)
            .filter(|it| it.owner == Owner::Linda || (it.inbox.readable && !it.postponed))
            .map(|it| it.owner)
    }

    /// Tells `each` of the sessions of `phase` whose clients have sent something.
    pub(crate) fn poll_phase(&mut self, phase: Phase, mut each: impl FnMut(PlayerId)) {
        self.net.poll_phase(phase, |ready| {
            if let Some(Connection { inbox, owner: Owner::Session(player), .. }) = self.table.get_mut(ready.id) {
                inbox.handle_ready(ready);
                each(*player);
            }
        });
    }

    /// Gives `sink` runs of whole frames that hold at most `wanted` messages.
    #[inline]
    pub(crate) fn read(&mut self, id: ConnectionId, wanted: usize, sink: impl FnMut(&[u8])) -> Progress {
        let Some(Connection { socket, inbox, owner, dialogue, admitted, .. }) = self.table.get_mut(id) else {
            return Progress::Drained;
        };
        let allowance = match owner {
            Owner::Closing => return Progress::Drained,
            Owner::Linda => &self.linda_allowance,
            Owner::Login | Owner::Session(_) => &self.allowance,
        };
        let (mut pass, before) =
            (Pass { allowance, now: self.now, wanted, counted: 0, controls: &mut self.controls }, inbox.memory());
        let scratch =
            if N::carries_packets(socket) { &mut self.scratch[..PACKET_READ_BYTES] } else { &mut self.scratch };
        let read = |buffer: &mut [u8]| {
            (self.net.read(socket, buffer).inspect(|&count| self.stats.bytes_in += count as u64), N::has_more(socket))
        };
        let (mut progress, counted) = (inbox.drain(&mut pass, scratch, read, sink), pass.counted);
        self.stats.inbox_bytes = self.stats.inbox_bytes + inbox.memory() - before;
        // A layer may have answered what it read, with more than its socket took.
        let (answering, admitted) = (N::is_layered(socket) && self.net.is_busy(socket), *admitted);
        if dialogue.is_some() || !self.controls.is_empty() {
            progress = self.converse(id, counted, progress);
        }
        if !admitted && progress == Progress::Paused {
            progress = self.over_limit(id).map_or(progress, Progress::Ended);
        }
        if answering {
            self.watch_backlog(id);
        }
        self.limit_inboxes();
        progress
    }

    /// Has [`poll_postponed`](Self::poll_postponed) give this connection within the flush interval.
    pub(crate) fn postpone(&mut self, id: ConnectionId) {
        if self.table.get_mut(id).is_some_and(|connection| !std::mem::replace(&mut connection.postponed, true)) {
            if self.postponed.is_empty() {
                self.postponed_until = self.now + self.settings.net.flush_interval;
            }
            self.postponed.push(id);
        }
    }

    /// The postponed connections whose time has come, as events to handle again.
    pub(crate) fn poll_postponed(&mut self) -> Vec<Ready> {
        let due = if self.now >= self.postponed_until { std::mem::take(&mut self.postponed) } else { Vec::new() };
        let resume = |id| {
            self.table.get_mut(id)?.postponed = false;
            Some(Ready { id, readable: true, hangup: false, writable: false })
        };
        due.into_iter().filter_map(resume).collect()
    }

    /// Replaces the connection's one deadline.
    pub(crate) fn set_deadline(&mut self, id: ConnectionId, deadline: Duration) {
        let deadline = deadline.as_nanos().try_into().unwrap_or(u64::MAX);
        let old = std::mem::replace(&mut self.table[id].deadline, deadline);
        self.deadlines.remove(&(old, id));
        self.deadlines.insert((deadline, id));
    }

    pub(crate) fn clear_deadline(&mut self, id: ConnectionId) {
        self.deadlines.remove(&(self.table[id].deadline, id));
    }

    /// A connection whose deadline has passed.
    pub(crate) fn poll_expired(&mut self) -> Option<(ConnectionId, Owner)> {
        self.deadlines.first().filter(|first| Duration::from_nanos(first.0) <= self.now)?;
        self.deadlines.pop_first().map(|(_, id)| (id, self.table[id].owner))
    }

    pub(crate) fn next_wake(&self) -> Option<Duration> {
        let postponed = (!self.postponed.is_empty()).then_some(self.postponed_until);
        let firsts = self.deadlines.first().map(|first| Duration::from_nanos(first.0));
        let firsts = firsts.into_iter().chain(self.login_pings.front().map(|first| first.0));
        firsts.chain(postponed).chain(self.throttle.next_wake()).min()
    }

    /// Closes the socket now.
    pub(crate) fn remove(&mut self, id: ConnectionId) {
        let Some(connection) = self.table.remove(id) else { return };
        self.deadlines.remove(&(connection.deadline, id));
        self.stats.inbox_bytes -= connection.inbox.memory();
        self.stats.backlog_bytes -= connection.output_memory();
        if connection.admitted {
            self.release(connection.address);
        }
        self.net.close(connection.socket);
    }

    fn rewatch(&mut self, id: ConnectionId, watch: Watch) {
        let connection = &mut self.table[id];
        connection.watch = watch;
        // The kernel refuses only when it is out of memory or of watches. A closing one has its deadline.
        if self.net.watch(&mut connection.socket, id, watch).is_err() && connection.owner != Owner::Closing {
            self.evict(id, Reason::ShardFull);
        }
    }
}
