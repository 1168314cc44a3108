//! The client that never blocks: calls queue requests, and a sync sends them and collects the answers.
//!
//! A full queue refuses the new request, and drops nothing that it holds.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::requests::Requests;
use super::wire::{Arrival, Wire, stranger};
use super::{Answer, Error, Options, Put, Refusal, Ticket, Verb};
use crate::protocol::frame;
use crate::protocol::linda::{Op, Packet};

/// A sync stops reading at this many packets beyond one for each open request, or at this many bytes of tuples, so that
/// it ends however fast the server sends.
const EXTRA_PACKETS_PER_SYNC: usize = 4096;
const BYTES_PER_SYNC: usize = 16 << 20;

type Callback = Box<dyn FnOnce(&mut Client, Answer) + Send>;

/// A connection to the tuple server, for a game loop.
///
/// Dropping it disconnects, and discards unsent requests and unfetched answers. To leave in good order,
/// [`cancel`](Self::cancel) what is waiting and sync until a [`confirm`](Self::confirm) is answered.
///
/// ```no_run
/// use mapbound_client::linda::{Client, Options};
///
/// let mut linda = Client::connect("127.0.0.1", Options::from_env())?;
/// linda.out(1, b"hello")?;
/// let ticket = linda.take(1)?;
/// let tuple = loop {
///     linda.sync()?;
///     if let Some(answer) = linda.reply(ticket) {
///         break answer?;
///     }
///     // Draw a frame.
/// };
/// # Ok::<(), mapbound_client::linda::Error>(())
/// ```
pub struct Client {
    /// The connection, or the error that says why it ended.
    wire: Result<Wire, Error>,
    options: Options,
    requests: Requests<Callback>,
    refusals: Vec<Refusal>,
    in_callback: bool,
}

impl Client {
    /// Connects to `host` or `host:port`, and blocks until the server has accepted the client. The default port is
    /// 10000, and an IPv6 host needs brackets if a port follows.
    pub fn connect(address: &str, options: Options) -> Result<Self, Error> {
        let wire =
            Wire::open(address, &options).map_err(|reason| Error::Connect { address: address.into(), reason })?;
        Ok(Self { wire: Ok(wire), options, requests: Requests::new(), refusals: Vec::new(), in_callback: false })
    }

    /// Queues Linda's `out`, which adds a tuple. It has no answer: if the server refuses it, a later sync fails with
    /// [`Error::OutsRefused`], naming this ticket.
    pub fn out(&mut self, id: u16, tuple: &[u8]) -> Result<Ticket, Error> {
        self.out_with(id, tuple, Put::default())
    }

    /// Like [`out`](Self::out), for a tuple that expires or replaces those stored.
    pub fn out_with(&mut self, id: u16, tuple: &[u8], put: Put) -> Result<Ticket, Error> {
        let overhead = body_bytes(Op::Out(put, &[]));
        let bytes_max = self.options.frame_bytes_max.min(i32::MAX as usize).saturating_sub(overhead);
        if tuple.len() > bytes_max {
            return Err(Error::TooLong { bytes: tuple.len(), bytes_max });
        }
        self.queue(id, Op::Out(put, tuple))
    }

    /// Queues Linda's `in`, which takes the oldest tuple, and waits for one if need be. At
    /// [`CLIENT_NUMBER_ID`](super::CLIENT_NUMBER_ID) it gives the client's own number, in decimal.
    pub fn take(&mut self, id: u16) -> Result<Ticket, Error> {
        self.ask(Verb::Take, id, None)
    }

    /// Queues Linda's `rd`, which reads the oldest tuple and leaves it, and waits for one if need be.
    pub fn read(&mut self, id: u16) -> Result<Ticket, Error> {
        self.ask(Verb::Read, id, None)
    }

    /// Queues Linda's `wait_rd`, which ignores what is stored and reads the next tuple written.
    pub fn read_next(&mut self, id: u16) -> Result<Ticket, Error> {
        self.ask(Verb::ReadNext, id, None)
    }

