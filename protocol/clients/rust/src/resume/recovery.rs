//! What a session does when a link has ended: it resumes, goes on to another shard, or is over.

use std::time::{Duration, Instant};

use mio::Registry;

use super::dialogue::Phase;
use super::transit::{LOOKUP_POLL, Transit};
use super::{Leaving, Session};
use crate::Error;
use crate::link::{Link, Received};
use crate::protocol::enet::End;

const BACK_OFF_MIN: Duration = Duration::from_millis(20);
const BACK_OFF_MAX: Duration = Duration::from_secs(2);
/// A move has only seconds.
const TRANSIT_BACK_OFF_MAX: Duration = Duration::from_millis(500);

impl Session {
    pub(super) fn redial(&mut self, now: Instant, registry: &Registry) -> Result<Received, Error> {
        if now < self.redial_at {
            return Ok(Received::default());
        }
        if let Some(transit) = &mut self.transit {
            let Some(target) = transit.poll_target(now, &self.home)? else {
                self.redial_at = now + LOOKUP_POLL;
                return Ok(Received::default());
            };
            (self.route, self.dial.socket) = target;
        }
        self.dial.seed = self.dial.seed.wrapping_add(1);
        self.link = Some(Link::dial(&self.route, self.dial, registry).map_err(Error::Connect)?);
        self.dialogue.pulse.handle_sign_of_life(now);
        Ok(Received::default())
    }

    /// Drops the link, and plans the next or ends the session.
    pub(super) fn handle_loss(&mut self, now: Instant, cause: Error) {
        let (link, phase, is_silent) = (self.link.take(), self.dialogue.phase, matches!(cause, Error::Silent));
        self.end = match phase {
            Phase::Departing => self.depart(now, cause).err(),
            Phase::Crossing | Phase::Arriving => self.plan_arrival(now, cause),
            Phase::Greeting | Phase::Live | Phase::Resuming => self.plan_resume(now, cause),
        };
        // A shard that was only stalled would keep the player for its grace.
        if self.end.is_some() && is_silent && matches!(phase, Phase::Live | Phase::Arriving) {
            link.into_iter().for_each(Link::leave);
        }
    }

    fn depart(&mut self, now: Instant, cause: Error) -> Result<(), Error> {
        let scheme = self.route.address.scheme();
        let transit = Transit::new(now, scheme, &self.dialogue.addresses)?;
        // Only ENet's own disconnect shows that no channel has more to come.
        if !scheme.is_stream() && !matches!(cause, Error::Closed) {
            return Err(transit.failure(cause));
        }
        self.dialogue.handle_departure(now);
        (self.transit, self.failures, self.redial_at) = (Some(Box::new(transit)), 0, now);
        // What the shard had acknowledged may be waiting with the ticket, so a Bye is said again at the next.
        if self.leaving != Leaving::No {
            self.close();
        }
        Ok(())
    }

    /// Gives the session's end, if there is to be no other attempt.
    fn plan_arrival(&mut self, now: Instant, cause: Error) -> Option<Error> {
        let transit = self.transit.as_mut().expect("a session that is between shards has a transit");
        let end = match self.dialogue.told.take() {
            None if would_recur(&cause) => Some(transit.failure(cause)),
            None => transit.handle_failure(now, cause, self.dialogue.phase == Phase::Arriving),
            told => told,
        };
        self.redial_at = now + self.pause(TRANSIT_BACK_OFF_MAX);
        self.failures += 1;
        self.dialogue.handle_drop(Phase::Crossing);
        end
    }

    /// Gives the session's end, if there is to be no other attempt.
    fn plan_resume(&mut self, now: Instant, cause: Error) -> Option<Error> {
        let grace = self.dialogue.grace.unwrap_or_default().min(self.route.options.grace_max);
        let was_live = self.dialogue.phase == Phase::Live;
        (self.dropped_at, self.failures) = if was_live { (now, 0) } else { (self.dropped_at, self.failures + 1) };
        if self.leaving == Leaving::SaidBye {
            Some(Error::Closed)
        } else if self.dialogue.told.is_some() || would_recur(&cause) || grace.is_zero() {
            self.dialogue.told.take().or(Some(cause))
        } else if now >= self.dropped_at + grace {
            Some(Error::Unreachable { grace, cause: Box::new(cause) })
        } else {
            self.redial_at = (now + self.pause(BACK_OFF_MAX)).min(self.dropped_at + grace);
            self.dialogue.handle_drop(Phase::Resuming);
            None
        }
    }

    fn pause(&mut self, longest: Duration) -> Duration {
        (BACK_OFF_MIN * (1 << self.failures.min(16))).min(longest).mul_f64(0.5 + self.jitter.f64() / 2.0)
    }
}

fn would_recur(cause: &Error) -> bool {
    matches!(cause, Error::BadFrame(_) | Error::BadControl(_) | Error::Broken(End::TooLarge | End::BadFragments))
}
