//! Black-box tests of the tuple space: its server, on loopback sockets and in the test kit, and its scene service.

#[path = "../shard/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
mod support;

mod depot;
mod wire;

mod connections;
mod contract;
mod exactly_once;
mod fairness;
mod limits;
mod listeners;
mod modes;
mod scenes;
mod secret;
