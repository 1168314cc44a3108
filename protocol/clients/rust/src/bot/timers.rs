//! At most one deadline for each bot. A bot that has none takes no memory.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

#[derive(Default)]
pub(super) struct Timers {
    queue: BTreeSet<(Instant, usize)>,
    dues: HashMap<usize, Instant>,
}

impl Timers {
    pub(super) fn set(&mut self, index: usize, due: Option<Instant>) {
        self.dues.remove(&index).inspect(|&old| _ = self.queue.remove(&(old, index)));
        self.dues.extend(due.map(|due| (index, due)));
        self.queue.extend(due.map(|due| (due, index)));
    }

    /// Leaves an earlier deadline as it is, which is cheaper than moving it on every packet.
    pub(super) fn hasten(&mut self, index: usize, due: Instant) {
        if self.dues.get(&index).is_none_or(|&old| due < old) {
            self.set(index, Some(due));
        }
    }

    pub(super) fn next(&self) -> Option<Instant> {
        self.queue.first().map(|&(due, _)| due)
    }

    /// Takes a bot whose deadline has come.
    pub(super) fn poll(&mut self, now: Instant) -> Option<usize> {
        let &(_, index) = self.queue.first().filter(|&&(due, _)| due <= now)?;
        self.set(index, None);
        Some(index)
    }
}
