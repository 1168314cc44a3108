//! The entities on a map: where they are, who sees them, and what each client is told.

mod fields;
mod grid;
mod replicate;
mod viewer;

pub use fields::{Fields, Replicated};

use crate::{Context, OrderedMap, PlayerId, Result};
use grid::{Grid, Spot, distance_squared};
use mapbound_protocol::view::{Layout, Pages, Steps};
use mapbound_protocol::{Encode, Lane};
use std::collections::VecDeque;
use viewer::{Scratch, Viewer};

/// An entity stays in view until it is this much further than the view radius, so that the edge does not flicker.
const STAYS_WITHIN: f32 = 1.1;

/// Coordinates are kept within this many steps of zero, so that no distance overflows.
const STEPS_MAX: f32 = (1 << 29) as f32;

/// How [`Entities`] are shown to clients.
#[derive(Clone, Copy, Debug)]
pub struct ViewSettings {
    /// The game's opcode for view messages. A client gives the rest of each to its
    /// [`Mirror`](mapbound_protocol::view::Mirror).
    pub opcode: u16,
    /// Everything within this distance of a player is in view, and nothing beyond 1.1 times it.
    pub radius: f32,
    /// Positions are sent in whole steps. The default is 16 to a unit.
    pub steps_per_unit: f32,
    /// The lane of view messages. The default is lane 0, in order with the game's other messages.
    pub lane: Lane,
}

impl ViewSettings {
    /// The default settings for this opcode and radius.
    pub fn new(opcode: u16, radius: f32) -> Self {
        Self { opcode, radius, steps_per_unit: 16.0, lane: Lane(0) }
    }
}

/// One entity, once. An id kept after its entity has gone finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId {
    slot: u32,
    generation: u64,
}

impl EntityId {
    /// The number that clients know the entity by, for the game's own messages.
    pub fn number(self) -> u32 {
        self.slot
    }
}

/// A change in who sees what, from [`Entities::replicate`]. A player's sight of its own entity is not among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// The player's client has been sent the entity.
    Entered(PlayerId, EntityId),
    /// It no longer has it. The entity or the player may have gone.
    Left(PlayerId, EntityId),
    /// Somebody sees the entity now, and nobody did.
    Watched(EntityId),
    /// Nobody sees the entity any more, so an NPC can stand still.
    Unwatched(EntityId),
}

/// The entities of one map, players and NPCs alike, in `D` = 2 or 3 dimensions. With three, height comes last.
///
/// A scene that wants them keeps one as a field, and calls [`replicate`](Self::replicate) last in its `on_tick`.
/// `S` is the game's state of an entity.
///
/// ```
/// # use mapbound_protocol::Rest;
/// # use mapbound_scene::*;
/// # struct Hero;
/// # impl Player for Hero { type Message<'a> = Rest<'a>; }
/// struct Body {
///     health: u8,
/// }
///
/// impl Replicated for Body {
///     fn fields(&self, fields: &mut Fields) {
///         fields.public(self.health);
///     }
/// }
///
/// struct Meadow(Entities<Body>);
///
/// impl Scene for Meadow {
///     type Player = Hero;
///
///     fn on_enter(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Hero>, id: PlayerId) -> Result {
///         self.0.join(id, [0.0, 0.0], Body { health: 100 });
///         Ok(())
///     }
///
///     fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>) -> Result {
///         self.0.replicate(cx);
///         Ok(())
///     }
///
///     fn on_leave(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, leaver: Leaver<Hero>) -> Result {
///         self.0.leave(cx, leaver.id);
///         Ok(())
///     }
/// }
///
/// // Views have opcode 110, and reach 100 units.
/// let meadow = Meadow(Entities::new(ViewSettings::new(110, 100.0))?);
/// # Ok::<(), Error>(())
/// ```
pub struct Entities<S, const D: usize = 2> {
    settings: ViewSettings,
    reach: Reach,
    /// What every viewer reads of every entity in view, apart from the rest so that it stays in cache.
    motions: Vec<Motion>,
    slots: Vec<Slot<S, D>>,
    /// Empty slots, each with the round from which it may be used again.
    free: VecDeque<(u64, u32)>,
    /// Slots that are moving, altered, or have gained or lost a watcher.
    active: Vec<u32>,
    grid: Grid,
    viewers: OrderedMap<PlayerId, Viewer>,
    /// How many times it has been replicated.
    round: u64,
    sights: Vec<Sight>,
    pages: Pages,
    scratch: Scratch,
}

