//! What one client has been told, and what to tell it next.
//!
//! It keeps no queue. For each entity in view it remembers the versions that were sent, so whatever does not fit in
//! one tick is simply still out of date in the next, and then goes with its newest value.

use super::grid::{Grid, distance_squared};
use super::{Motion, Reach, Replicated, Slot, ViewSettings};
use crate::{Context, PlayerId};
use mapbound_protocol::view::{Header, Pages, Steps};

/// The headers of a tick's first two messages, and about what part of the rest goes on further ones.
const HEADER_BYTES: usize = 64;
const HEADER_SHARE: usize = 32;

/// The least that a spawn takes, and about what a field in an update does besides its value.
const SPAWN_BYTES_MIN: usize = 6;
const FIELD_BYTES: usize = 6;

/// How many degrees of urgency there are. Eight of them double the rate of updates.
const DEGREES: usize = 256;

/// The entities, as every viewer reads them.
pub(super) struct World<'a, S, const D: usize> {
    pub(super) motions: &'a [Motion],
    pub(super) slots: &'a [Slot<S, D>],
    pub(super) grid: &'a Grid,
    pub(super) reach: Reach,
}

/// Buffers that viewers use in turn.
#[derive(Default)]
pub(super) struct Scratch {
    /// Slots that entered (`true`) or left the last viewer's view.
    pub(super) crossings: Vec<(u32, bool)>,
    pub(super) field: Vec<u8>,
    /// Which slots the present viewer has: those whose mark is `mark`.
    marks: Vec<u32>,
    mark: u32,
    /// What is in range and has not been sent, with its squared distance.
    unseen: Vec<(i64, u32)>,
    spawned: Vec<Seen>,
}

pub(super) struct Viewer {
    pub(super) own: u32,
    pub(super) last_input: u32,
    pub(super) input_is_news: bool,
    /// `None` until the client has been told to start a view.
    epoch: Option<u16>,
    /// In the order of their slots.
    seen: Vec<Seen>,
}

#[derive(Clone, Copy)]
struct Seen {
    slot: u32,
    moves: u32,
    version: u32,
    /// For how many rounds it has been out of date.
    waited: u16,
    urgency: u8,
    /// The last position that was sent went reliably.
    settled: bool,
}

impl Seen {
    #[inline]
    fn needs_position(&self, motion: &Motion) -> bool {
        self.moves != motion.moves || (motion.resting && !self.settled)
    }
}

impl<S: Replicated, const D: usize> World<'_, S, D> {
    #[inline]
    fn is_visible(&self, slot: u32, own: u32) -> bool {
        // Unless the game hides anything this is always true, and the compiler reads no state.
        match (self.slots.get(slot as usize), self.slots.get(own as usize)) {
            (Some(Slot { state: Some(state), .. }), Some(Slot { state: Some(viewer), .. })) => {
                state.is_visible_to(viewer) || slot == own
            }
            _ => true,
        }
    }

    fn fields(&self, slot: u32, since: Option<u32>, player: PlayerId) -> impl Iterator<Item = (u8, &[u8])> {
        let Slot { fields, owner, .. } = &self.slots[slot as usize];
        fields.for_viewer(since, *owner == Some(player))
    }
}

impl Viewer {
    pub(super) fn new(own: u32) -> Self {
        Self { own, last_input: 0, input_is_news: false, epoch: None, seen: Vec::new() }
    }

    pub(super) fn sees(&self, slot: u32) -> bool {
        self.seen.binary_search_by_key(&slot, |seen| seen.slot).is_ok()
    }

    pub(super) fn others(&self) -> impl Iterator<Item = u32> {
        self.seen.iter().map(|seen| seen.slot).filter(|&slot| slot != self.own)
    }

    pub(super) fn header(&self, settings: &ViewSettings, tick: u64, origin: Steps) -> Header {
        let (opcode, epoch) = (settings.opcode, self.epoch.unwrap_or_default());
        Header { opcode, epoch, tick: tick as u32, last_input: self.last_input, origin }
    }

