//! Numbers requests, and keeps each until its answer has been handed over. It does no I/O, and its owner bounds it.

use std::collections::{BTreeMap, VecDeque};

use super::{Answer, Error};

/// Sequence numbers run from 1 to this and round again: 0 is the server's, and C holds them in an `int`.
const SEQ_MAX: u32 = i32::MAX as u32;

/// Names one request of one client, even after its sequence number has come round again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ticket {
    /// How many sequence numbers were used or skipped before it.
    serial: u64,
    id: u16,
}

impl Ticket {
    /// The id that the request was about.
    pub fn id(self) -> u16 {
        self.id
    }

    /// Its sequence number on the wire, from 1 to `i32::MAX`.
    pub fn seq(self) -> u32 {
        (self.serial % u64::from(SEQ_MAX)) as u32 + 1
    }
}

/// The open requests, whose callbacks are of type `C`.
pub(super) struct Requests<C> {
    next_serial: u64,
    /// Not a hash table, which valgrind reports as possibly lost when a C program exits without disconnecting.
    open: BTreeMap<u32, Request<C>>,
    /// Callbacks whose answers are there, in the order of arrival.
    due: VecDeque<(C, Answer)>,
}

struct Request<C> {
    ticket: Ticket,
    cancelled: bool,
    state: State<C>,
}

enum State<C> {
    Waiting(Option<C>),
    /// Makes a callback for each of many answers.
    Standing(Box<dyn Fn() -> C + Send>),
    Answered(Answer),
}

impl<C> Requests<C> {
    pub(super) fn new() -> Self {
        Self { next_serial: 0, open: BTreeMap::new(), due: VecDeque::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.open.len()
    }

    /// A ticket whose sequence number no open request has.
    pub(super) fn issue(&mut self, id: u16) -> Ticket {
        loop {
            let ticket = Ticket { serial: self.next_serial, id };
            self.next_serial += 1;
            if !self.open.contains_key(&ticket.seq()) {
                return ticket;
            }
        }
    }

    pub(super) fn skip(&mut self, numbers: u32) {
        self.next_serial += u64::from(numbers);
    }

    /// The last ticket that had this sequence number, if any has. It names an `out`, of which nothing is kept.
    pub(super) fn recall(&self, id: u16, seq: u32) -> Option<Ticket> {
        let newest = Ticket { serial: self.next_serial.checked_sub(1)?, id };
        let age = (i64::from(newest.seq()) - i64::from(seq)).rem_euclid(SEQ_MAX.into());
        Some(Ticket { serial: newest.serial.checked_sub(age as u64)?, id }).filter(|ticket| ticket.seq() == seq)
    }

    pub(super) fn expect_answer(&mut self, ticket: Ticket) {
        self.open.insert(ticket.seq(), Request { ticket, cancelled: false, state: State::Waiting(None) });
    }

    pub(super) fn make_standing(&mut self, ticket: Ticket, callbacks: impl Fn() -> C + Send + 'static) {
        self.get(ticket).expect("the request has just been made").state = State::Standing(Box::new(callbacks));
    }

    pub(super) fn find(&self, seq: u32) -> Option<Ticket> {
        self.open.get(&seq).map(|request| request.ticket)
    }

    fn get(&mut self, ticket: Ticket) -> Option<&mut Request<C>> {
        self.open.get_mut(&ticket.seq()).filter(|request| request.ticket == ticket)
    }

    /// Whether the request is still waiting, and this is its first cancellation.
    pub(super) fn cancel(&mut self, ticket: Ticket) -> bool {
        let waiting = self.get(ticket).filter(|request| !matches!(request.state, State::Answered(_)));
        waiting.is_some_and(|request| !std::mem::replace(&mut request.cancelled, true))
    }

    /// Gives the answer back if no request is waiting for it.
    pub(super) fn handle_answer(&mut self, seq: u32, answer: Answer) -> Option<Answer> {
        let Some(Request { state, .. }) = self.open.get_mut(&seq) else { return Some(answer) };
        let (callback, last) = match state {
            State::Answered(_) => return Some(answer),
            State::Standing(callbacks) => (Some(callbacks()), !matches!(answer, Ok(Some(_)))),
            State::Waiting(callback) => (callback.take(), true),
        };
        let Some(callback) = callback else {
            *state = State::Answered(answer);
            return None;
        };
        if last {
            self.open.remove(&seq);
        }
        self.due.push_back((callback, answer));
        None
    }

    /// Answers every waiting request with `error`, oldest first.
    pub(super) fn handle_close(&mut self, error: &Error) {
        let mut tickets: Vec<_> = self.open.values().map(|request| request.ticket).collect();
        tickets.sort_unstable();
        for ticket in tickets {
            self.handle_answer(ticket.seq(), Err(error.clone()));
        }
    }

    pub(super) fn fetch(&mut self, ticket: Ticket) -> Option<Answer> {
        match self.get(ticket).map(|request| &mut request.state) {
            Some(State::Waiting(None)) => None,
            None | Some(State::Waiting(Some(_)) | State::Standing(_)) => Some(Err(Error::UnknownTicket)),
            Some(State::Answered(answer)) => {
                let answer = std::mem::replace(answer, Ok(None));
                self.open.remove(&ticket.seq());
                Some(answer)
            }
        }
    }

    pub(super) fn attach(&mut self, ticket: Ticket, callback: C) -> Result<(), Error> {
        match self.get(ticket).map(|request| &mut request.state) {
            Some(State::Waiting(place @ None)) => *place = Some(callback),
            None | Some(State::Waiting(Some(_)) | State::Standing(_)) => return Err(Error::UnknownTicket),
            Some(State::Answered(_)) => {
                let answer = self.fetch(ticket).expect("the request has been answered");
                self.due.push_back((callback, answer));
            }
        }
        Ok(())
    }

    pub(super) fn due_len(&self) -> usize {
        self.due.len()
    }

    pub(super) fn poll_due(&mut self) -> Option<(C, Answer)> {
        self.due.pop_front()
    }
}
