//! What shards that share a database need of it besides saves: leases, holds and tickets.
//!
//! The database is the only authority. All that a shard holds hangs on its lease, and goes when that is revoked.

use super::StoreError;
use crate::protocol::control::Token;
use crate::{CharacterId, Name};
use std::sync::Arc;
use std::time::Duration;

/// How long a ticket can be redeemed.
pub(crate) const TICKET_LIFETIME: Duration = Duration::from_secs(30);

/// The key that is held for a character that is online.
pub(crate) fn character_key(CharacterId(id): CharacterId) -> String {
    format!("character:{id}")
}

/// The key that is held for a name that is online.
pub(crate) fn name_key(name: &Name) -> String {
    format!("name:{}", name.key())
}

/// One run of one shard, which is also its fencing number. No two are the same, and none is below 1.
pub(crate) type LeaseId = i64;

/// A lease that has just been taken. It lasts for `store.lease` after each renewal, and then until it is revoked.
/// From then on every batch and every renewal fails as [`StoreError::Stale`].
pub(crate) struct Lease {
    pub(crate) id: LeaseId,
    /// A random number that was picked when the database was set up.
    pub(crate) world: u64,
    pub(crate) keeper: Box<dyn Keeper>,
}

/// Keeps a lease, on a connection of its own so that no batch can hold it up.
pub(crate) trait Keeper: Send {
    /// Extends the lease from the database's present time, and stores `report` if there is one. If it `may_revoke`, it
    /// also ends every lease that has expired, with its holds and its loans of tuples.
    fn renew(&mut self, report: Option<&str>, may_revoke: bool) -> Result<Renewal, StoreError>;

    /// Ends the lease now, if the database answers soon.
    fn resign(&mut self);
}

pub(crate) struct Renewal {
    /// Every shard that has had a lease within the last day, this one too.
    pub(crate) shards: Vec<ShardRow>,
    /// The keys that this shard holds and another has asked for.
    pub(crate) wanted: Vec<String>,
}

pub(crate) struct ShardRow {
    pub(crate) name: String,
    /// `None` once it has expired or ended.
    pub(crate) lease: Option<LeaseId>,
    /// Its last report, or nothing if it has made none under this lease.
    pub(crate) report: String,
}

#[derive(Clone)]
pub(crate) enum SharedQuery {
    /// Holds all of `keys` for this shard, or none if another holds any, whose [`Holding`]s are then the reply. Those
    /// of them that are in `take_over` become wanted until they are released.
    Hold { keys: Vec<String>, take_over: Vec<String> },
    /// Who holds a key, this shard included.
    Locate(String),
    /// Deletes a ticket, and gives its body unless it has expired.
    Redeem(Token),
    /// Which of these keys have a tuple that is not on loan.
    Stocked(Vec<Arc<str>>),
}

pub(crate) struct Holding {
    pub(crate) key: String,
    pub(crate) lease: LeaseId,
    pub(crate) shard: String,
}
