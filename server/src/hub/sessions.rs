//! The table of sessions: where each player is, and which connection is theirs.
//!
//! Only a map ends a session, so that every enter has its leave. The hub asks it to, and frees the slot when the
//! map reports that it has.

use super::Hub;
use super::claims::Holder;
use super::maps::{MapKey, Maps};
use super::topics::Topic;
use crate::link::{ConnectionId, Net, Owner, Progress};
use crate::login::{Baggage, Claim};
use crate::{PlayerId, Reason};
use mapbound_scene::host::{Arrival, Body, Ended, Letter, Luggage, Notice, Record, Sealed};
use rustc_hash::FxHashMap;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Session {
    /// It may have closed already.
    pub(super) connection: ConnectionId,
    pub(super) map: MapKey,
    /// It is among its map's readers.
    listed: bool,
    /// Its map holds as much of its input as it should.
    paused: bool,
    /// How much of it has been read all the same, since then.
    overread_bytes: u32,
    /// The map has been asked to end it, so its input is no longer read.
    ending: Option<Box<Reason>>,
    pub(super) claims: Arc<[Claim]>,
    pub(super) topics: Box<[Topic]>,
    /// Where its client connected from, for when the connection has gone.
    pub(super) address: IpAddr,
}

#[derive(Default)]
pub(super) struct Sessions {
    live: SlotMap<DefaultKey, Session>,
    pub(super) leavers: FxHashMap<PlayerId, Leaver>,
}

/// A session that has ended. Its jobs may be saving it, so nobody else can have its claims yet.
pub(super) struct Leaver {
    claims: Arc<[Claim]>,
    /// Logins that wait for them.
    pub(super) rivals: Vec<ConnectionId>,
    /// The login that takes its player to another shard, and gets them first.
    pub(super) successor: Option<ConnectionId>,
}

fn key(player: PlayerId) -> DefaultKey {
    KeyData::from_ffi(player.to_bits()).into()
}

impl Sessions {
    /// `None` once the session has ended, which is normal across threads.
    #[inline]
    pub(super) fn get(&self, player: PlayerId) -> Option<&Session> {
        self.live.get(key(player))
    }

    pub(super) fn get_mut(&mut self, player: PlayerId) -> Option<&mut Session> {
        self.live.get_mut(key(player))
    }

