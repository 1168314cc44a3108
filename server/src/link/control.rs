//! Answers control frames, whose rules are in `docs/resume.md`.

use super::dialogue::{Dialogue, new_token};
use super::{Connection, ConnectionId, Links, Net, Owner, Progress};
use crate::Reason;
use crate::protocol::Delivery;
use crate::protocol::control::{ACK_EVERY_BYTES, Control, Token, VERSION};
use std::time::Duration;

/// How often a login is pinged. Its client's own pings may wait unread behind a message, for as long as a queue lasts.
const LOGIN_PING_EVERY: Duration = Duration::from_secs(3);

/// The most of a kick's text that a close reason holds.
const TEXT_CHARS_MAX: usize = 1024;

pub(super) fn close_frame(reason: &Reason) -> Vec<u8> {
    let text = reason.to_string().chars().take(TEXT_CHARS_MAX).collect();
    Control::Close { label: reason.label().into(), text }.frame()
}

impl<N: Net> Links<N> {
    /// Follows a read that took `counted` bytes of messages, and the frames in `Links::controls`.
    pub(super) fn converse(&mut self, id: ConnectionId, counted: u64, mut progress: Progress) -> Progress {
        let Connection { socket, dialogue, .. } = &mut self.table[id];
        let (packets, heard) = (N::carries_packets(socket), counted > 0 || !self.controls.is_empty());
        let dialogue = dialogue.get_or_insert_with(|| Box::new(Dialogue { packets, ..Dialogue::default() }));
        dialogue.spent.take_if(|_| heard);
        dialogue.received += counted;
        for control in std::mem::take(&mut self.controls) {
            match self.handle_control(id, control) {
                _ if self.owner(id).is_none_or(|owner| owner == Owner::Closing) => return Progress::Drained,
                Ok(()) => {}
                Err(reason) => return Progress::Ended(reason),
            }
        }
        let (owner, dialogue) = (self.table[id].owner, self.dialogue(id));
        match owner {
            // Without a socket an Ack would stay in the backlog, and on ENet nothing would ever write it.
            _ if !dialogue.resumable || dialogue.dropped => {}
            Owner::Session(_) if progress == Progress::Ended(Reason::Disconnected) => {
                self.drop_socket(id);
                progress = Progress::Drained;
            }
            _ if dialogue.received - dialogue.acknowledged >= ACK_EVERY_BYTES => self.send_ack(id, None),
            _ => {}
        }
        progress
    }

    /// The inbox has checked that it is in its place.
    fn handle_control(&mut self, id: ConnectionId, control: Control) -> Result<(), Reason> {
        match control {
            Control::Hello { version: VERSION, resumable } => self.greet(id, resumable)?,
            Control::Arrive { version: VERSION, ticket } => {
                self.dialogue(id).ticket = Some(Box::new(ticket));
                self.greet(id, true)?;
            }
            Control::Resume { version: VERSION, token, received } => self.resume(id, token, &received)?,
            Control::Ack(counts) => self.handle_ack(id, &counts)?,
            // A quiet client sends nothing else, so these also free the room that its last burst took.
            Control::Ping(number) => {
                self.send_ack(id, Some(Control::Pong { number, now_micros: self.now.as_micros() as u64 }));
                self.handle_ack(id, &[])?;
            }
            Control::Pong { .. } => self.handle_ack(id, &[])?,
            Control::Bye => self.dialogue(id).resumable = false,
            _ => return Err(Reason::BadFrame),
        }
        Ok(())
    }

    fn greet(&mut self, id: ConnectionId, resumable: bool) -> Result<(), Reason> {
        self.over_limit(id).map_or(Ok(()), Err)?;
        let resumable = resumable && self.settings.resume.enabled;
        self.expects_resumes |= resumable;
        let dialogue = self.dialogue(id);
        (dialogue.resumable, dialogue.token) = (resumable, new_token(id));
        let welcome = self.welcome(id);
        self.send_uncounted(id, [(&welcome[..], Delivery::RELIABLE)]);
        self.login_pings.push_back((self.now + LOGIN_PING_EVERY, id));
        Ok(())
    }

    pub(crate) fn take_ticket(&mut self, id: ConnectionId) -> Option<Token> {
        self.table.get_mut(id)?.dialogue.as_mut()?.ticket.take().map(|ticket| *ticket)
    }

    /// Whether its client goes to another shard by itself.
    pub(crate) fn follows_redirects(&self, id: ConnectionId) -> bool {
        self.table.get(id).is_some_and(|connection| connection.dialogue.is_some())
    }

    /// Sends a client to another shard, with `worded` if it is a plain one.
    pub(crate) fn redirect(&mut self, id: ConnectionId, ticket: Token, addresses: Vec<String>, worded: Vec<u8>) {
        let received = self.table.get(id).and_then(|it| it.dialogue.as_ref()).map(|dialogue| dialogue.received);
        let frames = received.map_or(worded, |received| Control::Redirect { ticket, received, addresses }.frame());
        self.close_with(id, &Reason::Moved, &frames);
    }

    pub(super) fn ping_logins(&mut self) {
        while let Some((_, id)) = self.login_pings.pop_front_if(|first| first.0 <= self.now) {
            if self.owner(id) == Some(Owner::Login) {
                self.login_pings.push_back((self.now + LOGIN_PING_EVERY, id));
                self.ping(id);
            }
        }
    }

    fn handle_ack(&mut self, id: ConnectionId, counts: &[u64]) -> Result<(), Reason> {
        if !self.table.contains_key(id) {
            return Ok(());
        }
        let counted = self.recount(id, |it| it.dialogue.as_mut().map(|it| it.acknowledge(counts)));
        counted.transpose().map_err(|_| Reason::BadFrame)?;
        self.drain(id);
        Ok(())
    }

    pub(super) fn dialogue(&mut self, id: ConnectionId) -> &mut Dialogue {
        self.table[id].dialogue.as_mut().expect("its client has sent a control frame")
    }

    /// The frame, which also acknowledges.
    pub(super) fn welcome(&mut self, id: ConnectionId) -> Vec<u8> {
        let (grace, dialogue) = (self.settings.resume.grace.as_millis(), self.dialogue(id));
        dialogue.acknowledged = dialogue.received;
        let grace_millis = if dialogue.resumable { grace.try_into().unwrap_or(u32::MAX) } else { 0 };
        Control::Welcome { token: dialogue.token, grace_millis, received: dialogue.received }.frame()
    }

    pub(crate) fn ping(&mut self, id: ConnectionId) {
        self.send_ack(id, Some(Control::Ping(0)));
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
}
