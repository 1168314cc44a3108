//! The demo's steppe under its `crowd` bots.

use super::{Rig, Window, config, print};
use anyhow::{Context as _, Result};
use mapbound_cli::bots::Crowd;

/// Plays the part that `rig` names, with these flags for the bots, and prints its figures. It fails if a bot is
/// closed or sees anything wrong.
pub fn crowd(rig: &Rig, players: usize, bot_flags: &str) -> Result<()> {
    if rig.serve {
        return serve(rig, players);
    }
    let (report, mut figures) = rig.play::<Crowd>(players, bot_flags)?;
    let latency = report.latency_ms.context("the bots timed nothing")?;
    figures.extend([("p50_ms".to_owned(), latency.p50), ("p99_ms".to_owned(), latency.p99)]);
    print(figures)
}

fn serve(rig: &Rig, players: usize) -> Result<()> {
    let config = config(&[])?;
    let window = rig.measure(mapbound_cli::game(&config)?.start(&config)?, players, Window::measure)?;
    // The steppe is the only map with any work.
    let (_, ticks, busy) = window.ticks_by_map().max_by_key(|(.., busy)| *busy).context("no map is open")?;
    print([
        ("cpu", window.cpu),
        ("bytes_per_client_sec", window.per_sec(|stats| stats.bytes_out) / players as f64),
        ("tick_ms", busy.as_secs_f64() * 1e3 / ticks as f64),
        ("overruns", window.maps_total(|map| map.overruns)),
        ("skipped", window.maps_total(|map| map.skipped)),
    ])
}
