//! The state of the players on one map, and which of it the running hook could have changed.

use crate::{OrderedMap, PlayerId, Recipient};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// The players on a map. It is apart from the context, so a hook can change them and send in one loop.
///
/// Borrowing a player mutably puts that player at stake: if the hook then panics, the session ends. In a
/// [`Player`](crate::Player) hook, the hook's own player is `self` and is absent here.
///
/// `players[id]` panics if the player is not on the map. An id passed to a hook is valid throughout that hook;
/// use [`get`](Self::get) for one that you kept. The order of iteration is arbitrary, but the same in every replay.
pub struct Players<P> {
    pub(crate) seats: OrderedMap<PlayerId, Seat<P>>,
    /// Counts hooks, so that starting one forgets every earlier borrow without visiting the seats.
    hook: u64,
    /// How many seats have lost or lent their state.
    absent: usize,
}

pub(crate) struct Seat<P> {
    /// `None` while the player's own hook has it, and once it is tainted.
    state: Option<Box<P>>,
    borrowed_in: u64,
    claims: Arc<[Recipient]>,
    /// Whether the present scene has seen this player enter, and so is owed a leave.
    pub(crate) in_scene: bool,
    /// Whether the closing map has tried to send this player to its exit.
    pub(crate) shown_exit: bool,
}

impl<P> Seat<P> {
    fn borrow(&mut self, hook: u64) -> Option<&mut P> {
        self.borrowed_in = hook;
        self.state.as_deref_mut()
    }
}

impl<P> Players<P> {
    /// The player with this id, if on this map.
    pub fn get(&self, id: PlayerId) -> Option<&P> {
        self.seats.get(&id)?.state.as_deref()
    }

    /// The player with this id, to change.
    pub fn get_mut(&mut self, id: PlayerId) -> Option<&mut P> {
        self.seats.get_mut(&id)?.borrow(self.hook)
    }

    /// Two players at once, as a trade needs. `None` if either is absent or both ids are the same.
    pub fn pair_mut(&mut self, a: PlayerId, b: PlayerId) -> Option<(&mut P, &mut P)> {
        let indices = [self.seats.get_index_of(&a)?, self.seats.get_index_of(&b)?];
        let [(_, a), (_, b)] = self.seats.get_disjoint_indices_mut(indices).ok()?;
        a.borrow(self.hook).zip(b.borrow(self.hook))
    }

    /// Every player.
    pub fn iter(&self) -> impl Iterator<Item = (PlayerId, &P)> {
        self.seats.iter().filter_map(|(&id, seat)| Some((id, seat.state.as_deref()?)))
    }

    /// Every player, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (PlayerId, &mut P)> {
        let hook = self.hook;
        self.seats.iter_mut().filter_map(move |(&id, seat)| Some((id, seat.borrow(hook)?)))
    }

    /// How many players there are.
    pub fn len(&self) -> usize {
        self.seats.len() - self.absent
    }

    /// Whether there are no players.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn new() -> Self {
        Self { seats: OrderedMap::default(), hook: 0, absent: 0 }
    }

    pub(crate) fn insert(&mut self, id: PlayerId, state: Box<P>, claims: Arc<[Recipient]>) {
        self.seats.insert(id, Seat { state: Some(state), claims, borrowed_in: 0, in_scene: false, shown_exit: false });
    }

    /// Frees a seat whose state has been taken, and gives its claims.
    pub(crate) fn remove(&mut self, id: PlayerId) -> Arc<[Recipient]> {
        self.absent -= 1;
        self.seats.swap_remove(&id).expect("a player leaves once").claims
    }

    pub(crate) fn begin_hook(&mut self) {
        self.hook += 1;
    }

    /// Takes a player's state, and tells where its seat is. Seats do not move during a hook.
    pub(crate) fn take(&mut self, id: PlayerId) -> Option<(usize, Box<P>)> {
        let (index, _, seat) = self.seats.get_full_mut(&id)?;
        let state = seat.state.take()?;
        self.absent += 1;
        Some((index, state))
    }

    pub(crate) fn put_back(&mut self, index: usize, state: Box<P>) {
        self.seats[index].state = Some(state);
        self.absent -= 1;
    }

    /// The players that the last hook borrowed mutably.
    pub(crate) fn borrowed(&self) -> Vec<PlayerId> {
        self.seats.iter().filter(|(_, seat)| seat.borrowed_in == self.hook).map(|(&id, _)| id).collect()
    }
}

impl<P> Index<PlayerId> for Players<P> {
    type Output = P;

    #[track_caller]
    fn index(&self, id: PlayerId) -> &P {
        self.get(id).expect(ABSENT)
    }
}

impl<P> IndexMut<PlayerId> for Players<P> {
    #[track_caller]
    fn index_mut(&mut self, id: PlayerId) -> &mut P {
        self.get_mut(id).expect(ABSENT)
    }
}

const ABSENT: &str = "the player is not on this map; use `get` for an id kept from an earlier hook";
