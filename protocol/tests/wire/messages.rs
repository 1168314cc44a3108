//! The bytes, deliveries and errors of derived messages.

use std::borrow::Cow;
use std::sync::Arc;

use mapbound_protocol::{Decode, DecodeError, Delivery, Encode, Kind, Lane, Reader, Rest, decode, encode};

use crate::assert_wire;

#[derive(Debug, PartialEq, Encode, Decode)]
struct Point {
    x: i16,
    y: i16,
}

#[derive(Debug, PartialEq, Encode, Decode)]
enum Target {
    #[message(tag = 0)]
    Nobody,
    #[message(tag = 255)]
    Ground(Point),
}

#[derive(Debug, PartialEq, Encode, Decode)]
enum Request<'a> {
    #[message(op = 1)]
    Login { map: i32, name: Cow<'a, str>, password: Option<String> },
    #[message(op = 3, droppable)]
    Emote(Rest<'a>),
    #[message(op = 9, lane = 2)]
    Cast { target: Target },
    #[message(op = 0xFFFF)]
    #[message(lane = 7, droppable)]
    Ping,
}

#[derive(Debug, PartialEq, Encode, Decode)]
#[message(op = 107, lane = 1)]
struct Gold(i64);

#[derive(Debug, PartialEq, Encode, Decode)]
#[message(op = 7)]
struct Purse;

#[test]
fn a_struct_is_its_opcode_then_its_fields() {
    assert_wire(Point { x: 1, y: -1 }, &[0, 1, 0xFF, 0xFF]);
    assert_wire(Gold(5), &[0, 107, 0, 0, 0, 0, 0, 0, 0, 5]);
    assert_wire(Purse, &[0, 7]);
}

#[test]
fn a_variant_is_its_opcode_or_tag_then_its_fields() {
    assert_wire(Request::Login { map: 2, name: "A".into(), password: None }, b"\0\x01\0\0\0\x02\x82A\x80");
    assert_wire(Request::Emote(Rest(b"\0\xFF")), b"\0\x03\0\xFF");
    assert_wire(Request::Emote(Rest(b"")), b"\0\x03");
    assert_wire(Request::Cast { target: Target::Nobody }, &[0, 9, 0]);
    assert_wire(Request::Cast { target: Target::Ground(Point { x: 1, y: 2 }) }, &[0, 9, 255, 0, 1, 0, 2]);
    assert_wire(Request::Ping, &[0xFF, 0xFF]);
}

#[test]
fn lists_are_counted_but_arrays_and_tuples_are_not() {
    assert_wire(vec![1u16, 2], &[0x82, 0, 1, 0, 2]);
    assert_wire([1u8, 2], &[1, 2]);
    assert_wire((1u8, (true, Box::new(3i16)), ()), &[1, 1, 0, 3]);
    assert_eq!(encode(&[1u16, 2][..]), encode(vec![1u16, 2]));
}

#[test]
fn every_holder_of_bytes_is_data() {
    let (bytes, wire) = (&[1u8, 2][..], &[0x83, 1, 2]);
    assert_wire(bytes, wire);
    assert_wire(bytes.to_vec(), wire);
    assert_wire(Cow::Borrowed(bytes), wire);
    assert_wire(Some(bytes), wire);
    assert_wire(Some(bytes.to_vec()), wire);
    assert_wire(Some(Cow::Borrowed(bytes)), wire);
    assert_wire(None::<Vec<u8>>, &[0x80]);
    assert_eq!(encode(Arc::<[u8]>::from(bytes)).unwrap(), wire);
}

#[test]
fn every_holder_of_text_is_utf() {
    let (text, wire) = ("\0", &[0x83, 0xC0, 0x80]);
    assert_wire(text.to_owned(), wire);
    assert_wire(Cow::Borrowed(text), wire);
    assert_wire(Some(text.to_owned()), wire);
    assert_wire(Some(Cow::Borrowed(text)), wire);
    assert_wire(None::<String>, &[0x80]);
    assert_eq!(encode((text, Some(text), Arc::<str>::from(text))).unwrap(), wire.repeat(3));
}

#[test]
fn a_field_can_choose_its_wire_type() {
    #[derive(Debug, PartialEq, Encode, Decode)]
    struct Chosen<'a>(
        #[message(string)] &'a str,
        #[message(short_string)] Option<Cow<'a, str>>,
        #[message(short_data)] Option<&'a [u8]>,
        #[message(length)] u32,
    );

    assert_wire(Chosen("\0", Some("b".into()), Some(b"cd"), 128), b"\0\x01\0\x01b\x02cd\x40\x80");
    assert_wire(Chosen("", None, None, 0), b"\0\0\xFF\xFF\x80");
}

