//! Drives a plaza workload against a server on loopback, and measures that server's process.

mod burst;
mod check;
mod link;
mod resume;
mod swarm;
mod websocket;
mod workload;

pub use workload::{Audience, Workload};

use crate::sys;
use anyhow::Result;
use burst::Burst;
use link::Route;
use std::path::PathBuf;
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
    /// Speak WebSocket
    #[arg(long)]
    ws: bool,
    /// Speak TLS, and trust this PEM certificate for localhost
    #[arg(long, value_name = "CERTIFICATE")]
    tls: Option<PathBuf>,
    /// Send Hello, Ack and Ping, as the clients that can resume do
    #[arg(long)]
    resumable: bool,
    /// Start this many more TLS handshakes at the top of each second
    #[arg(long, value_name = "COUNT", requires = "tls")]
    burst: Option<usize>,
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
    handshakes_per_s: Option<f64>,
}

/// The counters at one end of the measured span.
struct Reading {
    at: Instant,
    server_cpu: Duration,
    own_cpu: Duration,
    owed: u64,
    handshakes: usize,
}

impl Load {
    /// Logs everyone in, warms up, measures, and waits for the last deliveries.
    pub fn run(&self) -> Result<Measured> {
        self.workload.validate()?;
        let audience = if self.except { Audience::Others } else { Audience::Everyone };
        let (launched, empty_bytes) = (Instant::now(), sys::resident_bytes(self.pid)? as f64);
        let route = Route::new(self.port, self.tls.as_deref(), self.ws)?;
        let mut burst = self.burst.map(|size| Burst::new(&route, size)).transpose()?;
        let mut swarm = Swarm::log_in(&route, self.workload, audience, self.resumable)?;

        let start = Instant::now();
        let first = self.talk_until(&mut swarm, &mut burst, start, self.warm)?;
        swarm.tally.latencies_us.clear();
        let last = self.talk_until(&mut swarm, &mut burst, start, self.warm + self.secs)?;
        let full_bytes = sys::resident_bytes(self.pid)? as f64;
        drain(&mut swarm, &mut burst)?;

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
            handshakes_per_s: burst.map(|_| (last.handshakes - first.handshakes) as f64 / span.as_secs_f64()),
        })
    }

    fn talk_until(
        &self,
        swarm: &mut Swarm,
        burst: &mut Option<Burst>,
        start: Instant,
        end: Duration,
    ) -> Result<Reading> {
        while start.elapsed() < end {
            swarm.send_due(start.elapsed());
            swarm.receive()?;
            if let Some(burst) = burst {
                burst.start_due(start.elapsed())?;
                burst.receive()?;
            }
        }
        let (server_cpu, own_cpu) = (sys::cpu_time(self.pid)?, sys::cpu_time(std::process::id())?);
        let handshakes = burst.as_ref().map_or(0, |burst| burst.answered);
        Ok(Reading { at: Instant::now(), server_cpu, own_cpu, owed: swarm.tally.owed, handshakes })
    }
}

/// Waits for what is still on its way, and fails unless all of it came.
fn drain(swarm: &mut Swarm, burst: &mut Option<Burst>) -> Result<()> {
    let start = Instant::now();
    while (swarm.tally.delivered < swarm.tally.owed || !burst.iter().all(Burst::is_over)) && start.elapsed() < DRAIN {
        swarm.receive()?;
        burst.iter_mut().try_for_each(Burst::receive)?;
    }
    swarm.tally.verdict()?;
    burst.iter().try_for_each(Burst::verdict)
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
