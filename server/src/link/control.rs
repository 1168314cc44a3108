//! Answers control frames, and keeps a session's connection alive from one socket to the next.
//!
//! What is committed to a resumable client is kept until it is acknowledged. While `resume.replay_bytes_max` is
//! unacknowledged, or there is no socket, frames wait in the session's queue as they do behind a slow link.

use super::{Backlog, Connection, ConnectionId, Inbox, Links, Net, Owner, Progress, Watch};
use crate::protocol::Delivery;
use crate::protocol::Lane;
use crate::protocol::control::{self, ACK_EVERY_BYTES, Control, Replay, Token, VERSION};
use crate::{PlayerId, Reason};
use slotmap::{Key, KeyData};
use std::time::Duration;
use subtle::ConstantTimeEq;

/// The most of a kick's text that a close reason holds.
const TEXT_CHARS_MAX: usize = 1024;

/// The state of a connection whose client has sent a control frame.
#[derive(Default)]
pub(super) struct Dialogue {
    pub(super) resumable: bool,
    /// Its socket has gone, and it waits for another.
    pub(super) dropped: bool,
    packets: bool,
    token: Token,
    /// The token that it last resumed with, until the client shows that it has the new one.
    spent: Option<Token>,
    /// The count of its input, and that count when it was last told.
    received: u64,
    acknowledged: u64,
    replays: Vec<Replay>,
}

impl Dialogue {
    pub(super) fn memory(&self) -> usize {
        self.replays.iter().map(Replay::memory).sum()
    }

    /// Keeps frames that are being committed to the wire.
    #[inline]
    pub(super) fn record(&mut self, frames: &[u8], delivery: Delivery) {
        if let Some(count) = control::count_of(delivery, self.packets).filter(|_| self.resumable) {
            self.replays.resize_with(self.replays.len().max(count + 1), Replay::default);
            self.replays[count].push(frames);
        }
    }

    #[inline]
    pub(super) fn is_blocked(&self, replay_bytes_max: usize) -> bool {
        self.dropped || self.replays.iter().map(Replay::unacknowledged_bytes).sum::<usize>() >= replay_bytes_max
    }

    /// Nothing more will be sent again.
    pub(super) fn end(&mut self) {
        (self.resumable, self.replays) = (false, Vec::new());
    }

    fn admits(&self, token: Token, received: &[u64]) -> bool {
        let matches = |known: Token| bool::from(known.0.ct_eq(&token.0));
        let count = |index: usize| received.get(index).copied().unwrap_or(0);
        let covered = self.replays.iter().enumerate().all(|(index, replay)| replay.covers(count(index)));
        self.resumable && (matches(self.token) || self.spent.is_some_and(matches)) && covered
    }

    fn acknowledge(&mut self, counts: &[u64]) -> Result<(), control::Overcounted> {
        self.replays.iter_mut().zip(counts).try_for_each(|(replay, &count)| replay.acknowledge(count))
    }
}

/// The connection's id, so that no table is needed, and 128 secret bits.
fn new_token(id: ConnectionId) -> Token {
    let mut token = Token::default();
    let (number, secret) = token.0.split_at_mut(8);
    number.copy_from_slice(&id.data().as_ffi().to_be_bytes());
    getrandom::fill(secret).expect("the system has a source of secure random numbers");
    token
}

pub(super) fn close_frame(reason: &Reason) -> Vec<u8> {
    let text = reason.to_string().chars().take(TEXT_CHARS_MAX).collect();
    Control::Close { label: reason.label().into(), text }.frame()
}

impl<N: Net> Links<N> {
    /// Follows a read that took `counted` bytes of messages, and the frames in `Links::controls`.
    pub(super) fn converse(&mut self, id: ConnectionId, counted: u64, mut progress: Progress) -> Progress {
        let (mut leaving, heard) = (false, counted > 0 || !self.controls.is_empty());
        for control in std::mem::take(&mut self.controls) {
            leaving |= control == Control::Bye;
            match self.handle_control(id, control) {
                _ if self.owner(id).is_none_or(|owner| owner == Owner::Closing) => return Progress::Drained,
                Ok(()) => {}
                Err(reason) => progress = Progress::Ended(reason),
            }
        }
        let Some(Connection { dialogue: Some(dialogue), owner, .. }) = self.table.get_mut(id) else { return progress };
        dialogue.spent = dialogue.spent.filter(|_| !heard);
        dialogue.received += counted;
        dialogue.resumable &= !leaving;
        match *owner {
            _ if !dialogue.resumable => {}
            Owner::Session(_) if progress == Progress::Ended(Reason::Disconnected) => {
                self.drop_socket(id);
                return Progress::Drained;
            }
            _ if dialogue.received - dialogue.acknowledged >= ACK_EVERY_BYTES => self.send_ack(id, None),
            _ => {}
        }
        progress
    }

