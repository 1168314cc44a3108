//! The market's player.

use super::bag::{Bag, Trap, pass, pop};
use super::square::{AUCTION, Square, place};
use super::{Act, Reply};
use mapbound::Put;
use mapbound::prelude::*;
use std::time::Duration;

#[derive(Default)]
pub struct Trader {
    pub bag: Saved<Bag>,
    pub bequeaths: bool,
    surrendered: bool,
    trap: Trap,
    asked: Option<Ticket>,
}

struct Durable(u32);

/// And whether it was taken.
struct Answer(Result<Tuple, TupleError>, bool);

impl Trader {
    pub fn new(bag: Saved<Bag>) -> Self {
        Self { bag, ..Self::default() }
    }

    fn hook(&mut self, name: &'static str) -> Result {
        self.trap.spring(name, &mut self.bag);
        Ok(())
    }

    fn show(&self, cx: &mut PlayerContext<Self>) {
        cx.reply(Reply::Bag { items: self.bag.items.clone(), notes: self.bag.notes.clone() });
    }

    fn give(&mut self, cx: &mut PlayerContext<Self>, to: &str) {
        if let Some(other) = find(cx, to).and_then(|id| cx.others().get_mut(id)) {
            pass(&mut self.bag, &mut other.bag);
        }
    }

    fn post(&mut self, cx: &mut PlayerContext<Self>, key: &str, put: Put) {
        pop(&mut self.bag).map(|item| cx.out_with(Key::durable(key), item, put));
    }

    fn ask(&mut self, cx: &mut PlayerContext<Self>, verb: &str, key: Key, timeout: Duration) {
        self.asked = Some(match verb {
            "take" => cx.take(key, timeout, |found| Answer(found, true)),
            "read" => cx.read(key, timeout, |found| Answer(found, false)),
            _ => cx.read_next(key, timeout, |found| Answer(found, false)),
        });
    }
}

fn find(cx: &PlayerContext<Trader>, name: &str) -> Option<PlayerId> {
    cx.find(&Name::new(name).ok()?)
}

fn millis(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

impl Player for Trader {
    type Message<'a> = Act;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        if self.surrendered { None } else { Some(&mut self.bag) }
    }

    fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.show(cx);
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, act: Act) -> Result {
        match act {
            Act::Give(to) => self.give(cx, &to),
            Act::Pick => pass(&mut cx.scene_mut::<Square>().unwrap().ground, &mut self.bag),
            Act::Note(note) => self.bag.notes.push(note),
            Act::Commit(note, to) => {
                cx.commit(Durable(note));
                self.give(cx, &to);
                self.bag.notes.push(note);
            }
            Act::Travel(to, with) => {
                let party = [cx.id()].into_iter().chain(find(cx, &with));
                cx.travel_together(party, place(to));
            }
            Act::Post { key, replace, lifetime_ms } => {
                self.post(cx, &key, Put { replace, lifetime: (lifetime_ms > 0).then(|| millis(lifetime_ms)) });
            }
            Act::Ask(verb, key, timeout_ms) => self.ask(cx, &verb, Key::durable(key), millis(timeout_ms)),
            Act::Cancel => _ = self.asked.map(|ticket| cx.cancel(ticket)),
            Act::Bequeath => self.bequeaths = true,
            Act::Trap(hook) => {
                self.trap.0 = hook;
                return Ok(());
            }
            Act::Spoil(_, by_panic) => self.bag.spoil(by_panic),
            Act::Show => self.show(cx),
            Act::Mint(count) => self.bag.items.extend(1000..1000 + count),
            Act::Surrender(to) => {
                let to = find(cx, &to).unwrap();
                (cx.others()[to].bag, self.surrendered) = (std::mem::take(&mut self.bag), true);
            }
            Act::Drop | Act::CloseMap | Act::Auction | Act::Restock => unreachable!("the scene handles it"),
        }
        self.hook("Player::on_message")
    }

    fn on_enter(&mut self, _: &mut PlayerContext<Self>) -> Result {
        self.hook("Player::on_enter")
    }

    fn on_tick(&mut self, _: &mut PlayerContext<Self>) -> Result {
        self.hook("Player::on_tick")
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, _: &Leave) -> Result {
        if self.bequeaths {
            self.post(cx, AUCTION, Put::default());
        }
        self.hook("Player::on_leave")
    }

    fn on_travel_refused(&mut self, cx: &mut PlayerContext<Self>, why: TravelError) -> Result {
        cx.reply(Reply::Told(why.to_string()));
        self.hook("Player::on_travel_refused")
    }

    fn on_map_restart(&mut self, _: &mut PlayerContext<Self>) -> Result {
        self.hook("Player::on_map_restart")
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Told(reason.to_string()));
    }
}

impl PlayerEvent<Durable> for Trader {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Durable(note): Durable) -> Result {
        cx.reply(Reply::Durable(note));
        self.hook("Player::on_event(Durable)")
    }
}

impl PlayerEvent<Answer> for Trader {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Answer(found, taken): Answer) -> Result {
        let item = found.ok().map(|tuple| tuple.decode().unwrap());
        if let Some(item) = item.filter(|_| taken) {
            self.bag.items.push(item);
        }
        self.hook("Player::on_event(Answer)")?;
        cx.reply(item.map_or(Reply::Nothing, Reply::Found));
        Ok(())
    }
}
