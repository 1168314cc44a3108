//! The table of bans.

use crate::hub::BanChange;
use crate::store::{bans, millis};
use crate::{AccountId, Ban};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, Row, params};

pub(super) fn change_and_list(
    connection: &Connection,
    change: Option<&BanChange>,
    now_millis: i64,
) -> Result<Vec<(Ban, Option<AccountId>)>> {
    match change {
        None => {}
        Some(BanChange::Lift(on)) => _ = connection.execute("DELETE FROM bans WHERE key = ?", [bans::key(on)])?,
        Some(BanChange::Add(Ban { on, until, note })) => {
            connection.execute("DELETE FROM bans WHERE until <= ?", [now_millis])?;
            connection.execute(
                "REPLACE INTO bans VALUES (?, ?, (SELECT account FROM characters WHERE key = ?), ?, ?)",
                params![bans::key(on), on.to_string(), bans::name(on), until.map(millis), note],
            )?;
        }
    }
    let sql = "SELECT key, target, account, until, note FROM bans WHERE until IS NULL OR until > ? ORDER BY rowid";
    connection.prepare(sql)?.query_map([now_millis], read)?.collect()
}

fn read(row: &Row) -> Result<(Ban, Option<AccountId>)> {
    let ban = bans::read(row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?);
    Ok(ban.map_err(|error| FromSqlError::Other(error.into()))?)
}
