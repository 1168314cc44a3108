//! A save with every kind of serde value. The fixture holds it, so it never changes.

use mapbound::Save;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::net::IpAddr;

#[derive(Debug, Serialize, Deserialize)]
pub struct Everything {
    integers: (u8, i8, u64, i64, u128, i128),
    floats: (Exact, Exact, Exact, Exact, f32, f32, f64),
    text: (char, String, CString, IpAddr),
    nothings: ((), Unit, Option<()>, [Option<Option<bool>>; 3]),
    keys: Keys,
    enums: (Vec<External>, Internal, Adjacent, Vec<Untagged>),
    #[serde(flatten)]
    spot: Spot,
}

impl Save for Everything {}

type Keys = (BTreeMap<i32, u8>, BTreeMap<(u8, char), u8>, BTreeMap<Spot, u8>, BTreeMap<String, u8>);

/// It shows its bits.
#[derive(Serialize, Deserialize)]
struct Exact(f64);

impl std::fmt::Debug for Exact {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:016x}", self.0.to_bits())
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Unit;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Spot {
    x: i16,
}

#[derive(Debug, Serialize, Deserialize)]
enum External {
    Unit,
    Newtype(u8),
    Tuple(u8, u8),
    Struct { x: u8 },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Internal {
    Sword { edge: u8 },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", content = "of")]
enum Adjacent {
    Coins(u8),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Whole(i64),
    Real(f64),
    Spot(Spot),
}

pub fn everything() -> Everything {
    let nan = Exact(f64::from_bits(0xFFF0_0000_0000_0123));
    let externals = vec![External::Unit, External::Newtype(1), External::Tuple(2, 3), External::Struct { x: 4 }];
    let untagged = vec![Untagged::Whole(1), Untagged::Real(1.0), Untagged::Spot(Spot { x: 1 })];
    Everything {
        integers: (255, -128, u64::MAX, i64::MIN, u128::MAX, i128::MIN),
        floats: (nan, Exact(-0.0), Exact(f64::INFINITY), Exact(5e-324), 0.1, f32::NAN, 0.1 + 0.2),
        text: ('😀', "\"é\0\n".into(), c"\xFF\x01".into(), [192, 0, 2, 1].into()),
        nothings: ((), Unit, Some(()), [None, Some(None), Some(Some(false))]),
        keys: ([(-1, 1)].into(), [((1, 'a'), 2)].into(), [(Spot { x: 1 }, 3)].into(), [("$map".into(), 4)].into()),
        enums: (externals, Internal::Sword { edge: 5 }, Adjacent::Coins(6), untagged),
        spot: Spot { x: -7 },
    }
}
