//! How long a move between shards takes, and what it costs, with the demo and its `travel` bots.

use anyhow::{Context as _, Error, Result, ensure};
use mapbound::Shard;
use mapbound::client::bot::{Plan, Swarm};
use mapbound_bench::program::{self, Span, cpu_share_during, services_cpu_during};
use mapbound_cli::bots::Travel;
use mapbound_tests::Services;
use std::time::{Duration, Instant};

const SHARDS: [&str; 3] = ["a", "b", "c"];
const PLAYERS_PER_MAP: usize = 20;

/// Has every player move to another shard once a second, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many players there are
    #[arg(long, value_name = "N", default_value_t = 200)]
    players: usize,
    #[command(flatten)]
    span: Span,
}

fn arrivals(shards: &[Shard]) -> u64 {
    shards.iter().filter_map(|shard| shard.stats().cluster).map(|cluster| cluster.arrivals).sum()
}

/// The moves a second, and the cores of this whole process, of PostgreSQL and of NATS, once the bots are under way.
fn measure(shards: &[Shard], services: &Services, players: usize, span: Duration) -> Result<[f64; 4]> {
    program::wait_for(&shards[0], "the bots to move", |_| arrivals(shards) >= 2 * players as u64)?;
    let (before, start, mut own) = (arrivals(shards), Instant::now(), Ok(0.0));
    let wait = || own = cpu_share_during(std::process::id(), || std::thread::sleep(span));
    let [postgres, nats] = services_cpu_during(services, wait)?;
    Ok([(arrivals(shards) - before) as f64 / start.elapsed().as_secs_f64(), own?, postgres, nats])
}

pub fn main(flags: Flags) -> Result<()> {
    let (Flags { players, span }, services) = (flags, Services::start());
    let maps = players.div_ceil(PLAYERS_PER_MAP * SHARDS.len());
    let start = |(index, name): (usize, &str)| {
        let plazas = [("game.plaza.count", maps.to_string()), ("game.plaza.first", (index * maps).to_string())];
        let config = program::shard_config(&services, name, &plazas)?;
        mapbound_cli::game(&config)?.start(&config)
    };
    let shards = SHARDS.into_iter().enumerate().map(start).collect::<Result<Vec<_>>>()?;
    shards.iter().try_for_each(|shard| program::wait_for_cluster(shard, SHARDS.len()))?;
    let route = (0..maps).flat_map(|map| (0..SHARDS.len()).map(move |shard| (shard * maps + map).to_string()));
    let flags = program::bot_flags::<Travel>(&format!("--route {}", route.collect::<Vec<_>>().join(",")))?;
    let swarm = Swarm::<Travel>::new(Plan::new(shards[0].addresses()[0], players), flags).map_err(Error::from_boxed)?;
    let (report, measured) = std::thread::scope(|threads| {
        let measuring = threads.spawn(|| measure(&shards, &services, players, span.secs));
        (swarm.run(span.secs + Duration::from_secs(3)), measuring.join().expect("measuring does not panic"))
    });
    let (report, [moves_per_sec, own_cpu, postgres_cpu, nats_cpu]) = (report?, measured?);
    ensure!(report.passed, "the bots' checks failed: {:?}", report.checks);
    let latency = report.latency_ms.context("the bots timed nothing")?;
    program::print([
        ("p50_ms", latency.p50),
        ("p99_ms", latency.p99),
        ("moves_per_sec", moves_per_sec),
        ("shards_cpu", own_cpu - report.bot_cpu),
        ("postgres_cpu", postgres_cpu),
        ("nats_cpu", nats_cpu),
    ])
}
