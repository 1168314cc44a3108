//! The `bench` command: builds what the chosen benchmarks need, runs them and prints their reports.

mod benchmark;
mod build;
mod chart;
mod enet;
mod layers;
mod plaza;
mod process;
mod program;
mod programs;
mod report;
mod servers;
mod watcher;

pub use benchmark::Figures;
pub use process::Process;

use crate::load::{Workload, seconds};
use anyhow::{Context, Result, ensure};
use benchmark::Benchmark;
use build::Binaries;
use clap::builder::PossibleValuesParser;
use enet::ENET_PLAZAS;
use layers::LAYERED_PLAZAS;
use plaza::{PLAZAS, Plaza, Question};
use programs::PROGRAMS;
use report::Report;
use servers::{Kind, Server, Transport};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const USUAL: [&str; 4] = ["siege", "towns", "world", "idle"];
const ALL: &str = "all";

/// Measures mapbound beside its peers, and prints tables of medians.
///
/// A server runs on core 0 and its load on core 1. Each round runs every server once, in rotating
/// order, and ratios are taken within a round. A run that loses or reorders a message, or closes a
/// connection, is rejected: it is left out of the table, and the command fails at the end. Of unreliable ENet
/// packets, a run may lose 1%.
#[derive(Debug, clap::Parser)]
#[command(name = "bench")]
pub struct Bench {
    /// What to run, separated by commas or spaces [default: siege,towns,world,idle]
    #[arg(value_delimiter = ',', value_parser = PossibleValuesParser::new(names().chain([ALL])))]
    workloads: Vec<String>,
    /// The servers to compare; ratios are to the first in the order below. A workload passes over those
    /// that cannot play it; the -except ones and enet-world always run on mapbound alone, and the ws- and tls- ones
    /// always include it
    #[arg(long, value_delimiter = ',', default_value = "libenet,floor,mapbound,tokio,netty,node")]
    servers: Vec<Kind>,
    /// A mapbound binary to run instead of building one; name several to compare them
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    mapbound: Vec<PathBuf>,
    /// How many rounds to run
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Seconds to measure each run for
    #[arg(long, default_value = "4", value_parser = seconds)]
    secs: Duration,
    /// Print a line of JSON for each workload, with every figure of every run
    #[arg(long)]
    json: bool,
    /// Also draw the first figure of each table in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten, next_help_heading = "A workload of your own, run if any of these is given")]
    custom: Option<Workload>,
}

impl Bench {
    /// Builds everything first, so that nothing compiles or turns out to be missing between runs.
    pub fn run(&self) -> Result<()> {
        let mut binaries = Binaries::new()?;
        let prepared = self.chosen().into_iter().map(|name| self.prepare(name, &mut binaries));
        let mut benchmarks = prepared.collect::<Result<Vec<_>>>()?;
        if let Some(workload) = self.custom {
            benchmarks
                .push(Plaza { name: "custom", workload, question: Question::Speed }.prepare(self, &mut binaries)?);
        }
        binaries.build()?;
        let mut reports = Vec::new();
        for benchmark in &benchmarks {
            let report = Report::new(benchmark, &benchmark.run(self.runs.get()));
            println!("{}", if self.json { serde_json::to_string(&report)? } else { report.to_string() });
            reports.push(report);
        }
        if let Some(path) = &self.chart {
            std::fs::write(path, chart::draw(&reports)).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let rejected: usize = reports.iter().map(Report::rejected_runs).sum();
        ensure!(rejected == 0, "{rejected} of the runs were rejected, for the reasons above");
        Ok(())
    }

    fn chosen(&self) -> Vec<&str> {
        if self.workloads.is_empty() && self.custom.is_none() {
            USUAL.to_vec()
        } else if self.workloads.iter().any(|name| name == ALL) {
            names().collect()
        } else {
            self.workloads.iter().map(String::as_str).collect()
        }
    }

    fn prepare(&self, name: &str, binaries: &mut Binaries) -> Result<Benchmark> {
        if let Some(program) = PROGRAMS.iter().find(|program| program.name == name) {
            return Ok(program.benchmark(&binaries.want("trial"), self.secs));
        }
        if let Some(plaza) = ENET_PLAZAS.iter().find(|plaza| plaza.name == name) {
            return plaza.prepare(self, binaries);
        }
        if let Some(plaza) = LAYERED_PLAZAS.iter().find(|plaza| plaza.name == name) {
            return plaza.prepare(self, binaries);
        }
        PLAZAS
            .iter()
            .find(|plaza| plaza.name == name)
            .with_context(|| format!("no workload is named {name}"))?
            .prepare(self, binaries)
    }

    /// Builds the chosen servers among those `able` to play a workload, in that order. `--mapbound` chooses mapbound
    /// too, and a server that has no rival needs no choosing.
    fn build_servers(
        &self,
        workload: &str,
        able: &[Kind],
        transport: Transport,
        binaries: &mut Binaries,
    ) -> Result<Vec<Server>> {
        let chosen = |kind: &&Kind| {
            able.len() == 1 || self.servers.contains(kind) || **kind == Kind::Mapbound && !self.mapbound.is_empty()
        };
        let mut servers = Vec::new();
        for kind in able.iter().filter(chosen) {
            servers.extend(kind.build(&self.mapbound, transport, binaries)?);
        }
        ensure!(!servers.is_empty(), "none of --servers can play {workload}, which is for {able:?}");
        Ok(servers)
    }
}

fn names<'a>() -> impl Iterator<Item = &'a str> {
    let plazas = PLAZAS.iter().map(|plaza| plaza.name).chain(ENET_PLAZAS.iter().map(|plaza| plaza.name));
    plazas.chain(LAYERED_PLAZAS.iter().map(|plaza| plaza.name)).chain(PROGRAMS.iter().map(|program| program.name))
}
