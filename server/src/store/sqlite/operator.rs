//! What the `store` command does to a file. It never makes a store.

use super::{BUSY_TIMEOUT, Sqlite, queries, schema};
use crate::store::export::Character;
use crate::store::{Query, Reply};
use crate::{Name, Result};
use anyhow::{Context as _, bail, ensure};
use mapbound_scene::host::{RecordId, Snapshot};
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior, params};
use std::fs::File;
use std::path::Path;

/// A store that a shard may be using. Reading it neither waits for that shard nor holds it up.
pub(crate) struct Visitor(Connection);

impl Visitor {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        ensure!(path.is_file(), "there is no store at {}; name it with --store or --config", path.display());
        let open = || {
            // A read-only connection could not remove the write-ahead log that it makes.
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            ensure!(schema::version(&connection)? > 0, "it is empty");
            Ok(Self(connection))
        };
        open().with_context(|| format!("cannot open the store {}", path.display()))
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

    pub(crate) fn character(&self, name: &Name) -> Result<Option<Character>> {
        let sql = "SELECT c.name, a.key, version, state FROM characters c JOIN accounts a ON a.id = account
                   WHERE c.key = ?";
        let found = self.0.query_row(sql, [name.key()], |row| row.try_into()).optional()?;
        let character = |(name, account, version, bytes): (String, _, _, Vec<u8>)| {
            Ok(Character { name: Name::new(&name)?, account, state: Snapshot { version, bytes: bytes.into() } })
        };
        found.map(character).transpose()
    }
}

/// Replaces or creates a character, as the store's only writer, and gives what it replaced.
pub(crate) fn import(path: &Path, character: &Character, characters_max: usize) -> Result<Option<Snapshot>> {
    let Character { name, account, state } = character;
    drop(Visitor::open(path)?);
    let mut store = Sqlite::open(path)?;
    let transaction = store.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let ask = |query| queries::answer(&transaction, &query, 0);
    let Reply::Account(Some(owner)) = ask(Query::Account { key: account.clone(), create: None })? else {
        bail!("the store has no account {account:?}; an account is made by its first login")
    };
    let id = owner.characters.iter().find(|it| it.1 == *name).map(|it| it.0);
    let replaced = if let Some(id) = id {
        let Reply::Claimed(old) = ask(Query::Claim(RecordId::Character(id, name.clone())))? else {
            unreachable!("each query has its own kind of reply")
        };
        let sql = "UPDATE characters SET version = ?, state = ? WHERE id = ?";
        transaction.execute(sql, params![state.version, &state.bytes[..], id.0.cast_signed()])?;
        old.map(|(_, old)| old)
    } else {
        let is_free = matches!(ask(Query::FindCharacter(name.clone()))?, Reply::Character(None));
        ensure!(is_free, "the character {name} belongs to another account than {account:?}");
        ensure!(owner.characters.len() < characters_max, "the account has `store.characters_per_account_max`");
        let (name, state) = (name.clone(), state.clone());
        ask(Query::CreateCharacter { account: owner.id, name, state, most: characters_max })?;
        None
    };
    transaction.commit()?;
    Ok(replaced)
}
