//! Holds the bytes that a socket has not taken yet, so that a partial write never tears a frame.
//!
//! It owns memory only while bytes wait. Its owner bounds it.

use std::collections::VecDeque;
use std::io::Write;

use crate::error::{Error, bytes_moved};

#[derive(Debug, Default)]
pub(crate) struct Outbox(VecDeque<u8>);

impl Outbox {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Makes at most one write, of what was waiting and then `fresh`, and keeps what the socket does not take.
    pub(crate) fn write(&mut self, socket: &mut impl Write, fresh: &[u8]) -> Result<(), Error> {
        if self.0.is_empty() {
            if !fresh.is_empty() {
                self.0.extend(&fresh[bytes_moved(socket.write(fresh))?..]);
            }
            return Ok(());
        }
        self.0.extend(fresh);
        // A vectored write would raise SIGPIPE, which a C program that links this crate does not ignore.
        let written = bytes_moved(socket.write(self.0.make_contiguous()))?;
        self.0.drain(..written);
        if self.0.is_empty() {
            self.0 = VecDeque::new();
        }
        Ok(())
    }
}
