//! Turns a serde value into the bytes of a save.

use super::DEPTH_MAX;
use super::error::{Error, Result};
use super::items::{BIG, BIG_NEGATIVE, SOME};
use minicbor::Encoder;
use minicbor::data::{Int, Tag};
use serde::ser::{self, Serialize};
use std::ops::Range;

#[derive(Default)]
pub(super) struct Writer {
    pub(super) bytes: Vec<u8>,
    pub(super) has_128_bits: bool,
    /// The type of a part that can change behind a shared reference.
    pub(super) lock: Option<&'static str>,
    depth: usize,
    /// The `Some`s around the next item. They are written only if it is null.
    somes: usize,
}

pub(super) fn write(value: &impl Serialize) -> Result<Writer> {
    let mut writer = Writer { bytes: Vec::with_capacity(256), ..Writer::default() };
    value.serialize(&mut writer)?;
    Ok(writer)
}

impl Writer {
    #[inline]
    fn item(&mut self) -> Encoder<&mut Vec<u8>> {
        self.somes = 0;
        Encoder::new(&mut self.bytes)
    }

    #[inline]
    fn descend(&mut self) -> Result {
        self.depth += 1;
        if self.depth > DEPTH_MAX { Err(Error::too_deep()) } else { Ok(()) }
    }

    /// Serde passes through locks and atomics without a word, so only their names show them. That takes time.
    #[inline]
    fn look_for_lock<T: ?Sized>(&mut self) {
        let name = std::any::type_name::<T>();
        if cfg!(debug_assertions) && ["::Mutex<", "::RwLock<", "::sync::atomic::"].iter().any(|it| name.contains(it)) {
            self.lock = Some(name);
        }
    }

    fn nested<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.look_for_lock::<T>();
        self.descend()?;
        value.serialize(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Makes what follows the only entry of a map.
    fn variant(&mut self, name: &str) -> Result<&mut Self> {
        self.item().map(1)?.str(name)?;
        Ok(self)
    }

    #[inline]
    fn head(&mut self, is_map: bool, length: usize) -> Result {
        let mut out = self.item();
        if is_map { out.map(length as u64) } else { out.array(length as u64) }?;
        Ok(())
    }

    #[inline]
    fn open(&mut self, is_map: bool, promised: usize) -> Result<Collection<'_>> {
        self.descend()?;
        let start = self.bytes.len();
        self.head(is_map, promised)?;
        Ok(Collection { head: start..self.bytes.len(), writer: self, is_map, promised, length: 0 })
    }

    fn wide(&mut self, small: Option<Int>, tag: u64, magnitude: u128) -> Result {
        self.has_128_bits = true;
        let digits = &magnitude.to_be_bytes()[magnitude.leading_zeros() as usize / 8..];
        match small {
            Some(small) => _ = self.item().int(small)?,
            None => _ = self.item().tag(Tag::new(tag))?.bytes(digits)?,
        }
        Ok(())
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $item:ident,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            self.item().$item(value)?;
            Ok(())
        }
    )*};
}

/// It calls itself human-readable, as serde's buffer for `flatten` and `untagged` does. Otherwise such types as
/// addresses would be written in one form there, and read in another.
impl<'a> ser::Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Collection<'a>;
    type SerializeTuple = Collection<'a>;
    type SerializeTupleStruct = Collection<'a>;
    type SerializeTupleVariant = Collection<'a>;
    type SerializeMap = Collection<'a>;
    type SerializeStruct = Collection<'a>;
    type SerializeStructVariant = Collection<'a>;

    scalars! {
        serialize_bool(bool) => bool,
        serialize_u8(u8) => u8,
        serialize_u16(u16) => u16,
        serialize_u32(u32) => u32,
        serialize_u64(u64) => u64,
        serialize_i8(i8) => i8,
        serialize_i16(i16) => i16,
        serialize_i32(i32) => i32,
        serialize_i64(i64) => i64,
        serialize_f32(f32) => f32,
        serialize_str(&str) => str,
        serialize_bytes(&[u8]) => bytes,
    }

    fn serialize_u128(self, value: u128) -> Result {
        self.wide(value.try_into().ok(), BIG, value)
    }

    fn serialize_i128(self, value: i128) -> Result {
        let (tag, magnitude) = if value < 0 { (BIG_NEGATIVE, !value) } else { (BIG, value) };
        self.wide(value.try_into().ok(), tag, magnitude.cast_unsigned())
    }

    /// A number has one form, so a reader that knows no types can write it back the same.
    fn serialize_f64(self, value: f64) -> Result {
        let mut out = self.item();
        if f64::from(value as f32) == value { out.f32(value as f32) } else { out.f64(value) }?;
        Ok(())
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_none(self) -> Result {
        for _ in 0..self.somes {
            self.item().tag(Tag::new(SOME))?;
        }
        self.item().null()?;
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.somes += 1;
        self.nested(value)
    }

    fn serialize_unit(self) -> Result {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        self.nested(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, variant: &str, value: &T) -> Result {
        self.variant(variant)?.nested(value)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Collection<'a>> {
        self.open(false, length.unwrap_or(0))
    }

    fn serialize_tuple(self, length: usize) -> Result<Collection<'a>> {
        self.open(false, length)
    }

    fn serialize_tuple_struct(self, _: &str, length: usize) -> Result<Collection<'a>> {
        self.open(false, length)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &str, length: usize) -> Result<Collection<'a>> {
        self.descend()?;
        self.variant(variant)?.open(false, length)
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Collection<'a>> {
        self.open(true, length.unwrap_or(0))
    }

    fn serialize_struct(self, _: &str, length: usize) -> Result<Collection<'a>> {
        self.open(true, length)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &str, length: usize) -> Result<Collection<'a>> {
        self.descend()?;
        self.variant(variant)?.open(true, length)
    }
}

/// An array or a map that is being written.
pub(super) struct Collection<'a> {
    writer: &'a mut Writer,
    head: Range<usize>,
    is_map: bool,
    promised: usize,
    length: usize,
}

impl Collection<'_> {
    fn push<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.length += 1;
        self.writer.look_for_lock::<T>();
        value.serialize(&mut *self.writer)
    }

    /// Puts the length right, if it was unknown or wrong.
    #[inline]
    fn close(self, levels: usize) -> Result {
        self.writer.depth -= levels;
        if self.length != self.promised {
            let mut head = Writer::default();
            head.head(self.is_map, self.length)?;
            self.writer.bytes.splice(self.head, head.bytes);
        }
        Ok(())
    }
}

macro_rules! collections {
    ($($trait:ident::$method:ident($($key:ident)?), $levels:literal;)*) => {$(
        impl ser::$trait for Collection<'_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result {
                $(self.writer.item().str($key)?;)?
                self.push(value)
            }

            #[inline]
            fn end(self) -> Result {
                self.close($levels)
            }
        }
    )*};
}

collections! {
    SerializeSeq::serialize_element(), 1;
    SerializeTuple::serialize_element(), 1;
    SerializeTupleStruct::serialize_field(), 1;
    SerializeTupleVariant::serialize_field(), 2;
    SerializeStruct::serialize_field(key), 1;
    SerializeStructVariant::serialize_field(key), 2;
}

impl ser::SerializeMap for Collection<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        key.serialize(&mut *self.writer)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.push(value)
    }

    fn end(self) -> Result {
        self.close(1)
    }
}
