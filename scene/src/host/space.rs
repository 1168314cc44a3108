//! The tuple space: a queue of tuples and a queue of waiters for each key, both served oldest first.
//!
//! Owned by the reactor, which serves scenes and Linda clients from this one copy. At a limit it refuses the new
//! tuple or waiter, and drops nothing.

use super::line::Line;
use crate::{Key, Tuple, TupleError};
use mapbound_protocol::linda::{CLIENT_NUMBER_ID, Put, Verb};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

/// What a tuple costs besides its bytes, and a key that holds any besides its name.
const TUPLE_BYTES: usize = 128;
const KEY_BYTES: usize = 768;

/// What the space may hold.
#[derive(Clone, Copy, Debug)]
pub struct SpaceLimits {
    /// The size of one tuple.
    pub tuple_bytes_max: usize,
    /// The tuples under one key.
    pub tuples_per_key_max: usize,
    /// The memory of all tuples.
    pub total_bytes_max: usize,
    /// All waiters.
    pub waiters_max: usize,
}

/// One waiting request. A lower one is older.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaiterId(pub u64);

/// A tuple for someone who asked.
#[derive(Debug)]
pub struct Found {
    /// Its value.
    pub tuple: Tuple,
    /// Where it was, if it has been taken.
    place: Option<(Key, u64, Option<Duration>, Loan)>,
}

/// Keeps a queue from being swept while a tuple may come back to it, since only the queue knows of a replace.
type Loan = Arc<()>;

impl Found {
    /// A tuple that is not from a [`Space`].
    pub fn new(tuple: Tuple) -> Self {
        Self { tuple, place: None }
    }

    /// Whether it has left the space, and must be [restored](Space::restore) if it does not arrive.
    pub fn is_taken(&self) -> bool {
        self.place.is_some()
    }
}

/// The answer to a request that had to wait. Without a tuple, it has timed out.
pub struct Awaited<A> {
    /// Who asked.
    pub asker: A,
    /// The waiter that this ends. A watcher stays.
    pub ended: Option<WaiterId>,
    /// The tuple.
    pub found: Option<Found>,
}

/// What became of a request.
pub enum Asked {
    /// It is answered.
    Found(Found),
    /// Its answer will come from [`Space::poll`].
    Waiting(WaiterId),
}

struct Stored {
    tuple: Tuple,
    expires: Option<Duration>,
}

#[derive(Default)]
struct Queue {
    /// By serial number, so that one which comes back finds its old place.
    tuples: Line<Stored>,
    /// Their memory.
    bytes: usize,
    takers: BTreeSet<WaiterId>,
    /// All who only read. Those who read the oldest wait only while there are no tuples.
    readers: BTreeSet<WaiterId>,
    /// Tuples from before this serial number have been replaced.
    replaced_before: u64,
    loan: Loan,
}

impl Queue {
    fn is_used(&self) -> bool {
        self.tuples.len() + self.takers.len() + self.readers.len() > 0 || Arc::strong_count(&self.loan) > 1
    }
}

struct Waiter<A> {
    asker: A,
    key: Key,
    /// `None` is a watcher.
    verb: Option<Verb>,
    deadline: Option<Duration>,
}

/// A tuple space whose askers are `A`.
pub struct Space<A> {
    /// Players choose names, so the hasher has a random seed. Nothing observable follows its order.
    queues: hashbrown::HashMap<Key, Queue>,
    /// Unused queues are kept for reuse until there are this many in all.
    sweep_at: usize,
    book: Book<A>,
}

/// All that is not kept by key.
struct Book<A> {
    waiters: FxHashMap<WaiterId, Waiter<A>>,
    /// When each tuple expires and each waiter times out, by serial number. Only a tuple's has a key.
    deadlines: BTreeMap<(Duration, u64), Option<Key>>,
    answers: VecDeque<Awaited<A>>,
    limits: SpaceLimits,
    now: Duration,
    serials: u64,
    tuples: usize,
    bytes: usize,
}

impl<A: Clone> Space<A> {
    /// An empty space.
    pub fn new(limits: SpaceLimits) -> Self {
        let (waiters, deadlines, answers, now) = Default::default();
        let book = Book { waiters, deadlines, answers, limits, now, serials: 0, tuples: 0, bytes: 0 };
        Self { queues: hashbrown::HashMap::default(), sweep_at: 0, book }
    }

    /// How many tuples are stored, their memory, and how many requests are waiting.
    pub fn usage(&self) -> (usize, usize, usize) {
        (self.book.tuples, self.book.bytes, self.book.waiters.len())
    }

