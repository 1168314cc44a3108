//! Measures a shard in this process over a span of time.

use crate::sys;
use anyhow::{Result, ensure};
use mapbound::{MapId, MapStats, Shard, Stats};
use std::time::{Duration, Instant};

/// What a shard did between two moments.
pub struct Window {
    /// The share of one core that the whole process used.
    pub cpu: f64,
    /// The shard's figures at the end.
    pub after: Stats,
    before: Stats,
    seconds: f64,
}

impl Window {
    /// Lets `span` pass. Fails if any hook has failed by then.
    pub fn measure(shard: &Shard, span: Duration) -> Result<Self> {
        Self::during(shard, || std::thread::sleep(span))
    }

    /// The same, for as long as `wait` runs.
    pub fn during(shard: &Shard, wait: impl FnOnce()) -> Result<Self> {
        // Asking for the figures is work for the shard, so the CPU is read inside it.
        let (before, start) = (shard.stats(), Instant::now());
        let cpu = sys::cpu_share_during(std::process::id(), wait)?;
        let (after, seconds) = (shard.stats(), start.elapsed().as_secs_f64());
        let Stats { hook_errors, hook_panics, .. } = after;
        ensure!(hook_errors + hook_panics == 0, "{hook_errors} hooks returned an error, and {hook_panics} panicked");
        Ok(Self { cpu, after, before, seconds })
    }

    /// How much one of the shard's counters grew in a second.
    pub fn per_sec(&self, counter: impl Fn(&Stats) -> u64) -> f64 {
        (counter(&self.after) - counter(&self.before)) as f64 / self.seconds
    }

    /// The ticks that all maps ran in a second.
    pub fn ticks_per_sec(&self) -> f64 {
        self.maps_per_sec(|map| map.ticks)
    }

    /// The time that all maps spent in ticks, as a share of one thread's.
    pub fn busy(&self) -> f64 {
        self.maps_per_sec(|map| map.busy.as_nanos() as u64) / 1e9
    }

    /// How much one of the maps' counters grew, over all maps.
    pub fn maps_total(&self, counter: impl Fn(&MapStats) -> u64) -> f64 {
        (self.maps_per_sec(counter) * self.seconds).round()
    }

    /// Each map, with how many ticks it ran and the time that they took.
    pub fn ticks_by_map(&self) -> impl Iterator<Item = (MapId, u64, Duration)> {
        self.after.maps.iter().filter_map(|(id, after)| {
            self.before.maps.get(id).map(|before| (*id, after.ticks - before.ticks, after.busy - before.busy))
        })
    }

    fn maps_per_sec(&self, counter: impl Fn(&MapStats) -> u64) -> f64 {
        self.per_sec(|stats| stats.maps.values().map(&counter).sum())
    }
}

/// The memory of this process that is in RAM.
pub fn memory_bytes() -> Result<f64> {
    Ok(sys::resident_bytes(std::process::id())? as f64)
}

/// The CPU time that this process has used.
pub fn own_cpu_time() -> Result<Duration> {
    sys::cpu_time(std::process::id())
}
