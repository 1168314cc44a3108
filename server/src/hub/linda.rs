//! The Linda server: serves the tuple space to network clients, at once and without a tick.
//!
//! Clients take turns, and one turn of the reactor does a bounded amount of their work, so a saturated port cannot
//! make a tick late. A client that has not read its answers is not read from.

use super::Hub;
use super::tuples::Customer;
use crate::link::{ConnectionId, Net, Progress};
use crate::protocol::frame;
use crate::protocol::linda::{CLIENT_NUMBER_ID, Op, Packet, Verb};
use crate::{FOREVER, Key, Reason, TupleError};
use mapbound_scene::host::{Asked, Found, WaiterId};
use rustc_hash::FxHashMap;
use std::collections::{BTreeSet, VecDeque};
use std::mem::{replace, take};
use std::time::Duration;
use subtle::ConstantTimeEq;

/// How much work one client's turn, and all clients' share of a turn of the reactor, may hold. It is counted in
/// bytes read and written; the second takes about a millisecond.
const CLIENT_WORK_MAX: usize = 64 * 1024;
const WORK_MAX: usize = 512 * 1024;

/// What the system calls of one client's turn count as.
const VISIT_WORK: usize = 2048;

#[derive(Default)]
pub(super) struct Linda {
    clients: FxHashMap<ConnectionId, Client>,
    /// Clients that may have requests.
    ready: VecDeque<ConnectionId>,
    /// Clients that have answers to write.
    answered: Vec<ConnectionId>,
    /// The work done in this turn of the reactor.
    work: usize,
    numbers: u64,
    /// Emptied buffers, so that an idle client owns none.
    spare: Vec<Vec<u8>>,
}

#[derive(Default)]
struct Client {
    /// Whole frames that have been read and not handled.
    requests: Vec<u8>,
    answers: Vec<u8>,
    /// How many bytes of answers have been made in all.
    answered_bytes: u64,
    /// Taken tuples that the kernel does not have yet, with where each one's answer ends.
    unsent: VecDeque<(u64, Found)>,
    /// With their sequence numbers.
    waiters: BTreeSet<(u32, WaiterId)>,
    number: Option<u64>,
    trusted: bool,
    listed: bool,
    /// It will be closed, for this reason, once its answers have been written.
    ending: Option<Reason>,
}

impl Linda {
    pub(super) fn has_work(&self) -> bool {
        !self.ready.is_empty() || !self.answered.is_empty()
    }

    pub(super) fn connections(&self) -> Vec<ConnectionId> {
        self.clients.keys().copied().collect()
    }

    pub(super) fn handle_ready(&mut self, id: ConnectionId) {
        if self.clients.get_mut(&id).is_some_and(|client| !replace(&mut client.listed, true)) {
            self.ready.push_back(id);
        }
    }

    fn recycle(&mut self, mut buffer: Vec<u8>) {
        if self.spare.len() < 64 && (1..=2 * CLIENT_WORK_MAX).contains(&buffer.capacity()) {
            buffer.clear();
            self.spare.push(buffer);
        }
    }

    #[inline]
    fn reply(&mut self, to: ConnectionId, packet: Packet) -> &mut Client {
        let client = self.clients.get_mut(&to).expect("a client's waiters go with it");
        if client.answers.is_empty() {
            client.answers = self.spare.pop().unwrap_or_default();
            self.answered.push(to);
        }
        let before = client.answers.len();
        frame::write(&mut client.answers, packet).expect("`linda.tuple_bytes_max` keeps a packet within a frame");
        client.answered_bytes += (client.answers.len() - before) as u64;
        self.work += client.answers.len() - before;
        client
    }
}

impl<N: Net> Hub<N> {
    pub(super) fn start_linda_client(&mut self, id: ConnectionId) {
        let trusted = self.settings.linda.secret.is_none();
        if trusted {
            self.links.clear_deadline(id);
        }
        self.linda.clients.insert(id, Client { trusted, ..Client::default() });
    }

    pub(super) fn serve_linda(&mut self) {
        self.linda.work = 0;
        self.write_answers();
        for _ in 0..self.linda.ready.len() {
            let Some(id) = self.linda.ready.pop_front_if(|_| self.linda.work < WORK_MAX) else { break };
            self.visit(id);
            self.write_answers();
        }
    }

