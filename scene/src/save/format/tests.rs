use super::*;
use crate::Name;
use serde::Deserialize;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::net::IpAddr;
use std::time::Duration;

trait Kept: Serialize + DeserializeOwned + Debug + PartialEq {}
impl<T: Serialize + DeserializeOwned + Debug + PartialEq> Kept for T {}

macro_rules! kept {
    ($($item:item)*) => {$(#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)] $item)*};
}

kept! {
    struct Unit;
    struct Wrapped(Option<()>);
    struct Old { a: u8 }
    struct Wide { a: u8, b: u8 }
    struct Flat<T> { id: u8, #[serde(flatten)] rest: T }
    enum Plain { Unit, New(Option<()>), Pair(u8, i8), Fields { a: u8 } }
    #[serde(tag = "t")] enum Inner<T> { Unit, New(T) }
    #[serde(tag = "t", content = "c")] enum Beside { Unit, Pair(u8, u8), Fields { a: u8 } }
    #[serde(untagged)] enum Bare { Number(i64), Address(IpAddr), Fields { a: Option<Option<u8>>, b: Plain }, Unit }
    struct Chain(Option<Box<Chain>>);
    enum Tree { Leaf, Branch { below: Vec<Tree> } }
}

fn read_as<T: Kept>(value: &impl Kept) -> Result<T, String> {
    decode_whole(&encode(value).unwrap()).map_err(|error| format!("{error:#}"))
}

#[track_caller]
fn comes_back<T: Kept>(value: T) {
    assert_eq!(read_as(&value), Ok(value));
}

#[track_caller]
fn is_refused<T: Kept>(value: impl Kept, words: &str) {
    let error = read_as::<T>(&value).unwrap_err();
    assert!(error.contains(words), "{error}");
}

#[test]
fn every_kind_of_value_comes_back() {
    for shift in 0..128 {
        comes_back((
            u128::MAX >> shift,
            1_u128 << shift,
            i128::MIN >> shift,
            (i128::MIN >> shift) ^ 1,
            i128::MAX >> shift,
        ));
    }
    comes_back((u64::MAX, i64::MIN, -1_i8, '\0', '😀', String::from("é\0"), true, (), Unit, Duration::MAX));
    comes_back((std::ffi::CString::from(c"bytes"), [None, Some(None), Some(Some(None)), Some(Some(Some(0)))]));
    comes_back((Some(()), Some(Unit), Some(Wrapped(None)), Some(Wrapped(Some(()))), Some(vec![None::<u8>])));
    comes_back((BTreeMap::from([(-1, 1)]), BTreeMap::from([((1, 'a'), 2)]), BTreeMap::from([(Old { a: 1 }, 3)])));
    comes_back([Plain::Unit, Plain::New(None), Plain::New(Some(())), Plain::Pair(1, -1), Plain::Fields { a: 1 }]);
    comes_back(([Inner::Unit, Inner::New(Old { a: 1 })], [Beside::Unit, Beside::Pair(1, 2), Beside::Fields { a: 1 }]));
    let fields = Bare::Fields { a: Some(None), b: Plain::New(Some(())) };
    comes_back([Bare::Number(-1), Bare::Address([127, 0, 0, 1].into()), fields, Bare::Unit]);
    comes_back(Flat { id: 1, rest: (0..300).map(|key| (key, Some(()))).collect::<BTreeMap<u32, _>>() });
    comes_back((0..99).map(|a| Inner::New(Flat { id: a, rest: Old { a } })).collect::<HashSet<_>>());
}

#[test]
fn floats_keep_every_bit() {
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [0, 1, 1 << 63, 0x7FF0 << 48, (0x7FF0 << 48) + 1, 0x7F80_0001 << 32, 0x3FE0 << 48, u64::MAX];
    for bits in edges.into_iter().chain((0..2000).map(|_| rng.u64(..))) {
        let pair = (f64::from_bits(bits), f32::from_bits((bits >> 32) as u32));
        let (wide, narrow): (f64, f32) = read_as(&pair).unwrap();
        assert_eq!((wide.to_bits(), narrow.to_bits()), (bits, (bits >> 32) as u32));
    }
}

/// All but the last are examples of RFC 8949, appendix A.
#[test]
fn the_bytes_are_plain_cbor() {
    assert_eq!(encode(&(1_u128 << 64)).unwrap(), b"\xC2\x49\x01\0\0\0\0\0\0\0\0");
    assert_eq!(encode(&(-1_i128 << 64)).unwrap(), b"\x3B\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF");
    assert_eq!(encode(&100_000.0_f64).unwrap(), b"\xFA\x47\xC3\x50\0");
    assert_eq!(encode(&BTreeMap::from([(1, 2), (3, 4)])).unwrap(), b"\xA2\x01\x02\x03\x04");
    assert_eq!(encode(&(Old { a: 1 }, Some(()))).unwrap(), b"\x82\xA1\x61a\x01\xDAmapb\xF6");
}

#[test]
fn an_added_field_gets_its_default_or_zero_at_any_depth() {
    fn seven() -> u8 {
        7
    }
    kept! {
        struct Stats { hits: i128, #[serde(default = "seven")] luck: u8 }
        struct New { a: u8, stats: Stats, rest: (String, Vec<u8>, BTreeMap<u8, u8>, [bool; 2], Wrapped, Duration) }
        enum Grown { Unit { b: u8 }, Fields { a: u8, #[serde(default = "seven")] b: u8 } }
        #[serde(tag = "t", content = "c")] enum Both { Fields { a: u8, b: u8 }, More { #[serde(default = "seven")] b: u8 } }
        #[serde(tag = "t", content = "c")] enum Before { More {} }
    }
    let rest = (String::new(), vec![], BTreeMap::new(), [false; 2], Wrapped(None), Duration::ZERO);
    let new = New { a: 1, stats: Stats { hits: 0, luck: 7 }, rest };
    assert_eq!(read_as(&vec![Some(Old { a: 1 }); 1000]), Ok(vec![Some(new); 1000]));
    let grown = [Grown::Unit { b: 0 }, Grown::Fields { a: 1, b: 7 }];
    assert_eq!(read_as(&[Plain::Unit, Plain::Fields { a: 1 }]), Ok(grown));
    let both = [Both::Fields { a: 1, b: 0 }, Both::More { b: 7 }];
    assert_eq!(read_as(&(Beside::Fields { a: 1 }, Before::More {})), Ok(both));
    assert_eq!(read_as(&(Old { a: 1 }, Wide { a: 2, b: 3 })), Ok([Wide { a: 1, b: 0 }, Wide { a: 2, b: 3 }]));
}

#[test]
fn an_added_field_with_no_zero_is_named() {
    kept! { struct With<T> { a: u8, b: T } }
    is_refused::<[With<Plain>; 1]>([Old { a: 1 }], "`0.b`: the save lacks it, and no variant of Plain is a zero; give");
    is_refused::<With<Name>>(Old { a: 1 }, "`b`: the save lacks it, and a name must have");
    is_refused::<Flat<Wide>>(Flat { id: 1, rest: Old { a: 1 } }, "`b`: the save lacks it");
    is_refused::<Inner<Wide>>(Inner::New(Old { a: 1 }), "lacks the field `b`; give it `#[serde(default)]`");
}

#[test]
fn a_field_that_would_be_lost_is_refused() {
    let wide = || Wide { a: 1, b: 2 };
    is_refused::<Vec<Old>>([wide()], "`0.b`, which this game lacks; raise `Save::VERSION`");
    is_refused::<BTreeMap<Old, u8>>(BTreeMap::from([(wide(), 1)]), ".b`");
    is_refused::<Flat<Old>>(Flat { id: 1, rest: wide() }, "`b`");
    is_refused::<Inner<Old>>(Inner::New(wide()), "`b`");
    is_refused::<(u8, u8)>((1, 2, 3), "1 more element");
    assert_eq!(decode::<Old>(&encode(&wide()).unwrap()).unwrap(), Old { a: 1 });
}

#[test]
fn a_field_that_is_only_written_or_has_an_alias_is_no_loss() {
    kept! { struct Odd { #[serde(alias = "a")] c: u8, #[serde(skip_deserializing)] b: u8 } }
    assert_eq!(read_as(&Wide { a: 1, b: 2 }), Ok(Odd { c: 1, b: 0 }));
}

#[test]
fn what_could_not_be_read_is_not_written() {
    let chain = |length| (0..length).fold(Chain(None), |chain, _| Chain(Some(chain.into())));
    let tree = |height| (0..height).fold(Tree::Leaf, |tree, _| Tree::Branch { below: vec![tree] });
    comes_back(chain(63));
    comes_back(tree(42));
    for error in [encode(&chain(64)), encode(&tree(43))].map(Result::unwrap_err) {
        assert_eq!(error.to_string(), "it is nested more than 128 levels deep");
    }
    assert!(
        encode(&Flat { id: 1, rest: BTreeMap::from([('a', 1_u128)]) }).unwrap_err().to_string().contains("128-bit")
    );
}

/// Room is reserved for each as it opens, so together they could take hundreds of times what one can.
#[test]
fn nested_collections_cannot_each_claim_the_whole_save() {
    let bytes = [b"\x99\x03\xE8".repeat(200), vec![0; 1000]].concat();
    let error = decode::<Bare>(&bytes).unwrap_err();
    assert_eq!(error.to_string(), "`0`: the save is damaged: a collection is longer than the save");
}

#[test]
fn damaged_bytes_are_an_error() {
    for level in [&b"\x81"[..], b"\xA1\x61x", b"\xDAmapb", b"\xA1\x66Branch\xA1\x65below\x81", b"\x9B\x7F\xFF\xFF\xFF"]
    {
        let bytes = [&level.repeat(100_000)[..], b"\0"].concat();
        assert!(decode::<Bare>(&bytes).is_err() && decode::<Tree>(&bytes).is_err() && decode::<Chain>(&bytes).is_err());
        assert!(decode_whole::<Old>(&[b"\xA1\x61x", &bytes[..]].concat()).is_err());
    }
    type Sample = (Flat<Old>, Vec<Plain>, i128, Beside, Option<()>);
    let sample: Sample =
        (Flat { id: 1, rest: Old { a: 1 } }, vec![Plain::Pair(1, -1)], i128::MIN, Beside::Unit, Some(()));
    let bytes = encode(&sample).unwrap();
    assert!(decode::<Sample>(&[&bytes[..], b"\0"].concat()).is_err());
    for at in 0..bytes.len() {
        assert!(decode::<Sample>(&bytes[..at]).is_err());
        for byte in 0..=u8::MAX {
            let changed = [&bytes[..at], &[byte], &bytes[at + 1..]].concat();
            decode_whole::<Sample>(&changed).into_iter().for_each(comes_back);
        }
    }
}

#[test]
fn a_higher_version_alone_loses_no_field() {
    use crate::{Save, Saved, host::Snapshot};
    kept! { struct Renamed { c: u8, b: u8 } struct Wider { a: u8, b: u8, c: u8 } struct Cut { a: u8 } }
    impl Save for Renamed {
        const VERSION: u32 = 2;
    }
    impl Save for Wider {
        const VERSION: u32 = 2;
    }
    impl Save for Cut {
        const VERSION: u32 = 2;

        fn migrate(old: crate::OldSave) -> Result<Self> {
            old.decode()
        }
    }
    let stored = Snapshot::encode(1, &Wide { a: 1, b: 2 }, 99).unwrap();
    let error = format!("{:#}", Saved::<Renamed>::load(&stored).unwrap_err());
    assert!(error.contains("`a`") && error.contains("`Save::migrate`"), "{error}");
    assert_eq!(*Saved::<Wider>::load(&stored).unwrap(), Wider { a: 1, b: 2, c: 0 });
    assert_eq!(*Saved::<Cut>::load(&stored).unwrap(), Cut { a: 1 });
}

#[test]
#[cfg(debug_assertions)]
fn state_that_can_change_unnoticed_is_refused() {
    use crate::{AnySaved, Save, Saved};
    use std::sync::{Mutex, RwLock, atomic::AtomicU32};
    #[derive(Default, Serialize, Deserialize)]
    struct Holder<T> {
        part: T,
    }
    impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Save for Holder<T> {}
    fn refusals<T: Save + Default>() -> [String; 2] {
        [Saved::new(T::default()).snapshot(99).err(), Saved::<T>::first().err()].map(|it| it.unwrap().to_string())
    }
    for (errors, name) in [
        (refusals::<Holder<Mutex<u8>>>(), "Mutex<u8>"),
        (refusals::<Holder<Vec<RwLock<u8>>>>(), "RwLock<u8>"),
        (refusals::<Holder<AtomicU32>>(), "Atomic"),
    ] {
        assert!(errors.iter().all(|error| error.contains(name)), "{errors:?}");
    }
    // The rest of a player, which crosses to another shard, is not tracked.
    encode(&Holder::<Mutex<u8>>::default()).unwrap();
}
