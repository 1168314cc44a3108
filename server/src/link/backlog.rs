//! Holds the output that a client's socket could not take.
//!
//! The bytes are copied, so a slow client pins no tick's buffer and its cost can be counted. It is empty, and owns
//! no memory, for a client that keeps up.

use crate::config::Limits;
use crate::protocol::{Delivery, Kind, frame};
use std::collections::VecDeque;
use std::io::IoSlice;

#[derive(Default)]
pub(super) struct Backlog {
    bytes: VecDeque<u8>,
    /// How many bytes at the front are the end of a frame whose start is on the wire.
    started: usize,
}

/// A reliable frame did not fit.
pub(super) struct Overflow;

impl Backlog {
    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(super) fn memory(&self) -> usize {
        self.bytes.capacity()
    }

    /// Queues `frames`, less the first `written` bytes, and adds the droppable ones that it left out to `dropped`.
    pub(super) fn push<'a>(
        &mut self,
        frames: impl Iterator<Item = (&'a [u8], Delivery)>,
        mut written: usize,
        limits: &Limits,
        bytes_max: usize,
        dropped: &mut u64,
    ) -> Result<(), Overflow> {
        // Only what earlier ticks left shows that a client is behind: one large tick does not.
        let behind = self.bytes.len() >= limits.backlog_droppable_bytes_max;
        for (frame, delivery) in frames {
            let full = self.bytes.len() >= bytes_max;
            if written >= frame.len() {
                written -= frame.len();
            } else if written > 0 {
                self.started = frame.len() - written;
                self.bytes.extend(&frame[std::mem::take(&mut written)..]);
            } else if delivery.kind == Kind::Droppable && (behind || full) {
                *dropped += 1;
            } else if full {
                return Err(Overflow);
            } else {
                self.bytes.extend(frame);
            }
        }
        Ok(())
    }

    /// Queues whole frames past the limit. Only a farewell may.
    pub(super) fn push_last(&mut self, frames: &[u8]) {
        self.bytes.reserve_exact(frames.len());
        self.bytes.extend(frames);
    }

    pub(super) fn slices(&self) -> [IoSlice<'_>; 2] {
        <[_; 2]>::from(self.bytes.as_slices()).map(IoSlice::new)
    }

    /// Forgets the first `written` bytes.
    pub(super) fn consume(&mut self, written: usize) {
        let mut boundary = self.started;
        while boundary < written {
            let header = std::array::from_fn(|i| self.bytes[boundary + i]);
            boundary += frame::HEADER_BYTES + u32::from_be_bytes(header) as usize;
        }
        self.started = boundary - written;
        self.bytes.drain(..written);
        if self.bytes.len() <= self.bytes.capacity() / 4 {
            self.bytes.shrink_to_fit();
        }
    }

    /// Gives up all but the frame under way, so that a farewell can still follow it.
    pub(super) fn abandon(&mut self) {
        self.bytes.truncate(self.started);
        self.bytes.shrink_to_fit();
    }
}
