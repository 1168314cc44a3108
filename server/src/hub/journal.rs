//! The one ordered log of what is to be stored, of which a crash keeps a prefix.
//!
//! Each batch is one transaction, and one is with the store at a time. Meanwhile the next gathers, with only the
//! newest state of each record, so the slower the store the more a commit carries. A batch that fails is tried again
//! unchanged. When writes have waited too long or take too much memory, play pauses, and the log stops growing.

use super::cluster::scene_key;
use super::maps::MapKey;
use super::{Done, Hub, Pool};
use crate::link::{ConnectionId, Net};
use crate::protocol::control::Token;
use crate::store::shared::SharedQuery;
use crate::store::{Database, Query, Reply, StoreError, Writes};
use crate::{Reason, Recipient, Result, StoreStats, Ticket};
use mapbound_scene::host::{Body, Letter, LogGate, RecordId, Transaction, contain};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

const RETRY_AFTER: Duration = Duration::from_millis(500);

/// What a write takes besides its bytes.
const WRITE_BYTES: usize = 128;

/// How many of the unsaved an error names.
pub(super) const NAMED_MAX: usize = 100;

/// Who wants the reply to a query.
pub(super) enum Asker {
    Login(ConnectionId),
    Hook(Ticket),
    Map(MapKey),
    Bans(super::bans::BanReply),
    /// A durable key, and the latest request that the query covers.
    Desk(Arc<str>, u64),
    /// The desks that wait for other shards' tuples.
    Stock,
    /// One for a player who may be on another shard.
    Letter(Box<(Recipient, Letter)>),
}

#[derive(Default)]
struct Batch<W> {
    writes: W,
    waiters: Vec<Ticket>,
    /// The logins whose tickets it stores.
    emigrants: Vec<ConnectionId>,
    queries: Vec<(Asker, Query)>,
    /// When its first write was made.
    since: Option<Duration>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Journal {
    /// `None` while the store's thread has it, and in a game with no store.
    database: Option<Box<dyn Database>>,
    exists: bool,
    /// The batch that is with the store, or that has failed.
    current: Option<Batch<Arc<Writes>>>,
    next: Batch<Writes>,
    /// When to try again, and why. It stays set until a batch lands.
    failure: Option<(Duration, String)>,
    /// Why nothing more can ever be written.
    fatal: Option<String>,
    /// Whose changes a panic has dropped since the shard began to stop.
    undone: BTreeSet<RecordId>,
    pub(super) paused: bool,
    stats: StoreStats,
    failures_logged: LogGate,
}

/// A batch that the store's thread has tried.
pub(crate) struct Applied {
    database: Box<dyn Database>,
    outcome: Result<Vec<Reply>, StoreError>,
}

impl<W> Batch<W> {
    fn is_empty(&self) -> bool {
        self.since.is_none() && self.waiters.is_empty() && self.queries.is_empty()
    }
}

impl Journal {
    pub(super) fn new(database: Option<Box<dyn Database>>) -> Self {
        Self { exists: database.is_some(), database, ..Self::default() }
    }

    pub(super) fn exists(&self) -> bool {
        self.exists
    }

    pub(super) fn ask(&mut self, asker: Asker, query: Query) {
        // Hooks can ask without end. The others wait for their answers.
        self.next.bytes += match &asker {
            Asker::Letter(letter) if let Body::Message(message) = &letter.1.body => WRITE_BYTES + message.size(),
            Asker::Hook(_) | Asker::Letter(_) => WRITE_BYTES,
            _ => 0,
        };
        self.next.queries.push((asker, query));
    }

    /// Lets other shards have a key, once all that is in the log so far has landed.
    pub(super) fn release(&mut self, key: String, now: Duration) {
        self.next.since.get_or_insert(now);
        self.next.writes.released.insert(key);
    }

    pub(super) fn issue(&mut self, id: ConnectionId, ticket: Token, body: Vec<u8>, now: Duration) {
        self.next.since.get_or_insert(now);
        self.next.bytes += WRITE_BYTES + body.len();
        self.next.emigrants.push(id);
        self.next.writes.tickets.push((ticket, body));
    }

    /// Whether a batch has failed, and is being tried again.
    pub(super) fn is_failing(&self) -> bool {
        self.paused || (self.failure.is_some() && self.current.is_some())
    }

    /// With no write to try again, only a login's own query can show whether the store is back.
    pub(super) fn refuses_logins(&self) -> bool {
        self.paused || (self.failure.is_some() && self.current.as_ref().is_some_and(|batch| batch.since.is_some()))
    }

    /// Whether all that can land has landed.
    pub(super) fn is_settled(&self) -> bool {
        self.fatal.is_some() || self.unsaved_since().is_none()
    }

    pub(super) fn next_wake(&self) -> Option<Duration> {
        let waiting =
            self.database.is_some() && self.fatal.is_none() && (self.current.is_some() || !self.next.is_empty());
        waiting.then(|| self.failure.as_ref().map_or(Duration::ZERO, |failure| failure.0))
    }

