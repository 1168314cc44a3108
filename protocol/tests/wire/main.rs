//! Checks the wire format through the public API.

mod bindings;
#[cfg(feature = "charsets")]
mod charsets;
mod codec;
mod frames;
mod limits;
mod linda;
mod messages;
mod properties;

use std::fmt::Debug;

use mapbound_protocol::{Decode, DecodeErrorKind, Encode, decode, encode};

/// Checks that `value` is written as `wire`, and that `wire` is read as `value`.
#[track_caller]
fn assert_wire<'a, T: Encode + Decode<'a> + PartialEq + Debug>(value: T, wire: &'a [u8]) {
    assert_eq!(encode(&value).as_deref(), Ok(wire));
    assert_eq!(decode(wire), Ok(value));
}

/// Why `wire` is not a `T`.
#[track_caller]
fn refusal<'a, T: Decode<'a> + Debug>(wire: &'a [u8]) -> DecodeErrorKind {
    decode::<T>(wire).unwrap_err().kind()
}
