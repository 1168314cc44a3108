//! Black-box tests of WebSocket, TLS, the PROXY protocol and resuming.
//!
//! A test whose name starts with `f1_` to `f22_` rules out a kind of fault that game servers keep shipping.

#[allow(dead_code, reason = "each test binary uses a part of it")]
#[path = "../shard/support/certificate.rs"]
mod certificate;
#[allow(dead_code, unused_imports, reason = "each test binary uses a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod client;
mod site;

mod control;
mod faults;
mod kit;
mod pages;
mod proxy;
mod resume;
mod simulation;
mod tls;
mod websocket;

/// What every test here uses.
mod prelude {
    pub use crate::certificate::Certificate;
    pub use crate::client::{BINARY, CLOSE, Client, FIN, PING, PONG, ws_frame};
    pub use crate::site::{LAYERED, SCHEMES, Site};
    pub use crate::support::*;
    pub use mapbound::Reason;
    pub use mapbound::protocol::Rest;
    pub use mapbound::protocol::control::{Control, Token, VERSION};
    pub use mapbound_tests::{Lab, Order, line};
    pub use std::time::{Duration, Instant};
}
