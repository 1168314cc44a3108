//! Measures the shard every second, and prints a few rows of that.

use crate::prelude::*;
use crate::run::Run;
use crate::stage::Stage;
use mapbound_tests::soak::Census;
use std::collections::BTreeMap;

const ROWS: u32 = 10;

pub struct Sample {
    pub descriptors: usize,
    /// Its memory in RAM, without the files that it has mapped.
    pub resident_bytes: usize,
    pub census: Census,
    pub metrics: BTreeMap<String, f64>,
}

impl Sample {
    /// The census comes last, so that the connection which fetches it is in no other figure.
    pub fn take(stage: &Stage) -> Self {
        let (descriptors, resident_bytes) = (stage.shard.descriptors(), stage.shard.memory("RssAnon:"));
        Self { descriptors, resident_bytes, metrics: stage.admin().metrics(), census: stage.census() }
    }

    /// Of a shard that has had no client yet, once its matchmaker waits for entries.
    pub fn idle(stage: &Stage) -> Self {
        let descriptors = stage.shard.descriptors();
        let settled = || Some(Self::take(stage)).filter(|it| it.metric("tuple_waiters") > 0);
        Self { descriptors, ..wait_for("the matchmaker", settled) }
    }

    /// A counter that has no series yet is 0.
    pub fn metric(&self, series: &str) -> u64 {
        self.metrics.get(series).map_or(0, |&value| value as u64)
    }

    pub fn closes(&self) -> u64 {
        self.metrics.iter().filter(|it| it.0.starts_with("disconnects_total")).map(|it| *it.1 as u64).sum()
    }
}

/// Samples until the run ends.
pub fn watch(stage: &Stage, run: &Run) -> Vec<Sample> {
    println!("   time  players  descriptors  heap KiB  resident KiB   closes  panics  resumes");
    let (mut samples, mut printed) = (Vec::new(), 0);
    for row in 1..=ROWS {
        while run.started.elapsed() < run.length * row / ROWS {
            if !run.sleep(Duration::from_secs(1)) {
                return samples;
            }
            samples.push(Sample::take(stage));
        }
        print_row(&samples[std::mem::replace(&mut printed, samples.len())..]);
    }
    samples
}

/// Gauges are the least since the last row, as a leak raises the floor.
fn print_row(samples: &[Sample]) {
    let Some(last) = samples.last() else { return };
    println!(
        "{:5} s {:8} {:12} {:9} {:13} {:8} {:7} {:8}",
        last.metric("uptime_seconds"),
        least(samples, |it| it.metric("players")),
        least(samples, |it| it.descriptors as u64),
        least(samples, |it| it.census.heap_bytes >> 10),
        least(samples, |it| it.resident_bytes as u64 >> 10),
        last.closes(),
        last.metric("hook_panics_total"),
        last.metric("resumes_total"),
    );
}

pub fn least(samples: &[Sample], gauge: impl Fn(&Sample) -> u64) -> u64 {
    samples.iter().map(gauge).min().expect("a sample")
}
