//! What a shard has counted.

use crate::{Key, MapId};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// A shard's gauges, and its counters since it started.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// How long it has run.
    pub uptime: Duration,
    /// How much of that the reactor has spent at work.
    pub reactor_busy: Duration,
    /// Open connections, with those that are logging in or closing.
    pub connections: usize,
    /// Live sessions.
    pub players: usize,
    /// Bytes read from clients.
    pub bytes_in: u64,
    /// Bytes written to clients.
    pub bytes_out: u64,
    /// System calls that wrote to clients over TCP.
    pub writes: u64,
    /// Memory held by all inboxes.
    pub inbox_bytes: usize,
    /// Memory held by all backlogs.
    pub backlog_bytes: usize,
    /// Bytes that ticks have made for players, before any were replaced or dropped.
    pub bytes_offered: u64,
    /// What became of those that had to wait.
    pub throttle: crate::protocol::throttle::Counters,
    /// How often a session that can resume has lost its connection.
    pub drops: u64,
    /// How often one has resumed.
    pub resumes: u64,
    /// PROXY, TLS and WebSocket handshakes that failed or were refused.
    pub failed_handshakes: u64,
    /// What only the ENet port has.
    pub enet: EnetStats,
    /// Closed connections, by [`Reason::label`](crate::Reason::label).
    pub closed: BTreeMap<&'static str, u64>,
    /// Hooks that returned an error.
    pub hook_errors: u64,
    /// Hooks that panicked.
    pub hook_panics: u64,
    /// Players who have moved from one map to another.
    pub moves: u64,
    /// `None` unless it is a shard of a cluster.
    pub cluster: Option<ClusterStats>,
    /// Jobs that are waiting or running.
    pub jobs: usize,
    /// Jobs that gave an error, or were not run.
    pub failed_jobs: u64,
    /// Requests that came to a [`Failure`](crate::Failure), and Linda packets that were refused.
    pub failed_requests: u64,
    /// Tuples in the space.
    pub tuples: usize,
    /// Their memory, as `linda.total_bytes_max` counts it.
    pub tuple_bytes: usize,
    /// Requests that wait for a tuple.
    pub tuple_waiters: usize,
    /// Logins that wait for the shard to have room. One that has given up is counted for a few seconds more.
    pub queued_logins: usize,
    /// How saving is going.
    pub store: StoreStats,
    /// Each scene thread, by its number.
    pub threads: Vec<ThreadStats>,
    /// Each blueprint, in the game's order.
    pub blueprints: Vec<BlueprintStats>,
    /// The open maps.
    pub maps: BTreeMap<MapId, MapStats>,
}

/// The ENet port's part of [`Stats`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EnetStats {
    /// Datagrams that were received.
    pub datagrams_in: u64,
    /// Datagrams that were sent.
    pub datagrams_out: u64,
    /// Datagrams that the system would not send.
    pub datagrams_unsent: u64,
    /// Received datagrams that were dropped, by [`Fault::label`](crate::protocol::enet::Fault::label).
    pub dropped: BTreeMap<&'static str, u64>,
    /// Clients that have asked to connect, and have not proved their address.
    pub unproven: usize,
    /// What was sent again or given up.
    pub packets: crate::protocol::enet::Counters,
}

/// The store's part of [`Stats`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct StoreStats {
    /// Transactions that have been started. Each is a batch of all that was waiting.
    pub batches: u64,
    /// Characters' and scenes' states that have been written.
    pub saves: u64,
    /// Tries at a batch that failed.
    pub failures: u64,
    /// How long the oldest commit that is not on disk has waited.
    pub lag: Duration,
    /// The memory of all such commits.
    pub unsaved_bytes: usize,
    /// Whether play is paused for the store.
    pub paused: bool,
}

