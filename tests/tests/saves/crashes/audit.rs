//! What must hold on the disk at every moment.

use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};

pub const CHARACTERS: [&str; 3] = ["p0", "p1", "p2"];
const SCENES: [&str; 3] = ["town/0", "town/1", "cave:3"];

#[derive(Default)]
pub struct Audit {
    /// Guests and the wilds may hold items, which a crash then loses.
    pub leaks: bool,
    pub seen: BTreeSet<&'static str>,
    /// The notes of each character on disk.
    notes: BTreeMap<&'static str, Vec<u32>>,
    transactions: u64,
}

impl Audit {
    pub fn check(&mut self, disk: &Disk) {
        let transactions = disk.usage().transactions;
        if std::mem::replace(&mut self.transactions, transactions) == transactions {
            return;
        }
        let (mut made, mut held) = (BTreeSet::new(), Vec::new());
        for (name, bag) in CHARACTERS.iter().filter_map(|&name| Some((name, disk.character::<Bag>(name)?))) {
            let own = Bag::first_of(name).items;
            self.seen.extend(bag.items.iter().any(|item| !own.contains(item)).then_some("another's item"));
            made.extend(own);
            held.extend(bag.items.iter().map(|&item| (item, name)));
            let before = self.notes.insert(name, bag.notes.clone()).unwrap_or_default();
            assert!(bag.notes.starts_with(&before), "an older save of {name} has replaced {before:?}: {bag:?}");
        }
        for (key, bag) in SCENES.iter().filter_map(|&key| Some((key, disk.scene::<Bag>(key)?))) {
            held.extend(bag.items.iter().map(|&item| (item, key)));
        }
        held.extend(disk.tuples("").iter().map(|(_, tuple)| (tuple.decode().unwrap(), "tuple")));
        for (item, holder) in &held {
            assert!(made.remove(item), "item {item} is doubled or forged: {held:?}");
            self.seen.insert(holder);
        }
        assert!(self.leaks || made.is_empty(), "{made:?} lost: {held:?}");
        self.seen.extend(made.first().map(|_| "unstored item"));
    }

    /// Since notes are never taken off the disk, one that is there when it is acknowledged survives.
    pub fn hear(&mut self, name: &str, reply: Reply) {
        let stored = self.notes.get(name);
        match reply {
            Reply::Durable(note) => {
                assert!(stored.is_none_or(|notes| notes.contains(&note)), "{name}'s commit {note} is not on disk");
                self.seen.insert("acknowledged");
            }
            Reply::Found(_) => _ = self.seen.insert("found"),
            Reply::Bag { .. } | Reply::Nothing | Reply::Told(_) => {}
        }
    }
}
