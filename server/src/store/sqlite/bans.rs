//! The table of bans.

use crate::hub::BanChange;
use crate::{AccountId, Ban, Banned, Name};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, Row, params};
use std::time::Duration;

pub(super) fn change_and_list(
    connection: &Connection,
    change: Option<&BanChange>,
    now_millis: i64,
) -> Result<Vec<(Ban, Option<AccountId>)>> {
    match change {
        None => {}
        Some(BanChange::Lift(on)) => _ = connection.execute("DELETE FROM bans WHERE key = ?", [key(on)])?,
        Some(BanChange::Add(Ban { on, until, note })) => {
            let name = if let Banned::Name(name) = on { Some(name.key()) } else { None };
            connection.execute("DELETE FROM bans WHERE until <= ?", [now_millis])?;
            connection.execute(
                "REPLACE INTO bans VALUES (?, ?, (SELECT account FROM characters WHERE key = ?), ?, ?)",
                params![key(on), on.to_string(), name, until.map(super::millis), note],
            )?;
        }
    }
    let sql = "SELECT key, target, account, until, note FROM bans WHERE until IS NULL OR until > ? ORDER BY rowid";
    connection.prepare(sql)?.query_map([now_millis], read)?.collect()
}

fn key(on: &Banned) -> String {
    match on {
        Banned::Name(name) => format!("name:{}", name.key()),
        Banned::Network(network) => format!("network:{network}"),
    }
}

fn read(row: &Row) -> Result<(Ban, Option<AccountId>)> {
    let (key, target): (String, String) = (row.get(0)?, row.get(1)?);
    let on = match key.starts_with("name:") {
        true => Banned::Name(Name::new(&target).map_err(FromSqlError::other)?),
        false => Banned::Network(target.parse().map_err(FromSqlError::other)?),
    };
    let number = |column| row.get::<_, Option<i64>>(column).map(|number| number.map(i64::cast_unsigned));
    Ok((Ban { on, until: number(3)?.map(Duration::from_millis), note: row.get(4)? }, number(2)?.map(AccountId)))
}
