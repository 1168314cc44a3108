//! Black-box tests of a shard's ENet port, with real threads and loopback sockets.

#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod client;
mod paths;

mod bad_input;
mod channels;
mod endings;
mod limits;
mod listeners;
mod pressure;
mod views;

/// What every test here uses.
mod prelude {
    pub use crate::client::{Client, ENET, Porting, lab, plaza};
    pub use crate::paths::{Gate, Way, clear, lossy, slow};
    pub use crate::support::*;
    pub use mapbound::Reason;
    pub use mapbound::protocol::Rest;
    pub use mapbound::protocol::enet::{Mode, Settings};
    pub use mapbound_cli::messages::Request;
    pub use mapbound_tests::{Order, line};
    pub use std::time::{Duration, Instant};
}
