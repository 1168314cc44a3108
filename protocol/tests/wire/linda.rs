//! Linda packets: the bytes that outside clients rely on, round trips and damaged input.

use std::time::Duration;

use mapbound_protocol::linda::{Op, Packet, Put, Verb};
use mapbound_protocol::{encode, frame};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

const MODES: &[u8] = b"oOPirwIRWTCSkaNe";

/// A packet for id 0x0102 with sequence number 0x03040506.
fn wire(mode: u8, data: &[u8]) -> Vec<u8> {
    [&[mode, 1, 2, 3, 4, 5, 6][..], &(data.len() as u32).to_be_bytes(), &[0], data].concat()
}

fn packet(op: Op) -> Packet {
    Packet { id: 0x0102, seq: 0x0304_0506, op }
}

fn every_op(text: &str, time: Option<Duration>) -> Vec<Op<'_>> {
    let data = text.as_bytes();
    let outs = [false, true].map(|replace| Op::Out(Put { replace, lifetime: time }, data));
    let asks = [Verb::Take, Verb::Read, Verb::ReadNext].map(|verb| Op::Ask(verb, time));
    let rest = [Op::Watch, Op::Cancel, Op::Sync, Op::Secret(data), Op::Tuple(data), Op::Nothing, Op::Error(text)];
    [&outs[..], &asks, &rest].concat()
}

/// Whatever is accepted can be sent on, and then reads back the same. A refusal names the request if it can.
fn assert_refused_or_stable(body: &[u8]) {
    match Packet::parse(body) {
        Ok(packet) => assert_eq!(Packet::parse(&encode(packet).unwrap()), Ok(packet)),
        Err(error) => {
            let names = if body.len() < 12 { &[0; 6] } else { &body[1..7] };
            assert_eq!(encode((error.id, error.seq)).unwrap(), names, "{error}");
        }
    }
}

#[test]
fn a_frame_is_a_length_a_header_and_the_data() {
    let mut bytes = Vec::new();
    frame::write(&mut bytes, packet(Op::Out(Put::default(), b"hi"))).unwrap();
    assert_eq!(bytes, b"\0\0\0\x0eo\x01\x02\x03\x04\x05\x06\0\0\0\x02\0hi");
}

#[test]
fn every_mode_has_its_exact_bytes() {
    let time = Some(Duration::from_millis(0x0A0B));
    let modes: [(u8, &[u8], Op); 17] = [
        (b'o', b"\0\xff", Op::Out(Put::default(), b"\0\xff")),
        (b'i', b"", Op::Ask(Verb::Take, None)),
        (b'r', b"", Op::Ask(Verb::Read, None)),
        (b'w', b"", Op::Ask(Verb::ReadNext, None)),
        (b'a', b"\0\xff", Op::Tuple(b"\0\xff")),
        (b'e', b"caf\xc3\xa9", Op::Error("café")),
        (b'k', b"\0\xff", Op::Secret(b"\0\xff")),
        (b'O', b"\0\0\x0a\x0bx", Op::Out(Put { replace: false, lifetime: time }, b"x")),
        (b'P', b"\0\0\x0a\x0bx", Op::Out(Put { replace: true, lifetime: time }, b"x")),
        (b'P', b"\xff\xff\xff\xffx", Op::Out(Put { replace: true, lifetime: None }, b"x")),
        (b'I', b"\0\0\0\0", Op::Ask(Verb::Take, Some(Duration::ZERO))),
        (b'R', b"\0\0\x0a\x0b", Op::Ask(Verb::Read, time)),
        (b'W', b"\0\0\x0a\x0b", Op::Ask(Verb::ReadNext, time)),
        (b'T', b"", Op::Watch),
        (b'C', b"", Op::Cancel),
        (b'S', b"", Op::Sync),
        (b'N', b"", Op::Nothing),
    ];
    for (mode, data, op) in modes {
        assert_eq!(encode(packet(op)), Ok(wire(mode, data)));
        assert_eq!(Packet::parse(&wire(mode, data)), Ok(packet(op)));
    }
}

#[test]
fn a_time_is_never_shortened() {
    let longest = Duration::from_millis(u64::from(u32::MAX) - 1);
    for (given, read) in [
        (Duration::from_nanos(1), Some(Duration::from_millis(1))),
        (longest, Some(longest)),
        (longest + Duration::from_nanos(1), None),
        (Duration::from_secs(60 * 86_400), None),
        (Duration::MAX, None),
    ] {
        let bytes = encode(packet(Op::Ask(Verb::Take, Some(given)))).unwrap();
        assert_eq!(Packet::parse(&bytes), Ok(packet(Op::Ask(Verb::Take, read))));
    }
}

#[test]
fn a_malformed_packet_is_refused_with_its_cause() {
    for (body, words) in [
        (&wire(b'o', b"")[..11], "11 bytes is shorter"),
        (&wire(b'o', b"abc")[..14], "length of 3, but 2"),
        (b"o\0\0\0\0\0\0\0\0\0\0\x01", "last byte is 1"),
        (&wire(0, b""), "no mode '\\x00'"),
        (&wire(b'i', b"x"), "no data"),
        (&wire(b'I', b"12345"), "4-byte timeout"),
        (&wire(b'P', b"123"), "4-byte lifetime"),
        (&wire(b'e', b"\xff"), "UTF-8"),
    ] {
        let error = Packet::parse(body).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::properties::config())]

    #[test]
    fn every_packet_survives_a_round_trip(id: u16, seq: u32, text: String, millis in option::of(0..u32::MAX)) {
        for op in every_op(&text, millis.map(|millis| Duration::from_millis(millis.into()))) {
            let bytes = encode(Packet { id, seq, op }).unwrap();
            prop_assert_eq!(Packet::parse(&bytes), Ok(Packet { id, seq, op }));
            prop_assert!((0..bytes.len()).all(|cut| Packet::parse(&bytes[..cut]).is_err()));
        }
    }

    #[test]
    fn arbitrary_bytes_never_panic(bytes in vec(any::<u8>(), 0..24)) {
        assert_refused_or_stable(&bytes);
        for mode in 0..=u8::MAX {
            let body = wire(mode, &bytes);
            assert_refused_or_stable(&body);
            prop_assert!(MODES.contains(&mode) || Packet::parse(&body).is_err());
        }
    }

    #[test]
    fn damaged_packets_never_panic(
        mode in select(MODES),
        data in vec(any::<u8>(), 0..6),
        damage in vec(any::<(Index, u8)>(), 1..4),
    ) {
        let mut body = wire(mode, &data);
        for (position, byte) in damage {
            *position.get_mut(&mut body) = byte;
            assert_refused_or_stable(&body);
        }
    }
}