    /// The same for each key, in no order. Some have none of any.
    pub fn usage_by_key(&self) -> impl Iterator<Item = (&Key, (usize, usize, usize))> {
        self.queues.iter().map(|(key, it)| (key, (it.tuples.len(), it.bytes, it.takers.len() + it.readers.len())))
    }

    /// Adds a tuple.
    #[inline]
    pub fn out(&mut self, key: Key, tuple: Tuple, put: Put) -> Result<(), TupleError> {
        if tuple.bytes().len() > self.book.limits.tuple_bytes_max {
            return Err(TupleError::TooLarge);
        }
        let (queue, book) = self.queue(&key)?;
        if queue.takers.is_empty() && put.lifetime != Some(Duration::ZERO) {
            book.check_room(queue, &key, &tuple, put.replace)?;
        }
        book.serials += 1;
        if put.replace {
            while let Some((oldest, _)) = queue.tuples.first() {
                book.remove(queue, &key, oldest);
            }
            queue.replaced_before = book.serials;
        }
        let expires = put.lifetime.and_then(|lifetime| book.now.checked_add(lifetime));
        book.offer(queue, key, book.serials, Stored { tuple, expires }, true);
        Ok(())
    }

    /// Asks for a tuple. A timeout of zero does not wait.
    #[inline]
    pub fn ask(&mut self, key: Key, verb: Verb, timeout: Duration, asker: A) -> Result<Asked, TupleError> {
        let (queue, book) = self.queue(&key)?;
        match (verb, queue.tuples.first()) {
            (Verb::Take, Some((serial, _))) => {
                let Stored { tuple, expires } = book.remove(queue, &key, serial);
                Ok(Asked::Found(Found { tuple, place: Some((key, serial, expires, queue.loan.clone())) }))
            }
            (Verb::Read, Some((_, oldest))) => Ok(Asked::Found(Found { tuple: oldest.tuple.clone(), place: None })),
            _ if timeout.is_zero() => Err(TupleError::TimedOut),
            _ => {
                let deadline = book.now.checked_add(timeout).filter(|_| timeout != Duration::MAX);
                book.enqueue(queue, Waiter { asker, key, verb: Some(verb), deadline }).map(Asked::Waiting)
            }
        }
    }

    /// Reads every tuple that is written from now on, until cancelled.
    pub fn watch(&mut self, key: Key, asker: A) -> Result<WaiterId, TupleError> {
        let (queue, book) = self.queue(&key)?;
        book.enqueue(queue, Waiter { asker, key, verb: None, deadline: None })
    }

    /// Stops a request from waiting, and tells whose it was.
    pub fn cancel(&mut self, id: WaiterId) -> Option<A> {
        let waiter = self.book.dequeue(id)?;
        let queue = self.queues.get_mut(&waiter.key).expect("a waiter's queue is kept");
        (if waiter.verb == Some(Verb::Take) { &mut queue.takers } else { &mut queue.readers }).remove(&id);
        Some(waiter.asker)
    }

    /// Puts a taken tuple back ahead of all that were written after it, whatever the limits. One that has expired
    /// or been replaced since stays gone.
    pub fn restore(&mut self, Found { tuple, place }: Found) {
        let Some((key, serial, expires, _loan)) = place else { return };
        let (queue, book) = self.queue(&key).expect("it was stored under this key");
        if serial >= queue.replaced_before && expires.is_none_or(|expires| expires > book.now) {
            book.offer(queue, key, serial, Stored { tuple, expires }, false);
        }
    }

    /// Expires tuples and times out waiters.
    pub fn set_time(&mut self, now: Duration) {
        self.book.now = now;
        while let Some(first) = self.book.deadlines.first_entry().filter(|first| first.key().0 <= now) {
            match first.remove_entry() {
                ((_, serial), Some(key)) => {
                    self.book.remove(self.queues.get_mut(&key).expect("a tuple's queue is kept"), &key, serial);
                }
                ((_, serial), None) => {
                    let asker = self.cancel(WaiterId(serial)).expect("a deadline goes with its waiter");
                    self.book.answers.push_back(Awaited { asker, ended: Some(WaiterId(serial)), found: None });
                }
            }
        }
    }

    /// When [`set_time`](Self::set_time) next has something to do.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.book.deadlines.first_key_value().map(|(first, _)| first.0)
    }

    /// The next answer to a request that was waiting.
    #[inline]
    pub fn poll(&mut self) -> Option<Awaited<A>> {
        self.book.answers.pop_front()
    }

    #[inline(always)]
    fn queue(&mut self, key: &Key) -> Result<(&mut Queue, &mut Book<A>), TupleError> {
        if *key == Key::Id(CLIENT_NUMBER_ID) || name_bytes(key) > Key::NAME_BYTES_MAX {
            return Err(TupleError::BadKey);
        }
        if self.queues.len() >= self.sweep_at {
            self.queues.retain(|_, it| it.is_used());
            self.sweep_at = 1024 + 2 * self.queues.len();
            self.queues.shrink_to(self.sweep_at);
        }
        Ok((self.queues.entry_ref(key).or_default(), &mut self.book))
    }
}