/// One map's part of [`Stats`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MapStats {
    /// Its blueprint's name.
    pub blueprint: Arc<str>,
    /// Whether it is an instance.
    pub instance: bool,
    /// The time from one tick to the next.
    pub period: Duration,
    /// How long its last tick took.
    pub last_tick: Duration,
    /// The share of one core that it has used in the last few seconds.
    pub load: f64,
    /// The players on it.
    pub players: usize,
    /// The scene thread that ticked it last.
    pub thread: usize,
    /// Ticks that have ended.
    pub ticks: u64,
    /// Ticks that took longer than the period.
    pub overruns: u64,
    /// Ticks that were left out to catch up after a stall.
    pub skipped: u64,
    /// The time spent in all its ticks.
    pub busy: Duration,
}

/// One scene thread's part of [`Stats`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ThreadStats {
    /// The maps that it ticked last.
    pub maps: usize,
    /// Their players.
    pub players: usize,
    /// The sum of their [loads](MapStats::load).
    pub load: f64,
    /// The time that it has spent running maps.
    pub busy: Duration,
}

/// One blueprint's part of [`Stats`]. Its counters include the maps that have closed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BlueprintStats {
    /// Its name.
    pub name: Arc<str>,
    /// Its open maps.
    pub maps: usize,
    /// Their players.
    pub players: usize,
    /// Ticks that took longer than the period.
    pub overruns: u64,
    /// Ticks that were left out to catch up after a stall.
    pub skipped: u64,
    /// The time spent in all ticks.
    pub tick_time: Duration,
    /// The ticks that took up to each of [`TICK_BOUNDS`](Self::TICK_BOUNDS), and more than the one before. The last
    /// count is of those that took longer still.
    pub tick_counts: [u64; Self::TICK_BOUNDS.len() + 1],
}

impl BlueprintStats {
    /// The upper ends of [`tick_counts`](Self::tick_counts), in seconds.
    pub const TICK_BOUNDS: [f64; 12] =
        [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0];

    /// Ticks that have ended.
    pub fn ticks(&self) -> u64 {
        self.tick_counts.iter().sum()
    }

    pub(crate) fn add_tick(&mut self, took: Duration) {
        self.tick_time += took;
        self.tick_counts[Self::TICK_BOUNDS.partition_point(|&bound| bound < took.as_secs_f64())] += 1;
    }
}

/// One key of the tuple space, from [`Operator::tuple_keys`](crate::Operator::tuple_keys).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyStats {
    /// The key.
    pub key: Key,
    /// The tuples under it.
    pub tuples: usize,
    /// Their memory, as `linda.total_bytes_max` counts it.
    pub bytes: usize,
    /// Requests that wait at it.
    pub waiters: usize,
}

/// A shard's part in its cluster.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClusterStats {
    /// Its name.
    pub shard: String,
    /// How long it can go on playing if its lease is not renewed. At zero, its maps stand still.
    pub lease_left: Duration,
    /// Whether it is connected to NATS.
    pub connected: bool,
    /// Players whom it has sent to another shard.
    pub departures: u64,
    /// Players who have come from one.
    pub arrivals: u64,
    /// NATS messages that it has sent.
    pub sent: u64,
    /// NATS messages that it has received.
    pub received: u64,
    /// NATS messages that it has dropped, either way.
    pub dropped: u64,
    /// All the shards by name, itself too, as of the last renewal of its lease.
    pub shards: Vec<ShardInfo>,
}

/// What a shard of a cluster last said of itself.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct ShardInfo {
    /// Its name.
    pub name: String,
    /// Whether it has a lease.
    pub up: bool,
    /// Whether it is sending its players away.
    pub draining: bool,
    /// Where clients reach it.
    pub addresses: Vec<String>,
    /// Live sessions.
    pub players: usize,
    /// Open maps.
    pub maps: usize,
    /// The share of a core that its reactor has used lately.
    pub reactor_load: f64,
    /// The same for its scene threads, on average.
    pub scene_load: f64,
}
