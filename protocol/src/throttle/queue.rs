//! One session's frames that have to wait, where they can still be reordered, replaced or dropped.

use super::{LANES, Policy};
use crate::{Delivery, Kind, Lane};
use std::collections::BTreeMap;
use std::time::Duration;

/// Small reliable frames are kept together up to this size, which is then the grain of the scheduling.
const RUN_BYTES_MAX: usize = 512;

/// What an entry takes besides its bytes.
const ENTRY_BYTES: usize = 128;

/// What has become of the bytes that had to wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Bytes that were put in a queue.
    pub queued_bytes: u64,
    /// Bytes of latest-wins frames that a newer one replaced.
    pub replaced_bytes: u64,
    /// Bytes of droppable frames that were too old, or over a limit.
    pub dropped_bytes: u64,
    /// How many frames those were.
    pub dropped_messages: u64,
}

impl Counters {
    fn drop(&mut self, frame: &[u8]) {
        self.dropped_bytes += frame.len() as u64;
        self.dropped_messages += 1;
    }
}

/// A frame that must not be lost did not fit. The session has to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow;

#[derive(Debug)]
struct Entry {
    bytes: Vec<u8>,
    delivery: Delivery,
    queued_at: Duration,
}

#[derive(Debug, Default)]
struct LaneQueue {
    /// By serial number.
    entries: BTreeMap<u64, Entry>,
    /// The entry of each latest-wins key.
    latest: BTreeMap<(Lane, u64), u64>,
    /// The newest entry that is not latest-wins. Nothing may be replaced ahead of it.
    barrier: u64,
    serials: u64,
    bytes: usize,
    /// The bytes that its share entitles it to now.
    owed: f64,
}

/// The waiting frames of one session, by lane.
#[derive(Debug, Default)]
pub struct Queue {
    /// As many as have been used since it was last empty.
    lanes: Vec<LaneQueue>,
    /// The lane that last got what the shares left over.
    lent_to: usize,
}

impl Queue {
    /// Whether nothing is waiting.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// The bytes that are waiting.
    pub fn bytes(&self) -> usize {
        self.lanes.iter().map(|lane| lane.bytes).sum()
    }

    /// The bytes that are waiting in each lane.
    pub fn bytes_by_lane(&self) -> [u32; LANES] {
        std::array::from_fn(|index| self.lanes.get(index).map_or(0, |lane| lane.bytes.try_into().unwrap_or(u32::MAX)))
    }

    /// About how much memory it holds.
    pub fn memory(&self) -> usize {
        self.lanes.iter().map(|lane| lane.bytes + ENTRY_BYTES * lane.entries.len()).sum()
    }

    /// Adds the frames of one flush.
    pub fn push<'a>(
        &mut self,
        frames: impl IntoIterator<Item = (&'a [u8], Delivery)>,
        now: Duration,
        policy: &Policy,
        counters: &mut Counters,
    ) -> Result<(), Overflow> {
        self.expire(now, policy, counters);
        // Only what earlier flushes left shows that a lane is behind: one large tick does not.
        let behind = self.bytes_by_lane().map(|bytes| bytes as usize >= policy.droppable_bytes_max);
        for (frame, delivery) in frames {
            let (kind, index, full) = (delivery.kind, delivery.lane.index(), self.bytes() >= policy.bytes_max);
            if kind.is_droppable() && (full || behind[index]) {
                counters.drop(frame);
                continue;
            }
            self.lanes.resize_with(self.lanes.len().max(index + 1), LaneQueue::default);
            let lane = &mut self.lanes[index];
            let replaced =
                if let Kind::Latest(key) = kind { lane.latest.get(&(delivery.lane, key)).copied() } else { None };
            if full && replaced.is_none_or(|old| lane.entries[&old].bytes.len() < frame.len()) {
                return Err(Overflow);
            }
            counters.replaced_bytes += replaced.map_or(0, |old| lane.remove(old).len() as u64);
            counters.queued_bytes += frame.len() as u64;
            // Keeping its place lets a key through however often it changes, but only past other such keys.
            lane.insert(replaced.filter(|&old| old > lane.barrier), frame, delivery, now);
        }
        Ok(())
    }

