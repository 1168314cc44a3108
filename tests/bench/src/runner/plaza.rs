//! The plaza benchmarks: a server on one core, and the load generator on another.

use super::Bench;
use super::benchmark::{Benchmark, Column, Figures, Variant};
use super::build::Binaries;
use super::servers::{Kind, Server, Transport};
use crate::load::Workload;
use crate::sys::cpu_share;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

/// Descriptors that a process needs beside one for each player.
const SPARE_DESCRIPTORS: u64 = 128;

const TCP_SERVERS: &[Kind] = &[Kind::Floor, Kind::Mapbound, Kind::Tokio, Kind::Netty];

const SIEGE: Workload = Workload { players: 1000, maps: 1, rate: 10.0, payload: 16 };
pub const TOWNS: Workload = Workload { players: 3000, maps: 30, rate: 10.0, payload: 16 };
pub const WORLD: Workload = Workload { players: 10_000, maps: 200, rate: 1.0, payload: 16 };
pub const IDLE: Workload = Workload { players: 15_000, maps: 100, rate: 0.001, payload: 16 };

pub const PLAZAS: &[Plaza] = &[
    Plaza { name: "siege", workload: SIEGE, question: Question::Speed },
    Plaza { name: "towns", workload: TOWNS, question: Question::Speed },
    Plaza { name: "world", workload: WORLD, question: Question::Speed },
    Plaza { name: "idle", workload: IDLE, question: Question::Footprint },
    Plaza { name: "towns-admin", workload: TOWNS, question: Question::Watching },
    Plaza { name: "towns-cluster", workload: TOWNS, question: Question::Clustering },
    Plaza { name: "siege-except", workload: SIEGE, question: Question::SkippingTheSender },
    Plaza { name: "towns-except", workload: TOWNS, question: Question::SkippingTheSender },
    Plaza { name: "world-except", workload: WORLD, question: Question::SkippingTheSender },
];

pub const MEMORY: Column = Column { key: "memory_mib", heading: "Memory, MiB", decimals: 1 };
pub const PER_PLAYER: Column = Column { key: "bytes_per_player", heading: "Bytes a player", decimals: 0 };
pub const CPU: Column = Column { key: "cpu", heading: "CPU, cores", decimals: 3 };
pub const LOAD_CPU: Column = Column { key: "load_cpu", heading: "Load's CPU", decimals: 2 };
pub const P50: Column = Column { key: "p50_ms", heading: "p50, ms", decimals: 0 };
pub const P99: Column = Column { key: "p99_ms", heading: "p99, ms", decimals: 0 };
const SPEED_COLUMNS: &[Column] = &[CPU, P50, P99];
const FOOTPRINT_COLUMNS: &[Column] =
    &[MEMORY, PER_PLAYER, CPU, Column { key: "empty_cpu", heading: "CPU when empty", decimals: 4 }];

/// What a plaza benchmark finds out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// CPU and latency, on each server.
    Speed,
    /// Memory, and the CPU used before anyone connects, on each server.
    Footprint,
    /// The cost of ANNOUNCE beside SAY, on mapbound alone.
    SkippingTheSender,
    /// The cost of metrics and an open dashboard, on mapbound alone.
    Watching,
    /// The cost of being a shard of a cluster, on mapbound alone.
    Clustering,
}

#[derive(Clone, Copy)]
pub struct Plaza {
    pub name: &'static str,
    pub workload: Workload,
    pub question: Question,
}

impl Plaza {
    /// Builds the servers and the load, and makes room for the connections.
    pub fn prepare(self, bench: &Bench, binaries: &mut Binaries) -> Result<Benchmark> {
        self.workload.validate()?;
        allow_connections(self.workload.players)?;
        let able = if matches!(self.question, Question::Speed | Question::Footprint) {
            TCP_SERVERS
        } else {
            &[Kind::Mapbound]
        };
        let servers = bench.build_servers(self.name, able, Transport::Tcp, binaries)?;
        let (variants, baseline_name) = self.variants(&servers, bench, binaries);
        let columns = if self.question == Question::Footprint { FOOTPRINT_COLUMNS } else { SPEED_COLUMNS };
        Ok(Benchmark { name: self.name.to_owned(), about: self.workload.to_string(), columns, baseline_name, variants })
    }

    /// The rows of the table, and the name of what they are divided by.
    fn variants(self, servers: &[Server], bench: &Bench, binaries: &mut Binaries) -> (Vec<Variant>, String) {
        let mut variant = |server: &Server, flags, suffix, baseline| {
            let mut run = Run::new(self.workload, server.clone(), flags, bench, binaries);
            run.times_the_empty_server = self.question == Question::Footprint;
            Variant { label: format!("{}{suffix}", server.label), baseline, measure: Box::new(move || run.measure()) }
        };
        if matches!(self.question, Question::SkippingTheSender | Question::Watching | Question::Clustering) {
            let pair = |(index, server): (usize, &Server)| {
                let plain = variant(server, &[], ", plain", 2 * index);
                match self.question {
                    Question::Watching => [plain, variant(&server.watched(), &[], ", watched", 2 * index)],
                    Question::Clustering => [plain, variant(&server.clustered(), &[], ", in a cluster", 2 * index)],
                    _ => [plain, variant(server, &["--except"], ", except the sender", 2 * index)],
                }
            };
            (servers.iter().enumerate().flat_map(pair).collect(), "plain".to_owned())
        } else {
            let variants = servers.iter().map(|server| variant(server, &[], "", 0));
            (variants.collect(), servers[0].label.clone())
        }
    }
}

/// Raises the descriptor limit, which the servers and the load inherit.
pub fn allow_connections(players: usize) -> Result<()> {
    let needed = (players as u64).saturating_add(SPARE_DESCRIPTORS);
    let allowed = rlimit::increase_nofile_limit(u64::MAX)?;
    ensure!(allowed >= needed, "{players} players need {needed} open files, but `ulimit -Hn` allows {allowed}");
    Ok(())
}

/// One workload on one server, which is started afresh each time.
pub struct Run {
    workload: Workload,
    server: Server,
    load: PathBuf,
    /// For the load, beside those that the server calls for.
    flags: &'static [&'static str],
    span: Duration,
    times_the_empty_server: bool,
}

impl Run {
    pub fn new(
        workload: Workload,
        server: Server,
        flags: &'static [&'static str],
        bench: &Bench,
        binaries: &mut Binaries,
    ) -> Self {
        Self { workload, server, load: binaries.want("load"), flags, span: bench.secs, times_the_empty_server: false }
    }

    pub fn measure(&self) -> Result<Figures> {
        let mut empty_cpu = None;
        let mut figures = self.server.measure(self.workload.maps, self.span, |port, pid| {
            if self.times_the_empty_server {
                empty_cpu = Some(("empty_cpu".to_owned(), cpu_share(pid, self.span)?));
            }
            Ok(self.load_command(port, pid))
        })?;
        figures.extend(empty_cpu);
        Ok(figures)
    }

    fn load_command(&self, port: u16, pid: u32) -> Command {
        let Workload { players, maps, rate, payload } = self.workload;
        let (warm, secs) = (self.server.warm_up.as_secs_f64(), self.span.as_secs_f64());
        let flags = format!(
            "--port {port} --pid {pid} --players {players} --maps {maps} --rate {rate} --payload {payload} \
             --warm {warm} --secs {secs}"
        );
        let mut command = Command::new(&self.load);
        command.args(flags.split(' ')).args(&self.server.load_flags).args(self.flags);
        command
    }
}
