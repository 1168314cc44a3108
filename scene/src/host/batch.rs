//! What goes into a tick and what comes out. Both are reused from tick to tick.

use super::{Mail, recycle};
use crate::{PlayerId, Reason};
use std::any::Any;
use std::ops::Range;
use std::time::Duration;

/// A tick's place in time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Beat {
    /// When the tick was due.
    pub now: Duration,
    /// The time since the last one.
    pub dt: Duration,
    /// How many came before.
    pub tick: u64,
}

/// A player on the way to a map.
pub struct Arrival {
    /// The session.
    pub id: PlayerId,
    /// The game's player type.
    pub state: Box<dyn Any + Send>,
}

/// Everything that reached a map since its last tick, in the order it is handled.
#[derive(Default)]
pub struct Input {
    /// When the tick is.
    pub beat: Beat,
    /// Players to enter.
    pub arrivals: Vec<Arrival>,
    pub(super) frames: Vec<u8>,
    pub(super) senders: Vec<(PlayerId, Range<usize>)>,
    /// Sessions that end after their messages.
    pub endings: Vec<(PlayerId, Reason)>,
    /// Closes the map, and ends every session on it for this reason.
    pub close: Option<Reason>,
}

impl Input {
    /// Adds whole frames, headers included, that `from` sent.
    pub fn push_frames(&mut self, from: PlayerId, frames: &[u8]) {
        let start = self.frames.len();
        self.frames.extend_from_slice(frames);
        self.senders.push((from, start..self.frames.len()));
    }

    /// Whether there is nothing for a tick to handle.
    pub fn is_empty(&self) -> bool {
        self.arrivals.is_empty() && self.senders.is_empty() && self.endings.is_empty() && self.close.is_none()
    }

    pub(super) fn clear(&mut self) {
        recycle(&mut self.arrivals);
        recycle(&mut self.frames);
        recycle(&mut self.senders);
        recycle(&mut self.endings);
        self.close = None;
    }
}

/// A session that a map has ended.
pub struct Ended {
    /// The session.
    pub id: PlayerId,
    /// Why it ended.
    pub reason: Reason,
    /// The frames that follow the player's mail.
    pub farewell: Vec<u8>,
}

/// Everything that a tick asks of the shard, in the order it is carried out.
#[derive(Default)]
pub struct Output {
    /// What to write to each client.
    pub mail: Mail,
    /// Sessions that are over.
    pub ended: Vec<Ended>,
    /// How many hooks failed with an error.
    pub errors: u64,
    /// How many hooks panicked.
    pub panics: u64,
    /// The map has closed, and must not tick again.
    pub closed: bool,
}

impl Output {
    pub(super) fn clear(&mut self) {
        self.mail.clear();
        recycle(&mut self.ended);
        (self.errors, self.panics) = (0, 0);
    }
}
