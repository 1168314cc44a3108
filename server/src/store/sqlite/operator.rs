//! What the `store` command does to a file. It never makes a store.

use super::{connect, schema};
use crate::store::Visit;
use crate::store::export::Character;
use crate::{Name, Result};
use anyhow::{Context as _, ensure};
use mapbound_scene::host::Snapshot;
use rusqlite::{Connection, OptionalExtension};
use std::fs::File;
use std::path::Path;

/// A store that a shard may be using. Reading it neither waits for that shard nor holds it up.
pub(crate) struct Visitor(Connection);

impl Visitor {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        ensure!(path.is_file(), "there is no store at {}; name it with --store or --config", path.display());
        let is_store = |connection: &Connection| {
            ensure!(schema::version(connection)? > 0, "it is empty");
            Ok(())
        };
        connect(path, is_store).map(Self).with_context(|| format!("cannot open the store {}", path.display()))
    }

    /// Something that makes a backup fail, for another thread.
    pub(crate) fn interrupter(&self) -> impl Fn() + Send + 'static {
        let handle = self.0.get_interrupt_handle();
        move || handle.interrupt()
    }

    /// Copies one moment of the store to a new file, which gets its name only once it is whole and on disk.
    pub(crate) fn back_up(&self, to: &Path) -> Result {
        ensure!(to.symlink_metadata().is_err(), "it exists, and a backup overwrites nothing");
        let to = std::path::absolute(to)?;
        let folder = to.parent().context("it has no folder")?;
        // A folder, to take with it any journal that SQLite leaves.
        let scratch = tempfile::Builder::new().prefix(".mapbound-backup-").tempdir_in(folder)?;
        let copy = tempfile::NamedTempFile::new_in(&scratch)?;
        self.0.execute("VACUUM INTO ?", [copy.path().to_str().context("its path is not UTF-8")?])?;
        copy.as_file().sync_all()?;
        copy.persist_noclobber(&to)?;
        Ok(File::open(folder)?.sync_all()?)
    }
}

impl Visit for Visitor {
    fn character(&mut self, name: &Name) -> Result<Option<Character>> {
        let sql = "SELECT c.name, a.key, version, state FROM characters c JOIN accounts a ON a.id = account
                   WHERE c.key = ?";
        let found = self.0.query_row(sql, [name.key()], |row| row.try_into()).optional()?;
        let character = |(name, account, version, bytes): (String, _, _, Vec<u8>)| {
            Ok(Character { name: Name::new(&name)?, account, state: Snapshot { version, bytes: bytes.into() } })
        };
        found.map(character).transpose()
    }
}

/// A store that no shard can use while it is copied. It stays as it is, in whichever format it has.
#[cfg(feature = "postgres")]
pub(crate) struct Source {
    connection: Connection,
    _file: super::OwnedFile,
}

#[cfg(feature = "postgres")]
impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let Visitor(connection) = Visitor::open(path)?;
        let open = || {
            let file = super::OwnedFile::lock(path)?;
            connection.execute_batch("BEGIN")?;
            super::check(&connection).map(|()| Self { connection, _file: file })
        };
        open().with_context(|| format!("cannot open the store {}", path.display()))
    }

    /// In the order in which they were made. A table that is newer than the file's format has none.
    pub(crate) fn for_each_row(
        &self,
        table: &str,
        columns: &str,
        visit: impl FnMut(&rusqlite::Row) -> Result,
    ) -> Result {
        if !self.connection.table_exists(None, table)? {
            return Ok(());
        }
        let mut select = self.connection.prepare(&format!("SELECT {columns} FROM {table} ORDER BY rowid"))?;
        select.query_and_then([], visit)?.collect()
    }

    /// The highest that `table` has ever had, or 0.
    pub(crate) fn last_id(&self, table: &str) -> Result<i64> {
        let sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?";
        Ok(self.connection.query_row(sql, [table], |row| row.get(0))?)
    }
}
