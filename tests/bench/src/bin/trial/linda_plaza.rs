//! What a saturated Linda port does to the latency of plaza players on the same reactor.

use anyhow::{Context as _, Result};
use mapbound_bench::pairs::{Dialect, Pairs, free_port};
use mapbound_bench::program::{self, Rig, Window};
use mapbound_cli::bots::Broadcast;
use std::time::Duration;

/// Deep enough that the generator, which shares a core with the bots, is not the limit.
const DEPTH: usize = 2048;

/// The flood starts before the bots log in, so it must outlast their play by this much.
const LOGIN_TIME: Duration = Duration::from_secs(2);

/// Plays the plazas beside a flood of tuples, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many players there are, 100 to a plaza
    #[arg(long, value_name = "N", default_value_t = 3000)]
    players: usize,
    /// Leave the Linda port idle
    #[arg(long)]
    quiet: bool,
    #[arg(long, hide = true, default_value_t = 0)]
    linda_port: u16,
    #[command(flatten)]
    rig: Rig,
}

pub fn main(flags: Flags) -> Result<()> {
    let Flags { players, quiet, linda_port, rig } = flags;
    let maps = players.div_ceil(100);
    if rig.serve {
        let linda = ("linda.listen", format!("127.0.0.1:{linda_port}"));
        let config = program::config(&[("game.plaza.count", maps.to_string()), linda])?;
        let window = rig.measure(mapbound_cli::game(&config)?.start(&config)?, players, Window::measure)?;
        return program::print([("cpu", window.cpu)]);
    }
    let (port, span) = (free_port()?, rig.play_time() + LOGIN_TIME);
    let server = rig.start_self(&["--linda-port", &port.to_string()])?;
    let flood =
        std::thread::spawn(
            move || if quiet { Ok(0.0) } else { Pairs::connect(port, Dialect::Linda, 50, DEPTH)?.run(span) },
        );
    let (report, mut figures) = rig.play_on::<Broadcast>(server, players, &format!("--maps {maps}"))?;
    let (pairs, latency) =
        (flood.join().expect("the flood does not panic")?, report.latency_ms.context("nothing was timed")?);
    let more = [("p50_ms", latency.p50), ("p99_ms", latency.p99), ("pairs_per_sec", pairs / span.as_secs_f64())];
    figures.extend(more.map(|(key, value)| (key.to_owned(), value)));
    program::print(figures)
}
