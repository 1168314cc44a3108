//! One connection, in the terms of the C API: sequence numbers, blocks and callbacks that are run from outside.

use std::collections::VecDeque;
use std::ffi::{c_char, c_int, c_void};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mapbound_client::linda::{Client, Error, Options, Refusal, Ticket, Verb};

use crate::Result;
use crate::block::Block;

/// A program need not fetch the answers to refused `out`s, so only this many of the newest are kept.
const REFUSALS_KEPT: usize = 1024;

pub(crate) type Function = unsafe extern "C" fn(*mut c_char, *mut c_void);

pub(crate) struct Callback {
    function: Function,
    /// The address of the program's object, which is only handed back.
    object: usize,
}

impl Callback {
    pub(crate) fn new(function: Function, object: *mut c_void) -> Self {
        Self { function, object: object.expose_provenance() }
    }

    pub(crate) fn run(self, block: Block) {
        // SAFETY: the program gave this function and this object, to be called in just this way.
        unsafe { (self.function)(block.into_raw().cast(), std::ptr::with_exposed_provenance_mut(self.object)) }
    }
}

/// Callbacks whose answers are there, oldest first.
#[derive(Clone, Default)]
struct Due(Arc<Mutex<VecDeque<(Callback, Block)>>>);

impl Due {
    fn queue(&self) -> MutexGuard<'_, VecDeque<(Callback, Block)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Session {
    client: Client,
    due: Due,
    refusals: VecDeque<Refusal>,
    /// How many refusals the program has not been told of, and the words for the latest.
    untold: Option<(c_int, Error)>,
    closed: Option<Error>,
}

fn seq(ticket: Ticket) -> c_int {
    ticket.seq().try_into().expect("a sequence number fits an int")
}

impl Session {
    pub(crate) fn connect(address: &str) -> Result<Self> {
        let client = Client::connect(address, Options::from_env())?;
        Ok(Self { client, due: Due::default(), refusals: VecDeque::new(), untold: None, closed: None })
    }

    pub(crate) fn out(&mut self, id: u16, tuple: &[u8]) -> Result<c_int> {
        self.issued(|client| client.out(id, tuple)).map(seq)
    }

    pub(crate) fn ask(&mut self, verb: Verb, id: u16, callback: Option<Callback>) -> Result<c_int> {
        let ticket = self.issued(|client| client.ask(verb, id, None))?;
        if let Some(callback) = callback {
            let due = self.due.clone();
            self.client.on_answer(ticket, move |_, answer| {
                due.queue().extend(Block::new(ticket, &answer).map(|block| (callback, block)));
            })?;
        }
        Ok(seq(ticket))
    }

    /// Makes a request. Once its sequence number is in use again, an old refusal must not answer to it.
    fn issued(&mut self, request: impl FnOnce(&mut Client) -> std::result::Result<Ticket, Error>) -> Result<Ticket> {
        let ticket = request(&mut self.client)?;
        self.refusals.pop_front_if(|oldest| oldest.ticket.seq() == ticket.seq());
        Ok(ticket)
    }

    pub(crate) fn sync(&mut self) {
        let Err(error) = self.client.sync() else { return };
        let Error::OutsRefused(refusals) = &error else {
            self.closed = Some(error);
            return;
        };
        self.refusals.extend(refusals.iter().cloned());
        self.refusals.drain(..self.refusals.len().saturating_sub(REFUSALS_KEPT));
        let earlier = self.untold.as_ref().map_or(0, |&(count, _)| count);
        self.untold = Some((earlier.saturating_add(refusals.len() as c_int), error));
    }

    pub(crate) fn flush(&mut self) {
        self.client.flush();
    }

    /// Tells of refused `out`s once, and after them of a closed connection for good.
    pub(crate) fn poll_refused(&mut self) -> Result<Option<(c_int, Error)>> {
        match (self.untold.take(), &self.closed) {
            (None, Some(closed)) => Err(closed.clone().into()),
            (untold, _) => Ok(untold),
        }
    }

    pub(crate) fn reply(&mut self, seq: c_int) -> Result<Option<Block>> {
        let number = u32::try_from(seq).unwrap_or(0);
        if let Some(ticket) = self.client.ticket(number) {
            let Some(answer) = self.client.reply(ticket) else { return Ok(None) };
            return match Block::new(ticket, &answer) {
                None => Ok(answer.map(|_| None)?),
                block => Ok(block),
            };
        }
        let place = self.refusals.iter().position(|refusal| refusal.ticket.seq() == number);
        let refusal = place.and_then(|place| self.refusals.remove(place));
        let Refusal { ticket, reason } = refusal.ok_or_else(|| format!("no open request has the number {seq}"))?;
        Ok(Block::new(ticket, &Err(Error::Refused(reason))))
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed.is_some()
    }

    pub(crate) fn due_len(&self) -> usize {
        self.due.queue().len()
    }

    pub(crate) fn poll_due(&self) -> Option<(Callback, Block)> {
        self.due.queue().pop_front()
    }
}
