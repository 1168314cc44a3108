//! A map's open tickets, found by ticket or by owner.
//!
//! A ticket names the slot that its own map put it in, so finding it takes no hashing and no longer among 100,000
//! others. Only one that a traveller has brought along needs a look-up.

use super::Owner;
use crate::{PlayerId, Ticket};
use rustc_hash::FxHashMap;
use slab::Slab;

pub(super) struct Tickets<T> {
    slots: Slab<Entry<T>>,
    /// The slots of tickets that are not in the one that they name.
    moved: FxHashMap<Ticket, u32>,
    of_scene: Chain,
    of_players: FxHashMap<PlayerId, Chain>,
}

struct Entry<T> {
    ticket: Ticket,
    value: T,
    older: Option<u32>,
    newer: Option<u32>,
}

/// One owner's entries.
#[derive(Default)]
struct Chain {
    newest: Option<u32>,
    len: usize,
}

impl<T> Tickets<T> {
    pub(super) fn new() -> Self {
        let (moved, of_scene, of_players) = Default::default();
        Self { slots: Slab::new(), moved, of_scene, of_players }
    }

    /// The slot that the next ticket will be put in.
    pub(super) fn next_slot(&self) -> u32 {
        self.slots.vacant_key().try_into().expect("a map has fewer than 2^32 open tickets")
    }

    /// Adds a ticket, and tells how many its owner then has.
    #[inline(always)]
    pub(super) fn insert(&mut self, ticket: Ticket, value: T) -> usize {
        let slot = self.next_slot();
        if slot != ticket.slot {
            self.moved.insert(ticket, slot);
        }
        let chain = self.chain(ticket.owner());
        chain.len += 1;
        let (older, len) = (chain.newest.replace(slot), chain.len);
        if let Some(older) = older {
            self.slots[older as usize].newer = Some(slot);
        }
        self.slots.insert(Entry { ticket, value, older, newer: None });
        len
    }

    #[inline]
    pub(super) fn get_mut(&mut self, ticket: Ticket) -> Option<&mut T> {
        self.find(ticket).map(|slot| &mut self.slots[slot as usize].value)
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        let slot = self.find(ticket)?;
        if slot != ticket.slot {
            self.moved.remove(&ticket);
        }
        let Entry { value, older, newer, .. } = self.slots.remove(slot as usize);
        older.inspect(|&older| self.slots[older as usize].newer = newer);
        newer.inspect(|&newer| self.slots[newer as usize].older = older);
        let chain = self.chain(ticket.owner());
        chain.len -= 1;
        chain.newest = if newer.is_some() { chain.newest } else { older };
        if let (0, Some(player)) = (chain.len, ticket.owner()) {
            self.of_players.remove(&player);
        }
        Some(value)
    }

    /// The latest ticket of `owner`.
    pub(super) fn newest(&self, owner: Owner) -> Option<Ticket> {
        let chain = owner.map_or(Some(&self.of_scene), |player| self.of_players.get(&player))?;
        Some(self.slots[chain.newest? as usize].ticket)
    }

    /// What a player has open, newest first.
    pub(super) fn of(&self, player: PlayerId) -> impl Iterator<Item = &T> {
        let at = |slot: Option<u32>| slot.map(|slot| &self.slots[slot as usize]);
        let newest = at(self.of_players.get(&player).and_then(|chain| chain.newest));
        std::iter::successors(newest, move |entry| at(entry.older)).map(|entry| &entry.value)
    }

    /// Gives back the memory of a spike that has passed.
    #[inline]
    pub(super) fn tidy(&mut self) {
        if self.slots.is_empty() && self.slots.capacity() > 64 {
            *self = Self::new();
        }
    }

    #[inline]
    fn find(&self, ticket: Ticket) -> Option<u32> {
        let named = self.slots.get(ticket.slot as usize).is_some_and(|entry| entry.ticket == ticket);
        if named { Some(ticket.slot) } else { self.moved.get(&ticket).copied() }
    }

    #[inline]
    fn chain(&mut self, owner: Owner) -> &mut Chain {
        match owner {
            Some(player) => self.of_players.entry(player).or_default(),
            None => &mut self.of_scene,
        }
    }
}
