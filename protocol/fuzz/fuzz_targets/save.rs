//! Reads saves: ones that were just written, damaged ones, and arbitrary bytes. Shards also talk in this format.
//!
//! A value comes back as it was. Whatever loads can be saved again, and then loads the same.

#![no_main]

use libfuzzer_sys::arbitrary::{self, Arbitrary, Result, Unstructured};
use mapbound_fuzz::{bounded, some_bytes};
use mapbound_protocol::{Encode, Rest, encode, frame};
use mapbound_scene::host::{Encoded, Pass, Place, Snapshot};
use mapbound_scene::{Name, Recipient, Save, Saved, TravelError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

macro_rules! kept {
    ($($item:item)*) => {$(#[derive(Debug, Arbitrary, Serialize, Deserialize)] $item)*};
}

kept! {
    enum Value {
        Unit,
        Small(bool, u8, i16, char),
        Large(u64, i64, f32, f64),
        Huge(u128, i128),
        Text(String, std::ffi::CString),
        Maybe(Option<Option<()>>, Option<Box<Value>>),
        List(Vec<Value>),
        Map(BTreeMap<(u8, Option<bool>), Value>),
        Hero { a: u8, stats: Stats, #[serde(default)] bag: Vec<Value> },
        Flat(Flat),
        Tagged(Inner, Beside),
        Bare(Bare),
    }
    struct Stats { hits: i32, title: Wrapped, rest: Duration, at: [i8; 2], seen: BTreeMap<String, u8> }
    struct Wrapped(Option<String>);
    struct Point { x: i8, y: Option<u8> }
    struct Flat { id: u8, #[serde(flatten)] point: Point }
    #[serde(tag = "t")] enum Inner { A, B(Point), C { list: Vec<Vec<u8>> } }
    #[serde(tag = "t", content = "c")] enum Beside { A, B(u8, u8), C { point: Point } }
    #[serde(untagged)] enum Bare { Number(i64), Text(String), Point(Point), Unit }
}

impl Save for Value {}

/// The parts of messages between shards, and of tickets, that check what they read.
#[derive(Serialize, Deserialize)]
enum Part {
    A(Encoded),
    B(Name),
    C(Recipient),
    D(Place, Option<Pass>),
    E(TravelError),
    F(Saved<Value>),
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| play(&mut Unstructured::new(input)).unwrap_or_default());

fn play(input: &mut Unstructured) -> Result<()> {
    let mut bytes = match input.int_in_range(0..=3u8)? {
        0 => return input.bytes(input.len()).map(check),
        1 => write(&Part::A(Encoded::from_frame(b"\0\0\0\x02hi"))),
        2 => write(&Part::F(Saved::new(input.arbitrary()?))),
        _ => write_and_load(&input.arbitrary()?),
    }
    .unwrap_or_default();
    for _ in 0..input.int_in_range(0..=4)? {
        let start = input.int_in_range(0..=bytes.len())?;
        let end = bytes.len().min(start + input.int_in_range(0..=15)?);
        bytes.splice(start..end, some_bytes(input, 15)?.repeat(*input.choose(&[1, 1, 1, 2, 100, 300])?));
    }
    check(&bytes);
    Ok(())
}

/// A value may be too deep to be written, and nothing else may be refused.
fn write<T: Serialize + DeserializeOwned>(value: &T) -> Option<Vec<u8>> {
    let written = Snapshot::encode(1, value, usize::MAX);
    let written = written.inspect_err(|error| assert!(error.to_string().contains("levels deep"), "{error:#}"));
    written.ok().map(|snapshot| snapshot.bytes.into())
}

fn snapshot(bytes: &[u8]) -> Snapshot {
    Snapshot { version: 1, bytes: bytes.to_vec().into() }
}

fn write_and_load(value: &Value) -> Option<Vec<u8>> {
    let written = write(value)?;
    let again = Saved::<Value>::load(&snapshot(&written)).expect("what was saved can be loaded");
    // They are compared as text and as bytes, since a NaN is not equal to itself.
    assert_eq!(format!("{:?}", *again), format!("{value:?}"));
    assert_eq!(write(&*again).as_ref(), Some(&written));
    Some(written)
}

fn check(bytes: &[u8]) {
    // A byte may be a value in a list that has just doubled.
    let (bytes_max, stored) = (64 * 1024 + 4 * size_of::<Value>() * bytes.len(), snapshot(bytes));
    let (whole, lenient, part) =
        bounded(bytes_max, || (Saved::<Value>::load(&stored), stored.decode::<Value>(), stored.decode::<Part>()));
    if let Ok(whole) = whole {
        assert_eq!(write(&*whole), write(lenient.as_ref().expect("what loads can also be migrated")));
    }
    lenient.iter().for_each(|value| _ = write_and_load(value));
    part.iter().for_each(check_part);
}

fn check_part(part: &Part) {
    let Some(written) = write(part) else { return };
    assert_eq!(write(&snapshot(&written).decode::<Part>().expect("what was written can be read")), Some(written));
    if let Part::A(message) = part {
        // It goes to a client as it is, so it must be one message.
        let (body, mut framed) = (encode(message).expect("it has been encoded"), Vec::new());
        frame::write(&mut framed, Rest(&body).with_delivery(message.delivery())).expect("a message is not empty");
        assert_eq!(framed.len(), message.size());
    }
}