    pub(super) fn set_paused(&mut self, player: PlayerId, paused: bool, maps: &mut Maps) {
        if let Some(session) = self.get_mut(player) {
            (session.paused, session.overread_bytes) = (paused, 0);
            self.mark_readable(player, maps);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (PlayerId, &Session)> {
        self.live.iter().map(|(slot, session)| (PlayerId::from_bits(slot.data().as_ffi()), session))
    }

    pub(super) fn character_names(&self) -> impl Iterator<Item = &crate::Name> {
        let stored = self.live.values().filter(|it| it.claims.iter().any(|claim| matches!(claim, Claim::Account(_))));
        stored
            .flat_map(|it| it.claims.iter())
            .filter_map(|claim| if let Claim::Name(name) = claim { Some(name) } else { None })
    }

    pub(super) fn len(&self) -> usize {
        self.live.len()
    }

    /// Has the player's input read before the next tick of its map.
    #[inline]
    pub(super) fn mark_readable(&mut self, player: PlayerId, maps: &mut Maps) {
        if let Some(session) = self.live.get_mut(key(player))
            && !std::mem::replace(&mut session.listed, true)
        {
            maps.slots[session.map].readers.push(player);
        }
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn start_session(
        &mut self,
        connection: ConnectionId,
        map: MapKey,
        claims: Vec<Claim>,
        (state, record): (Sealed, Option<Box<Record>>),
        baggage: Option<Baggage>,
    ) {
        let (address, claims) = (self.links.address(connection), claims.into());
        let (listed, paused, overread_bytes, ending, topics) = Default::default();
        let session = Session { connection, map, listed, paused, overread_bytes, ending, claims, topics, address };
        let slot = self.sessions.live.insert(session);
        let id = PlayerId::from_bits(slot.data().as_ffi());
        let claims = self.sessions.live[slot].claims.clone();
        self.claims.held.extend(claims.iter().map(|claim| (claim.clone(), Holder::Session(id))));
        self.maps.slots[map].stats.players += 1;
        let luggage = baggage.as_ref().map(|baggage| Box::new(Luggage::of_input(baggage.input.to_vec())));
        self.maps.notify(map, Notice::Arrive(Arrival { id, state, claims, record, luggage }), self.links.now);
        self.sessions.mark_readable(id, &mut self.maps);
        let patience =
            self.links.silence_allowed(connection).map_or(self.settings.net.idle_timeout, |silence| silence / 2);
        self.links.set_deadline(connection, self.now() + patience);
        self.links.assign(connection, id, self.maps.slots[map].phase);
        self.set_rate(id, None);
        baggage.into_iter().for_each(|baggage| self.unpack(id, &baggage.topics));
    }

    pub(super) fn set_rate(&mut self, player: PlayerId, bytes_per_sec: Option<usize>) {
        if let Some(session) = self.sessions.get(player) {
            self.links.set_rate(session.connection, bytes_per_sec);
            self.note_throttling(player);
        }
    }

    /// Has the player's map told of its room before each tick, if it is throttled.
    #[inline]
    pub(super) fn note_throttling(&mut self, player: PlayerId) {
        if let Some(session) = self.sessions.get(player).filter(|session| self.links.is_throttled(session.connection)) {
            self.maps.slots[session.map].throttled.insert(player);
        }
    }

    pub(super) fn move_session(&mut self, player: PlayerId, to: MapKey) {
        let session = self.sessions.get_mut(player).expect("a traveller has a session");
        self.maps.slots[std::mem::replace(&mut session.map, to)].stats.players -= 1;
        let slot = &mut self.maps.slots[to];
        slot.stats.players += 1;
        if session.listed {
            slot.readers.push(player);
        }
        if self.links.owner(session.connection) == Some(Owner::Session(player)) {
            self.links.assign(session.connection, player, slot.phase);
        }
        self.note_throttling(player);
    }

    /// Moves what a listed player has sent into the input of `map`, within the player's budget.
    #[inline]
    pub(super) fn read_session(&mut self, player: PlayerId, map: MapKey) {
        let Some(session @ Session { ending: None, .. }) = self.sessions.live.get_mut(key(player)) else { return };
        if session.map != map {
            return;
        }
        session.listed = false;
        // Once the client has gone, what is left is read, so that the map finds the end behind it.
        if session.paused && !self.links.has_hung_up(session.connection) {
            return;
        }
        // One that resumes could go again and again. It still has what is not read.
        if session.overread_bytes as usize >= self.settings.limits.inbox_bytes_max
            && self.links.silence_allowed(session.connection).is_some()
        {
            return self.links.drop_socket(session.connection);
        }
        let (connection, input) = (session.connection, &mut self.maps.slots[map].pending);
        let take = |frames: &[u8]| {
            if session.paused {
                session.overread_bytes = session.overread_bytes.saturating_add(frames.len() as u32);
            }
            input.push_frames(player, frames);
        };
        match self.links.read(connection, usize::MAX, take) {
            Progress::Drained => {}
            Progress::Paused => self.sessions.mark_readable(player, &mut self.maps),
            Progress::Ended(reason) => self.end_session(player, reason),
        }
    }

    /// Moves what a player has sent so far into the input of its map, without waiting for the tick.
    pub(super) fn read_last_input(&mut self, player: PlayerId) {
        if let Some(&Session { connection, map, ending: None, .. }) = self.sessions.get(player)
            && self.links.owner(connection) == Some(Owner::Session(player))
        {
            self.links.peek(connection);
            self.read_session(player, map);
        }
    }

    /// Asks the player's map to end the session, after the messages that it already has.
    pub(super) fn end_session(&mut self, player: PlayerId, reason: Reason) {
        let Some(session @ Session { ending: None, .. }) = self.sessions.live.get_mut(key(player)) else { return };
        session.ending = Some(Box::new(reason.clone()));
        let (connection, map, now) = (session.connection, session.map, self.links.now);
        // A client that has only shut its sending side still waits for its answers.
        let net = &self.settings.net;
        let grace = if reason == Reason::Disconnected { net.idle_timeout } else { net.flush_interval };
        self.maps.notify(map, Notice::Letter(Letter { to: Some(player), body: Body::End(reason), asker: None }), now);
        if self.links.owner(connection) == Some(Owner::Session(player)) {
            // If the map stalls, the connection is closed without it.
            self.links.set_deadline(connection, self.maps.slots[map].timing.next_flush().max(now) + grace);
        }
    }

    /// Ends a session that a reliable message cannot reach, so that nothing later reaches it either.
    pub(super) fn cut_off(&mut self, player: PlayerId) {
        self.leave_topics(player);
        self.links.close(self.sessions.live[key(player)].connection, &Reason::OutOfMemory);
        self.end_session(player, Reason::OutOfMemory);
    }

    pub(super) fn handle_session_deadline(&mut self, player: PlayerId, connection: ConnectionId) {
        let session = &self.sessions.live[key(player)];
        if let Some(reason) = &session.ending {
            return self.links.close(connection, reason);
        } else if self.links.is_dropped(connection) {
            self.links.close(connection, &Reason::Disconnected);
            return self.end_session(player, Reason::Disconnected);
        }
        let (now, patience) = (self.now(), self.settings.net.idle_timeout);
        let slot = &self.maps.slots[session.map];
        let stuck = slot.tick.is_none() && now - slot.timing.started >= patience && self.may_play();
        self.sessions.mark_readable(player, &mut self.maps);
        let peeked = self.links.peek(connection).filter(|_| !self.links.is_dropped(connection));
        let silence = self.links.silence_allowed(connection);
        match peeked {
            Some((Progress::Ended(reason), _)) => self.end_session(player, reason),
            // Whether the client is still there cannot be told from behind its unread messages.
            Some((Progress::Paused, _)) if stuck => self.end_session(player, Reason::MapStuck),
            // Its own pings are among them, and it must not take the shard for gone.
            Some((Progress::Paused, _)) if let Some(silence) = silence => {
                self.links.set_deadline(connection, now + silence / 2);
                self.links.ping(connection);
            }
            Some((Progress::Paused, _)) => self.links.set_deadline(connection, now + patience),
            Some((Progress::Drained, heard)) if let Some(silence) = silence => self.probe(connection, heard, silence),
            Some((Progress::Drained, heard)) if heard + patience > now => {
                self.links.set_deadline(connection, heard + patience)
            }
            Some((Progress::Drained, _)) => self.end_session(player, Reason::Idle),
            None => {}
        }
    }

    /// Pings a resumable client half-way through its silence, and drops it at the end.
    fn probe(&mut self, connection: ConnectionId, heard: Duration, silence: Duration) {
        match [heard + silence / 2, heard + silence] {
            [half, _] if self.now() < half => self.links.set_deadline(connection, half),
            [_, end] if self.now() < end => {
                self.links.set_deadline(connection, end);
                self.links.ping(connection);
            }
            _ => self.links.drop_socket(connection),
        }
    }

    /// Tells the maps whose clients have dropped or resumed.
    pub(super) fn report_relinked(&mut self) {
        for (player, linked) in self.links.poll_relinked() {
            self.sessions.mark_readable(player, &mut self.maps);
            self.redirect(Letter { to: Some(player), body: Body::Linked(linked), asker: None });
        }
    }

    /// Tells the clients of maps that have not closed in time.
    pub(super) fn close_sessions(&mut self) {
        self.sessions.live.values().for_each(|session| self.links.close(session.connection, &Reason::Shutdown));
    }

    /// Frees the claims of a session that has ended, unless it still has jobs.
    pub(super) fn release_if_done(&mut self, player: PlayerId) {
        if self.jobs.count_for(player) == 0
            && let Some(Leaver { claims, rivals, successor }) = self.sessions.leavers.remove(&player)
        {
            match successor.and_then(|id| Some((id, self.logins.attempts.get_mut(&id)?))) {
                Some((id, attempt)) => {
                    attempt.claims = claims.to_vec();
                    self.claims.held.extend(claims.iter().map(|claim| (claim.clone(), Holder::Login(id))));
                    self.start_packing(id);
                }
                None => self.release(&claims),
            }
            rivals.into_iter().for_each(|id| self.contend(id, false));
        }
    }

    /// Frees a session that its map has ended.
    pub(super) fn finish_session(&mut self, Ended { id, reason, farewell }: &Ended) {
        let (connection, _) = self.retire_session(*id);
        self.links.close_with(connection, reason, farewell);
    }

    /// Makes a session a leaver. Gives its connection, and why its map had been asked to end it.
    pub(super) fn retire_session(&mut self, id: PlayerId) -> (ConnectionId, Option<Reason>) {
        self.leave_topics(id);
        let session = self.sessions.live.remove(key(id)).expect("a session ends once");
        self.strikes.handle_departure(id, session.address, session.claims.clone());
        self.sessions.leavers.insert(id, Leaver { claims: session.claims, rivals: Vec::new(), successor: None });
        self.maps.slots[session.map].stats.players -= 1;
        (session.connection, session.ending.map(|reason| *reason))
    }
}
