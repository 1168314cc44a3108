//! A server's connections, found by address, so that there can be any number of them on one port.
//!
//! Work follows the peers that a datagram or a deadline has touched. Nothing scans them all.

use super::gate::{Gate, Knock};
use super::wire::{self, Header, NOBODY, SESSION_SHIFT};
use super::{Burst, Counters, Datagrams, End, Fault, MTU_EXCESS, Packet, Peer, Settings, State};
use hashbrown::{DefaultHashBuilder, HashTable};
use slotmap::SlotMap;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

/// Deadlines are rounded up to this, so that many share a wake-up.
const GRAIN_MILLIS: u64 = 10;

/// The connections of one address and port are found by walking them, so no more than this are answered.
const PER_ADDRESS_MAX: usize = 256;

slotmap::new_key_type! {
    /// One of a [`Host`]'s connections, once. Reusing its slot does not reuse its key.
    pub struct PeerKey;
}

struct Slot<A, T> {
    data: T,
    address: A,
    /// It is in `Host::touched`.
    touched: bool,
    /// Its entry in `Host::deadlines`. Others are stale.
    scheduled: u64,
    peer: Peer,
}

/// The connections of clients at addresses of type `A`, each with the owner's own `T`.
///
/// After giving it datagrams, and by its [`deadline`](Self::deadline), call [`poll`](Self::poll) until it has no
/// more, and send what is in [`out`](Self::out).
pub struct Host<A, T> {
    /// What waits to be sent.
    pub out: Datagrams<A>,
    settings: Settings,
    /// `None` once it takes no more clients.
    gate: Option<Gate<A>>,
    slots: SlotMap<PeerKey, Slot<A, T>>,
    /// Every connection, by its address. It holds only keys, so that it stays in the cache.
    index: HashTable<PeerKey>,
    hasher: DefaultHashBuilder,
    touched: VecDeque<PeerKey>,
    deadlines: BinaryHeap<Reverse<(u64, PeerKey)>>,
    counters: Counters,
}

impl<A: Copy + Eq + Hash, T: Default> Host<A, T> {
    /// Nobody must be able to guess `secret`, which makes the challenges that prove clients' addresses.
    pub fn new(settings: Settings, secret: u128) -> Self {
        let (out, slots, index, hasher, touched, deadlines, counters) = Default::default();
        Self { out, settings, gate: Some(Gate::new(secret)), slots, index, hasher, touched, deadlines, counters }
    }

