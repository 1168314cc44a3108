//! The table of sessions: where each player is, and which connection is theirs.
//!
//! Only a map ends a session, so that every enter has its leave. The hub asks it to, and frees the slot when the
//! map reports that it has.

use super::Hub;
use super::maps::{MapKey, Maps};
use crate::link::{ConnectionId, Net, Owner, Progress};
use crate::login::Claim;
use crate::{PlayerId, Reason};
use mapbound_scene::host::{Arrival, Ended};
use slotmap::{DefaultKey, Key, KeyData, SlotMap};
use std::any::Any;

pub(super) struct Session {
    /// It may have closed already.
    pub(super) connection: ConnectionId,
    pub(super) map: MapKey,
    /// It is among its map's readers.
    listed: bool,
    /// The map has been asked to end it, so its input is no longer read.
    ending: Option<Box<Reason>>,
    claims: Box<[Claim]>,
}

#[derive(Default)]
pub(super) struct Sessions(SlotMap<DefaultKey, Session>);

fn key(player: PlayerId) -> DefaultKey {
    KeyData::from_ffi(player.to_bits()).into()
}

impl Sessions {
    /// `None` once the session has ended, which is normal across threads.
    #[inline]
    pub(super) fn get(&self, player: PlayerId) -> Option<&Session> {
        self.0.get(key(player))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Has the player's input read before the next tick of its map.
    #[inline]
    pub(super) fn mark_readable(&mut self, player: PlayerId, maps: &mut Maps) {
        if let Some(session) = self.0.get_mut(key(player))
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
        state: Box<dyn Any + Send>,
    ) {
        let slot =
            self.sessions.0.insert(Session { connection, map, listed: false, ending: None, claims: claims.into() });
        let id = PlayerId::from_bits(slot.data().as_ffi());
        self.logins.claims.extend(self.sessions.0[slot].claims.iter().map(|claim| (claim.clone(), Some(id))));
        self.maps.post(map, self.links.now).arrivals.push(Arrival { id, state });
        self.maps.slots[map].stats.players += 1;
        self.sessions.mark_readable(id, &mut self.maps);
        self.links.set_deadline(connection, self.now() + self.settings.net.idle_timeout);
        self.links.assign(connection, id, self.maps.slots[map].phase);
    }

    /// Moves what a listed player has sent into the input of `map`, within the player's budget.
    #[inline]
    pub(super) fn read_session(&mut self, player: PlayerId, map: MapKey) {
        let Some(session @ Session { ending: None, .. }) = self.sessions.0.get_mut(key(player)) else { return };
        session.listed = false;
        let input = &mut self.maps.slots[map].pending;
        match self.links.read(session.connection, usize::MAX, |frames| input.push_frames(player, frames)) {
            Progress::Drained => {}
            Progress::Paused => self.sessions.mark_readable(player, &mut self.maps),
            Progress::Ended(reason) => self.end_session(player, reason),
        }
    }

    /// Asks the player's map to end the session, after the messages that it already has.
    pub(super) fn end_session(&mut self, player: PlayerId, reason: Reason) {
        let Some(session @ Session { ending: None, .. }) = self.sessions.0.get_mut(key(player)) else { return };
        session.ending = Some(Box::new(reason.clone()));
        if self.links.owner(session.connection) == Some(Owner::Session(player)) {
            if reason == Reason::Disconnected {
                // A client that has only shut its sending side still waits for its answers.
                self.links.clear_deadline(session.connection);
            } else {
                // If the map stalls, the client hears the reason without it.
                let due = self.maps.slots[session.map].pace.due.max(self.links.now);
                self.links.set_deadline(session.connection, due + self.settings.net.flush_interval);
            }
        }
        self.maps.post(session.map, self.links.now).endings.push((player, reason));
    }

    pub(super) fn handle_session_deadline(&mut self, player: PlayerId, connection: ConnectionId) {
        let session = &self.sessions.0[key(player)];
        if let Some(reason) = &session.ending {
            return self.links.close(connection, reason);
        }
        self.sessions.mark_readable(player, &mut self.maps);
        match self.links.last_heard(connection).map(|heard| heard + self.settings.net.idle_timeout) {
            Some(deadline) if deadline > self.now() => self.links.set_deadline(connection, deadline),
            Some(_) => self.end_session(player, Reason::Idle),
            None => {}
        }
    }

    /// Frees a session that its map has ended.
    pub(super) fn finish_session(&mut self, Ended { id, reason, farewell }: &Ended) {
        let session = self.sessions.0.remove(key(*id)).expect("a session ends once");
        self.logins.release(&session.claims);
        self.maps.slots[session.map].stats.players -= 1;
        self.links.close_with(session.connection, reason, farewell);
    }
}
