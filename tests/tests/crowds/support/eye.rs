//! A client's end: its mirror, the link before it, and the checks of both against the journals.

use super::audit::{Audit, ROUNDING, distance, is_moves};
use super::game::{Journal, RADIUS, SECRET, Said, Thing, VIEW};
use mapbound::protocol::view::{Change, Entity, Mirror};
use mapbound::protocol::{Rest, decode};
use mapbound::{Replicated, Rng};
use std::collections::BTreeMap;

/// The most ticks that a bad link holds a message.
pub const DELAY_MAX: u32 = 8;

#[derive(Default)]
pub struct Eye {
    pub mirror: Mirror,
    pub audit: Audit,
    pub said: Vec<u32>,
    /// All that it was sent, less the frames' headers.
    pub bytes: Vec<u8>,
    /// With this, moves are lost, repeated and delayed, and changes are delayed but stay in order.
    pub bad_link: Option<Rng>,
    /// The map that the mirror shows.
    map: usize,
    now: u32,
    last_change_due: u32,
    /// Each view message and its map, by when it is due.
    under_way: BTreeMap<u32, Vec<(usize, Vec<u8>)>>,
}

impl Eye {
    pub fn receive(&mut self, message: &[u8], journals: &[Journal; 2]) {
        self.bytes.extend_from_slice(message);
        if let Ok(Said(number)) = decode(message) {
            return self.said.push(number);
        }
        let (opcode, Rest(view)): (u16, _) = decode(message).unwrap();
        let map = usize::from(opcode - VIEW);
        self.audit.read(view, &journals[map]);
        let copies = self.bad_link.as_mut().filter(|_| is_moves(view)).map_or(1, |rng| rng.u32(0..3));
        for _ in 0..copies {
            let mut due = self.now + self.bad_link.as_mut().map_or(0, |rng| rng.u32(0..=DELAY_MAX));
            if !is_moves(view) {
                due = due.max(self.last_change_due);
                self.last_change_due = due;
            }
            self.under_way.entry(due).or_default().push((map, view.to_vec()));
        }
    }

    /// Applies what the link lets through in this tick. Every position must be a true one of its tick.
    pub fn advance(&mut self, journals: &[Journal; 2]) {
        for (map, view) in self.under_way.remove(&self.now).unwrap_or_default() {
            let then = |entity: &Entity| &journals[map].ticks[&entity.tick()][&entity.id()];
            let check = |change, entity: &Entity| {
                if matches!(change, Change::Spawned | Change::Moved) {
                    assert_placed(entity, then(entity));
                }
            };
            self.mirror.apply(&view, check).unwrap();
            if !is_moves(&view) {
                self.map = map;
            }
            if let Some(own) = self.mirror.own().filter(|_| self.map == map) {
                assert_eq!(self.mirror.last_input(), then(own).body.last_input);
            }
        }
        self.now += 1;
    }

    /// Whether the client's entity is on the map that it is shown, which it is not during a journey.
    pub fn is_present(&self, journals: &[Journal; 2]) -> bool {
        self.mirror.own().is_some_and(|own| journals[self.map].latest().contains_key(&own.id()))
    }

    /// Compares the mirror with the map's last tick, by brute force.
    pub fn assert_true(&self, journals: &[Journal; 2]) {
        let (journal, things) = (&journals[self.map], journals[self.map].latest());
        let viewer = &things[&self.mirror.own().expect("the client sees itself").id()];
        assert_eq!(self.mirror.last_input(), viewer.body.last_input);
        assert!(self.mirror.entities().iter().all(|entity| things.contains_key(&entity.id())), "a ghost is in view");
        for (&number, thing) in things {
            let (far, shown) = (distance(thing.at, viewer.at), thing.body.is_visible_to(&viewer.body));
            let (entity, sighted) =
                (self.mirror.get(number), journal.seen.contains(&(viewer.owner.unwrap(), thing.id)));
            assert_eq!(sighted, entity.is_some() && thing.id != viewer.id, "the sights are wrong about {thing:?}");
            let Some(entity) = entity else {
                assert!(far > RADIUS || !shown, "{thing:?} is missing at {far}");
                continue;
            };
            assert!(far <= 1.1 * RADIUS + ROUNDING && shown, "{thing:?} is in view at {far}");
            assert_placed(entity, thing);
            let body = thing.body;
            assert_eq!(entity.field(1), Some(Ok(body.health)));
            assert_eq!(entity.field(2), (thing.owner == viewer.owner).then_some(Ok((SECRET, body.name, body.gold))));
            assert_eq!(entity.field(3), Some(Ok(Rest(&vec![body.banner.colour; body.banner.bytes]))));
        }
    }

    pub fn sees(&self, name: u32) -> bool {
        self.mirror.entities().iter().any(|entity| entity.field(0) == Some(Ok(name)))
    }
}

fn assert_placed(entity: &Entity, thing: &Thing) {
    assert_eq!(entity.field(0), Some(Ok(thing.body.name)), "{entity:?} is not {thing:?}");
    assert_eq!(entity.position(), thing.at.map(|axis| (axis * 16.0).round() / 16.0), "{entity:?} is misplaced");
}
