//! Encodes booleans and numbers.

use super::FromNullable;
use crate::{Decode, DecodeError, Encode, Reader, Writer};

macro_rules! scalars {
    ($($scalar:ty: $write:ident, $read:ident;)*) => {$(
        impl Encode for $scalar {
            #[inline]
            fn encode(&self, out: &mut Writer<'_>) {
                out.$write(*self);
            }
        }

        impl Decode<'_> for $scalar {
            #[inline]
            fn decode(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
                input.$read()
            }
        }
    )*};
}

scalars! {
    bool: write_bool, read_bool;
    i8: write_i8, read_i8;
    i16: write_i16, read_i16;
    u16: write_u16, read_u16;
    i32: write_i32, read_i32;
    u32: write_u32, read_u32;
    i64: write_i64, read_i64;
    u64: write_u64, read_u64;
    f32: write_f32, read_f32;
    f64: write_f64, read_f64;
}

// A list of `u8` is `data` rather than a counted list, so that `Vec<u8>` and `&[u8]` agree on the wire.
impl Encode for u8 {
    #[inline]
    fn encode(&self, out: &mut Writer<'_>) {
        out.write_u8(*self);
    }

    #[inline]
    fn encode_list(list: &[u8], out: &mut Writer<'_>) {
        out.write_data(Some(list));
    }
}

impl Decode<'_> for u8 {
    #[inline]
    fn decode(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.read_u8()
    }

    #[inline]
    fn decode_list(input: &mut Reader<'_>) -> Result<Vec<u8>, DecodeError> {
        Vec::from_nullable(input.read_data()?)
    }
}
