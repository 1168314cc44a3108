//! One direction of a bad network: it drops datagrams and holds them back, by a seed. When full it drops more.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::Impairment;

/// Longer than a default tick, so that one tick's datagrams can overtake another's.
const REORDER_MAX: Duration = Duration::from_millis(150);
const HELD_MAX: usize = 4096;

#[derive(Debug)]
pub(super) struct Gauntlet {
    impairment: Impairment,
    rng: Rng,
    /// By when each is due, and then by the order they came in.
    held: BTreeMap<(Duration, u64), Box<[u8]>>,
    count: u64,
}

impl Gauntlet {
    /// One for each direction.
    pub(super) fn pair(impairment: Impairment) -> [Self; 2] {
        let mut seeds = Rng::with_seed(impairment.seed);
        [(); 2].map(|()| Self { impairment, rng: seeds.fork(), held: BTreeMap::new(), count: 0 })
    }

    pub(super) fn push(&mut self, now: Duration, datagram: &[u8]) {
        let Impairment { loss_percent, delay, reorder_percent, .. } = self.impairment;
        let [is_lost, is_late] = [loss_percent, reorder_percent].map(|percent| self.rng.f64() * 100.0 < percent);
        let lateness = if is_late { REORDER_MAX.mul_f64(self.rng.f64()) } else { Duration::ZERO };
        self.count += 1;
        if !is_lost && self.held.len() < HELD_MAX {
            self.held.insert((now + delay + lateness, self.count), datagram.into());
        }
    }

    pub(super) fn deadline(&self) -> Option<Duration> {
        self.held.first_key_value().map(|(&(due, _), _)| due)
    }

    /// The next datagram that is due by `now`.
    pub(super) fn poll(&mut self, now: Duration) -> Option<Box<[u8]>> {
        let datagram = self.held.first_entry().filter(|first| first.key().0 <= now)?.remove();
        if self.held.is_empty() {
            self.held = BTreeMap::new();
        }
        Some(datagram)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Sends a datagram each millisecond for a second. Gives when each survivor came out, and when it went in.
    fn passage(gauntlet: &mut Gauntlet) -> Vec<(u32, u32)> {
        let mut out = Vec::new();
        for ms in 0..2000u32 {
            (ms < 1000).then(|| gauntlet.push(MS * ms, &ms.to_be_bytes()));
            let due = std::iter::from_fn(|| gauntlet.poll(MS * ms));
            out.extend(due.map(|datagram| (ms, u32::from_be_bytes(datagram[..].try_into().unwrap()))));
        }
        out
    }

    #[test]
    fn datagrams_are_lost_delayed_and_reordered_as_asked() {
        let impairment = Impairment { loss_percent: 20.0, delay: MS * 30, reorder_percent: 10.0, seed: 1 };
        let out = passage(&mut Gauntlet::pair(impairment)[0]);
        assert!((750..850).contains(&out.len()), "{}", out.len());
        assert!(out.iter().all(|(left, came)| (30..=180).contains(&(left - came))));
        assert!((50..110).contains(&out.iter().filter(|(left, came)| left - came > 30).count()));
        assert!(!out.is_sorted_by_key(|(_, came)| came));
    }

    #[test]
    fn the_seed_and_the_direction_alone_decide() {
        let run = |seed| {
            let impairment = Impairment { loss_percent: 50.0, seed, ..Impairment::default() };
            Gauntlet::pair(impairment).each_mut().map(passage)
        };
        assert!(run(1) == run(1) && run(1) != run(2) && run(1)[0] != run(1)[1]);
    }
}
