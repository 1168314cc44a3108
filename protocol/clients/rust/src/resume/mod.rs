//! A session that outlives its links, on any transport, by the rules of `docs/resume.md`.
//!
//! When a link fails or goes silent it dials the same socket address again, with back-off, until the server's grace has
//! passed. After a redirect it dials the other shard in the same way. It takes every message that it is given, and its
//! owner bounds that.

mod dialogue;
mod pulse;
mod recovery;
mod transit;

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use mio::Registry;

use crate::link::{Arrival, Batch, Dial, Link, Received, Route, Scratch};
use crate::protocol::control::Control;
use crate::{Address, Error};
use dialogue::{Dialogue, Phase};
use transit::Transit;

/// ENet carries this much at any MTU. A message that a later link could not send must never be kept.
const PACKET_BYTES_MAX: usize = 8 << 20;

#[derive(Debug)]
pub(crate) struct Session {
    /// Where it began, which knows the ways onward, and where it dials now.
    home: Arc<Route>,
    route: Arc<Route>,
    /// From a Redirect until the next shard's Welcome.
    transit: Option<Box<Transit>>,
    dial: Dial,
    pub(crate) link: Option<Link>,
    dialogue: Dialogue,
    /// When the last live link dropped, how many have failed since, and when to dial the next.
    dropped_at: Instant,
    failures: u32,
    redial_at: Instant,
    jitter: Rng,
    leaving: Leaving,
    /// Why it is over.
    end: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Leaving {
    No,
    OnceAcknowledged,
    SaidBye,
}

impl Session {
    pub(crate) fn dial(route: &Arc<Route>, dial: Dial, registry: &Registry) -> io::Result<Self> {
        let now = Instant::now();
        Ok(Self {
            link: Some(Link::dial(route, dial, registry)?),
            dialogue: Dialogue::new(now, &route.options, route.address.scheme().is_stream()),
            home: route.clone(),
            route: route.clone(),
            transit: None,
            dial,
            dropped_at: now,
            failures: 0,
            redial_at: now,
            jitter: Rng::with_seed(RandomState::new().hash_one(now)),
            leaving: Leaving::No,
            end: None,
        })
    }

