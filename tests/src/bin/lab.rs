//! The lab as a process. It prints its journal once the shard has stopped.
//!
//! A player's name springs the traps: `stuck` never returns from a message, `slow` takes 2 s over each, and
//! `doomed` panics in the login.

use mapbound_tests::{Lab, Trap};
use std::time::Duration;

fn main() -> std::process::ExitCode {
    let lab = Lab::default();
    lab.set("Player::on_message stuck", Trap::Stall);
    lab.set("Player::on_message slow", Trap::Sleep(Duration::from_secs(2)));
    lab.set("login doomed", Trap::Panic);
    let status = lab.game().main();
    lab.events("").iter().for_each(|event| println!("{event}"));
    status
}
