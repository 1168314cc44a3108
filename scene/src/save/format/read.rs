//! Turns the bytes of a save into a serde value.
//!
//! Only a struct knows which of its fields have defaults. So when one says that a field is missing, that is noted as
//! a gap, and the save is read again with a zero in it: once for each added field, however many values lack it.

use super::READ_DEPTH_MAX;
use super::access::{Elements, Entries, Variant};
use super::error::{Error, Result};
use super::items::{Item, Items};
use serde::de::{Deserialize, Deserializer, Expected, Visitor};

pub(super) struct Reader<'de> {
    pub(super) items: Items<'de>,
    /// Where the values start that the type passed over, or buffered and may have passed over, in order.
    pub(super) unclaimed: Vec<usize>,
    /// Each struct and field. Naming structs takes time, so it is `None` until some field has been missed.
    gaps: Option<Vec<(String, &'static str)>>,
    depth: usize,
}

impl<'de> Reader<'de> {
    pub(super) fn new(bytes: &'de [u8]) -> Self {
        Self { items: Items::new(bytes), unclaimed: Vec::new(), gaps: None, depth: 0 }
    }

    pub(super) fn read<T: Deserialize<'de>>(&mut self) -> Result<T> {
        loop {
            let (gaps, bytes) = (self.gaps.as_ref().map(Vec::len), self.items.bytes());
            let outcome = T::deserialize(&mut *self);
            if self.gaps.as_ref().map(Vec::len) == gaps {
                let is_all = outcome.is_err() || self.items.position() == bytes.len();
                return if is_all { outcome } else { Err(Error::damaged("bytes follow its end")) };
            }
            *self = Self { gaps: self.gaps.take(), ..Self::new(bytes) };
        }
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == READ_DEPTH_MAX {
            return Err(Error::too_deep());
        }
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    /// Reads the next value as what it is.
    pub(super) fn value<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        match self.items.next()? {
            Item::Array(length) => self.nested(|reader| Elements::visit(reader, length, visitor)),
            Item::Map(length) => self.entries(length, visitor),
            Item::Some => self.nested(|reader| visitor.visit_some(reader)),
            Item::Null => visitor.visit_unit(),
            Item::Bool(value) => visitor.visit_bool(value),
            Item::Natural(value) => match value.try_into() {
                Ok(value) => visitor.visit_u64(value),
                Err(_) => visitor.visit_u128(value),
            },
            Item::Negative(value) => match value.try_into() {
                Ok(value) => visitor.visit_i64(value),
                Err(_) => visitor.visit_i128(value),
            },
            Item::F32(value) => visitor.visit_f32(value),
            Item::F64(value) => visitor.visit_f64(value),
            Item::Text(value) => visitor.visit_borrowed_str(value),
            Item::Bytes(value) => visitor.visit_borrowed_bytes(value),
        }
    }

    /// Reads `length` entries, and then fills the gaps that they leave.
    pub(super) fn entries<V: Visitor<'de>>(&mut self, length: usize, visitor: V) -> Result<V::Value> {
        // The visitors of an enum's variants have one type name, and differ in what they expect.
        let name = || format!("{} {}", std::any::type_name::<V>(), &visitor as &dyn Expected);
        let owner = self.gaps.is_some().then(name);
        let own = self.gaps.iter().flatten().filter(|gap| Some(&gap.0) == owner.as_ref());
        let lacking = own.map(|gap| gap.1).collect();
        self.nested(|reader| Entries::visit(reader, length, lacking, visitor)).inspect_err(|error| {
            if let Some(field) = error.missing() {
                let gaps = self.gaps.get_or_insert_default();
                gaps.extend(owner.map(|owner| (owner, field)).filter(|gap| !gaps.contains(gap)));
            }
        })
    }
}

macro_rules! as_stored {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value> {
            self.value(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    as_stored! {
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_identifier()
        deserialize_unit() deserialize_unit_struct(&str) deserialize_seq() deserialize_map()
        deserialize_tuple(usize) deserialize_tuple_struct(&str, usize) deserialize_struct(&str, &[&str])
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.unclaimed.push(self.items.position());
        self.value(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.unclaimed.push(self.items.position());
        self.items.skip()?;
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.items.peek()? {
            Item::Null => self.items.next().and_then(|_| visitor.visit_none()),
            Item::Some => self.value(visitor),
            _ => self.nested(|reader| visitor.visit_some(reader)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.nested(|reader| visitor.visit_newtype_struct(reader))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, name: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let first = self.items.next()?;
        let has_content = matches!(first, Item::Map(1));
        let Item::Text(variant) = (if has_content { self.items.next()? } else { first }) else {
            return Err(Error::new(format_args!("expected a variant of {name}")));
        };
        self.nested(|reader| visitor.visit_enum(Variant { reader, name: variant, has_content }))
            .map_err(|error| error.within(variant))
    }
}
