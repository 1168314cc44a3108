//! How players come to a map and go from it, so that each enter has one leave.

use super::guard::discard;
use super::input::Unread;
use super::map::Stage;
use super::waits::Bundle;
use super::{Arrival, Body, Cause, Command, Ended, Hook, Journey, Journeys, Sealed};
use crate::{Admission, Farewell, Leave, Leaver, Party, Player, PlayerId, Reason, Scene, Ticket, TravelError};

/// What a traveller takes along besides its state.
pub struct Luggage {
    unread: Option<Unread>,
    /// A `Bundle` of the game's player type.
    waits: Option<Sealed>,
    epoch: Option<u16>,
    paused: bool,
    /// Its session is new.
    logs_in: bool,
}

impl Luggage {
    /// That of a new session whose client sent these whole frames to another shard.
    pub fn of_input(frames: Vec<u8>) -> Self {
        Self { unread: Some(Unread::new(frames)), waits: None, epoch: None, paused: false, logs_in: true }
    }

    pub(super) fn add_input(&mut self, frames: &[u8]) {
        self.unread.get_or_insert_default().frames.extend_from_slice(frames);
    }

    /// The whole frames that no hook has had.
    pub fn input(&self) -> &[u8] {
        self.unread.as_ref().map_or(&[], |unread| &unread.frames)
    }
}

impl<S: Scene> Stage<S> {
    pub(super) fn enter(&mut self, Arrival { id, state, claims, record, luggage }: Arrival) {
        record.into_iter().for_each(|record| self.cx.ledger.keep(Some(id), *record));
        self.cx.directory.extend(claims.iter().map(|claim| (claim.clone(), id)));
        self.players.insert(id, state.downcast().expect("a shard has one player type"), claims);
        self.cx.outbox.join(&self.cx.output.mail, id);
        let travelled = luggage.as_ref().is_some_and(|luggage| !luggage.logs_in);
        if let Some(Luggage { unread, waits, epoch, paused, .. }) = luggage.map(|luggage| *luggage) {
            self.players.seats[&id].paused = paused;
            self.pause_is_news |= paused != self.paused;
            self.cx.epochs.extend(epoch.map(|epoch| (id, epoch)));
            self.unread.extend(unread.map(|unread| (id, unread)));
            if let Some(waits) = waits {
                self.cx.waits.adopt(*waits.downcast::<Bundle<S::Player>>().expect("a shard has one player type"));
            }
        }
        if !travelled {
            self.pause_is_news |= self.paused;
            self.player_hook(Hook::PlayerLogin, id, |player, cx| player.on_login(cx));
        }
        self.player_hook(Hook::PlayerEnter, id, |player, cx| player.on_enter(cx));
        self.enter_scene(id);
    }

    pub(super) fn enter_scene(&mut self, id: PlayerId) {
        if self.scene.is_some() && self.players.get(id).is_some() {
            self.players.seats[&id].in_scene = true;
            _ = self
                .scene_hook(Hook::SceneEnter, Cause::About(id), |scene, cx, players| scene.on_enter(cx, players, id));
        }
    }

    /// Ends a session here, or asks the shard to if the player is elsewhere.
    pub(super) fn end(&mut self, id: PlayerId, reason: Reason) {
        if self.players.seats.contains_key(&id) {
            discard(self.leave(id, &Leave::Ended(reason.clone())));
            self.report_end(id, reason);
        } else {
            self.cx.post(id.into(), Body::End(reason));
        }
    }

    fn report_end(&mut self, id: PlayerId, reason: Reason) {
        let farewell = Farewell::frames::<S::Player>(&reason);
        self.cx.output.ended.push(Ended { id, reason, farewell });
    }

