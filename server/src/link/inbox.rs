//! Cuts one client's bytes into frames, at no more than its budget.
//!
//! It holds only a partial frame and what is over budget, so an idle client owns no buffer. When it is full the
//! socket goes unread, and TCP slows the sender.

use super::Ready;
use crate::Reason;
use crate::config::Limits;
use crate::protocol::frame;
use std::io::{self, ErrorKind};
use std::time::Duration;

/// How much unused budget a client can save up for a burst.
const BURST_NANOS: u64 = 1_000_000_000;

/// The input limits, in the form that the hot path wants.
pub(super) struct Allowance {
    frame_bytes_max: usize,
    inbox_bytes_max: usize,
    message_nanos: u64,
    kib_nanos: u64,
    /// How much one pass reads.
    pass_bytes_max: usize,
}

impl Allowance {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            frame_bytes_max: limits.frame_bytes_max,
            inbox_bytes_max: limits.inbox_bytes_max.max(limits.frame_bytes_max + frame::HEADER_BYTES),
            message_nanos: 1_000_000_000 / limits.input_messages_per_sec as u64,
            kib_nanos: 1024 * 1_000_000_000 / limits.input_bytes_per_sec as u64,
            pass_bytes_max: usize::MAX,
        }
    }

    /// No rate, but short passes, so that clients take turns.
    pub(super) fn for_linda(frame_bytes_max: usize) -> Self {
        let inbox_bytes_max = frame_bytes_max + frame::HEADER_BYTES;
        Self { frame_bytes_max, inbox_bytes_max, message_nanos: 0, kib_nanos: 0, pass_bytes_max: 64 * 1024 }
    }

    /// The time that a client's rates need to pay for a frame.
    fn cost_nanos(&self, bytes: usize) -> u64 {
        self.message_nanos.max((bytes as u64).saturating_mul(self.kib_nanos) / 1024)
    }
}

/// Where reading stopped.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// Nothing more can come without a readiness event.
    Drained,
    /// There is more, but not for now.
    Paused,
    /// Every whole frame has been given, and no more will follow.
    Ended(Reason),
}

/// One pass over a client's input.
pub(super) struct Pass<'a> {
    pub(super) allowance: &'a Allowance,
    pub(super) now: Duration,
    /// How many more messages are wanted. Keep-alives are not among them.
    pub(super) wanted: usize,
}

#[derive(Default)]
pub(super) struct Inbox {
    bytes: Vec<u8>,
    /// When the frames taken so far will have been paid for.
    paid_until_nanos: u64,
    /// When a whole frame was last seen.
    pub(super) heard: Duration,
    /// Readiness is edge-triggered, so this remembers a socket that was not read to its end.
    pub(super) readable: bool,
    pub(super) hangup: bool,
}

impl Inbox {
    pub(super) fn handle_ready(&mut self, ready: Ready) {
        self.readable |= ready.readable;
        self.hangup |= ready.hangup;
    }

    pub(super) fn memory(&self) -> usize {
        self.bytes.capacity()
    }

    pub(super) fn discard(&mut self) {
        self.bytes = Vec::new();
    }

    /// Gives `sink` runs of whole frames, headers included, reading as far as `pass` allows.
    #[inline]
    pub(super) fn drain(
        &mut self,
        mut pass: Pass,
        scratch: &mut [u8],
        mut read: impl FnMut(&mut [u8]) -> io::Result<usize>,
        mut sink: impl FnMut(&[u8]),
    ) -> Progress {
        let (mut fresh, mut may_read) = (0, pass.allowance.pass_bytes_max);
        loop {
            let stop = self.cut(&scratch[..fresh], &mut pass, &mut sink);
            if stop != Progress::Drained || !self.readable {
                return stop;
            } else if may_read == 0 {
                return Progress::Paused;
            }
            let room = scratch.len().min(may_read).min(pass.allowance.inbox_bytes_max - self.bytes.len());
            fresh = match read(&mut scratch[..room]) {
                Ok(count @ 1..) => count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.readable = false;
                    return Progress::Drained;
                }
                Err(error) => return Progress::Ended(error.downcast().unwrap_or(Reason::Disconnected)),
                Ok(0) => return Progress::Ended(Reason::Disconnected),
            };
            may_read -= fresh;
            // A short read emptied the socket, which saves the call that would say so.
            self.readable = fresh == room || self.hangup;
        }
    }

    /// Gives the frames in what was kept and in `fresh`, and keeps the rest.
    #[inline]
    fn cut(&mut self, fresh: &[u8], pass: &mut Pass, sink: &mut impl FnMut(&[u8])) -> Progress {
        if self.bytes.is_empty() {
            let (taken, stop) = self.take(fresh, pass, sink);
            self.bytes.extend_from_slice(&fresh[taken..]);
            return stop;
        }
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.extend_from_slice(fresh);
        let (taken, stop) = self.take(&bytes, pass, sink);
        self.bytes = if taken == 0 { bytes } else { bytes[taken..].to_vec() };
        stop
    }

    #[inline]
    fn take(&mut self, bytes: &[u8], pass: &mut Pass, sink: &mut impl FnMut(&[u8])) -> (usize, Progress) {
        let now_nanos = pass.now.as_nanos() as u64;
        let mut rest = bytes;
        let stop = loop {
            let (body, after) = match frame::split(rest, pass.allowance.frame_bytes_max) {
                Ok(Some(frame)) => frame,
                Ok(None) => break Progress::Drained,
                Err(_) => break Progress::Ended(Reason::BadFrame),
            };
            self.heard = pass.now;
            if (pass.wanted == 0 && !body.is_empty()) || self.paid_until_nanos >= now_nanos + BURST_NANOS {
                break Progress::Paused;
            }
            let cost = pass.allowance.cost_nanos(rest.len() - after.len());
            self.paid_until_nanos = self.paid_until_nanos.max(now_nanos).saturating_add(cost);
            pass.wanted -= usize::from(!body.is_empty());
            rest = after;
        };
        let taken = bytes.len() - rest.len();
        if taken > 0 {
            sink(&bytes[..taken]);
        }
        (taken, stop)
    }
}
