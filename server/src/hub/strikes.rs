//! Remembers which clients have caused panics lately, so that one cannot keep restarting a map.

use super::Hub;
use crate::PlayerId;
use crate::config::Limits;
use crate::link::{Net, household};
use crate::login::Claim;
use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
use std::time::Duration;

/// Many honest players can share an address, so it is allowed this many clients' worth of panics.
const CLIENTS_PER_ADDRESS: usize = 3;

/// The most strikes that are remembered. The oldest go first.
const STRIKES_MAX: usize = 100_000;

/// What a client is known by.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    Claim(Claim),
    Address(IpAddr),
}

pub(super) struct Strikes {
    counts: HashMap<Mark, usize>,
    /// Each strike, and when it is forgotten.
    recent: VecDeque<(Duration, Mark)>,
    allowed: usize,
    remembered_for: Duration,
}

fn marks(address: IpAddr, claims: &[Claim]) -> impl Iterator<Item = Mark> {
    claims.iter().cloned().map(Mark::Claim).chain(household(address).map(Mark::Address))
}

impl Strikes {
    pub(super) fn new(limits: &Limits) -> Self {
        let (counts, recent) = Default::default();
        Self { counts, recent, allowed: limits.panics_per_client_max, remembered_for: limits.panic_ban }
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
        let Some(session) = self.sessions.get(player) else { return };
        for mark in marks(session.address, &session.claims) {
            *self.strikes.counts.entry(mark.clone()).or_default() += 1;
            self.strikes.recent.push_back((self.links.now + self.strikes.remembered_for, mark));
        }
        self.strikes.forget(self.links.now);
    }
}
