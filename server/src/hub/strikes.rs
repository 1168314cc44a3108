//! Remembers which clients have caused panics lately, so that one cannot keep restarting a map.

use super::Hub;
use crate::config::Limits;
use crate::link::{Net, household};
use crate::login::Claim;
use crate::{PlayerId, Reason};
use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

/// Many honest players can share an address, so it is allowed this many clients' worth of panics.
const CLIENTS_PER_ADDRESS: usize = 3;

/// The most strikes that are remembered. The oldest go first.
const STRIKES_MAX: usize = 100_000;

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
    counts: HashMap<Mark, usize>,
    /// Each strike, and when it is forgotten.
    recent: VecDeque<(Duration, Mark)>,
    departed: VecDeque<(PlayerId, IpAddr, Arc<[Claim]>)>,
    allowed: usize,
    remembered_for: Duration,
}

fn marks(address: IpAddr, claims: &[Claim]) -> impl Iterator<Item = Mark> {
    claims.iter().cloned().map(Mark::Claim).chain(household(address).map(Mark::Address))
}

impl Strikes {
    pub(super) fn new(limits: &Limits) -> Self {
        let (counts, recent, departed) = Default::default();
        Self { counts, recent, departed, allowed: limits.panics_per_client_max, remembered_for: limits.panic_ban }
    }

    pub(super) fn handle_departure(&mut self, player: PlayerId, address: IpAddr, claims: Arc<[Claim]>) {
        self.departed.truncate(DEPARTED_MAX - 1);
        self.departed.push_front((player, address, claims));
    }

    pub(super) fn shuts_out(&mut self, address: IpAddr, claims: &[Claim], now: Duration) -> bool {
        self.forget(now);
        // A client that claims nothing can be told from others only by its address.
        let clients = if claims.is_empty() { 1 } else { CLIENTS_PER_ADDRESS };
        marks(address, claims).any(|mark| {
            let allowed = self.allowed * if let Mark::Address(_) = mark { clients } else { 1 };
            self.counts.get(&mark).is_some_and(|&count| count >= allowed)
        })
    }

    fn forget(&mut self, now: Duration) {
        while let Some((until, _)) = self.recent.front()
            && (*until <= now || self.recent.len() > STRIKES_MAX)
            && let Some((_, mark)) = self.recent.pop_front()
        {
            let left = self.counts.remove(&mark).expect("a strike is counted") - 1;
            self.counts.extend((left > 0).then_some((mark, left)));
        }
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn blame(&mut self, player: PlayerId) {
        let live = self.sessions.get(player).map(|session| (session.address, &session.claims));
        let departed = || self.strikes.departed.iter().find(|it| it.0 == player).map(|it| (it.1, &it.2));
        let Some((address, claims)) = live.or_else(departed) else { return };
        let claims = claims.clone();
        for mark in marks(address, &claims).chain([Mark::Session(player)]) {
            *self.strikes.counts.entry(mark.clone()).or_default() += 1;
            self.strikes.recent.push_back((self.links.now + self.strikes.remembered_for, mark));
        }
        // Most panics end the session by themselves. Those that it only asked for do not.
        let own = self.strikes.counts[&Mark::Session(player)];
        if self.strikes.shuts_out(address, &claims, self.links.now) || own >= self.strikes.allowed {
            self.end_session(player, Reason::ShutOut);
        }
    }
}
