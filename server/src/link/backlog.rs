//! Holds the bytes that are committed to a client and that its socket has not taken.
//!
//! The bytes are copied, so a slow client pins no tick's buffer and its cost can be counted. It is empty, and owns
//! no memory, for a client that keeps up.

use std::collections::VecDeque;
use std::io::IoSlice;

/// It always ends at the end of a frame, so a farewell can follow it.
#[derive(Default)]
pub(super) struct Backlog(VecDeque<u8>);

impl Backlog {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn memory(&self) -> usize {
        self.0.capacity()
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    pub(super) fn slices(&self) -> [IoSlice<'_>; 2] {
        <[_; 2]>::from(self.0.as_slices()).map(IoSlice::new)
    }

    /// Forgets the first `written` bytes.
    pub(super) fn consume(&mut self, written: usize) {
        self.0.drain(..written);
        if self.0.len() <= self.0.capacity() / 4 {
            self.0.shrink_to_fit();
        }
    }
}
