//! What the benchmark programs in `src/bin/trial` share: their settings, their measuring and their last line.

mod cluster;
mod crowd;
mod rig;
mod window;

pub use crate::sys::cpu_share_during;
pub use cluster::{services_cpu_during, shard_config, wait_for_cluster};
pub use crowd::crowd;
pub use rig::Rig;
pub use window::{Window, memory_bytes, own_cpu_time};

use crate::load::seconds;
use crate::peer;
use clap::{Args, FromArgMatches};
use mapbound::client::bot::Scenario;
use mapbound::prelude::*;
use mapbound::{Config, Stats};
use mapbound_cli::messages::Request;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(60);

/// The flag that the runner gives every program.
#[derive(clap::Args)]
pub struct Span {
    /// Seconds to measure for
    #[arg(long, default_value = "4", value_parser = seconds)]
    pub secs: Duration,
}

/// The default settings, but on a free port and with these keys and values.
pub fn config(settings: &[(&str, String)]) -> Result<Config> {
    let mut config = Config::default();
    config.set("net.listen", &peer::ADDRESS.to_string())?;
    config.set("store.url", "sqlite::memory:")?;
    settings.iter().try_for_each(|(key, value)| config.set(key, value))?;
    Ok(config)
}

/// A scenario's flags, from the words of a command line.
pub fn bot_flags<S: Scenario>(line: &str) -> Result<S::Flags> {
    let parser = S::Flags::augment_args(clap::Command::new("bots").no_binary_name(true));
    Ok(S::Flags::from_arg_matches(&parser.try_get_matches_from(line.split_whitespace())?)?)
}

/// A game that takes the demo's LOGIN, so that the demo's bots can play it. `player` is given each one's number.
pub fn game<P: Player>(player: impl Fn(i32) -> P + Send + Sync + 'static) -> Game<P> {
    let numbers = AtomicI32::new(0);
    Game::new(move |login| match login.message()? {
        Request::Login { map, .. } => {
            Ok(Step::enter(map.cast_unsigned(), player(numbers.fetch_add(1, Ordering::Relaxed))))
        }
        _ => Ok(Step::refuse("log in first")),
    })
}

/// Tells the bots' process where the shard listens.
pub fn announce(shard: &mapbound::Shard) {
    println!("{}{}", peer::LISTENING, shard.addresses()[0]);
}

/// Waits until the shard's figures show that `goal` has been reached.
pub fn wait_for(shard: &mapbound::Shard, goal: &str, mut reached: impl FnMut(&Stats) -> bool) -> Result {
    let start = Instant::now();
    while !reached(&shard.stats()) {
        anyhow::ensure!(start.elapsed() < PATIENCE, "waited {PATIENCE:?} for {goal}");
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

/// Prints the line of JSON that ends a program's output.
pub fn print<K: Into<String>>(figures: impl IntoIterator<Item = (K, f64)>) -> Result {
    println!("{}", serde_json::Value::from_iter(figures));
    Ok(())
}

/// Keeps this thread, and those that it starts, on the server's core.
pub fn pin_as_server() -> Result {
    crate::sys::pin(crate::sys::SERVER_CORE)
}

/// The time that this share of `times` does not exceed, in milliseconds. There must be some.
pub fn quantile_ms(times: &mut [Duration], share: f64) -> f64 {
    let rank = (times.len() as f64 * share).ceil() as usize;
    times.select_nth_unstable(rank.max(1) - 1).1.as_secs_f64() * 1e3
}
