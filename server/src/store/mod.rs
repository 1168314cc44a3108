//! What the shard needs of a database: to apply one batch as one transaction.
//!
//! The hub keeps the order, the retries and the bounds. A database is used by one thread at a time, and may block.

#![cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only PostgreSQL reads every kind of query"))]

#[cfg(feature = "store")]
mod bans;
#[cfg(feature = "store")]
pub(crate) mod export;
#[cfg(feature = "store")]
pub(crate) mod import;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
pub(crate) mod shared;
#[cfg(feature = "store")]
pub(crate) mod sqlite;

use crate::config::StoreUrl;
use crate::hub::BanChange;
use crate::protocol::control::Token;
use crate::{AccountId, Ban, CharacterId, Config, Name, Result, Tuple};
use mapbound_scene::host::{DurableOut, RecordId, Snapshot};
use shared::{Holding, Lease, SharedQuery};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) trait Database: Send {
    /// Writes, and then answers the queries in order, all or nothing. When it returns `Ok`, that is on disk.
    ///
    /// After an error the same writes come again. They may have landed all the same, and must not land twice.
    fn apply(&mut self, writes: &Writes, queries: &[Query]) -> Result<Vec<Reply>, StoreError>;
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// Trying again may help.
    #[error("{0}")]
    Unavailable(String),
    /// Somebody else has claimed this, so the shard must write nothing more.
    #[error("{0} has been claimed by another process")]
    Stale(String),
}

/// The transactions of many turns, as one.
#[derive(Default)]
pub(crate) struct Writes {
    /// Rises with each new batch of this process.
    pub(crate) serial: i64,
    /// The time since 1970, which tuples expire by.
    pub(crate) now: Duration,
    /// The newest state of each record, with its fencing number.
    pub(crate) saves: BTreeMap<RecordId, (i64, Snapshot)>,
    pub(crate) outs: Vec<DurableOut>,
    /// The key and the number of each tuple that was taken.
    pub(crate) taken: Vec<(Arc<str>, i64)>,
    /// In a cluster: the keys that this shard no longer holds, if it did.
    pub(crate) released: BTreeSet<String>,
    /// In a cluster: new tickets, each with its body. A takeover of the key that one names empties its body.
    pub(crate) tickets: Vec<(Token, Vec<u8>, Option<String>)>,
}

#[derive(Clone)]
pub(crate) enum Query {
    /// Finds the account with this key, or makes it if `create` is given. Answered with [`Reply::Account`], as are
    /// the next three.
    Account {
        key: String,
        create: Option<NewAccount>,
    },
    SetPassword(AccountId, String),
    /// Does nothing if the name is taken, or if the account has `most` characters.
    CreateCharacter {
        account: AccountId,
        name: Name,
        state: Snapshot,
        most: usize,
    },
    DeleteCharacter(AccountId, CharacterId),
    /// Raises a record's fencing number, and reads it.
    Claim(RecordId),
    FindCharacter(Name),
    /// Makes a change to the bans, if there is one, and reads those that are in force.
    Bans(Option<BanChange>),
    /// The oldest tuples under a key that are not on loan: one for each of `takers`, and one more if there are `readers`.
    /// Afterwards this shard has on loan exactly those in `lent` and those for the takers.
    Tuples {
        key: Arc<str>,
        lent: Vec<i64>,
        takers: usize,
        readers: bool,
    },
    /// Only a shard of a cluster asks these.
    Shared(SharedQuery),
}

#[derive(Clone)]
pub(crate) struct NewAccount {
    pub(crate) name: String,
    /// Its hash.
    pub(crate) password: Option<String>,
}

pub(crate) enum Reply {
    Account(Option<AccountRow>),
    /// The fencing number and the save, if there is one.
    Claimed(Option<(i64, Snapshot)>),
    Character(Option<CharacterId>),
    /// Each with the account that it covers.
    Bans(Vec<(Ban, Option<AccountId>)>),
    /// Each with its number, which is never used again.
    Tuples(Vec<(i64, Tuple)>),
    Holdings(Vec<Holding>),
    Ticket(Option<Vec<u8>>),
    Keys(Vec<Arc<str>>),
}

pub(crate) struct AccountRow {
    pub(crate) id: AccountId,
    pub(crate) name: String,
    /// Its hash.
    pub(crate) password: Option<String>,
    /// Oldest first.
    pub(crate) characters: Vec<(CharacterId, Name)>,
}

impl Writes {
    pub(crate) fn is_empty(&self) -> bool {
        self.saves.len() + self.outs.len() + self.taken.len() + self.released.len() + self.tickets.len() == 0
    }
}

pub(crate) struct Storage {
    pub(crate) database: Box<dyn Database>,
    /// A file needs none.
    pub(crate) lease: Option<Lease>,
}

/// Where a store is. It is shown without credentials.
pub(crate) enum Place {
    File(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Address>),
}

impl Place {
    /// Reads the certificates that `store.url` names, but opens no store.
    pub(crate) fn of(config: &Config) -> Result<Self> {
        match config.store_url() {
            StoreUrl::Sqlite(path) => Ok(Self::File(path)),
            #[cfg(feature = "postgres")]
            StoreUrl::Postgres(url) => {
                let address = postgres::Address::new(&String::from_utf8_lossy(url.reveal()), config);
                Ok(Self::Postgres(Box::new(address.map_err(|error| error.context("`store.url`"))?)))
            }
        }
    }

    /// Fails, and makes none, if there is no store.
    #[cfg(feature = "store")]
    pub(crate) fn visit(&self) -> Result<Box<dyn Visit>> {
        Ok(match self {
            Self::File(path) => Box::new(sqlite::operator::Visitor::open(path)?),
            #[cfg(feature = "postgres")]
            Self::Postgres(address) => Box::new(postgres::operator::Visitor::open(address)?),
        })
    }
}

/// Reads a store that shards may be using, and neither waits for them nor holds them up.
#[cfg(feature = "store")]
pub(crate) trait Visit {
    fn character(&mut self, name: &Name) -> Result<Option<export::Character>>;
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            #[cfg(feature = "postgres")]
            Self::Postgres(address) => address.fmt(f),
        }
    }
}

/// Opens the store that `config` names. In a cluster it waits for as long as another process has the shard's name.
pub(crate) fn open(config: &Config) -> Result<Storage> {
    let place = Place::of(config)?;
    let storage: Result<Storage> = match &place {
        #[cfg(feature = "store")]
        Place::File(path) => Ok(Storage { database: Box::new(sqlite::Sqlite::open(path)?), lease: None }),
        #[cfg(not(feature = "store"))]
        Place::File(_) => Err(anyhow::anyhow!("{place} needs the `store` feature of mapbound")),
        #[cfg(feature = "postgres")]
        Place::Postgres(address) => {
            let role = config.settings.cluster.shard.as_deref().map_or(postgres::Role::Alone, postgres::Role::Shard);
            postgres::open(address, role, config.settings.store.lease)
        }
    };
    storage.inspect(|storage| {
        tracing::info!(path = %place, lease = storage.lease.as_ref().map(|lease| lease.id), "opened the store");
    })
}

fn millis(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}

#[cfg(all(test, feature = "postgres"))]
mod tests;
