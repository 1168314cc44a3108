//! The store in PostgreSQL, which many shards can share.
//!
//! A batch is one transaction of three round trips: it locks its lease, sends all its statements, and commits.

pub(crate) mod address;
mod keeper;
mod locks;
mod opening;
pub(crate) mod operator;
mod queries;
mod schema;
mod session;
mod writes;

pub(crate) use address::Address;
pub(crate) use opening::{Role, open};

use super::shared::LeaseId;
use super::{Database, Query, Reply, StoreError, Writes};
use session::{Dialer, Failure, Session, call, time_to_send};

/// Until the commit, nobody can revoke the lease. It also waits for an earlier try that is still committing.
const FENCE: &str = "
    SELECT serial FROM batches WHERE lease = (SELECT id FROM leases WHERE id = $1 FOR KEY SHARE) FOR UPDATE";

/// Arrays are planned for each time, by their real lengths.
const BEFORE_WRITES: &str = "
    SELECT set_config('plan_cache_mode', 'force_custom_plan', true),
           set_config('idle_in_transaction_session_timeout', $1::bigint::text, true)";

const BEFORE_QUERIES: &str = "SET LOCAL plan_cache_mode = force_generic_plan";

/// How many queries a plan serves. One that was made while its table was nearly empty may read all of it.
const QUERIES_PER_PLAN: usize = 500;

/// How often a batch is tried before the hub hears of a deadlock, which takes a row that two shards both write.
const TRIES: usize = 3;

struct Postgres {
    dialer: Dialer,
    /// `None` after a failure.
    session: Option<Session>,
    lease: LeaseId,
    queries_asked: usize,
}

impl Database for Postgres {
    fn apply(&mut self, writes: &Writes, queries: &[Query]) -> Result<Vec<Reply>, StoreError> {
        let mut tries = 1..TRIES;
        loop {
            let (mut session, landed) = self.begin()?;
            match self.work(&mut session, writes, landed, queries) {
                Err(failure) if failure.is_deadlock() && tries.next().is_some() => {}
                replies => {
                    let replies = replies?;
                    session.script("COMMIT")?;
                    self.session = Some(session);
                    return Ok(replies);
                }
            }
        }
    }
}

impl Postgres {
    /// Also gives the serial of the last batch that landed.
    fn begin(&mut self) -> Result<(Session, i64), Failure> {
        let (session, rows) = self.dialer.resume(self.session.take(), &[call!("BEGIN"), call!(FENCE, self.lease)])?;
        Ok((session, rows[1].first().ok_or_else(revoked)?.try_get(0)?))
    }

    fn work(
        &mut self,
        session: &mut Session,
        writes: &Writes,
        landed: i64,
        queries: &[Query],
    ) -> Result<Vec<Reply>, Failure> {
        let (lease, now, nothing) = (self.lease, super::millis(writes.now), Writes::default());
        let writes = if landed < writes.serial { writes } else { &nothing };
        // The saves come before the locks: they take longest, and no other shard has their rows.
        let mut calls = vec![call!(BEFORE_WRITES, 0)];
        writes::save(writes, &mut calls);
        let saves = 1..calls.len();
        calls.extend(locks::take(writes, queries));
        writes::write_the_rest(writes, lease, &mut calls);
        calls.push(call!(BEFORE_QUERIES));
        let mut answering = Vec::with_capacity(queries.len());
        for query in queries {
            self.queries_asked += 1;
            calls.extend(self.queries_asked.is_multiple_of(QUERIES_PER_PLAN).then(|| call!("DISCARD PLANS")));
            queries::ask(query, lease, now, &mut calls);
            answering.push(calls.len() - 1);
        }
        calls.extend(writes::finish(writes, lease).into_iter().flatten());
        // To the server, a client is idle until all of a statement has arrived.
        let stall = self.dialer.stall + time_to_send(calls.iter().map(|call| call.bytes).max().unwrap_or(0));
        calls[0] = call!(BEFORE_WRITES, super::millis(stall));

        let answers = session.run(&calls)?;
        writes::check_saves(writes, &answers[saves])?;
        let replies = queries.iter().zip(answering).map(|(query, index)| queries::read(query, &answers[index]));
        Ok(replies.collect::<crate::Result<_>>().map_err(unreadable)?)
    }
}

fn revoked() -> StoreError {
    StoreError::Stale("the lease".into())
}

fn unreadable(error: anyhow::Error) -> StoreError {
    StoreError::Unavailable(format!("a row cannot be read: {error:#}"))
}
