//! Answers CONNECT, and remembers it until the client has proved that the address is its own.
//!
//! The answer holds 30 bits that cannot be guessed, in its id and its time, and a client's acknowledgement echoes
//! them. Until then the gate only ever replies, with at most three times the bytes that it has received. When its
//! table is full, the oldest attempt is forgotten.

use super::datagrams::{Datagrams, Envelope, Packer};
use super::wire::{self, CHECKSUM_BYTES, CONNECT_BYTES, CONTROL, Command, NOBODY, Op, Terms};
use super::{Fault, Peer, Settings};
use hashbrown::HashMap;
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

/// About 5 MB when it is full of socket addresses. With over 14,336, turnover makes the hash table double again.
const ATTEMPTS_MAX: usize = 14_000;

/// libenet gives up on a connect after this long.
const PATIENCE: Duration = Duration::from_secs(30);

const AMPLIFICATION_MAX: usize = 3;

struct Attempt {
    granted: Terms,
    their_rate: u32,
    envelope: Envelope,
    /// What the acknowledgement must echo.
    challenge: u16,
    /// When the answer was sent, unless it has been sent again.
    answered: Option<Duration>,
    /// The bytes that may still be sent.
    credit: usize,
}

pub(super) struct Gate<A> {
    secret: u128,
    attempts: HashMap<(A, u16), Attempt>,
    /// When each was made, oldest first. Those that have been proved since are among them.
    made: VecDeque<(Duration, A, u16)>,
}

/// A CONNECT that has been read.
pub(super) struct Knock {
    pub(super) terms: Terms,
    checksummed: bool,
    bytes: usize,
}

impl Knock {
    /// A CONNECT comes alone, so its size tells whether the client uses checksums.
    pub(super) fn read(datagram: &[u8], after_header: &[u8]) -> Result<Self, Fault> {
        let checksummed = after_header.len() == CHECKSUM_BYTES + CONNECT_BYTES;
        match wire::open(datagram, checksummed.then_some(0), 0)?.next() {
            Some(Command { op: Op::Connect(terms), .. }) => Ok(Self { terms, checksummed, bytes: datagram.len() }),
            _ => Err(Fault::Stranger),
        }
    }
}

impl<A: Copy + Eq + Hash> Gate<A> {
    pub(super) fn new(secret: u128) -> Self {
        Self { secret, attempts: HashMap::new(), made: VecDeque::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.attempts.len()
    }

    /// Answers a CONNECT, with an id that `is_taken` does not claim.
    pub(super) fn handle_knock(
        &mut self,
        now: Duration,
        (from, knock): (A, &Knock),
        settings: &Settings,
        is_taken: impl Fn(u16) -> bool,
        out: &mut Datagrams<A>,
    ) {
        // The same CONNECT always draws the same id, so a repeated one finds its attempt.
        let mut hasher = DefaultHasher::new();
        (self.secret, from, knock.terms.number, knock.terms.connect_id).hash(&mut hasher);
        let random = hasher.finish();
        // A new attempt has a new challenge, so a copy of an old acknowledgement proves nothing.
        now.hash(&mut hasher);
        let challenge = hasher.finish() as u16;
        let is_free = |attempt: &Attempt| {
            let id = attempt.id();
            let known = self.attempts.get(&(from, id));
            !is_taken(id) && known.is_none_or(|known| known.granted.connect_id == knock.terms.connect_id)
        };
        let mut tries = (0..4).map(|step| Attempt::new(knock, settings, random.wrapping_add(step), challenge, now));
        let Some(attempt) = tries.find(is_free) else { return };
        let key = (from, attempt.id());
        if let Some(known) = self.attempts.get_mut(&key) {
            known.answered = None;
        } else {
            self.forget(now, ATTEMPTS_MAX - 1);
            self.made.push_back((now, from, key.1));
        }
        self.attempts.entry(key).or_insert(attempt).answer(knock.bytes, from, out);
    }

    /// Gives the connection if the datagram proves an attempt. If it only belongs to one, the client has the answer
    /// but its acknowledgement was lost, so the answer is sent again.
    pub(super) fn handle_reply(
        &mut self,
        now: Duration,
        (from, id, datagram): (A, u16, &[u8]),
        settings: &Settings,
        out: &mut Datagrams<A>,
    ) -> Result<Option<Peer>, Fault> {
        let attempt = self.attempts.get_mut(&(from, id)).ok_or(Fault::Stranger)?;
        let echo = |command: Command| match command {
            Command { channel: CONTROL, seq: 1, op: Op::Ack { time }, .. } => Some(time),
            _ => None,
        };
        // Only the first counts, or one datagram could hold hundreds of guesses.
        let echoed = wire::open(datagram, attempt.envelope.seed, attempt.granted.channels as u8)?.find_map(echo);
        if echoed != Some(attempt.challenge) {
            attempt.answered = None;
            attempt.answer(datagram.len(), from, out);
            return Ok(None);
        }
        let mut peer = Peer::accept(settings, &attempt.granted, attempt.their_rate, attempt.envelope, now);
        attempt.answered.inspect(|&then| peer.measure(now, super::millis(now.saturating_sub(then)) as u16));
        self.attempts.remove(&(from, id));
        Ok(Some(peer))
    }

    /// When the oldest attempt is due to be forgotten.
    pub(super) fn deadline(&self) -> Option<Duration> {
        self.made.front().map(|oldest| oldest.0 + PATIENCE)
    }

    /// Forgets the attempts that are too old, and all but the newest `keep`.
    pub(super) fn forget(&mut self, now: Duration, keep: usize) {
        while self.made.len() > keep || self.deadline().is_some_and(|deadline| deadline <= now) {
            self.made.pop_front().map(|(_, from, id)| self.attempts.remove(&(from, id)));
            if self.made.is_empty() {
                *self = Self::new(self.secret);
            }
        }
    }
}

impl Attempt {
    fn new(
        Knock { terms, checksummed, .. }: &Knock,
        settings: &Settings,
        random: u64,
        challenge: u16,
        now: Duration,
    ) -> Self {
        let ours = Terms::new(settings);
        let granted = Terms {
            number: (random as u32 % u32::from(NOBODY)) as u16,
            // The client's session differs from its last, so that stragglers from that connection are refused.
            sessions: (terms.sessions.0.wrapping_add(1) & 3, (random >> 32) as u8 & 3),
            mtu: ours.mtu.min(wire::clamp_mtu(terms.mtu).into()),
            channels: ours.channels.min(terms.channels),
            throttle: terms.throttle,
            connect_id: terms.connect_id,
            ..ours
        };
        let seed = checksummed.then_some(terms.connect_id);
        let envelope = Envelope { to: terms.id(granted.sessions.0), seed, mtu: granted.mtu as u16 };
        let their_rate = terms.incoming_bytes_per_sec;
        Self { granted, their_rate, envelope, challenge, answered: Some(now), credit: 0 }
    }

    fn id(&self) -> u16 {
        self.granted.id(self.granted.sessions.1)
    }

    fn answer<A: Copy>(&mut self, received_bytes: usize, to: A, out: &mut Datagrams<A>) {
        let verify = Command::control(1, Op::Verify(self.granted));
        self.credit = self.credit.saturating_add(AMPLIFICATION_MAX * received_bytes);
        if let Some(left) = self.credit.checked_sub(self.envelope.header_bytes() + verify.size()) {
            let mut packer = Packer::new(out, to, self.envelope, self.challenge);
            packer.put(verify);
            packer.finish();
            self.credit = left;
        }
    }
}
