//! Keeps a session's connection alive from one socket to the next.
//!
//! What is committed to a resumable client is kept until it is acknowledged. While `resume.replay_bytes_max` is
//! unacknowledged, or there is no socket, frames wait in the session's queue as they do behind a slow link.

use super::dialogue::{self, Dialogue};
use super::{Backlog, Connection, ConnectionId, Inbox, Links, Net, Owner, Watch};
use crate::protocol::control::Token;
use crate::protocol::{Delivery, Lane};
use crate::{PlayerId, Reason};
use std::time::Duration;

/// How fast a session may be sent things again, with a second's worth at once. A resume costs its client a few bytes.
const REPLAY_BYTES_PER_SEC: f64 = 4.0 * 1024.0 * 1024.0;

impl<N: Net> Links<N> {
    /// Moves the socket of a `new` connection to the session that `token` is for.
    pub(super) fn resume(&mut self, new: ConnectionId, token: Token, received: &[u64]) -> Result<(), Reason> {
        let (old, packets) = (dialogue::named_by(token), self.dialogue(new).packets);
        let admits = |it: &Dialogue| it.packets == packets && it.admits(token, received);
        let Some(&Connection { owner: Owner::Session(player), .. }) =
            self.table.get(old).filter(|old| old.dialogue.as_deref().is_some_and(admits))
        else {
            return Err(Reason::NotResumed);
        };
        self.evicted.push((new, Owner::Login, Reason::Disconnected));
        if self.now + Duration::from_secs(1) < self.dialogue(old).replayed_until {
            // To the client this is one more drop, so it tries again.
            self.remove(new);
            return Ok(());
        }
        self.drop_socket(old);
        self.move_socket(new, old);
        self.stats.resumes += 1;
        self.relinked.push((player, true));
        self.replay(old, token, received);
        Ok(())
    }

    fn move_socket(&mut self, new: ConnectionId, old: ConnectionId) {
        let [from, to] = self.table.get_disjoint_mut([new, old]).expect("a login and a session are two connections");
        std::mem::swap(&mut from.socket, &mut to.socket);
        // An address that is full gets no further place, so the session keeps the one that it has.
        if from.admitted {
            std::mem::swap(&mut from.address, &mut to.address);
        }
        // The budget stays with the session, or resuming would renew it.
        (to.inbox.heard, to.inbox.readable) = (self.now, true);
        let watch = Watch { writable: false, ..to.watch };
        self.remove(new);
        self.set_deadline(old, self.now + self.settings.resume.silence / 2);
        self.rewatch(old, watch);
    }

    /// Sends Welcome, and what the client lacks.
    fn replay(&mut self, id: ConnectionId, token: Token, received: &[u64]) {
        if !self.table.contains_key(id) {
            return;
        }
        let now = self.now;
        let lacking: Vec<_> = self.recount(id, |connection| {
            let dialogue = connection.dialogue.as_mut().expect("only a dialogue is resumed");
            // This may be an attempt that the client gave up, arriving late. The token that it has since got must last.
            if dialogue.spent.replace(token) != Some(token) {
                dialogue.token = dialogue::new_token(id);
            }
            dialogue.dropped = false;
            _ = dialogue.acknowledge(received);
            let cost = Duration::from_secs_f64(dialogue.unacknowledged_bytes() as f64 / REPLAY_BYTES_PER_SEC);
            dialogue.replayed_until = dialogue.replayed_until.max(now) + cost;
            dialogue.replays.iter_mut().map(|replay| replay.frames().to_vec()).collect()
        });
        let (welcome, lanes) = (self.welcome(id), (0..).map(|lane| Delivery::RELIABLE.in_lane(Lane(lane))));
        let runs = lacking.iter().map(Vec::as_slice).zip(lanes);
        self.send_uncounted(id, [(&welcome[..], Delivery::RELIABLE)].into_iter().chain(runs));
        self.drain(id);
    }

    /// Closes the socket of a resumable session, and starts its grace. What the socket had not taken, or not given
    /// in whole frames, is sent again later.
    pub(crate) fn drop_socket(&mut self, id: ConnectionId) {
        let Owner::Session(player) = self.table[id].owner else { return };
        if std::mem::replace(&mut self.dialogue(id).dropped, true) {
            return;
        }
        let (socket, held) = self.recount(id, |connection| {
            let (socket, held) = (std::mem::replace(&mut connection.socket, N::vacant()), connection.inbox.memory());
            (connection.backlog, connection.inbox) = (Backlog::default(), Inbox::after(&connection.inbox));
            (socket, held)
        });
        self.stats.inbox_bytes -= held;
        self.net.close(socket);
        self.stats.drops += 1;
        self.relinked.push((player, false));
        self.set_deadline(id, self.now + self.settings.resume.grace);
    }

    pub(crate) fn is_dropped(&self, id: ConnectionId) -> bool {
        self.table.get(id).and_then(|it| it.dialogue.as_ref()).is_some_and(|dialogue| dialogue.dropped)
    }

    /// For a resumable session: how long a silence drops its socket.
    pub(crate) fn silence_allowed(&self, id: ConnectionId) -> Option<Duration> {
        self.table.get(id)?.dialogue.as_ref().filter(|it| it.resumable).map(|_| self.settings.resume.silence)
    }

    /// The sessions that have lost their socket (`false`) or got a new one, in order.
    pub(crate) fn poll_relinked(&mut self) -> Vec<(PlayerId, bool)> {
        std::mem::take(&mut self.relinked)
    }
}
