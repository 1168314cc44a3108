//! Keeps the slots of [`Entities`], and brings every client up to date with them once a tick.

use super::grid::Spot;
use super::viewer::{Viewer, World};
use super::{Entities, EntityId, Fields, Motion, Replicated, STEPS_MAX, Sight, Slot};
use crate::{Context, PlayerId};
use mapbound_protocol::view::{Header, Steps};

/// An entity that has not moved for this many rounds is at rest. Fewer would take a late input for a stop.
const ROUNDS_TO_REST: u64 = 3;

/// A number is not used again for this many rounds, so that a move cannot overtake its way to the wrong entity.
const ROUNDS_UNUSED: u64 = 100;

impl<S: Replicated, const D: usize> Entities<S, D> {
    /// Sends each player what has changed in its view, and tells the scene who now sees what. Call it once a tick.
    ///
    /// A player who is short of bandwidth gets what fits: the nearest entities first and most often, and all in
    /// the end. A field that cannot be encoded keeps its last value, and the error is logged.
    pub fn replicate<P>(&mut self, cx: &mut Context<P>) -> Vec<Sight> {
        let gone: Vec<_> = self.viewers.keys().copied().filter(|&player| !cx.outbox.reaches(player)).collect();
        gone.into_iter().for_each(|player| _ = self.remove_viewer(player));
        self.refresh(cx);
        for index in 0..self.viewers.len() {
            let (&player, viewer) = self.viewers.get_index_mut(index).expect("the index is in range");
            let world = World { motions: &self.motions, slots: &self.slots, grid: &self.grid, reach: self.reach };
            self.pages.clear();
            viewer.start(cx, player, &mut self.pages);
            viewer.update(player, &world, cx.room(player, self.settings.lane), &mut self.scratch, &mut self.pages);
            let header = viewer.header(&self.settings, cx.tick(), self.motions[viewer.own as usize].at);
            self.send(cx, player, header);
            while let Some((slot, entered)) = self.scratch.crossings.pop() {
                self.note_crossing(player, slot, entered);
            }
        }
        self.end_round();
        std::mem::take(&mut self.sights)
    }

    /// Encodes what has been altered, and finds what has come to rest.
    fn refresh<P>(&mut self, cx: &mut Context<P>) {
        for &index in &self.active {
            let (slot, motion) = (&mut self.slots[index as usize], &mut self.motions[index as usize]);
            if let Some(state) = slot.state.as_ref().filter(|_| std::mem::take(&mut slot.altered)) {
                if let Err(error) = slot.fields.refresh(state, &mut self.scratch.field) {
                    cx.log_error(&error);
                }
                motion.version = slot.fields.version;
            }
            motion.resting |= self.round >= slot.moved_in + ROUNDS_TO_REST;
        }
    }

    fn end_round(&mut self) {
        self.round += 1;
        self.active.retain(|&index| {
            let (slot, motion) = (&mut self.slots[index as usize], &self.motions[index as usize]);
            if std::mem::replace(&mut slot.watched, slot.watchers > 0) != slot.watched {
                let id = EntityId { slot: index, generation: slot.generation };
                self.sights.push(if slot.watched { Sight::Watched(id) } else { Sight::Unwatched(id) });
            }
            slot.active = motion.exists && !motion.resting;
            slot.active
        });
    }

    fn note_crossing(&mut self, player: PlayerId, index: u32, entered: bool) {
        let (id, slot) = (self.id(index), self.activate(index));
        slot.watchers = if entered { slot.watchers + 1 } else { slot.watchers - 1 };
        self.sights.push(if entered { Sight::Entered(player, id) } else { Sight::Left(player, id) });
    }

    pub(super) fn send<P>(&self, cx: &mut Context<P>, to: PlayerId, header: Header) {
        cx.outbox.send(&mut cx.output.mail, [to], self.pages.messages(header, self.settings.lane));
    }

    pub(super) fn add(&mut self, position: [f32; D], state: S, owner: Option<PlayerId>) -> EntityId {
        let reused = self.free.pop_front_if(|(from, _)| *from <= self.round).map(|(_, slot)| slot);
        let generation = reused.map_or(0, |slot| self.slots[slot as usize].generation + 1);
        let (state, fields, moved_in) = (Some(state), Fields::default(), self.round);
        let slot = Slot {
            state,
            position,
            generation,
            owner,
            fields,
            moved_in,
            watchers: 0,
            watched: false,
            altered: true,
            active: false,
        };
        let index = reused.unwrap_or(self.slots.len() as u32);
        match self.slots.get_mut(index as usize) {
            Some(old) => *old = slot,
            None => {
                self.slots.push(slot);
                self.motions.push(Motion::default());
            }
        }
        let at = self.steps(position);
        self.motions[index as usize].exists = true;
        self.grid.insert(Spot { at, slot: index });
        self.place(index, at);
        self.id(index)
    }

    /// Its viewers let go of it in the next round, well before the slot is used again.
    pub(super) fn remove(&mut self, index: u32) -> Option<S> {
        let (slot, motion) = (&mut self.slots[index as usize], &mut self.motions[index as usize]);
        self.grid.remove(Spot { at: motion.at, slot: index });
        self.free.push_back((self.round + ROUNDS_UNUSED, index));
        (motion.exists, slot.fields) = (false, Fields::default());
        slot.state.take()
    }

    pub(super) fn remove_viewer(&mut self, player: PlayerId) -> Option<S> {
        let viewer = self.viewers.swap_remove(&player)?;
        viewer.others().for_each(|slot| self.note_crossing(player, slot, false));
        self.remove(viewer.own)
    }

    pub(super) fn place(&mut self, index: u32, at: Steps) {
        let motion = &mut self.motions[index as usize];
        (motion.at, motion.packed, motion.resting) = (at, self.reach.layout.pack(at), false);
        motion.moves = motion.moves.wrapping_add(1);
        self.activate(index).moved_in = self.round;
    }

    pub(super) fn activate(&mut self, index: u32) -> &mut Slot<S, D> {
        let slot = &mut self.slots[index as usize];
        if !std::mem::replace(&mut slot.active, true) {
            self.active.push(index);
        }
        slot
    }

    pub(super) fn slot(&self, id: EntityId) -> Option<&Slot<S, D>> {
        self.slots.get(id.slot as usize).filter(|slot| slot.generation == id.generation && slot.state.is_some())
    }

    pub(super) fn id(&self, slot: u32) -> EntityId {
        EntityId { slot, generation: self.slots[slot as usize].generation }
    }

    /// The player who looks out of the entity in this slot.
    pub(super) fn viewer_at(&self, slot: u32) -> Option<(PlayerId, &Viewer)> {
        let player = self.slots[slot as usize].owner?;
        self.viewers.get(&player).filter(|viewer| viewer.own == slot).map(|viewer| (player, viewer))
    }

    /// A coordinate that is not a number counts as 0.
    pub(super) fn steps(&self, position: [f32; D]) -> Steps {
        let step = |unit: &f32| (unit * self.settings.steps_per_unit).round().clamp(-STEPS_MAX, STEPS_MAX) as i32;
        std::array::from_fn(|axis| position.get(axis).map_or(0, step))
    }
}
