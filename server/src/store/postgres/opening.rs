//! Sets up a database and takes a lease on it, once no rival has one.

use super::keeper::{LeaseKeeper, connection_name, revoke};
use super::queries::each;
use super::session::{Dialer, Failure, Session, call};
use super::{Address, Postgres, schema};
use crate::Result;
use crate::store::shared::{Lease, LeaseId};
use crate::store::{Storage, millis};
use anyhow::{Context as _, bail};
use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

const LOOK_EVERY: Duration = Duration::from_millis(100);

const BACK_OFF_MAX: Duration = Duration::from_millis(500);

/// The name of the lease of a shard that is in no cluster.
const ALONE: &str = "(alone)";

const RIVALS: &str = "
    SELECT id, name, term_ms, expires, expires < clock_timestamp() FROM leases WHERE name = $1 OR $2 IN (name, $1)";

const TAKE: &str = "
    WITH lease AS (
        INSERT INTO leases (name, term_ms, expires) VALUES ($1, $2, clock_timestamp() + $2::bigint * interval '1 ms')
        RETURNING id
    ), batch AS (
        INSERT INTO batches SELECT id, 0 FROM lease
    ), shard AS (
        INSERT INTO shards VALUES ($1, now(), '') ON CONFLICT (name) DO UPDATE SET seen = now(), report = ''
    )
    SELECT id, number FROM lease, world";

/// Who wants a lease.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role<'a> {
    /// A shard that shares the database with nobody.
    Alone,
    /// A shard of a cluster, by its name.
    Shard(&'a str),
    /// A command, which can work beside a cluster.
    Operator,
}

/// A lease that must end first.
struct Rival {
    id: LeaseId,
    name: String,
    term: Duration,
    expires: SystemTime,
    has_expired: bool,
}

struct Candidate<'a> {
    role: Role<'a>,
    term: Duration,
    /// When each rival's lease was to expire, when it was first seen.
    first_seen: HashMap<LeaseId, SystemTime>,
    has_connected: bool,
}

/// Waits for as long as a lease of the same name is renewed, and fails if any other rival's is.
pub(crate) fn open(address: &Address, role: Role, term: Duration) -> Result<Storage> {
    let dialer = dialer(address, term);
    let mut candidate = Candidate { role, term, first_seen: HashMap::new(), has_connected: false };
    let (id, world) = candidate.outlast_outages(&dialer).with_context(|| format!("cannot open the store {address}"))?;
    // A renewal that gets no answer must leave time for another.
    let patience = (term * 3 / 10).max(Duration::from_secs(2));
    let keeper = Box::new(LeaseKeeper::new(Dialer { patience, ..dialer.clone() }, id));
    let dialer = Dialer { name: connection_name(id, "batches"), ..dialer };
    let database = Postgres { dialer, session: None, lease: id, queries_asked: 0 };
    Ok(Storage { database: Box::new(database), lease: Some(Lease { id, world, keeper }) })
}

/// A statement may have to wait for the locks of a shard that has stalled, until its lease is revoked.
pub(super) fn dialer(address: &Address, term: Duration) -> Dialer {
    let (patience, stall) = (term + Duration::from_secs(5), (term / 5).max(Duration::from_secs(1)));
    Dialer { address: address.clone(), name: None, patience, stall }
}

impl Candidate<'_> {
    fn name(&self) -> &str {
        match self.role {
            Role::Alone => ALONE,
            Role::Shard(name) => name,
            Role::Operator => "(operator)",
        }
    }

    /// A server that has never answered gets one lease's time, since its address may be wrong.
    fn outlast_outages(&mut self, dialer: &Dialer) -> Result<(LeaseId, u64)> {
        let (started, mut pause) = (Instant::now(), Duration::ZERO);
        loop {
            let error = match dialer.connect().map_err(Into::into).and_then(|session| {
                (self.has_connected, pause) = (true, Duration::ZERO);
                self.stand_by(session)
            }) {
                Ok(lease) => return Ok(lease),
                Err(error) => error,
            };
            let is_patient = self.role != Role::Operator && (self.has_connected || started.elapsed() < self.term);
            if !(is_patient && error.downcast_ref().is_some_and(Failure::is_outage)) {
                return Err(error);
            } else if pause.is_zero() {
                tracing::warn!(store = %dialer.address, cause = %error, "the store is away; trying again");
            }
            pause = (pause * 2).clamp(LOOK_EVERY, BACK_OFF_MAX);
            std::thread::sleep(pause);
        }
    }

    fn stand_by(&mut self, mut session: Session) -> Result<(LeaseId, u64)> {
        let (mut steady_since, mut looked_at) = (Instant::now(), Instant::now());
        let mut rivals = Vec::new();
        loop {
            if rivals.is_empty()
                && let Some(lease) = self.take(&mut session)?
            {
                return Ok(lease);
            }
            rivals = self.rivals(&mut session)?;
            rivals.iter().try_for_each(|rival| self.watch(rival))?;
            // A database that was away kept the holders from renewing, so they get some time with it first.
            let grace = rivals.iter().map(|rival| rival.term * 3 / 10).fold(BACK_OFF_MAX, Duration::max);
            if std::mem::replace(&mut looked_at, Instant::now()).elapsed() > grace {
                steady_since = looked_at;
            }
            if !rivals.is_empty() {
                if looked_at >= steady_since + grace && rivals.iter().all(|rival| rival.has_expired) {
                    session.run(&revoke(Some(rivals.iter().map(|rival| rival.id).collect())))?;
                }
                std::thread::sleep(LOOK_EVERY);
            }
        }
    }

    fn take(&self, session: &mut Session) -> Result<Option<(LeaseId, u64)>> {
        session.script(schema::BEGIN_ALONE)?;
        schema::migrate(session)?;
        let is_free = self.rivals(session)?.is_empty();
        let taken = if is_free { session.rows(call!(TAKE, self.name(), millis(self.term)))? } else { Vec::new() };
        session.script("COMMIT")?;
        Ok(each(&taken, |row| Ok((row.try_get(0)?, row.try_get::<_, i64>(1)?.cast_unsigned())))?.pop())
    }

    fn rivals(&self, session: &mut Session) -> Result<Vec<Rival>> {
        each(&session.rows(call!(RIVALS, self.name(), ALONE))?, |row| {
            let (id, name, expires, has_expired) = (row.try_get(0)?, row.try_get(1)?, row.try_get(3)?, row.try_get(4)?);
            Ok(Rival {
                id,
                name,
                term: Duration::from_millis(row.try_get::<_, i64>(2)?.try_into()?),
                expires,
                has_expired,
            })
        })
    }

    fn watch(&mut self, rival: &Rival) -> Result {
        let is_namesake = rival.name == self.name() && self.role != Role::Alone;
        match (self.first_seen.is_empty(), self.role) {
            (true, Role::Shard(shard)) if is_namesake => {
                tracing::info!(shard, "another process has this shard's lease; standing by until that ends");
            }
            (true, _) => tracing::info!(holder = rival.name, "waiting to see whether a lease on the store expires"),
            (false, _) => {}
        }
        let is_renewed = rival.expires > *self.first_seen.entry(rival.id).or_insert(rival.expires);
        match &*rival.name {
            _ if is_namesake || !is_renewed => Ok(()),
            ALONE => bail!("a shard that is in no cluster has it open; stop that one, or name another with --store"),
            name => bail!("the shard {name:?} of a cluster has it open; join that with --shard and --nats"),
        }
    }
}
