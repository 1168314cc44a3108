//! The client for tools, whose every call waits for its outcome.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Answer, Client, Error, Options, Put, Ticket, Verb};

/// A connection to the tuple server on which one call runs at a time. Dropping it disconnects.
///
/// A timeout runs on the server, which either hands over a tuple or gives up, so a wait that ends without a tuple has
/// taken none. A server that is later than [`Options::patience`] fails the call with [`Error::Unresponsive`]; if it
/// then answers a `take` after all, the next `take` of that id returns the tuple.
///
/// ```no_run
/// use mapbound_client::linda::{BlockingClient, Options};
/// use std::time::Duration;
///
/// let mut linda = BlockingClient::connect("127.0.0.1", Options::from_env())?;
/// linda.out(1, b"ping")?;
/// let pong = linda.take(2, Some(Duration::from_secs(5)))?;
/// # Ok::<(), mapbound_client::linda::Error>(())
/// ```
#[derive(Debug)]
pub struct BlockingClient {
    client: Client,
    patience: Duration,
    /// By id, the takes that the server did not answer in time.
    overdue: HashMap<u16, Ticket>,
}

impl BlockingClient {
    /// Connects as [`Client::connect`] does.
    pub fn connect(address: &str, options: Options) -> Result<Self, Error> {
        Ok(Self { patience: options.patience, client: Client::connect(address, options)?, overdue: HashMap::new() })
    }

    /// Adds a tuple, and returns once the server has it.
    pub fn out(&mut self, id: u16, tuple: &[u8]) -> Result<(), Error> {
        self.out_with(id, tuple, Put::default())
    }

    /// Like [`out`](Self::out), for a tuple that expires or replaces those stored.
    pub fn out_with(&mut self, id: u16, tuple: &[u8], put: Put) -> Result<(), Error> {
        let out = self.client.out_with(id, tuple, put)?;
        let confirmation = self.client.confirm()?;
        let outcome = self.wait(confirmation, Some(Duration::ZERO), Some(out));
        self.forget(confirmation);
        outcome.map(drop)
    }

    /// Takes the oldest tuple. Without a timeout it waits for ever, and with zero not at all.
    pub fn take(&mut self, id: u16, timeout: Option<Duration>) -> Answer {
        if let Some(ticket) = self.overdue.remove(&id)
            && let Some(tuple) = self.finish_take(ticket, Some(Duration::ZERO))?
        {
            return Ok(Some(tuple));
        }
        let ticket = self.client.ask(Verb::Take, id, timeout)?;
        self.finish_take(ticket, timeout)
    }

    /// Reads the oldest tuple, and leaves it.
    pub fn read(&mut self, id: u16, timeout: Option<Duration>) -> Answer {
        self.look(Verb::Read, id, timeout)
    }

    /// Ignores what is stored, and reads the next tuple written.
    pub fn read_next(&mut self, id: u16, timeout: Option<Duration>) -> Answer {
        self.look(Verb::ReadNext, id, timeout)
    }

    fn look(&mut self, verb: Verb, id: u16, timeout: Option<Duration>) -> Answer {
        let ticket = self.client.ask(verb, id, timeout)?;
        self.wait(ticket, timeout, None).inspect_err(|_| self.forget(ticket))
    }

    fn finish_take(&mut self, ticket: Ticket, timeout: Option<Duration>) -> Answer {
        let answer = self.wait(ticket, timeout, None);
        if let Err(Error::Unresponsive(_)) = answer {
            self.client.cancel(ticket);
            self.overdue.insert(ticket.id(), ticket);
        }
        answer
    }

    /// Lets an answer that is still to come be thrown away.
    fn forget(&mut self, ticket: Ticket) {
        _ = self.client.on_answer(ticket, |_, _| {});
    }

    /// Syncs until `ticket` is answered, or `out` is refused.
    fn wait(&mut self, ticket: Ticket, timeout: Option<Duration>, out: Option<Ticket>) -> Answer {
        let (started, limit) = (Instant::now(), timeout.unwrap_or(Duration::MAX).saturating_add(self.patience));
        loop {
            // A close answers the ticket. The refusal of any other `out` is of one that was reported as unconfirmed.
            if let Err(Error::OutsRefused(refusals)) = self.client.sync_within(limit.saturating_sub(started.elapsed()))
                && let Some(refusal) = refusals.into_iter().find(|refusal| Some(refusal.ticket) == out)
            {
                return Err(Error::Refused(refusal.reason));
            }
            match self.client.reply(ticket) {
                Some(answer) => return answer,
                None if started.elapsed() >= limit => return Err(Error::Unresponsive(limit)),
                None => {}
            }
        }
    }
}
