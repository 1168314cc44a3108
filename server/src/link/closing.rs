//! Closes connections without losing their last words.
//!
//! Closing a socket that has unread input resets it, and a reset can destroy what the client has not read yet. So
//! a connection writes out its backlog, ends its stream, and discards input until the client closes too or a
//! deadline passes.

use super::{Backlog, Connection, ConnectionId, Inbox, Links, Net, Owner, Watch};
use crate::Reason;
use crate::protocol::linda::{Op, Packet};
use crate::protocol::{Delivery, frame};
use std::io::ErrorKind;
use std::time::Duration;

/// How many refused connections may linger beyond the connection limit. Further ones get a single write.
pub(super) const REFUSED_MAX: usize = 128;

/// How many reads one visit spends on discarding input, so that a flood cannot hold the reactor.
const DISCARD_READS_MAX: usize = 4;

/// How long a stopping shard waits for a client to close, once all its output is with the kernel.
const STOPPING_LINGER: Duration = Duration::from_millis(500);

impl<N: Net> Links<N> {
    /// Closes for one of [`Reason::FIXED`], or with no farewell for any other.
    pub(crate) fn close(&mut self, id: ConnectionId, reason: &Reason) {
        let over_limit = self.over_limit(id).filter(|_| *reason == Reason::LoginTimeout);
        let reason = over_limit.as_ref().unwrap_or(reason);
        let farewell = self.farewells.iter().find(|fixed| fixed.0 == reason).map(|fixed| fixed.1.clone());
        self.close_with(id, reason, &farewell.unwrap_or_default());
    }

    /// Closes a Linda client, and writes none of its backlog. If it has none, it is told the reason.
    pub(crate) fn close_linda(&mut self, id: ConnectionId, reason: &Reason) {
        let connection = &mut self.table[id];
        self.net.note_close(&mut connection.socket, reason);
        if connection.mute || !connection.backlog.is_empty() || *reason == Reason::Disconnected {
            self.record(id, Owner::Linda, reason);
            return self.remove(id);
        }
        let (mut farewell, mut text) = (Vec::new(), reason.to_string());
        if *reason == Reason::BadFrame {
            text += &format!("; `linda.frame_bytes_max` is {}", self.settings.linda.frame_bytes_max);
        }
        _ = frame::write(&mut farewell, Packet { id: 0, seq: 0, op: Op::Error(&text) });
        self.close_with(id, reason, &farewell);
    }

    /// Closes once everything sent so far, and then `farewell`, has been written. Only the first reason counts.
    pub(crate) fn close_with(&mut self, id: ConnectionId, reason: &Reason, farewell: &[u8]) {
        if self.owner(id).is_none_or(|owner| owner == Owner::Closing) {
            return;
        }
        self.recount(id, |connection| connection.dialogue.iter_mut().for_each(|dialogue| dialogue.end()));
        // Last words do not wait for the rate, and are not charged to the shard's, which would silence the others.
        self.commit(id, usize::MAX);
        let told = self.table[id].dialogue.as_ref().filter(|_| !matches!(reason, Reason::Disconnected | Reason::Moved));
        let close = told.map_or_default(|_| super::control::close_frame(reason));
        self.commit_runs(id, [farewell, &close].map(|frames| (frames, Delivery::RELIABLE)));
        let done = self.is_dropped(id) || (*reason == Reason::Disconnected && !self.is_backlogged(id));
        let connection = &mut self.table[id];
        connection.flow = None;
        let owner = std::mem::replace(&mut connection.owner, Owner::Closing);
        self.net.note_close(&mut connection.socket, reason);
        self.stats.inbox_bytes -= connection.inbox.memory();
        connection.inbox.discard();
        self.record(id, owner, reason);
        if done {
            return self.remove(id);
        }
        self.set_deadline(id, self.now + self.settings.net.close_timeout);
        self.rewatch(id, Watch::default());
        self.flush(id);
        self.linger(id);
    }

