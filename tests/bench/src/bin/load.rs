//! The load generator as a process of its own, so that it can have a core of its own.

use clap::Parser;
use mapbound_bench::load::Load;

fn main() -> anyhow::Result<()> {
    println!("{}", serde_json::to_string(&Load::parse().run()?)?);
    Ok(())
}
