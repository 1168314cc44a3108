//! Throttles the sessions that have a rate or a slow link.
//!
//! Only those have a [`Flow`]. Their frames wait in its queue, where they can still be reordered, replaced or
//! dropped, and are committed to the wire a little at a time.

use super::{Connection, ConnectionId, Links, Net};
use crate::Reason;
use crate::config::Settings;
use crate::protocol::Delivery;
use crate::protocol::throttle::{Bucket, Fair, LANES, LaneRule, Policy, Queue, Room};
use mapbound_scene::host::LogGate;
use std::collections::VecDeque;
use std::time::Duration;

/// What is committed to a link that has just been full. It doubles with each write that is taken whole.
const CHUNK_BYTES: std::ops::RangeInclusive<usize> = 4096..=256 * 1024;

/// What a slow link with no rate is taken to carry in a tick, at first and at least. Beyond the most, it is not slow.
const WINDOW_BYTES_FIRST: usize = 8192;
const WINDOW_BYTES: std::ops::RangeInclusive<usize> = 1024..=1024 * 1024;

/// A queue waits this much longer than a flush interval for a tick to drain it, which saves a write.
const DRAIN_SLACK: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Flow {
    pub(super) queue: Queue,
    bucket: Bucket,
    bytes_per_sec: Option<f64>,
    /// Its mark in the shard's `Fair`.
    seen_in: u64,
    /// `None` while the link takes all that it is given.
    window: Option<usize>,
    drain_at: Duration,
}

/// What all flows share.
pub(super) struct Throttle {
    pub(super) policy: Policy,
    fair: Option<Fair>,
    /// Queues that wait for credit, and when to drain each. An entry counts only if its flow agrees.
    waiting: VecDeque<(Duration, ConnectionId)>,
    drain_after: Duration,
    logged: LogGate,
}

impl Throttle {
    pub(super) fn new(Settings { limits, throttle, net, .. }: &Settings, lanes: [LaneRule; LANES]) -> Self {
        let (bytes_max, droppable_bytes_max) = (limits.backlog_bytes_max, limits.backlog_droppable_bytes_max);
        Self {
            policy: Policy { lanes, bytes_max, droppable_bytes_max, droppable_age_max: throttle.droppable_age_max },
            fair: throttle.shard_bytes_per_sec.map(|rate| Fair::new(rate as f64)),
            waiting: VecDeque::new(),
            // A bucket holds 150 ms, so any longer would waste rate.
            drain_after: net.flush_interval.min(Duration::from_millis(100)) + DRAIN_SLACK,
            logged: LogGate::default(),
        }
    }

    pub(super) fn reload(&mut self, settings: &Settings) {
        self.policy = Self::new(settings, self.policy.lanes).policy;
    }

    pub(super) fn next_wake(&self) -> Option<Duration> {
        self.waiting.front().map(|first| first.0)
    }

    fn rate(&self, flow: &Flow) -> Option<f64> {
        flow.bytes_per_sec.into_iter().chain(self.fair.as_ref().map(Fair::ceiling)).reduce(f64::min)
    }

    /// How many bytes `flow` may start now.
    pub(super) fn credit(&mut self, flow: &mut Flow, now: Duration) -> usize {
        let shard = self.fair.as_mut().map_or(usize::MAX, |fair| fair.credit(&mut flow.seen_in, now));
        self.rate(flow).map_or(shard, |rate| flow.bucket.credit(rate, now).min(shard))
    }

    pub(super) fn spend(&mut self, flow: &mut Flow, bytes: usize) {
        if self.rate(flow).is_some() {
            flow.bucket.spend(bytes);
        }
        self.fair.iter_mut().for_each(|fair| fair.spend(bytes));
    }
}

impl<N: Net> Links<N> {
    /// Sets a session's rate, within the ceiling. `None` is the config's.
    pub(crate) fn set_rate(&mut self, id: ConnectionId, bytes_per_sec: Option<usize>) {
        let Some(connection) = self.table.get_mut(id).filter(|it| it.is_heard()) else { return };
        let settings = &self.settings.throttle;
        let wanted =
            bytes_per_sec.or(settings.session_bytes_per_sec).into_iter().chain(settings.session_bytes_per_sec_max);
        let rate = wanted.min().map(|rate| rate.max(1) as f64);
        if rate.is_some() || self.throttle.fair.is_some() || connection.flow.is_some() {
            connection.flow.get_or_insert_default().bytes_per_sec = rate;
        }
    }

    #[inline]
    pub(crate) fn is_throttled(&self, id: ConnectionId) -> bool {
        self.table.get(id).is_some_and(|connection| connection.flow.is_some())
    }

