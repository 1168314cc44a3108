//! Decides when to ping, and learns from the answers: the round trip, the server's clock, and whether it is there.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::protocol::control::Control;

const PING_EVERY: Duration = Duration::from_secs(3);
/// A pong can be a tick late, so the quickest of this many counts.
const SAMPLES: usize = 8;

#[derive(Debug)]
pub(super) struct Pulse {
    /// A ping's number is the microseconds since this.
    epoch: Instant,
    silence_max: Duration,
    pub(super) next_ping: Instant,
    heard: Instant,
    /// When the first ping since then was sent.
    asked: Option<Instant>,
    samples: VecDeque<Sample>,
}

#[derive(Debug)]
struct Sample {
    round_trip: Duration,
    arrived: Instant,
    server_time: Duration,
}

impl Pulse {
    pub(super) fn new(now: Instant, silence_max: Duration) -> Self {
        // Any longer could overflow an `Instant`.
        let silence_max = silence_max.min(Duration::from_secs(u32::MAX.into()));
        Self { epoch: now, silence_max, next_ping: now, heard: now, asked: None, samples: VecDeque::new() }
    }

    pub(super) fn handle_sign_of_life(&mut self, now: Instant) {
        (self.heard, self.asked) = (now, None);
    }

    /// Forgets the round trip and the clock, which were another server's.
    pub(super) fn restart(&mut self, now: Instant) {
        *self = Self::new(now, self.silence_max);
    }

    pub(super) fn poll_ping(&mut self, now: Instant) -> Option<Control> {
        (now >= self.next_ping).then(|| {
            self.next_ping = now + PING_EVERY.min(self.silence_max / 3);
            self.asked.get_or_insert(now);
            Control::Ping((now - self.epoch).as_micros() as u64)
        })
    }

    pub(super) fn handle_pong(&mut self, now: Instant, number: u64, server_micros: u64) {
        let Some(round_trip) = (now - self.epoch).checked_sub(Duration::from_micros(number)) else { return };
        let server_time = Duration::from_micros(server_micros) + round_trip / 2;
        self.samples.truncate(SAMPLES - 1);
        self.samples.push_front(Sample { round_trip, arrived: now, server_time });
    }

    /// When the server counts as gone. A client that has not been called has not asked, and so cannot tell.
    /// `patience` multiplies the silence allowed.
    pub(super) fn silent_at(&self, patience: u32) -> Option<Instant> {
        self.asked.map(|asked| (self.heard + self.silence_max * patience).max(asked + self.silence_max / 2))
    }

    /// When to give up on a link that is not ready for pings, after `failures` such links.
    pub(super) fn stalled_at(&self, failures: u32) -> Instant {
        self.heard + self.silence_max / 3 * (failures + 1).min(3)
    }

    /// When nothing will have been heard for `limit`.
    pub(super) fn unheard_at(&self, limit: Duration) -> Instant {
        self.heard + limit.min(self.silence_max)
    }

    pub(super) fn round_trip(&self) -> Option<Duration> {
        self.best().map(|best| best.round_trip)
    }

    pub(super) fn server_time(&self, now: Instant) -> Option<Duration> {
        self.best().map(|best| best.server_time + (now - best.arrived))
    }

    fn best(&self) -> Option<&Sample> {
        self.samples.iter().min_by_key(|sample| sample.round_trip)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn the_quickest_recent_answer_sets_the_clock() {
        let start = Instant::now();
        let mut pulse = Pulse::new(start, 15 * SECOND);
        // The server's clock is 100 s ahead, and each way takes 1 s, but most pongs wait 2 s more.
        for (sent, wait) in [(0, 2), (10, 0), (20, 2)] {
            let Some(Control::Ping(number)) = pulse.poll_ping(start + sent * SECOND) else { panic!("a ping is due") };
            pulse.handle_pong(start + (sent + 2 + wait) * SECOND, number, u64::from(sent + 101 + wait) * 1_000_000);
        }
        assert_eq!(
            (pulse.round_trip(), pulse.server_time(start + 30 * SECOND)),
            (Some(2 * SECOND), Some(130 * SECOND))
        );
    }

    #[test]
    fn a_server_is_not_silent_until_it_has_been_asked() {
        let start = Instant::now();
        let mut pulse = Pulse::new(start, 10 * SECOND);
        assert_eq!(pulse.silent_at(1), None);
        pulse.poll_ping(start + 60 * SECOND).unwrap();
        assert_eq!(pulse.silent_at(1), Some(start + 65 * SECOND));
    }
}
