//! The one benchmark command: `cargo run --release --bin bench -- --help`.

use clap::Parser;
use mapbound_bench::runner::Bench;
use std::process::ExitCode;

fn main() -> ExitCode {
    let Err(error) = Bench::parse().run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
