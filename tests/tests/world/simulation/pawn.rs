//! The simulated game's player, whose hooks check where and when they run.

use super::ledger::{Kind, Ledger, Owner, Shared, Whereabouts, crash, end_hook, name, promise};
use super::messages::{Act, GATE, Heard, Hello, PLACES, destination};
use super::zone::Zone;
use mapbound::CharacterId;
use mapbound::prelude::*;

pub struct Pawn {
    pub who: usize,
    pub ledger: Shared,
    /// The last timer that it set, and its errand.
    pub timer: Option<(Ticket, usize)>,
}

/// What became of an errand.
pub enum News {
    Told(usize),
    Failed(usize, Failure),
    Rang(usize),
    Worked(usize, Result),
}

pub fn login(ledger: &Shared, login: &mut LoginContext) -> Result<Step<Pawn>> {
    let Hello { who, character, place } = login.message()?;
    let who = who as usize;
    login.claim_name(&name(who));
    login.claim_character(CharacterId(character));
    if ledger.lock().roll(Some(place.into()), "login") {
        crash();
    }
    Ok(Step::enter(destination(place), Pawn { who, ledger: ledger.clone(), timer: None }))
}

impl Pawn {
    fn hook(
        &mut self,
        cx: &mut PlayerContext<Self>,
        hook: &'static str,
        body: impl FnOnce(&mut Self, &mut PlayerContext<Self>, &mut Ledger),
    ) -> Result {
        let (shared, who, map, now) = (self.ledger.clone(), self.who, cx.map(), cx.now());
        let mut ledger = shared.lock();
        ledger.begin_hook(cx, Owner::Player(who), hook);
        let (at, before) = (ledger.sessions[who].at, std::mem::replace(&mut ledger.sessions[who].now, now));
        let expected = match hook {
            "Player::on_login" => Whereabouts::LoggingIn,
            "Player::on_enter" => Whereabouts::Bound(map),
            _ => Whereabouts::On(map),
        };
        promise!(ledger, at == expected, "{hook} of player {who} ran on map {map} while it was {at:?}");
        promise!(ledger, before <= now, "time went back from {before:?} to {now:?} for player {who}");
        body(self, cx, &mut ledger);
        if ledger.doomed {
            ledger.sessions[who].at = Whereabouts::Tainted;
            ledger.taint_some(cx.others());
            if ledger.rng.bool()
                && let Some(zone) = cx.scene_mut::<Zone>()
            {
                ledger.taint_scene(zone.life, map);
            }
        }
        end_hook(ledger)
    }

    fn leave_on_trip(&self, ledger: &mut Ledger, from: MapId, to: MapId) {
        let who = self.who;
        ledger.sessions[who].at = Whereabouts::Bound(to);
        let trip = ledger.sessions[who].trip.take();
        let Some(trip) = trip.map(|trip| &mut ledger.trips[trip]).filter(|trip| trip.admitted_to == Some(to)) else {
            promise!(ledger, to.0 == GATE && ledger.harmed.contains(&from), "player {who} was moved to {to} unasked");
            ledger.seen.insert(("move", "evacuation"));
            return;
        };
        trip.left.push(who);
        let with_it = |member: &usize| {
            let at = ledger.sessions[*member].at;
            trip.left.contains(member) || [Whereabouts::On(from), Whereabouts::Tainted].contains(&at)
        };
        promise!(ledger, !trip.refused && trip.party.iter().all(with_it), "a party was split: {trip:?}");
        ledger.seen.insert(("move", if trip.party.len() > 1 { "party" } else { "alone" }));
        ledger.seen.extend((from == to).then_some(("move", "same map")));
    }
}

impl Player for Pawn {
    type Message<'a> = (u32, Act);

    fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.hook(cx, "Player::on_login", |me, cx, ledger| {
            promise!(ledger, !ledger.has_live_twin(me.who), "the character of {} is live twice", me.who);
            ledger.clients.insert(cx.id(), me.who);
            ledger.sessions[me.who].id = Some(cx.id());
            ledger.sessions[me.who].at = Whereabouts::Bound(cx.map());
        })
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.hook(cx, "Player::on_enter", |me, cx, ledger| {
            let session = &mut ledger.sessions[me.who];
            (session.at, session.last_map, session.owed_restart) = (Whereabouts::On(cx.map()), Some(cx.map()), false);
            me.act(cx, ledger, Act::Shout);
            me.improvise(cx, ledger);
            if me.is_restless(ledger) && ledger.rng.u8(..4) == 0 {
                let place = ledger.rng.u32(..PLACES);
                me.act(cx, ledger, Act::Travel { place, company: 0 });
            }
        })
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, (number, act): (u32, Act)) -> Result {
        self.hook(cx, "Player::on_message", |me, cx, ledger| {
            let (who, session) = (me.who, &mut ledger.sessions[me.who]);
            let (due, travelling) = (session.handled, session.trip.is_some());
            promise!(ledger, number == due, "player {who} got message {number} when {due} was due");
            promise!(ledger, session.held.is_none() && !travelling, "player {who} got message {number} while held");
            promise!(ledger, !session.owed_restart, "player {who} was not told of a restart");
            session.handled = number + 1;
            me.act(cx, ledger, act);
        })
    }

    fn on_tick(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.hook(cx, "Player::on_tick", |_, _, _| {})
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, why: &Leave) -> Result {
        self.hook(cx, "Player::on_leave", |me, cx, ledger| {
            me.act(cx, ledger, Act::Shout);
            me.improvise(cx, ledger);
            match why {
                Leave::Travel(to) => me.leave_on_trip(ledger, cx.map(), *to),
                Leave::Ended(reason) => {
                    ledger.sessions[me.who].at = Whereabouts::Ended(reason.label());
                    me.start_job(cx, ledger, Kind::Save);
                }
                _ => promise!(ledger, false, "an unknown kind of leave: {why:?}"),
            }
        })
    }

    fn on_travel_refused(&mut self, cx: &mut PlayerContext<Self>, why: TravelError) -> Result {
        self.hook(cx, "Player::on_travel_refused", |me, _, ledger| {
            let trip = ledger.sessions[me.who].trip.take().map(|trip| &mut ledger.trips[trip]);
            promise!(ledger, trip.as_ref().is_some_and(|it| it.left.is_empty()), "{why:?} for {}: {trip:?}", me.who);
            trip.into_iter().for_each(|trip| trip.refused = true);
            ledger.seen.insert(("refusal", refusal_label(&why)));
        })
    }

    fn on_map_restart(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.hook(cx, "Player::on_map_restart", |me, _, ledger| {
            let owed = std::mem::take(&mut ledger.sessions[me.who].owed_restart);
            promise!(ledger, owed, "player {} was told of a restart that did not happen", me.who);
        })
    }

    fn on_error(&mut self, _: &mut PlayerContext<Self>, _: mapbound::Error) {
        crash();
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Heard::Bye(reason.label().into()));
    }
}

impl PlayerEvent<News> for Pawn {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, news: News) -> Result {
        self.hook(cx, "PlayerEvent::on_event", |me, cx, ledger| {
            let number = news.record(ledger, Owner::Player(me.who), cx);
            ledger.sessions[me.who].held.take_if(|held| *held == number);
            me.improvise(cx, ledger);
        })
    }
}

impl News {
    /// Settles the errand, and gives its number.
    pub fn record(self, ledger: &mut Ledger, hearer: Owner, cx: &Context<Pawn>) -> usize {
        let (Self::Told(number) | Self::Failed(number, _) | Self::Rang(number) | Self::Worked(number, _)) = self;
        let errand = &ledger.errands[number];
        let in_order = match (&self, errand.kind) {
            (Self::Told(_), Kind::Tell(to)) => hearer == Owner::Player(to),
            (Self::Told(_), kind) => kind == Kind::TellMap(cx.map()),
            (Self::Rang(_), Kind::Timer(due)) => hearer == errand.owner && due <= cx.now(),
            (Self::Worked(_, Ok(())), _) => hearer == errand.owner && errand.ran,
            _ => hearer == errand.owner,
        };
        promise!(ledger, in_order, "errand {number} reached {hearer:?} at {:?}: {errand:?}", cx.now());
        match self {
            Self::Failed(_, failure) => ledger.fail(number, &failure),
            Self::Worked(_, Err(error)) => {
                let (label, ran) = match error.downcast_ref() {
                    Some(mapbound::JobError::Busy) => ("busy", false),
                    Some(mapbound::JobError::Injected) => ("injected", false),
                    _ => ("panicked", true),
                };
                promise!(ledger, ran == errand.ran, "job {number} is said to be {label}: {errand:?}");
                ledger.seen.insert(("job", label));
                ledger.settle(number, false);
            }
            _ => ledger.settle(number, true),
        }
        number
    }
}

impl Drop for Pawn {
    fn drop(&mut self) {
        let mut ledger = self.ledger.lock();
        let session = &ledger.sessions[self.who];
        promise!(ledger, !session.is_live(), "player {} was dropped while {:?}", self.who, session.at);
        if !std::thread::panicking() && ledger.roll(None, "Drop") {
            drop(ledger);
            crash();
        }
    }
}

fn refusal_label(why: &TravelError) -> &'static str {
    match why {
        TravelError::UnknownMap => "unknown map",
        TravelError::Full => "full",
        TravelError::Closing => "closing",
        TravelError::Refused(_) => "refused",
        TravelError::NoAnswer => "no answer",
        TravelError::TooManyMaps => "too many maps",
        _ => "party broken",
    }
}
