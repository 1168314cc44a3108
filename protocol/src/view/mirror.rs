//! A client's copy of what it can see.

use super::{CHANGES, DESPAWN, FIELDS, LONG_GAP, Layout, MOVES, RESET, REST, SPAWN, Steps};
use crate::{Decode, DecodeError, Reader, decode};
use hashbrown::HashSet;

/// The entities in view, kept from the server's view messages.
///
/// Changes must be applied in the order they were sent. Moves may be missing, repeated, early or late.
#[derive(Clone, Debug, Default)]
pub struct Mirror {
    view: Option<(u16, Layout)>,
    own: Option<u32>,
    tick: u32,
    last_input: u32,
    strays: u64,
    /// In the order of their ids, as moves are.
    entities: Vec<Entity>,
}

/// One entity in a [`Mirror`].
#[derive(Clone, Debug)]
pub struct Entity {
    id: u32,
    tick: u32,
    position: [f32; 3],
    gone: bool,
    fields: Box<[Option<Box<[u8]>>]>,
}

/// What a message did to an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It came into view.
    Spawned,
    /// It has a newer position, which may be the same.
    Moved,
    /// Some of its fields have new values.
    Altered,
    /// It left the view.
    Despawned,
}

/// A message that is not one of a view's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ViewError {
    /// It is cut short, or a value in it is not valid.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// Its kind, a record's tag or its layout is unknown.
    #[error("a view message has an unknown {0}")]
    Unknown(&'static str),
}

impl Entity {
    /// Its number on this map. The server uses a number again some time after its entity has gone.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Where it is. In a view of two axes the third is 0.
    pub fn position(&self) -> [f32; 3] {
        self.position
    }

    /// The tick that it had this position in, to interpolate by.
    pub fn tick(&self) -> u32 {
        self.tick
    }

    /// The field at `index`, or `None` if the entity has none or keeps it from this client.
    pub fn field<'a, T: Decode<'a>>(&'a self, index: usize) -> Option<Result<T, DecodeError>> {
        self.fields.get(index)?.as_deref().map(decode)
    }

    /// Takes all of them, or on an error none.
    fn read_fields(&mut self, input: &mut Reader) -> Result<(), DecodeError> {
        let mut count = self.fields.len();
        each_field(&mut input.clone(), |index, _| count = count.max(index + 1))?;
        let mut fields = std::mem::take(&mut self.fields).into_vec();
        fields.reserve_exact(count - fields.len());
        fields.resize(count, None);
        self.fields = fields.into();
        each_field(input, |index, value| self.fields[index] = value.map(Box::from))
    }
}

fn each_field(input: &mut Reader, mut each: impl FnMut(usize, Option<&[u8]>)) -> Result<(), DecodeError> {
    for _ in 0..input.read::<u8>()? {
        each(input.read::<u8>()?.into(), input.read_data()?);
    }
    Ok(())
}

/// One message's header.
#[derive(Clone, Copy)]
struct Frame {
    layout: Layout,
    tick: u32,
    origin: Steps,
}

impl Frame {
    #[inline]
    fn read_position(self, input: &mut Reader) -> Result<[f32; 3], DecodeError> {
        let steps = self.layout.unpack(input.read_bytes(self.layout.position_bytes())?, self.origin);
        Ok(steps.map(|axis| axis as f32 / self.layout.steps_per_unit))
    }

    #[inline]
    fn place(self, entity: &mut Entity, position: [f32; 3], each: &mut impl FnMut(Change, &Entity)) {
        if is_after(self.tick, entity.tick) {
            (entity.tick, entity.position) = (self.tick, position);
            each(Change::Moved, entity);
        }
    }
}

fn is_after(tick: u32, other: u32) -> bool {
    tick.wrapping_sub(other).cast_signed() > 0
}

impl Mirror {
    /// Every entity in view, in the order of their ids.
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// The entity with this id, if it is in view.
    pub fn get(&self, id: u32) -> Option<&Entity> {
        self.entities.binary_search_by_key(&id, Entity::id).ok().map(|index| &self.entities[index])
    }

    /// The client's own entity.
    pub fn own(&self) -> Option<&Entity> {
        self.get(self.own?)
    }

    /// The newest tick that has been heard of.
    pub fn tick(&self) -> u32 {
        self.tick
    }

    /// The last of the client's inputs that its [`own`](Self::own) position reflects. A client that predicts
    /// replays the later ones.
    pub fn last_input(&self) -> u32 {
        self.last_input
    }

    /// How many records of this view were about an entity that was not in it, or spawned one that was. On a link
    /// that keeps its order there are none.
    pub fn strays(&self) -> u64 {
        self.strays
    }