impl<A: Clone> Book<A> {
    fn check_room(&self, queue: &Queue, key: &Key, tuple: &Tuple, replace: bool) -> Result<(), TupleError> {
        let mut total = self.bytes + cost(key, tuple, queue.tuples.is_empty());
        if replace {
            total -= queue.tuples.values().map(|old| cost(key, &old.tuple, false)).sum::<usize>();
        } else if queue.tuples.len() >= self.limits.tuples_per_key_max {
            return Err(TupleError::KeyFull);
        }
        if total > self.limits.total_bytes_max { Err(TupleError::SpaceFull) } else { Ok(()) }
    }

    /// Shows a tuple to the readers, and gives it to the oldest taker or else stores it.
    #[inline(always)]
    fn offer(&mut self, queue: &mut Queue, key: Key, serial: u64, stored: Stored, newly_written: bool) {
        if !queue.readers.is_empty() {
            queue.readers.retain(|&id| self.show(id, &stored.tuple, newly_written));
        }
        if let Some(id) = queue.takers.pop_first() {
            let asker = self.dequeue(id).expect("a queue lists only waiters").asker;
            let found = Found { tuple: stored.tuple, place: Some((key, serial, stored.expires, queue.loan.clone())) };
            return self.answers.push_back(Awaited { asker, ended: Some(id), found: Some(found) });
        } else if stored.expires == Some(self.now) {
            // A lifetime of zero reaches only those who are waiting.
            return;
        }
        self.tuples += 1;
        let bytes = cost(&key, &stored.tuple, queue.tuples.is_empty());
        (self.bytes, queue.bytes) = (self.bytes + bytes, queue.bytes + bytes);
        self.deadlines.extend(stored.expires.map(|expires| ((expires, serial), Some(key))));
        queue.tuples.insert(serial, stored);
    }

    /// Answers a reader that wants this tuple, and tells whether it goes on waiting.
    fn show(&mut self, id: WaiterId, tuple: &Tuple, newly_written: bool) -> bool {
        let Waiter { asker, verb, .. } = &self.waiters[&id];
        if !newly_written && *verb != Some(Verb::Read) {
            return true;
        }
        let (asker, ended, found) = (asker.clone(), verb.map(|_| id), Found { tuple: tuple.clone(), place: None });
        self.answers.push_back(Awaited { asker, ended, found: Some(found) });
        ended.and_then(|id| self.dequeue(id)).is_none()
    }

    #[inline(always)]
    fn remove(&mut self, queue: &mut Queue, key: &Key, serial: u64) -> Stored {
        let stored = queue.tuples.remove(serial).expect("the tuple is stored");
        stored.expires.map(|expires| self.deadlines.remove(&(expires, serial)));
        self.tuples -= 1;
        let bytes = cost(key, &stored.tuple, queue.tuples.is_empty());
        (self.bytes, queue.bytes) = (self.bytes - bytes, queue.bytes - bytes);
        stored
    }

    fn enqueue(&mut self, queue: &mut Queue, waiter: Waiter<A>) -> Result<WaiterId, TupleError> {
        if self.waiters.len() >= self.limits.waiters_max {
            return Err(TupleError::TooManyWaiters);
        }
        self.serials += 1;
        let id = WaiterId(self.serials);
        (if waiter.verb == Some(Verb::Take) { &mut queue.takers } else { &mut queue.readers }).insert(id);
        self.deadlines.extend(waiter.deadline.map(|deadline| ((deadline, id.0), None)));
        self.waiters.insert(id, waiter);
        Ok(id)
    }

    fn dequeue(&mut self, id: WaiterId) -> Option<Waiter<A>> {
        let waiter = self.waiters.remove(&id)?;
        waiter.deadline.map(|deadline| self.deadlines.remove(&(deadline, id.0)));
        Some(waiter)
    }
}

fn name_bytes(key: &Key) -> usize {
    if let Key::Name(name) = key { name.len() } else { 0 }
}

/// The memory of a tuple. A key's own goes with its `only` tuple.
fn cost(key: &Key, tuple: &Tuple, only: bool) -> usize {
    TUPLE_BYTES + tuple.bytes().len() + if only { KEY_BYTES + name_bytes(key) } else { 0 }
}