    /// Gives `sink` the packets that a datagram completes, as [`Peer::handle_datagram`] does. A new connection starts
    /// with the default `T`, and stays until it is [removed](Self::remove).
    #[inline]
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        from: A,
        datagram: &[u8],
        mut sink: impl FnMut(&mut T, Packet) -> bool,
    ) -> Result<(), Fault> {
        let (Header { to, .. }, rest) = Header::split(datagram)?;
        let key = match self.find(from, |peer| peer.ids().0 == to) {
            Some(key) => key,
            None if datagram.len() > usize::from(wire::clamp_mtu(self.settings.mtu.into())) + MTU_EXCESS => {
                return Err(Fault::Oversized);
            }
            None if to & NOBODY == NOBODY => {
                return Knock::read(datagram, rest).map(|it| self.handle_knock(now, from, it));
            }
            None if self.peers_at(from).count() >= PER_ADDRESS_MAX => return Err(Fault::Stranger),
            None => {
                let gate = self.gate.as_mut().ok_or(Fault::Stranger)?;
                let proved = gate.handle_reply(now, (from, to, datagram), &self.settings, &mut self.out)?;
                let Some(peer) = proved else { return Ok(()) };
                self.insert(from, peer)
            }
        };
        let Slot { peer, data, .. } = &mut self.slots[key];
        peer.handle_datagram(now, datagram, |packet| sink(data, packet))?;
        self.touch(key);
        Ok(())
    }

    /// Flushes a connection that has had a datagram, a [`touch`](Self::touch) or a deadline, and tells which, so that
    /// the owner can see what has changed.
    #[inline]
    pub fn poll(&mut self, now: Duration) -> Option<PeerKey> {
        while let Some(key) = self.touched.pop_front().or_else(|| self.pop_due(now)) {
            if let Some(slot) = self.slots.get_mut(key) {
                slot.touched = false;
                self.send(now, key, |_| {});
                return Some(key);
            }
        }
        self.gate.iter_mut().for_each(|gate| gate.forget(now, usize::MAX));
        None
    }

    /// When [`poll`](Self::poll) next has something to do.
    pub fn deadline(&self) -> Option<Duration> {
        let peers = self.deadlines.peek().map(|first| Duration::from_millis(first.0.0));
        let touched = self.touched.front().map(|_| Duration::ZERO);
        [peers, touched, self.gate.as_ref().and_then(Gate::deadline)].into_iter().flatten().min()
    }

    /// Flushes a connection, with the packets that `send` sends.
    #[inline]
    pub fn send(&mut self, now: Duration, key: PeerKey, send: impl FnOnce(&mut Burst<A>)) {
        let Slot { peer, address, scheduled, .. } = &mut self.slots[key];
        peer.flush(now, &mut self.out, *address, send);
        let Counters { resent, throttled, overflowed } = std::mem::take(&mut peer.counters);
        self.counters.resent += resent;
        self.counters.throttled += throttled;
        self.counters.overflowed += overflowed;
        // A deadline that has moved later is found when the old one comes up, which is rarer than a flush.
        let due = peer.deadline().map(|due| super::millis(due).next_multiple_of(GRAIN_MILLIS));
        if let Some(due) = due.filter(|due| due < scheduled) {
            *scheduled = due;
            self.deadlines.push(Reverse((due, key)));
        }
    }

    /// A connection, its owner's data and its address.
    ///
    /// # Panics
    ///
    /// Like every method that takes a key, if the connection has been removed.
    #[inline]
    pub fn get(&self, key: PeerKey) -> (&Peer, &T, A) {
        let Slot { peer, data, address, .. } = &self.slots[key];
        (peer, data, *address)
    }

    /// A connection and its owner's data, to change. If that gives it something to send, [`touch`](Self::touch) it.
    #[inline]
    pub fn get_mut(&mut self, key: PeerKey) -> (&mut Peer, &mut T) {
        let Slot { peer, data, .. } = &mut self.slots[key];
        (peer, data)
    }

    /// Whether the connection has not been removed.
    #[inline]
    pub fn contains(&self, key: PeerKey) -> bool {
        self.slots.contains_key(key)
    }

    /// Has [`poll`](Self::poll) give this connection.
    #[inline]
    pub fn touch(&mut self, key: PeerKey) {
        if !std::mem::replace(&mut self.slots[key].touched, true) {
            self.touched.push_back(key);
        }
    }

    /// Forgets a connection, [aborting](Peer::abort) it if it is still open.
    pub fn remove(&mut self, now: Duration, key: PeerKey) -> T {
        self.slots[key].peer.abort(0);
        self.send(now, key, |_| {});
        let Slot { address, data, .. } = self.slots.remove(key).expect("it has just been flushed");
        self.index.find_entry(self.hasher.hash_one(address), |&it| it == key).expect("it is indexed").remove();
        data
    }

    /// Answers no further CONNECT.
    pub fn stop_accepting(&mut self) {
        self.gate = None;
    }

    /// Every connection.
    pub fn keys(&self) -> impl Iterator<Item = PeerKey> {
        self.slots.keys()
    }

    /// How many clients have been answered, and have not yet proved their address.
    pub fn unproven(&self) -> usize {
        self.gate.as_ref().map_or(0, Gate::len)
    }

    /// What all its connections have counted.
    pub fn counters(&self) -> Counters {
        self.counters
    }

    #[inline]
    fn find(&self, address: A, is_it: impl Fn(&Peer) -> bool) -> Option<PeerKey> {
        let matches = |&key: &PeerKey| self.slots[key].address == address && is_it(&self.slots[key].peer);
        self.index.find(self.hasher.hash_one(address), matches).copied()
    }

    fn peers_at(&self, address: A) -> impl Iterator<Item = &Peer> {
        let slots = self.index.iter_hash(self.hasher.hash_one(address)).map(|&key| &self.slots[key]);
        slots.filter(move |slot| slot.address == address).map(|slot| &slot.peer)
    }

    fn handle_knock(&mut self, now: Duration, from: A, mut knock: Knock) {
        let terms = &mut knock.terms;
        // A client that has started again does not know its last session, in which datagrams are still being sent.
        if let Some(old) = self.peers_at(from).find(|old| is_open_as(old, terms.number)) {
            terms.sessions.0 = (old.ids().1 >> SESSION_SHIFT) as u8;
        }
        let known: Vec<_> = self.peers_at(from).map(Peer::ids).collect();
        let repeated = known.iter().any(|ids| (ids.1 & NOBODY, ids.2) == (terms.number, terms.connect_id));
        if let Some(gate) = self.gate.as_mut().filter(|_| !repeated && known.len() < PER_ADDRESS_MAX) {
            let is_taken = |id| known.iter().any(|ids| ids.0 == id);
            gate.handle_knock(now, (from, &knock), &self.settings, is_taken, &mut self.out);
        }
    }

    fn insert(&mut self, address: A, peer: Peer) -> PeerKey {
        // A client that gives a number to a new connection has forgotten the old one.
        if let Some(old) = self.find(address, |old| is_open_as(old, peer.ids().1 & NOBODY)) {
            self.slots[old].peer.close(End::Disconnected(0));
            self.touch(old);
        }
        let key = self.slots.insert(Slot { peer, data: T::default(), address, touched: false, scheduled: u64::MAX });
        let hash = |&key: &PeerKey| self.hasher.hash_one(self.slots[key].address);
        self.index.insert_unique(hash(&key), key, hash);
        self.touch(key);
        key
    }

    fn pop_due(&mut self, now: Duration) -> Option<PeerKey> {
        loop {
            let &Reverse((due, key)) = self.deadlines.peek().filter(|first| first.0.0 <= super::millis(now))?;
            self.deadlines.pop();
            if let Some(slot) = self.slots.get_mut(key).filter(|slot| slot.scheduled == due) {
                slot.scheduled = u64::MAX;
                return Some(key);
            }
        }
    }
}

/// Whether the connection is open, and has this number at its client.
fn is_open_as(peer: &Peer, number: u16) -> bool {
    peer.ids().1 & NOBODY == number && !matches!(peer.state(), State::Closed(_))
}
