//! Writes to connections that carry each message apart.
//!
//! Such a link takes whole messages and keeps what it must, so its connection has no backlog. While it is busy,
//! frames wait in the session's queue as they do behind a full socket.

use super::{ConnectionId, Links, Net};
use crate::Reason;
use crate::protocol::enet::Bytes;
use crate::protocol::{Delivery, frame};
use mapbound_scene::host::Parcel;

impl<N: Net> Links<N> {
    #[inline]
    pub(super) fn send_parcel_as_packets(&mut self, id: ConnectionId, parcel: Parcel, total: usize) {
        let (connection, mut frames) = (&mut self.table[id], parcel.frames());
        let sent = self.net.send_packets(&mut connection.socket, &mut frames, false, |body| parcel.keep(body));
        self.stats.bytes_out += sent as u64;
        connection.flow.iter_mut().for_each(|flow| self.throttle.spend(flow, sent));
        if sent < total {
            self.enqueue(id, frames);
        }
    }

    /// Sends to a login, which has no queue, so the link's own is what the limit on a backlog applies to.
    pub(super) fn send_as_packets(&mut self, id: ConnectionId, frames: &[u8]) {
        if self.net.memory_of(&self.table[id].socket).output >= self.settings.limits.backlog_bytes_max {
            self.evict(id, Reason::SlowReader);
        } else {
            self.commit_packets(id, [(frames, Delivery::RELIABLE)]);
        }
    }

    /// Gives the link runs of frames, however busy it is.
    pub(super) fn commit_packets<'a>(
        &mut self,
        id: ConnectionId,
        runs: impl IntoIterator<Item = (&'a [u8], Delivery)>,
    ) {
        let mut frames = runs.into_iter().flat_map(|(run, delivery)| frame::each(run).map(move |it| (it, delivery)));
        let sent = self.net.send_packets(&mut self.table[id].socket, &mut frames, true, Bytes::copy_from_slice);
        self.stats.bytes_out += sent as u64;
    }
}
