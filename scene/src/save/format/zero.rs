//! The value of a field that a save lacks: zero, false, empty or `None`, and a struct or a tuple of those.

use super::error::{Error, Result};
use super::read::Reader;
use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};

pub(super) struct Zero<'a, 'de>(pub(super) &'a mut Reader<'de>);

macro_rules! zeros {
    ($($($method:ident)* => $visit:ident $value:tt;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let zero: Result<_> = visitor.$visit $value;
            zero.map_err(|error| Error::new(format_args!("its type has no zero ({error})")))
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Zero<'_, 'de> {
    type Error = Error;

    zeros! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 => visit_u64(0);
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 => visit_i64(0);
        deserialize_f32 deserialize_f64 => visit_f64(0.0);
        deserialize_bool => visit_bool(false);
        deserialize_char => visit_char('\0');
        deserialize_str deserialize_string deserialize_identifier => visit_borrowed_str("");
        deserialize_bytes deserialize_byte_buf => visit_borrowed_bytes(&[]);
        deserialize_option => visit_none();
        deserialize_unit deserialize_ignored_any => visit_unit();
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Error::new("serde does not say what its type is"))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, name: &str, _: &[&str], _: V) -> Result<V::Value> {
        Err(Error::new(format_args!("no variant of {name} is a zero")))
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.0.nested(|reader| visitor.visit_newtype_struct(Zero(reader)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, left: usize, visitor: V) -> Result<V::Value> {
        self.0.nested(|reader| visitor.visit_seq(Zeros { reader, left }))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, length: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.0.entries(0, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }
}

struct Zeros<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: usize,
}

impl<'de> SeqAccess<'de> for Zeros<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(Zero(self.reader)).map(Some)
    }
}