    /// Queues any of the three. The server answers `None` once the request has waited there for `timeout`, so zero
    /// gives the forms that do not wait.
    pub fn ask(&mut self, verb: Verb, id: u16, timeout: Option<Duration>) -> Result<Ticket, Error> {
        self.request(id, Op::Ask(verb, timeout))
    }

    /// Queues a standing request: `callback` gets every tuple that is written once the server has it, in order, and
    /// takes none. Its last call has `None`, after a [`cancel`](Self::cancel), or an error.
    pub fn watch(
        &mut self,
        id: u16,
        callback: impl FnMut(&mut Self, Answer) + Send + 'static,
    ) -> Result<Ticket, Error> {
        let ticket = self.request(id, Op::Watch)?;
        let shared = Arc::new(Mutex::new(callback));
        self.requests.make_standing(ticket, move || {
            let shared = shared.clone();
            // Callbacks never nest, so the lock is always free.
            Box::new(move |client, answer| shared.lock().unwrap_or_else(PoisonError::into_inner)(client, answer))
        });
        Ok(ticket)
    }

    /// Queues a request that is answered with `None` once the server has handled all before it. By then every earlier
    /// `out` has been stored, or reported as refused. It may follow an `out` that filled the queue.
    pub fn confirm(&mut self) -> Result<Ticket, Error> {
        self.request(0, Op::Sync)
    }

    /// Asks the server to end a request's wait. The request is still answered: with `None`, or with a tuple that was
    /// already on its way. This works on a full queue too, and does nothing if the request is not waiting.
    pub fn cancel(&mut self, ticket: Ticket) {
        if self.requests.cancel(ticket) {
            self.on_wire(|wire| wire.push(Packet { id: ticket.id(), seq: ticket.seq(), op: Op::Cancel }));
        }
    }

    /// Hands over a request's answer, once, after a sync has collected it.
    pub fn reply(&mut self, ticket: Ticket) -> Option<Answer> {
        self.requests.fetch(ticket)
    }

    /// Sends a request's answer to `callback`, during a sync, and not to [`reply`](Self::reply). Callbacks run in the
    /// order of their answers, and may use the client. If the connection ends first, the answer is that error.
    pub fn on_answer(
        &mut self,
        ticket: Ticket,
        callback: impl FnOnce(&mut Self, Answer) + Send + 'static,
    ) -> Result<(), Error> {
        self.requests.attach(ticket, Box::new(callback))
    }

    /// The ticket of the open request that has this sequence number.
    pub fn ticket(&self, seq: u32) -> Option<Ticket> {
        self.requests.find(seq)
    }

    /// Sends what the socket will take, collects the answers that have arrived, runs their callbacks and sends what
    /// those queued. It never blocks. Inside a callback it runs no others, but leaves them for later.
    ///
    /// # Errors
    ///
    /// [`Error::OutsRefused`] reports each refused `out` once. Otherwise [`Error::Closed`], from the end of the
    /// connection on.
    pub fn sync(&mut self) -> Result<(), Error> {
        self.sync_within(Duration::ZERO)
    }

    /// Like [`sync`](Self::sync), but blocks for up to `wait` until the server sends something.
    pub fn sync_within(&mut self, wait: Duration) -> Result<(), Error> {
        self.flush();
        self.collect(if self.requests.due_len() > 0 && !self.in_callback { Duration::ZERO } else { wait });
        self.run_callbacks();
        self.flush();
        // Nobody syncs again after a close, so no callback may be left behind.
        while self.wire.is_err() && self.requests.due_len() > 0 && !self.in_callback {
            self.run_callbacks();
        }
        if !self.refusals.is_empty() {
            return Err(Error::OutsRefused(std::mem::take(&mut self.refusals)));
        }
        self.wire.as_ref().map(drop).map_err(Error::clone)
    }

