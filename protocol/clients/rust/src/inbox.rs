//! Holds what the blocking client has received and not yet handed out: messages, and the moves between them.

use crate::protocol::frame::{self, HEADER_BYTES};

/// No message has this length.
const MOVE: [u8; HEADER_BYTES] = u32::MAX.to_be_bytes();

#[derive(Default)]
pub(crate) struct Inbox {
    /// Frames, of which the first `taken` bytes have been handed out.
    bytes: Vec<u8>,
    taken: usize,
    /// The moves that have been passed.
    pub(crate) moves: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Next {
    /// The size of its body.
    Message(usize),
    /// It has been passed.
    Move,
}

impl Inbox {
    pub(crate) fn len(&self) -> usize {
        self.bytes.len() - self.taken
    }

    pub(crate) fn push(&mut self, body: &[u8]) {
        self.bytes.extend((body.len() as u32).to_be_bytes());
        self.bytes.extend_from_slice(body);
    }

    pub(crate) fn push_move(&mut self) {
        self.bytes.extend(MOVE);
    }

    pub(crate) fn poll(&mut self) -> Option<Next> {
        if self.bytes[self.taken..].starts_with(&MOVE) {
            (self.taken, self.moves) = (self.taken + HEADER_BYTES, self.moves + 1);
            return Some(Next::Move);
        }
        frame::split(&self.bytes[self.taken..], usize::MAX).ok()?.map(|(body, _)| Next::Message(body.len()))
    }

    /// The body of the message that [`poll`](Self::poll) has found.
    pub(crate) fn take(&mut self, body_bytes: usize) -> &[u8] {
        let start = self.taken + HEADER_BYTES;
        self.taken = start + body_bytes;
        &self.bytes[start..self.taken]
    }

    pub(crate) fn discard(&mut self) {
        self.taken = self.bytes.len();
    }

    /// Frees the room of what has been handed out, once that is the larger part.
    pub(crate) fn compact(&mut self) {
        if 2 * self.taken >= self.bytes.len() {
            self.bytes.drain(..std::mem::take(&mut self.taken));
        }
    }
}
