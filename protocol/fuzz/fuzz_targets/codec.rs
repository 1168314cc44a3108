//! Reads derived messages that have every kind of field, and text in every charset.
//!
//! What is read can be written, and then reads the same. Text that is written comes back as it was.

#![no_main]

use mapbound_fuzz::bounded;
use mapbound_protocol::{Charset, Decode, Encode, Reader, Rest, decode, encode, from_fn};
use std::borrow::Cow;

/// Each family of the Encoding Standard.
const CHARSETS: [&str; 12] = [
    "UTF-8",
    "GBK",
    "gb18030",
    "Big5",
    "Shift_JIS",
    "EUC-JP",
    "ISO-2022-JP",
    "EUC-KR",
    "windows-1251",
    "windows-1252",
    "ISO-8859-8",
    "x-user-defined",
];

#[derive(Debug, Encode, Decode)]
enum Message<'a> {
    #[message(op = 1)]
    Values(Vec<Value<'a>>),
    #[message(op = 2, droppable)]
    Raw(Value<'a>, Rest<'a>),
}

#[derive(Debug, Encode, Decode)]
enum Value<'a> {
    #[message(tag = 0)]
    Nothing,
    #[message(tag = 1)]
    Small(bool, i8, u16, #[message(length)] u32),
    #[message(tag = 2)]
    Large(i32, u64, f32, f64),
    #[message(tag = 3)]
    Data(&'a [u8], Option<Vec<u8>>, #[message(short_data)] Option<Cow<'a, [u8]>>),
    #[message(tag = 4)]
    Utf(String, Option<Cow<'a, str>>),
    #[message(tag = 5)]
    Strings(#[message(string)] &'a str, #[message(short_string)] Option<String>),
    #[message(tag = 6)]
    Russian(#[message(charset = WINDOWS_1251)] Option<Cow<'a, str>>),
    #[message(tag = 7)]
    Korean(#[message(charset = EUC_KR)] String),
    #[message(tag = 8)]
    List(Vec<Self>),
    #[message(tag = 9)]
    Boxed(Box<Self>),
    #[message(tag = 10)]
    Pair(Box<[Self; 2]>),
    #[message(tag = 11)]
    Records(Vec<Record>, Vec<()>),
}

#[derive(Debug, Encode, Decode)]
#[message(tag = 1)]
struct Record {
    place: (i16, [u8; 2]),
    names: Vec<Option<String>>,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match input {
        [0, rest @ ..] => check_modified_utf8(rest),
        [1, name, rest @ ..] => check_charset(CHARSETS[usize::from(*name) % CHARSETS.len()], rest),
        [2, body @ ..] => check_message(body),
        _ => {}
    }
});

fn check_message(body: &[u8]) {
    // A byte may be a value in a list that has just doubled, and each level of lists reserves 1 KiB.
    let bytes_max = 66 * 1024 + 3 * size_of::<Value>() * body.len();
    let message = match bounded(bytes_max, || decode::<Message>(body)) {
        Ok(message) => message,
        Err(error) => return assert!(error.to_string().len() < 200, "an error holds none of the peer's text"),
    };
    let written = encode(&message).expect("what was read can be written");
    let again = decode::<Message>(&written).expect("what was written can be read");
    // They are compared as text and as bytes, since a NaN is not equal to itself.
    assert_eq!(format!("{again:?}"), format!("{message:?}"));
    assert!(written.len() <= body.len() && encode(again) == Ok(written));
    if let Message::Values(_) = message {
        assert!(decode::<Message>(&body[..body.len() - 1]).is_err());
        assert!(decode::<Message>(&[body, &[0]].concat()).is_err());
    }
}

/// Modified UTF-8 as Java defines it, one UTF-16 unit at a time.
fn java_bytes(text: &str) -> Vec<u8> {
    let low = |bits: u16| 0x80 | (bits & 0x3F) as u8;
    let bytes = |unit: u16| match unit {
        1..0x80 => vec![unit as u8],
        ..0x800 => vec![0xC0 | (unit >> 6) as u8, low(unit)],
        _ => vec![0xE0 | (unit >> 12) as u8, low(unit >> 6), low(unit)],
    };
    text.encode_utf16().flat_map(bytes).collect()
}

fn as_data(bytes: &[u8]) -> Vec<u8> {
    encode(bytes).expect("an input is shorter than the longest data")
}

fn check_modified_utf8(bytes: &[u8]) {
    if let Ok(text) = decode::<String>(&as_data(bytes)) {
        assert_eq!(java_bytes(&text), bytes);
    }
    let text = String::from_utf8_lossy(bytes);
    let written = as_data(&java_bytes(&text));
    assert_eq!((encode(&text).as_ref(), decode(&written)), (Ok(&written), Ok(text)));
}

fn check_charset(name: &str, bytes: &[u8]) {
    let (charset, data) = (Charset::named(name).expect("it is a charset"), as_data(bytes));
    let read = bounded(1024 + 8 * bytes.len(), || Reader::new(&data).read_utf_in(charset)).ok().flatten();
    let units: Vec<_> = bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).collect();
    for text in read.into_iter().chain([String::from_utf16_lossy(&units).into()]) {
        let write = || encode(from_fn(|out| out.write_utf_in(charset, Some(&text))));
        if let Ok(written) = bounded(1024 + 64 * text.len(), write) {
            assert_eq!(Reader::new(&written).read_utf_in(charset), Ok(Some(text)), "in {name}");
        }
    }
}
