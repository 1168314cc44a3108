//! The first half of a move between shards: the party stays put while the destination keeps seats and its scene decides.

use super::Call;
use super::messages::{Caller, Message, VisitRequest};
use crate::hub::Hub;
use crate::hub::maps::MapKey;
use crate::link::Net;
use crate::{MapId, TravelError};
use mapbound_scene::host::{Abroad, Journey, MapHandle, Place};
use std::time::Duration;

/// How long seats are kept for a party that does not come.
const SEATS_KEPT_FOR: Duration = Duration::from_secs(10);

/// A party on another shard, as its destination knows it.
pub(super) struct Visit {
    caller: Caller,
    pub(super) expires: Duration,
    /// How many of its members have yet to come.
    seats: usize,
    /// Once it is admitted, this keeps those seats too.
    map: Option<MapKey>,
}

impl<N: Net> Hub<N> {
    pub(in crate::hub) fn apply_abroad(&mut self, mut journey: Journey, shard: String, place: Place) {
        let (now, cluster) = (self.now(), self.cluster());
        let found = cluster.directory.find(&shard).filter(|_| cluster.stats.connected && journey.visit().is_none());
        let Some((lease, _)) = found else { return self.handle_verdict(journey, Err(TravelError::NoAnswer)) };
        let (from, size, pass, to) = (journey.from, journey.party.len() as u32, journey.pass.take(), place.clone());
        cluster.directory.count_player(&shard);
        let caller = cluster
            .expect_answer(Call::Journey(Box::new(journey), Box::new(Abroad { shard, place, visit: None })), now);
        cluster.send(Some(lease), &Message::Visit(VisitRequest { caller, from, to, size, pass }));
    }

    pub(super) fn handle_foreign_verdict(
        &mut self,
        mut journey: Journey,
        mut to: Box<Abroad>,
        verdict: Result<(MapId, u64), TravelError>,
    ) {
        if let Ok((map, visit)) = verdict {
            to.visit = Some(visit);
            (journey.seats_on, journey.abroad) = (Some((MapHandle::ABROAD, map)), Some(to));
        }
        self.handle_verdict(journey, verdict.map(drop));
    }

    /// Why a party that another shard has admitted must stay after all.
    pub(in crate::hub) fn check_departure(&self, journey: &Journey, to: &Abroad) -> Result<(), TravelError> {
        let is_dropped = |&player| self.sessions.get(player).is_some_and(|it| self.links.is_dropped(it.connection));
        match self.cluster.as_ref().and_then(|cluster| cluster.directory.find(&to.shard)) {
            _ if self.stopping => Err(TravelError::Closing),
            _ if journey.party.iter().any(is_dropped) => Err(TravelError::PartyBroken),
            Some(_) if !self.is_store_away() => Ok(()),
            _ => Err(TravelError::NoAnswer),
        }
    }

    pub(super) fn handle_visit(&mut self, VisitRequest { caller, from, to, size, pass }: VisitRequest) {
        let refusal = match () {
            () if self.draining || self.stopping => TravelError::Closing,
            () if self.readiness().is_err() => TravelError::NoAnswer,
            () if size as usize > self.free_seats() || self.admission.queued() > 0 => TravelError::Full,
            () => {
                let (expires, visit) = (self.now() + SEATS_KEPT_FOR, self.cluster().next_serial());
                self.cluster().visits.insert(visit, Visit { caller, expires, seats: size as usize, map: None });
                self.admission.expected += size as usize;
                return self.apply_here(Journey::from_abroad(visit, from, size, pass), to);
            }
        };
        self.cluster().send(Some(caller.0), &Message::Verdict(caller.1, Err(refusal)));
    }

    /// Tells whether the journey's seats are now kept for the visit.
    pub(in crate::hub) fn answer_visit(
        &mut self,
        visit: u64,
        journey: &Journey,
        verdict: Result<(), TravelError>,
    ) -> bool {
        let cluster = self.cluster();
        let Some(Visit { caller, map, .. }) = cluster.visits.get_mut(&visit) else { return false };
        let (caller, verdict) = (*caller, verdict.and_then(|()| journey.seats_on.ok_or(TravelError::NoAnswer)));
        *map = verdict.as_ref().ok().map(|&(handle, _)| handle.into());
        let is_admitted = verdict.is_ok();
        cluster.send(Some(caller.0), &Message::Verdict(caller.1, verdict.map(|(_, map)| (map, visit))));
        if !is_admitted {
            self.give_up_seats(visit, usize::MAX);
        }
        is_admitted
    }

    /// Frees one seat of a visit, for a member who has come. Tells whether there was one.
    pub(in crate::hub) fn take_seat(&mut self, visit: u64) -> bool {
        self.give_up_seats(visit, 1) > 0
    }

    pub(super) fn expire_visits(&mut self) {
        let now = self.now();
        while let Some((&visit, _)) = self.cluster().visits.first_key_value().filter(|it| it.1.expires <= now) {
            self.give_up_seats(visit, usize::MAX);
        }
    }

    /// Frees up to `most` seats, and tells how many. A visit ends with its last.
    fn give_up_seats(&mut self, visit: u64, most: usize) -> usize {
        let (now, visits) = (self.now(), &mut self.cluster().visits);
        let Some(Visit { seats, map, .. }) = visits.get_mut(&visit) else { return 0 };
        let (freed, map) = (most.min(*seats), *map);
        *seats -= freed;
        if *seats == 0 {
            visits.remove(&visit);
        }
        self.admission.expected -= freed;
        map.into_iter().for_each(|key| self.maps.unreserve(key, freed, now));
        freed
    }
}