#[test]
fn generics_and_lifetimes_carry_through() {
    #[derive(Debug, PartialEq, Encode, Decode)]
    #[message(op = 1)]
    struct Page<'a, 'b: 'a, T: Clone, U = u8, const N: usize = 2>
    where
        U: Copy,
    {
        items: Vec<T>,
        marks: [U; N],
        key: &'a [u8],
        tail: Rest<'b>,
    }

    let page: Page<u8> = Page { items: vec![5], marks: [6, 7], key: b"k", tail: Rest(b"t") };
    assert_wire(page, b"\0\x01\x82\x05\x06\x07\x82kt");
}

#[test]
fn a_games_own_names_do_not_disturb_derived_code() {
    #[derive(Debug, PartialEq, Encode, Decode)]
    struct Rest(u8);

    #[derive(Debug, PartialEq, Encode, Decode)]
    #[message(crate = mapbound_protocol)]
    struct Result {
        r#type: Rest,
        out: u8,
        input: u8,
    }

    assert_wire(Result { r#type: Rest(1), out: 2, input: 3 }, &[1, 2, 3]);
    assert_eq!(decode::<Result>(&[]).unwrap_err().to_string().split(':').next(), Some("Result.type"));
}

#[test]
fn delivery_is_as_declared() {
    assert_eq!(Purse.delivery(), Delivery::RELIABLE);
    assert_eq!(Gold(0).delivery(), Delivery { lane: Lane(1), kind: Kind::Reliable });
    assert_eq!(Request::Emote(Rest(b"")).delivery(), Delivery::DROPPABLE);
    assert_eq!(Request::Ping.delivery(), Delivery { lane: Lane(7), kind: Kind::Droppable });
}

#[test]
fn an_unsequenced_message_is_droppable_and_keeps_its_lane() {
    #[derive(Encode)]
    #[message(op = 1, lane = 3, unsequenced)]
    struct Spark;

    assert_eq!(Spark.delivery(), Delivery { lane: Lane(3), kind: Kind::Unsequenced });
    assert!(Spark.delivery().kind.is_droppable());
}

#[test]
fn delivery_survives_references_and_boxes() {
    let boxed: Box<dyn Encode> = Box::new(&Request::Ping);
    assert_eq!(boxed.delivery(), Request::Ping.delivery());
    assert_eq!(encode(boxed), encode(Request::Ping));
}

#[test]
fn one_send_can_override_delivery_without_changing_the_bytes() {
    let message = Gold(5).with_delivery(Delivery::DROPPABLE);
    assert_eq!(message.delivery(), Delivery::DROPPABLE);
    assert_eq!(encode(message), encode(Gold(5)));
}

#[test]
fn errors_name_the_place_and_the_cause_but_not_the_peers_text() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "Request: the message ends early: wanted 2 more bytes"),
        (b"\0\x63", "Request: unknown opcode 99"),
        (b"\xFF\xFFabc", "3 trailing bytes after the last field"),
        (b"\0\x01\0\0\0\0\x80", "Request::Login.name: null where a value is required"),
        (b"\0\x01\0\0\0\0\x88secret\xFF", "Request::Login.name: the text is not valid modified UTF-8"),
        (b"\0\x09\x01", "Request::Cast.target: Target: unknown tag 1"),
        (b"\0\x09\xFF\0\0\0", "Request::Cast.target: Point.y: the message ends early: wanted 1 more byte"),
    ];
    for (wire, text) in cases {
        assert_eq!(decode::<Request>(wire).unwrap_err().to_string(), text);
    }
    assert_eq!(decode::<Purse>(&[0, 8]).unwrap_err().to_string(), "Purse: unknown opcode 8");
}

#[test]
fn a_hand_written_decoder_can_refuse_a_value() {
    #[derive(Debug, PartialEq)]
    struct Even(u8);

    impl Decode<'_> for Even {
        fn decode(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
            Some(input.read::<u8>()?).filter(|n| n % 2 == 0).map(Even).ok_or_else(|| DecodeError::invalid("odd"))
        }
    }

    #[derive(Debug, PartialEq, Decode)]
    struct Pair(Even, Even);

    assert_eq!(decode(&[2, 4]), Ok(Pair(Even(2), Even(4))));
    assert_eq!(decode::<Pair>(&[2, 3]).unwrap_err().to_string(), "Pair.1: odd");
}