    /// Applies a view message, given without the game's opcode, and tells `each` what it changed.
    pub fn apply(&mut self, message: &[u8], mut each: impl FnMut(Change, &Entity)) -> Result<(), ViewError> {
        let input = &mut Reader::new(message);
        let (first, epoch, tick, last_input): (u8, u16, u32, u32) = input.read()?;
        let (kind, mut origin) = (first & 15, [0; 3]);
        for axis in origin.get_mut(..usize::from(first >> 4)).ok_or(ViewError::Unknown("layout"))? {
            *axis = input.read()?;
        }
        if kind == CHANGES && message.get(message.len() - input.remaining()) == Some(&RESET) {
            self.reset(epoch, tick, input, &mut each)?;
        }
        let Some((_, layout)) = self.view.filter(|view| view.0 == epoch) else { return Ok(()) };
        let (frame, own, mut own_placed) = (Frame { layout, tick, origin }, self.own, false);
        let each = &mut |change, entity: &Entity| {
            own_placed |= Some(entity.id) == own && matches!(change, Change::Spawned | Change::Moved);
            each(change, entity);
        };
        match kind {
            MOVES => self.apply_moves(frame, input, each)?,
            CHANGES => self.apply_changes(frame, input, each)?,
            _ => return Err(ViewError::Unknown("kind")),
        }
        self.tick = if is_after(tick, self.tick) { tick } else { self.tick };
        self.last_input = if own_placed { last_input } else { self.last_input };
        Ok(())
    }

    fn reset(
        &mut self,
        epoch: u16,
        tick: u32,
        input: &mut Reader,
        each: &mut impl FnMut(Change, &Entity),
    ) -> Result<(), ViewError> {
        let (_tag, axes, bits, steps_per_unit): (u8, _, _, _) = input.read()?;
        let layout = Layout::checked(axes, bits, steps_per_unit).ok_or(ViewError::Unknown("layout"))?;
        let own = input.read_length()?.checked_sub(1);
        self.entities.iter().for_each(|entity| each(Change::Despawned, entity));
        *self = Self { view: Some((epoch, layout)), own, tick, ..Self::default() };
        Ok(())
    }

    #[inline]
    fn apply_moves(
        &mut self,
        frame: Frame,
        input: &mut Reader,
        each: &mut impl FnMut(Change, &Entity),
    ) -> Result<(), DecodeError> {
        let (mut next_id, mut index) = (0u32, 0);
        while input.remaining() > 0 {
            let id = next_id.saturating_add(match input.read::<u8>()? {
                LONG_GAP => input.read_length()?,
                gap => gap.into(),
            });
            let position = frame.read_position(input)?;
            next_id = id.saturating_add(1);
            while self.entities.get(index).is_some_and(|entity| entity.id < id) {
                index += 1;
            }
            match self.entities.get_mut(index).filter(|entity| entity.id == id) {
                Some(entity) => frame.place(entity, position, each),
                None => self.strays += 1,
            }
        }
        Ok(())
    }

    /// Puts the entities back in order once for the whole message, even if it turns out to be malformed.
    fn apply_changes(
        &mut self,
        frame: Frame,
        input: &mut Reader,
        each: &mut impl FnMut(Change, &Entity),
    ) -> Result<(), ViewError> {
        let (mut spawned, mut applied) = (HashSet::new(), Ok(()));
        while input.remaining() > 0 && applied.is_ok() {
            applied = self.apply_change(frame, &mut spawned, input, each);
        }
        self.entities.retain(|entity| !entity.gone);
        if !spawned.is_empty() {
            self.entities.sort_by_key(Entity::id);
        }
        applied
    }

    /// The entities that this message has `spawned` are the last ones, and in no order.
    fn apply_change(
        &mut self,
        frame: Frame,
        spawned: &mut HashSet<u32>,
        input: &mut Reader,
        each: &mut impl FnMut(Change, &Entity),
    ) -> Result<(), ViewError> {
        let (tag, id) = (input.read::<u8>()?, input.read_length()?);
        let mut fresh = Entity { id, tick: frame.tick, position: [0.0; 3], gone: false, fields: Box::default() };
        let sorted = self.entities.len() - spawned.len();
        let known = self.entities[..sorted].binary_search_by_key(&id, Entity::id).ok();
        let known = known.map(|index| &mut self.entities[index]).filter(|entity| !entity.gone);
        let is_stray = if tag == SPAWN { known.is_some() || spawned.contains(&id) } else { known.is_none() };
        self.strays += u64::from(is_stray);
        match (tag, known) {
            (SPAWN, _) => {
                fresh.position = frame.read_position(input)?;
                fresh.read_fields(input)?;
                if !is_stray {
                    each(Change::Spawned, &fresh);
                    spawned.insert(id);
                    self.entities.push(fresh);
                }
            }
            (DESPAWN, Some(entity)) => {
                entity.gone = true;
                each(Change::Despawned, entity);
            }
            (FIELDS, Some(entity)) => {
                entity.read_fields(input)?;
                each(Change::Altered, entity);
            }
            (REST, Some(entity)) => frame.place(entity, frame.read_position(input)?, each),
            (DESPAWN, None) => {}
            (FIELDS, None) => fresh.read_fields(input)?,
            (REST, None) => _ = frame.read_position(input)?,
            _ => return Err(ViewError::Unknown("record")),
        }
        Ok(())
    }
}
