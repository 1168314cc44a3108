//! Remembers which clients have caused panics lately, so that one cannot keep restarting a map.

use super::Hub;
use crate::config::Limits;
use crate::link::{Net, household};
use crate::login::Claim;
use crate::tally::Tally;
use crate::{PlayerId, Reason};
use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

/// Many honest players can share an address, so it is allowed this many clients' worth of panics.
const CLIENTS_PER_ADDRESS: usize = 3;

/// How many ended sessions can still be blamed. A letter or a move can cause a panic after its sender has gone.
const DEPARTED_MAX: usize = 4096;

/// What a client is known by.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    Session(PlayerId),
    Claim(Claim),
    Address(IpAddr),
}

pub(super) struct Strikes {
    counts: Tally<Mark>,
    departed: VecDeque<(PlayerId, IpAddr, Arc<[Claim]>)>,
    allowed: usize,
}

fn marks(address: IpAddr, claims: &[Claim]) -> impl Iterator<Item = Mark> {
    claims.iter().cloned().map(Mark::Claim).chain(household(address).map(Mark::Address))
}

impl Strikes {
    pub(super) fn new(limits: &Limits) -> Self {
        Self { counts: Tally::new(limits.panic_ban), departed: VecDeque::new(), allowed: limits.panics_per_client_max }
    }

    pub(super) fn reload(&mut self, limits: &Limits) {
        (self.allowed, self.counts.remembered_for) = (limits.panics_per_client_max, limits.panic_ban);
    }

    pub(super) fn handle_departure(&mut self, player: PlayerId, address: IpAddr, claims: Arc<[Claim]>) {
        self.departed.truncate(DEPARTED_MAX - 1);
        self.departed.push_front((player, address, claims));
    }

    pub(super) fn shuts_out(&mut self, address: IpAddr, claims: &[Claim], now: Duration) -> bool {
        // A client that claims nothing can be told from others only by its address.
        let clients = if claims.is_empty() { 1 } else { CLIENTS_PER_ADDRESS };
        marks(address, claims).any(|mark| {
            let allowed = self.allowed.saturating_mul(if let Mark::Address(_) = mark { clients } else { 1 });
            self.counts.count(&mark, now) >= allowed
        })
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn blame(&mut self, player: PlayerId) {
        let live = self.sessions.get(player).map(|session| (session.address, &session.claims));
        let departed = || self.strikes.departed.iter().find(|it| it.0 == player).map(|it| (it.1, &it.2));
        let Some((address, claims)) = live.or_else(departed) else { return };
        let claims = claims.clone();
        for mark in marks(address, &claims).chain([Mark::Session(player)]) {
            self.strikes.counts.add(mark, self.links.now);
        }
        // Most panics end the session by themselves. Those that it only asked for do not.
        let own = self.strikes.counts.count(&Mark::Session(player), self.links.now);
        if self.strikes.shuts_out(address, &claims, self.links.now) || own >= self.strikes.allowed {
            self.end_session(player, Reason::ShutOut);
        }
    }
}
