//! Knows which saved state on a map has changed, and which of it must be committed together.
//!
//! The owners that one hook changes become one group, along with any groups that they were in. A group is committed
//! whole: when the first of its members is due or leaves, or when a hook asks. A panic drops it whole.

use super::Owner;
use crate::{CharacterId, Name, Put, Ticket, Tuple};
use bytes::Bytes;
use rustc_hash::{FxBuildHasher, FxHashMap};
use slab::Slab;
use std::any::TypeId;
use std::collections::BTreeSet;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

/// How a shard with a store saves.
#[derive(Clone, Copy, Debug)]
pub struct SaveRules {
    /// The longest that a change stays uncommitted.
    pub interval: Duration,
    /// The size of one save.
    pub bytes_max: usize,
}

/// Saved state, encoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The game's version of it.
    pub version: u32,
    /// The state.
    pub bytes: Bytes,
}

/// What the store keeps a save under.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RecordId {
    /// A character, with its name for the log.
    Character(CharacterId, Name),
    /// A scene, by its blueprint and its map's number or key.
    Scene(Arc<str>),
}

/// The right to write one save.
#[derive(Clone, Debug)]
pub struct Record {
    /// Which.
    pub id: RecordId,
    /// A later claim has a higher one, which ends this right.
    pub fence: i64,
    /// The type that it was loaded as.
    pub kind: TypeId,
}

/// A durable tuple that has been written.
#[derive(Clone, Debug)]
pub struct DurableOut {
    /// Its key.
    pub key: Arc<str>,
    /// Its value.
    pub tuple: Tuple,
    /// How it is put.
    pub put: Put,
    /// Its place among those of its map.
    pub serial: u64,
}

/// What reaches the disk together or not at all.
#[derive(Debug, Default)]
pub struct Transaction {
    /// The states. Of two for one record, the later counts.
    pub saves: Vec<(Record, Snapshot)>,
    /// The durable tuples that were written, in order.
    pub outs: Vec<DurableOut>,
    /// The requests that took durable tuples.
    pub taken: Vec<Ticket>,
    /// Who wants to hear when it is durable.
    pub waiters: Vec<Ticket>,
    /// The records whose uncommitted changes were dropped instead.
    pub undone: Vec<RecordId>,
}

pub(super) struct Group {
    pub(super) members: Vec<Owner>,
    /// All but its saves, which are made when it is committed.
    pub(super) rest: Transaction,
    due: Duration,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// `None` if the game has no store.
    pub(crate) rules: Option<SaveRules>,
    /// What the running hook has done besides changing state.
    pub(crate) hook: Transaction,
    /// The group of the running hook, once it has one.
    pub(super) current: Option<usize>,
    records: FxHashMap<Owner, Record>,
    groups: Slab<Group>,
    group_of: FxHashMap<Owner, usize>,
    schedule: BTreeSet<(Duration, usize)>,
    outs: u64,
}

impl RecordId {
    /// The character, if it is one.
    pub fn character(&self) -> Option<CharacterId> {
        if let Self::Character(id, _) = self { Some(*id) } else { None }
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Character(_, name) => write!(f, "character {name:?}"),
            Self::Scene(key) => write!(f, "scene {key:?}"),
        }
    }
}

impl Transaction {
    /// Whether there is nothing to write, and nobody to tell.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.saves.len() + self.outs.len() + self.taken.len() + self.waiters.len() + self.undone.len() == 0
    }

    pub(super) fn append(&mut self, mut other: Self) {
        self.saves.append(&mut other.saves);
        self.outs.append(&mut other.outs);
        self.taken.append(&mut other.taken);
        self.waiters.append(&mut other.waiters);
    }

    /// Groups are not committed in the order that their hooks ran.
    pub(super) fn put_in_order(&mut self) {
        self.outs.sort_by_key(|out| out.serial);
    }
}

impl Ledger {
    pub(crate) fn new(rules: Option<SaveRules>) -> Self {
        Self { rules, ..Self::default() }
    }

    pub(crate) fn record(&self, owner: Owner) -> Option<&Record> {
        self.records.get(&owner)
    }

    pub(super) fn keep(&mut self, owner: Owner, record: Record) {
        self.records.insert(owner, record);
    }

    pub(super) fn release(&mut self, owner: Owner) -> Option<Record> {
        self.records.remove(&owner)
    }

    #[track_caller]
    pub(crate) fn expect_store(&self) -> SaveRules {
        self.rules.expect("the game has no store; add one with `Game::with_store`")
    }

    pub(crate) fn write(&mut self, key: Arc<str>, tuple: Tuple, put: Put) {
        self.outs += 1;
        self.hook.outs.push(DurableOut { key, tuple, put, serial: self.outs });
    }

    pub(super) fn group_of(&self, owner: Owner) -> Option<usize> {
        self.group_of.get(&owner).copied()
    }

    pub(super) fn members(&self, group: usize) -> &[Owner] {
        &self.groups[group].members
    }

    /// Adds an owner to the running hook's group.
    pub(super) fn join(&mut self, owner: Owner, now: Duration) {
        let group = self.group_of(owner).unwrap_or_else(|| {
            let due = self.next_save(owner, now);
            let group = self.groups.insert(Group { members: vec![owner], rest: Transaction::default(), due });
            self.group_of.insert(owner, group);
            self.schedule.insert((due, group));
            group
        });
        self.current =
            Some(self.current.filter(|&other| other != group).map_or(group, |other| self.merge(group, other)));
    }

    /// Gives the running hook's group what else the hook did, which makes it due in this turn.
    pub(super) fn hasten(&mut self) {
        let group = self.current.expect("the hook's owner has joined");
        self.groups[group].rest.append(std::mem::take(&mut self.hook));
        self.bring_forward(group, Duration::ZERO);
    }

    /// When the first group is due, and which it is.
    #[inline]
    pub(super) fn first_due(&self) -> Option<(Duration, usize)> {
        self.schedule.first().copied()
    }

    pub(super) fn remove(&mut self, index: usize) -> Group {
        let group = self.groups.remove(index);
        self.schedule.remove(&(group.due, index));
        group.members.iter().for_each(|member| _ = self.group_of.remove(member));
        self.current.take_if(|current| *current == index);
        group
    }

    fn merge(&mut self, a: usize, b: usize) -> usize {
        let (small, large) = if self.members(a).len() < self.members(b).len() { (a, b) } else { (b, a) };
        let Group { members, rest, due } = self.remove(small);
        self.group_of.extend(members.iter().map(|&member| (member, large)));
        self.groups[large].members.extend(members);
        self.groups[large].rest.append(rest);
        self.bring_forward(large, due);
        large
    }

    fn bring_forward(&mut self, group: usize, due: Duration) {
        if due < self.groups[group].due {
            self.schedule.remove(&(std::mem::replace(&mut self.groups[group].due, due), group));
            self.schedule.insert((due, group));
        }
    }

    /// Each owner has its own moment in the interval, so those who log in together are not saved together.
    fn next_save(&self, owner: Owner, now: Duration) -> Duration {
        let interval = self.expect_store().interval.as_micros() as u64;
        let moment = self.record(owner).map_or(FxBuildHasher.hash_one(owner), |it| FxBuildHasher.hash_one(&it.id));
        let passed = (now.as_micros() as u64 + fastrand::Rng::with_seed(moment).u64(..interval)) % interval;
        now + Duration::from_micros(interval - passed)
    }
}