    /// Gives `sink` runs of whole frames, in the order that they should be sent, until it has had `credit` bytes or more.
    /// Tells how many it had.
    pub fn pop(
        &mut self,
        credit: usize,
        now: Duration,
        policy: &Policy,
        counters: &mut Counters,
        mut sink: impl FnMut(Vec<u8>, Delivery),
    ) -> usize {
        let mut given = 0;
        self.expire(now, policy, counters);
        while given < credit
            && let Some((index, by_right)) = self.choose(policy)
        {
            let lane = &mut self.lanes[index];
            let (&first, &Entry { delivery, .. }) = lane.entries.first_key_value().expect("a chosen lane is waiting");
            let bytes = lane.remove(first);
            given += bytes.len();
            self.charge(index, by_right, bytes.len(), policy);
            sink(bytes, delivery);
            self.expire(now, policy, counters);
        }
        given
    }

    /// The lane to send from, and whether its share is the reason.
    fn choose(&self, policy: &Policy) -> Option<(usize, bool)> {
        // Of equals the last one wins, so the lane after the one that was last lent to comes last.
        let order = (1..=self.lanes.len()).rev().map(|step| (self.lent_to + step) % self.lanes.len());
        let waiting = order.filter(|&index| self.lanes[index].bytes > 0);
        let index = waiting.max_by_key(|&index| (self.lanes[index].owed > 0.0, policy.lanes[index].priority))?;
        Some((index, self.lanes[index].owed > 0.0))
    }

    fn charge(&mut self, sender: usize, by_right: bool, bytes: usize, policy: &Policy) {
        let share = |index: usize| f64::from(policy.lanes[index].share_percent.max(1));
        let whole =
            (0..self.lanes.len()).filter(|&index| self.lanes[index].bytes > 0).map(share).sum::<f64>().max(100.0);
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let used = if index == sender && by_right { bytes as f64 } else { 0.0 };
            // A lane saves nothing up while it is idle, and is not charged for what it was lent.
            lane.owed = match lane.owed + bytes as f64 * share(index) / whole - used {
                owed if lane.bytes == 0 => owed.min(0.0),
                owed => owed,
            };
        }
        self.lent_to = if by_right { self.lent_to } else { sender };
    }

    /// Drops the old frames at the head of each lane, and lets go of the lanes once all are empty.
    fn expire(&mut self, now: Duration, policy: &Policy, counters: &mut Counters) {
        let is_old =
            |entry: &Entry| entry.delivery.kind.is_droppable() && now - entry.queued_at > policy.droppable_age_max;
        for lane in &mut self.lanes {
            while let Some((&first, _)) = lane.entries.first_key_value().filter(|(_, entry)| is_old(entry)) {
                counters.drop(&lane.remove(first));
            }
        }
        if self.bytes() == 0 {
            self.lanes = Vec::new();
        }
    }
}

impl LaneQueue {
    fn insert(&mut self, place: Option<u64>, frame: &[u8], delivery: Delivery, queued_at: Duration) {
        self.bytes += frame.len();
        if let Some(Entry { bytes, delivery: Delivery { kind: Kind::Reliable, .. }, .. }) =
            self.entries.values_mut().next_back()
            && delivery.kind == Kind::Reliable
            && bytes.len() + frame.len() <= RUN_BYTES_MAX
        {
            return bytes.extend_from_slice(frame);
        }
        self.serials += 1;
        let serial = place.unwrap_or(self.serials);
        match delivery.kind {
            Kind::Latest(key) => _ = self.latest.insert((delivery.lane, key), serial),
            Kind::Reliable | Kind::Droppable | Kind::Unsequenced => self.barrier = serial,
        }
        self.entries.insert(serial, Entry { bytes: frame.to_vec(), delivery, queued_at });
    }

    fn remove(&mut self, serial: u64) -> Vec<u8> {
        let Entry { bytes, delivery, .. } = self.entries.remove(&serial).expect("the entry is waiting");
        if let Kind::Latest(key) = delivery.kind {
            self.latest.remove(&(delivery.lane, key));
        }
        self.bytes -= bytes.len();
        bytes
    }
}
