//! Divides a shard's rate among its sessions.
//!
//! Every session gets the same ceiling. It is raised while the shard has rate to spare, so what modest sessions
//! leave goes to the others, and is cut back to an equal split when the shard runs dry.

use super::Bucket;
use std::time::Duration;

/// How often the ceiling is set. It spans several ticks, so that every busy session is seen.
const ROUND: Duration = Duration::from_millis(500);

/// The part of the rate that the ceiling aims at. At all of it, whoever flushed last would often go short.
const AIM: f64 = 0.99;

/// A shard's rate, and the ceiling that shares it fairly.
#[derive(Clone, Debug)]
pub struct Fair {
    bytes_per_sec: f64,
    bucket: Bucket,
    ceiling: f64,
    round: u64,
    started: Duration,
    sent: usize,
    senders: usize,
    ran_dry: bool,
}

impl Fair {
    /// A shard that may send this much in all.
    pub fn new(bytes_per_sec: f64) -> Self {
        let (bucket, started) = Default::default();
        Self { bytes_per_sec, bucket, ceiling: bytes_per_sec, round: 1, started, sent: 0, senders: 0, ran_dry: false }
    }

    /// The most that one session may send each second, for now.
    pub fn ceiling(&self) -> f64 {
        self.ceiling
    }

    /// How many bytes the shard may start for a session that has some to send. `seen_in` is that session's own
    /// mark, at first 0.
    pub fn credit(&mut self, seen_in: &mut u64, now: Duration) -> usize {
        if now >= self.started + ROUND {
            self.next_round(now);
        }
        self.senders += usize::from(std::mem::replace(seen_in, self.round) != self.round);
        let credit = self.bucket.credit(self.bytes_per_sec, now);
        self.ran_dry |= credit == 0;
        if self.ran_dry {
            self.ceiling = self.ceiling.min(self.bytes_per_sec / self.senders as f64);
        }
        credit
    }

    /// Charges for bytes that were sent.
    pub fn spend(&mut self, bytes: usize) {
        self.bucket.spend(bytes);
        self.sent += bytes;
    }

    fn next_round(&mut self, now: Duration) {
        if !self.ran_dry {
            let used = self.sent as f64 / (now - self.started).as_secs_f64();
            self.ceiling = (self.ceiling * (AIM * self.bytes_per_sec / used).clamp(0.5, 4.0)).min(self.bytes_per_sec);
        }
        (self.round, self.started, self.sent, self.senders, self.ran_dry) = (self.round + 1, now, 0, 0, false);
    }
}
