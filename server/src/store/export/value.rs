//! A save, or a JSON text, read without the game's types.

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

/// A save has up to 128 levels, and JSON may take three for each.
const DEPTH_MAX: usize = 400;

#[derive(Debug, PartialEq)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Natural(u128),
    Negative(i128),
    F32(f32),
    F64(f64),
    Text(String),
    Bytes(Vec<u8>),
    Array(Vec<Value>),
    /// In order, and with any repeated keys.
    Map(Vec<(Value, Value)>),
    Some(Box<Value>),
}

impl Value {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(value) => value.serialize(out),
            Self::Natural(value) => value.serialize(out),
            Self::Negative(value) => value.serialize(out),
            Self::F32(value) => value.serialize(out),
            Self::F64(value) => value.serialize(out),
            Self::Text(value) => value.serialize(out),
            Self::Bytes(value) => out.serialize_bytes(value),
            Self::Array(values) => values.serialize(out),
            Self::Map(entries) => out.collect_map(entries.iter().map(|(key, value)| (key, value))),
            Self::Some(value) => out.serialize_some(value),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        AtDepth(0).deserialize(input)
    }
}

#[derive(Clone, Copy)]
struct AtDepth(usize);

impl<'de> DeserializeSeed<'de> for AtDepth {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        if self.0 > DEPTH_MAX {
            return Err(de::Error::custom("it is nested too deep"));
        }
        input.deserialize_any(Self(self.0 + 1))
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $variant:ident,)*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(Value::$variant(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AtDepth {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("any value")
    }

    // Both formats give an integer as signed only if it is negative.
    scalars! {
        visit_bool(bool) => Bool,
        visit_u64(u64) => Natural,
        visit_u128(u128) => Natural,
        visit_i64(i64) => Negative,
        visit_i128(i128) => Negative,
        visit_f32(f32) => F32,
        visit_f64(f64) => F64,
        visit_str(&str) => Text,
        visit_bytes(&[u8]) => Bytes,
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        Ok(Value::Some(Box::new(self.deserialize(input)?)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| input.next_element_seed(self).transpose()).collect::<Result<_, _>>().map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| input.next_entry_seed(self, self).transpose()).collect::<Result<_, _>>().map(Value::Map)
    }
}
