//! Writes to connections: straight from a tick's buffers if the socket takes it, through the backlog if not.

use super::{Connection, ConnectionId, Links, Net, Owner, Watch};
use crate::protocol::{Delivery, frame};
use crate::{Reason, Stats};
use mapbound_scene::host::Parcel;
use std::io::{ErrorKind, IoSlice};

/// The most slices in one write. A parcel in more is copied together.
const SLICES_MAX: usize = 8;

/// Below this size, copying slices together costs less than having the kernel walk them.
const COPY_BYTES_MAX: usize = 4096;

impl<N: Net> Links<N> {
    /// Sends what a tick made for this connection, in one write.
    #[inline]
    pub(crate) fn send_parcel(&mut self, id: ConnectionId, parcel: Parcel) {
        let Some(connection) = self.table.get_mut(id).filter(|it| it.is_heard()) else { return };
        let (mut slices, mut count, mut total) = ([IoSlice::new(&[]); SLICES_MAX], 0, 0);
        for slice in parcel.slices() {
            slices[count % SLICES_MAX] = IoSlice::new(slice);
            (count, total) = (count + 1, total + slice.len());
        }
        let mut write = |slices: &[IoSlice]| connection.write_ahead(&mut self.net, &mut self.stats, slices);
        let written = if count == 1 || (count <= SLICES_MAX && total > COPY_BYTES_MAX) {
            write(&slices[..count])
        } else {
            let joined = join(parcel.slices(), &mut self.scratch);
            write(&[IoSlice::new(joined)])
        };
        if written < total {
            self.queue(id, parcel.frames(), written);
        }
    }

    /// Sends whole reliable frames.
    pub(crate) fn send(&mut self, id: ConnectionId, mut frames: &[u8]) {
        let Some(connection) = self.table.get_mut(id).filter(|it| it.is_heard() && !frames.is_empty()) else { return };
        let written = connection.write_ahead(&mut self.net, &mut self.stats, &[IoSlice::new(frames)]);
        if written < frames.len() {
            let each = std::iter::from_fn(|| {
                let (_, after) = frame::split(frames, usize::MAX).ok()??;
                frames.split_off(..frames.len() - after.len()).map(|frame| (frame, Delivery::RELIABLE))
            });
            self.queue(id, each, written);
        }
    }

    pub(crate) fn sent_bytes(&self, id: ConnectionId) -> u64 {
        self.table[id].sent_bytes
    }

    #[inline]
    pub(crate) fn is_heard(&self, id: ConnectionId) -> bool {
        self.table[id].is_heard()
    }

    pub(crate) fn is_backlogged(&self, id: ConnectionId) -> bool {
        !self.table[id].backlog.is_empty()
    }

    #[cold]
    fn queue<'a>(&mut self, id: ConnectionId, frames: impl Iterator<Item = (&'a [u8], Delivery)>, written: usize) {
        let Connection { backlog, owner, mute: false, .. } = &mut self.table[id] else { return };
        let (before, limits) = (backlog.memory(), &self.settings.limits);
        let was_empty = backlog.is_empty();
        let bytes_max =
            if *owner == Owner::Linda { self.settings.linda.backlog_bytes_max } else { limits.backlog_bytes_max };
        let pushed = backlog.push(frames, written, limits, bytes_max, &mut self.stats.dropped_messages);
        self.stats.backlog_bytes += backlog.memory() - before;
        if pushed.is_err() {
            self.evict(id, Reason::SlowReader);
        } else if self.stats.backlog_bytes > limits.backlog_total_bytes_max {
            self.shed(limits.backlog_total_bytes_max, |connection| connection.backlog.memory());
        }
        if was_empty {
            self.watch_backlog(id);
        }
    }

    /// Writes as much of the backlog as the socket takes.
    pub(super) fn flush(&mut self, id: ConnectionId) {
        let connection = &mut self.table[id];
        if !connection.backlog.is_empty() {
            let mut backlog = std::mem::take(&mut connection.backlog);
            self.stats.backlog_bytes -= backlog.memory();
            let written = connection.write_ahead(&mut self.net, &mut self.stats, &backlog.slices());
            if !connection.mute {
                backlog.consume(written);
                self.stats.backlog_bytes += backlog.memory();
                connection.backlog = backlog;
            }
            // A Linda client that has been answered has a deadline only while it is being closed.
            let ending = connection.owner == Owner::Linda && self.deadlines.contains(&(connection.deadline, id));
            if written > 0 && (connection.owner == Owner::Closing || ending) && !self.stopping {
                self.set_deadline(id, self.now + self.settings.net.close_timeout);
            }
        }
        self.watch_backlog(id);
    }

    /// Asks to be woken for room to write, only while there is a backlog.
    fn watch_backlog(&mut self, id: ConnectionId) {
        let Some(Connection { watch, backlog, .. }) = self.table.get(id) else { return };
        if watch.writable == backlog.is_empty() {
            self.rewatch(id, Watch { writable: !watch.writable, ..*watch });
        }
    }
}

impl<S> Connection<S> {
    fn is_heard(&self) -> bool {
        !self.mute && self.owner != Owner::Closing
    }

    /// Writes once, unless a backlog must go first, and tells how much was taken.
    #[inline]
    fn write_ahead(&mut self, net: &mut impl Net<Socket = S>, stats: &mut Stats, slices: &[IoSlice]) -> usize {
        if !self.backlog.is_empty() {
            return 0;
        }
        let written = net.write(&mut self.socket, slices).unwrap_or_else(|error| {
            // A broken link ends the session by way of the input, after the frames that did arrive.
            self.mute = error.kind() != ErrorKind::WouldBlock;
            0
        });
        self.sent_bytes += written as u64;
        stats.writes += 1;
        stats.bytes_out += written as u64;
        written
    }
}

/// Copies as much of `slices` as fits into `buffer`.
fn join<'a, 'b>(slices: impl Iterator<Item = &'a [u8]>, buffer: &'b mut [u8]) -> &'b [u8] {
    let mut filled = 0;
    for slice in slices {
        let count = slice.len().min(buffer.len() - filled);
        buffer[filled..filled + count].copy_from_slice(&slice[..count]);
        filled += count;
    }
    &buffer[..filled]
}
