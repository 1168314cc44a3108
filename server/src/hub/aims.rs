//! Looks ahead to the map that a login is bound for, so that one which cannot enter ends nobody's session.

use super::Hub;
use super::claims::Holder;
use super::cluster::Route;
use super::logins::Stage;
use crate::Reason;
use crate::link::{ConnectionId, Net};
use crate::login::{Claim, Verdict};

impl<N: Net> Hub<N> {
    /// Fails if a login that may end another's session could not enter afterwards. Otherwise keeps it a seat.
    pub(super) fn prepare_takeover(&mut self, id: ConnectionId) -> Result<(), Reason> {
        let attempt = &self.logins.attempts[&id];
        let Stage::Contending(wanted, verdict) = &attempt.stage else { return Ok(()) };
        let contested = || wanted.iter().filter(|claim| !matches!(claim, Claim::Name(_)));
        let may_be_held = |claim| self.cluster.is_some() || self.claims.held.contains_key(claim);
        if !attempt.passage.takes_over() || self.admission.kept.contains_key(&id) || !contested().any(may_be_held) {
            return Ok(());
        }
        let seat = |holder| match holder {
            Holder::Session(player) => self.sessions.get(player).map(|session| session.map),
            Holder::Login(other) => self.admission.kept.get(&other).copied(),
        };
        let rivals = contested().flat_map(|claim| {
            [self.claims.held.get(claim).copied(), self.claims.heirs.get(claim).copied().map(Holder::Login)]
        });
        let inherited: Vec<_> = rivals.flatten().filter_map(seat).collect();
        let aim = if let Verdict::Enter(entry) = &**verdict { Some(&entry.to) } else { self.admission.aims.get(&id) };
        let aim = aim.cloned();
        self.vet(id, &wanted.clone())?;
        match aim.map(|place| (self.route(&place, false), place)) {
            Some((Route::Here, place)) => {
                let map = self.find_room(place, &inherited)?;
                self.maps.slots[map].reserved += 1;
                self.maps.reschedule(map, self.links.now);
                self.admission.kept.insert(id, map);
                Ok(())
            }
            Some((Route::Down, _)) => Err(Reason::MapStuck),
            Some((Route::Abroad(_), _)) | None => Ok(()),
        }
    }

    /// Gives up the seat that was kept for a login.
    pub(super) fn forget_aim(&mut self, id: ConnectionId) {
        self.admission.aims.remove(&id);
        self.admission.kept.remove(&id).into_iter().for_each(|map| self.maps.unreserve(map, 1, self.links.now));
    }
}
