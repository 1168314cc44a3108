//! Whether the tick stays on time when everyone sees everyone, and nobody can be sent it all.

use anyhow::Result;
use mapbound_bench::program::{self, Rig};

/// Walks players on one spot, each with a rate limit, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many players there are
    #[arg(long, value_name = "N", default_value_t = 2000)]
    players: usize,
    /// The bytes a second that each may be sent
    #[arg(long, value_name = "BYTES", default_value_t = 32_000)]
    rate_limit: u32,
    #[command(flatten)]
    rig: Rig,
}

pub fn main(flags: Flags) -> Result<()> {
    let Flags { players, rate_limit, rig } = flags;
    program::crowd(&rig, players, &format!("--spot --rate-limit {rate_limit}"))
}
