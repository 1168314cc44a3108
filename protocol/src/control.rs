//! The framework's own frames: resuming, pings, the clock and close reasons. `docs/resume.md` gives the rules.
//!
//! They are marked by the top bit of their length, and a client that sends none is sent none.

use crate::frame::{CONTROL_BIT, HEADER_BYTES};
use crate::throttle::LANES;
use crate::{Decode, Delivery, Encode, encode_into};
use std::collections::VecDeque;

/// The version of these frames.
pub const VERSION: u8 = 1;

/// The ENet channel that they travel on, reliably and without their length.
pub const CHANNEL: u8 = 2 * LANES as u8;

/// The first byte of a control frame that holds one whole ordinary frame, which is not counted and never sent again.
pub const LOOSE: u8 = 0;

/// The most that any other takes, except [`Control::Close`] and [`Control::Redirect`].
pub const BODY_BYTES_MAX: usize = 128;

/// An end acknowledges at the latest when it has received this much more.
pub const ACK_EVERY_BYTES: u64 = 8192;

/// What a session is resumed with, or goes on with at another shard.
#[derive(Clone, Copy, Default, PartialEq, Eq, Encode, Decode)]
pub struct Token(pub [u8; 24]);

/// It is a secret.
impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Token(..)")
    }
}

/// One control frame. A *count* is of the bytes of ordinary frames, headers included, since the session's first
/// connection opened. Keep-alives are not counted. The server's output has one count on a stream, and on ENet one for
/// each lane's reliable channel, of which the last ones may be left out if they are 0.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Control {
    /// A client's first frame, if it wants any of this.
    #[message(tag = 1)]
    Hello {
        /// [`VERSION`].
        version: u8,
        /// Whether it will acknowledge, and resume.
        resumable: bool,
    },
    /// A client's first frame on a later connection. It sends nothing more until it is answered.
    #[message(tag = 2)]
    Resume {
        /// [`VERSION`].
        version: u8,
        /// From the latest [`Welcome`](Self::Welcome).
        token: Token,
        /// The counts that it has received.
        received: Vec<u64>,
    },
    /// The answer to either. Each end then sends again what the other lacks.
    #[message(tag = 3)]
    Welcome {
        /// For the next resume. The client's next frame spends the one before it.
        token: Token,
        /// How long a dropped session waits. 0 means that it cannot be resumed.
        grace_millis: u32,
        /// The count that the server has received.
        received: u64,
    },
    /// The counts that the sender has received.
    #[message(tag = 4)]
    Ack(Vec<u64>),
    /// Asks for a [`Pong`](Self::Pong) with the same number.
    #[message(tag = 5)]
    Ping(u64),
    /// The answer to a ping.
    #[message(tag = 6)]
    Pong {
        /// The ping's.
        number: u64,
        /// The server's clock, which hooks read as `now`. A client sends 0.
        now_micros: u64,
    },
    /// The client is leaving for good.
    #[message(tag = 7)]
    Bye,
    /// The server has ended the session, or will not resume it. The connection closes next.
    #[message(tag = 8)]
    Close {
        /// The reason's label, such as `kicked`.
        label: String,
        /// A sentence for the player.
        text: String,
    },
    /// The session goes on at another shard. The connection closes next.
    #[message(tag = 9)]
    Redirect {
        /// For [`Arrive`](Self::Arrive). It works once.
        ticket: Token,
        /// The count that the server has received. What follows it is for the other shard.
        received: u64,
        /// Where that shard listens, as in `tls://eu2.example.com:7001`.
        addresses: Vec<String>,
    },
    /// A client's first frame at the shard that it was redirected to, in place of a resumable [`Hello`](Self::Hello)
    /// and a login. The counts start again from 0.
    #[message(tag = 10)]
    Arrive {
        /// [`VERSION`].
        version: u8,
        /// From the [`Redirect`](Self::Redirect).
        ticket: Token,
    },
}

impl Control {
    /// Its frame, header included.
    pub fn frame(&self) -> Vec<u8> {
        let mut frame = vec![0; HEADER_BYTES];
        encode_into(&mut frame, self).expect("a close reason is shorter than the longest text");
        let header = header(frame.len() - HEADER_BYTES);
        frame[..HEADER_BYTES].copy_from_slice(&header);
        frame
    }
}

/// The header of a control frame.
pub fn header(body_bytes: usize) -> [u8; HEADER_BYTES] {
    (body_bytes as u32 | CONTROL_BIT).to_be_bytes()
}

/// Which of the server's counts a message belongs to, if any, on a stream or on a link of `packets`.
#[inline]
pub fn count_of(delivery: Delivery, packets: bool) -> Option<usize> {
    if packets { (!delivery.kind.is_droppable()).then(|| delivery.lane.index()) } else { Some(0) }
}

/// The frames of one count that have been sent and not acknowledged.
#[derive(Debug, Default)]
pub struct Replay {
    acknowledged: u64,
    bytes: VecDeque<u8>,
}

/// A count is beyond what has been sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the other end has acknowledged more than it was sent")]
pub struct Overcounted;

impl Replay {
    /// Keeps whole frames that are being sent.
    #[inline]
    pub fn push(&mut self, frames: &[u8]) {
        self.bytes.extend(frames);
    }

    /// The bytes that are kept.
    #[inline]
    pub fn unacknowledged_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The memory that it holds.
    #[inline]
    pub fn memory(&self) -> usize {
        self.bytes.capacity()
    }

    /// Whether it has all that follows `count`.
    pub fn covers(&self, count: u64) -> bool {
        count.checked_sub(self.acknowledged).is_some_and(|more| more <= self.bytes.len() as u64)
    }

    /// Forgets what is up to `count`. An old count does nothing.
    pub fn acknowledge(&mut self, count: u64) -> Result<(), Overcounted> {
        let count = Some(count.max(self.acknowledged)).filter(|&count| self.covers(count)).ok_or(Overcounted)?;
        let held = self.bytes.len();
        self.bytes.drain(..(count - std::mem::replace(&mut self.acknowledged, count)) as usize);
        // It soon holds as much again, unless that was a burst.
        if self.bytes.capacity() > 4 * held {
            self.bytes.shrink_to(2 * held);
        }
        Ok(())
    }

    /// The frames to send again.
    pub fn frames(&mut self) -> &[u8] {
        self.bytes.make_contiguous()
    }
}