/// The view's distances, in steps.
#[derive(Clone, Copy)]
struct Reach {
    enters: i64,
    stays: i64,
    layout: Layout,
}

#[derive(Clone, Copy, Default)]
struct Motion {
    at: Steps,
    packed: [u8; 8],
    /// Go up when its position and its fields change.
    moves: u32,
    version: u32,
    resting: bool,
    exists: bool,
}

struct Slot<S, const D: usize> {
    state: Option<S>,
    position: [f32; D],
    generation: u64,
    owner: Option<PlayerId>,
    fields: Fields,
    moved_in: u64,
    watchers: u32,
    watched: bool,
    altered: bool,
    active: bool,
}

impl<S: Replicated, const D: usize> Entities<S, D> {
    /// No entities yet. It fails unless the radius is from 20 to 950,000 steps.
    pub fn new(settings: ViewSettings) -> Result<Self> {
        const { assert!(D == 2 || D == 3, "entities have two or three dimensions") };
        let ViewSettings { radius, steps_per_unit, .. } = settings;
        let steps = radius * steps_per_unit;
        // Rounding two positions to steps can add up to two to the distance between them.
        let (enters, stays) = ((steps.ceil() + 2.0) as i64, (steps * STAYS_WITHIN) as i64);
        let layout =
            Layout::new(D, (stays.max(enters)) as u32, steps_per_unit).filter(|_| (20.0..=950e3).contains(&steps));
        let Some(layout) = layout else {
            anyhow::bail!("a view radius of {radius} at {steps_per_unit} steps a unit is not 20 to 950,000 steps");
        };
        let (reach, grid, pages) =
            (Reach { enters, stays: stays.max(enters), layout }, Grid::new(enters), Pages::new(layout));
        let (motions, slots, free, active, viewers, sights, scratch) = Default::default();
        Ok(Self { settings, reach, motions, slots, free, active, grid, viewers, round: 0, sights, pages, scratch })
    }

    /// Adds an entity that no player looks out of, such as an NPC.
    pub fn spawn(&mut self, position: impl Into<[f32; D]>, state: S) -> EntityId {
        self.add(position.into(), state, None)
    }

    /// Adds an entity, such as a pet, whose [owner's fields](Fields::owner) go to `owner`.
    pub fn spawn_for(&mut self, owner: PlayerId, position: impl Into<[f32; D]>, state: S) -> EntityId {
        self.add(position.into(), state, Some(owner))
    }

    /// Adds a player's own entity, in place of any that it had, and starts its client's view from there.
    pub fn join(&mut self, player: PlayerId, position: impl Into<[f32; D]>, state: S) -> EntityId {
        self.remove_viewer(player);
        let own = self.spawn_for(player, position, state);
        self.viewers.insert(player, Viewer::new(own.slot));
        own
    }

    /// Removes a player's entity and empties its client's view. Call it in `on_leave`. Otherwise the entity goes in
    /// the next `replicate`, and a client that has travelled keeps its last view.
    pub fn leave<P>(&mut self, cx: &mut Context<P>, player: PlayerId) -> Option<S> {
        self.pages.clear();
        self.pages.reset(None);
        let viewer = self.viewers.get(&player)?;
        self.send(cx, player, viewer.header(&self.settings, cx.tick(), [0; 3]));
        self.remove_viewer(player)
    }

    /// Removes an entity, and gives its state. A player's own goes only with [`leave`](Self::leave).
    pub fn despawn(&mut self, id: EntityId) -> Option<S> {
        let owner = self.slot(id)?.owner;
        if owner.is_some_and(|owner| self.of(owner) == Some(id)) { None } else { self.remove(id.slot) }
    }

