//! Keeps banned names, their accounts and banned addresses out.
//!
//! The store holds the list, and this is a copy of it. Without a store, the copy is all that there is.

use super::Hub;
use super::journal::Asker;
use crate::link::Net;
use crate::login::Claim;
use crate::store::Query;
use crate::{AccountId, Name, Reason};
use ipnet::IpNet;
use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::time::Duration;

/// Whom a ban is on. Text that is an address or a network parses as that, and any other as a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Banned {
    /// A name, and the whole account of the stored character that has it.
    Name(Name),
    /// One address, or many.
    Network(IpNet),
}

/// One entry in the list of bans.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ban {
    /// Whom it is on.
    pub on: Banned,
    /// When it ends, as the time since 1970.
    pub until: Option<Duration>,
    /// For other operators. The player does not see it.
    pub note: String,
}

#[derive(Clone)]
pub(crate) enum BanChange {
    Add(Ban),
    Lift(Banned),
}

/// Is called once the change is durable.
pub(crate) type BanReply = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct Bans {
    list: Vec<Ban>,
    /// When the ban on each ends.
    claims: HashMap<Claim, Duration>,
    networks: HashMap<IpNet, Duration>,
    prefixes: BTreeSet<u8>,
}

impl std::str::FromStr for Banned {
    type Err = crate::NameError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = || text.parse::<IpAddr>().ok().map(|address| address.to_canonical().into());
        let network = text.parse::<IpNet>().ok().or_else(address);
        network.map_or_else(|| Name::new(text).map(Self::Name), |network| Ok(Self::Network(network.trunc())))
    }
}

impl std::fmt::Display for Banned {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Network(network) => network.fmt(f),
        }
    }
}

impl Bans {
    fn new(entries: Vec<(Ban, Option<AccountId>)>) -> Self {
        let mut bans = Self::default();
        for (ban, account) in entries {
            let until = ban.until.unwrap_or(Duration::MAX);
            let name = match &ban.on {
                Banned::Name(name) => Some(Claim::from(name)),
                Banned::Network(network) => {
                    bans.networks.insert(*network, until);
                    bans.prefixes.insert(network.prefix_len());
                    None
                }
            };
            for claim in name.into_iter().chain(account.map(Claim::from)) {
                bans.claims.entry(claim).and_modify(|other| *other = until.max(*other)).or_insert(until);
            }
            bans.list.push(ban);
        }
        bans
    }

    /// `now` is the time since 1970.
    pub(super) fn covers(&self, address: IpAddr, claims: &[Claim], now: Duration) -> bool {
        let networks = self.prefixes.iter().filter_map(|&length| IpNet::new(address, length).ok());
        let by_address = networks.filter_map(|network| self.networks.get(&network.trunc()));
        !self.list.is_empty()
            && by_address.chain(claims.iter().filter_map(|it| self.claims.get(it))).any(|&until| now < until)
    }
}

impl<N: Net> Hub<N> {
    /// Those in force. It asks nothing of the store, which may be failing.
    pub(crate) fn bans(&self) -> Vec<Ban> {
        self.bans.list.iter().filter(|ban| ban.until.is_none_or(|until| self.wall_clock() < until)).cloned().collect()
    }

    /// With no change, it only reads the list.
    pub(crate) fn change_bans(&mut self, change: Option<BanChange>, reply: BanReply) {
        if self.journal.exists() {
            return self.journal.ask(Asker::Bans(reply), Query::Bans(change));
        }
        let mut list = self.bans();
        let (replaced, added) = match change {
            Some(BanChange::Add(ban)) => (Some(ban.on.clone()), Some(ban)),
            Some(BanChange::Lift(on)) => (Some(on), None),
            None => (None, None),
        };
        list.retain(|ban| Some(&ban.on) != replaced.as_ref());
        self.set_bans(list.into_iter().chain(added).map(|ban| (ban, None)).collect(), reply);
    }

    /// Takes a new list, and ends the sessions and logins that it covers.
    pub(super) fn set_bans(&mut self, entries: Vec<(Ban, Option<AccountId>)>, reply: BanReply) {
        if entries.iter().map(|entry| &entry.0).eq(&self.bans.list) {
            return reply();
        }
        self.bans = Bans::new(entries);
        let covered = self.sessions.iter().filter(|(_, session)| {
            let moved_to = self.links.owner(session.connection).map(|_| self.links.address(session.connection));
            [session.address]
                .into_iter()
                .chain(moved_to)
                .any(|it| self.bans.covers(it, &session.claims, self.wall_clock()))
        });
        for player in covered.map(|(id, _)| id).collect::<Vec<_>>() {
            self.end_session(player, Reason::Banned);
        }
        // One that was accepted before the ban could still resume a session.
        for id in self.logins.connections() {
            if self.links.owner(id).is_some() && self.bans.covers(self.links.address(id), &[], self.wall_clock()) {
                self.abandon_login(id, &Reason::Banned);
            }
        }
        reply();
    }
}
