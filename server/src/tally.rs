//! Counts what has happened lately, within a bound.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::time::Duration;

/// The most events that are remembered. The oldest go first.
const EVENTS_MAX: usize = 100_000;

pub(crate) struct Tally<K> {
    counts: HashMap<K, usize>,
    /// Each event, and when it was.
    recent: VecDeque<(Duration, K)>,
    pub(crate) remembered_for: Duration,
}

impl<K: Clone + Eq + Hash> Tally<K> {
    pub(crate) fn new(remembered_for: Duration) -> Self {
        Self { counts: HashMap::new(), recent: VecDeque::new(), remembered_for }
    }

    pub(crate) fn add(&mut self, key: K, now: Duration) {
        *self.counts.entry(key.clone()).or_default() += 1;
        self.recent.push_back((now, key));
        self.forget(now);
    }

    pub(crate) fn count(&mut self, key: &K, now: Duration) -> usize {
        self.forget(now);
        self.counts.get(key).copied().unwrap_or(0)
    }

    fn forget(&mut self, now: Duration) {
        while let Some((then, _)) = self.recent.front()
            && (*then + self.remembered_for <= now || self.recent.len() > EVENTS_MAX)
            && let Some((_, key)) = self.recent.pop_front()
        {
            let left = self.counts.remove(&key).expect("an event is counted") - 1;
            self.counts.extend((left > 0).then_some((key, left)));
        }
    }
}
