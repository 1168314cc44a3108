//! What a walking crowd costs, on the demo's steppe or on Colyseus.

use anyhow::Result;
use mapbound_bench::colyseus;
use mapbound_bench::program::{self, Rig};

/// Walks players over one map, 100 to a view circle, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many players there are
    #[arg(long, value_name = "N", default_value_t = 500)]
    players: usize,
    /// Measure Colyseus, which needs Node and npm
    #[arg(long)]
    colyseus: bool,
    #[command(flatten)]
    rig: Rig,
}

pub fn main(flags: Flags) -> Result<()> {
    let Flags { players, colyseus, rig } = flags;
    if colyseus { program::print(colyseus::measure(&rig, players)?) } else { program::crowd(&rig, players, "") }
}