    /// A player's own entity.
    pub fn of(&self, player: PlayerId) -> Option<EntityId> {
        self.viewers.get(&player).map(|viewer| self.id(viewer.own))
    }

    /// The player that an entity is, or belongs to.
    pub fn owner(&self, id: EntityId) -> Option<PlayerId> {
        self.slot(id)?.owner
    }

    /// An entity's state.
    pub fn get(&self, id: EntityId) -> Option<&S> {
        self.slot(id)?.state.as_ref()
    }

    /// An entity's state, to change.
    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut S> {
        self.slot(id)?;
        let slot = self.activate(id.slot);
        slot.altered = true;
        slot.state.as_mut()
    }

    /// Where an entity is, exactly as it was put.
    pub fn position(&self, id: EntityId) -> Option<[f32; D]> {
        self.slot(id).map(|slot| slot.position)
    }

    /// Moves an entity, any distance.
    pub fn move_to(&mut self, id: EntityId, position: impl Into<[f32; D]>) {
        let (Some(_), position) = (self.slot(id), position.into()) else { return };
        self.slots[id.slot as usize].position = position;
        let (from, at) = (self.motions[id.slot as usize].at, self.steps(position));
        if at != from {
            self.grid.shift(from, Spot { at, slot: id.slot });
            self.place(id.slot, at);
        }
    }

    /// Records the number of a player's last input that has been handled, which its client gets with its own
    /// position, even if that has not changed.
    pub fn set_last_input(&mut self, player: PlayerId, number: u32) {
        if let Some(viewer) = self.viewers.get_mut(&player) {
            (viewer.last_input, viewer.input_is_news) = (number, true);
        }
    }

    /// Every entity.
    pub fn iter(&self) -> impl Iterator<Item = (EntityId, &S)> {
        (0..).zip(&self.slots).filter_map(|(slot, it)| Some((self.id(slot), it.state.as_ref()?)))
    }

    /// The entities within `radius` of `center`, hidden ones too.
    pub fn near(&self, center: impl Into<[f32; D]>, radius: f32) -> Vec<EntityId> {
        let (center, mut found) = (center.into(), Vec::new());
        let steps = (radius * self.settings.steps_per_unit).clamp(0.0, 4.0 * STEPS_MAX) as i64 + 2;
        let is_near = |slot: u32| {
            let position = self.slots[slot as usize].position;
            (0..D).map(|axis| (position[axis] - center[axis]).powi(2)).sum::<f32>().sqrt() <= radius
        };
        self.grid.around(self.steps(center), steps, |cell| {
            found.extend(cell.iter().filter(|spot| is_near(spot.slot)).map(|spot| self.id(spot.slot)));
        });
        found
    }

    /// Sends `message`, encoded once, to the players within `radius` of `center`.
    pub fn broadcast_near<P>(
        &self,
        cx: &mut Context<P>,
        center: impl Into<[f32; D]>,
        radius: f32,
        message: impl Encode,
    ) {
        cx.send_to_all(
            self.near(center, radius).into_iter().filter_map(|id| Some(self.viewer_at(id.slot)?.0)),
            message,
        );
    }

    /// Sends `message`, encoded once, to the players nearby who have been sent the entity and may still see it. Use
    /// it for news that would give a hidden entity away.
    pub fn broadcast_about<P>(&self, cx: &mut Context<P>, id: EntityId, message: impl Encode) {
        let (Some(state), mut audience) = (self.get(id), Vec::new()) else { return };
        let at = self.motions[id.slot as usize].at;
        self.grid.around(at, self.reach.stays, |cell| {
            let near = cell.iter().filter(|spot| distance_squared(spot.at, at) <= self.reach.stays.pow(2));
            let may_see = |own: u32| own == id.slot || self.get(self.id(own)).is_some_and(|it| state.is_visible_to(it));
            let viewers = near.filter_map(|spot| self.viewer_at(spot.slot));
            audience.extend(viewers.filter(|(_, it)| it.sees(id.slot) && may_see(it.own)).map(|(player, _)| player));
        });
        cx.send_to_all(audience, message);
    }
}
