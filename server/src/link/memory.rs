//! Keeps all inboxes, and all backlogs, within the shard's two limits, by closing the largest holders.
//!
//! What the network holds for a connection counts as the connection's. It outlasts an eviction, so if the total is
//! still too high the connection is picked again, and then goes without its last words.

use super::{Connection, Links, Memory, Net};
use crate::Reason;

impl<N: Net> Links<N> {
    /// Follows the network's own work, in which its buffers grow without a read or a write.
    pub(crate) fn limit_memory(&mut self) {
        self.limit_inboxes();
        self.limit_backlogs();
    }

    #[inline]
    pub(super) fn limit_inboxes(&mut self) {
        let limit = self.settings.limits.inbox_total_bytes_max;
        if self.stats.inbox_bytes + self.net.memory().input > limit {
            self.shed(limit, |connection, beneath| connection.inbox.memory() + beneath.input);
        }
    }

    pub(super) fn limit_backlogs(&mut self) {
        let limit = self.settings.limits.backlog_total_bytes_max;
        if self.stats.backlog_bytes + self.net.memory().output > limit {
            self.shed(limit, |connection, beneath| connection.output_memory() + beneath.output);
        }
    }

    #[cold]
    fn shed(&mut self, limit: usize, memory: fn(&Connection<N::Socket>, Memory) -> usize) {
        let holders = self.table.iter().map(|(id, it)| (memory(it, self.net.memory_of(&it.socket)), id));
        for id in largest_holders(holders, limit) {
            self.evict(id, Reason::OutOfMemory);
        }
    }
}

/// Whom to close to bring the memory that all hold well below `limit`, so that the scan is rare.
fn largest_holders<K: Ord>(all: impl Iterator<Item = (usize, K)>, limit: usize) -> Vec<K> {
    let mut holders: Vec<_> = all.filter(|holder| holder.0 > 0).collect();
    holders.sort_unstable();
    let mut total: usize = holders.iter().map(|holder| holder.0).sum();
    let next = || holders.pop_if(|_| total > limit - limit / 8).inspect(|(held, _)| total -= held);
    std::iter::from_fn(next).map(|(_, key)| key).collect()
}
