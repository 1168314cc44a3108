//! An entity's state as clients get it: a list of fields, each encoded once for each change.

use mapbound_protocol::{DATA_BYTES_MAX, Encode, encode_into};

/// The game's own state of an entity in [`Entities`](super::Entities).
pub trait Replicated {
    /// Lists what clients get. A client finds a field by its place in this list, so one entity must always list the
    /// same fields in the same order. It runs in each tick in which the state was borrowed mutably, and only the
    /// fields whose bytes differ are sent.
    fn fields(&self, fields: &mut Fields);

    /// Whether the player whose entity is `viewer` may see this one. Nothing about a hidden entity is sent. It is
    /// asked for every pair in range in every tick, so it must be quick. Players always see their own entity.
    #[allow(unused_variables)]
    #[inline]
    fn is_visible_to(&self, viewer: &Self) -> bool {
        true
    }
}

/// Where [`Replicated::fields`] lists an entity's fields: at most 255, each of at most 409,600 bytes.
#[derive(Default)]
pub struct Fields {
    list: Vec<Field>,
    /// Goes up with each change.
    pub(super) version: u32,
    next: usize,
    scratch: Vec<u8>,
    error: Option<anyhow::Error>,
}

struct Field {
    bytes: Vec<u8>,
    owner_only: bool,
    /// The version in which it last changed.
    changed_in: u32,
}

impl Fields {
    /// A field for everyone who sees the entity.
    pub fn public(&mut self, value: impl Encode) {
        self.set(&value, false);
    }

    /// A field for its owner alone.
    pub fn owner(&mut self, value: impl Encode) {
        self.set(&value, true);
    }

    fn set(&mut self, value: &dyn Encode, owner_only: bool) {
        let (index, changed_in) = (self.next, self.version.wrapping_add(1));
        self.next += 1;
        self.scratch.clear();
        let encoded = encode_into(&mut self.scratch, value).map_err(anyhow::Error::new).and_then(|()| {
            anyhow::ensure!(index < 255 && self.scratch.len() <= DATA_BYTES_MAX, "it is too large, or one too many");
            Ok(())
        });
        if index == self.list.len() && index < 255 {
            self.list.push(Field { bytes: Vec::new(), owner_only, changed_in });
        }
        match (encoded, self.list.get_mut(index)) {
            (Err(error), _) => self.error = Some(error.context(format!("field {index} of an entity was not sent"))),
            (Ok(()), Some(field)) if field.bytes != self.scratch || field.owner_only != owner_only => {
                field.bytes.clone_from(&self.scratch);
                (field.owner_only, field.changed_in) = (owner_only, changed_in);
            }
            _ => {}
        }
    }

    /// Encodes `state` again. `scratch` is lent so that no entity keeps one.
    pub(super) fn refresh(&mut self, state: &impl Replicated, scratch: &mut Vec<u8>) -> crate::Result {
        self.next = 0;
        std::mem::swap(&mut self.scratch, scratch);
        state.fields(self);
        std::mem::swap(&mut self.scratch, scratch);
        let next = self.version.wrapping_add(1);
        if self.list.iter().any(|field| field.changed_in == next) {
            self.version = next;
        }
        self.error.take().map_or(Ok(()), Err)
    }

    /// The fields for a viewer who has the version `since`, or nothing yet.
    pub(super) fn for_viewer(&self, since: Option<u32>, is_owner: bool) -> impl Iterator<Item = (u8, &[u8])> {
        let is_news =
            move |field: &Field| since.is_none_or(|since| field.changed_in.wrapping_sub(since).cast_signed() > 0);
        let wanted = move |(_, field): &(u8, &Field)| is_news(field) && (is_owner || !field.owner_only);
        (0..=u8::MAX).zip(&self.list).filter(wanted).map(|(index, field)| (index, &field.bytes[..]))
    }
}
