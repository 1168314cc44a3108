//! Hands a visitor the parts of an array, a map or a variant.

use super::error::{Error, Result};
use super::items::Item;
use super::read::Reader;
use super::zero::Zero;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

/// What a type has left unread would be lost.
fn all_read<T>(value: T, left: usize) -> Result<T> {
    if left == 0 { Ok(value) } else { Err(Error::new(format_args!("the save has {left} more element(s) than fit"))) }
}

pub(super) struct Elements<'a, 'de> {
    reader: &'a mut Reader<'de>,
    length: usize,
    read: usize,
}

impl<'a, 'de> Elements<'a, 'de> {
    pub(super) fn visit<V: Visitor<'de>>(reader: &'a mut Reader<'de>, length: usize, visitor: V) -> Result<V::Value> {
        let mut elements = Self { reader, length, read: 0 };
        all_read(visitor.visit_seq(&mut elements)?, length - elements.read)
    }
}

impl<'de> SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.read == self.length {
            return Ok(None);
        }
        self.read += 1;
        seed.deserialize(&mut *self.reader).map(Some).map_err(|error| error.within(self.read - 1))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.length - self.read)
    }
}

pub(super) struct Entries<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: usize,
    /// The fields to fill in after the stored ones.
    lacking: Vec<&'static str>,
    key: Key<'de>,
}

enum Key<'de> {
    Stored(Item<'de>),
    Lacking(&'static str),
}

impl<'a, 'de> Entries<'a, 'de> {
    pub(super) fn visit<V: Visitor<'de>>(
        reader: &'a mut Reader<'de>,
        length: usize,
        lacking: Vec<&'static str>,
        visitor: V,
    ) -> Result<V::Value> {
        let mut entries = Self { reader, left: length, lacking, key: Key::Stored(Item::Null) };
        all_read(visitor.visit_map(&mut entries)?, entries.left)
    }
}

impl<'de> MapAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.left == 0 {
            let Some(field) = self.lacking.pop() else { return Ok(None) };
            self.key = Key::Lacking(field);
            return seed.deserialize(BorrowedStrDeserializer::new(field)).map(Some);
        }
        let key = self.reader.items.peek()?;
        (self.left, self.key) = (self.left - 1, Key::Stored(key));
        self.lacking.retain(|field| !matches!(key, Item::Text(stored) if stored == *field));
        seed.deserialize(&mut *self.reader).map(Some).map_err(|error| error.within(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        match self.key {
            Key::Stored(key) => seed.deserialize(&mut *self.reader).map_err(|error| error.within(key)),
            Key::Lacking(field) => seed.deserialize(Zero(self.reader)).map_err(|error| error.unfilled(field)),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

pub(super) struct Variant<'a, 'de> {
    pub(super) reader: &'a mut Reader<'de>,
    pub(super) name: &'de str,
    pub(super) has_content: bool,
}

impl<'a, 'de> Variant<'a, 'de> {
    fn content(self) -> Result<&'a mut Reader<'de>> {
        self.has_content.then_some(self.reader).ok_or_else(|| Error::new("the save lacks this variant's content"))
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(BorrowedStrDeserializer::<Error>::new(self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result {
        if self.has_content { <()>::deserialize(self.reader) } else { Ok(()) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.content()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.content()?.value(visitor)
    }

    /// A unit variant may have gained its first fields.
    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        if self.has_content { self.reader.value(visitor) } else { self.reader.entries(0, visitor) }
    }
}
