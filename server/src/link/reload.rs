//! Takes new limits while connections are open.

use super::{Allowance, ConnectionId, Links, Net};
use crate::config::Settings;

impl<N: Net> Links<N> {
    /// Deadlines that are set stay as they are.
    pub(crate) fn reload(&mut self, settings: &Settings) {
        self.allowance = Allowance::new(&settings.limits);
        self.throttle.reload(settings);
        self.settings = settings.clone();
    }

    pub(crate) fn backlog_bytes(&self, id: ConnectionId) -> usize {
        self.table.get(id).map_or(0, |it| it.output_memory() + self.net.memory_of(&it.socket).output)
    }
}
