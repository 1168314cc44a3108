//! What the way to the other end can take: its round-trip time, the packet throttle and the bandwidth limit.

use super::wire::ThrottleRule;
use crate::throttle::Bucket;
use std::time::Duration;

pub(super) const WINDOW_BYTES_MAX: u32 = 65_536;
const WINDOW_BYTES_MIN: u32 = 4096;

pub(super) const STOCK_THROTTLE: ThrottleRule =
    ThrottleRule { interval_millis: 5000, acceleration: 2, deceleration: 2 };

/// At this throttle every unreliable packet is sent, and at 0 one in this many.
const THROTTLE_OPEN: u32 = 32;

/// Clients acknowledge once a frame, so a round trip can be this much longer with nothing lost or congested.
const JITTER_MILLIS: f32 = 35.0;

const SAMPLE_MILLIS: u64 = 1000;

/// Acknowledgements that a pause has held back make round trips look far longer than this.
const RESEND_MILLIS_MAX: f32 = 2000.0;

#[derive(Clone, Copy, Debug)]
struct RoundTrip {
    millis: f32,
    variance: f32,
}

#[derive(Debug)]
pub(super) struct Path {
    pub(super) rule: ThrottleRule,
    /// When the round trip was last measured.
    sampled: Option<u64>,
    smoothed: RoundTrip,
    /// The lowest time and the highest variance in the last interval, and in this one so far.
    usual: RoundTrip,
    lately: RoundTrip,
    interval_ends: u64,
    throttle: u32,
    counter: u8,
    window_bytes: u32,
    bytes_per_sec: Option<u32>,
    bucket: Bucket,
}

impl Path {
    pub(super) fn new(rule: ThrottleRule) -> Self {
        let guess = RoundTrip { millis: 500.0, variance: 0.0 };
        Self {
            rule,
            sampled: None,
            smoothed: guess,
            usual: guess,
            lately: guess,
            interval_ends: 0,
            throttle: THROTTLE_OPEN,
            counter: 0,
            window_bytes: WINDOW_BYTES_MAX,
            bytes_per_sec: None,
            bucket: Bucket::default(),
        }
    }

    /// Keeps to the lower of two rates, of which 0 is no limit.
    pub(super) fn limit(&mut self, theirs: u32, ours: u32) {
        self.bytes_per_sec = [theirs, ours].into_iter().filter(|&rate| rate > 0).min();
        self.window_bytes = window_for(self.bytes_per_sec.unwrap_or(0));
    }

    pub(super) fn handle_sample(&mut self, now: u64, millis: u16) {
        let (millis, smoothed) = (f32::from(millis.max(1)), &mut self.smoothed);
        if self.sampled.replace(now).is_none() {
            *smoothed = RoundTrip { millis, variance: millis / 2.0 };
            self.lately = *smoothed;
        }
        smoothed.variance += ((millis - smoothed.millis).abs() - smoothed.variance) / 4.0;
        smoothed.millis += (millis - smoothed.millis) / 8.0;
        self.lately.millis = self.lately.millis.min(smoothed.millis);
        self.lately.variance = self.lately.variance.max(smoothed.variance);
        if now >= self.interval_ends {
            self.usual = std::mem::replace(&mut self.lately, *smoothed);
            self.interval_ends = now + u64::from(self.rule.interval_millis);
        }
        let (excess, tolerated) = (millis - self.usual.millis, JITTER_MILLIS.max(2.0 * self.usual.variance));
        if excess > tolerated {
            self.throttle = self.throttle.saturating_sub(self.rule.deceleration);
        } else if excess <= tolerated / 2.0 {
            self.throttle = self.throttle.saturating_add(self.rule.acceleration).min(THROTTLE_OPEN);
        }
    }

    pub(super) fn round_trip(&self) -> Duration {
        Duration::from_secs_f32(self.smoothed.millis / 1000.0)
    }

    /// How long to wait for an acknowledgement of what has been sent `attempts` times.
    #[inline]
    pub(super) fn resend_after(&self, attempts: u8) -> u64 {
        let first = self.smoothed.millis + JITTER_MILLIS.max(4.0 * self.smoothed.variance);
        // The first guess is long already, and doubling it at once would make a handshake on a lossy link take many seconds.
        let doublings = attempts.saturating_sub(if self.sampled.is_some() { 1 } else { 6 }).min(8);
        (first * f32::from(1u16 << doublings)).min(RESEND_MILLIS_MAX) as u64
    }

    /// Whether the packet throttle needs a new round trip. One that cannot close needs none.
    #[inline]
    pub(super) fn wants_sample(&self, now: u64) -> bool {
        match self.sampled {
            None => true,
            Some(then) if self.is_throttled() => now >= then + SAMPLE_MILLIS / 2,
            Some(then) => self.rule.deceleration > 0 && now >= then + SAMPLE_MILLIS,
        }
    }

    fn is_throttled(&self) -> bool {
        self.throttle < THROTTLE_OPEN
    }

    /// Whether the packet throttle lets the next unreliable packet go. The stride spreads out those that it stops.
    #[inline]
    pub(super) fn admits(&mut self) -> bool {
        !self.is_throttled() || {
            self.counter = (self.counter + 7) % THROTTLE_OPEN as u8;
            u32::from(self.counter) <= self.throttle
        }
    }

    /// How many reliable bytes may be unacknowledged.
    #[inline]
    pub(super) fn window_bytes(&self) -> usize {
        (self.window_bytes * self.throttle / THROTTLE_OPEN).max(WINDOW_BYTES_MIN) as usize
    }

    /// How many bytes the bandwidth limit lets start.
    #[inline]
    pub(super) fn credit(&mut self, now: Duration) -> usize {
        self.bytes_per_sec.map_or(usize::MAX, |rate| self.bucket.credit(rate.into(), now))
    }

    #[inline]
    pub(super) fn spend(&mut self, bytes: usize) {
        self.bytes_per_sec.inspect(|_| self.bucket.spend(bytes));
    }
}

/// ENet's reliable window at a rate.
pub(super) fn window_for(bytes_per_sec: u32) -> u32 {
    match bytes_per_sec {
        0 => WINDOW_BYTES_MAX,
        rate => (rate / 65_536 * WINDOW_BYTES_MIN).clamp(WINDOW_BYTES_MIN, WINDOW_BYTES_MAX),
    }
}
