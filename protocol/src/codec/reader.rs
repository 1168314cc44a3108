//! Reads the codec's values from a message body.

use std::borrow::Cow;

use super::{DATA_BYTES_MAX, DEPTH_MAX, DecodeError, DecodeErrorKind};
use crate::Decode;

/// A cursor over one message body.
///
/// Every read checks its bounds, and borrows from the body unless text has to be converted. The types that can be
/// null are read as an `Option`. After an error the position is unspecified.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    unread: &'a [u8],
    depth: u8,
}

macro_rules! read_numbers {
    ($($method:ident -> $number:ty, $wire_type:literal;)*) => {$(
        #[doc = concat!("Reads ", $wire_type, ".")]
        #[inline]
        pub fn $method(&mut self) -> Result<$number, DecodeError> {
            self.read_array().map(<$number>::from_be_bytes)
        }
    )*};
}

impl<'a> Reader<'a> {
    /// Starts at the first byte of `body`.
    #[inline]
    pub fn new(body: &'a [u8]) -> Self {
        Self { unread: body, depth: 0 }
    }

    /// The number of bytes not read yet.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.unread.len()
    }

    /// Checks that every byte has been read.
    #[inline]
    pub fn finish(self) -> Result<(), DecodeError> {
        match self.remaining() {
            0 => Ok(()),
            trailing => Err(DecodeErrorKind::Trailing(trailing).into()),
        }
    }

    /// Reads any decodable type.
    #[inline]
    pub fn read<T: Decode<'a>>(&mut self) -> Result<T, DecodeError> {
        T::decode(self)
    }

    read_numbers! {
        read_i8 -> i8, "a `byte`";
        read_u8 -> u8, "a `byte` as unsigned";
        read_i16 -> i16, "a `short`";
        read_u16 -> u16, "a `short` as unsigned";
        read_char -> u16, "a `char`, which is one UTF-16 code unit";
        read_i32 -> i32, "an `int`";
        read_u32 -> u32, "an `int` as unsigned";
        read_i64 -> i64, "a `long`";
        read_u64 -> u64, "a `long` as unsigned";
        read_f32 -> f32, "a `float`";
        read_f64 -> f64, "a `double`";
    }

    /// Reads a `boolean`. Any byte but zero is true.
    #[inline]
    pub fn read_bool(&mut self) -> Result<bool, DecodeError> {
        Ok(self.read_u8()? != 0)
    }

    /// Reads a `length`: one, two or four bytes, as the first byte's highest set bit says.
    #[inline]
    pub fn read_length(&mut self) -> Result<u32, DecodeError> {
        match self.read_u8()? {
            first @ 0x80.. => Ok(u32::from(first - 0x80)),
            first @ 0x40.. => Ok(u32::from_be_bytes([0, 0, first - 0x40, self.read_u8()?])),
            first @ 0x20.. => {
                let [second, third, fourth] = self.read_array()?;
                Ok(u32::from_be_bytes([first - 0x20, second, third, fourth]))
            }
            first => Err(DecodeErrorKind::BadLength(first).into()),
        }
    }

    /// Reads `data`: up to [`DATA_BYTES_MAX`] bytes behind a `length`.
    #[inline]
    pub fn read_data(&mut self) -> Result<Option<&'a [u8]>, DecodeError> {
        match (self.read_length()? as usize).checked_sub(1) {
            None => Ok(None),
            Some(size) if size > DATA_BYTES_MAX => Err(DecodeErrorKind::TooLong(size).into()),
            Some(size) => self.read_bytes(size).map(Some),
        }
    }

    /// Reads `utf`: `data` that holds Java's modified UTF-8. Borrows unless the text has a NUL or a surrogate pair.
    #[inline]
    pub fn read_utf(&mut self) -> Result<Option<Cow<'a, str>>, DecodeError> {
        text(self.read_data()?, "modified UTF-8", |bytes| simd_cesu8::mutf8::decode_strict(bytes).ok())
    }

    /// Reads `utf` in a named charset.
    #[cfg(feature = "charsets")]
    pub fn read_utf_in(&mut self, charset: super::Charset) -> Result<Option<Cow<'a, str>>, DecodeError> {
        text(self.read_data()?, charset.name(), |bytes| charset.decode(bytes))
    }

    /// Reads a `string`: UTF-8 behind a 2-byte size.
    #[inline]
    pub fn read_string(&mut self) -> Result<Option<&'a str>, DecodeError> {
        match self.read_u16()? {
            u16::MAX => Ok(None),
            size => utf8(Some(self.read_bytes(size.into())?)),
        }
    }

    /// Reads short `data`: bytes behind a 1-byte size.
    #[inline]
    pub fn read_short_data(&mut self) -> Result<Option<&'a [u8]>, DecodeError> {
        match self.read_u8()? {
            u8::MAX => Ok(None),
            size => self.read_bytes(size.into()).map(Some),
        }
    }

    /// Reads a short `string`: UTF-8 behind a 1-byte size.
    #[inline]
    pub fn read_short_string(&mut self) -> Result<Option<&'a str>, DecodeError> {
        utf8(self.read_short_data()?)
    }

    /// Reads the next `count` bytes as they are.
    #[inline]
    pub fn read_bytes(&mut self, count: usize) -> Result<&'a [u8], DecodeError> {
        self.unread.split_off(..count).ok_or_else(|| self.truncated(count))
    }

    /// Reads every remaining byte.
    #[inline]
    pub fn read_rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.unread)
    }

    /// Runs `read` one level deeper, failing past [`DEPTH_MAX`]. A hand-written decoder recurses through this.
    #[inline]
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, DecodeError>) -> Result<T, DecodeError> {
        if self.depth == DEPTH_MAX {
            return Err(DecodeErrorKind::TooDeep.into());
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    #[inline]
    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (array, after) = self.unread.split_first_chunk().ok_or_else(|| self.truncated(N))?;
        self.unread = after;
        Ok(*array)
    }

    /// The error for wanting `count` bytes, which must be more than remain.
    #[inline]
    pub(crate) fn truncated(&self, count: usize) -> DecodeError {
        DecodeErrorKind::Truncated(count - self.remaining()).into()
    }
}

#[inline]
fn utf8(bytes: Option<&[u8]>) -> Result<Option<&str>, DecodeError> {
    text(bytes, "UTF-8", |bytes| str::from_utf8(bytes).ok())
}

/// Passes a null through, and turns a failed conversion into an error that names the encoding.
#[inline]
fn text<'a, T>(
    bytes: Option<&'a [u8]>,
    encoding: &'static str,
    convert: impl FnOnce(&'a [u8]) -> Option<T>,
) -> Result<Option<T>, DecodeError> {
    bytes.map(|bytes| convert(bytes).ok_or_else(|| DecodeErrorKind::BadText(encoding).into())).transpose()
}
