//! The way from one shard to the next: which of its addresses to dial, and for how long to try.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::link::{Lookup, Route};
use crate::{Error, Scheme};

/// Well inside a ticket's life, so that a shard which has died is soon reported.
const TRY_FOR: Duration = Duration::from_secs(5);
/// How long one attempt may hear nothing before its link is open.
pub(super) const OPENING_MAX: Duration = Duration::from_millis(2500);
/// A lookup's end raises no event.
pub(super) const LOOKUP_POLL: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub(super) struct Transit {
    /// Those of the session's scheme. Never empty.
    addresses: Vec<String>,
    started: Instant,
    lookup: Option<Lookup>,
    failures: usize,
}

impl Transit {
    /// Only the same scheme will do, so a session never falls from TLS to cleartext.
    pub(super) fn new(now: Instant, scheme: Scheme, offered: &[String]) -> Result<Self, Error> {
        let fits = |address: &&String| address.split_once("://").is_some_and(|(name, _)| scheme.is_named(name));
        let addresses: Vec<_> = offered.iter().filter(fits).cloned().collect();
        if addresses.is_empty() {
            let cause = format!("it has no {}:// address; give every shard the same kinds of listener", scheme.name());
            return Err(Error::NotMoved { to: offered.join(", "), cause: Box::new(Error::Invalid(cause)) });
        }
        Ok(Self { addresses, started: now, lookup: None, failures: 0 })
    }

    fn address(&self) -> &str {
        &self.addresses[self.failures % self.addresses.len()]
    }

    /// Where to dial, once that is known. Attempts go round the addresses, and round the sockets of each.
    pub(super) fn poll_target(&mut self, now: Instant, home: &Arc<Route>) -> Result<Option<Target>, Error> {
        let lookup = self.lookup.take().unwrap_or_else(|| home.look_up(self.address()));
        let Some(route) = lookup.poll().transpose()? else {
            self.lookup = Some(lookup);
            let late = || Error::Connect(std::io::Error::other("the name could not be looked up in time"));
            return if now < self.started + TRY_FOR { Ok(None) } else { Err(late()) };
        };
        let mut sockets = route.address.sockets.clone();
        sockets.sort_by_key(SocketAddr::is_ipv6);
        Ok(Some((route, sockets[self.failures / self.addresses.len() % sockets.len()])))
    }

    /// Counts a failed attempt, and gives the session's end if it was the last.
    pub(super) fn handle_failure(&mut self, now: Instant, cause: Error, was_open: bool) -> Option<Error> {
        // A first attempt may have failed only because the owner was busy.
        let is_last = now >= self.started + TRY_FOR && (self.failures > 0 || was_open);
        let end = is_last.then(|| self.failure(cause));
        self.failures += 1;
        end
    }

    pub(super) fn failure(&self, cause: Error) -> Error {
        Error::NotMoved { to: self.address().into(), cause: Box::new(cause) }
    }
}

pub(super) type Target = (Arc<Route>, SocketAddr);
