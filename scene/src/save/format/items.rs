//! The CBOR items that a save is made of, one at a time.

use super::error::{Error, Result};
use minicbor::Decoder;
use minicbor::data::Type;

/// RFC 8949's tags for an integer beyond 64 bits, and for -1 minus one.
pub(super) const BIG: u64 = 2;
pub(super) const BIG_NEGATIVE: u64 = 3;

/// The tag of a `Some` that would otherwise be read as `None`: "mapb".
pub(super) const SOME: u64 = 0x6D61_7062;

/// The last three are followed by what they hold.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Null,
    Bool(bool),
    Natural(u128),
    Negative(i128),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
    Some,
}

#[derive(Clone)]
pub(super) struct Items<'a> {
    input: Decoder<'a>,
    /// How many more items the collections may claim between them. Each takes a byte that no other does.
    room: usize,
}

impl<'a> Items<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { input: Decoder::new(bytes), room: bytes.len() }
    }

    pub(super) fn position(&self) -> usize {
        self.input.position()
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        self.input.input()
    }

    pub(super) fn peek(&self) -> Result<Item<'a>> {
        self.clone().next()
    }

    pub(super) fn next(&mut self) -> Result<Item<'a>> {
        let Self { input, room } = self;
        Ok(match input.datatype()? {
            Type::Null => input.null().map(|()| Item::Null)?,
            Type::Bool => Item::Bool(input.bool()?),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => Item::Natural(input.u64()?.into()),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::Int => Item::Negative(input.int()?.into()),
            Type::F32 => Item::F32(input.f32()?),
            Type::F64 => Item::F64(input.f64()?),
            Type::String => Item::Text(input.str()?),
            Type::Bytes => Item::Bytes(input.bytes()?),
            Type::Array => Item::Array(length(input.array()?, room)?),
            Type::Map => Item::Map(length(input.map()?, room)?),
            Type::Tag => match input.tag()?.as_u64() {
                SOME => Item::Some,
                BIG => Item::Natural(big(input.bytes()?)?),
                BIG_NEGATIVE => Item::Negative(!i128::try_from(big(input.bytes()?)?).map_err(Error::damaged)?),
                tag => return Err(Error::damaged(format_args!("it holds the tag {tag}"))),
            },
            other => return Err(Error::damaged(format_args!("it holds {other} at byte {}", input.position()))),
        })
    }

    /// Passes over one value, however deep.
    pub(super) fn skip(&mut self) -> Result {
        let mut left = 1_usize;
        while left > 0 {
            left = (left - 1).saturating_add(match self.next()? {
                Item::Array(length) => length,
                Item::Map(length) => 2 * length,
                Item::Some => 1,
                _ => 0,
            });
        }
        Ok(())
    }
}

/// However they nest, nothing is reserved for more elements in all than the save has bytes.
fn length(claimed: Option<u64>, room: &mut usize) -> Result<usize> {
    let length = claimed.filter(|&length| length <= *room as u64);
    let length = length.ok_or_else(|| Error::damaged("a collection is longer than the save"))? as usize;
    *room -= length;
    Ok(length)
}

fn big(bytes: &[u8]) -> Result<u128> {
    let number = bytes.iter().try_fold(0_u128, |number, &byte| Some(number.checked_mul(256)? | u128::from(byte)));
    number.ok_or_else(|| Error::damaged("an integer has more than 128 bits"))
}

/// As a step of a path, when it is a key.
impl std::fmt::Display for Item<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Natural(number) => number.fmt(f),
            Self::Negative(number) => number.fmt(f),
            _ => f.write_str("_"),
        }
    }
}
