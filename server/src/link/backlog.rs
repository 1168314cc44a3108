//! Holds the bytes that are committed to a client and that its socket has not taken.
//!
//! The bytes are copied, so a slow client pins no tick's buffer and its cost can be counted. It is empty, and owns
//! no memory, for a client that keeps up.

use std::collections::VecDeque;
use std::io::IoSlice;

/// It always ends at the end of a frame, so a farewell can follow it.
#[derive(Default)]
#[expect(clippy::box_collection, reason = "every connection has one, and nearly all are empty")]
pub(super) struct Backlog(Option<Box<VecDeque<u8>>>);

impl Backlog {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |bytes| bytes.len())
    }

    pub(super) fn memory(&self) -> usize {
        self.0.as_ref().map_or(0, |bytes| bytes.capacity())
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.0.get_or_insert_default().extend(bytes);
        }
    }

    pub(super) fn slices(&self) -> [IoSlice<'_>; 2] {
        <[_; 2]>::from(self.0.as_ref().map_or_default(|bytes| bytes.as_slices())).map(IoSlice::new)
    }

    /// Forgets the first `written` bytes.
    pub(super) fn consume(&mut self, written: usize) {
        self.0.take_if(|bytes| bytes.len() == written);
        if let Some(bytes) = &mut self.0 {
            bytes.drain(..written);
            if bytes.len() <= bytes.capacity() / 4 {
                bytes.shrink_to_fit();
            }
        }
    }
}
