//! The client's half of the control frames, with no I/O: it counts what arrives, and keeps what may need sending again.

use std::time::{Duration, Instant};

use super::pulse::Pulse;
use crate::link::{Arrival, Batch};
use crate::protocol::control::{ACK_EVERY_BYTES, Control, Replay, Token, VERSION};
use crate::protocol::frame::HEADER_BYTES;
use crate::protocol::{self, Delivery};
use crate::{BODY_BYTES_MAX, Error, Options};

/// The pause between pings while the owner waits for an acknowledgement.
const HURRIED_PING_EVERY: Duration = Duration::from_millis(20);
/// A shard answers no ping while a login step runs, and dropping the link then would lose the login.
const LOGIN_PATIENCE: u32 = 4;
/// A shard that does not resume acknowledges nothing, so this much of the latest output is kept for a redirect.
const TAIL_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// Before the first Welcome.
    Greeting,
    Live,
    /// From a drop until the next Welcome.
    Resuming,
    /// From a Redirect until the link that brought it has ended.
    Departing,
    /// From then until a link to the next shard is open.
    Crossing,
    /// From Arrive until Welcome.
    Arriving,
}

impl Phase {
    /// Whether messages must be kept back until a Welcome has come.
    pub(super) fn awaits_welcome(self) -> bool {
        matches!(self, Self::Resuming | Self::Crossing | Self::Arriving)
    }
}

#[derive(Debug)]
pub(super) struct Dialogue {
    pub(super) phase: Phase,
    /// The latest Welcome's, or on the way to another shard the ticket.
    token: Token,
    /// Those of the latest Redirect.
    pub(super) addresses: Vec<String>,
    /// `None` until the server has said. Zero means that it will not resume.
    pub(super) grace: Option<Duration>,
    replay: Replay,
    /// The count of what the owner has sent.
    sent: u64,
    /// The counts, and by how much their sum has grown since the server was told.
    received: Vec<u64>,
    untold: u64,
    early: Early,
    /// What the link is to send next.
    pub(super) out: Batch,
    pub(super) pulse: Pulse,
    /// The reason in the server's Close.
    pub(super) told: Option<Error>,
    /// The owner wants no more messages for now.
    pub(super) is_paused: bool,
    /// A message has come.
    is_answered: bool,
    is_hurried: bool,
    is_stream: bool,
}

/// What has come ahead of a Welcome. It has overtaken that, or else is a refusal and must not count.
#[derive(Debug, Default)]
struct Early {
    messages: Vec<(Vec<u8>, Option<usize>)>,
    bytes: usize,
}

