//! Cuts one client's bytes into frames, at no more than its budget.
//!
//! It holds only a partial frame and what is over budget, so an idle client owns no buffer. When it is full the
//! socket goes unread, and TCP slows the sender.

use super::Ready;
use crate::Reason;
use crate::config::Limits;
use crate::protocol::control::{self, Control};
use crate::protocol::{decode, frame};
use std::io::{self, ErrorKind};
use std::time::Duration;

/// How much unused budget a client can save up for a burst.
const BURST_NANOS: u64 = 1_000_000_000;

/// A layered link can spend a whole read on little or no input, which its budget hardly charges for. A pass has only a
/// few such reads.
const THIN_READS_MAX: usize = 4;

/// The input limits, in the form that the hot path wants.
pub(super) struct Allowance {
    frame_bytes_max: usize,
    /// `None` if control frames are refused.
    control_bytes_max: Option<usize>,
    inbox_bytes_max: usize,
    message_nanos: u64,
    kib_nanos: u64,
    /// How much one pass reads.
    pass_bytes_max: usize,
}

impl Allowance {
    pub(super) fn new(limits: &Limits) -> Self {
        // The longest is a loose message.
        let control_bytes_max = control::BODY_BYTES_MAX.max(1 + frame::HEADER_BYTES + limits.frame_bytes_max);
        Self {
            frame_bytes_max: limits.frame_bytes_max,
            control_bytes_max: Some(control_bytes_max),
            inbox_bytes_max: limits.inbox_bytes_max.max(control_bytes_max + frame::HEADER_BYTES),
            message_nanos: 1_000_000_000 / limits.input_messages_per_sec as u64,
            kib_nanos: 1024 * 1_000_000_000 / limits.input_bytes_per_sec as u64,
            pass_bytes_max: usize::MAX,
        }
    }

    /// No rate, but short passes, so that clients take turns.
    pub(super) fn for_linda(frame_bytes_max: usize) -> Self {
        let inbox_bytes_max = frame_bytes_max + frame::HEADER_BYTES;
        Self {
            frame_bytes_max,
            control_bytes_max: None,
            inbox_bytes_max,
            message_nanos: 0,
            kib_nanos: 0,
            pass_bytes_max: 64 * 1024,
        }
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
    /// The bytes of the messages that have been given, apart from loose ones.
    pub(super) counted: u64,
    /// The control frames that have been taken.
    pub(super) controls: &'a mut Vec<Control>,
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
    /// A frame has been taken, and whether the first was a control frame.
    opened: Option<bool>,
}

impl Inbox {
    /// The inbox for the next socket of the same client.
    pub(super) fn after(&Self { paid_until_nanos, heard, opened, .. }: &Self) -> Self {
        Self { paid_until_nanos, heard, opened, ..Self::default() }
    }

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

    /// Gives `sink` runs of whole frames, headers included, reading as far as `pass` allows. `read` also tells
    /// whether more may be waiting however little it gave.
    #[inline]
    pub(super) fn drain(
        &mut self,
        pass: &mut Pass,
        scratch: &mut [u8],
        mut read: impl FnMut(&mut [u8]) -> (io::Result<usize>, bool),
        mut sink: impl FnMut(&[u8]),
    ) -> Progress {
        let (mut fresh, mut may_read, mut thin_reads) = (0, pass.allowance.pass_bytes_max, 0);
        loop {
            let stop = self.cut(&scratch[..fresh], pass, &mut sink);
            if stop != Progress::Drained || !self.readable {
                return stop;
            } else if may_read == 0 || thin_reads == THIN_READS_MAX {
                return Progress::Paused;
            }
            let room = scratch.len().min(may_read).min(pass.allowance.inbox_bytes_max - self.bytes.len());
            let (count, has_more) = read(&mut scratch[..room]);
            fresh = match count {
                Ok(count @ 1..) => count,
                Err(error) if error.kind() == ErrorKind::Interrupted => 0,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.readable = false;
                    return Progress::Drained;
                }
                Err(error) => return Progress::Ended(error.downcast().unwrap_or(Reason::Disconnected)),
                Ok(0) => return Progress::Ended(Reason::Disconnected),
            };
            may_read -= fresh;
            thin_reads += usize::from(has_more && fresh <= room / 16);
            // A short read emptied the socket, which saves the call that would say so.
            self.readable = fresh == room || has_more || self.hangup;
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
        let mut rest = bytes;
        let stop = loop {
            match self.take_messages(&mut rest, pass, sink) {
                Progress::Ended(_) if frame::is_control(rest) => {}
                stop => break stop,
            }
            if let Err(stop) = self.take_control(&mut rest, pass, sink) {
                break stop;
            }
        };
        (bytes.len() - rest.len(), stop)
    }

