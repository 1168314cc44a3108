//! What a shard has counted.

use crate::MapId;
use std::collections::BTreeMap;
use std::time::Duration;

/// A shard's gauges, and its counters since it started.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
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
