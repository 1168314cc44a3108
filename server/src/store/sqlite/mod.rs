//! The store in a SQLite file, which one process owns at a time.

mod bans;
mod file;
mod log;
pub(crate) mod operator;
mod queries;
mod schema;

use super::{Database, Query, Reply, StoreError, Writes, millis};
use crate::Result;
use anyhow::{Context as _, ensure};
use file::OwnedFile;
use log::Log;
use mapbound_scene::host::{DurableOut, RecordId};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags, TransactionBehavior, params};
use std::path::Path;
use std::time::Duration;

/// SQLite's name for a database that has no file.
const MEMORY: &str = ":memory:";

/// How long a batch waits for another program's write before it fails, and is tried again.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Sqlite {
    pub(crate) connection: Connection,
    /// This process's claim on the whole store.
    fence: i64,
    /// Released after the connection has closed, or when the process dies.
    file: Option<(OwnedFile, Log)>,
}

impl Sqlite {
    /// Opens or makes the file, and claims it.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::open_file(path).with_context(|| format!("cannot open the store {}", path.display()))
    }

    fn open_file(path: &Path) -> Result<Self> {
        let file = (path != MEMORY).then(|| OwnedFile::lock(path)).transpose()?;
        let mut connection = if file.is_some() { connect(path, check)? } else { Connection::open_in_memory()? };
        connection.set_prepared_statement_cache_capacity(32);
        // In WAL mode, only FULL syncs at each commit. macOS needs `fullfsync` for a sync to reach the disk.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
             PRAGMA cache_size = -65536; PRAGMA journal_size_limit = 67108864;",
        )?;
        schema::migrate(&mut connection)?;
        let mut store = Self { connection, fence: 0, file: file.map(|file| (file, Log::of(path))) };
        store.claim()?;
        Ok(store)
    }

    /// Makes every earlier owner stale.
    pub(crate) fn claim(&mut self) -> Result {
        let transaction = self.connection.transaction()?;
        let sql = "UPDATE owner SET fence = fence + 1, batch = 0 RETURNING fence";
        self.fence = transaction.query_row(sql, [], |row| row.get(0))?;
        Ok(transaction.commit()?)
    }

    /// Whether a commit goes to the files that the next start will read.
    fn ensure_in_place(&mut self) -> Result<(), StoreError> {
        let Some((file, log)) = &mut self.file else { return Ok(()) };
        file.check().map_err(StoreError::Unavailable)?;
        let failed = |error| format!("its -wal or -shm file is gone, and cannot be made anew: {error}");
        log.mend(&self.connection).map_err(failed).map_err(StoreError::Unavailable)
    }
}

/// Opens a file that is a store or is empty, and passes `vet`. Any other stays as it is, and so does its log.
fn connect(path: &Path, vet: impl FnOnce(&Connection) -> Result) -> Result<Connection> {
    let has_log = log::find(path)?;
    // A read-only connection could not remove the write-ahead log that it makes.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Closing a connection writes the log into the file.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    schema::version(&connection)?;
    vet(&connection)?;
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(connection)
}

/// Reads every page. Writing to a damaged file could spoil what is left of it.
fn check(connection: &Connection) -> Result {
    let found: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    ensure!(found == "ok", "it is damaged ({}); restore a backup", found.replace('\n', " "));
    Ok(())
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl Database for Sqlite {
    fn apply(&mut self, writes: &Writes, queries: &[Query]) -> Result<Vec<Reply>, StoreError> {
        self.ensure_in_place()?;
        // One that changes nothing writes nothing.
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let owner = transaction.prepare_cached("SELECT fence, batch FROM owner")?.query_row([], |row| row.try_into());
        let (fence, landed): (i64, i64) = owner?;
        if fence != self.fence {
            return Err(StoreError::Stale("the store".into()));
        } else if !writes.is_empty() && landed < writes.serial {
            save(&transaction, writes)?;
            move_tuples(&transaction, writes)?;
            transaction.prepare_cached("UPDATE owner SET batch = ?")?.execute([writes.serial])?;
        }
        let replies = queries.iter().map(|query| queries::answer(&transaction, query, millis(writes.now)));
        let replies = replies.collect::<Result<_, _>>()?;
        transaction.commit()?;
        self.ensure_in_place().map(|()| replies)
    }
}

fn save(connection: &Connection, writes: &Writes) -> Result<(), StoreError> {
    let mut character =
        connection.prepare_cached("UPDATE characters SET version = ?3, state = ?4 WHERE id = ?1 AND fence = ?2")?;
    let mut scene = connection.prepare_cached(
        "INSERT INTO scenes VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET version = ?3, state = ?4 WHERE fence = ?2",
    )?;
    for (record, (fence, state)) in &writes.saves {
        let (version, bytes) = (state.version, &state.bytes[..]);
        let written = match record {
            RecordId::Character(id, _) => character.execute(params![id.0.cast_signed(), fence, version, bytes])?,
            RecordId::Scene(key) => scene.execute(params![&**key, fence, version, bytes])?,
        };
        if written == 0 {
            return Err(StoreError::Stale(record.to_string()));
        }
    }
    Ok(())
}

fn move_tuples(connection: &Connection, writes: &Writes) -> rusqlite::Result<()> {
    let mut delete = connection.prepare_cached("DELETE FROM tuples WHERE id = ?")?;
    writes.taken.iter().try_for_each(|(_, id)| delete.execute([id]).map(drop))?;
    let mut insert = connection.prepare_cached("INSERT INTO tuples (key, expires, value) VALUES (?, ?, ?)")?;
    for DurableOut { key, tuple, put, .. } in &writes.outs {
        if put.replace {
            connection.prepare_cached("DELETE FROM tuples WHERE key = ?")?.execute([&**key])?;
        }
        let expires = put.lifetime.map(|lifetime| millis(writes.now.saturating_add(lifetime)));
        insert.execute(params![&**key, expires, tuple.bytes()])?;
    }
    connection.prepare_cached("DELETE FROM tuples WHERE expires <= ?")?.execute([millis(writes.now)]).map(drop)
}
