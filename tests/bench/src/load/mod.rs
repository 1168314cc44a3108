//! Drives a plaza workload against a server on loopback, and measures that server's process.

mod check;
mod swarm;
mod workload;

pub use workload::{Audience, Workload};

use crate::sys;
use anyhow::Result;
use std::time::{Duration, Instant};
use swarm::Swarm;

/// How long a delivery may trail the last send before it counts as missing.
const DRAIN: Duration = Duration::from_secs(3);
const MIB: f64 = (1 << 20) as f64;

/// Loads a plaza server on 127.0.0.1 and prints one JSON line of figures.
///
/// Fails instead if a delivery is missing or out of order, or a connection is closed.
#[derive(Debug, clap::Parser)]
pub struct Load {
    /// The server's port
    #[arg(long)]
    port: u16,
    /// The server's process, whose CPU and memory are measured
    #[arg(long)]
    pid: u32,
    #[command(flatten)]
    workload: Workload,
    /// Send ANNOUNCE, which skips its sender, and take latency at a neighbour
    #[arg(long)]
    except: bool,
    /// Seconds of load before measuring starts
    #[arg(long, default_value = "2", value_parser = seconds)]
    warm: Duration,
    /// Seconds to measure for
    #[arg(long, default_value = "4", value_parser = seconds)]
    secs: Duration,
}

/// The outcome of a run in which every check held.
#[derive(Debug, serde::Serialize)]
pub struct Measured {
    /// The share of one core that the server used.
    cpu: f64,
    /// The same for the load, which is itself the limit when this nears 1.
    load_cpu: f64,
    deliveries_per_s: f64,
    p50_ms: Option<f64>,
    p99_ms: Option<f64>,
    memory_mib: f64,
    empty_memory_mib: f64,
    bytes_per_player: f64,
    login_s: f64,
}

/// The counters at one end of the measured span.
struct Reading {
    at: Instant,
    server_cpu: Duration,
    own_cpu: Duration,
    owed: u64,
}

impl Load {
    /// Logs everyone in, warms up, measures, and waits for the last deliveries.
    pub fn run(&self) -> Result<Measured> {
        self.workload.validate()?;
        let audience = if self.except { Audience::Others } else { Audience::Everyone };
        let (launched, empty_bytes) = (Instant::now(), sys::resident_bytes(self.pid)? as f64);
        let mut swarm = Swarm::log_in(self.port, self.workload, audience)?;

        let start = Instant::now();
        let first = self.talk_until(&mut swarm, start, self.warm)?;
        swarm.tally.latencies_us.clear();
        let last = self.talk_until(&mut swarm, start, self.warm + self.secs)?;
        let full_bytes = sys::resident_bytes(self.pid)? as f64;
        while swarm.tally.delivered < swarm.tally.owed && last.at.elapsed() < DRAIN {
            swarm.receive()?;
        }
        swarm.tally.verdict()?;

        let span = last.at - first.at;
        swarm.tally.latencies_us.sort_unstable();
        Ok(Measured {
            cpu: (last.server_cpu - first.server_cpu).div_duration_f64(span),
            load_cpu: (last.own_cpu - first.own_cpu).div_duration_f64(span),
            deliveries_per_s: (last.owed - first.owed) as f64 / span.as_secs_f64(),
            p50_ms: percentile_ms(&swarm.tally.latencies_us, 50),
            p99_ms: percentile_ms(&swarm.tally.latencies_us, 99),
            memory_mib: full_bytes / MIB,
            empty_memory_mib: empty_bytes / MIB,
            bytes_per_player: (full_bytes - empty_bytes) / self.workload.players as f64,
            login_s: (start - launched).as_secs_f64(),
        })
    }

    fn talk_until(&self, swarm: &mut Swarm, start: Instant, end: Duration) -> Result<Reading> {
        while start.elapsed() < end {
            swarm.send_due(start.elapsed());
            swarm.receive()?;
        }
        let (server_cpu, own_cpu) = (sys::cpu_time(self.pid)?, sys::cpu_time(std::process::id())?);
        Ok(Reading { at: Instant::now(), server_cpu, own_cpu, owed: swarm.tally.owed })
    }
}

fn percentile_ms(sorted_us: &[u32], percent: usize) -> Option<f64> {
    sorted_us.get(sorted_us.len() * percent / 100).map(|&us| f64::from(us) / 1e3)
}

/// Parses a flag that is a span of time in seconds.
pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to 86400")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_come_from_the_samples_or_are_absent() {
        let sorted_us: Vec<u32> = (0..200).map(|ms| ms * 1000).collect();
        assert_eq!(percentile_ms(&sorted_us, 50), Some(100.0));
        assert_eq!(percentile_ms(&sorted_us, 99), Some(198.0));
        assert_eq!(percentile_ms(&[], 50), None);
    }
}
