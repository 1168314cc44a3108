//! Text in a named charset.

use std::borrow::Cow;

use mapbound_protocol::{Charset, Decode, DecodeErrorKind, Encode, EncodeError, encode, from_fn};

use crate::{assert_wire, refusal};

#[derive(Debug, PartialEq, Encode, Decode)]
struct Chinese<'a>(#[message(charset = GBK)] Option<Cow<'a, str>>);

#[derive(Debug, PartialEq, Encode, Decode)]
struct Plain(#[message(charset = UTF_8)] String);

#[test]
fn a_field_can_choose_its_charset() {
    assert_wire(Chinese(Some("中文".into())), &[0x85, 0xD6, 0xD0, 0xCE, 0xC4]);
    assert_wire(Chinese(None), &[0x80]);
}

#[test]
fn a_byte_order_mark_is_ordinary_text() {
    assert_wire(Plain("\u{FEFF}a".into()), b"\x85\xEF\xBB\xBFa");
}

#[test]
fn no_character_is_substituted_in_either_direction() {
    assert_eq!(encode(Chinese(Some("😀".into()))), Err(EncodeError::Unmappable("GBK")));
    assert_eq!(refusal::<Chinese>(&[0x82, 0xD6]), DecodeErrorKind::BadText("GBK"));
}

#[test]
fn no_character_is_written_as_a_look_alike() {
    let cases = [("Shift_JIS", "¥100"), ("EUC-JP", "‾"), ("EUC-JP", "−1"), ("ISO-2022-JP", "ｺ"), ("GBK", "\u{E78D}")];
    for (name, text) in cases {
        let written = encode(from_fn(|out| out.write_utf_in(Charset::named(name).unwrap(), Some(text))));
        assert_eq!(written, Err(EncodeError::Unmappable(name)), "{text}");
    }
}

#[test]
fn a_name_never_yields_a_different_charset() {
    assert_eq!(Charset::named("shift_jis"), Some(Charset::SHIFT_JIS));
    assert_eq!(Charset::named("koi8-r").map(Charset::name), Some("KOI8-R"));
    for name in ["ISO-8859-1", "US-ASCII", "UTF-16BE", "replacement", "Klingon", ""] {
        assert_eq!(Charset::named(name), None, "{name}");
    }
}
