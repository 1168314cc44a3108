//! Serves requests for durable tuples, which live only in the store.
//!
//! A key has a desk while somebody waits at it or has one of its tuples on loan. A tuple is lent to a taker, and leaves
//! the store in the transaction of the hook that receives it. If that never commits, the loan just ends. In a cluster
//! the store knows which shard has each tuple on loan, and shows it to no other.

use super::Hub;
use super::journal::Asker;
use crate::link::Net;
use crate::store::{Query, Writes};
use crate::{Ticket, Tuple, TupleError};
use mapbound_protocol::linda::Verb;
use mapbound_scene::host::{Body, Found};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

#[derive(Default)]
struct Desk {
    /// Requests that the store has not answered for, oldest first.
    new: BTreeMap<u64, Ticket>,
    /// Those who found nothing, oldest first, in the order of [`line`].
    lines: [BTreeMap<u64, Ticket>; 3],
    /// The tuples that are on loan, or whose deletion has not landed.
    lent: FxHashSet<i64>,
}

struct Request {
    key: Arc<str>,
    verb: Verb,
    serial: u64,
    deadline: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Desks {
    desks: HashMap<Arc<str>, Desk>,
    requests: FxHashMap<Ticket, Request>,
    loans: FxHashMap<Ticket, (Arc<str>, i64)>,
    /// Of the requests that are in a line.
    deadlines: BTreeSet<(Duration, Ticket)>,
    /// The keys to ask the store about in its next batch.
    to_look_at: BTreeSet<Arc<str>>,
    /// In a cluster: the keys under which the store may have lent this shard more than it has lent on.
    to_give_back: Option<BTreeSet<Arc<str>>>,
    serials: u64,
}

fn line(verb: Verb) -> usize {
    match verb {
        Verb::Take => 0,
        Verb::Read => 1,
        Verb::ReadNext => 2,
    }
}

impl Desk {
    /// How many could use a tuple that is stored.
    fn customers(&self) -> usize {
        self.new.len() + self.lines[line(Verb::Take)].len() + self.lines[line(Verb::Read)].len()
    }
}

impl Desks {
    pub(super) fn new(is_shared: bool) -> Self {
        Self { to_give_back: is_shared.then(BTreeSet::new), ..Self::default() }
    }

    pub(super) fn awaited_keys(&self) -> Vec<Arc<str>> {
        self.desks.iter().filter(|(_, desk)| desk.customers() > 0).map(|(key, _)| key.clone()).collect()
    }

    fn give_back(&mut self, key: &Arc<str>) {
        self.to_give_back.iter_mut().for_each(|keys| _ = keys.insert(key.clone()));
    }

    pub(super) fn waiting(&self) -> usize {
        self.requests.len()
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.deadlines.first().map(|first| first.0)
    }

    /// Ends a request, or the loan that answered it.
    #[inline]
    pub(super) fn forget(&mut self, ticket: Ticket) {
        if let Some((key, id)) = self.loans.remove(&ticket) {
            self.end_loan(&key, id);
            self.look_again(&key);
            self.give_back(&key);
        } else if let Some(Request { key, .. }) = self.close(ticket) {
            self.tidy(&key);
        }
    }

    /// The key and the number of a tuple whose taker has committed.
    pub(super) fn consume(&mut self, ticket: Ticket) -> (Arc<str>, i64) {
        self.loans.remove(&ticket).expect("a tuple that a hook has taken was on loan")
    }

    pub(super) fn look_again(&mut self, key: &Arc<str>) {
        if self.desks.get(key).is_some_and(|desk| desk.customers() > 0) {
            self.to_look_at.insert(key.clone());
        }
    }

    /// Gives the queries for a batch that is about to start.
    pub(super) fn poll_looks(&mut self, mut ask: impl FnMut(Asker, Query)) {
        self.to_give_back.iter_mut().for_each(|keys| self.to_look_at.append(keys));
        let no_desk = Desk::default();
        for key in std::mem::take(&mut self.to_look_at) {
            let desk = self.desks.get(&key).unwrap_or(&no_desk);
            let takes = |ticket: &&Ticket| self.requests[ticket].verb == Verb::Take;
            let takers = desk.lines[line(Verb::Take)].len() + desk.new.values().filter(takes).count();
            let (lent, readers) = (desk.lent.iter().copied().collect(), desk.customers() > takers);
            ask(Asker::Desk(key.clone(), self.serials), Query::Tuples { key, lent, takers, readers });
        }
    }

    fn line_up(&mut self, ticket: Ticket) {
        let Request { key, verb, serial, deadline } = &self.requests[&ticket];
        self.desks.entry(key.clone()).or_default().lines[line(*verb)].insert(*serial, ticket);
        self.deadlines.extend(deadline.map(|deadline| (deadline, ticket)));
    }

