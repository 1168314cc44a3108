//! How fast clients with tokens get from connecting to a map.

use anyhow::Result;
use mapbound_bench::citizens::{self, GOLD, Ledger, Town};
use mapbound_bench::program;

const BYTES: usize = 256;

/// Logs everyone in to an empty store, and again to a new shard on it, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// Keep the store in PostgreSQL
    #[arg(long)]
    postgres: bool,
    #[command(flatten)]
    town: Town,
}

pub fn main(flags: Flags) -> Result<()> {
    let Flags { postgres, town } = flags;
    if town.visit {
        return town.host(BYTES);
    }
    let folder = citizens::folder()?;
    let _postgres = postgres.then(|| citizens::use_postgres(&folder)).transpose()?;
    let rate = || town.visit(&folder, Ledger::new(town.players, GOLD)).map(|it| it.logins as f64 / it.login_secs);
    program::print([("first_per_sec", rate()?), ("returning_per_sec", rate()?)])
}
