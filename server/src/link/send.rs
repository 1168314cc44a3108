//! Writes to connections: straight from a tick's buffers if the socket takes it, and later if not.

use super::{Connection, ConnectionId, Flow, Links, Net, Owner, Watch};
use crate::config::Settings;
use crate::protocol::enet::Bytes;
use crate::protocol::{Delivery, frame};
use crate::{Reason, Stats};
use mapbound_scene::host::Parcel;
use std::io::{ErrorKind, IoSlice};

/// The most slices in one write. A parcel in more is copied together.
pub(crate) const SLICES_MAX: usize = 8;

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
        self.stats.bytes_offered += total as u64;
        let is_short = |flow: &mut Box<Flow>| !flow.queue.is_empty() || self.throttle.credit(flow, self.now) < total;
        if connection.is_blocked(&self.settings) || connection.flow.as_mut().is_some_and(is_short) {
            return self.enqueue(id, parcel.frames());
        } else if N::carries_packets(&connection.socket) {
            return self.send_parcel_as_packets(id, parcel, total);
        }
        // A link that takes all of a write would hold all of a huge tick, out of the queue's reach.
        let too_long = total > self.scratch.len() && N::is_layered(&connection.socket);
        let mut write = |slices: &[IoSlice]| connection.write_ahead(&mut self.net, &mut self.stats, slices);
        let written = if too_long {
            write(&[IoSlice::new(join(parcel.frames().map(|(frame, _)| frame), &mut self.scratch))])
        } else if count == 1 || (count <= SLICES_MAX && total > COPY_BYTES_MAX) {
            write(&slices[..count])
        } else {
            let joined = join(parcel.slices(), &mut self.scratch);
            write(&[IoSlice::new(joined)])
        };
        if written < total {
            return self.keep_rest(id, parcel, written);
        }
        connection.flow.iter_mut().for_each(|flow| self.throttle.spend(flow, total));
        let busy = self.net.is_busy(&connection.socket);
        if connection.dialogue.is_some() {
            self.recount(id, |connection| {
                parcel.slices().for_each(|frames| connection.record(frames, Delivery::RELIABLE))
            });
        }
        if busy {
            self.watch_backlog(id);
            self.limit_backlogs();
        }
    }

    /// Commits the rest of the frame that the socket took a part of, and queues those after it.
    #[cold]
    fn keep_rest(&mut self, id: ConnectionId, parcel: Parcel, written: usize) {
        let (connection, mut frames, mut committed) = (&mut self.table[id], parcel.frames(), 0);
        self.stats.backlog_bytes -= connection.output_memory();
        while committed < written
            && let Some((frame, delivery)) = frames.next()
        {
            connection.record(frame, delivery);
            connection.backlog.extend(frame.get(written - committed..).unwrap_or_default());
            committed += frame.len();
        }
        self.stats.backlog_bytes += connection.output_memory();
        connection.flow.iter_mut().for_each(|flow| self.throttle.spend(flow, committed));
        self.enqueue(id, frames);
    }

    /// Sends whole frames to a connection that has no session, and so no throttle.
    pub(crate) fn send(&mut self, id: ConnectionId, frames: &[u8]) {
        let Some(connection) = self.table.get_mut(id).filter(|it| it.is_heard() && !frames.is_empty()) else { return };
        if N::carries_packets(&connection.socket) || connection.dialogue.is_some() {
            self.recount(id, |connection| connection.record(frames, Delivery::RELIABLE));
            return self.send_uncounted(id, [(frames, Delivery::RELIABLE)]);
        }
        let rest = &frames[connection.write_ahead(&mut self.net, &mut self.stats, &[IoSlice::new(frames)])..];
        if !rest.is_empty() || self.net.is_busy(&connection.socket) {
            self.send_uncounted(id, [(rest, Delivery::RELIABLE)]);
        }
    }

    /// Commits bytes that pass the throttle and are not kept for a resume, unless the client is too far behind.
    pub(super) fn send_uncounted<'a>(
        &mut self,
        id: ConnectionId,
        runs: impl IntoIterator<Item = (&'a [u8], Delivery)>,
    ) {
        let Some(connection) = self.table.get(id).filter(|it| it.is_heard()) else { return };
        let Settings { linda, limits, .. } = &self.settings;
        let bytes_max =
            if connection.owner == Owner::Linda { linda.backlog_bytes_max } else { limits.backlog_bytes_max };
        // What is sent again after a resume is all in the backlog, and has a bound of its own.
        let bytes_max = bytes_max + connection.dialogue.as_ref().map_or(0, |it| it.unacknowledged_bytes());
        if connection.backlog.len() + self.net.memory_of(&connection.socket).output >= bytes_max {
            return self.evict(id, Reason::SlowReader);
        }
        let writes = connection.dialogue.is_some() && connection.backlog.is_empty();
        self.commit_runs(id, runs);
        if writes {
            self.write_backlog(id);
        }
        self.watch_backlog(id);
        self.limit_backlogs();
    }

    /// Gives runs of frames to the link, or to its backlog, however busy it is.
    pub(super) fn commit_runs<'a>(&mut self, id: ConnectionId, runs: impl IntoIterator<Item = (&'a [u8], Delivery)>) {
        if N::carries_packets(&self.table[id].socket) {
            let mut frames =
                runs.into_iter().flat_map(|(run, delivery)| frame::each(run).map(move |it| (it, delivery)));
            let sent = self.net.send_packets(&mut self.table[id].socket, &mut frames, true, Bytes::copy_from_slice);
            self.stats.bytes_out += sent as u64;
        } else if !self.table[id].mute {
            self.recount(id, |connection| runs.into_iter().for_each(|(run, _)| connection.backlog.extend(run)));
        }
    }

    /// Makes a change to what a connection holds for output, and counts its memory.
    #[inline]
    pub(super) fn recount<T>(&mut self, id: ConnectionId, change: impl FnOnce(&mut Connection<N::Socket>) -> T) -> T {
        let connection = &mut self.table[id];
        let (before, outcome) = (connection.output_memory(), change(connection));
        self.stats.backlog_bytes = self.stats.backlog_bytes + connection.output_memory() - before;
        outcome
    }

    pub(crate) fn sent_bytes(&self, id: ConnectionId) -> u64 {
        self.table[id].sent_bytes
    }

    #[inline]
    pub(crate) fn is_heard(&self, id: ConnectionId) -> bool {
        self.table[id].is_heard()
    }

    /// Whether the link is still busy with what has been committed to it.
    pub(crate) fn is_backlogged(&self, id: ConnectionId) -> bool {
        self.table.get(id).is_some_and(|it| !it.backlog.is_empty() || self.net.is_busy(&it.socket))
    }

    /// Whether nothing more should be committed for now.
    pub(super) fn is_held(&self, id: ConnectionId) -> bool {
        self.is_backlogged(id) || self.table.get(id).is_some_and(|it| it.is_blocked(&self.settings))
    }

    /// Writes as much of what is waiting as the socket takes.
    pub(super) fn flush(&mut self, id: ConnectionId) {
        let Some(Connection { owner, deadline, socket, .. }) = self.table.get_mut(id) else { return };
        // A Linda client that has been answered has a deadline only while it is being closed.
        let ending = *owner == Owner::Closing || (*owner == Owner::Linda && self.deadlines.contains(&(*deadline, id)));
        let progress = N::carries_packets(socket) || self.net.flush(socket) | (self.write_backlog(id) > 0);
        if progress && ending && !self.stopping {
            self.set_deadline(id, self.now + self.settings.net.close_timeout);
        }
        self.drain(id);
        self.watch_backlog(id);
    }

    /// Writes once, and tells how much was taken. A broken link loses all that was waiting for it.
    pub(super) fn write_backlog(&mut self, id: ConnectionId) -> usize {
        let Some(connection) = self.table.get_mut(id).filter(|it| !it.backlog.is_empty()) else { return 0 };
        self.stats.backlog_bytes -= connection.output_memory();
        let mut backlog = std::mem::take(&mut connection.backlog);
        let slices = backlog.slices();
        let written =
            connection.write_ahead(&mut self.net, &mut self.stats, &slices[..1 + usize::from(!slices[1].is_empty())]);
        backlog.consume(written);
        if connection.mute {
            connection.flow = None
        } else {
            connection.backlog = backlog
        }
        self.stats.backlog_bytes += connection.output_memory();
        written
    }

    /// Asks to be woken for room to write, only while there is a backlog.
    pub(super) fn watch_backlog(&mut self, id: ConnectionId) {
        let Some(Connection { watch, .. }) = self.table.get(id) else { return };
        if watch.writable != self.is_backlogged(id) {
            self.rewatch(id, Watch { writable: !watch.writable, ..*watch });
        }
    }
}

