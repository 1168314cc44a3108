//! What the peers have in common: they are started as `PEER MAPS`, and print the port they chose.

use crate::wire;
use anyhow::{Context, Result};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;

/// Where a peer listens: any free port on loopback.
pub const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
/// How many connections may wait to be accepted.
pub const BACKLOG: u16 = 4096;
/// What mapbound and every peer print before the address they listen on.
pub const LISTENING: &str = "listening on tcp://";

/// The number of maps named on the command line.
pub fn map_count() -> Result<usize> {
    let count = std::env::args().nth(1).and_then(|word| word.parse::<NonZeroUsize>().ok());
    count.map(NonZeroUsize::get).context("the one argument is the number of maps, at least 1")
}

/// The map that a LOGIN asks for, if it is one of the `map_count` that exist.
pub fn requested_map(login: &[u8], map_count: usize) -> Option<usize> {
    wire::ints(login).map(|[map]| map as usize).filter(|&map| map < map_count)
}
