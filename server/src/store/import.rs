//! Puts an exported character into either database, by the queries that a shard uses.

use super::export::Character;
use super::shared::{Keeper, SharedQuery, character_key};
use super::{Database, Place, Query, Reply, Storage, Writes};
use crate::{CharacterId, Config, Result};
use anyhow::{bail, ensure};
use mapbound_scene::host::{RecordId, Snapshot};
use std::time::Duration;

/// Replaces or creates a character that nobody is playing, and gives what it replaced.
pub(crate) fn import(place: &Place, character: &Character, config: &Config) -> Result<Option<Snapshot>> {
    let settings = &config.settings.store;
    drop(place.visit()?);
    let Storage { mut database, mut lease } = match place {
        Place::File(path) => Storage { database: Box::new(super::sqlite::Sqlite::open(path)?), lease: None },
        #[cfg(feature = "postgres")]
        Place::Postgres(address) => super::postgres::open(address, super::postgres::Role::Operator, settings.lease)?,
    };
    let outcome = put(&mut *database, character, settings.characters_per_account_max, |database, id| {
        lease.as_mut().map_or(Ok(()), |lease| hold(database, &mut *lease.keeper, id, settings.lease))
    });
    lease.iter_mut().for_each(|lease| lease.keeper.resign());
    outcome
}

fn put(
    database: &mut dyn Database,
    Character { name, account, state }: &Character,
    most: usize,
    hold: impl FnOnce(&mut dyn Database, CharacterId) -> Result,
) -> Result<Option<Snapshot>> {
    let [Reply::Account(Some(owner))] = ask(database, [Query::Account { key: account.clone(), create: None }])? else {
        bail!("the store has no account {account:?}; an account is made by its first login")
    };
    let Some(&(id, _)) = owner.characters.iter().find(|it| it.1 == *name) else {
        let create = Query::CreateCharacter { account: owner.id, name: name.clone(), state: state.clone(), most };
        let [Reply::Character(None), Reply::Account(Some(owner))] =
            ask(database, [Query::FindCharacter(name.clone()), create])?
        else {
            bail!("the character {name} belongs to another account than {account:?}")
        };
        ensure!(owner.characters.iter().any(|it| it.1 == *name), "the account has `store.characters_per_account_max`");
        return Ok(None);
    };
    hold(database, id)?;
    let record = RecordId::Character(id, name.clone());
    let [Reply::Claimed(Some((fence, old)))] = ask(database, [Query::Claim(record.clone())])? else {
        bail!("the character {name} has just been deleted")
    };
    database
        .apply(&Writes { serial: 1, saves: [(record, (fence, state.clone()))].into(), ..Writes::default() }, &[])?;
    Ok(Some(old))
}

/// Keeps the character from logging in, or fails if it has.
fn hold(database: &mut dyn Database, keeper: &mut dyn Keeper, id: CharacterId, lease: Duration) -> Result {
    let query = Query::Shared(SharedQuery::Hold { keys: vec![character_key(id)], take_over: Vec::new() });
    for _ in 0..10 {
        let [Reply::Holdings(others)] = ask(database, [query.clone()])? else { break };
        let Some(holder) = others.first() else { return Ok(()) };
        let is_live = keeper.renew(None, false)?.shards.iter().any(|shard| shard.lease == Some(holder.lease));
        ensure!(!is_live, "the character is online on the shard {:?}; kick it, or wait until it leaves", holder.shard);
        // No shard may be left to revoke a lease that has expired. Like them, this first gives it time to be renewed.
        std::thread::sleep(lease * 3 / 10);
        keeper.renew(None, true)?;
    }
    bail!("the character is held by a shard whose lease cannot be revoked")
}

fn ask<const N: usize>(database: &mut dyn Database, queries: [Query; N]) -> Result<[Reply; N]> {
    Ok(database.apply(&Writes::default(), &queries)?.try_into().ok().expect("each query has its reply"))
}