    pub(super) fn stats(&self, now: Duration) -> StoreStats {
        let lag = self.unsaved_since().map_or(Duration::ZERO, |since| now - since);
        StoreStats { lag, unsaved_bytes: self.unsaved_bytes(), paused: self.paused, ..self.stats }
    }

    /// Fails, naming what is not on disk, unless everything is.
    pub(super) fn finish(&self) -> Result {
        let all = || self.current.iter().map(|batch| &*batch.writes).chain([&self.next.writes]);
        let records: BTreeSet<_> = all().flat_map(|writes| writes.saves.keys()).chain(&self.undone).collect();
        let tuples: usize = all().map(|writes| writes.outs.len() + writes.taken.len()).sum();
        let mut left: Vec<_> = records.iter().take(NAMED_MAX).map(ToString::to_string).collect();
        left.extend((records.len() > NAMED_MAX).then(|| format!("{} more", records.len() - NAMED_MAX)));
        left.extend((tuples > 0).then(|| format!("{tuples} change(s) to durable tuples")));
        let cause = self.fatal.as_ref().or(self.failure.as_ref().map(|failure| &failure.1));
        let cause = match cause {
            Some(cause) if self.fatal.is_some() || !self.is_settled() => cause,
            None if !self.is_settled() => "the store did not finish within `shard.shutdown_timeout`",
            _ => "a hook panicked, or a save could not be encoded, while the shard was stopping",
        };
        anyhow::ensure!(left.is_empty(), "{cause}; these are not saved: {}", left.join(", "));
        anyhow::ensure!(self.fatal.is_none(), "{cause}");
        Ok(())
    }

    fn unsaved_since(&self) -> Option<Duration> {
        self.current.as_ref().and_then(|batch| batch.since).or(self.next.since)
    }

    fn unsaved_bytes(&self) -> usize {
        self.current.as_ref().map_or(0, |batch| batch.bytes) + self.next.bytes
    }
}

impl<N: Net> Hub<N> {
    /// Adds a turn's transaction to the log.
    pub(super) fn append(&mut self, Transaction { saves, outs, taken, mut waiters, undone }: Transaction) {
        self.journal.undone.extend(undone.into_iter().filter(|_| self.stopping));
        let Batch { writes, since, bytes, .. } = &mut self.journal.next;
        for (record, state) in saves {
            *bytes += WRITE_BYTES + state.bytes.len();
            let replaced = writes.saves.insert(record.id, (record.fence, state));
            *bytes -= replaced.map_or(0, |(_, state)| WRITE_BYTES + state.bytes.len());
        }
        *bytes += WRITE_BYTES * (taken.len() + waiters.len());
        writes.taken.extend(taken.into_iter().map(|ticket| self.desks.consume(ticket)));
        for out in outs {
            *bytes += WRITE_BYTES + out.key.len() + out.tuple.bytes().len();
            self.desks.look_again(&out.key);
            writes.outs.push(out);
        }
        *since = since.or((!writes.is_empty()).then_some(self.links.now));
        self.journal.next.waiters.append(&mut waiters);
    }

    /// Hands the store its next batch, if it is free.
    pub(super) fn start_batch(&mut self) {
        self.watch_lag();
        if let Some(apply) = self.next_batch() {
            self.tasks.push((Pool::Store, Box::new(move || Some(Done::Store(Box::new(apply()))))));
        }
    }

    /// Loads the scenes that the shard starts with, on this thread.
    pub(super) fn load_first_scenes(&mut self) -> Result {
        while let Some(applied) = self.next_batch().map(|apply| apply()) {
            applied.outcome.as_ref().map_err(|error| anyhow::anyhow!("cannot load the scenes: {error}"))?;
            self.finish_batch(applied);
        }
        Ok(())
    }

    fn next_batch(&mut self) -> Option<Box<dyn FnOnce() -> Applied + Send>> {
        let (now, journal) = (self.links.now, &mut self.journal);
        for (key, id) in self.maps.poll_loads() {
            let hold = || Query::Shared(SharedQuery::Hold { keys: vec![scene_key(&id)], take_over: Vec::new() });
            journal.ask(Asker::Map(key), if self.cluster.is_some() { hold() } else { Query::Claim(id) });
        }
        // Of two looks at one key in a batch, the second could give back the tuple that the first is about to serve.
        let has_looks = || journal.next.queries.iter().any(|query| matches!(query.0, Asker::Desk(..)));
        if journal.database.is_some() && journal.current.is_none() && !(journal.failure.is_some() && has_looks()) {
            self.desks.poll_looks(|asker, query| journal.ask(asker, query));
        }
        journal.next_wake().filter(|&due| due <= now)?;
        let batch = journal.current.get_or_insert_with(|| {
            let Batch { mut writes, waiters, emigrants, mut queries, since, bytes } = std::mem::take(&mut journal.next);
            // The hold of a login that has gone would come after its release.
            queries.retain(|(asker, _)| !matches!(asker, Asker::Login(id) if !self.logins.attempts.contains_key(id)));
            journal.stats.batches += 1;
            (writes.serial, writes.now) = (journal.stats.batches as i64, self.started + now);
            Batch { writes: Arc::new(writes), waiters, emigrants, queries, since, bytes }
        });
        let (writes, queries): (_, Vec<_>) =
            (batch.writes.clone(), batch.queries.iter().map(|it| it.1.clone()).collect());
        let mut database = journal.database.take()?;
        Some(Box::new(move || {
            let outcome = contain(|| database.apply(&writes, &queries));
            Applied { outcome: outcome.unwrap_or_else(|panic| Err(StoreError::Unavailable(panic))), database }
        }))
    }

