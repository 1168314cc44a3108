//! Keeps batches that touch the same thing from overlapping.
//!
//! A batch takes all its advisory locks in one statement and in one order, so they cannot deadlock. Each statement
//! after that sees all that their last holders committed.

use super::session::{Call, call};
use crate::store::shared::SharedQuery;
use crate::store::{Query, Writes};
use std::collections::BTreeSet;

/// Things share locks, because the server has room for only some thousands. All shards must agree on this.
const BUCKETS: u32 = 1024;

/// The first number is "mapb".
const TAKE: &str = "SELECT count(pg_advisory_xact_lock(1835102306, bucket)) FROM unnest($1::int[]) bucket";

pub(super) fn take(writes: &Writes, queries: &[Query]) -> Option<Call<'static>> {
    let mut buckets = BTreeSet::new();
    let mut lock = |thing: &[u8]| _ = buckets.insert(bucket(thing));
    writes.outs.iter().for_each(|out| lock(out.key.as_bytes()));
    writes.taken.iter().for_each(|(key, _)| lock(key.as_bytes()));
    writes.released.iter().for_each(|key| lock(key.as_bytes()));
    for query in queries {
        match query {
            Query::Account { key, create: Some(_) } => lock(key.as_bytes()),
            Query::SetPassword(account, _) | Query::DeleteCharacter(account, _) => lock(&account.0.to_le_bytes()),
            Query::CreateCharacter { account, name, .. } => {
                lock(&account.0.to_le_bytes());
                lock(name.key().as_bytes());
            }
            Query::Bans(Some(_)) => lock(b"bans"),
            Query::Tuples { key, .. } => lock(key.as_bytes()),
            Query::Shared(SharedQuery::Hold { keys, .. }) => keys.iter().for_each(|key| lock(key.as_bytes())),
            Query::Shared(SharedQuery::Redeem(token)) => lock(&token.0),
            Query::Account { create: None, .. }
            | Query::Claim(_)
            | Query::FindCharacter(_)
            | Query::Bans(None)
            | Query::Shared(SharedQuery::Locate(_) | SharedQuery::Stocked(_)) => {}
        }
    }
    (!buckets.is_empty()).then(|| call!(TAKE, Vec::from_iter(buckets)))
}

/// By FNV-1a, which is the same on every machine and in every release.
fn bucket(thing: &[u8]) -> i32 {
    let hash = thing.iter().fold(0x811C_9DC5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    ((hash ^ (hash >> 16)) % BUCKETS) as i32
}
