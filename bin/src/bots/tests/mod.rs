//! The scenarios against a mock that misbehaves on demand, and against the demo.

mod bank;
mod broadcast;
mod crowd;
mod mock;
mod relay;
mod trade;
mod travel;

use std::net::SocketAddr;
use std::time::Duration;

use mapbound::client::bot::clap::{Args, Command, FromArgMatches};
use mapbound::client::bot::{Plan, Report, Scenario, SetupError, Swarm, Verdict};

fn swarm<S: Scenario>(address: SocketAddr, players: usize, flags: &str) -> Result<Swarm<S>, SetupError> {
    let command = S::Flags::augment_args(Command::new("bot").no_binary_name(true));
    let flags = S::Flags::from_arg_matches(&command.try_get_matches_from(flags.split_whitespace())?)?;
    let mut plan = Plan::new(address, players);
    // The mocks know only plain frames.
    (plan.timeout, plan.follow) = (Duration::from_secs(3), Some(false));
    Swarm::new(plan, flags)
}

fn failed(report: &Report) -> Vec<&'static str> {
    let failed: Vec<_> = report.checks.iter().filter(|check| check.verdict == Verdict::Failed).collect();
    assert_eq!(report.passed, failed.is_empty(), "{report}");
    failed.iter().map(|check| check.name).collect()
}

/// Each of `nonsense`, and of what no scenario takes, must be refused for 8 bots with the name of its first flag.
fn assert_named<S: Scenario>(nonsense: &[&str]) {
    let address = mock::serve(mock::Fault::None, mock::Stream::Talk);
    let common =
        ["--rate 0", "--rate=-1", "--rate nan", "--rate inf", "--maps 0", "--route 1,1", "--first-map 2147483647"];
    for flags in common.iter().chain(nonsense) {
        let error = swarm::<S>(address, 8, flags).err().expect(flags).to_string();
        assert!(error.contains(flags.split([' ', '=']).next().unwrap()), "{flags}: {error}");
    }
}