    fn visit(&mut self, id: ConnectionId) {
        let Some(client) = self.linda.clients.get_mut(&id) else { return };
        client.listed = false;
        client.forget_sent(self.links.sent_bytes(id));
        if self.links.is_backlogged(id) {
            return;
        } else if let Some(reason) = client.ending.take() {
            return self.drop_linda_client(id, &reason);
        }
        let (mut requests, mut progress) = (take(&mut client.requests), Progress::Paused);
        if requests.is_empty() {
            requests = self.linda.spare.pop().unwrap_or_default();
            progress = self.links.read(id, usize::MAX, |frames| requests.extend_from_slice(frames));
        }
        self.linda.work += VISIT_WORK;
        match self.handle_requests(id, &requests) {
            Err(reason) => self.end_linda_client(id, reason),
            Ok(handled) if handled < requests.len() => {
                self.linda.clients.get_mut(&id).expect("it is being served").requests = requests.split_off(handled);
                self.linda.handle_ready(id);
            }
            Ok(_) => match progress {
                Progress::Drained => {}
                Progress::Paused => self.linda.handle_ready(id),
                Progress::Ended(reason) => self.end_linda_client(id, reason),
            },
        }
        self.linda.recycle(requests);
    }

    /// Handles a turn's worth of `requests`, and tells how many bytes that was.
    fn handle_requests(&mut self, from: ConnectionId, requests: &[u8]) -> Result<usize, Reason> {
        let (mut rest, work_max) = (requests, self.linda.work + CLIENT_WORK_MAX);
        let mut trusted = self.linda.clients[&from].trusted;
        while self.linda.work < work_max
            && let Ok(Some((body, after))) = frame::split(rest, usize::MAX)
        {
            self.linda.work += rest.len() - after.len();
            rest = after;
            match Packet::parse(body) {
                _ if body.is_empty() => {}
                packet if !replace(&mut trusted, true) => self.check_secret(from, packet.ok())?,
                Ok(packet) => self.handle_packet(from, packet),
                Err(error) => self.refuse_packet(from, error.id, error.seq, error),
            }
        }
        Ok(requests.len() - rest.len())
    }

    fn check_secret(&mut self, from: ConnectionId, packet: Option<Packet>) -> Result<(), Reason> {
        match (packet.map(|packet| packet.op), &self.settings.linda.secret) {
            (Some(Op::Secret(given)), Some(secret)) if given.ct_eq(secret.reveal()).into() => {
                self.linda.clients.get_mut(&from).expect("it is being served").trusted = true;
                self.links.clear_deadline(from);
                Ok(())
            }
            _ => Err(Reason::Refused("the first packet must be mode 'k' with this server's secret".into())),
        }
    }

    #[inline]
    fn handle_packet(&mut self, from: ConnectionId, Packet { id, seq, op }: Packet) {
        let done = match op {
            Op::Out(put, data) => self.tuples.space.out(Key::Id(id), data.into(), put),
            Op::Ask(Verb::Take, _) if id == CLIENT_NUMBER_ID => return self.give_number(from, seq),
            Op::Ask(verb, timeout) => self.ask_for_client(from, id, seq, Some((verb, timeout.unwrap_or(FOREVER)))),
            Op::Watch => self.ask_for_client(from, id, seq, None),
            Op::Cancel => return self.cancel_for_client(from, seq),
            Op::Sync => Err(TupleError::TimedOut),
            Op::Secret(_) => Ok(()),
            Op::Tuple(_) | Op::Nothing | Op::Error(_) => {
                return self.refuse_packet(from, id, seq, "only the server sends this mode");
            }
        };
        match done {
            Ok(()) => self.answer_waiters(),
            Err(TupleError::TimedOut) => self.answer_client(from, id, seq, None, None),
            Err(error) => self.refuse_packet(from, id, seq, error),
        }
    }

    /// With no verb, it watches.
    #[inline]
    fn ask_for_client(
        &mut self,
        from: ConnectionId,
        id: u16,
        seq: u32,
        how: Option<(Verb, Duration)>,
    ) -> Result<(), TupleError> {
        let (space, asker) = (&mut self.tuples.space, Customer::Client(from, id, seq));
        let waiter = match how.map(|(verb, timeout)| space.ask(Key::Id(id), verb, timeout, asker)).transpose()? {
            Some(Asked::Found(found)) => {
                self.answer_client(from, id, seq, None, Some(found));
                return Ok(());
            }
            Some(Asked::Waiting(waiter)) => waiter,
            None => space.watch(Key::Id(id), asker)?,
        };
        let waiters = &mut self.linda.clients.get_mut(&from).expect("it is being served").waiters;
        if waiters.len() >= self.settings.linda.waiters_per_client_max {
            space.cancel(waiter);
            return Err(TupleError::TooManyWaiters);
        }
        waiters.insert((seq, waiter));
        Ok(())
    }

