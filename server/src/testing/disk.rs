//! The test kit's store, which can stall, fail and crash.

use super::{Event, Sim};
use crate::hub::Pool;
use crate::store::sqlite::Sqlite;
use crate::store::{Database, Query, Reply, StoreError, Writes};
use crate::{Config, Game, Name, Player, Result, Save, Saved, Tuple};
use mapbound_scene::host::Snapshot;
use parking_lot::Mutex;
use rusqlite::OptionalExtension;
use std::sync::Arc;
use std::time::Duration;

/// The store of a [`Sim`]: the real one, in memory. Clones share it, and it outlives a [crash](Sim::crash).
///
/// What it shows is what a crash at that moment would leave.
#[derive(Clone)]
pub struct Disk(Arc<Mutex<State>>);

struct State {
    sqlite: Sqlite,
    fault: Option<DiskFault>,
    /// How many shards have opened it. Only the last may write.
    opened: u64,
    /// When the last of them started.
    started: Duration,
    /// When the next would start.
    now: Duration,
    usage: DiskUsage,
}

/// What shards have asked of a [`Disk`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiskUsage {
    /// Transactions that it has run. While this stands still, so does all that it holds.
    pub transactions: u64,
    /// Durable tuples that it has read.
    pub tuples_read: usize,
}

/// How a [`Disk`] fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiskFault {
    /// Nothing is written or read, as when it is full or locked.
    Refuses,
    /// Writes land, but the shard is told that they have failed.
    LosesAnswers,
}

/// One shard's use of a disk.
struct Opening(Disk, u64);

impl Default for Disk {
    fn default() -> Self {
        let sqlite = Sqlite::open(":memory:".as_ref()).expect("a database in memory opens");
        let (fault, opened, started, now, usage) = Default::default();
        Self(Arc::new(Mutex::new(State { sqlite, fault, opened, started, now, usage })))
    }
}

impl Disk {
    /// Makes it fail from now on, or with `None` work again.
    pub fn set_fault(&self, fault: Option<DiskFault>) {
        self.0.lock().fault = fault;
    }

    /// Lets `time` pass before the next shard starts on it, which the lifetimes of durable tuples count.
    pub fn rest(&self, time: Duration) {
        self.0.lock().now += time;
    }

    /// Its figures so far.
    pub fn usage(&self) -> DiskUsage {
        self.0.lock().usage
    }

    /// The saved state of the character with this name, if there is one.
    ///
    /// # Panics
    ///
    /// If it cannot be read as a `T`.
    #[track_caller]
    pub fn character<T: Save>(&self, name: &str) -> Option<Saved<T>> {
        self.load("SELECT version, state FROM characters WHERE key = ?", Name::new(name).ok()?.key())
    }

    /// The saved state of a scene, if it has ever been saved. `key` is `BLUEPRINT/NUMBER`, or for an instance
    /// `BLUEPRINT:KEY`.
    ///
    /// # Panics
    ///
    /// If it cannot be read as a `T`.
    #[track_caller]
    pub fn scene<T: Save>(&self, key: &str) -> Option<Saved<T>> {
        self.load("SELECT version, state FROM scenes WHERE key = ?", key)
    }

    /// The durable tuples whose names start with `prefix`, each with its name, oldest first.
    pub fn tuples(&self, prefix: &str) -> Vec<(String, Tuple)> {
        let state = self.0.lock();
        let sql = "SELECT key, value FROM tuples WHERE substr(key, 1, length(?1)) = ?1 ORDER BY id";
        let read = state.sqlite.connection.prepare_cached(sql).and_then(|mut select| {
            select.query_map([prefix], |row| Ok((row.get(0)?, row.get_ref(1)?.as_blob()?.into())))?.collect()
        });
        read.expect("a database in memory can be read")
    }

    #[track_caller]
    fn load<T: Save>(&self, sql: &str, key: &str) -> Option<Saved<T>> {
        let found = self.0.lock().sqlite.connection.prepare_cached(sql).and_then(|mut select| {
            let read =
                |row: &rusqlite::Row| Ok(Snapshot { version: row.get(0)?, bytes: row.get::<_, Vec<u8>>(1)?.into() });
            select.query_row([key], read).optional()
        });
        Some(Saved::load(&found.expect("a database in memory can be read")?).expect("the save can be read"))
    }

    /// Also tells the time of its latest batch, which the clock goes on from.
    fn open(&self) -> Result<(Box<dyn Database>, Duration)> {
        let mut state = self.0.lock();
        state.sqlite.claim()?;
        (state.opened, state.started) = (state.opened + 1, state.now);
        Ok((Box::new(Opening(self.clone(), state.opened)), state.now))
    }
}

impl Database for Opening {
    fn apply(&mut self, writes: &Writes, queries: &[Query]) -> Result<Vec<Reply>, StoreError> {
        let (mut state, failure) = (self.0.0.lock(), StoreError::Unavailable("the test has failed the store".into()));
        if state.opened != self.1 {
            return Err(StoreError::Stale("the store".into()));
        }
        state.now = writes.now;
        if state.fault == Some(DiskFault::Refuses) {
            return Err(failure);
        }
        let replies = state.sqlite.apply(writes, queries)?;
        let tuples = replies.iter().map(|reply| if let Reply::Tuples(found) = reply { found.len() } else { 0 });
        state.usage.tuples_read += tuples.sum::<usize>();
        state.usage.transactions += 1;
        if state.fault.is_some() { Err(failure) } else { Ok(replies) }
    }
}

impl Sim {
    /// Starts `game` on a store that it may have used before.
    pub fn with_disk<P: Player>(game: Game<P>, config: &Config, seed: u64, disk: &Disk) -> Result<Self> {
        let mut sim = Self::start(game, config, seed, Some(disk.open()?))?;
        sim.disk = Some(disk.clone());
        Ok(sim)
    }

    /// Its store.
    ///
    /// # Panics
    ///
    /// If the game has none.
    #[track_caller]
    pub fn disk(&self) -> Disk {
        self.disk.clone().expect("the game has no store; add one with `Game::with_store`")
    }

    /// Makes each of the store's commits take `time` more, from the next one on.
    pub fn slow_store(&mut self, time: Duration) {
        self.store_delay = time;
    }

    /// Ends the shard as `kill -9` does, and gives its store. The seed decides whether a commit that was under way
    /// has landed.
    #[track_caller]
    pub fn crash(mut self) -> Disk {
        for event in std::mem::take(&mut self.agenda).into_values() {
            if let Event::Task(Pool::Store, task) = event
                && self.rng.bool()
            {
                task();
            }
        }
        let disk = self.disk();
        let started = disk.0.lock().started;
        disk.0.lock().now = started + self.now;
        disk
    }
}
