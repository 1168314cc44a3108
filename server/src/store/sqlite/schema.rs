//! The tables of a SQLite store, and how a file is brought up to them.

use crate::Result;
use anyhow::ensure;
use rusqlite::{Connection, TransactionBehavior};

/// "mapb", in the file's header.
const APPLICATION_ID: i32 = 0x6D61_7062;

/// What takes a file from each version to the next. A step that has been released never changes.
const MIGRATIONS: &[&str] = &[
    "
    -- The process that may write, and the last of its batches that landed.
    CREATE TABLE owner (fence INTEGER NOT NULL, batch INTEGER NOT NULL) STRICT;
    INSERT INTO owner VALUES (0, 0);
    CREATE TABLE accounts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        password TEXT
    ) STRICT;
    CREATE TABLE characters (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        account INTEGER NOT NULL REFERENCES accounts,
        key TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        fence INTEGER NOT NULL DEFAULT 0,
        version INTEGER NOT NULL,
        state BLOB NOT NULL
    ) STRICT;
    CREATE INDEX characters_by_account ON characters (account);
    CREATE TABLE scenes (
        key TEXT PRIMARY KEY,
        fence INTEGER NOT NULL,
        version INTEGER NOT NULL,
        state BLOB NOT NULL
    ) STRICT;
    -- `expires` is in milliseconds since 1970.
    CREATE TABLE tuples (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL,
        expires INTEGER,
        value BLOB NOT NULL
    ) STRICT;
    CREATE INDEX tuples_by_key ON tuples (key);
    CREATE INDEX tuples_by_expiry ON tuples (expires) WHERE expires IS NOT NULL;
",
    "
    -- `key` is `name:` and a folded name, or `network:` and a network. `until` is in milliseconds since 1970.
    CREATE TABLE bans (
        key TEXT NOT NULL UNIQUE,
        target TEXT NOT NULL,
        account INTEGER,
        until INTEGER,
        note TEXT NOT NULL
    ) STRICT;
",
];

/// The version of a file that is a store or is empty. It changes nothing.
pub(super) fn version(connection: &Connection) -> Result<usize> {
    version_up_to(connection, MIGRATIONS.len())
}

fn version_up_to(connection: &Connection, known: usize) -> Result<usize> {
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
    let (application, version) = (number("PRAGMA application_id")?, number("PRAGMA user_version")? as usize);
    let is_empty = (application, version, number("SELECT count(*) FROM sqlite_schema")?) == (0, 0, 0);
    ensure!(is_empty || application == APPLICATION_ID, "it is the database of another program");
    ensure!(
        version <= known,
        "a newer mapbound has written it: its format is {version}, and this one reads up to {known}"
    );
    Ok(version)
}

/// Brings a file up to date, all or nothing.
pub(super) fn migrate(connection: &mut Connection) -> Result {
    take_steps(connection, MIGRATIONS)
}

fn take_steps(connection: &mut Connection, steps: &[&str]) -> Result {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    steps[version_up_to(&transaction, steps.len())?..].iter().try_for_each(|step| transaction.execute_batch(step))?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", steps.len() as i32)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_step_runs_once_and_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let mut connection = Connection::open(folder.path().join("store.db")).unwrap();
        migrate(&mut connection).unwrap();
        connection.execute("INSERT INTO accounts (key, name) VALUES ('name:ann', 'Ann')", []).unwrap();
        let step = "ALTER TABLE accounts ADD COLUMN shout TEXT; UPDATE accounts SET shout = upper(name)";

        take_steps(&mut connection, &[MIGRATIONS, &[step, "DROP TABLE absent"]].concat()).unwrap_err();
        assert_eq!(version(&connection).unwrap(), MIGRATIONS.len());

        // Adding the column a second time would fail.
        (0..2).for_each(|_| take_steps(&mut connection, &[MIGRATIONS, &[step]].concat()).unwrap());
        let shout: String = connection.query_row("SELECT shout FROM accounts", [], |row| row.get(0)).unwrap();
        assert_eq!(shout, "ANN");
        assert!(migrate(&mut connection).unwrap_err().to_string().contains("a newer mapbound"));
    }
}
