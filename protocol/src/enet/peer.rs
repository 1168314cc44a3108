//! One connection from its handshake to its end, at either end.

use super::burst::{Burst, UNSENT_BYTES_MAX};
use super::datagrams::{Datagrams, Envelope, Packer};
use super::path::{Path, STOCK_THROTTLE, window_for};
use super::receiver::{Ack, Receiver};
use super::sender::Sender;
use super::wire::{self, CONTROL, Command, Header, NOBODY, Op, SESSION_SHIFT, Terms};
use super::{Counters, End, Fault, MTU_EXCESS, Packet, Settings, State, millis};
use bytes::Bytes;
use std::time::Duration;

/// How long a silence lasts before a ping. A stock client pings after half of this, so only one end does.
const PING_MILLIS: u64 = 1000;

/// How often a peer that is out of credit looks again.
const CREDIT_MILLIS: u64 = 20;

/// The incoming bandwidth that a paused end announces: the most that gives libenet its smallest window.
const PAUSED_BYTES_PER_SEC: u32 = 2 * 65_536 - 1;

/// One connection.
///
/// Give it every datagram from the other end. [`flush`](Self::flush) it after those, to send, and by its
/// [`deadline`](Self::deadline).
#[derive(Debug)]
pub struct Peer {
    state: State,
    /// This end's id, which datagrams to it carry.
    id: u16,
    envelope: Envelope,
    connect_id: u32,
    channels: u8,
    heard: u64,
    flushed: u64,
    timeout_millis: u64,
    /// This end's own limits, incoming and outgoing.
    bandwidth: (u32, u32),
    /// The other end has been asked to slow down.
    slowed: bool,
    out_of_credit: bool,
    /// The number that this end disconnects with, until it has sent it.
    farewell: Option<u32>,
    /// The same number once it has been sent. All else has been acknowledged by then.
    farewell_sent: Option<u32>,
    last_words: bool,
    offence: Option<End>,
    /// The latest control commands that changed the bandwidth and the throttle, since they may be overtaken.
    configured: [Option<u16>; 2],
    sender: Sender,
    receiver: Receiver,
    pub(super) counters: Counters,
}

impl Peer {
    /// Starts to connect. `connect_id` should be random.
    pub fn connect(settings: Settings, connect_id: u32, now: Duration) -> Self {
        let terms = Terms { number: 0, sessions: (0xFF, 0xFF), connect_id, ..Terms::new(&settings) };
        let envelope = Envelope { to: NOBODY, seed: settings.checksum.then_some(0), mtu: terms.mtu as u16 };
        let mut peer = Self::new(&settings, State::Connecting, 0, envelope, &terms, now);
        peer.sender.push(CONTROL, Op::Connect(terms), Bytes::new());
        peer
    }

    /// A server's end, once the client has acknowledged `granted`.
    pub(super) fn accept(
        settings: &Settings,
        granted: &Terms,
        their_rate: u32,
        envelope: Envelope,
        now: Duration,
    ) -> Self {
        let mut peer = Self::new(settings, State::Connected, granted.id(granted.sessions.1), envelope, granted, now);
        peer.sender.channel(CONTROL).reliable = 1;
        peer.sender.path.limit(their_rate, peer.bandwidth.1);
        peer
    }

    fn new(settings: &Settings, state: State, id: u16, envelope: Envelope, terms: &Terms, now: Duration) -> Self {
        Self {
            state,
            id,
            envelope,
            connect_id: terms.connect_id,
            channels: terms.channels as u8,
            heard: millis(now),
            flushed: millis(now),
            timeout_millis: millis(settings.timeout).min(u32::MAX.into()),
            bandwidth: (settings.incoming_bytes_per_sec, settings.outgoing_bytes_per_sec),
            slowed: false,
            out_of_credit: false,
            farewell: None,
            farewell_sent: None,
            last_words: settings.last_words,
            offence: None,
            configured: [None; 2],
            sender: Sender::new(Path::new(terms.throttle)),
            receiver: Receiver::new(settings.packet_bytes_max),
            counters: Counters::default(),
        }
    }

