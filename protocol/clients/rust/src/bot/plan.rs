//! The settings that every scenario shares.

use std::net::SocketAddr;
use std::time::Duration;

use crate::KEEP_ALIVE_INTERVAL;

/// Where the bots connect, how many there are, and how patient they are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The game's TCP port.
    pub address: SocketAddr,
    /// The number of bots.
    pub players: usize,
    /// The most bots that are connecting or logging in at one time.
    pub logins_at_once: usize,
    /// How long one bot's login may take, and likewise the drain.
    pub timeout: Duration,
    /// The longest that a bot stays silent before it sends a keep-alive frame.
    pub keep_alive: Duration,
    /// Whether to draw progress on standard error, if that is a terminal.
    pub progress: bool,
}

impl Plan {
    /// The default of [`logins_at_once`](Self::logins_at_once): well inside a server's listen backlog.
    pub const LOGINS_AT_ONCE: usize = 1000;

    /// A plan with a timeout of 10 seconds, keep-alives after 30 seconds, and no progress display.
    pub fn new(address: SocketAddr, players: usize) -> Self {
        Self {
            address,
            players,
            logins_at_once: Self::LOGINS_AT_ONCE,
            timeout: Duration::from_secs(10),
            keep_alive: KEEP_ALIVE_INTERVAL,
            progress: false,
        }
    }
}