    fn handle_control(&mut self, id: ConnectionId, control: Control) -> Result<(), Reason> {
        let connection = &mut self.table[id];
        if connection.dialogue.is_none() {
            let (Control::Hello { version, .. } | Control::Resume { version, .. }) = control else {
                return Err(Reason::BadFrame);
            };
            let packets = N::carries_packets(&connection.socket);
            connection.dialogue = Some(Box::new(Dialogue { packets, ..Dialogue::default() }));
            (version == VERSION).then_some(()).ok_or(Reason::BadFrame)?;
        }
        match control {
            Control::Hello { resumable, .. } => {
                self.dialogue(id).resumable = resumable && self.settings.resume.enabled;
                self.welcome(id);
            }
            Control::Resume { token, received, .. } => self.resume(id, token, &received)?,
            Control::Ack(counts) => {
                let counted = self.recount(id, |it| it.dialogue.as_mut().map(|it| it.acknowledge(&counts)));
                counted.transpose().map_err(|_| Reason::BadFrame)?;
                self.drain(id);
            }
            Control::Ping(number) => {
                self.send_ack(id, Some(Control::Pong { number, now_micros: self.now.as_micros() as u64 }));
            }
            Control::Pong { .. } | Control::Bye => {}
            Control::Welcome { .. } | Control::Close { .. } => return Err(Reason::BadFrame),
        }
        Ok(())
    }

    fn dialogue(&mut self, id: ConnectionId) -> &mut Dialogue {
        self.table[id].dialogue.as_mut().expect("its client has sent a control frame")
    }

    fn welcome(&mut self, id: ConnectionId) {
        let (grace, dialogue) = (self.settings.resume.grace.as_millis(), self.dialogue(id));
        (dialogue.token, dialogue.acknowledged) = (new_token(id), dialogue.received);
        let grace_millis = if dialogue.resumable { grace.try_into().unwrap_or(u32::MAX) } else { 0 };
        let welcome = Control::Welcome { token: dialogue.token, grace_millis, received: dialogue.received };
        self.send_uncounted(id, [(&welcome.frame()[..], Delivery::RELIABLE)]);
    }

    /// Acknowledges whatever is new, in one write with `also`.
    fn send_ack(&mut self, id: ConnectionId, also: Option<Control>) {
        let dialogue = self.dialogue(id);
        let is_news =
            dialogue.resumable && std::mem::replace(&mut dialogue.acknowledged, dialogue.received) < dialogue.received;
        let controls = is_news.then(|| Control::Ack(vec![dialogue.received])).into_iter().chain(also);
        let frames: Vec<u8> = controls.flat_map(|control| control.frame()).collect();
        self.send_uncounted(id, [(&frames[..], Delivery::RELIABLE)]);
    }

    /// Moves the socket of a `new` connection to the session that `token` is for.
    fn resume(&mut self, new: ConnectionId, token: Token, received: &[u64]) -> Result<(), Reason> {
        let old = KeyData::from_ffi(u64::from_be_bytes(*token.0.first_chunk().expect("a token has 24 bytes"))).into();
        let packets = self.dialogue(new).packets;
        let admits = |it: &Dialogue| it.packets == packets && it.admits(token, received);
        let Some(&Connection { owner: Owner::Session(player), .. }) =
            self.table.get(old).filter(|old| old.dialogue.as_deref().is_some_and(admits))
        else {
            return Err(Reason::NotResumed);
        };
        self.drop_socket(old);
        let [from, to] = self.table.get_disjoint_mut([new, old]).expect("a login and a session are two connections");
        std::mem::swap(&mut from.socket, &mut to.socket);
        std::mem::swap(&mut from.address, &mut to.address);
        // The budget stays with the session, or resuming would renew it.
        (to.inbox.heard, to.inbox.readable) = (self.now, true);
        let watch = Watch { writable: false, ..to.watch };
        self.remove(new);
        self.evicted.push((new, Owner::Login, Reason::Disconnected));
        self.stats.resumes += 1;
        self.relinked.push((player, true));
        self.set_deadline(old, self.now + self.settings.resume.silence / 2);
        self.rewatch(old, watch);
        self.replay(old, token, received);
        Ok(())
    }

    fn replay(&mut self, id: ConnectionId, token: Token, received: &[u64]) {
        let lacking: Vec<_> = self.recount(id, |connection| {
            let dialogue = connection.dialogue.as_mut().expect("only a dialogue is resumed");
            (dialogue.dropped, dialogue.spent) = (false, Some(token));
            _ = dialogue.acknowledge(received);
            dialogue.replays.iter_mut().map(|replay| replay.frames().to_vec()).collect()
        });
        self.welcome(id);
        let lanes = (0..).map(|lane| Delivery::RELIABLE.in_lane(Lane(lane)));
        self.send_uncounted(id, lacking.iter().map(Vec::as_slice).zip(lanes));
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

    pub(crate) fn ping(&mut self, id: ConnectionId) {
        self.send_ack(id, Some(Control::Ping(0)));
    }

    /// The sessions that have lost their socket (`false`) or got a new one, in order.
    pub(crate) fn poll_relinked(&mut self) -> Vec<(PlayerId, bool)> {
        std::mem::take(&mut self.relinked)
    }
}