    /// How far it has come.
    #[inline]
    pub fn state(&self) -> State {
        self.state
    }

    /// With [`Settings::last_words`], what the other end has done wrong. No packet is delivered after it.
    #[inline]
    pub fn offence(&self) -> Option<End> {
        self.offence
    }

    /// The smoothed round-trip time, which is 500 ms until it has been measured.
    pub fn round_trip(&self) -> Duration {
        self.sender.path.round_trip()
    }

    /// What it has counted.
    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// As [`Burst::has_room`], at the end of the last flush.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.sender.unsent_bytes < UNSENT_BYTES_MAX && !self.out_of_credit
    }

    /// The reliable bytes that are unsent or unacknowledged.
    #[inline]
    pub fn queued_bytes(&self) -> usize {
        self.sender.unsent_bytes + self.sender.unacknowledged_bytes
    }

    /// About how much memory it holds for what has come in, and for what is going out.
    #[inline]
    pub fn memory(&self) -> [usize; 2] {
        [self.receiver.memory(), self.sender.memory()]
    }

    /// Whether a sink has asked for no more, and [`resume`](Self::resume) has not been called since.
    #[inline]
    pub fn is_paused(&self) -> bool {
        self.receiver.paused
    }

    /// This end's id, the other end's, and the connect id.
    pub(super) fn ids(&self) -> (u16, u16, u32) {
        (self.id, self.envelope.to, self.connect_id)
    }

    pub(super) fn measure(&mut self, now: Duration, round_trip_millis: u16) {
        self.sender.path.handle_sample(millis(now), round_trip_millis);
    }

    /// Gives `sink` the packets that a datagram completes. When `sink` returns `false` the peer pauses: it holds
    /// reliable packets back without acknowledging them, drops the others, and asks the other end to slow down.
    #[inline]
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        datagram: &[u8],
        mut sink: impl FnMut(Packet) -> bool,
    ) -> Result<(), Fault> {
        let (Header { to, time }, connecting) = (Header::split(datagram)?.0, self.state == State::Connecting);
        if (if connecting { to & NOBODY } else { to }) != self.id || matches!(self.state, State::Closed(_)) {
            return Err(Fault::Stranger);
        } else if datagram.len() > usize::from(self.envelope.mtu) + MTU_EXCESS {
            return Err(Fault::Oversized);
        }
        let (now, time, mut echoed) = (millis(now), time.unwrap_or_default(), None);
        for command in wire::open(datagram, self.envelope.seed.map(|_| self.connect_id), self.channels)? {
            let outcome = match (self.state, command.op) {
                (State::Closed(_), _) => break,
                (State::Connecting, Op::Verify(terms)) if terms.connect_id == self.connect_id => {
                    self.open(&terms);
                    self.handle_control(command, time, &mut sink)
                }
                (State::Connecting, _) => continue,
                (_, Op::Ack { time }) => {
                    echoed = if self.sender.handle_ack(command.channel, command.seq) { Some(time) } else { echoed };
                    Ok(())
                }
                _ if command.channel == CONTROL => self.handle_control(command, time, &mut sink),
                _ if self.offence.is_some() => continue,
                _ => self.receiver.handle(command, time, &mut self.counters, &mut sink),
            };
            self.heard = now;
            outcome.unwrap_or_else(|end| self.end_input(end));
        }
        if let Some(elapsed @ ..0x8000) = echoed.map(|time| (now as u16).wrapping_sub(time)) {
            self.sender.path.handle_sample(now, elapsed);
        }
        Ok(())
    }

    /// Gives `sink` what was held back during a pause, until it returns `false` again.
    pub fn resume(&mut self, mut sink: impl FnMut(Packet) -> bool) {
        if !matches!(self.state, State::Closed(_)) {
            self.receiver.resume(&mut sink).unwrap_or_else(|end| self.end_input(end));
        }
    }

    /// Closes the connection once all reliable packets have been acknowledged. The other end is given `data`.
    pub fn disconnect(&mut self, data: u32) {
        match self.state {
            State::Connecting => self.abort(data),
            State::Connected => (self.state, self.farewell) = (State::Disconnecting, Some(data)),
            State::Disconnecting | State::Closed(_) => {}
        }
    }

    /// Closes the connection now, giving up what is queued. The next flush tells the other end, once.
    pub fn abort(&mut self, data: u32) {
        if !matches!(self.state, State::Closed(_)) {
            self.farewell = (self.state != State::Connecting).then_some(data);
            self.state = State::Closed(End::Disconnected(data));
            self.sender.clear();
            self.receiver.clear();
        }
    }

    /// When a flush is needed, if no datagram or send calls for one first.
    #[inline]
    pub fn deadline(&self) -> Option<Duration> {
        let quiet = self.sender.resend_at.unwrap_or(self.heard + PING_MILLIS).min(self.heard + self.timeout_millis);
        let due = if self.out_of_credit { quiet.min(self.flushed + CREDIT_MILLIS) } else { quiet };
        (!matches!(self.state, State::Closed(_))).then(|| Duration::from_millis(due))
    }

    /// Writes into `out` what is due, and what `send` sends. `to` is the other end's address.
    #[inline]
    pub fn flush<A: Copy>(&mut self, now: Duration, out: &mut Datagrams<A>, to: A, send: impl FnOnce(&mut Burst<A>)) {
        let (credit, now) = (self.sender.path.credit(now), millis(now));
        let mut packer = Packer::new(out, to, self.envelope, now as u16);
        for Ack { channel, seq, time } in self.receiver.acks.drain(..) {
            packer.put(Command { channel, seq, op: Op::Ack { time }, data: &[] });
        }
        self.receiver.acks.shrink_to(128);
        self.keep_going(now, &mut packer);
        let channels = if self.state == State::Connected { self.channels } else { 0 };
        let mut burst = Burst { packer, sender: &mut self.sender, counters: &mut self.counters, channels, credit, now };
        burst.send_unsent();
        let before = burst.packer.written();
        send(&mut burst);
        let probes = burst.packer.written() > before && burst.sender.path.wants_sample(now);
        let wants_ping = probes || now >= self.heard + PING_MILLIS;
        if wants_ping && burst.sender.resend_at.is_none() && !matches!(self.state, State::Closed(_)) {
            burst.sender.tidy();
            burst.sender.push(CONTROL, Op::Ping, Bytes::new());
            burst.send_unsent();
        }
        let written = burst.packer.finish();
        self.sender.path.spend(written);
        (self.flushed, self.out_of_credit) = (now, written >= credit);
    }

    /// Resends, times out, and queues the control commands that the connection's state calls for.
    #[inline]
    fn keep_going<A: Copy>(&mut self, now: u64, packer: &mut Packer<A>) {
        self.receiver.expire(now, &mut self.counters);
        let mut overdue = now >= self.heard + self.timeout_millis;
        if !overdue && self.sender.resend_at.is_some_and(|due| due <= now) {
            let (count, stalled) = self.sender.resend(now, packer);
            self.counters.resent += count;
            overdue = now >= stalled + 2 * self.timeout_millis;
        }
        match self.state {
            State::Closed(_) => {}
            // The other end acknowledges a disconnect only once, so silence after it is no failure.
            _ if overdue => self.close(self.farewell_sent.map_or(End::TimedOut, End::Disconnected)),
            State::Disconnecting if self.queued_bytes() == 0 => match self.farewell.take() {
                Some(data) => {
                    self.farewell_sent = Some(data);
                    self.sender.push(CONTROL, Op::Disconnect(data), Bytes::new());
                }
                None => self.close(End::Disconnected(self.farewell_sent.unwrap_or(0))),
            },
            // A paused end is resumed a little at a time, so it stays slowed until it holds nothing back.
            State::Connected if self.slowed != (self.receiver.paused || (self.slowed && self.receiver.is_behind())) => {
                self.slowed = !self.slowed;
                let ((usual, outgoing_bytes_per_sec), slow) = (self.bandwidth, PAUSED_BYTES_PER_SEC);
                let incoming_bytes_per_sec = if self.slowed && !(1..slow).contains(&usual) { slow } else { usual };
                self.sender.push(
                    CONTROL,
                    Op::Bandwidth { incoming_bytes_per_sec, outgoing_bytes_per_sec },
                    Bytes::new(),
                );
            }
            _ => {}
        }
        if let Some(data) = self.farewell.take_if(|_| matches!(self.state, State::Closed(_))) {
            packer.put(Command::control(0, Op::Abort(data)));
        }
    }

    fn open(&mut self, granted: &Terms) {
        (self.state, self.id) = (State::Connected, u16::from(granted.sessions.0 & 3) << SESSION_SHIFT);
        let (mtu, seed) = (self.envelope.mtu.min(wire::clamp_mtu(granted.mtu)), self.envelope.seed);
        self.envelope = Envelope { to: granted.id(granted.sessions.1), seed: seed.map(|_| self.connect_id), mtu };
        self.channels = self.channels.min(granted.channels as u8);
        self.sender.handle_ack(CONTROL, 1);
        self.sender.path.limit(granted.incoming_bytes_per_sec, self.bandwidth.1);
    }

    fn handle_control(
        &mut self,
        command: Command,
        time: u16,
        sink: &mut impl FnMut(Packet) -> bool,
    ) -> Result<(), End> {
        self.receiver.acks.extend(command.op.needs_ack().then_some(Ack { channel: CONTROL, seq: command.seq, time }));
        // A number is forgotten long before the counter comes round to it again.
        for latest in &mut self.configured {
            latest.take_if(|latest| (0x4000..0x8000).contains(&command.seq.wrapping_sub(*latest)));
        }
        let is_latest = |latest: &mut Option<u16>| {
            let overtaken = latest.is_some_and(|latest| latest.wrapping_sub(command.seq) < 0x8000);
            *latest = if overtaken { *latest } else { Some(command.seq) };
            !overtaken
        };
        match command.op {
            Op::Disconnect(data) | Op::Abort(data) => {
                // A pause may be holding back what was acknowledged before it.
                self.receiver.resume(&mut |packet| sink(packet) | true)?;
                return Err(End::Disconnected(data));
            }
            Op::Bandwidth { incoming_bytes_per_sec, .. } if is_latest(&mut self.configured[0]) => {
                self.sender.path.limit(incoming_bytes_per_sec, self.bandwidth.1);
            }
            Op::Throttle(rule) if is_latest(&mut self.configured[1]) => self.sender.path.rule = rule,
            _ => {}
        }
        Ok(())
    }

    #[cold]
    fn end_input(&mut self, end: End) {
        if self.last_words && !matches!(end, End::Disconnected(_)) {
            self.offence = Some(end);
            self.receiver.clear();
        } else {
            self.close(end);
        }
    }

    /// Unless the other end has asked for it, it is told.
    #[cold]
    pub(super) fn close(&mut self, end: End) {
        self.abort(0);
        self.farewell = self.farewell.filter(|_| !matches!(end, End::Disconnected(_)));
        self.state = State::Closed(end);
    }
}

impl Terms {
    /// What an end with these settings would like.
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            number: 0,
            sessions: (0, 0),
            mtu: wire::clamp_mtu(settings.mtu.into()).into(),
            window: window_for(settings.incoming_bytes_per_sec),
            channels: settings.channels.max(1).into(),
            incoming_bytes_per_sec: settings.incoming_bytes_per_sec,
            outgoing_bytes_per_sec: settings.outgoing_bytes_per_sec,
            throttle: STOCK_THROTTLE,
            connect_id: 0,
        }
    }

    /// The sender's id in `session`.
    pub(super) fn id(&self, session: u8) -> u16 {
        self.number | u16::from(session & 3) << SESSION_SHIFT
    }
}
