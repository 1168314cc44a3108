//! What a scenario's hooks can do.

use std::fmt::Display;
use std::time::{Duration, Instant};

use super::Tally;
use crate::link::Batch;
use crate::protocol::{Decode, Encode};

/// A moment of the run, to put in a message or keep in a bot until [`Context::record_latency`] wants it.
///
/// It counts microseconds, encodes as four bytes, and wraps, so it can measure up to 71 minutes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Stamp(pub u32);

impl Stamp {
    fn at(time: Instant, epoch: Instant) -> Self {
        Self(time.duration_since(epoch).as_micros() as u32)
    }
}

/// What one bot's hooks have asked for, which the fleet carries out when they return. All bots share one.
#[derive(Default)]
pub(super) struct Orders {
    pub(super) batch: Batch,
    pub(super) logged_in: bool,
    pub(super) give_up: Option<String>,
    pub(super) reconnect: Option<Duration>,
}

impl Orders {
    #[inline]
    pub(super) fn is_leaving(&self) -> bool {
        self.give_up.is_some() || self.reconnect.is_some()
    }
}

/// A hook's handle on its bot's connection and on the report.
pub struct Context<'a> {
    pub(super) index: usize,
    pub(super) epoch: Instant,
    pub(super) time: Instant,
    pub(super) orders: &'a mut Orders,
    pub(super) tally: &'a mut Tally,
}

impl Context<'_> {
    /// Which bot this is, counted from 0.
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// Sends a message when the hook returns. A message that cannot be encoded fails the run.
    pub fn send(&mut self, message: impl Encode) {
        match self.orders.batch.push(message) {
            Ok(()) => self.tally.traffic.sent += 1,
            Err(error) => self.give_up(error),
        }
    }

    /// Declares that this bot's login is complete.
    pub fn logged_in(&mut self) {
        self.orders.logged_in = true;
    }

    /// Disconnects this bot and fails the run with `reason`: for a refusal, say, or a kick.
    pub fn give_up(&mut self, reason: impl Display) {
        self.orders.give_up.get_or_insert_with(|| reason.to_string());
    }

    /// Closes this bot's connection once what it has sent is delivered, and opens a new one `delay` after that.
    ///
    /// The bot's next hook is [`on_connect`](super::Scenario::on_connect), or
    /// [`on_disconnect`](super::Scenario::on_disconnect) if it cannot connect. It keeps its state, misses the messages
    /// in between, and has no beats until it calls [`logged_in`](Self::logged_in) again.
    pub fn reconnect(&mut self, delay: Duration) {
        self.orders.reconnect = Some(delay);
    }

    /// In a beat, the time for which it was scheduled, however late it runs. In other hooks, the present.
    pub fn stamp(&self) -> Stamp {
        Stamp::at(self.time, self.epoch)
    }

    /// Adds the time from `since` until now to the report's latency.
    pub fn record_latency(&mut self, since: Stamp) {
        let micros = Stamp::at(Instant::now(), self.epoch).0.wrapping_sub(since.0);
        self.tally.latency.record(Duration::from_micros(micros.into()));
    }

    /// Adds to a named counter of the report.
    pub fn count(&mut self, counter: &'static str, amount: u64) {
        self.tally.count(counter, amount);
    }

    /// Fails a named check, and with it the run, which goes on to its end.
    pub fn fail(&mut self, check: &'static str, cause: impl Display) {
        self.tally.fail(check, format_args!("bot {}: {cause}", self.index));
    }

    /// As [`fail`](Self::fail), for a cause that is not this bot's own.
    pub fn fail_run(&mut self, check: &'static str, cause: impl Display) {
        self.tally.fail(check, cause);
    }
}
