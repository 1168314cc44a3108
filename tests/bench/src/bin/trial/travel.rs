//! How long a move between maps takes, and what it costs the server, with the demo and its `travel` bots.

use anyhow::{Context as _, Result, ensure};
use mapbound_bench::program::{self, Rig, Window};
use mapbound_cli::bots::Travel;

const TICK_MS: f64 = 100.0;

/// Has every player travel once a second, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many players there are
    #[arg(long, value_name = "N", default_value_t = 3000)]
    players: usize,
    /// How many plazas there are
    #[arg(long, value_name = "N", default_value_t = 30)]
    maps: u32,
    /// Send the same messages but no TRAVEL, and time the echoes
    #[arg(long)]
    stay: bool,
    #[command(flatten)]
    rig: Rig,
}

fn serve(flags: &Flags) -> Result<()> {
    let config =
        program::config(&[("game.plaza.count", flags.maps.to_string()), ("maps.plaza.tick", format!("{TICK_MS}ms"))])?;
    let window = flags.rig.measure(mapbound_cli::game(&config)?.start(&config)?, flags.players, Window::measure)?;
    let moves_per_sec = window.per_sec(|stats| stats.moves);
    ensure!((moves_per_sec == 0.0) == flags.stay, "the shard counted {moves_per_sec} moves a second");
    program::print([("cpu", window.cpu), ("moves_per_sec", moves_per_sec)])
}

pub fn main(flags: Flags) -> Result<()> {
    if flags.rig.serve {
        return serve(&flags);
    }
    let bot_flags = format!("--maps {} {}", flags.maps, if flags.stay { "--stay" } else { "" });
    let (report, mut figures) = flags.rig.play::<Travel>(flags.players, &bot_flags)?;
    let latency = report.latency_ms.context("the bots timed nothing")?;
    for (name, ms) in [("p50", latency.p50), ("p99", latency.p99), ("max", latency.max)] {
        figures.extend([(format!("{name}_ms"), ms), (format!("{name}_ticks"), ms / TICK_MS)]);
    }
    program::print(figures)
}
