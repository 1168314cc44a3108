//! Writes, to the working folder, the bindings of types that use every feature, and what Rust makes of them.
//!
//! `samples.tsv` has the bytes of the values that `bindings.test.js` spells out. `mutants.tsv` has damaged messages,
//! each with Rust's encoding of what it decodes to, or `error`.

use mapbound::protocol::schema::{Bindings, Shape};
use mapbound::protocol::{Decode, Describe, Encode, Rest, Writer, decode, encode};
use mapbound::{Name, Result};
use std::borrow::Cow;
use std::fs;
use std::sync::Arc;

#[derive(Encode, Describe)]
struct Numbers(bool, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, #[message(length)] u32);

/// A comment that holds */ and a
/// @param tag.
#[derive(Encode, Decode, Describe)]
struct Point {
    /// Eastwards.
    x: i16,
    y: i16,
}

#[derive(Encode, Decode, Describe)]
struct Page<T, const N: usize> {
    first: [T; N],
    others: Vec<T>,
}

#[derive(Encode, Decode, Describe)]
enum Tree {
    #[message(tag = 0)]
    Leaf,
    #[message(tag = 1)]
    Pair(Box<Tree>, Box<Tree>),
    #[message(tag = 255)]
    Forest(Forest),
}

#[derive(Encode, Decode, Describe)]
struct Forest(Vec<Tree>);

#[derive(Encode, Decode, Describe)]
#[message(tag = 9)]
struct Object;

#[derive(Encode, Decode, Describe)]
enum Message<'a> {
    #[message(op = 0)]
    Texts {
        utf: Cow<'a, str>,
        absent: Option<String>,
        #[message(string)]
        string: &'a str,
        #[message(short_string)]
        short: Option<&'a str>,
        list: Vec<Option<String>>,
    },
    #[message(op = 1, lane = 1)]
    Bytes {
        data: Vec<u8>,
        absent: Option<&'a [u8]>,
        #[message(short_data)]
        short: Cow<'a, [u8]>,
        fixed: [u8; 5],
        rest: Rest<'a>,
    },
    #[message(op = 2, droppable)]
    Point(Point),
    #[message(op = 3, unsequenced)]
    Pages { points: Page<Point, 1>, bytes: Page<u8, 2>, pairs: Page<(bool, String), 0> },
    #[message(op = 65535)]
    Odd { r#type: Tree, object: Object, nothing: () },
}

/// Its encoding is written by hand.
struct Colour(u32);

impl Encode for Colour {
    fn encode(&self, out: &mut Writer<'_>) {
        out.write_bytes(&self.0.to_be_bytes()[1..]);
    }
}

impl Describe for Colour {
    fn shape() -> Shape {
        <[u8; 3]>::shape()
    }
}

#[derive(Encode, Describe)]
#[message(op = 7, droppable)]
struct Sent<'a> {
    colour: Colour,
    name: Name,
    shared: Arc<Point>,
    slice: &'a [u16],
}

#[derive(Encode, Describe)]
struct Charsets<'a>(
    #[message(charset = UTF_8)] Option<&'a str>,
    #[message(charset = GBK)] &'a str,
    #[message(charset = GB18030)] &'a str,
    #[message(charset = BIG5)] &'a str,
    #[message(charset = SHIFT_JIS)] &'a str,
    #[message(charset = EUC_JP)] &'a str,
    #[message(charset = EUC_KR)] &'a str,
    #[message(charset = WINDOWS_1251)] &'a str,
    #[message(charset = WINDOWS_1252)] &'a str,
);

fn messages() -> [Message<'static>; 5] {
    let point = || Point { x: 3, y: -1 };
    let tree = Tree::Pair(Box::new(Tree::Leaf), Box::new(Tree::Forest(Forest(vec![Tree::Leaf]))));
    let list = vec![None, Some("é中".into())];
    [
        Message::Texts { utf: "a\0😀".into(), absent: None, string: "\u{feff}😀", short: Some(""), list },
        Message::Bytes { data: vec![1, 2], absent: None, short: vec![3].into(), fixed: [4; 5], rest: Rest(&[5, 6]) },
        Message::Point(point()),
        Message::Pages {
            points: Page { first: [point()], others: vec![point()] },
            bytes: Page { first: [1, 2], others: vec![3] },
            pairs: Page { first: [], others: vec![(true, "x".into())] },
        },
        Message::Odd { r#type: tree, object: Object, nothing: () },
    ]
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn sample(value: impl Encode) -> Result<String> {
    Ok(format!("{}\t{}\n", hex(&encode(&value)?), value.delivery().kind.is_droppable()))
}

/// Every cut of the body, and every change of one byte.
fn mutants(body: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let changes = (0..body.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte)));
    let changed = changes.map(|(at, byte)| [&body[..at], &[byte], &body[at + 1..]].concat());
    (0..body.len()).map(|size| body[..size].to_vec()).chain(changed)
}

fn main() -> Result {
    let bindings = Bindings::new().with::<Message>().with::<Numbers>().with::<Sent>().with::<Charsets>();
    fs::write("samples.js", bindings.javascript("mapbound")?)?;
    fs::write("samples.d.ts", bindings.typescript("mapbound")?)?;

    let mut samples = messages().iter().map(sample).collect::<Result<String>>()?;
    samples += &sample(Numbers(true, -128, 255, -2, 65535, i32::MIN, u32::MAX, i64::MIN, u64::MAX, 1.5, -0.1, 300))?;
    let shared = Arc::new(Point { x: 1, y: 2 });
    samples += &sample(Sent { colour: Colour(0x010203), name: Name::new("Ann")?, shared, slice: &[1, 2] })?;
    samples += &sample(Charsets(None, "a中文", "中ß😀", "中文", "日本ｱ", "日本ｱ", "한국", "Привет", "€é"))?;
    fs::write("samples.tsv", samples)?;

    let mut bodies = Vec::new();
    for message in messages() {
        bodies.extend(mutants(&encode(message)?));
    }
    // Trees on both sides of the limit on nesting.
    bodies.extend((60..70).map(|depth| [vec![255, 255], vec![1; depth], vec![0; depth + 1], vec![9]].concat()));
    let verdict = |body: &[u8]| Some(hex(&encode(decode::<Message>(body).ok()?).ok()?));
    let row = |body: &Vec<u8>| format!("{}\t{}\n", hex(body), verdict(body).unwrap_or("error".into()));
    Ok(fs::write("mutants.tsv", bodies.iter().map(row).collect::<String>())?)
}
