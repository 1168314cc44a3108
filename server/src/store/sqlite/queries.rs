//! The SQL of each query.

use crate::store::{AccountRow, NewAccount, Query, Reply};
use crate::{AccountId, CharacterId, Name};
use mapbound_scene::host::{RecordId, Snapshot};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Params, Result, Row, params};
use rustc_hash::FxHashSet;

pub(super) fn answer(connection: &Connection, query: &Query, now_millis: i64) -> Result<Reply> {
    let (run, account) = (|sql| connection.prepare_cached(sql), |id| account(connection, id).map(Reply::Account));
    match query {
        Query::Account { key, create } => {
            let mut id = first(connection, "SELECT id FROM accounts WHERE key = ?", [key], |row| row.get(0))?;
            if let (None, Some(NewAccount { name, password })) = (id, create) {
                let mut insert = run("INSERT INTO accounts (key, name, password) VALUES (?, ?, ?)")?;
                id = Some(insert.insert(params![key, name, password])?);
            }
            id.map_or(Ok(Reply::Account(None)), |id: i64| account(AccountId(id.cast_unsigned())))
        }
        Query::SetPassword(id, hash) => {
            run("UPDATE accounts SET password = ? WHERE id = ?")?.execute(params![hash, id.0.cast_signed()])?;
            account(*id)
        }
        Query::CreateCharacter { account: id, name, state: Snapshot { version, bytes }, most } => {
            run("INSERT INTO characters (account, key, name, version, state) SELECT ?1, ?2, ?3, ?4, ?5
                 WHERE (SELECT count(*) FROM characters WHERE account = ?1) < ?6
                 AND NOT EXISTS (SELECT 1 FROM characters WHERE key = ?2)")?
            .execute(params![id.0.cast_signed(), name.key(), name.as_str(), version, &bytes[..], *most as i64])?;
            account(*id)
        }
        Query::DeleteCharacter(id, character) => {
            let mut delete = run("DELETE FROM characters WHERE id = ? AND account = ?")?;
            delete.execute([character.0, id.0].map(u64::cast_signed))?;
            account(*id)
        }
        Query::Claim(RecordId::Character(id, _)) => {
            let sql = "UPDATE characters SET fence = fence + 1 WHERE id = ? RETURNING fence, version, state";
            first(connection, sql, [id.0.cast_signed()], claimed).map(Reply::Claimed)
        }
        Query::Claim(RecordId::Scene(key)) => {
            let sql = "UPDATE scenes SET fence = fence + 1 WHERE key = ? RETURNING fence, version, state";
            first(connection, sql, [&**key], claimed).map(Reply::Claimed)
        }
        Query::FindCharacter(name) => {
            first(connection, "SELECT id FROM characters WHERE key = ?", [name.key()], character_id)
                .map(Reply::Character)
        }
        Query::Bans(change) => super::bans::change_and_list(connection, change.as_ref(), now_millis).map(Reply::Bans),
        Query::Tuples { key, lent, takers, readers } => {
            let lent: FxHashSet<_> = lent.iter().collect();
            run("SELECT id, value FROM tuples WHERE key = ? AND (expires IS NULL OR expires > ?) ORDER BY id")?
                .query_map(params![&**key, now_millis], |row| {
                    let id = row.get(0)?;
                    Ok(if lent.contains(&id) { None } else { Some((id, row.get_ref(1)?.as_blob()?.into())) })
                })?
                .filter_map(Result::transpose)
                .take(takers + usize::from(*readers))
                .collect::<Result<_>>()
                .map(Reply::Tuples)
        }
        Query::Shared(_) => unreachable!("a cluster's store is PostgreSQL"),
    }
}

fn account(connection: &Connection, id: AccountId) -> Result<Option<AccountRow>> {
    let number = [id.0.cast_signed()];
    let characters = connection
        .prepare_cached("SELECT id, name FROM characters WHERE account = ? ORDER BY id")?
        .query_map(number, |row| {
            let name = Name::new(row.get_ref(1)?.as_str()?).map_err(FromSqlError::other)?;
            Ok((character_id(row)?, name))
        })?
        .collect::<Result<_>>()?;
    first(connection, "SELECT name, password FROM accounts WHERE id = ?", number, |row| {
        Ok(AccountRow { id, name: row.get(0)?, password: row.get(1)?, characters })
    })
}

fn first<T>(
    connection: &Connection,
    sql: &str,
    with: impl Params,
    read: impl FnOnce(&Row) -> Result<T>,
) -> Result<Option<T>> {
    connection.prepare_cached(sql)?.query_row(with, read).optional()
}

fn character_id(row: &Row) -> Result<CharacterId> {
    row.get(0).map(|id: i64| CharacterId(id.cast_unsigned()))
}

fn claimed(row: &Row) -> Result<(i64, Snapshot)> {
    Ok((row.get(0)?, Snapshot { version: row.get(1)?, bytes: row.get::<_, Vec<u8>>(2)?.into() }))
}