    /// Runs the leave hooks and frees the seat. Gives the player, unless a panic has tainted it.
    fn leave(&mut self, id: PlayerId, why: &Leave) -> Option<Arrival> {
        let mut state = self.players.take(id).map(|(_, state)| state);
        if self.players.seats[&id].in_scene {
            let leaver = Leaver { id, state: state.as_deref_mut(), why };
            let left =
                self.scene_hook(Hook::SceneLeave, Cause::About(id), |scene, cx, all| scene.on_leave(cx, all, leaver));
            discard(state.take_if(|state| {
                left.is_err()
                    || self.note_changes(Some((id, state)), None, false).map_err(|it| self.taint(it, true)).is_err()
            }));
        }
        discard(state.take_if(|state| {
            self.player_hook_on(state, Hook::PlayerLeave, id, |player, cx| player.on_leave(cx, why)).is_err()
        }));
        discard(state.take_if(|state| !self.commit_owner(Some(id), Some((id, state)))));
        let (record, (claims, paused)) = (self.cx.ledger.release(Some(id)).map(Box::new), self.players.remove(id));
        claims.iter().for_each(|claim| _ = self.cx.directory.remove(claim));
        self.cx.outbox.leave(&mut self.cx.output.mail, id);
        if state.is_none() || why.reason().is_some() {
            self.cx.cancel_all(Some(id));
        }
        let waits =
            Some(self.cx.waits.take(Some(id))).filter(|waits| !waits.is_empty()).map(|waits| Box::new(waits) as Sealed);
        let luggage = Box::new(Luggage {
            unread: self.unread.swap_remove(&id),
            waits,
            epoch: self.cx.epochs.remove(&id),
            paused,
            logs_in: false,
        });
        Some(Arrival { id, state: state?, claims, record, luggage: Some(luggage) })
    }

    pub(super) fn handle_journeys(&mut self, journeys: &mut Journeys) {
        for journey in journeys.inbound.drain(..) {
            let verdict = self.judge(&journey);
            self.cx.output.commands.push(Command::Verdict(Box::new(journey), verdict));
            self.settle();
        }
        for journey in journeys.outbound.drain(..) {
            let travellers = self.depart(&journey);
            self.cx.output.departures.push((journey, travellers));
            self.settle();
        }
    }

    fn judge(&mut self, journey: &Journey) -> Result<(), TravelError> {
        if self.closing.is_some() {
            return Err(TravelError::Closing);
        }
        let party = Party { members: &journey.party, from: journey.from, pass: journey.pass.as_ref() };
        let leader = Cause::asked_by(journey.party.first().copied());
        match self.scene_hook(Hook::SceneAdmit, leader, |scene, cx, players| scene.on_admit(cx, players, party)) {
            Ok(Some(Admission::Admit)) => Ok(()),
            Ok(Some(Admission::Refuse(text))) => Err(TravelError::Refused(text)),
            Ok(None) | Err(_) => Err(TravelError::NoAnswer),
        }
    }

    /// Has a whole party leave, unless it has given up waiting or lost a member.
    fn depart(&mut self, journey: &Journey) -> Vec<Arrival> {
        let whole = journey.party.iter().all(|&id| self.players.get(id).is_some());
        let Some((_, to)) = journey.seats_on.filter(|_| whole && self.cx.trips.contains_key(&journey.ticket)) else {
            return Vec::new();
        };
        let why = if journey.abroad.is_some() { Leave::Ended(Reason::Moved) } else { Leave::Travel(to) };
        let leave = |&id| {
            let traveller = self.leave(id, &why);
            if traveller.is_none() {
                self.report_end(id, Reason::Panic);
            }
            traveller
        };
        let travellers = journey.party.iter().filter_map(leave).collect();
        self.cx.end_trip(journey.ticket);
        travellers
    }

    pub(super) fn refuse_trip(&mut self, ticket: Ticket, why: &TravelError) {
        let is_asked_for = self.cx.trips.get(&ticket).is_some_and(|trip| trip.is_asked_for);
        for id in self.cx.end_trip(ticket) {
            // On a closing map they cannot stay, and a hook that tried again would keep it open.
            if self.closing.is_none() && is_asked_for {
                self.player_hook(Hook::PlayerRefused, id, |player, cx| player.on_travel_refused(cx, why.clone()));
            }
        }
    }

    pub(super) fn expire_trips(&mut self) {
        let expired = self.cx.trips.iter().filter(|(_, trip)| trip.give_up_at <= self.cx.now());
        for ticket in expired.map(|(&ticket, _)| ticket).collect::<Vec<_>>() {
            self.refuse_trip(ticket, &TravelError::NoAnswer);
            self.settle();
        }
    }

    /// Sends the players of a closing map to its exit, once each, and ends the sessions of those who cannot go.
    pub(super) fn evacuate(&mut self, reason: &Reason) {
        let may_leave = *reason == Reason::MapClosed;
        for id in self.everyone() {
            let travelling = self.cx.travelling.contains(&id);
            let seat = &mut self.players.seats[&id];
            match self.exit {
                _ if may_leave && travelling => {}
                Some(exit) if may_leave && !std::mem::replace(&mut seat.shown_exit, true) => {
                    self.cx.travel_together([id], exit);
                }
                _ => self.cx.endings.push_back((id, reason.clone())),
            }
        }
        self.settle();
    }
}
