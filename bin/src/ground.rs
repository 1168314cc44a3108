//! What the maps with ground to walk on share: the figures on it, their names, and the check on each step.

use crate::Hero;
use crate::messages::Reply;
use mapbound::prelude::*;
use mapbound::protocol::Lane;
use mapbound::{Entities, EntityId, Fields, Replicated, ViewSettings};
use std::collections::BTreeMap;
use std::time::Duration;

/// Chat keeps lane 0 and goes first.
pub(crate) const VIEW_LANE: Lane = Lane(1);
const VIEW_OPCODE: u16 = 110;
const VIEW_RADIUS: f32 = 100.0;

/// In units a second. Clients walk at 10, and the rest is for their clocks.
const SPEED_MAX: f32 = 11.0;

/// How much walking a client can catch up on at once, after its link or the map has stalled.
const SAVED_MAX: Duration = Duration::from_secs(3);

/// A player or an NPC, as others see it.
pub(crate) struct Figure {
    is_npc: bool,
    name: String,
    /// When the steps that it has taken will have been paid for.
    walked_until: Duration,
}

impl Figure {
    pub(crate) fn new(name: &str, is_npc: bool) -> Self {
        Self { is_npc, name: name.to_owned(), walked_until: Duration::ZERO }
    }
}

impl Replicated for Figure {
    fn fields(&self, fields: &mut Fields) {
        fields.public(u8::from(self.is_npc));
        fields.public(&self.name);
    }
}

/// A map's players, by the numbers that clients know them by.
#[derive(Default)]
pub(crate) struct Roll {
    ids: BTreeMap<i32, PlayerId>,
    numbers: BTreeMap<PlayerId, i32>,
}

impl Roll {
    pub(crate) fn add(&mut self, players: &Players<Hero>, id: PlayerId) {
        self.ids.insert(players[id].number, id);
        self.numbers.insert(id, players[id].number);
    }

    pub(crate) fn remove(&mut self, id: PlayerId) {
        if let Some(number) = self.numbers.remove(&id) {
            self.ids.remove(&number);
        }
    }

    /// Handles a WHO.
    pub(crate) fn answer(&self, cx: &mut Context<Hero>, players: &Players<Hero>, asker: PlayerId, number: i32) {
        if let Some(hero) = self.ids.get(&number).and_then(|&id| players.get(id)) {
            cx.send(asker, Reply::Named { number, name: hero.name.as_str().into() });
        }
    }
}

pub(crate) fn figures() -> Result<Entities<Figure>> {
    Entities::new(ViewSettings { lane: VIEW_LANE, ..ViewSettings::new(VIEW_OPCODE, VIEW_RADIUS) })
}

/// Handles a MOVE. Gives the player's figure if the step was short enough, and `is_clear` from where to where.
pub(crate) fn step(
    figures: &mut Entities<Figure>,
    cx: &Context<Hero>,
    player: PlayerId,
    (number, to): (u32, [f32; 2]),
    is_clear: impl FnOnce([f32; 2], [f32; 2]) -> bool,
) -> Option<EntityId> {
    figures.set_last_input(player, number);
    let id = figures.of(player)?;
    let from = figures.position(id)?;
    let takes = Duration::try_from_secs_f32((to[0] - from[0]).hypot(to[1] - from[1]) / SPEED_MAX).ok()?;
    let walked_until = &mut figures.get_mut(id)?.walked_until;
    let until = cx.now().max(*walked_until).saturating_add(takes);
    if until > cx.now() + SAVED_MAX || !is_clear(from, to) {
        return None;
    }
    *walked_until = until;
    figures.move_to(id, to);
    Some(id)
}
