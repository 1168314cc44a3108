//! Both databases, through the traits by which the hub uses them.

mod addresses;
mod contract;
mod faults;
mod leases;
mod relay;
#[allow(dead_code, reason = "these tests need only a part of it")]
#[path = "../../../../tests/src/services.rs"]
mod services;
mod sharing;
mod world;

use super::shared::{Renewal, SharedQuery};
use super::*;
use crate::protocol::linda::Put;
use std::time::Instant;
use world::World;

/// A lease that no test outlasts.
const LONG: Duration = Duration::from_secs(3600);

const SHORT: Duration = Duration::from_secs(1);

/// One shard's use of a store.
struct User {
    storage: Storage,
    serial: i64,
    now: Duration,
}

impl User {
    fn new(storage: Storage) -> Self {
        Self { storage, serial: 0, now: Duration::from_secs(1000) }
    }

    fn try_batch(&mut self, writes: Writes, queries: &[Query]) -> Result<Vec<Reply>, StoreError> {
        self.serial += 1;
        self.storage.database.apply(&Writes { serial: self.serial, now: self.now, ..writes }, queries)
    }

    /// Tries the last batch's serial again.
    fn retry(&mut self, writes: Writes) -> Result<Vec<Reply>, StoreError> {
        self.serial -= 1;
        self.try_batch(writes, &[])
    }

    #[track_caller]
    fn batch(&mut self, writes: Writes, queries: &[Query]) -> Vec<String> {
        self.try_batch(writes, queries).unwrap().iter().map(show).collect()
    }

    #[track_caller]
    fn write(&mut self, writes: Writes) {
        self.batch(writes, &[]);
    }

    #[track_caller]
    fn ask(&mut self, query: Query) -> String {
        self.batch(Writes::default(), &[query]).remove(0)
    }

    fn renew(&mut self, report: Option<&str>, may_revoke: bool) -> Result<Renewal, StoreError> {
        self.lease().keeper.renew(report, may_revoke)
    }

    fn lease(&mut self) -> &mut Lease {
        self.storage.lease.as_mut().unwrap()
    }

    #[track_caller]
    fn assert_revoked(&mut self) {
        assert!(matches!(self.try_batch(outs("late", &["write"]), &[]), Err(StoreError::Stale(_))));
        assert!(matches!(self.renew(None, false), Err(StoreError::Stale(_))));
    }
}

/// All of a reply, but for the numbers of tuples and leases.
fn show(reply: &Reply) -> String {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let parts: Vec<_> = match reply {
        Reply::Account(None) | Reply::Claimed(None) | Reply::Character(None) | Reply::Ticket(None) => Vec::new(),
        Reply::Account(Some(AccountRow { id, name, password, characters })) => {
            let characters = characters.iter().map(|(id, name)| format!("{}={name}", id.0));
            [format!("{}={name}", id.0)].into_iter().chain(password.clone()).chain(characters).collect()
        }
        Reply::Claimed(Some((fence, state))) => vec![format!("#{fence} v{} {}", state.version, text(&state.bytes))],
        Reply::Character(Some(id)) => vec![id.0.to_string()],
        Reply::Bans(bans) => Vec::from_iter(bans.iter().map(|(Ban { on, until, note }, account)| {
            format!("{on}/{until:?}/{note}/{:?}", account.map(|account| account.0))
        })),
        Reply::Tuples(found) => found.iter().map(|(_, tuple)| text(tuple.bytes())).collect(),
        Reply::Holdings(found) => found.iter().map(|it| format!("{}@{}", it.key, it.shard)).collect(),
        Reply::Ticket(Some(body)) => vec![text(body)],
        Reply::Keys(keys) => keys.iter().map(ToString::to_string).collect(),
    };
    parts.join(" ")
}

fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

fn state(text: &str) -> Snapshot {
    Snapshot { version: u32::MAX, bytes: text.as_bytes().to_vec().into() }
}

fn register(key: &str) -> Query {
    Query::Account { key: key.into(), create: Some(NewAccount { name: key.to_uppercase(), password: None }) }
}

fn create(account: u64, text: &str, most: usize) -> Query {
    Query::CreateCharacter { account: AccountId(account), name: name(text), state: state("new"), most }
}

fn character(id: u64) -> RecordId {
    RecordId::Character(CharacterId(id), name("Somebody"))
}

fn save(record: RecordId, fence: i64, text: &str) -> Writes {
    Writes { saves: [(record, (fence, state(text)))].into(), ..Writes::default() }
}

fn out(key: &str, text: &str, put: Put) -> DurableOut {
    DurableOut { key: key.into(), tuple: text.as_bytes().into(), put, serial: 0 }
}

fn outs(key: &str, texts: &[&str]) -> Writes {
    Writes { outs: texts.iter().map(|text| out(key, text, Put::default())).collect(), ..Writes::default() }
}

fn look(key: &str, lent: &[i64], takers: usize, readers: bool) -> Query {
    Query::Tuples { key: key.into(), lent: lent.into(), takers, readers }
}

/// Borrows tuples, and gives their numbers.
#[track_caller]
fn borrow(user: &mut User, key: &str, takers: usize) -> Vec<i64> {
    let replies = user.try_batch(Writes::default(), &[look(key, &[], takers, false)]).unwrap();
    let [Reply::Tuples(found)] = &replies[..] else { panic!("expected tuples") };
    found.iter().map(|it| it.0).collect()
}

fn taken(key: &str, ids: &[i64]) -> Writes {
    Writes { taken: ids.iter().map(|&id| (key.into(), id)).collect(), ..Writes::default() }
}

fn hold(keys: &[&str], take_over: &[&str]) -> Query {
    let [keys, take_over] = [keys, take_over].map(|keys| keys.iter().map(ToString::to_string).collect());
    Query::Shared(SharedQuery::Hold { keys, take_over })
}

fn locate(key: &str) -> Query {
    Query::Shared(SharedQuery::Locate(key.into()))
}

fn release(keys: &[&str]) -> Writes {
    Writes { released: keys.iter().map(ToString::to_string).collect(), ..Writes::default() }
}

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