    /// Starts the client's view, if this is its first tick.
    pub(super) fn start<P>(&mut self, cx: &mut Context<P>, player: PlayerId, pages: &mut Pages) {
        if self.epoch.is_none() {
            self.epoch = Some(cx.next_epoch(player));
            pages.reset(Some(self.own));
        }
    }

    /// Writes what the client should get in this tick, within about `room` bytes if that is limited.
    pub(super) fn update<S: Replicated, const D: usize>(
        &mut self,
        player: PlayerId,
        world: &World<S, D>,
        room: Option<usize>,
        scratch: &mut Scratch,
        pages: &mut Pages,
    ) {
        self.let_go(world, scratch, pages);
        self.look_around(world, scratch);
        match room.map(|room| (room - room / HEADER_SHARE).saturating_sub(HEADER_BYTES).max(room.min(1))) {
            None => {
                self.spawn(player, world, usize::MAX, scratch, pages);
                self.refresh(player, world, (0, usize::MAX), pages);
            }
            Some(room) => {
                // Newcomers and those in view are each sure of half, so that neither starves.
                let wanted = self.rank(player, world);
                let for_spawns = room.saturating_sub(wanted.iter().sum()).max(room.div_ceil(2));
                self.spawn(player, world, for_spawns, scratch, pages);
                // However little room there is, the viewer's own entity does not take all of it.
                let least = room.min(1) * (wanted[DEGREES - 1] + 1);
                self.refresh(player, world, cut(&wanted, room.saturating_sub(pages.bytes()).max(least)), pages);
            }
        }
        if !scratch.spawned.is_empty() {
            self.seen.append(&mut scratch.spawned);
            self.seen.sort_by_key(|seen| seen.slot);
        }
    }

    /// Despawns what is out of range, hidden or gone, whatever the room, and marks the rest.
    #[inline]
    fn let_go<S: Replicated, const D: usize>(&mut self, world: &World<S, D>, scratch: &mut Scratch, pages: &mut Pages) {
        if scratch.mark == u32::MAX {
            (scratch.mark, scratch.marks) = (0, Vec::new());
        }
        scratch.mark += 1;
        scratch.marks.resize(world.motions.len(), 0);
        let (own, at, stays) = (self.own, world.motions[self.own as usize].at, world.reach.stays.pow(2));
        self.seen.retain(|&Seen { slot, .. }| {
            let motion = &world.motions[slot as usize];
            let keep = motion.exists && distance_squared(motion.at, at) <= stays && world.is_visible(slot, own);
            scratch.marks[slot as usize] = scratch.mark;
            if !keep {
                pages.despawn(slot);
                scratch.crossings.push((slot, false));
            }
            keep
        });
        if self.seen.capacity() > 4 * self.seen.len() + 64 {
            self.seen.shrink_to_fit();
        }
        if std::mem::take(&mut self.input_is_news)
            && let Ok(index) = self.seen.binary_search_by_key(&own, |seen| seen.slot)
        {
            self.seen[index].moves = world.motions[own as usize].moves.wrapping_sub(1);
        }
    }

    #[inline]
    fn look_around<S: Replicated, const D: usize>(&self, world: &World<S, D>, scratch: &mut Scratch) {
        let (at, enters) = (world.motions[self.own as usize].at, world.reach.enters);
        scratch.unseen.clear();
        world.grid.around(at, enters, |cell| {
            for spot in cell {
                let distance = distance_squared(spot.at, at);
                // Both are worked out before one branch, which is rarely taken. Each alone would be a coin toss.
                let is_new = (distance <= enters * enters) & (scratch.marks[spot.slot as usize] != scratch.mark);
                if is_new && world.is_visible(spot.slot, self.own) {
                    scratch.unseen.push((if spot.slot == self.own { -1 } else { distance }, spot.slot));
                }
            }
        });
    }

