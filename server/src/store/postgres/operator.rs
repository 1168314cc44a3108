//! What the `store` command does to a database without a lease.

use super::queries::{each, snapshot, text};
use super::session::{Session, call};
use super::{Address, opening, schema};
use crate::store::Visit;
use crate::store::export::Character;
use crate::store::sqlite::operator::Source;
use crate::{Name, Result};
use anyhow::{Context as _, ensure};
use rusqlite::types::ValueRef;
use std::time::Duration;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{ToSql, Type};

/// About how long a command and the server wait for each other.
const PATIENCE: Duration = Duration::from_secs(60);

/// The tables that a SQLite store has too, in an order that keeps their references.
const TABLES: [(&str, &str); 5] = [
    ("accounts", "id, key, name, password"),
    ("characters", "id, account, key, name, fence, version, state"),
    ("scenes", "key, fence, version, state"),
    ("tuples", "id, key, expires, value"),
    ("bans", "key, target, account, until, note"),
];

pub(crate) struct Visitor(Session);

impl Visitor {
    pub(crate) fn open(address: &Address) -> Result<Self> {
        let open = || {
            let mut session = opening::dialer(address, PATIENCE).connect()?;
            ensure!(schema::version(&mut session)? > 0, "it is empty");
            Ok(Self(session))
        };
        open().with_context(|| format!("cannot open the store {address}"))
    }
}

impl Visit for Visitor {
    fn character(&mut self, name: &Name) -> Result<Option<Character>> {
        let sql = "SELECT c.name, a.key, version, state FROM characters c JOIN accounts a ON a.id = account
                   WHERE c.key = $1";
        let read = |row: &tokio_postgres::Row| {
            Ok(Character { name: Name::new(row.try_get(0)?)?, account: text(row, 1)?, state: snapshot(row)? })
        };
        Ok(each(&self.0.rows(call!(sql, name.key()))?, read)?.pop())
    }
}

/// Copies a whole world into a database that has none, in one transaction. It gives each table's count of rows.
pub(crate) fn copy(source: &Source, address: &Address) -> Result<Vec<(&'static str, u64)>> {
    let mut session = opening::dialer(address, PATIENCE).connect()?;
    // No shard can take a lease until the commit.
    session.script(schema::BEGIN_ALONE)?;
    schema::migrate(&mut session)?;
    session.script("DELETE FROM leases WHERE expires < clock_timestamp()")?;
    ensure!(is_empty(&session, "leases")?, "a shard has it open; stop that, or if it has died let its lease expire");
    for (table, _) in TABLES {
        ensure!(is_empty(&session, table)?, "it is not empty: it has {table}");
    }
    let copy = |(table, columns)| Ok((table, copy_table(source, &session, table, columns).context(table)?));
    let counts = TABLES.into_iter().map(copy).collect::<Result<_>>()?;
    // The number of something that was deleted is not used again. Unlike `setval`, this can roll back.
    for table in ["accounts", "characters", "tuples"] {
        let next = source.last_id(table)?.saturating_add(1);
        session.script(&format!("ALTER TABLE {table} ALTER id RESTART WITH {next}"))?;
    }
    session.script("ANALYZE accounts, characters, scenes, tuples, bans; COMMIT")?;
    Ok(counts)
}

fn is_empty(session: &Session, table: &str) -> Result<bool> {
    Ok(session.driver.wait(0, session.client.query(&format!("SELECT FROM {table} LIMIT 1"), &[]))?.is_empty())
}

fn copy_table(source: &Source, Session { client, driver, .. }: &Session, table: &str, columns: &str) -> Result<u64> {
    let shape = driver.wait(0, client.prepare(&format!("SELECT {columns} FROM {table}")))?;
    let types: Vec<_> = shape.columns().iter().map(|column| column.type_().clone()).collect();
    let sink = driver.wait(0, client.copy_in(&format!("COPY {table} ({columns}) FROM STDIN BINARY")))?;
    let mut writer = Box::pin(BinaryCopyInWriter::new(sink, &types));
    source.for_each_row(table, columns, |row| {
        let values = types.iter().enumerate().map(|(index, kind)| convert(row.get_ref(index)?, kind));
        let values = values.collect::<Result<Vec<_>>>()?;
        Ok(driver.wait(0, writer.as_mut().write_raw(values))?)
    })?;
    Ok(driver.wait(0, writer.as_mut().finish())?)
}

fn convert<'a>(value: ValueRef<'a>, kind: &Type) -> Result<Box<dyn ToSql + Send + Sync + 'a>> {
    Ok(match *kind {
        Type::INT8 => Box::new(value.as_i64_or_null()?),
        Type::BYTEA => Box::new(value.as_bytes_or_null()?),
        _ => Box::new(value.as_str_or_null()?),
    })
}
