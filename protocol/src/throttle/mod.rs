//! Decides what a session is sent when it cannot be sent everything. It serves any transport.
//!
//! A [`Bucket`] says how much may go, a [`Queue`] holds what must wait and picks what goes next, and a [`Fair`]
//! divides a shard's rate among its sessions. Each takes the time from its caller.

mod bucket;
mod fair;
mod queue;

pub use bucket::Bucket;
pub use fair::Fair;
pub use queue::{Counters, Overflow, Queue};

use crate::Lane;
use std::time::Duration;

/// How many lanes are scheduled apart. Higher numbers share the last one.
pub const LANES: usize = 8;

impl Lane {
    /// Its place among the [`LANES`].
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0).min(LANES - 1)
    }
}

/// What a lane gets while others are waiting too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneRule {
    /// What is left after the shares goes to the highest that has something to send. Equals take turns.
    pub priority: u8,
    /// The part of all bytes that it is sure of. Less than 1 counts as 1, so that no lane starves. Shares that add
    /// up to over 100 are scaled down.
    pub share_percent: u8,
}

impl Default for LaneRule {
    fn default() -> Self {
        Self { priority: 0, share_percent: 1 }
    }
}

/// The rules that all of a shard's queues follow.
#[derive(Clone, Debug)]
pub struct Policy {
    /// By [`Lane::index`].
    pub lanes: [LaneRule; LANES],
    /// A queue that holds this much takes no more.
    pub bytes_max: usize,
    /// A lane that holds this much from earlier flushes takes no droppable frames.
    pub droppable_bytes_max: usize,
    /// A droppable frame that has waited this long is not sent.
    pub droppable_age_max: Duration,
}

/// How much more a session that is short of bandwidth can be sent in one tick without falling behind.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// What its link is expected to carry in the tick.
    pub bytes: usize,
    /// What is waiting already, by [`Lane::index`].
    pub queued: [u32; LANES],
}

impl Room {
    /// The room in one lane. What it cannot get past the others shows as waiting in the next tick.
    pub fn in_lane(&self, lane: Lane) -> usize {
        self.bytes.saturating_sub(self.queued[lane.index()] as usize)
    }
}
