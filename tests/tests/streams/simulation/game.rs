//! A game of numbered messages, whose hooks check each one and write down what they see.

use mapbound::prelude::*;
use mapbound::protocol::{Delivery, Lane};
use mapbound::{CharacterId, testing::Sim};
use mapbound_tests::line;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub const MAPS: u32 = 3;

#[derive(Clone, Copy, Debug, Encode, Decode)]
pub enum Act {
    #[message(tag = 0)]
    Nothing,
    #[message(tag = 1)]
    Pour { lane: u8, lines: u32, bytes: u32 },
    #[message(tag = 2)]
    Travel(u32),
    #[message(tag = 3)]
    HoldMillis(u64),
    #[message(tag = 4)]
    Rate(u32),
    #[message(tag = 5)]
    Kick,
}

#[derive(Debug, Encode, Decode)]
pub enum Down<'a> {
    #[message(op = 1)]
    Line { lane: u8, number: u32, text: Rest<'a> },
    #[message(op = 2, droppable)]
    Noise(u64),
}

/// What the hooks have seen of one session.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub received: u32,
    /// By lane.
    pub sent: [u32; 2],
    pub dropped_at: Option<Duration>,
    pub resumes: u32,
    /// The reason's label, and when.
    pub left: Option<(&'static str, Duration)>,
}

#[derive(Default)]
pub struct Pages {
    pub sessions: BTreeMap<u32, Record>,
    /// Players send nothing of their own accord, and have no rate.
    pub calm: bool,
}

#[derive(Clone, Default)]
pub struct Book(Arc<Mutex<Pages>>);

impl Book {
    pub fn open(&self) -> MutexGuard<'_, Pages> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn of(&self, session: u32) -> Record {
        self.open().sessions.get(&session).cloned().unwrap_or_default()
    }

    /// A client logs in with the number of its session, and that of its character.
    pub fn start(&self, settings: &[&str], seed: u64) -> Sim {
        let book = self.clone();
        let game = Game::new(move |login| {
            let (session, character) = login.message::<(u32, u32)>()?;
            login.claim_character(CharacterId(character.into()));
            login.send(Down::Noise(0));
            Ok(Step::enter(0, Pawn { session, book: book.clone() }))
        });
        let game = game.blueprint(Blueprint::new("room", |_| Ok(Room)).maps(0..MAPS));
        Sim::with_config(game, &crate::support::defaults(settings), seed).unwrap()
    }
}

pub struct Pawn {
    session: u32,
    book: Book,
}

struct Room;

impl Scene for Room {
    type Player = Pawn;
}

struct Release;

impl PlayerEvent<Release> for Pawn {
    fn on_event(&mut self, _: &mut PlayerContext<Self>, _: Release) -> Result {
        Ok(())
    }
}

impl Pawn {
    fn note<T>(&self, change: impl FnOnce(&mut Record) -> T) -> T {
        let mut pages = self.book.open();
        let record = pages.sessions.entry(self.session).or_default();
        assert!(record.left.is_none(), "a hook ran after the leave");
        change(record)
    }

    fn send_line(&self, cx: &mut PlayerContext<Self>, lane: u8, bytes: usize) {
        let number = self.note(|record| next(&mut record.sent[usize::from(lane)]));
        let text = line(number, bytes);
        cx.reply(Down::Line { lane, number, text: Rest(&text) }.with_delivery(Delivery::RELIABLE.in_lane(Lane(lane))));
    }
}

/// Gives the count, and then adds one.
pub fn next(count: &mut u32) -> u32 {
    std::mem::replace(count, *count + 1)
}

impl Player for Pawn {
    type Message<'a> = (u32, Act, Rest<'a>);

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.send_line(cx, 0, 4);
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, (number, act, Rest(text)): Self::Message<'_>) -> Result {
        assert_eq!(number, self.note(|record| next(&mut record.received)), "a message was lost or repeated");
        assert!(text == line(number, text.len()));
        let me = cx.id();
        match act {
            Act::Nothing => {}
            Act::Pour { lane, lines, bytes } => (0..lines).for_each(|_| self.send_line(cx, lane, bytes as usize)),
            Act::Travel(map) => cx.travel(map),
            Act::HoldMillis(millis) => {
                let ticket = cx.after(Duration::from_millis(millis), Release);
                cx.hold_input_until(ticket);
            }
            Act::Rate(rate) => cx.set_rate(me, Some(rate as usize).filter(|&rate| rate > 0)),
            Act::Kick => cx.kick(me, "for the test"),
        }
        Ok(())
    }

    fn on_tick(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        let (me, tick) = (cx.id(), cx.tick());
        if self.book.open().calm {
            cx.set_rate(me, None);
        } else if cx.rng().bool() {
            cx.broadcast(Down::Noise(tick));
            self.send_line(cx, 0, 10);
        }
        Ok(())
    }

    fn on_dropped(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        assert!(self.note(|record| record.dropped_at.replace(cx.now())).is_none(), "it was dropped twice");
        self.send_line(cx, 1, 4);
        Ok(())
    }

    fn on_resumed(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        assert!(self.note(|record| record.dropped_at.take()).is_some(), "it resumed without a drop");
        self.note(|record| record.resumes += 1);
        self.send_line(cx, 1, 4);
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, why: &Leave) -> Result {
        self.note(|record| {
            record.left = if let Leave::Ended(why) = why { Some((why.label(), cx.now())) } else { None }
        });
        Ok(())
    }
}
