//! How many trades a second become durable, and how soon their clients hear of it.

use anyhow::{Context as _, Result, ensure};
use mapbound::{Rng, Shard};
use mapbound_bench::citizens::{self, GOLD, Ledger, Pace, Rules, TRADES, Town, Traders};
use mapbound_bench::program::{self, Rig, Window, quantile_ms};
use rusqlite::{Connection, TransactionBehavior};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

const BYTES: usize = 256;

/// The store's own pragmas.
const SQLITE_SETUP: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
    PRAGMA cache_size = -65536; PRAGMA journal_size_limit = 67108864;
    CREATE TABLE characters (id INTEGER PRIMARY KEY, state BLOB NOT NULL) STRICT;";

/// Has random pairs of characters trade, reads them all back, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// The trades a second that are asked for
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// In place of a rate, have each client keep this many trades unanswered
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    in_flight: Option<u8>,
    /// Measure SQLite alone, with a transaction for each trade and no clients
    #[arg(long)]
    sqlite: bool,
    /// Keep the store in PostgreSQL
    #[arg(long, conflicts_with = "sqlite")]
    postgres: bool,
    #[command(flatten)]
    town: Town,
}

fn measure(shard: &Shard, span: Duration) -> Result<[(&'static str, f64); 3]> {
    let (start, before) = (Instant::now(), TRADES.load(Ordering::Relaxed));
    let window = Window::measure(shard, span)?;
    Ok([
        ("trades_per_sec", (TRADES.load(Ordering::Relaxed) - before) as f64 / start.elapsed().as_secs_f64()),
        ("commits_per_sec", window.per_sec(|stats| stats.store.batches)),
        ("cpu", window.cpu),
    ])
}

fn play(Flags { rate, in_flight, postgres, town, .. }: &Flags) -> Result<()> {
    let (folder, ledger) = (citizens::folder()?, Ledger::new(town.players, GOLD));
    let period = Duration::from_secs(town.players as u64) / *rate;
    let pace = in_flight.map_or(Pace::Every(period), |count| Pace::InFlight(count.into()));
    let _postgres = postgres.then(|| citizens::use_postgres(&folder)).transpose()?;
    let server = town.start_server(&folder, &[])?;
    let (report, mut figures) = Rig::play_for::<Traders>(town.rig.play_time(), server, town.players, ledger.at(pace))?;
    town.visit(&folder, ledger).context("reading the characters back")?;
    let latency = report.latency_ms.context("the bots timed nothing")?;
    figures.extend([("p50_ms".to_owned(), latency.p50), ("p99_ms".to_owned(), latency.p99)]);
    program::print(figures)
}

fn sqlite_alone(players: usize, span: Duration) -> Result<()> {
    let (folder, mut gold, mut rng) = (citizens::folder()?, vec![GOLD; players], Rng::with_seed(1));
    let mut database = Connection::open(citizens::store(folder.path()))?;
    database.execute_batch(SQLITE_SETUP)?;
    let state = |gold: i64| gold.to_be_bytes().repeat(BYTES / size_of::<i64>());
    let mut commit = |sql, ids: &[usize], gold: &[i64]| {
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for &id in ids {
            transaction.prepare_cached(sql)?.execute((id as i64, state(gold[id])))?;
        }
        transaction.commit()
    };
    commit("INSERT INTO characters VALUES (?1, ?2)", &Vec::from_iter(0..players), &gold)?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while start.elapsed() < span {
        let (began, from) = (Instant::now(), rng.usize(..players));
        let to = (from + rng.usize(1..players)) % players;
        (gold[from], gold[to]) = (gold[from] - 1, gold[to] + 1);
        commit("UPDATE characters SET state = ?2 WHERE id = ?1", &[from, to], &gold)?;
        times.push(began.elapsed());
    }
    let rate = times.len() as f64 / start.elapsed().as_secs_f64();
    let mut all = database.prepare("SELECT state FROM characters ORDER BY id")?;
    let stored = all.query_map([], |row| row.get(0))?.collect::<Result<Vec<Vec<u8>>, _>>()?;
    ensure!(stored.into_iter().eq(gold.into_iter().map(state)), "the characters differ from what was written");
    let [p50, p99] = [0.5, 0.99].map(|share| quantile_ms(&mut times, share));
    program::print([("trades_per_sec", rate), ("commits_per_sec", rate), ("p50_ms", p50), ("p99_ms", p99)])
}

pub fn main(flags: Flags) -> Result<()> {
    match &flags.town {
        town if flags.sqlite => sqlite_alone(town.players, town.rig.span.secs),
        town if town.visit => town.host(BYTES),
        town if town.rig.serve => {
            program::print(town.rig.measure(town.open(Rules::of(BYTES), &[])?, town.players, measure)?)
        }
        _ => play(&flags),
    }
}
