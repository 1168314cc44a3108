//! What the Java vectors do not show: unsigned reads, bad input, borrowing and reserved slots.

use std::borrow::Cow;
use std::cell::Cell;

use mapbound_protocol::DecodeErrorKind::{BadLength, BadText, Null};
use mapbound_protocol::{DecodeError, EncodeError, Reader, decode, encode, encode_into, from_fn};

use crate::refusal;

#[test]
fn bytes_and_shorts_can_be_read_unsigned() {
    assert_eq!(decode(&[0xFF; 6]), Ok((-1i8, 255u8, -1i16, 65_535u16)));
}

#[test]
fn any_byte_but_zero_is_true() {
    assert_eq!(decode(&[0, 1, 2, 0xFF]), Ok([false, true, true, true]));
}

#[test]
fn a_length_cannot_begin_under_0x20() {
    for first in 0..0x20 {
        assert_eq!(Reader::new(&[first, 0, 0, 0]).read_length(), Err(BadLength(first).into()));
    }
}

#[test]
fn a_length_may_be_wider_than_it_needs() {
    assert_eq!(Reader::new(&[0x40, 5]).read_length(), Ok(5));
    assert_eq!(Reader::new(&[0x20, 0, 0, 5]).read_length(), Ok(5));
}

#[test]
fn malformed_text_is_refused() {
    let lone_surrogate = b"\x84\xED\xA0\xBD";
    let four_byte_emoji = b"\x85\xF0\x9F\x98\x80";
    for wire in [&lone_surrogate[..], four_byte_emoji, b"\x82\x00", b"\x82\xC3", b"\x83\xC1\x81"] {
        assert_eq!(refusal::<String>(wire), BadText("modified UTF-8"), "{wire:x?}");
    }
    assert_eq!(Reader::new(b"\x00\x02\xC0\x80").read_string(), Err(BadText("UTF-8").into()));
    assert_eq!(Reader::new(b"\x01\xFF").read_short_string(), Err(BadText("UTF-8").into()));
}

#[test]
fn null_is_refused_outside_an_option() {
    assert_eq!([refusal::<String>(&[0x80]), refusal::<&[u8]>(&[0x80]), refusal::<Vec<u8>>(&[0x80])], [Null; 3]);
}

#[test]
fn reads_borrow_from_the_body() {
    let body = encode(("café", &b"xy"[..])).unwrap();
    let (text, bytes): (Cow<str>, &[u8]) = decode(&body).unwrap();
    assert!(std::ptr::eq(text.as_bytes(), &body[1..6]));
    assert!(std::ptr::eq(bytes, &body[7..]));
}

#[test]
fn a_decode_error_is_one_pointer_wide() {
    assert_eq!(size_of::<Result<(), DecodeError>>(), size_of::<usize>());
}

#[test]
fn reserved_slots_are_filled_in_place_in_any_order() {
    let message = from_fn(|out| {
        let (byte, short, int) = (out.reserve::<i8>(), out.reserve::<u16>(), out.reserve::<i32>());
        out.write_u8(9);
        out.fill(int, out.position() as i32);
        out.fill(byte, -1);
        out.fill(short, 0x0102);
    });
    let mut out = vec![0xAA];
    encode_into(&mut out, message).unwrap();
    assert_eq!(out, [0xAA, 0xFF, 1, 2, 0, 0, 0, 8, 9]);
}

#[test]
fn a_value_that_does_not_fit_its_slot_is_an_error() {
    let another_size = from_fn(|out| {
        let slot = out.reserve::<&str>();
        out.fill(slot, "longer");
    });
    assert_eq!(encode(another_size), Err(EncodeError::BadSlot));

    let stray = Cell::new(None);
    encode(from_fn(|out| stray.set(Some(out.reserve::<i32>())))).unwrap();
    assert_eq!(encode(from_fn(|out| out.fill(stray.take().unwrap(), 1))), Err(EncodeError::BadSlot));
}
