//! Reads view messages as `docs/view-format.md` describes them, and checks each record against its tick.
//!
//! A `Mirror` passes over what it cannot use, so only a reader of its own shows that the server never sends that.

use super::game::{Journal, RADIUS, Thing};
use mapbound::Replicated;
use mapbound::protocol::Reader;
use std::collections::{BTreeMap, BTreeSet};

/// More than rounding to steps can add to a distance.
pub const ROUNDING: f32 = 0.3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    /// With the indices of its fields.
    Spawn(Vec<u8>),
    Despawn,
    Fields(Vec<u8>),
    Rest,
    Move,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub tick: u32,
    pub id: u32,
    pub news: News,
    /// From the viewer. It is infinite for what has gone.
    pub distance: f32,
}

#[derive(Default)]
pub struct Audit {
    pub records: Vec<Record>,
    epoch: u16,
    own: Option<u32>,
    position_bytes: usize,
    known: BTreeSet<u32>,
}

pub fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)).sqrt()
}

pub fn is_moves(message: &[u8]) -> bool {
    message[0] & 15 == 0
}

impl Audit {
    /// Takes each message in the order it was sent, without its opcode.
    pub fn read(&mut self, message: &[u8], journal: &Journal) {
        let input = &mut Reader::new(message);
        let (first, epoch, tick, _last_input): (u8, u16, u32, u32) = input.read().unwrap();
        input.read_bytes(4 * usize::from(first >> 4)).unwrap();
        let mut next_id = 0;
        while input.remaining() > 0 {
            let (id, news) = match input.read::<u8>().unwrap() {
                gap if is_moves(message) => {
                    next_id += 1 + if gap == 255 { input.read_length().unwrap() } else { gap.into() };
                    input.read_bytes(self.position_bytes).unwrap();
                    (next_id - 1, News::Move)
                }
                0 => {
                    self.reset(epoch, input);
                    continue;
                }
                tag => (input.read_length().unwrap(), self.change(tag, input)),
            };
            assert_eq!(epoch, self.epoch);
            self.check(Record { tick, id, news, distance: f32::INFINITY }, &journal.ticks[&tick]);
        }
    }

    fn reset(&mut self, epoch: u16, input: &mut Reader) {
        let (axes, bits, _steps_per_unit): (u8, u8, f32) = input.read().unwrap();
        (self.epoch, self.own) = (epoch, input.read_length().unwrap().checked_sub(1));
        self.position_bytes = usize::from(axes * bits).div_ceil(8);
        self.known.clear();
    }

    fn change(&self, tag: u8, input: &mut Reader) -> News {
        input.read_bytes(if matches!(tag, 1 | 4) { self.position_bytes } else { 0 }).unwrap();
        let mut fields = || {
            let count = input.read::<u8>().unwrap();
            (0..count).map(|_| input.read::<(u8, &[u8])>().unwrap().0).collect()
        };
        match tag {
            1 => News::Spawn(fields()),
            2 => News::Despawn,
            3 => News::Fields(fields()),
            4 => News::Rest,
            _ => panic!("a record has the tag {tag}"),
        }
    }

    fn check(&mut self, mut record: Record, things: &BTreeMap<u32, Thing>) {
        let viewer = &things[&self.own.expect("an empty view has no records")];
        let thing = things.get(&record.id).filter(|thing| thing.body.is_visible_to(&viewer.body));
        record.distance = thing.map_or(f32::INFINITY, |thing| distance(thing.at, viewer.at));
        // Between the distances for a spawn and a despawn lies the margin that stops flicker.
        let (in_turn, in_range) = match record.news {
            News::Spawn(_) => (self.known.insert(record.id), record.distance <= RADIUS + ROUNDING),
            News::Despawn => (self.known.remove(&record.id), record.distance > 1.1 * RADIUS - ROUNDING),
            _ => (self.known.contains(&record.id), record.distance <= 1.1 * RADIUS + ROUNDING),
        };
        assert!(in_turn, "{record:?} is out of turn");
        assert!(in_range, "{record:?} does not suit the distance");
        if let News::Spawn(fields) | News::Fields(fields) = &record.news {
            assert!(!fields.contains(&2) || thing.unwrap().owner == viewer.owner, "{record:?} tells a secret");
        }
        self.records.push(record);
    }
}