impl<S> Connection<S> {
    /// The memory of what waits to be written.
    pub(super) fn output_memory(&self) -> usize {
        self.backlog.memory()
            + self.flow.as_ref().map_or(0, |flow| flow.queue.memory())
            + self.dialogue.as_ref().map_or(0, |it| it.memory())
    }

    #[inline]
    pub(super) fn record(&mut self, frames: &[u8], delivery: Delivery) {
        self.dialogue.iter_mut().for_each(|dialogue| dialogue.record(frames, delivery));
    }

    /// Whether it waits for its client to acknowledge, or to come back.
    #[inline]
    fn is_blocked(&self, settings: &Settings) -> bool {
        self.dialogue.as_ref().is_some_and(|dialogue| dialogue.is_blocked(settings.resume.replay_bytes_max))
    }

    pub(super) fn is_heard(&self) -> bool {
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
            // One that can resume loses nothing meanwhile.
            self.mute = error.kind() != ErrorKind::WouldBlock && !self.dialogue.as_ref().is_some_and(|it| it.resumable);
            0
        });
        self.sent_bytes += written as u64;
        stats.writes += 1;
        stats.bytes_out += written as u64;
        written
    }
}

/// Copies as many of `slices` as fit into `buffer`. If the first does not, it is that one alone.
fn join<'a>(slices: impl Iterator<Item = &'a [u8]>, buffer: &'a mut [u8]) -> &'a [u8] {
    let mut filled = 0;
    for slice in slices {
        match buffer.get_mut(filled..filled + slice.len()) {
            Some(room) => room.copy_from_slice(slice),
            None if filled == 0 => return slice,
            None => break,
        }
        filled += slice.len();
    }
    &buffer[..filled]
}
