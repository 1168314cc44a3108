//! The settings that every scenario shares.

use std::time::Duration;

use crate::{Address, KEEP_ALIVE_INTERVAL, Options};

/// Where the bots connect, how many there are, and how patient they are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Where the game is, and its transport.
    pub address: Address,
    /// Other shards of the same cluster, with the same scheme. The bots' logins are spread over all, and a bot that
    /// reconnects goes to the next.
    pub other_shards: Vec<Address>,
    /// Whether bots that do not resume use control frames all the same, to follow redirects to other shards. `None`
    /// leaves it to [`Scenario::FOLLOWS`](super::Scenario::FOLLOWS).
    pub follow: Option<bool>,
    /// Whether the scenario should ride out failures of the server. See [`expect_outages`](Self::expect_outages).
    pub outages: bool,
    /// How each bot connects: as a plain client unless changed. Each connection's impairment has a seed of its own, drawn from the one here.
    pub options: Options,
    /// The mean time between two cuts of one bot's connection, during play. It needs [`Options::resume`].
    pub cut_every: Option<Duration>,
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
    pub fn new(address: impl Into<Address>, players: usize) -> Self {
        Self {
            address: address.into(),
            other_shards: Vec::new(),
            follow: None,
            outages: false,
            options: Options::plain(),
            cut_every: None,
            players,
            logins_at_once: Self::LOGINS_AT_ONCE,
            timeout: Duration::from_secs(10),
            keep_alive: KEEP_ALIVE_INTERVAL,
            progress: false,
        }
    }

    /// Sets [`outages`](Self::outages), and the patience to outlast a shard that is frozen for 15 seconds.
    pub fn expect_outages(&mut self) {
        self.outages = true;
        self.options.silence_max = self.options.silence_max.max(Duration::from_secs(20));
        self.timeout = self.timeout.max(Duration::from_secs(40));
    }
}
