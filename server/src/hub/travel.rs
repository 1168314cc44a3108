//! Sequences each move, so that a player is on one map at a time and its output stays in order.
//!
//! The party stays put while the destination reserves seats and its scene decides. Then the origin runs the leave
//! hooks and returns the players. Its last output for them is written before they are passed on.

use super::Hub;
use super::cluster::Route;
use super::maps::MapKey;
use crate::TravelError;
use crate::link::Net;
use mapbound_scene::host::{Arrival, Journey, Notice, Place};

/// A party that enters its own map again keeps the seats that it has.
fn seats_needed(journey: &Journey, destination: MapKey) -> usize {
    if destination == journey.origin.into() { 0 } else { journey.party.len() }
}

impl<N: Net> Hub<N> {
    pub(super) fn apply(&mut self, journey: Journey, place: Place) {
        match self.route(&place, self.draining) {
            Route::Here => self.apply_here(journey, place),
            Route::Abroad(shard) => self.apply_abroad(journey, shard, place),
            Route::Down => self.handle_verdict(journey, Err(TravelError::NoAnswer)),
        }
    }

    /// Reserves seats, and asks the destination's scene.
    pub(super) fn apply_here(&mut self, mut journey: Journey, place: Place) {
        let now = self.now();
        let found = self.maps.resolve(place, now).and_then(|key| {
            let slot = &self.maps.slots[key];
            slot.has_room_for(seats_needed(&journey, key))?;
            if self.maps.waits_for(key, journey.origin.into()) {
                return Err(TravelError::Closing);
            }
            // A stuck map's applicants give up and try again, so they could pile up.
            let crowded = slot.pending.journeys.inbound.len() >= self.settings.limits.connections_max;
            if crowded { Err(TravelError::NoAnswer) } else { Ok(key) }
        });
        match found {
            Ok(key) => {
                let slot = &mut self.maps.slots[key];
                slot.reserved += seats_needed(&journey, key);
                journey.seats_on = Some((key.handle(), slot.id));
                slot.pending.journeys.inbound.push(journey);
                self.maps.reschedule(key, now);
            }
            Err(why) => self.handle_verdict(journey, Err(why)),
        }
    }

    pub(super) fn handle_verdict(&mut self, journey: Journey, verdict: Result<(), TravelError>) {
        let (origin, now) = (journey.origin.into(), self.now());
        match (self.maps.slots.get_mut(origin), verdict) {
            (Some(slot), Ok(())) => {
                slot.pending.journeys.outbound.push(journey);
                return self.maps.reschedule(origin, now);
            }
            (Some(_), Err(why)) => self.maps.notify(origin, Notice::Refused(journey.ticket, why), now),
            (None, verdict) => {
                if journey.visit().is_some_and(|visit| self.answer_visit(visit, &journey, verdict)) {
                    return;
                }
            }
        }
        self.release_seats(&journey);
    }

    /// The last chance to turn back the parties that leave `origin` in the turn about to start.
    pub(super) fn confirm_departures(&mut self, origin: MapKey) {
        for journey in std::mem::take(&mut self.maps.slots[origin].pending.journeys.outbound) {
            let confirmed = match (&journey.abroad, self.maps.destination(&journey)) {
                (Some(to), _) => self.check_departure(&journey, to),
                (None, Some((_, destination))) if !destination.closing => {
                    destination.landing += 1;
                    Ok(())
                }
                (None, _) => Err(TravelError::Closing),
            };
            match confirmed {
                Ok(()) => self.maps.slots[origin].pending.journeys.outbound.push(journey),
                refused => self.handle_verdict(journey, refused),
            }
        }
    }

    /// Passes on those who have left their origin.
    pub(super) fn forward(&mut self, journey: Journey, travellers: Vec<Arrival>) {
        match &journey.abroad {
            Some(_) if travellers.is_empty() => return self.handle_verdict(journey, Err(TravelError::PartyBroken)),
            Some(to) => return travellers.into_iter().for_each(|traveller| self.emigrate(traveller, (**to).clone())),
            None => {}
        }
        let now = self.now();
        let (to, slot) = self.maps.destination(&journey).expect("a map does not close while players are landing");
        slot.landing -= 1;
        if travellers.is_empty() {
            return self.handle_verdict(journey, Err(TravelError::PartyBroken));
        }
        slot.timing.pace.not_before(now);
        self.links.stats.moves += travellers.len() as u64;
        for traveller in travellers {
            self.move_topics(traveller.id, to);
            self.move_session(traveller.id, to);
            self.maps.notify(to, Notice::Arrive(traveller), now);
        }
        self.release_seats(&journey);
    }

    fn release_seats(&mut self, journey: &Journey) {
        if let Some((key, _)) = self.maps.destination(journey) {
            self.maps.unreserve(key, seats_needed(journey, key), self.links.now);
        }
    }
}
