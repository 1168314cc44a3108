//! The timers and awaited answers of one map's scene and players.
//!
//! A tick looks only at the earliest timer, so waiting ones cost nothing. What a player waits for leaves the map
//! with that player.

use super::guard::discard;
use super::{Command, Sealed};
use crate::{Context, OrderedMap, PlayerContext, PlayerId, Players, Result, Ticket, Tuple, TupleError};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::collections::BTreeMap;
use std::time::Duration;

/// A player, or `None` for the scene.
pub(crate) type Owner = Option<PlayerId>;

/// What a job or a request came to.
pub type Answer = Result<Sealed>;

/// An event, ready to be given to its hook.
pub type Call<P> = Box<dyn FnOnce(Target<P>) -> Result + Send>;

/// What is to be done with the answer to a request for a tuple.
pub(crate) type TupleCall<P> = Box<dyn FnOnce(Result<Tuple, TupleError>, Target<P>) -> Result + Send>;

/// Whom a [`Call`] is given to.
pub enum Target<'a, 'b, P> {
    /// A player.
    Player(&'a mut P, &'a mut PlayerContext<'b, P>),
    /// A scene.
    Scene(&'a mut dyn Any, &'a mut Context<P>, &'a mut Players<P>),
}

impl<P> Target<'_, '_, P> {
    pub(super) fn context(&mut self) -> &mut Context<P> {
        match self {
            Self::Player(_, cx) => cx,
            Self::Scene(_, cx, _) => cx,
        }
    }
}

/// When a timer is due, and its place among those due at once.
type Slot = (Duration, u64);

enum Maker<P> {
    Tuple(TupleCall<P>),
    Once(Box<dyn FnOnce(Answer) -> Option<Call<P>> + Send>),
    Repeating(Duration, Box<dyn FnMut() -> Call<P> + Send>),
}

pub(crate) struct Wait<P> {
    maker: Maker<P>,
    slot: Option<Slot>,
    holds_input: bool,
}

impl<P> Wait<P> {
    pub(crate) fn once(make: impl FnOnce(Answer) -> Option<Call<P>> + Send + 'static) -> Self {
        Self { maker: Maker::Once(Box::new(make)), slot: None, holds_input: false }
    }

    pub(crate) fn tuple(call: TupleCall<P>) -> Self {
        Self { maker: Maker::Tuple(call), slot: None, holds_input: false }
    }

    pub(crate) fn repeating(period: Duration, make: impl FnMut() -> Call<P> + Send + 'static) -> Self {
        let period = period.max(Duration::from_nanos(1));
        Self { maker: Maker::Repeating(period, Box::new(make)), slot: None, holds_input: false }
    }
}

/// All that one owner waits for.
pub(crate) type Bundle<P> = OrderedMap<Ticket, Wait<P>>;

pub(crate) struct Waits<P> {
    owners: FxHashMap<Owner, Bundle<P>>,
    timers: BTreeMap<Slot, Ticket>,
    timers_set: u64,
    /// How many open tickets hold each player's input. Empty on most maps.
    holds: FxHashMap<Owner, usize>,
}

impl<P> Waits<P> {
    pub(crate) fn new() -> Self {
        Self { owners: FxHashMap::default(), timers: BTreeMap::new(), timers_set: 0, holds: FxHashMap::default() }
    }

    /// Adds a wait, as a timer if it has a `due` time. Tells how many its owner then has.
    pub(crate) fn insert(&mut self, ticket: Ticket, mut wait: Wait<P>, due: Option<Duration>) -> usize {
        wait.slot = due.map(|due| (due, self.timers_set));
        self.timers_set += 1;
        self.timers.extend(wait.slot.map(|slot| (slot, ticket)));
        if wait.holds_input {
            *self.holds.entry(ticket.owner).or_default() += 1;
        }
        let bundle = self.owners.entry(ticket.owner).or_default();
        bundle.insert(ticket, wait);
        bundle.len()
    }

    fn remove(&mut self, ticket: Ticket) -> Option<Wait<P>> {
        let bundle = self.owners.get_mut(&ticket.owner)?;
        let mut wait = bundle.swap_remove(&ticket)?;
        if bundle.is_empty() {
            self.owners.remove(&ticket.owner);
        }
        wait.slot.map(|slot| self.timers.remove(&slot));
        if std::mem::take(&mut wait.holds_input) {
            let left = self.holds.remove(&ticket.owner).expect("a hold is counted") - 1;
            self.holds.extend((left > 0).then_some((ticket.owner, left)));
        }
        Some(wait)
    }

    /// Closes a request for a tuple, if it is still open.
    #[inline]
    pub(super) fn take_tuple_call(&mut self, ticket: Ticket) -> Option<TupleCall<P>> {
        if let Maker::Tuple(call) = self.remove(ticket)?.maker { Some(call) } else { None }
    }

    pub(crate) fn is_open(&self, ticket: Ticket) -> bool {
        self.owners.get(&ticket.owner).is_some_and(|bundle| bundle.contains_key(&ticket))
    }

    /// Holds the input of the ticket's owner until it is next settled.
    pub(crate) fn hold_input(&mut self, ticket: Ticket) {
        let wait = self.owners.get_mut(&ticket.owner).and_then(|bundle| bundle.get_mut(&ticket));
        if wait.is_some_and(|wait| !std::mem::replace(&mut wait.holds_input, true)) {
            *self.holds.entry(ticket.owner).or_default() += 1;
        }
    }

    #[inline]
    pub(super) fn holds_input(&self, id: PlayerId) -> bool {
        !self.holds.is_empty() && self.holds.contains_key(&Some(id))
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.timers.first_key_value().map(|(slot, _)| slot.0)
    }

    /// The timers that are due, in order. Those that their hooks set are left for the next tick.
    pub(super) fn due(&self, now: Duration) -> Vec<Ticket> {
        self.timers.range(..=(now, u64::MAX)).map(|(_, &ticket)| ticket).collect()
    }

    /// Makes the event of an open ticket, which runs game code. A repeating timer is set again first.
    pub(super) fn settle(&mut self, ticket: Ticket, answer: Answer, now: Duration) -> Option<Call<P>> {
        let wait = self.remove(ticket)?;
        match wait.maker {
            Maker::Tuple(_) => unreachable!("a tuple has an answer of its own kind"),
            Maker::Once(make) => make(answer),
            Maker::Repeating(period, mut make) => {
                let late = now.saturating_sub(wait.slot?.0).as_nanos() % period.as_nanos();
                let (call, due) = (make(), now.saturating_add(period - Duration::from_nanos(late as u64)));
                self.insert(ticket, Wait { maker: Maker::Repeating(period, make), ..wait }, Some(due));
                Some(call)
            }
        }
    }

    /// Takes all that `owner` waits for.
    pub(super) fn take(&mut self, owner: Owner) -> Option<Bundle<P>> {
        let bundle = self.owners.remove(&owner)?;
        bundle.values().filter_map(|wait| wait.slot).for_each(|slot| _ = self.timers.remove(&slot));
        self.holds.remove(&owner);
        Some(bundle)
    }

    /// Takes in what a traveller waits for.
    pub(super) fn adopt(&mut self, bundle: Bundle<P>) {
        for (ticket, wait) in bundle.sorted_by(|_, a, _, b| a.slot.cmp(&b.slot)) {
            let due = wait.slot.map(|slot| slot.0);
            self.insert(ticket, wait, due);
        }
    }
}

impl<P> Context<P> {
    /// Stops a timer or a request for a tuple, or forgets a job's or another request's answer; the job itself still
    /// runs. Tells whether the ticket was still open. Its owner must be on this map.
    pub fn cancel(&mut self, ticket: Ticket) -> bool {
        self.waits.remove(ticket).inspect(|wait| self.withdraw(ticket, wait)).is_some()
    }

    /// Cancels all that `owner` waits for.
    pub(super) fn cancel_all(&mut self, owner: Owner) {
        let bundle = self.waits.take(owner);
        bundle.iter().flatten().for_each(|(&ticket, wait)| self.withdraw(ticket, wait));
        discard(bundle);
    }

    fn withdraw(&mut self, ticket: Ticket, wait: &Wait<P>) {
        if let Maker::Tuple(_) = wait.maker {
            self.output.commands.push(Command::Forget(ticket));
        }
    }
}