    /// From now on, closing connections get only as long as it takes to hand their output to the kernel.
    pub(crate) fn stop(&mut self) {
        self.stopping = true;
        let said_all = |(id, it): (_, &Connection<_>)| (it.owner == Owner::Closing && it.mute).then_some(id);
        for id in self.table.iter().filter_map(said_all).collect::<Vec<_>>() {
            self.set_deadline(id, self.now + STOPPING_LINGER);
        }
    }

    pub(super) fn refuse(&mut self, id: ConnectionId, reason: &Reason) {
        if self.table[id].owner == Owner::Linda {
            self.close_linda(id, reason)
        } else {
            self.close(id, reason)
        }
        if self.table.len() - self.admitted > REFUSED_MAX {
            self.remove(id);
        }
    }

    /// Closes now, giving up what is waiting, and leaves word for the owner.
    pub(super) fn evict(&mut self, id: ConnectionId, reason: Reason) {
        let connection = &mut self.table[id];
        let owner = connection.owner;
        self.stats.backlog_bytes -= connection.output_memory();
        connection.flow = None;
        // Only a session's backlog is sure to be small. Another's cannot be cut, since it may end anywhere in a frame.
        if owner == Owner::Linda || (owner == Owner::Login && !connection.backlog.is_empty()) {
            self.stats.inbox_bytes -= connection.inbox.memory();
            (connection.inbox, connection.backlog, connection.mute) = (Inbox::default(), Backlog::default(), true);
        }
        self.stats.backlog_bytes += connection.output_memory();
        match owner {
            Owner::Closing => return self.remove(id),
            Owner::Linda => {}
            Owner::Login | Owner::Session(_) => self.close(id, &reason),
        }
        self.evicted.push((id, owner, reason));
    }

    /// Takes a closing connection as far as it can go for now.
    pub(super) fn linger(&mut self, id: ConnectionId) {
        let Some(connection) = self.table.get_mut(id) else { return };
        if connection.backlog.is_empty() && !connection.mute && self.net.finish(&mut connection.socket) {
            connection.mute = true;
            if self.stopping {
                self.set_deadline(id, self.now + STOPPING_LINGER);
            }
        }
        self.watch_backlog(id);
        let connection = &mut self.table[id];
        if connection.postponed {
            return;
        }
        for _ in 0..DISCARD_READS_MAX {
            match self.net.read(&mut connection.socket, &mut self.scratch) {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Ok(0) | Err(_) if connection.mute => return self.remove(id),
                Ok(0) | Err(_) => return,
            }
        }
        self.postpone(id);
    }

    fn record(&mut self, id: ConnectionId, owner: Owner, reason: &Reason) {
        let (label, address) = (reason.label(), self.table[id].address);
        *self.stats.closed.entry(label).or_default() += 1;
        if matches!(reason, Reason::Disconnected | Reason::Moved | Reason::Shutdown) {
            return tracing::debug!(%address, reason = label, "closed a connection");
        }
        if let Some(suppressed) = self.closes_logged.entry(label).or_default().admit(self.now) {
            let (detail, setting) = (reason.to_string(), setting_behind(owner, reason));
            tracing::info!(%address, reason = label, ?detail, setting, suppressed, "closed a connection");
        }
    }
}

/// The setting that an operator would change to stop closes for `reason`.
fn setting_behind(owner: Owner, reason: &Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::BadFrame if owner == Owner::Linda => "linda.frame_bytes_max",
        Reason::SlowReader if owner == Owner::Linda => "linda.backlog_bytes_max",
        Reason::BadFrame => "limits.frame_bytes_max",
        Reason::Idle => "net.idle_timeout",
        Reason::LoginTimeout => "login.timeout",
        Reason::MapFull => "maps.*.players_max",
        Reason::ShardFull => "limits.connections_max",
        Reason::AddressFull => "limits.connections_per_address_max",
        Reason::SlowReader => "limits.backlog_bytes_max",
        Reason::OutOfMemory => "limits.inbox_total_bytes_max, limits.backlog_total_bytes_max",
        Reason::ShutOut => "limits.panics_per_client_max",
        _ => return None,
    })
}
