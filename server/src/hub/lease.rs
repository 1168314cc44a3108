//! The shard's right to play, on a database that others can reach.
//!
//! The shard counts its lease from before it asked, and gives up a tenth early, so it always stops before anybody can
//! revoke it. Until then a late renewal lets it go on where it stood.

use super::cluster::News;
use super::maps::Tick;
use super::{Done, Hub, Pool};
use crate::link::Net;
use crate::store::StoreError;
use crate::store::shared::Keeper;
use mapbound_scene::host::{LogGate, contain};
use std::time::Duration;

pub(crate) const RENEWALS_PER_LEASE: u32 = 10;

/// How many renewals in a row come before it revokes another's lease. After an outage, all need time to renew.
const STEADY_RENEWALS: u32 = 3;

/// The least time between renewals, however often other shards ask for one.
const HURRIED_EVERY: Duration = Duration::from_millis(20);

/// Why a shard has stopped that could start again and join anew.
#[derive(Debug, thiserror::Error)]
#[error("the shard has lost its lease ({0}); its players fall back to their last commits")]
pub(crate) struct LeaseLost(pub(super) String);

/// A lease, which is given up when this is dropped.
pub(crate) struct Kept(pub(crate) Box<dyn Keeper>);

impl Drop for Kept {
    fn drop(&mut self) {
        self.0.resign();
    }
}

#[derive(Default)]
pub(super) struct Tenure {
    /// `None` while its thread has it.
    keeper: Option<Kept>,
    length: Duration,
    pub(super) valid_until: Duration,
    asked_at: Duration,
    renew_at: Duration,
    /// Since when it has had no trouble.
    steady_since: Duration,
    /// The latest renewal has failed.
    is_failing: bool,
    /// The log has said that it has run out.
    has_run_out: bool,
    /// Turns that ended without it. Their output waits.
    #[expect(clippy::vec_box, reason = "a map stays in its one box")]
    pub(super) held: Vec<Box<Tick>>,
    pub(super) lost: Option<LeaseLost>,
    failures_logged: LogGate,
}

/// A renewal that the lease's thread has tried.
pub(crate) struct Renewed {
    keeper: Kept,
    outcome: Result<News, StoreError>,
}

impl Tenure {
    pub(super) fn next_wake(&self) -> Option<Duration> {
        self.keeper.as_ref().filter(|_| self.lost.is_none()).map(|_| self.renew_at)
    }
}

impl<N: Net> Hub<N> {
    /// Takes charge of a lease, and renews it once on this thread.
    pub(crate) fn keep_lease(&mut self, keeper: Kept) {
        let length = self.settings.store.lease;
        self.tenure = Some(Box::new(Tenure { keeper: Some(keeper), length, ..Tenure::default() }));
        self.next_renewal().into_iter().for_each(|renew| self.finish_renewal(renew()));
    }

    pub(crate) fn has_lease(&self) -> bool {
        self.tenure.is_some()
    }

    /// Whether a map may have a turn, or its output be written.
    #[inline]
    pub(super) fn may_play(&self) -> bool {
        self.tenure.as_ref().is_none_or(|tenure| self.now() < tenure.valid_until)
    }

    /// A shard that has nothing to save learns of an outage only from its renewals.
    pub(super) fn is_store_away(&self) -> bool {
        self.journal.is_failing() || self.tenure.as_ref().is_some_and(|tenure| tenure.is_failing)
    }

    pub(super) fn hurry_renewal(&mut self) {
        self.tenure.iter_mut().for_each(|it| it.renew_at = it.renew_at.min(it.asked_at + HURRIED_EVERY));
    }

    pub(super) fn start_renewal(&mut self) {
        let may_play = self.may_play();
        let Some(tenure) = self.tenure.as_mut().filter(|tenure| tenure.lost.is_none()) else { return };
        match (std::mem::replace(&mut tenure.has_run_out, !may_play), may_play) {
            (false, false) => tracing::error!("the lease has not been renewed in time; the maps stand still"),
            (true, true) => tracing::info!("the lease has been renewed; play goes on"),
            _ => {}
        }
        if let Some(renew) = self.next_renewal() {
            self.tasks.push((Pool::Lease, Box::new(move || Some(Done::Lease(Box::new(renew()))))));
        }
    }

    fn next_renewal(&mut self) -> Option<Box<dyn FnOnce() -> Renewed + Send>> {
        let (now, tenure) = (self.now(), self.tenure.as_mut()?);
        let (mut keeper, period) =
            (tenure.keeper.take_if(|_| tenure.renew_at <= now)?, tenure.length / RENEWALS_PER_LEASE);
        if now > tenure.asked_at + 2 * period {
            tenure.steady_since = now;
        }
        (tenure.asked_at, tenure.renew_at) = (now, now + period);
        let (may_revoke, report) = (now >= tenure.steady_since + STEADY_RENEWALS * period, self.own_report());
        Some(Box::new(move || {
            let report = report.map(|report| report.to_text());
            let outcome = contain(|| keeper.0.renew(report.as_deref(), may_revoke).map(News::from));
            Renewed { keeper, outcome: outcome.unwrap_or_else(|panic| Err(StoreError::Unavailable(panic))) }
        }))
    }

    pub(super) fn finish_renewal(&mut self, Renewed { keeper, outcome }: Renewed) {
        let (now, tenure) = (self.now(), self.tenure.as_mut().expect("only a shard with a lease renews it"));
        let period = tenure.length / RENEWALS_PER_LEASE;
        (tenure.keeper, tenure.is_failing) = (Some(keeper), outcome.is_err());
        match outcome {
            _ if tenure.lost.is_some() => {}
            Ok(news) => {
                tenure.valid_until = tenure.asked_at + tenure.length - period;
                std::mem::take(&mut tenure.held).into_iter().for_each(|tick| self.handle_done(Done::Tick(tick)));
                self.handle_news(news);
            }
            Err(StoreError::Unavailable(cause)) => {
                (tenure.steady_since, tenure.renew_at) = (now, now + period / 4);
                if let Some(suppressed) = tenure.failures_logged.admit(now) {
                    let left = tenure.valid_until.saturating_sub(now);
                    tracing::error!(?cause, ?left, suppressed, "the lease cannot be renewed; trying again");
                }
            }
            Err(stale) => self.lose_lease(stale.to_string()),
        }
    }

    /// Stops without running another hook, since the characters may be playing elsewhere by now.
    pub(super) fn lose_lease(&mut self, cause: String) {
        if let Some(tenure) = self.tenure.as_mut().filter(|tenure| tenure.lost.is_none()) {
            (tenure.valid_until, tenure.lost) = (Duration::ZERO, Some(LeaseLost(cause)));
            self.stop();
            self.close_sessions();
        }
    }
}
