//! Writes to connections that carry each message apart.
//!
//! Such a link takes whole messages and keeps what it must, so its connection has no backlog. While it is busy,
//! frames wait in the session's queue as they do behind a full socket.

use super::{Connection, ConnectionId, Links, Net};
use mapbound_scene::host::Parcel;

impl<N: Net> Links<N> {
    #[inline]
    pub(super) fn send_parcel_as_packets(&mut self, id: ConnectionId, parcel: Parcel, total: usize) {
        let (Connection { socket, flow, dialogue, .. }, mut frames) = (&mut self.table[id], parcel.frames());
        let sent = self.net.send_packets(socket, &mut frames, false, |body| parcel.keep(body));
        self.stats.bytes_out += sent as u64;
        flow.iter_mut().for_each(|flow| self.throttle.spend(flow, sent));
        if dialogue.is_some() {
            let mut left = sent;
            let taken =
                parcel.frames().take_while(|(frame, _)| left.checked_sub(frame.len()).map(|it| left = it).is_some());
            self.recount(id, |connection| taken.for_each(|(frame, delivery)| connection.record(frame, delivery)));
        }
        if sent < total {
            self.enqueue(id, frames);
        }
    }
}