    /// Spawns the nearest first, until the pages hold `room` more bytes.
    fn spawn<S: Replicated, const D: usize>(
        &self,
        player: PlayerId,
        world: &World<S, D>,
        room: usize,
        scratch: &mut Scratch,
        pages: &mut Pages,
    ) {
        let (most, full) = (room.div_ceil(SPAWN_BYTES_MIN), pages.bytes().saturating_add(room));
        if most < scratch.unseen.len() {
            scratch.unseen.select_nth_unstable(most);
            scratch.unseen.truncate(most);
        }
        scratch.unseen.sort_unstable();
        for &(_, slot) in &scratch.unseen {
            if pages.bytes() >= full {
                break;
            }
            let Motion { packed, moves, version, .. } = world.motions[slot as usize];
            pages.spawn(slot, packed, world.fields(slot, None, player));
            scratch.spawned.push(Seen { slot, moves, version, waited: 0, urgency: 0, settled: true });
            scratch.crossings.extend((slot != self.own).then_some((slot, true)));
        }
    }

    /// Gives each entity that is out of date an urgency, and tells how many bytes each degree wants.
    ///
    /// Urgency is the wait over the distance. So an entity twice as far is updated half as often, and any gets its
    /// turn in the end.
    fn rank<S: Replicated, const D: usize>(&mut self, player: PlayerId, world: &World<S, D>) -> [usize; DEGREES] {
        let (at, mut wanted) = (world.motions[self.own as usize].at, [0; DEGREES]);
        let (edge, close) = (world.reach.stays.pow(2) as f32, (world.reach.stays as f32 / 8.0).powi(2));
        let move_bytes = 1 + world.reach.layout.position_bytes();
        for seen in &mut self.seen {
            let motion = &world.motions[seen.slot as usize];
            let distance = distance_squared(motion.at, at) as f32;
            let squared = (f32::from(seen.waited) + 1.0).powi(2) * (edge + close) / (distance + close);
            // A float's top bits are its logarithm.
            let degree = (squared.to_bits().saturating_sub(1f32.to_bits()) >> 21).min(254) as u8;
            seen.urgency = if seen.slot == self.own { u8::MAX } else { degree };
            let bytes = &mut wanted[usize::from(seen.urgency)];
            *bytes += usize::from(seen.needs_position(motion)) * move_bytes;
            if seen.version != motion.version {
                let fields = world.fields(seen.slot, Some(seen.version), player);
                *bytes += fields.map(|(_, value)| FIELD_BYTES + value.len()).sum::<usize>();
            }
        }
        wanted
    }

    /// Updates all that is more urgent than `least`, and what is just as urgent while `spare` bytes last.
    #[inline]
    fn refresh<S: Replicated, const D: usize>(
        &mut self,
        player: PlayerId,
        world: &World<S, D>,
        (least, mut spare): (u8, usize),
        pages: &mut Pages,
    ) {
        for seen in &mut self.seen {
            let motion = &world.motions[seen.slot as usize];
            let (needs_position, altered) = (seen.needs_position(motion), seen.version != motion.version);
            if !(needs_position || altered) {
                continue;
            } else if seen.urgency < least || (seen.urgency == least && spare == 0) {
                seen.waited = seen.waited.saturating_add(1);
                continue;
            }
            let before = pages.bytes();
            if altered {
                let mut fields = world.fields(seen.slot, Some(seen.version), player).peekable();
                // Even an empty record would show others that an owner's field has changed.
                if fields.peek().is_some() {
                    pages.fields(seen.slot, fields);
                }
            }
            if needs_position {
                if motion.resting {
                    pages.rest(seen.slot, motion.packed)
                } else {
                    pages.moved(seen.slot, motion.packed)
                }
                seen.settled = motion.resting;
            }
            (seen.moves, seen.version, seen.waited) = (motion.moves, motion.version, 0);
            spare = spare.saturating_sub(if seen.urgency == least { pages.bytes() - before } else { 0 });
        }
    }
}

/// The least urgency that gets any of `room`, and how much is left for it.
fn cut(wanted: &[usize; DEGREES], mut room: usize) -> (u8, usize) {
    for degree in (1..=u8::MAX).rev() {
        match room.checked_sub(wanted[usize::from(degree)]) {
            Some(left) => room = left,
            None => return (degree, room),
        }
    }
    (0, room)
}