    fn close(&mut self, ticket: Ticket) -> Option<Request> {
        let request = self.requests.remove(&ticket)?;
        request.deadline.map(|deadline| self.deadlines.remove(&(deadline, ticket)));
        if let Some(desk) = self.desks.get_mut(&request.key) {
            desk.new.remove(&request.serial).or_else(|| desk.lines[line(request.verb)].remove(&request.serial));
        }
        Some(request)
    }

    fn first_in_line(&self, key: &str, verb: Verb) -> Option<Ticket> {
        self.desks.get(key)?.lines[line(verb)].values().next().copied()
    }

    /// Takes the oldest new request, if it is `covered`.
    fn next_new(&mut self, key: &str, covered: u64) -> Option<Ticket> {
        Some(self.desks.get_mut(key)?.new.first_entry().filter(|oldest| *oldest.key() <= covered)?.remove())
    }

    fn end_loan(&mut self, key: &str, id: i64) {
        self.desks.get_mut(key).expect("a loan has its desk").lent.remove(&id);
        self.tidy(key);
    }

    fn tidy(&mut self, key: &str) {
        let is_unused = |desk: &Desk| desk.customers() + desk.lines[line(Verb::ReadNext)].len() + desk.lent.len() == 0;
        if self.desks.get(key).is_some_and(is_unused) {
            self.desks.remove(key);
            self.to_look_at.remove(key);
        }
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn ask_desk(&mut self, ticket: Ticket, key: Arc<str>, verb: Verb, timeout: Duration) {
        if key.len() > crate::Key::NAME_BYTES_MAX {
            return self.post_to_asker(ticket, Body::Tuple(ticket, Err(TupleError::BadKey)));
        } else if self.desks.waiting() >= self.settings.linda.waiters_max {
            return self.post_to_asker(ticket, Body::Tuple(ticket, Err(TupleError::TooManyWaiters)));
        }
        let (desks, deadline) =
            (&mut self.desks, self.links.now.checked_add(timeout).filter(|_| timeout != Duration::MAX));
        desks.serials += 1;
        desks.requests.insert(ticket, Request { key: key.clone(), verb, serial: desks.serials, deadline });
        if verb == Verb::ReadNext {
            return desks.line_up(ticket);
        }
        desks.desks.entry(key.clone()).or_default().new.insert(desks.serials, ticket);
        desks.to_look_at.insert(key);
    }

    /// Follows a batch that has landed, before its looks.
    pub(super) fn handle_durable_writes(&mut self, writes: &Writes) {
        writes.taken.iter().for_each(|(key, id)| self.desks.end_loan(key, *id));
        writes.outs.iter().for_each(|out| self.show_out(&out.key, &out.tuple));
    }

    pub(super) fn handle_foreign_out(&mut self, key: &Arc<str>, tuple: &Tuple) {
        self.show_out(key, tuple);
        self.desks.look_again(key);
    }

    fn show_out(&mut self, key: &str, tuple: &Tuple) {
        while let Some(ticket) = self.desks.first_in_line(key, Verb::ReadNext) {
            self.serve(ticket, Some(tuple));
        }
        self.desks.tidy(key);
    }

    /// Serves a desk from the oldest tuples under its key. The requests up to `covered` were made before they were read.
    pub(super) fn handle_look(&mut self, key: &Arc<str>, covered: u64, found: Vec<(i64, Tuple)>) {
        let is_lent = |id| self.desks.desks.get(key).is_some_and(|desk| desk.lent.contains(&id));
        let mut free: VecDeque<_> = found.into_iter().filter(|(id, _)| !is_lent(*id)).collect();
        loop {
            let waiting = [Verb::Read, Verb::Take].into_iter().find_map(|verb| self.desks.first_in_line(key, verb));
            let Some(ticket) = waiting.filter(|_| !free.is_empty()).or_else(|| self.desks.next_new(key, covered))
            else {
                break;
            };
            if free.is_empty() {
                self.desks.line_up(ticket);
            } else if self.desks.requests[&ticket].verb == Verb::Read {
                self.serve(ticket, Some(&free[0].1));
            } else if let Some((id, tuple)) = free.pop_front() {
                self.desks.desks.get_mut(key).expect("it is being served").lent.insert(id);
                self.desks.loans.insert(ticket, (key.clone(), id));
                self.serve(ticket, Some(&tuple));
            }
        }
        if !free.is_empty() {
            self.desks.give_back(key);
        }
        self.desks.tidy(key);
    }

    pub(super) fn expire_durable_requests(&mut self) {
        while let Some(&(_, ticket)) = self.desks.deadlines.first().filter(|first| first.0 <= self.now()) {
            let key = self.desks.requests[&ticket].key.clone();
            self.serve(ticket, None);
            self.desks.tidy(&key);
        }
    }

    fn serve(&mut self, ticket: Ticket, tuple: Option<&Tuple>) {
        self.desks.close(ticket);
        let answer = tuple.cloned().map(Found::new).ok_or(TupleError::TimedOut);
        self.post_to_asker(ticket, Body::Tuple(ticket, answer));
    }
}
