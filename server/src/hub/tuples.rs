//! Serves the tuple space to scenes and players, and routes its answers to whoever asked.

use super::Hub;
use crate::config::Linda;
use crate::link::{ConnectionId, Net};
use crate::{Key, Ticket, TupleError};
use mapbound_protocol::linda::Verb;
use mapbound_scene::host::{Asked, Awaited, Body, Found, Space, SpaceLimits, WaiterId};
use rustc_hash::FxHashMap;
use std::time::Duration;

/// Who waits in the space.
#[derive(Clone, Copy)]
pub(super) enum Customer {
    Hook(Ticket),
    /// A Linda client, with its request's id and sequence number.
    Client(ConnectionId, u16, u32),
}

pub(super) struct Tuples {
    pub(super) space: Space<Customer>,
    by_ticket: FxHashMap<Ticket, WaiterId>,
}

impl Tuples {
    pub(super) fn new(
        &Linda { tuple_bytes_max, tuples_per_key_max, total_bytes_max, waiters_max, .. }: &Linda,
    ) -> Self {
        let limits = SpaceLimits { tuple_bytes_max, tuples_per_key_max, total_bytes_max, waiters_max };
        Self { space: Space::new(limits), by_ticket: FxHashMap::default() }
    }

    pub(super) fn forget(&mut self, ticket: Ticket) {
        self.by_ticket.remove(&ticket).and_then(|waiter| self.space.cancel(waiter));
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn ask_for_hook(&mut self, asker: Ticket, key: Key, verb: Verb, timeout: Duration) {
        if let Key::Durable(key) = key {
            return self.ask_desk(asker, key, verb, timeout);
        }
        match self.tuples.space.ask(key, verb, timeout, Customer::Hook(asker)) {
            Ok(Asked::Waiting(waiter)) => _ = self.tuples.by_ticket.insert(asker, waiter),
            Ok(Asked::Found(found)) => self.give_to_hook(asker, Ok(found)),
            Err(error) => self.give_to_hook(asker, Err(error)),
        }
    }

    /// Sends out the answers to requests that were waiting. One that finds its asker gone may cause another.
    #[inline]
    pub(super) fn answer_waiters(&mut self) {
        while let Some(Awaited { asker, ended, found }) = self.tuples.space.poll() {
            match asker {
                Customer::Hook(asker) => {
                    self.tuples.by_ticket.remove(&asker);
                    self.give_to_hook(asker, found.ok_or(TupleError::TimedOut));
                }
                Customer::Client(client, id, seq) => self.answer_client(client, id, seq, ended, found),
            }
        }
    }

    #[inline]
    fn give_to_hook(&mut self, asker: Ticket, answer: Result<Found, TupleError>) {
        self.post_to_asker(asker, Body::Tuple(asker, answer));
    }
}