    /// Hands newly queued requests to the socket ahead of the next sync, which reports any failure. It never blocks.
    pub fn flush(&mut self) {
        self.on_wire(Wire::send);
    }

    /// Leaves out this many sequence numbers, so that a test can reach their wrap.
    #[doc(hidden)]
    pub fn skip_sequence_numbers(&mut self, numbers: u32) {
        self.requests.skip(numbers);
    }

    fn request(&mut self, id: u16, op: Op) -> Result<Ticket, Error> {
        if self.requests.len() >= self.options.requests_max {
            return Err(Error::TooManyRequests(self.requests.len()));
        }
        self.queue(id, op).inspect(|&ticket| self.requests.expect_answer(ticket))
    }

    fn queue(&mut self, id: u16, op: Op) -> Result<Ticket, Error> {
        let wire = self.wire.as_mut().map_err(|closed| closed.clone())?;
        let unsent = wire.unsent_bytes();
        // Confirmations are bounded by the number of open requests.
        let exempt = unsent == 0 || op == Op::Sync;
        if !exempt && unsent + frame::HEADER_BYTES + body_bytes(op) > self.options.queue_bytes_max {
            return Err(Error::QueueFull(unsent));
        }
        let ticket = self.requests.issue(id);
        wire.push(Packet { id, seq: ticket.seq(), op }).expect("the size of a tuple has been checked");
        Ok(ticket)
    }

    fn collect(&mut self, mut wait: Duration) {
        let (mut packets_left, mut bytes) = (self.requests.len() + EXTRA_PACKETS_PER_SYNC, 0);
        while packets_left > 0
            && bytes < BYTES_PER_SYNC
            && let Some(Some(arrival)) = self.on_wire(|wire| wire.receive(std::mem::take(&mut wait)))
        {
            packets_left -= 1;
            bytes += if let Ok(Some(tuple)) = &arrival.answer { tuple.len() } else { 0 };
            self.handle_arrival(arrival);
        }
    }

    fn handle_arrival(&mut self, Arrival { id, seq, answer }: Arrival) {
        match (self.requests.handle_answer(seq, answer), self.requests.recall(id, seq)) {
            (None, _) => {}
            (Some(Err(Error::Refused(reason))), Some(ticket)) => self.refusals.push(Refusal { ticket, reason }),
            (Some(_), _) => self.close(stranger(format_args!("an answer to {seq}, which nothing waits for"))),
        }
    }

    fn run_callbacks(&mut self) {
        if self.in_callback {
            return;
        }
        // Only those due now: a callback that syncs can make more of them due without end.
        for _ in 0..self.requests.due_len() {
            let Some((callback, answer)) = self.requests.poll_due() else { break };
            self.in_callback = true;
            let outcome = catch_unwind(AssertUnwindSafe(|| callback(self, answer)));
            self.in_callback = false;
            outcome.unwrap_or_else(|panic| resume_unwind(panic));
        }
    }

    /// Works on the connection unless it has ended, and ends it on a failure.
    fn on_wire<T>(&mut self, work: impl FnOnce(&mut Wire) -> Result<T, String>) -> Option<T> {
        work(self.wire.as_mut().ok()?).map_err(|reason| self.close(reason)).ok()
    }

    fn close(&mut self, reason: String) {
        let error = Error::Closed(reason);
        self.requests.handle_close(&error);
        self.wire = Err(error);
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Client")
            .field("unsent_bytes", &self.wire.as_ref().map(Wire::unsent_bytes))
            .field("requests", &self.requests.len())
            .finish_non_exhaustive()
    }
}

fn body_bytes(op: Op) -> usize {
    let (timed, tuple) = match op {
        Op::Out(put, tuple) => (put != Put::default(), tuple.len()),
        Op::Ask(_, timeout) => (timeout.is_some(), 0),
        _ => (false, 0),
    };
    crate::protocol::linda::HEADER_BYTES + if timed { size_of::<u32>() } else { 0 } + tuple
}
