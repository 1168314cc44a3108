//! What a player does on its client's order, and what the ledger then expects.

use super::ledger::{Kind, Ledger, Owner, Trip, crash, promise};
use super::messages::{Act, BLUEPRINTS, BYSTANDER, GATE, Heard, NUMBERED, TOPICS, destination};
use super::pawn::{News, Pawn};
use super::zone::Zone;
use mapbound::prelude::*;
use std::time::Duration;

static PADDING: [u8; 60_000] = [0; 60_000];

impl Pawn {
    pub fn act(&mut self, cx: &mut PlayerContext<Self>, ledger: &mut Ledger, act: Act) {
        match act {
            Act::Echo { padding } => {
                cx.reply(Heard::Direct(ledger.direct(&[self.who]), Rest(&PADDING[..padding as usize])));
            }
            Act::Shout => {
                let audience = ledger.on_map(cx.map());
                cx.broadcast(Heard::Direct(ledger.direct(&audience), Rest(&[])));
            }
            Act::Travel { place, company } => self.travel(cx, ledger, place, company.into(), None),
            Act::TravelWithTheDeparted => {
                let departed = ledger.sessions.iter().filter(|it| !it.is_live()).find_map(|it| it.id);
                self.travel(cx, ledger, 2, 1, departed);
            }
            Act::Whisper { .. } | Act::Tell { .. } | Act::TellMap { .. } => self.post(cx, ledger, act),
            Act::Timer { millis, hold } => {
                let delay = Duration::from_millis(millis.into());
                let number = ledger.errand(Owner::Player(self.who), Kind::Timer(cx.now() + delay));
                let timer = *self.timer.insert((cx.after(delay, News::Rang(number)), number));
                self.hold(cx, ledger, hold.then_some(timer));
            }
            Act::CancelTimer => self.cancel_timer(cx, ledger),
            Act::Job { hold } => {
                let job = self.start_job(cx, ledger, Kind::Job);
                self.hold(cx, ledger, hold.then_some(job));
            }
            Act::Subscribe { topic, join } => {
                let (id, name) = (cx.id(), TOPICS[usize::from(topic)]);
                if join {
                    cx.subscribe(id, name)
                } else {
                    cx.unsubscribe(id, name)
                }
                ledger.sessions[self.who].topics[usize::from(topic)] = join;
            }
            Act::Publish { topic } => {
                cx.publish(TOPICS[usize::from(topic)], Heard::Topical(ledger.topical(topic.into())));
            }
            Act::Open { map } => _ = cx.open_map(map, BLUEPRINTS[map as usize]),
            Act::Close { map } => {
                let map = if map < NUMBERED || cx.instance_key().is_none() { MapId(map) } else { cx.map() };
                ledger.harmed.insert(map);
                cx.close_map(map);
            }
            Act::Kick { who } => {
                let session = &mut ledger.sessions[who as usize];
                session.kicked |= session.id.is_some();
                session.id.into_iter().for_each(|id| cx.kick(id, "out"));
            }
        }
    }

    pub fn is_restless(&self, ledger: &Ledger) -> bool {
        !ledger.calm && self.who != BYSTANDER
    }

    /// Sometimes sends something from a hook that no message caused.
    pub fn improvise(&mut self, cx: &mut PlayerContext<Self>, ledger: &mut Ledger) {
        if self.is_restless(ledger) {
            let to = ledger.rng.u32(1..ledger.sessions.len() as u32);
            let acts = [Act::Whisper { to }, Act::Tell { to }, Act::Publish { topic: 0 }, Act::Job { hold: false }];
            if let Some(&act) = acts.get(ledger.rng.usize(..8)) {
                self.act(cx, ledger, act);
            }
        }
    }

    pub fn start_job(&self, cx: &mut PlayerContext<Self>, ledger: &mut Ledger, kind: Kind) -> (Ticket, usize) {
        let (who, shared) = (self.who, self.ledger.clone());
        let number = ledger.errand(Owner::Player(who), kind);
        let work = move || {
            let mut ledger = shared.lock();
            let allowed = !ledger.errands[number].withdrawn;
            promise!(ledger, allowed, "job {number} ran though its hook had panicked");
            promise!(ledger, !ledger.has_live_twin(who), "job {number} ran after its character had logged in again");
            ledger.errands[number].ran = true;
            if ledger.roll(None, "job") {
                drop(ledger);
                crash();
            }
            Ok(())
        };
        (cx.job(work, move |result| News::Worked(number, result)), number)
    }

    fn hold(&self, cx: &mut PlayerContext<Self>, ledger: &mut Ledger, on: Option<(Ticket, usize)>) {
        if let Some((ticket, number)) = on {
            cx.hold_input_until(ticket);
            ledger.sessions[self.who].held = Some(number);
        }
    }

    fn cancel_timer(&mut self, cx: &mut PlayerContext<Self>, ledger: &mut Ledger) {
        let Some((ticket, number)) = self.timer.take() else { return };
        let errand = &mut ledger.errands[number];
        promise!(ledger, cx.cancel(ticket) != errand.done, "cancelling gave the wrong answer for {errand:?}");
        errand.withdrawn = !errand.done;
    }

    fn post(&self, cx: &mut PlayerContext<Self>, ledger: &mut Ledger, act: Act) {
        let me = Owner::Player(self.who);
        let (number, receipt) = match act {
            Act::Whisper { to } => {
                let number = ledger.errand(me, Kind::Whisper(to as usize));
                (number, cx.send_anywhere(ledger.address(to as usize), Heard::Whispered(number as u32)))
            }
            Act::Tell { to } => {
                let number = ledger.errand(me, Kind::Tell(to as usize));
                (number, cx.tell(ledger.address(to as usize), News::Told(number)))
            }
            Act::TellMap { map } => {
                let number = ledger.errand(me, Kind::TellMap(map.into()));
                (number, cx.tell_map::<Zone, _>(map, News::Told(number)))
            }
            _ => unreachable!("{act:?} is not a letter"),
        };
        cx.on_failure(receipt, move |failure| News::Failed(number, failure));
    }

    /// Leads up to `company` others who are free to go, and `departed`, whose session has ended.
    fn travel(
        &self,
        cx: &mut PlayerContext<Self>,
        ledger: &mut Ledger,
        place: u32,
        company: usize,
        departed: Option<PlayerId>,
    ) {
        if ledger.sessions[self.who].trip.is_some() {
            return;
        }
        let is_free = |&who: &usize| ![self.who, BYSTANDER].contains(&who) && ledger.sessions[who].trip.is_none();
        let others = ledger.on_map(cx.map()).into_iter().filter(is_free).take(if place == GATE { 0 } else { company });
        let (party, number): (Vec<_>, _) = ([self.who].into_iter().chain(others).collect(), ledger.trips.len());
        let ids = party.iter().filter_map(|&who| ledger.sessions[who].id).chain(departed);
        cx.travel_together(ids, destination(place).with_pass(number));
        if !ledger.doomed {
            party.iter().for_each(|&who| ledger.sessions[who].trip = Some(number));
        }
        ledger.trips.push(Trip { party, ..Trip::default() });
    }
}