    fn cancel_for_client(&mut self, from: ConnectionId, seq: u32) {
        let oldest = self.linda.clients[&from].waiters.range((seq, WaiterId(0))..).next().filter(|it| it.0 == seq);
        if let Some(&(_, waiter)) = oldest
            && let Some(Customer::Client(_, id, _)) = self.tuples.space.cancel(waiter)
        {
            self.answer_client(from, id, seq, Some(waiter), None);
        }
    }

    fn give_number(&mut self, from: ConnectionId, seq: u32) {
        let Linda { clients, numbers, .. } = &mut self.linda;
        let number = clients.get_mut(&from).expect("it is being served").number.get_or_insert_with(|| {
            *numbers += 1;
            *numbers
        });
        let digits = number.to_string();
        self.linda.reply(from, Packet { id: CLIENT_NUMBER_ID, seq, op: Op::Tuple(digits.as_bytes()) });
    }

    #[cold]
    fn refuse_packet(&mut self, from: ConnectionId, id: u16, seq: u32, why: impl ToString) {
        self.links.stats.failed_requests += 1;
        self.linda.reply(from, Packet { id, seq, op: Op::Error(&why.to_string()) });
    }

    #[inline]
    pub(super) fn answer_client(
        &mut self,
        to: ConnectionId,
        id: u16,
        seq: u32,
        ended: Option<WaiterId>,
        found: Option<Found>,
    ) {
        // A client that has been cut off may still have thousands of waiters, and no tuple is copied for those.
        let shown = found.as_ref().filter(|_| self.links.is_heard(to));
        let op = shown.map_or(Op::Nothing, |found| Op::Tuple(found.tuple.bytes()));
        let client = self.linda.reply(to, Packet { id, seq, op });
        ended.map(|waiter| client.waiters.remove(&(seq, waiter)));
        client.unsent.extend(found.filter(Found::is_taken).map(|found| (client.answered_bytes, found)));
        // One large tuple can answer thousands of readers. The backlog is where that is counted and bounded.
        if client.answers.len() > CLIENT_WORK_MAX {
            self.write_answers_to(to);
        }
    }

    fn write_answers(&mut self) {
        while let Some(id) = self.linda.answered.pop() {
            self.write_answers_to(id);
        }
    }

    fn write_answers_to(&mut self, id: ConnectionId) {
        let Some(client) = self.linda.clients.get_mut(&id) else { return };
        let answers = take(&mut client.answers);
        self.links.send(id, &answers);
        client.forget_sent(self.links.sent_bytes(id));
        self.linda.recycle(answers);
    }

    /// Stops a client's waiting now, and closes it once its answers have been written.
    pub(super) fn end_linda_client(&mut self, id: ConnectionId, reason: Reason) {
        let Some(client) = self.linda.clients.get_mut(&id) else { return };
        take(&mut client.waiters).into_iter().for_each(|(_, waiter)| _ = self.tuples.space.cancel(waiter));
        client.ending.get_or_insert(reason);
        self.links.set_deadline(id, self.links.now + self.settings.net.close_timeout);
        self.linda.handle_ready(id);
    }

    /// Closes a client now, and puts back the tuples that it can never get.
    pub(super) fn drop_linda_client(&mut self, id: ConnectionId, reason: &Reason) {
        // Answers that are on their way to it need it to be here.
        self.answer_waiters();
        let Some(mut client) = self.linda.clients.remove(&id) else { return };
        take(&mut client.waiters).into_iter().for_each(|(_, waiter)| _ = self.tuples.space.cancel(waiter));
        client.forget_sent(self.links.sent_bytes(id));
        self.links.close_linda(id, client.ending.as_ref().unwrap_or(reason));
        client.unsent.into_iter().for_each(|(_, found)| self.tuples.space.restore(found));
        self.answer_waiters();
    }
}

impl Client {
    fn forget_sent(&mut self, sent_bytes: u64) {
        while self.unsent.pop_front_if(|(end, _)| *end <= sent_bytes).is_some() {}
        if self.unsent.is_empty() {
            self.unsent.shrink_to(256);
        }
    }
}
