//! What a connection remembers once its client has sent a control frame: its tokens, its counts and its replay.

use super::ConnectionId;
use crate::protocol::Delivery;
use crate::protocol::control::{self, Overcounted, Replay, Token};
use slotmap::{Key, KeyData};
use std::time::Duration;
use subtle::ConstantTimeEq;

#[derive(Default)]
pub(super) struct Dialogue {
    pub(super) resumable: bool,
    /// Its socket has gone, and it waits for another.
    pub(super) dropped: bool,
    pub(super) packets: bool,
    pub(super) token: Token,
    /// The token that it last resumed with, until the client shows that it has the new one.
    pub(super) spent: Option<Token>,
    /// The ticket that it has come with, until its login takes that.
    pub(super) ticket: Option<Box<Token>>,
    /// The count of its input, and that count when it was last told.
    pub(super) received: u64,
    pub(super) acknowledged: u64,
    pub(super) replays: Vec<Replay>,
    /// When what it has been sent again will have been paid for.
    pub(super) replayed_until: Duration,
}

impl Dialogue {
    pub(super) fn memory(&self) -> usize {
        self.replays.iter().map(Replay::memory).sum()
    }

    #[inline]
    pub(super) fn unacknowledged_bytes(&self) -> usize {
        self.replays.iter().map(Replay::unacknowledged_bytes).sum()
    }

    /// Keeps frames that are being committed to the wire.
    #[inline]
    pub(super) fn record(&mut self, frames: &[u8], delivery: Delivery) {
        if let Some(count) = control::count_of(delivery, self.packets).filter(|_| self.resumable) {
            if count >= self.replays.len() {
                self.replays.reserve_exact(count + 1 - self.replays.len());
                self.replays.resize_with(count + 1, Replay::default);
            }
            self.replays[count].push(frames);
        }
    }

    #[inline]
    pub(super) fn is_blocked(&self, replay_bytes_max: usize) -> bool {
        self.dropped || self.unacknowledged_bytes() >= replay_bytes_max
    }

    /// Nothing more will be sent again.
    pub(super) fn end(&mut self) {
        (self.resumable, self.replays) = (false, Vec::new());
    }

    /// Whether a client with this token and these counts can go on.
    pub(super) fn admits(&self, token: Token, received: &[u64]) -> bool {
        let matches = |known: Token| bool::from(known.0.ct_eq(&token.0));
        let covered = self.replays.iter().zip(padded(received)).all(|(replay, count)| replay.covers(count));
        self.resumable && (matches(self.token) || self.spent.is_some_and(matches)) && covered && self.knows(received)
    }

    pub(super) fn acknowledge(&mut self, counts: &[u64]) -> Result<(), Overcounted> {
        if self.resumable && !self.knows(counts) {
            return Err(Overcounted);
        }
        self.replays.iter_mut().zip(padded(counts)).try_for_each(|(replay, count)| replay.acknowledge(count))
    }

    /// Whether the counts that nothing was sent on are 0.
    fn knows(&self, counts: &[u64]) -> bool {
        counts.iter().skip(self.replays.len()).all(|&count| count == 0)
    }
}

fn padded(counts: &[u64]) -> impl Iterator<Item = u64> {
    counts.iter().copied().chain(std::iter::repeat(0))
}

/// The connection's id, so that no table is needed, and 128 secret bits.
pub(super) fn new_token(id: ConnectionId) -> Token {
    let mut token = Token::default();
    let (number, secret) = token.0.split_at_mut(8);
    number.copy_from_slice(&id.data().as_ffi().to_be_bytes());
    getrandom::fill(secret).expect("the system has a source of secure random numbers");
    token
}

/// The connection that a token claims to be for.
pub(super) fn named_by(token: Token) -> ConnectionId {
    KeyData::from_ffi(u64::from_be_bytes(*token.0.first_chunk().expect("a token has 24 bytes"))).into()
}
