//! The timers and awaited answers of one map's scene and players.
//!
//! A tick looks only at the earliest timer, so waiting ones cost nothing. What a player waits for leaves the map
//! with that player. Inlining is forced where a call would copy a wait through the stack, which stalls the processor.

use super::guard::discard;
use super::tickets::Tickets;
use super::timers::{Slot, Timers};
use super::{Command, Sealed};
use crate::{Context, PlayerContext, PlayerId, Players, Result, Ticket, Tuple, TupleError};
use rustc_hash::FxHashMap;
use std::any::Any;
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

enum Maker<P> {
    /// And whether it takes a durable one.
    Tuple(TupleCall<P>, bool),
    Once(Box<dyn FnOnce(Answer) -> Option<Call<P>> + Send>),
    Repeating(Duration, Box<dyn FnMut() -> Call<P> + Send>),
}

pub(crate) struct Wait<P> {
    maker: Maker<P>,
    slot: Option<Slot>,
    holds_input: bool,
    /// The player that the hook which asked was about.
    asked_by: Option<PlayerId>,
}

impl<P> Wait<P> {
    pub(crate) fn once(make: impl FnOnce(Answer) -> Option<Call<P>> + Send + 'static) -> Self {
        Self { maker: Maker::Once(Box::new(make)), slot: None, holds_input: false, asked_by: None }
    }

    /// A repeating timer soon has nothing to do with whoever started it.
    #[inline]
    pub(crate) fn asked_by(self, player: Option<PlayerId>) -> Self {
        Self { asked_by: player.filter(|_| !matches!(self.maker, Maker::Repeating(..))), ..self }
    }

    #[inline]
    pub(crate) fn tuple(call: TupleCall<P>, takes_durable: bool) -> Self {
        Self { maker: Maker::Tuple(call, takes_durable), slot: None, holds_input: false, asked_by: None }
    }

    pub(crate) fn repeating(period: Duration, make: impl FnMut() -> Call<P> + Send + 'static) -> Self {
        let period = period.max(Duration::from_nanos(1));
        Self { maker: Maker::Repeating(period, Box::new(make)), slot: None, holds_input: false, asked_by: None }
    }
}

/// All that one owner waits for.
pub(crate) type Bundle<P> = Vec<(Ticket, Wait<P>)>;

pub(crate) struct Waits<P> {
    open: Tickets<Wait<P>>,
    timers: Timers,
    timers_set: u64,
    /// How many open tickets hold each player's input. Empty on most maps.
    holds: FxHashMap<Owner, usize>,
}

impl<P> Waits<P> {
    pub(crate) fn new() -> Self {
        Self { open: Tickets::new(), timers: Timers::default(), timers_set: 0, holds: FxHashMap::default() }
    }

    pub(crate) fn next_slot(&self) -> u32 {
        self.open.next_slot()
    }

    /// Adds a wait, as a timer if it has a `due` time. Tells how many its owner then has.
    #[inline(always)]
    pub(crate) fn insert(&mut self, ticket: Ticket, wait: Wait<P>, due: Option<Duration>) -> usize {
        if wait.holds_input {
            *self.holds.entry(ticket.owner()).or_default() += 1;
        }
        let slot = due.map(|due| (due, self.timers_set));
        self.timers_set += 1;
        slot.inspect(|&slot| self.timers.insert(slot, ticket));
        self.open.insert(ticket, Wait { slot, ..wait })
    }

    #[inline(always)]
    fn remove(&mut self, ticket: Ticket) -> Option<Wait<P>> {
        let wait = self.open.remove(ticket)?;
        wait.slot.map(|slot| self.timers.remove(slot));
        if wait.holds_input {
            let left = self.holds.remove(&ticket.owner()).expect("a hold is counted") - 1;
            self.holds.extend((left > 0).then_some((ticket.owner(), left)));
        }
        Some(wait)
    }

    /// Closes a request for a tuple, if it is still open.
    #[inline(always)]
    pub(super) fn take_tuple_call(&mut self, ticket: Ticket) -> Option<(TupleCall<P>, bool, Option<PlayerId>)> {
        let wait = self.remove(ticket)?;
        if let Maker::Tuple(call, takes_durable) = wait.maker {
            Some((call, takes_durable, wait.asked_by))
        } else {
            None
        }
    }

    /// If the ticket is open, the player behind it, if any.
    pub(super) fn asker_of(&mut self, ticket: Ticket) -> Option<Option<PlayerId>> {
        self.open.get_mut(ticket).map(|wait| wait.asked_by)
    }

    /// Holds the input of the ticket's owner until it is next settled.
    pub(crate) fn hold_input(&mut self, ticket: Ticket) {
        if self.open.get_mut(ticket).is_some_and(|wait| !std::mem::replace(&mut wait.holds_input, true)) {
            *self.holds.entry(ticket.owner()).or_default() += 1;
        }
    }

    #[inline]
    pub(super) fn holds_input(&self, id: PlayerId) -> bool {
        !self.holds.is_empty() && self.holds.contains_key(&Some(id))
    }

    /// Whether a player's input is held for work under way, such as a job or the store's. A timer is no such work, nor
    /// is a wait for a tuple in memory, which would be lost to a player whose client has gone.
    pub(super) fn is_finishing(&self, id: PlayerId) -> bool {
        let is_work = |wait: &Wait<P>| wait.slot.is_none() && !matches!(wait.maker, Maker::Tuple(_, false));
        self.holds_input(id) && self.open.of(id).any(|wait| wait.holds_input && is_work(wait))
    }

    /// Ends a turn, and tells when the earliest timer is due.
    pub(super) fn end_turn(&mut self) -> Option<Duration> {
        self.open.tidy();
        self.timers.next_due()
    }

    /// The timers that are due, in order. Those that their hooks set are left for the next tick.
    pub(super) fn due(&mut self, now: Duration) -> Vec<Ticket> {
        self.timers.due(now)
    }

    /// Makes the event of an open ticket, which runs game code. A repeating timer is set again first.
    pub(super) fn settle(&mut self, ticket: Ticket, answer: Answer, now: Duration) -> Option<Call<P>> {
        let wait = self.remove(ticket)?;
        match wait.maker {
            Maker::Tuple(..) => unreachable!("a tuple has an answer of its own kind"),
            Maker::Once(make) => make(answer),
            Maker::Repeating(period, mut make) => {
                let late = now.saturating_sub(wait.slot?.0).as_nanos() % period.as_nanos();
                let (call, due) = (make(), now.saturating_add(period - Duration::from_nanos(late as u64)));
                self.insert(
                    ticket,
                    Wait { maker: Maker::Repeating(period, make), slot: None, holds_input: false, asked_by: None },
                    Some(due),
                );
                Some(call)
            }
        }
    }

    /// Takes all that `owner` waits for.
    pub(super) fn take(&mut self, owner: Owner) -> Bundle<P> {
        std::iter::from_fn(|| self.open.newest(owner).and_then(|ticket| Some((ticket, self.remove(ticket)?)))).collect()
    }

    /// Takes in what a traveller waits for.
    pub(super) fn adopt(&mut self, mut bundle: Bundle<P>) {
        bundle.sort_by_key(|(_, wait)| wait.slot);
        for (ticket, wait) in bundle {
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
        bundle.iter().for_each(|(ticket, wait)| self.withdraw(*ticket, wait));
        discard(bundle);
    }

    fn withdraw(&mut self, ticket: Ticket, wait: &Wait<P>) {
        if let Maker::Tuple(..) = wait.maker {
            self.output.commands.push(Command::Forget(ticket));
        }
    }
}