    /// What a session can be sent in a tick of `period`, or `None` if it is no longer throttled. It is asked once a
    /// tick, and each time corrects its guess at a slow link.
    pub(crate) fn room(&mut self, id: ConnectionId, period: Duration) -> Option<Room> {
        let (clear, connection) = (!self.is_held(id), self.table.get_mut(id)?);
        let flow = connection.flow.as_mut()?;
        flow.window = match flow.window {
            None if clear => None,
            None => Some(WINDOW_BYTES_FIRST),
            Some(window) if clear => Some(window + window / 8).filter(|it| WINDOW_BYTES.contains(it)),
            Some(window) => Some((window / 2).clamp(*WINDOW_BYTES.start(), WINDOW_BYTES_FIRST)),
        };
        let by_rate = self.throttle.rate(flow).map(|rate| (rate * period.as_secs_f64()).ceil() as usize);
        let room = by_rate
            .into_iter()
            .chain(flow.window)
            .min()
            .map(|bytes| Room { bytes, queued: flow.queue.bytes_by_lane() });
        if room.is_none() && flow.queue.is_empty() {
            connection.flow = None;
        }
        room
    }

    /// Queues frames behind what the session already has waiting, and sends what may go.
    #[cold]
    pub(super) fn enqueue<'a>(&mut self, id: ConnectionId, frames: impl Iterator<Item = (&'a [u8], Delivery)>) {
        let Connection { flow, address, mute: false, .. } = &mut self.table[id] else { return };
        let (queue, counters) = (&mut flow.get_or_insert_default().queue, &mut self.stats.throttle);
        let (memory, dropped) = (queue.memory(), counters.dropped_bytes);
        let pushed = queue.push(frames, self.now, &self.throttle.policy, counters);
        self.stats.backlog_bytes = self.stats.backlog_bytes + queue.memory() - memory;
        let (queued_bytes, dropped_bytes) = (queue.bytes(), counters.dropped_bytes - dropped);
        if (dropped_bytes > 0 || queued_bytes > self.throttle.policy.droppable_bytes_max)
            && let Some(suppressed) = self.throttle.logged.admit(self.now)
        {
            tracing::info!(%address, queued_bytes, dropped_bytes, suppressed, "a client cannot be sent all that it is offered");
        }
        match pushed {
            Ok(()) => self.drain(id),
            Err(_) => self.evict(id, Reason::SlowReader),
        }
        self.limit_backlogs();
    }

    /// Commits queued frames to the wire for as long as there is credit and the socket takes them.
    pub(super) fn drain(&mut self, id: ConnectionId) {
        let Some(Connection { flow: Some(flow), .. }) = self.table.get(id) else { return };
        let mut chunk = if flow.window.is_some() { *CHUNK_BYTES.start() } else { *CHUNK_BYTES.end() / 8 };
        while !self.is_held(id)
            && let Some(Connection { flow: Some(flow), .. }) = self.table.get_mut(id)
            && !flow.queue.is_empty()
        {
            let credit = self.throttle.credit(flow, self.now);
            let committed = self.commit(id, credit.min(chunk));
            self.table[id].flow.iter_mut().for_each(|flow| self.throttle.spend(flow, committed));
            self.write_backlog(id);
            if committed >= credit {
                self.drain_later(id);
                break;
            }
            chunk = (2 * chunk).min(*CHUNK_BYTES.end());
        }
        self.watch_backlog(id);
    }

    /// Moves about `bytes` from the queue to the wire, and tells how many it was.
    pub(super) fn commit(&mut self, id: ConnectionId, bytes: usize) -> usize {
        let (connection, mut runs) = (&mut self.table[id], Vec::new());
        self.stats.backlog_bytes -= connection.output_memory();
        let committed = connection.flow.as_mut().map_or(0, |flow| {
            let sink = |frames, delivery| runs.push((frames, delivery));
            flow.queue.pop(bytes, self.now, &self.throttle.policy, &mut self.stats.throttle, sink)
        });
        runs.iter().for_each(|(frames, delivery)| connection.record(frames, *delivery));
        self.stats.backlog_bytes += connection.output_memory();
        self.commit_runs(id, runs.iter().map(|(frames, delivery)| (&frames[..], *delivery)));
        committed
    }

    fn drain_later(&mut self, id: ConnectionId) {
        if let Some(flow) = self.table[id].flow.as_mut().filter(|flow| !flow.queue.is_empty()) {
            flow.drain_at = self.now + self.throttle.drain_after;
            self.throttle.waiting.push_back((flow.drain_at, id));
        }
    }

    /// Drains the queues that no tick has drained lately.
    pub(crate) fn drain_due(&mut self) {
        while let Some((due, id)) = self.throttle.waiting.pop_front_if(|first| first.0 <= self.now) {
            if self.table.get(id).and_then(|it| it.flow.as_ref()).is_some_and(|flow| flow.drain_at == due) {
                self.drain(id);
            }
        }
    }
}