    pub(super) fn finish_batch(&mut self, Applied { database, outcome }: Applied) {
        self.journal.database = Some(database);
        match outcome {
            Ok(replies) => self.land(replies),
            Err(StoreError::Unavailable(cause)) => self.fail_batch(cause),
            Err(stale) if self.tenure.is_some() => {
                self.journal.fatal = Some(stale.to_string());
                self.lose_lease(stale.to_string());
            }
            Err(stale) => {
                tracing::error!("{stale}; stopping, since nothing more can be saved");
                self.journal.fatal = Some(stale.to_string());
                self.stop();
            }
        }
    }

    fn land(&mut self, replies: Vec<Reply>) {
        let Batch { writes, waiters, emigrants, queries, .. } =
            self.journal.current.take().expect("a batch was with the store");
        if self.journal.failure.take().is_some() {
            tracing::info!("the store is working again");
        }
        self.journal.stats.saves += writes.saves.len() as u64;
        self.handle_durable_writes(&writes);
        self.tell_of_outs(&writes.outs);
        queries.into_iter().zip(replies).for_each(|((asker, _), reply)| self.handle_reply(asker, reply));
        waiters.into_iter().for_each(|ticket| self.answer(ticket, Ok(Box::new(()))));
        emigrants.into_iter().for_each(|id| self.hand_out_ticket(id));
    }

    fn handle_reply(&mut self, asker: Asker, reply: Reply) {
        match (asker, reply) {
            (Asker::Login(id), reply) => self.answer_login(id, reply),
            (Asker::Hook(ticket), Reply::Character(found)) => self.answer(ticket, Ok(Box::new(found))),
            (Asker::Hook(ticket), Reply::Holdings(mut found)) => {
                self.answer(ticket, Ok(Box::new(found.pop().map(|holding| holding.shard))));
            }
            (Asker::Map(key), Reply::Holdings(others)) => match (others.first(), self.maps.save_of(key)) {
                (None, Some(save)) => self.journal.ask(Asker::Map(key), Query::Claim(save.clone())),
                (other, _) => self.cede_map(key, &other.expect("it waits for its save").shard),
            },
            (Asker::Map(key), Reply::Claimed(found)) => self.maps.handle_load(key, found, self.links.now),
            (Asker::Desk(key, covered), Reply::Tuples(found)) => self.handle_look(&key, covered, found),
            (Asker::Stock, Reply::Keys(keys)) => keys.iter().for_each(|key| self.desks.look_again(key)),
            (Asker::Letter(letter), Reply::Holdings(mut found)) => self.forward_letter(letter.0, letter.1, found.pop()),
            (Asker::Bans(reply), Reply::Bans(list)) => self.set_bans(list, reply),
            _ => unreachable!("each query has its own kind of reply"),
        }
    }

    /// Logins are refused. All else waits.
    fn fail_batch(&mut self, cause: String) {
        let (now, journal) = (self.links.now, &mut self.journal);
        if let Some(suppressed) = journal.failures_logged.admit(now) {
            let (unsaved_bytes, lag) = (journal.unsaved_bytes(), journal.stats(now).lag);
            tracing::error!(?cause, unsaved_bytes, ?lag, suppressed, "the store is failing; trying again");
        }
        journal.stats.failures += 1;
        journal.failure = Some((now + RETRY_AFTER, cause));
        let lists = journal.current.iter_mut().map(|batch| &mut batch.queries).chain([&mut journal.next.queries]);
        let logins: Vec<_> = lists.flat_map(|list| list.extract_if(.., |it| matches!(it.0, Asker::Login(_)))).collect();
        journal.current.take_if(|batch| batch.is_empty());
        for (asker, _) in logins {
            if let Asker::Login(id) = asker {
                self.abandon_login(id, &Reason::StoreDown);
            }
        }
    }

    /// A store that never answers pauses play as one that fails does.
    fn watch_lag(&mut self) {
        let (limits, journal) = (&self.settings.store, &mut self.journal);
        let late = journal.unsaved_since().is_some_and(|since| self.links.now >= since + limits.pause_after);
        let paused = late || journal.unsaved_bytes() > limits.unsaved_bytes_max;
        match (std::mem::replace(&mut journal.paused, paused), paused) {
            (false, true) if late => tracing::error!("nothing has been saved for `store.pause_after`; pausing play"),
            (false, true) => tracing::error!("`store.unsaved_bytes_max` is waiting to be saved; pausing play"),
            (true, false) => tracing::info!("the store has caught up; play goes on"),
            _ => {}
        }
    }
}
