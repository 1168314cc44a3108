//! Keeps connections within the shard's limit and the limit per address.
//!
//! A session that is resumed already has its place. So once a shard has had clients that resume, a connection that is
//! over a limit gets a moment to show that it is one of theirs.

use super::closing::REFUSED_MAX;
use super::{Backlog, Connection, ConnectionId, Inbox, Links, Net, Owner, Port, Watch};
use crate::Reason;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

/// How long a connection that is over a limit has to ask for a resume.
const OVER_LIMIT_PATIENCE: Duration = Duration::from_secs(2);

impl<N: Net> Links<N> {
    /// Takes in a new connection, unless a limit refuses it.
    pub(crate) fn accept(&mut self, socket: N::Socket, address: IpAddr, port: Port) -> Option<ConnectionId> {
        let address = address.to_canonical();
        let refusal = self.refusal(address);
        let id = self.table.insert(Connection {
            socket,
            inbox: Inbox::default(),
            backlog: Backlog::default(),
            flow: None,
            dialogue: None,
            owner: if port == Port::Game { Owner::Login } else { Owner::Linda },
            watch: Watch::default(),
            mute: false,
            postponed: false,
            admitted: refusal.is_none(),
            sent_bytes: 0,
            address,
            deadline: 0,
        });
        let may_resume = self.expects_resumes && port == Port::Game && self.table.len() - self.admitted <= REFUSED_MAX;
        let patience = match refusal {
            None => {
                self.admitted += 1;
                household(address).into_iter().for_each(|key| *self.per_address.entry(key).or_default() += 1);
                self.settings.login.timeout
            }
            Some(_) if may_resume => OVER_LIMIT_PATIENCE,
            Some(reason) => {
                self.refuse(id, &reason);
                return None;
            }
        };
        self.set_deadline(id, self.now + patience);
        self.rewatch(id, Watch::default());
        Some(id)
    }

    fn refusal(&self, address: IpAddr) -> Option<Reason> {
        let limits = &self.settings.limits;
        let from_there = household(address).and_then(|key| self.per_address.get(&key)).copied().unwrap_or(0);
        (self.admitted >= limits.connections_max)
            .then_some(Reason::ShardFull)
            .or((from_there >= limits.connections_per_address_max).then_some(Reason::AddressFull))
    }

    /// Why a connection may do nothing but resume, if that is so.
    pub(super) fn over_limit(&self, id: ConnectionId) -> Option<Reason> {
        let connection = self.table.get(id).filter(|it| !it.admitted && it.owner == Owner::Login)?;
        Some(self.refusal(connection.address).unwrap_or(Reason::ShardFull))
    }

    /// Frees the place of a connection that was admitted.
    pub(super) fn release(&mut self, address: IpAddr) {
        self.admitted -= 1;
        if let Some(key) = household(address) {
            let left = self.per_address.remove(&key).expect("an admitted connection is counted") - 1;
            self.per_address.extend((left > 0).then_some((key, left)));
        }
    }
}

/// What the limit per address counts by: an IPv4 address, or the /64 that one IPv6 customer gets.
pub(crate) fn household(address: IpAddr) -> Option<IpAddr> {
    match address {
        _ if address.is_loopback() => None,
        IpAddr::V4(_) => Some(address),
        IpAddr::V6(v6) => Some(Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into()),
    }
}