    /// As [`Link::receive`]. It needs the control frames, so it reads on until `sink` has had enough.
    pub(crate) fn receive(
        &mut self,
        wanted: bool,
        scratch: &mut Scratch,
        registry: &Registry,
        sink: &mut dyn FnMut(Arrival<'_>) -> bool,
    ) -> Result<Received, Error> {
        let now = Instant::now();
        self.dialogue.is_paused &= !wanted;
        let outcome = match self.link {
            _ if self.end.is_some() => Ok(Received::default()),
            Some(_) => self.read(now, scratch, sink),
            None => self.redial(now, registry),
        };
        let received = outcome.map_err(|cause| self.handle_loss(now, cause));
        self.check().map(|()| received.unwrap_or_default())
    }

    fn read(
        &mut self,
        now: Instant,
        scratch: &mut Scratch,
        sink: &mut dyn FnMut(Arrival<'_>) -> bool,
    ) -> Result<Received, Error> {
        let Self { link: Some(link), dialogue, transit, .. } = self else { unreachable!("it is up") };
        let mut fault = None;
        let is_wanted = |dialogue: &Dialogue| !dialogue.is_paused || dialogue.phase.awaits_welcome();
        let is_reading = is_wanted(dialogue);
        let received = link.receive(is_reading, scratch, |arrival| {
            fault = fault.take().or_else(|| dialogue.handle_arrival(now, arrival, sink).err());
            is_wanted(dialogue)
        });
        transit.take_if(|_| matches!(dialogue.phase, Phase::Live | Phase::Departing));
        let received = fault.map_or(received, Err)?;
        if received.bytes > 0 || !is_reading {
            dialogue.pulse.handle_sign_of_life(now);
        }
        // On a stream nothing follows a Redirect, so there is no need to wait for the close.
        if dialogue.phase == Phase::Departing && self.route.address.scheme().is_stream() {
            return Err(Error::Closed);
        }
        if self.patience_ends().is_some_and(|end| end <= now) { Err(Error::Silent) } else { Ok(received) }
    }

    fn patience_ends(&self) -> Option<Instant> {
        match self.dialogue.phase {
            Phase::Live if self.leaving != Leaving::SaidBye => self.dialogue.silent_at(),
            Phase::Resuming => Some(self.dialogue.pulse.stalled_at(self.failures)),
            Phase::Crossing => Some(self.dialogue.pulse.unheard_at(transit::OPENING_MAX)),
            _ => Some(self.dialogue.pulse.stalled_at(2)),
        }
    }

    fn check(&self) -> Result<(), Error> {
        self.end.as_ref().map_or(Ok(()), |end| Err(end.repeated()))
    }

    /// As [`Link::send`].
    pub(crate) fn send(&mut self, batch: &Batch, scratch: &mut Scratch) -> Result<(), Error> {
        self.check()?;
        if !self.route.address.scheme().is_stream() && batch.each().any(|(frame, _)| frame.len() > PACKET_BYTES_MAX) {
            return Err(Error::TooLarge);
        }
        if self.leaving != Leaving::SaidBye {
            self.dialogue.push(batch);
            self.dialogue.handle_timeout(Instant::now());
        }
        let is_done = self.leaving == Leaving::OnceAcknowledged && self.is_live() && self.queued_bytes() == 0;
        is_done.then(|| self.dialogue.say(&Control::Bye));
        let out = std::mem::take(&mut self.dialogue.out);
        let Some(link) = &mut self.link else { return Ok(()) };
        // The reason for an end may still be unread, so it is left to the read to find it.
        _ = link.send(if self.leaving == Leaving::SaidBye { const { &Batch::EMPTY } } else { &out }, scratch);
        if is_done {
            self.leaving = Leaving::SaidBye;
            self.dialogue.pulse.handle_sign_of_life(Instant::now());
            // ENet would hear no more once it had begun to disconnect, and a Redirect may still come.
            if self.route.address.scheme().is_stream() {
                link.close();
                _ = link.send(&Batch::EMPTY, scratch);
            }
        }
        Ok(())
    }

    /// Says Bye once all that was sent is acknowledged, resuming or moving if it must. The end is [`Error::Closed`].
    pub(crate) fn close(&mut self) {
        self.hurry();
        self.leaving = Leaving::OnceAcknowledged;
    }

    /// Asks the server to acknowledge what has been sent.
    pub(crate) fn hurry(&mut self) {
        self.dialogue.hurry(Instant::now());
    }

    /// Drops the link as a network might, and tells whether there was one to drop.
    #[cfg(feature = "bots")]
    pub(crate) fn cut(&mut self) -> bool {
        // A ticket works once, so a move cannot be resumed.
        let may_cut = self.link.is_some() && self.leaving == Leaving::No && !self.is_moving();
        may_cut.then(|| self.handle_loss(Instant::now(), Error::Closed)).is_some()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        let Some(link) = &self.link else { return Some(self.redial_at) };
        let ping = (self.is_live() && self.leaving != Leaving::SaidBye).then_some(self.dialogue.pulse.next_ping);
        [link.deadline(), ping, self.patience_ends()].into_iter().flatten().min()
    }

    pub(crate) fn queued_bytes(&self) -> usize {
        self.unacknowledged_bytes().max(self.link.as_ref().map_or(0, Link::queued_bytes))
    }

    pub(crate) fn unacknowledged_bytes(&self) -> usize {
        self.dialogue.unacknowledged_bytes()
    }

    pub(crate) fn is_live(&self) -> bool {
        self.link.is_some() && self.dialogue.phase == Phase::Live
    }

    pub(crate) fn is_resuming(&self) -> bool {
        self.end.is_none() && self.dialogue.phase == Phase::Resuming
    }

    pub(crate) fn is_moving(&self) -> bool {
        self.end.is_none() && matches!(self.dialogue.phase, Phase::Departing | Phase::Crossing | Phase::Arriving)
    }

    pub(crate) fn address(&self) -> &Address {
        &self.route.address
    }

    pub(crate) fn round_trip(&self) -> Option<Duration> {
        self.dialogue.pulse.round_trip()
    }

    pub(crate) fn server_time(&self) -> Option<Duration> {
        self.dialogue.pulse.server_time(Instant::now())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_live() && self.leaving != Leaving::SaidBye {
            self.link.take().into_iter().for_each(Link::leave);
        }
    }
}