    #[inline]
    fn take_messages(&mut self, rest: &mut &[u8], pass: &mut Pass, sink: &mut impl FnMut(&[u8])) -> Progress {
        let bytes = *rest;
        let stop = loop {
            let (body, after) = match frame::split(rest, pass.allowance.frame_bytes_max) {
                Ok(Some(frame)) => frame,
                Ok(None) => break Progress::Drained,
                Err(_) => break Progress::Ended(Reason::BadFrame),
            };
            if !self.admit(rest.len() - after.len(), !body.is_empty(), pass) {
                break Progress::Paused;
            }
            pass.counted += if body.is_empty() { 0 } else { (rest.len() - after.len()) as u64 };
            *rest = after;
        };
        if rest.len() < bytes.len() {
            self.opened.get_or_insert(false);
            sink(&bytes[..bytes.len() - rest.len()]);
        }
        stop
    }

    /// Only a client's first frame can make it one that speaks them.
    fn take_control(
        &mut self,
        rest: &mut &[u8],
        pass: &mut Pass,
        sink: &mut impl FnMut(&[u8]),
    ) -> Result<(), Progress> {
        const BAD: Progress = Progress::Ended(Reason::BadFrame);
        let bytes_max = pass.allowance.control_bytes_max.filter(|_| self.opened != Some(false)).ok_or(BAD)?;
        let bytes_max = if self.opened.is_some() { bytes_max } else { control::BODY_BYTES_MAX };
        let (body, after) = frame::split_any(rest, bytes_max).map_err(|_| BAD)?.ok_or(Progress::Drained)?;
        let loose = body.strip_prefix(&[control::LOOSE]);
        let control = match loose.map(|frame| frame::split(frame, pass.allowance.frame_bytes_max)) {
            Some(Ok(Some(([_, ..], [])))) => None,
            None if body.len() <= control::BODY_BYTES_MAX => Some(decode(body).map_err(|_| BAD)?),
            _ => return Err(BAD),
        };
        let in_place = match control {
            Some(Control::Hello { .. } | Control::Arrive { .. }) => self.opened.is_none(),
            // What follows it would stay behind in this inbox, so it can only be keep-alives.
            Some(Control::Resume { .. }) => self.opened.is_none() && after.iter().all(|&byte| byte == 0),
            Some(Control::Welcome { .. } | Control::Close { .. } | Control::Redirect { .. }) => false,
            _ => self.opened.is_some(),
        };
        if !in_place {
            return Err(BAD);
        } else if !self.admit(rest.len() - after.len(), loose.is_some(), pass) {
            return Err(Progress::Paused);
        }
        self.opened = Some(true);
        loose.into_iter().for_each(sink);
        let stop = match control {
            Some(Control::Bye) => Err(Progress::Ended(Reason::Disconnected)),
            Some(Control::Resume { .. }) => Err(Progress::Paused),
            _ => Ok(()),
        };
        pass.controls.extend(control);
        stop.map(|()| *rest = after)
    }

    /// Charges for a whole frame, unless it must wait.
    #[inline]
    fn admit(&mut self, bytes: usize, is_message: bool, pass: &mut Pass) -> bool {
        let now_nanos = pass.now.as_nanos() as u64;
        self.heard = pass.now;
        if (pass.wanted == 0 && is_message) || self.paid_until_nanos >= now_nanos + BURST_NANOS {
            return false;
        }
        self.paid_until_nanos = self.paid_until_nanos.max(now_nanos).saturating_add(pass.allowance.cost_nanos(bytes));
        pass.wanted -= usize::from(is_message);
        true
    }
}
