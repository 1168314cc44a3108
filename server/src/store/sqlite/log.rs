//! Guards the write-ahead log, which SQLite trusts to be the file's own and to stay where it is.

use super::file::{Identity, identity};
use crate::Result;
use anyhow::ensure;
use rusqlite::Connection;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Where a database's header says how it is written, and the value there for a write-ahead log.
const WRITE_VERSION_AT: u64 = 18;
const USES_LOG: u8 = 2;

fn beside(store: &Path, suffix: &str) -> PathBuf {
    let mut name = store.canonicalize().unwrap_or_else(|_| store.into()).into_os_string();
    name.push(suffix);
    name.into()
}

/// Whether there is a log with commits in it. Fails if it cannot be this file's: SQLite would delete it beside an
/// empty file, and apply it to a backup.
///
/// It comes before the process has a connection, since closing any descriptor of the file would drop SQLite's locks.
pub(super) fn find(store: &Path) -> Result<bool> {
    let (log, mut version) = (beside(store, "-wal"), [0]);
    if !log.metadata().is_ok_and(|it| it.len() > 0) {
        return Ok(false);
    } else if store.try_exists()? {
        File::open(store)?.read_at(&mut version, WRITE_VERSION_AT)?;
    }
    ensure!(
        version == [USES_LOG],
        "{} has the latest commits of another file; put that file back, or move the log away with it",
        log.display()
    );
    Ok(true)
}

/// The log and its index, as a connection has them open.
pub(super) struct Log([(PathBuf, Option<Identity>); 2]);

impl Log {
    pub(super) fn of(store: &Path) -> Self {
        let mut log = Self(["-wal", "-shm"].map(|suffix| (beside(store, suffix), None)));
        log.remember();
        log
    }

    /// SQLite goes on committing to a log that has been deleted, and a crash would lose all of it. So this moves
    /// what the old one holds into the file, and starts a new one. It fails while another program has the file open.
    pub(super) fn mend(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let Some((path, _)) = self.0.iter().find(|(path, known)| identity_at(path) != *known) else { return Ok(()) };
        // A log is opened by the first read.
        connection.execute_batch("PRAGMA journal_mode = DELETE; PRAGMA journal_mode = WAL; PRAGMA user_version")?;
        tracing::warn!(path = %path.display(), "a part of the store was deleted or replaced, and has been made anew");
        self.remember();
        Ok(())
    }

    fn remember(&mut self) {
        self.0.iter_mut().for_each(|(path, known)| *known = identity_at(path));
    }
}

fn identity_at(path: &Path) -> Option<Identity> {
    path.metadata().ok().as_ref().map(identity)
}
