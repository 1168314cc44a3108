//! Gathers the shard's figures when it is asked for them. A turn only adds to plain counters.

use super::Hub;
use super::maps::MapSlot;
use crate::game::Plan;
use crate::link::Net;
use crate::{BlueprintStats, KeyStats, MapStats, Stats, ThreadStats};
use std::cmp::{Ordering, Reverse};
use std::time::Duration;

const BUSIEST_MAPS: usize = 64;
const LOWEST_MAPS: usize = 32;

/// The most keys that one question looks at, so that it holds the reactor up for about a millisecond.
const KEYS_SEEN_MAX: usize = 65_536;

/// The time in which a load fades to 1/e.
const LOAD_SECS: f64 = 2.0;

/// Which maps [`Stats`] lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    AllMaps,
    NotableMaps,
}

/// The counters that outlive a map. Their gauges stay at zero here.
pub(super) struct Totals {
    pub(super) blueprints: Vec<BlueprintStats>,
    pub(super) threads: Vec<ThreadStats>,
}

impl Totals {
    pub(super) fn new(plans: &[Plan], threads: usize) -> Self {
        let blueprints = plans.iter().map(|plan| BlueprintStats { name: (*plan.name).into(), ..Default::default() });
        Self { blueprints: blueprints.collect(), threads: vec![ThreadStats::default(); threads] }
    }
}

/// The share of a core that a map has used lately.
#[derive(Default)]
pub(super) struct Load {
    share: f64,
    as_of: Duration,
}

impl Load {
    pub(super) fn add(&mut self, took: Duration, now: Duration) {
        *self = Self { share: self.at(now) + 1.0 - Self::left_after(took), as_of: now };
    }

    fn at(&self, now: Duration) -> f64 {
        self.share * Self::left_after(now.saturating_sub(self.as_of))
    }

    fn left_after(time: Duration) -> f64 {
        (-time.as_secs_f64() / LOAD_SECS).exp()
    }
}

/// The `most` that come first in `order`, unsorted, in linear time.
fn first<T>(items: &mut [T], most: usize, order: impl FnMut(&T, &T) -> Ordering) -> &mut [T] {
    if items.len() > most { items.select_nth_unstable_by(most, order).0 } else { items }
}

impl<N: Net> Hub<N> {
    pub(crate) fn stats(&self, detail: Detail) -> Stats {
        let (tuples, tuple_bytes, tuple_waiters) = self.tuples.space.usage();
        let mut stats = Stats {
            uptime: self.now(),
            reactor_busy: self.busy,
            cluster: self.cluster_stats(),
            tuples,
            tuple_bytes,
            tuple_waiters: tuple_waiters + self.desks.waiting(),
            queued_logins: self.admission.queued(),
            store: self.journal.stats(self.now()),
            connections: self.links.len(),
            players: self.sessions.len(),
            jobs: self.jobs.unfinished(),
            blueprints: self.maps.totals.blueprints.clone(),
            threads: self.maps.totals.threads.clone(),
            ..self.links.stats.clone()
        };
        self.links.net.add_to(&mut stats);
        self.add_maps(&mut stats, detail);
        stats
    }

    fn add_maps(&self, stats: &mut Stats, detail: Detail) {
        let mut maps = Vec::with_capacity(self.maps.slots.len());
        for slot in self.maps.slots.values() {
            let (blueprint, thread) = (&mut stats.blueprints[slot.plan], &mut stats.threads[slot.stats.thread]);
            let (players, load) = (slot.stats.players, slot.load.at(self.now()));
            (blueprint.maps, blueprint.players) = (blueprint.maps + 1, blueprint.players + players);
            (thread.maps, thread.players, thread.load) =
                (thread.maps + 1, thread.players + players, thread.load + load);
            maps.push((slot.id, load, slot));
        }
        let describe = |&(id, load, slot): &(_, f64, &MapSlot)| {
            (id, MapStats { load, period: slot.timing.pace.period, ..slot.stats.clone() })
        };
        let busiest = if detail == Detail::AllMaps { usize::MAX } else { BUSIEST_MAPS };
        stats.maps = first(&mut maps, busiest, |a, b| b.1.total_cmp(&a.1)).iter().map(describe).collect();
        stats.maps.extend(first(&mut maps, LOWEST_MAPS, |a, b| a.0.cmp(&b.0)).iter().map(describe));
    }

    pub(crate) fn tuple_keys(&self, most: usize) -> Vec<KeyStats> {
        let seen = self.tuples.space.usage_by_key().take(KEYS_SEEN_MAX);
        let mut keys: Vec<_> = seen.filter(|(_, usage)| *usage != (0, 0, 0)).collect();
        let rank = |&(_, (_, bytes, waiters)): &_| Reverse((bytes, waiters));
        let keys = first(&mut keys, most, |a, b| rank(a).cmp(&rank(b)));
        keys.sort_by_key(rank);
        keys.iter()
            .map(|&(key, (tuples, bytes, waiters))| KeyStats { key: key.clone(), tuples, bytes, waiters })
            .collect()
    }
}