type Sink<'a> = &'a mut dyn FnMut(Arrival<'_>) -> bool;

impl Dialogue {
    pub(super) fn new(now: Instant, options: &Options, is_stream: bool) -> Self {
        let (token, grace, replay, untold, early, out, told, is_paused, is_answered, is_hurried) = Default::default();
        let (phase, received, pulse) = (Phase::Greeting, vec![0], Pulse::new(now, options.silence_max));
        Self {
            phase,
            token,
            addresses: Vec::new(),
            grace,
            replay,
            sent: 0,
            received,
            untold,
            early,
            out,
            pulse,
            told,
            is_paused,
            is_answered,
            is_hurried,
            is_stream,
        }
    }

    /// Passes on to `sink` what is for the owner. A failure is final.
    pub(super) fn handle_arrival(&mut self, now: Instant, arrival: Arrival<'_>, sink: Sink<'_>) -> Result<(), Error> {
        match (arrival, self.phase) {
            (Arrival::Opened, Phase::Resuming) => {
                self.say(&Control::Resume { version: VERSION, token: self.token, received: self.received.clone() });
            }
            (Arrival::Opened, Phase::Crossing) => {
                self.phase = Phase::Arriving;
                self.pulse.handle_sign_of_life(now);
                self.say(&Control::Arrive { version: VERSION, ticket: self.token });
            }
            (Arrival::Opened, _) => self.say(&Control::Hello { version: VERSION, resumable: true }),
            (Arrival::Control(_), Phase::Departing) => {}
            (Arrival::Control(body), _) => {
                let control = protocol::decode(body).map_err(|_| Error::BadControl("cannot be decoded"))?;
                return self.handle_control(now, control, sink);
            }
            (Arrival::Message(body, count), phase) if phase.awaits_welcome() && self.told.is_none() => {
                self.early.messages.push((body.into(), count));
                self.early.bytes += HEADER_BYTES + body.len();
                return (self.early.bytes <= 4 * BODY_BYTES_MAX).ok_or(Error::BadControl("is missing"));
            }
            (Arrival::Message(body, count), _) => self.deliver(body, count, sink),
            (Arrival::Resumed | Arrival::Moved, _) => {}
        }
        Ok(())
    }

    fn handle_control(&mut self, now: Instant, control: Control, sink: Sink<'_>) -> Result<(), Error> {
        let miscounted = Error::BadControl("has a count that does not fit what was sent");
        match control {
            Control::Welcome { received, .. } if !self.replay.covers(received) => return Err(miscounted),
            Control::Welcome { token, grace_millis, received } => {
                (self.token, self.grace) = (token, Some(Duration::from_millis(grace_millis.into())));
                self.replay.acknowledge(received).map_err(|_| miscounted)?;
                self.pulse.next_ping = now;
                self.phase.awaits_welcome().then(|| self.go_on(sink));
                self.open(sink);
            }
            Control::Ack(counts) => {
                self.replay.acknowledge(counts.first().copied().unwrap_or(0)).map_err(|_| miscounted)?;
                self.is_hurried &= self.unacknowledged_bytes() > 0;
            }
            Control::Ping(number) => self.say(&Control::Pong { number, now_micros: 0 }),
            Control::Pong { number, now_micros } => {
                self.pulse.handle_pong(now, number, now_micros);
                self.is_hurried.then(|| self.hurry(now + HURRIED_PING_EVERY));
            }
            Control::Close { label, text } => {
                self.told = Some(Error::Ended { label, text });
                self.deliver_early(sink);
            }
            Control::Redirect { received, .. } if !self.replay.covers(received) => return Err(miscounted),
            Control::Redirect { ticket, received, addresses } => {
                self.replay.acknowledge(received).map_err(|_| miscounted)?;
                self.open(sink);
                self.deliver_early(sink);
                (self.phase, self.token, self.addresses) = (Phase::Departing, ticket, addresses);
                (self.grace, self.out) = Default::default();
            }
            Control::Hello { .. } | Control::Resume { .. } | Control::Arrive { .. } | Control::Bye => {
                return Err(Error::BadControl("is one that only a client sends"));
            }
        }
        Ok(())
    }

    fn open(&mut self, sink: Sink<'_>) {
        if self.phase == Phase::Greeting {
            self.phase = Phase::Live;
            sink(Arrival::Opened);
        }
    }

    /// Follows the Welcome of any link but the first.
    fn go_on(&mut self, sink: Sink<'_>) {
        let is_resumed = std::mem::replace(&mut self.phase, Phase::Live) == Phase::Resuming;
        sink(if is_resumed { Arrival::Resumed } else { Arrival::Moved });
        self.deliver_early(sink);
        is_resumed.then(|| self.acknowledge());
        self.out.push_frames(self.replay.frames(), Delivery::RELIABLE);
    }

    fn deliver_early(&mut self, sink: Sink<'_>) {
        std::mem::take(&mut self.early).messages.iter().for_each(|(body, count)| self.deliver(body, *count, sink));
    }

    fn deliver(&mut self, body: &[u8], count: Option<usize>, sink: Sink<'_>) {
        // A shard that is full says so before it reads Hello.
        self.open(sink);
        self.is_answered = true;
        if let Some(count) = count.filter(|_| !body.is_empty()) {
            let bytes = (HEADER_BYTES + body.len()) as u64;
            self.received.resize(self.received.len().max(count + 1), 0);
            self.received[count] += bytes;
            self.untold += bytes;
        }
        self.is_paused |= !sink(Arrival::Message(body, count));
    }

    /// When a live link counts as dropped.
    pub(super) fn silent_at(&self) -> Option<Instant> {
        self.pulse.silent_at(if self.is_answered { 1 } else { LOGIN_PATIENCE })
    }

    /// Forgets what belonged to the link that has gone. `phase` says what the next one is for.
    pub(super) fn handle_drop(&mut self, phase: Phase) {
        (self.phase, self.early, self.out) = (phase, Default::default(), Batch::default());
    }

    /// Forgets the shard that has been left. What it did not receive is the start of the new count.
    pub(super) fn handle_departure(&mut self, now: Instant) {
        let mut left = std::mem::take(&mut self.replay);
        self.replay.push(left.frames());
        (self.sent, self.received, self.untold) = (left.unacknowledged_bytes() as u64, vec![0], 0);
        self.pulse.restart(now);
        self.handle_drop(Phase::Crossing);
    }

    pub(super) fn unacknowledged_bytes(&self) -> usize {
        if self.grace == Some(Duration::ZERO) { 0 } else { self.replay.unacknowledged_bytes() }
    }

    /// Takes the owner's messages. Without a connection, those that are droppable are dropped.
    pub(super) fn push(&mut self, batch: &Batch) {
        for (frame, delivery) in batch.each() {
            let is_droppable = delivery.kind.is_droppable();
            if !is_droppable {
                if self.grace == Some(Duration::ZERO) {
                    _ = self.replay.acknowledge(self.sent.saturating_sub(TAIL_BYTES));
                }
                self.replay.push(frame);
                self.sent += frame.len() as u64;
            }
            match self.phase {
                Phase::Live if !is_droppable => self.out.push_frames(frame, Delivery::RELIABLE),
                Phase::Live if self.is_stream => self.out.push_loose(frame),
                Phase::Live => self.out.push_frames(frame, delivery),
                _ => {}
            }
        }
    }

    /// Adds the ping and the acknowledgement that are due.
    pub(super) fn handle_timeout(&mut self, now: Instant) {
        if self.phase == Phase::Live {
            let ping = self.pulse.poll_ping(now);
            if self.untold >= if ping.is_some() { 1 } else { ACK_EVERY_BYTES } {
                self.acknowledge();
            }
            ping.inspect(|ping| self.say(ping));
        }
    }

    /// Pings from `start` on until all that was sent is acknowledged, since the server acknowledges with its pongs.
    pub(super) fn hurry(&mut self, start: Instant) {
        self.is_hurried = self.unacknowledged_bytes() > 0;
        if self.is_hurried {
            self.pulse.next_ping = self.pulse.next_ping.min(start);
        }
    }

    fn acknowledge(&mut self) {
        self.untold = 0;
        self.say(&Control::Ack(self.received.clone()));
    }

    pub(super) fn say(&mut self, control: &Control) {
        self.out.push_frames(&control.frame(), Delivery::RELIABLE);
    }
}
