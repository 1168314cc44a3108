//! Each size, count and depth at its limit and one past it.

use std::fmt::Debug;

use mapbound_protocol::DecodeErrorKind::{EmptyElement, TooDeep, TooLong, Truncated};
use mapbound_protocol::{DATA_BYTES_MAX, DEPTH_MAX, LENGTH_MAX};
use mapbound_protocol::{Decode, Encode, EncodeError, Rest, decode, encode};

use crate::{assert_wire, refusal};

#[derive(Debug, PartialEq, Encode, Decode)]
struct Length(#[message(length)] u32);

#[derive(Debug, PartialEq, Encode, Decode)]
struct Text(#[message(string)] String);

#[derive(Debug, PartialEq, Encode, Decode)]
struct ShortText(#[message(short_string)] String);

#[derive(Debug, PartialEq, Encode, Decode)]
struct ShortData(#[message(short_data)] Vec<u8>);

#[track_caller]
fn assert_limit<T>(wire_type: &'static str, size_max: usize, of_size: impl Fn(usize) -> T)
where
    T: Encode + for<'a> Decode<'a> + PartialEq + Debug,
{
    assert_eq!(decode(&encode(of_size(size_max)).unwrap()), Ok(of_size(size_max)));
    let size = size_max + 1;
    assert_eq!(encode(of_size(size)), Err(EncodeError::TooLong { wire_type, size, size_max }));
}

#[test]
fn each_wire_type_holds_its_limit_and_no_more() {
    assert_limit("length", 0x1FFF_FFFF, |size| Length(size as u32));
    assert_limit("data", 409_600, |size| vec![1u8; size]);
    assert_limit("utf", 409_600, |size| "a".repeat(size));
    assert_limit("string", 65_534, |size| Text("a".repeat(size)));
    assert_limit("short string", 254, |size| ShortText("a".repeat(size)));
    assert_limit("short data", 254, |size| ShortData(vec![1; size]));
}

#[test]
fn the_limit_of_utf_counts_encoded_bytes() {
    assert_limit("utf", DATA_BYTES_MAX, |size| "\0".to_owned() + &"a".repeat(size - 2));
}

#[test]
fn data_over_the_limit_is_refused_even_when_it_is_all_there() {
    let size = DATA_BYTES_MAX + 1;
    let wire = encode((Length(size as u32 + 1), Rest(&vec![0; size]))).unwrap();
    assert_eq!(refusal::<&[u8]>(&wire), TooLong(size));
}

#[test]
fn a_count_beyond_the_bytes_present_is_refused_at_once() {
    let bomb = encode(Length(LENGTH_MAX)).unwrap();
    assert_eq!(refusal::<Vec<u64>>(&bomb), Truncated(LENGTH_MAX as usize));
    assert_eq!(refusal::<Vec<()>>(&bomb), Truncated(LENGTH_MAX as usize));
}

#[test]
fn memory_is_not_reserved_on_the_word_of_a_count() {
    #[derive(Debug, Decode)]
    #[message(tag = 1)]
    struct Wide(#[expect(dead_code, reason = "only its size matters")] [u64; 2048]);

    // Room for this many would be 256 GiB.
    let count = 1 << 24;
    let wire = encode((Length(count), Rest(&vec![0; count as usize]))).unwrap();
    assert_eq!(decode::<Vec<Wide>>(&wire).unwrap_err().to_string(), "Wide: unknown tag 0");
}

#[test]
fn a_list_of_elements_with_no_bytes_is_refused_both_ways() {
    assert_eq!(refusal::<(Vec<()>, Rest)>(&[0x82, 0, 0]), EmptyElement);
    assert_eq!(refusal::<(Vec<Box<[u8; 0]>>, Rest)>(&[0x82, 0, 0]), EmptyElement);
    assert_eq!(encode(vec![(); 2]), Err(EncodeError::EmptyElement));
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
enum Tree {
    #[message(tag = 0)]
    Leaf,
    #[message(tag = 1)]
    Boxed(Box<Tree>),
    #[message(tag = 2)]
    Listed(Vec<Tree>),
}

fn assert_depth_limit(wrap: fn(Tree) -> Tree, level: &[u8]) {
    let tree = |depth| (0..depth).fold(Tree::Leaf, |tree, _| wrap(tree));
    let wire = |depth| [level.repeat(depth), vec![0]].concat();
    let depth_max = usize::from(DEPTH_MAX);
    assert_wire(tree(depth_max), &wire(depth_max));
    assert_eq!(encode(tree(depth_max + 1)), Err(EncodeError::TooDeep));
    assert_eq!(refusal::<Tree>(&wire(depth_max + 1)), TooDeep);
    assert_eq!(refusal::<Tree>(&wire(1_000_000)), TooDeep);
}

#[test]
fn recursion_stops_at_the_same_depth_both_ways() {
    assert_depth_limit(|tree| Tree::Boxed(Box::new(tree)), &[1]);
    assert_depth_limit(|tree| Tree::Listed(vec![tree]), &[2, 0x81]);
}

#[test]
fn siblings_do_not_count_as_depth() {
    assert_wire(vec![Box::new(0i8); 100], &[&[0x80 + 100][..], &[0; 100]].concat());
}
