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
///
/// ```
/// # use mapbound_scene::*;
/// struct Hero {
///     health: u32,
/// }
///
/// fn drain_life(players: &mut Players<Hero>, caster: PlayerId, victim: PlayerId) {
///     if let Some((caster, victim)) = players.pair_mut(caster, victim) {
///         caster.health += std::mem::take(&mut victim.health);
///     }
/// }
/// ```
pub struct Players<P> {
    pub(crate) seats: OrderedMap<PlayerId, Seat<P>>,
    /// Counts hooks, so that starting one forgets every earlier borrow without visiting the seats.
    hook: u64,
    /// The seats that the running hook has borrowed, unless it has gone through all.
    borrows: Vec<usize>,
    swept: bool,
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
    /// Whether this player was last told that play has paused.
    pub(crate) paused: bool,
}

impl<P> Seat<P> {
    fn borrow(&mut self, hook: u64, first: impl FnOnce()) -> Option<&mut P> {
        if std::mem::replace(&mut self.borrowed_in, hook) != hook {
            first();
        }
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
        let (index, _, seat) = self.seats.get_full_mut(&id)?;
        seat.borrow(self.hook, || self.borrows.push(index))
    }

    /// Two players at once, as a trade needs. `None` if either is absent or both ids are the same.
    pub fn pair_mut(&mut self, a: PlayerId, b: PlayerId) -> Option<(&mut P, &mut P)> {
        let indices = [self.seats.get_index_of(&a)?, self.seats.get_index_of(&b)?];
        let [(_, a), (_, b)] = self.seats.get_disjoint_indices_mut(indices).ok()?;
        let a = a.borrow(self.hook, || self.borrows.push(indices[0]));
        a.zip(b.borrow(self.hook, || self.borrows.push(indices[1])))
    }

    /// Every player.
    pub fn iter(&self) -> impl Iterator<Item = (PlayerId, &P)> {
        self.seats.iter().filter_map(|(&id, seat)| Some((id, seat.state.as_deref()?)))
    }

    /// Every player, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (PlayerId, &mut P)> {
        let hook = self.hook;
        self.swept = true;
        self.seats.iter_mut().filter_map(move |(&id, seat)| Some((id, seat.borrow(hook, || ())?)))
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
        Self { seats: OrderedMap::default(), hook: 0, borrows: Vec::new(), swept: false, absent: 0 }
    }

    pub(crate) fn insert(&mut self, id: PlayerId, state: Box<P>, claims: Arc<[Recipient]>) {
        self.seats.insert(
            id,
            Seat { state: Some(state), claims, borrowed_in: 0, in_scene: false, shown_exit: false, paused: false },
        );
    }

    /// Frees a seat whose state has been taken, and gives its claims and whether it has been told of a pause.
    pub(crate) fn remove(&mut self, id: PlayerId) -> (Arc<[Recipient]>, bool) {
        self.absent -= 1;
        self.seats.swap_remove(&id).map(|seat| (seat.claims, seat.paused)).expect("a player leaves once")
    }

    pub(crate) fn begin_hook(&mut self) {
        self.hook += 1;
        self.borrows.clear();
        self.swept = false;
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

    /// A player's state, with no borrow counted.
    pub(crate) fn unnoticed(&mut self, id: PlayerId) -> Option<&mut P> {
        self.seats.get_mut(&id)?.state.as_deref_mut()
    }

    /// Visits the players that the last hook borrowed mutably.
    #[inline]
    pub(crate) fn each_borrowed(&mut self, mut visit: impl FnMut(PlayerId, &mut P)) {
        let (all, some) = if self.swept { (0..self.seats.len(), &[][..]) } else { (0..0, &self.borrows[..]) };
        for index in all.chain(some.iter().copied()) {
            if let Some((&id, Seat { state: Some(state), borrowed_in, .. })) = self.seats.get_index_mut(index)
                && *borrowed_in == self.hook
            {
                visit(id, state);
            }
        }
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
