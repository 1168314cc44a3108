//! The soak: one shard under every scenario and every kind of bad client at once. `tests/README.md` describes it.

#[allow(dead_code, reason = "the soak uses a part of it")]
#[path = "../shard/support/certificate.rs"]
mod certificate;
#[allow(dead_code, reason = "the soak uses a part of it")]
#[path = "../streams/client.rs"]
mod client;
#[allow(dead_code, reason = "the soak uses a part of it")]
#[path = "../enet/client.rs"]
mod enet;
#[allow(dead_code, reason = "the soak uses a part of it")]
#[path = "../admin/http.rs"]
mod http;
#[allow(dead_code, reason = "the soak uses a part of it")]
#[path = "../enet/paths.rs"]
mod paths;
#[allow(dead_code, reason = "the soak uses a part of it")]
#[path = "../kills/site.rs"]
mod store;
#[allow(dead_code, reason = "the soak uses a part of it")]
#[path = "../streams/site.rs"]
mod streams;
#[allow(dead_code, unused_imports, reason = "the soak uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod bots;
mod guests;
mod rogues;
mod run;
mod samples;
mod side_ports;
mod stage;
mod verdict;
mod wire;

/// What the modules here use, the borrowed ones too.
mod prelude {
    pub use crate::certificate::Certificate;
    pub use crate::client::Client;
    pub use crate::run::{Act, Turn};
    pub use crate::support::*;
    pub use mapbound::Reason;
    pub use mapbound::protocol::Rest;
    pub use mapbound::protocol::control::{Control, Token, VERSION};
    pub use mapbound_cli::messages::Request;
    pub use mapbound_tests::{Lab, line};
    pub use std::time::{Duration, Instant};
}

use mapbound::clap::{self, Parser};
use prelude::*;
use std::process::ExitCode;

const TOKEN: &str = "the-soaks-own-admin-token";

/// Runs a shard under good and bad clients, and checks that it keeps its promises and leaks nothing
#[derive(Parser)]
struct Flags {
    /// How long the load lasts
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(2..))]
    minutes: u32,
    /// Multiplies the number of bots, and how often the other clients come
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    scale: u32,
    /// Decides what each client does, but not how they interleave
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    let Flags { minutes, scale, seed } = Flags::parse();
    // A failed check is a panic, whose backtrace says no more than its line does.
    std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
    let (stage, started) = (stage::Stage::start(), Instant::now());
    let idle = samples::Sample::idle(&stage);
    let run = run::Run::new(Duration::from_secs(60) * minutes, scale, seed);
    let acts: Vec<_> = [bots::ACTS, guests::ACTS, rogues::ACTS, side_ports::ACTS].into_iter().flatten().collect();
    let samples = run.play(&stage, &acts, || samples::watch(&stage, &run));
    let (book, shard_cpu) = (run.into_book(), stage.shard.cpu());
    println!("\n{book}");
    let passed = verdict::judge(stage, &book, &idle, &samples, scale.into());
    let [all, shard] = [cpu_of(std::process::id(), 4), shard_cpu].map(|cpu| cpu.div_duration_f64(started.elapsed()));
    let word = if passed { "PASSED" } else { "FAILED" };
    println!("\n{word} in {:.0?}, on {all:.2} of a core, of which the shard took {shard:.2}", started.elapsed());
    ExitCode::from(u8::from(!passed))
}
