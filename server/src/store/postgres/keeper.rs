//! Renews a lease, and revokes those that have expired.
//!
//! Each statement commits on its own and skips the rows that others have locked, so no shard can hold up another here.

use super::queries::{each, text};
use super::session::{Call, Dialer, Session, call};
use crate::store::StoreError;
use crate::store::shared::{Keeper, LeaseId, Renewal, ShardRow};
use std::time::{Duration, Instant};

const SWEEP_EVERY: Duration = Duration::from_secs(60);

const RESIGN_WITHIN: Duration = Duration::from_secs(1);

const RENEW: &str = "
    WITH renewed AS (
        UPDATE leases SET expires = clock_timestamp() + term_ms * interval '1 ms' WHERE id = $1 RETURNING name
    )
    UPDATE shards s SET seen = clock_timestamp(), report = coalesce($2, report) FROM renewed r WHERE s.name = r.name
    RETURNING true";

/// An open transaction keeps its lease from being deleted. This waits a moment for each to end.
const END_TRANSACTIONS: &str = "
    SELECT pg_terminate_backend(pid, 200) FROM pg_stat_activity
    WHERE application_name LIKE ANY (ARRAY(
        SELECT format('mapbound lease %s %%', id) FROM leases
        WHERE expires < clock_timestamp() AND ($1::bigint[] IS NULL OR id = ANY ($1))))
    AND xact_start IS NOT NULL AND pid <> pg_backend_pid() AND datname = current_database() AND usename = session_user";

const DELETE_LEASES: &str = "
    DELETE FROM leases WHERE id = ANY (ARRAY(
        SELECT id FROM leases WHERE expires < clock_timestamp() AND ($1::bigint[] IS NULL OR id = ANY ($1))
        FOR UPDATE SKIP LOCKED))";

/// A name that is not a shard's is in brackets.
const LIST_SHARDS: &str = "
    SELECT s.name, CASE WHEN l.expires >= clock_timestamp() THEN l.id END, s.report
    FROM shards s LEFT JOIN leases l USING (name)
    WHERE l.id = $1 OR (s.name NOT LIKE '(%' AND s.seen > clock_timestamp() - interval '1 day') ORDER BY s.name";

/// Nothing depends on it. Leases become visible in the order of their numbers, so a missing one that is below the
/// highest has ended.
const SWEEP: &str = "
    WITH unheld AS (
        DELETE FROM holds WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM holds WHERE lease NOT IN (SELECT id FROM leases) AND lease < (SELECT max(id) FROM leases)
            LIMIT 20000 FOR UPDATE SKIP LOCKED))
    ), unredeemed AS (
        DELETE FROM tickets WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM tickets WHERE expires < now() LIMIT 20000 FOR UPDATE SKIP LOCKED))
    )
    DELETE FROM shards WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM shards WHERE seen < now() - interval '1 day' AND name NOT IN (SELECT name FROM leases)
        FOR UPDATE SKIP LOCKED))";

pub(super) struct LeaseKeeper {
    dialer: Dialer,
    /// `None` after a failure.
    session: Option<Session>,
    lease: LeaseId,
    sweep_at: Instant,
}

/// The name of a lease's connection, by which a revocation finds it.
pub(super) fn connection_name(lease: LeaseId, purpose: &str) -> Option<String> {
    Some(format!("mapbound lease {lease} {purpose}"))
}

/// Ends the leases that have expired: all, or those among `only`. One that is still locked is left for the next time.
pub(super) fn revoke(only: Option<Vec<LeaseId>>) -> [Call<'static>; 2] {
    [call!(END_TRANSACTIONS, only.clone()), call!(DELETE_LEASES, only)]
}

impl LeaseKeeper {
    pub(super) fn new(dialer: Dialer, lease: LeaseId) -> Self {
        let dialer = Dialer { name: connection_name(lease, "renewals"), ..dialer };
        Self { dialer, session: None, lease, sweep_at: Instant::now() }
    }

    fn run(&mut self, calls: &[Call]) -> Result<Vec<Vec<tokio_postgres::Row>>, StoreError> {
        let (session, answers) = self.dialer.resume(self.session.take(), calls)?;
        self.session = Some(session);
        Ok(answers)
    }
}

impl Keeper for LeaseKeeper {
    fn renew(&mut self, report: Option<&str>, may_revoke: bool) -> Result<Renewal, StoreError> {
        // A shard that has lost its own lease has no say about others.
        if self.run(&[call!(RENEW, self.lease, report.map(str::as_bytes))])?[0].is_empty() {
            return Err(super::revoked());
        }
        let mut calls = Vec::from_iter(may_revoke.then(|| revoke(None)).into_iter().flatten());
        if may_revoke && self.sweep_at <= Instant::now() {
            self.sweep_at = Instant::now() + SWEEP_EVERY;
            calls.push(call!(SWEEP));
        }
        calls.push(call!(LIST_SHARDS, self.lease));
        calls.push(call!("SELECT key FROM holds WHERE lease = $1 AND wanted", self.lease));
        let answers = self.run(&calls)?;
        let [shards, wanted] = answers.last_chunk().expect("each call has its answer");
        let shards =
            each(shards, |row| Ok(ShardRow { name: row.try_get(0)?, lease: row.try_get(1)?, report: text(row, 2)? }));
        let renewal = shards.and_then(|shards| Ok(Renewal { shards, wanted: each(wanted, |row| text(row, 0))? }));
        renewal.map_err(super::unreadable)
    }

    fn resign(&mut self) {
        self.dialer.patience = RESIGN_WITHIN;
        self.session.iter_mut().for_each(|session| session.driver.patience = RESIGN_WITHIN);
        let expire = call!("UPDATE leases SET expires = 'epoch' WHERE id = $1", self.lease);
        if let Err(error) = self.run(&Vec::from_iter([expire].into_iter().chain(revoke(Some(vec![self.lease]))))) {
            tracing::warn!(%error, "the lease could not be given up, and will expire");
        }
    }
}
