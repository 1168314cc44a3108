//! Round trips, damaged input and split streams, from a fixed seed. `PROPTEST_RNG_SEED` picks another.

use mapbound_protocol::{Decode, DecodeErrorKind, Encode, Rest, decode, encode, frame};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

/// Holds every wire type but `Rest`, so no strict prefix of its encoding is valid.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
enum Value {
    #[message(tag = 0)]
    Whole(bool, i8, u16, [i32; 2], u64),
    #[message(tag = 1)]
    Real(f32, f64),
    #[message(tag = 2)]
    Length(#[message(length)] u32),
    #[message(tag = 3)]
    Data(Option<Vec<u8>>),
    #[message(tag = 4)]
    Utf(Option<String>),
    #[message(tag = 5)]
    String(#[message(string)] Option<String>),
    #[message(tag = 6)]
    ShortData(#[message(short_data)] Option<Vec<u8>>),
    #[message(tag = 7)]
    ShortString(#[message(short_string)] Option<String>),
    #[message(tag = 8)]
    List(Vec<Value>),
    #[message(tag = 9)]
    Boxed(Box<Value>),
}

fn values() -> impl Strategy<Value = Value> {
    let text = || option::of(vec(any::<char>(), 0..60).prop_map(String::from_iter));
    let bytes = || option::of(vec(any::<u8>(), 0..255));
    let leaves = prop_oneof![
        any::<(bool, i8, u16, [i32; 2], u64)>().prop_map(|(a, b, c, d, e)| Value::Whole(a, b, c, d, e)),
        (-1e30f32..1e30, -1e300..1e300).prop_map(|(float, double)| Value::Real(float, double)),
        (any::<u32>(), 3..32u32).prop_map(|(bits, shift)| Value::Length(bits >> shift)),
        bytes().prop_map(Value::Data),
        text().prop_map(Value::Utf),
        text().prop_map(Value::String),
        bytes().prop_map(Value::ShortData),
        text().prop_map(Value::ShortString),
    ];
    leaves.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![vec(inner.clone(), 0..5).prop_map(Value::List), inner.prop_map(Box::new).prop_map(Value::Boxed)]
    })
}

pub(crate) fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// Whatever is accepted must be a value that can be sent on, and that then reads back the same.
fn assert_refused_or_stable(wire: &[u8]) {
    if let Ok((value, _)) = decode::<(Value, Rest)>(wire) {
        let canonical = encode(value).unwrap();
        assert_eq!(encode(decode::<Value>(&canonical).unwrap()), Ok(canonical));
    }
}

/// The bodies that a receiver finds when the stream arrives in these pieces.
fn receive<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Vec<u8>> {
    let (mut held, mut bodies) = (Vec::new(), Vec::new());
    for piece in pieces {
        held.extend_from_slice(piece);
        while let Some((body, after)) = frame::split(&held, 40).unwrap() {
            bodies.push(body.to_vec());
            held = after.to_vec();
        }
    }
    assert!(held.is_empty());
    bodies
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_value_survives_a_round_trip(value in values()) {
        prop_assert_eq!(decode(&encode(&value).unwrap()), Ok(value));
    }

    #[test]
    fn a_message_cut_at_any_byte_wants_no_more_than_was_cut(value in values()) {
        let wire = encode(value).unwrap();
        for cut in 0..wire.len() {
            let kind = decode::<Value>(&wire[..cut]).unwrap_err().kind();
            let missing = wire.len() - cut;
            prop_assert!(matches!(kind, DecodeErrorKind::Truncated(n) if (1..=missing).contains(&n)), "{kind}");
        }
    }

    #[test]
    fn arbitrary_bytes_never_panic(bytes in vec(any::<u8>(), 0..300)) {
        for tag in 0..=10 {
            assert_refused_or_stable(&[&[tag][..], &bytes].concat());
        }
    }

    #[test]
    fn damaged_messages_never_panic(value in values(), damage in vec(any::<(Index, u8)>(), 1..8)) {
        let mut wire = encode(value).unwrap();
        for (position, byte) in damage {
            *position.get_mut(&mut wire) = byte;
            assert_refused_or_stable(&wire);
        }
    }

    #[test]
    fn frames_survive_a_split_at_every_byte(bodies in vec(vec(any::<u8>(), 0..=40), 1..6)) {
        let mut stream = Vec::new();
        for body in &bodies {
            if body.is_empty() {
                stream.extend(frame::KEEP_ALIVE);
            } else {
                frame::write(&mut stream, Rest(body)).unwrap();
            }
        }
        prop_assert_eq!(&receive(stream.chunks(1)), &bodies);
        for cut in 0..=stream.len() {
            prop_assert_eq!(&receive([&stream[..cut], &stream[cut..]]), &bodies);
        }
    }
}
