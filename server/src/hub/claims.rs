//! Who holds each name, character and account, and how one login takes them over from another.

use super::Hub;
use super::cluster::Passage;
use super::logins::Stage;
use crate::link::{ConnectionId, Net, Owner};
use crate::login::{Claim, Verdict, Wait};
use crate::{PlayerId, Reason};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Login(ConnectionId),
    /// It holds them until it has ended, and its jobs have too.
    Session(PlayerId),
}

#[derive(Default)]
pub(super) struct Claims {
    pub(super) held: HashMap<Claim, Holder>,
    /// The login that each claim goes to once its holder, who has been told to leave, has left.
    pub(super) heirs: HashMap<Claim, ConnectionId>,
    /// Heirs whose claim has come free.
    freed: Vec<ConnectionId>,
}

impl Claims {
    pub(super) fn has_freed(&self) -> bool {
        !self.freed.is_empty()
    }

    pub(super) fn release(&mut self, claims: &[Claim]) {
        for claim in claims {
            self.held.remove(claim);
            self.freed.extend(self.heirs.remove(claim));
        }
    }
}

impl<N: Net> Hub<N> {
    /// Takes the claims of a finished step and acts on its verdict, or waits for a holder to leave.
    pub(super) fn contend(&mut self, id: ConnectionId, may_wait: bool) {
        let Some(attempt) = self.logins.attempts.get_mut(&id) else { return };
        let Stage::Contending(wanted, verdict) = &mut attempt.stage else { return };
        if self.links.owner(id) != Some(Owner::Login) {
            return self.forget_login(id);
        } else if let Verdict::Close { .. } | Verdict::Failed { .. } = **verdict {
            wanted.clear();
        }
        let has_ticket = matches!(&**verdict, Verdict::Continue(_, wait) if wait.redeems());
        // Before the claims are taken, so that a login which cannot enter ends nobody's session.
        let all = [&attempt.claims[..], wanted];
        if all.iter().any(|claims| self.bans.covers(self.links.address(id), claims, self.started + self.links.now)) {
            return self.abandon_login(id, &Reason::Banned);
        } else if self.draining && matches!(attempt.passage, Passage::None) && !has_ticket {
            return self.abandon_login(id, &Reason::Shutdown);
        }
        wanted.retain(|claim| !attempt.claims.contains(claim));
        if let Some(guest) = self.guest_in_the_way(id) {
            return self.wait_for_name(id, guest, may_wait);
        }
        match self.prepare_takeover(id) {
            Ok(()) => self.claim(id, may_wait),
            Err(reason) => self.abandon_login(id, &reason),
        }
    }

    /// The guest who has the name that a login is about to register.
    fn guest_in_the_way(&self, id: ConnectionId) -> Option<Holder> {
        let Stage::Contending(_, verdict) = &self.logins.attempts[&id].stage else { return None };
        let Verdict::Continue(_, Wait::NoGuest(name)) = &**verdict else { return None };
        let holder = *self.claims.held.get(&name.into()).filter(|&&holder| holder != Holder::Login(id))?;
        let claims = match holder {
            Holder::Login(other) => &self.logins.attempts[&other].claims[..],
            Holder::Session(player) => self.sessions.get(player).map_or(&[][..], |session| &session.claims),
        };
        claims.iter().all(|claim| matches!(claim, Claim::Name(_))).then_some(holder)
    }

    fn claim(&mut self, id: ConnectionId, may_wait: bool) {
        let attempt = self.logins.attempts.get_mut(&id).expect("a login is under way");
        let Stage::Contending(wanted, _) = &mut attempt.stage else { return };
        let needs_hold = self.cluster.is_some() && !wanted.is_empty();
        if needs_hold && self.journal.refuses_logins() {
            return self.abandon_login(id, &Reason::StoreDown);
        }
        // Whoever holds the character holds its name too, and is taken over before the name is looked at.
        let conflicts = wanted.iter().filter_map(|claim| self.claims.held.get_key_value(claim));
        let Some((claim, &holder)) = conflicts.min_by_key(|(claim, _)| matches!(claim, Claim::Name(_))) else {
            self.claims.held.extend(wanted.iter().map(|claim| (claim.clone(), Holder::Login(id))));
            attempt.claims.reserve_exact(wanted.len());
            attempt.claims.append(wanted);
            let Stage::Contending(_, verdict) = std::mem::replace(&mut attempt.stage, Stage::New) else { return };
            return if needs_hold { self.hold(id, *verdict) } else { self.follow(id, *verdict) };
        };
        // A guest has a stored character's name only by logging in just as it was created, and gives way.
        let owns_name = attempt.claims.iter().chain(&*wanted).any(|claim| matches!(claim, Claim::Account(_)))
            && wanted.iter().any(|claim| matches!(claim, Claim::Character(_)));
        match (claim.clone(), holder) {
            (Claim::Name(_), holder) if !owns_name => self.wait_for_name(id, holder, may_wait),
            _ if !attempt.passage.takes_over() => self.abandon_login(id, &Reason::TakenOver),
            (claim, holder) => self.take_over(id, claim, holder),
        }
    }

    /// The holder's client may just have closed, which its map's next tick will find.
    fn wait_for_name(&mut self, id: ConnectionId, holder: Holder, may_wait: bool) {
        let Holder::Session(holder) = holder else { return self.abandon_login(id, &Reason::AlreadyOnline) };
        if let Some(leaver) = self.sessions.leavers.get_mut(&holder) {
            leaver.rivals.retain(|rival| self.logins.attempts.contains_key(rival));
            return leaver.rivals.push(id);
        }
        match self.sessions.get(holder).filter(|_| may_wait) {
            Some(session) => self.maps.slots[session.map].rivals[0].push(id),
            None => self.abandon_login(id, &Reason::AlreadyOnline),
        }
    }

    /// The newest login wins, and inherits the seat.
    fn take_over(&mut self, id: ConnectionId, claim: Claim, holder: Holder) {
        if matches!(holder, Holder::Session(player) if self.has_seat_to_leave(player)) {
            self.admission.seated.insert(id);
        }
        let earlier = self.claims.heirs.insert(claim, id).filter(|&earlier| earlier != id);
        match holder {
            Holder::Session(player) => self.oust(player),
            Holder::Login(other) => self.displace(other, id),
        }
        earlier.into_iter().for_each(|earlier| self.displace(earlier, id));
    }

    pub(super) fn oust(&mut self, player: PlayerId) {
        self.read_last_input(player);
        self.end_session(player, Reason::TakenOver);
    }

    /// A session that has ended gave its seat back, and one that has several claims can have several heirs.
    fn has_seat_to_leave(&self, player: PlayerId) -> bool {
        self.sessions.get(player).is_some_and(|session| {
            let mut heirs = session.claims.iter().filter_map(|claim| self.claims.heirs.get(claim));
            !heirs.any(|heir| self.admission.seated.contains(heir))
        })
    }

    fn displace(&mut self, loser: ConnectionId, winner: ConnectionId) {
        if self.admission.seated.remove(&loser) {
            self.admission.seated.insert(winner);
        }
        if self.logins.attempts.contains_key(&loser) {
            self.abandon_login(loser, &Reason::TakenOver);
        }
    }

    pub(super) fn call_heirs(&mut self) {
        while let Some(id) = self.claims.freed.pop() {
            self.contend(id, true);
        }
    }
}
