//! A matchmaking queue across maps, built on the tuple space.
//!
//! Players write entries under one key, and a matchmaker on a map of its own takes them, oldest first. Each player
//! waits for the verdict under a key of its own, so it comes on whichever map the player has got to. Only the
//! matchmaker decides, so a player who asks to leave the queue is either let go or matched, never both.

use crate::Hero;
use crate::arena::{self, Arena};
use crate::hero::refusal;
use mapbound::Put;
use mapbound::prelude::*;
use std::time::Duration;

const MAP: u32 = 100_003;
const ENTRIES: &str = "match/entries";

/// How many entries the matchmaker can take in one tick.
const TAKERS: usize = 32;

#[derive(Encode, Decode)]
enum Entry {
    #[message(tag = 0)]
    Join(PlayerId),
    #[message(tag = 1)]
    Withdraw(PlayerId),
}

#[derive(Clone, Copy, Encode, Decode)]
enum Verdict {
    /// With the key of the arena.
    #[message(tag = 0)]
    Matched(u64),
    #[message(tag = 1)]
    Withdrawn,
}

fn verdicts(player: PlayerId) -> String {
    format!("match/{player:?}")
}

/// What a `take` came to.
struct Taken(Result<Tuple, TupleError>);

/// The space had no room for an entry.
struct Unlisted(Failure);

struct Matchmaker {
    /// The oldest entrant, who gets the next one.
    first: Option<PlayerId>,
}

pub(crate) fn blueprint() -> Blueprint<Hero> {
    let blueprint = Blueprint::new("matchmaker", |_| Ok(Matchmaker { first: None }));
    blueprint.maps([MAP]).players_max(0).tick(Duration::from_millis(10)).sleep_when_empty()
}

impl Scene for Matchmaker {
    type Player = Hero;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        (0..TAKERS).for_each(|_| _ = cx.take(ENTRIES, FOREVER, Taken));
        Ok(())
    }
}

impl SceneEvent<Taken> for Matchmaker {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, Taken(entry): Taken) -> Result {
        cx.take(ENTRIES, FOREVER, Taken);
        match (entry?.decode()?, self.first.take()) {
            (Entry::Join(second), Some(first)) if first != second => {
                let verdict = Verdict::Matched(cx.rng().u64(..));
                [first, second].into_iter().for_each(|player| announce(cx, player, verdict));
            }
            (Entry::Join(player), _) => self.first = Some(player),
            (Entry::Withdraw(player), Some(first)) if first == player => announce(cx, player, Verdict::Withdrawn),
            (Entry::Withdraw(_), first) => self.first = first,
        }
        Ok(())
    }
}

/// With a lifetime of zero, a verdict reaches a player who waits for it, and is not kept for one who has gone.
fn announce(cx: &mut Context<Hero>, player: PlayerId, verdict: Verdict) {
    cx.out_with(verdicts(player), verdict, Put { replace: false, lifetime: Some(Duration::ZERO) });
}

/// How far a player has got towards a match.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum Seeker {
    #[default]
    Idle,
    /// Boxed, since every player has a `Seeker` and few are queued.
    Queued(Box<Ticket>),
    /// On the way to the arena with this key.
    Matched(u64),
}

impl Seeker {
    pub(crate) fn join(&mut self, cx: &mut PlayerContext<Hero>) {
        if *self != Self::Idle || cx.scene::<Arena>().is_some() {
            return cx.reply(refusal("you are in the queue or in a match already"));
        }
        self.enqueue(cx);
    }

    pub(crate) fn withdraw(&mut self, cx: &mut PlayerContext<Hero>) {
        if let Self::Queued(ticket) = self {
            submit(cx, Entry::Withdraw);
            cx.hold_input_until(**ticket);
        }
    }

    pub(crate) fn on_enter(&mut self, cx: &mut PlayerContext<Hero>) {
        if cx.scene::<Arena>().is_some() { *self = Self::Idle } else { self.set_out(cx) }
    }

    pub(crate) fn on_travel_refused(&mut self, cx: &mut PlayerContext<Hero>, why: &TravelError) {
        match (&*self, why) {
            (Self::Matched(_), TravelError::TooManyMaps) => *self = Self::Idle,
            _ => self.set_out(cx),
        }
    }

    pub(crate) fn on_leave(&mut self, cx: &mut PlayerContext<Hero>, why: &Leave) {
        match why {
            Leave::Travel(_) if cx.scene::<Arena>().is_some_and(Arena::is_called_off) => self.enqueue(cx),
            Leave::Ended(_) => self.withdraw(cx),
            _ => {}
        }
    }

    fn enqueue(&mut self, cx: &mut PlayerContext<Hero>) {
        *self = Self::Queued(Box::new(cx.take(verdicts(cx.id()), FOREVER, Taken)));
        submit(cx, Entry::Join);
    }

    /// If the player is on another journey, this one is refused as `PartyBroken`, and begun again as that one ends.
    fn set_out(&self, cx: &mut PlayerContext<Hero>) {
        if let Self::Matched(key) = self {
            cx.travel(Destination::instance(arena::BLUEPRINT, key));
        }
    }
}

fn submit(cx: &mut PlayerContext<Hero>, entry: fn(PlayerId) -> Entry) {
    let entry = entry(cx.id());
    let receipt = cx.out(ENTRIES, entry);
    cx.on_failure(receipt, Unlisted);
}

impl PlayerEvent<Taken> for Hero {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Taken(verdict): Taken) -> Result {
        self.seeker = Seeker::Idle;
        match verdict.map(|tuple| tuple.decode()) {
            Ok(verdict) => match verdict? {
                Verdict::Matched(key) => self.seeker = Seeker::Matched(key),
                Verdict::Withdrawn => cx.reply(refusal("you have left the queue")),
            },
            Err(error) => cx.reply(refusal(error)),
        }
        self.seeker.set_out(cx);
        Ok(())
    }
}

impl PlayerEvent<Unlisted> for Hero {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Unlisted(why): Unlisted) -> Result {
        if let Seeker::Queued(ticket) = &self.seeker {
            cx.cancel(**ticket);
            self.seeker = Seeker::Idle;
            cx.reply(refusal(why));
        }
        Ok(())
    }
}
