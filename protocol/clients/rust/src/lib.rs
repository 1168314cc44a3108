//! The Rust client and bot engine of the mapbound MMO server framework.
//!
//! [`Client`] is one blocking connection, for tools, tests and simple game loops, and [`Mirror`] keeps the entities
//! that it can see. With the feature `bots`, the module `bot` drives thousands of scripted players from one thread.
//! Both speak TCP, TLS, WebSocket or ENet, as their [`Address`] says, can resume a session whose connection has
//! dropped, and follow it to another shard. [`linda`] talks to the tuple server.

mod address;
#[cfg(feature = "bots")]
pub mod bot;
mod client;
mod connection;
mod error;
mod inbox;
mod javascript;
pub mod linda;
mod link;
mod options;
mod resume;

use std::time::Duration;

pub use address::{Address, Scheme, ToAddress};
pub use client::Client;
pub use error::Error;
pub use javascript::JAVASCRIPT;
pub use mapbound_protocol as protocol;
pub use mapbound_protocol::view::Mirror;
pub use options::{Impairment, Options};

/// The longest message accepted from a server. Memory is spent as bytes arrive, not when a length is announced.
const BODY_BYTES_MAX: usize = 16 << 20;
/// A quarter of a server's default idle limit.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(30);
