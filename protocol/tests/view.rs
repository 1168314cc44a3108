//! The view format, from `Pages` to a `Mirror`. The seed is fixed, and `PROPTEST_RNG_SEED` picks another.

use mapbound_protocol::view::{Change, Header, Layout, Mirror, Pages, Steps, ViewError};
use mapbound_protocol::{Delivery, Encode, Lane, Rest, encode};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use std::assert_matches;
use std::collections::BTreeMap;

const HEADER: Header = Header { opcode: 110, epoch: 7, tick: 1, last_input: 0, origin: [0; 3] };

/// Two axes of 12 bits, at one step to a unit.
fn flat() -> Layout {
    Layout::new(2, 1760, 1.0).unwrap()
}

/// One tick's messages, without their opcode.
fn messages(layout: Layout, header: Header, write: impl FnOnce(&mut Pages)) -> Vec<Vec<u8>> {
    let mut pages = Pages::new(layout);
    // What one viewer leaves behind must not reach the next.
    (0..400).for_each(|id| pages.moved(id, [0xFF; 8]));
    (0..400).for_each(|id| pages.despawn(id));
    pages.clear();
    write(&mut pages);
    pages.messages(header, Lane(0)).map(|message| encode(message).unwrap().split_off(2)).collect()
}

fn at_tick(tick: u32, write: impl FnOnce(&mut Pages)) -> Vec<Vec<u8>> {
    messages(flat(), Header { tick, last_input: tick, ..HEADER }, write)
}

fn apply(mirror: &mut Mirror, messages: &[Vec<u8>]) -> Vec<(Change, u32)> {
    let mut changes = Vec::new();
    for message in messages {
        mirror.apply(message, |change, entity| changes.push((change, entity.id()))).unwrap();
    }
    changes
}

fn x(steps: i32) -> [u8; 8] {
    flat().pack([steps, 0, 0])
}

/// A view in which the client is entity 1, and entity 2 stands beside it.
fn pair(tick: u32) -> Mirror {
    let mut mirror = Mirror::default();
    let start = |pages: &mut Pages| {
        pages.reset(Some(1));
        [1, 2].into_iter().for_each(|id| pages.spawn(id, x(0), [(0, &b"a"[..])].into_iter()));
    };
    apply(&mut mirror, &at_tick(tick, start));
    mirror
}

fn xs(mirror: &Mirror) -> Vec<(u32, f32)> {
    mirror.entities().iter().map(|entity| (entity.id(), entity.position()[0])).collect()
}

fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
}

#[test]
fn the_bytes_are_those_of_the_manual() {
    let layout = Layout::new(2, 1760, 16.0).unwrap();
    let header = |tick| Header { epoch: 0xBEEF, tick, last_input: 9, origin: [4100, -16, 0], ..HEADER };
    let first = messages(layout, header(5), |pages| {
        pages.reset(Some(3));
        pages.spawn(3, layout.pack([4100, -16, 0]), [(0, &[0x2A][..])].into_iter());
        pages.spawn(300, layout.pack([4080, 32, 0]), [].into_iter());
    });
    let start = "21 BEEF 00000005 00000009 00001004 FFFFFFF0";
    assert_eq!(first, [hex(&format!("{start}  00 02 0C 41800000 84  01 83 004FF0 01 00 82 2A  01 412C FF0020 00"))]);
    let second = messages(layout, header(6), |pages| {
        pages.despawn(8);
        pages.fields(300, [(2, &[][..])].into_iter());
        pages.rest(9, layout.pack([4096, 1, 0]));
        pages.moved(3, layout.pack([4100, -16, 0]));
        pages.moved(300, layout.pack([4088, 32, 0]));
    });
    let start = "BEEF 00000006 00000009 00001004 FFFFFFF0";
    let changes = hex(&format!("21 {start}  02 88  03 412C 01 02 81  04 89 000001"));
    assert_eq!(second, [changes, hex(&format!("20 {start}  03 004FF0  FF 4128 FF8020"))]);

    let mut mirror = Mirror::default();
    apply(&mut mirror, &[first, second].concat());
    let (own, other) = (mirror.own().unwrap(), mirror.get(300).unwrap());
    assert_eq!((own.position(), other.position()), ([256.25, -1.0, 0.0], [255.5, 2.0, 0.0]));
    assert_eq!((own.field(0), other.field::<u8>(0), mirror.tick()), (Some(Ok(42u8)), None, 6));
}

#[test]
fn a_position_is_padded_at_its_high_end() {
    let layout = Layout::new(3, 15, 1.0).unwrap();
    assert_eq!(layout.pack([-1, 0, 1])[..layout.position_bytes()], [0b0111_1100, 0b0000_0001]);
}

#[test]
fn changes_are_reliable_and_moves_droppable() {
    let mut pages = Pages::new(flat());
    assert_eq!(pages.messages(HEADER, Lane(3)).count(), 0);
    pages.moved(1, x(0));
    pages.despawn(2);
    let deliveries: Vec<_> = pages.messages(HEADER, Lane(3)).map(|message| message.delivery()).collect();
    assert_eq!(deliveries, [Delivery::RELIABLE, Delivery::DROPPABLE].map(|it| it.in_lane(Lane(3))));
}

#[test]
fn a_layout_that_cannot_be_is_refused() {
    let bad = [(1, 9, 1.0), (4, 9, 1.0), (258, 9, 1.0), (2, 1 << 20, 1.0), (2, 9, 0.0), (2, 9, -1.0), (2, 9, f32::NAN)];
    assert_eq!(bad.map(|(axes, reach, steps)| Layout::new(axes, reach, steps)), [None; 7]);
}

#[test]
fn f15_late_and_repeated_positions_are_ignored_across_the_ticks_wrap() {
    for start in [0, i32::MAX as u32 - 1, u32::MAX - 1] {
        let (mut mirror, tick) = (pair(start), |later| start.wrapping_add(later));
        let newest = at_tick(tick(3), |pages| pages.moved(1, x(3)));
        assert_eq!(apply(&mut mirror, &newest), [(Change::Moved, 1)]);
        let late = [newest, at_tick(tick(1), |pages| pages.moved(1, x(1))), at_tick(tick(2), |it| it.rest(1, x(2)))];
        assert_eq!(apply(&mut mirror, &late.concat()), []);
        // It is late for the view, but still news of this entity.
        apply(&mut mirror, &at_tick(tick(1), |pages| pages.moved(2, x(1))));
        assert_eq!((xs(&mirror), mirror.tick(), mirror.last_input()), (vec![(1, 3.0), (2, 1.0)], tick(3), tick(3)));
    }
}

#[test]
fn the_last_input_goes_with_the_clients_own_position() {
    let mut mirror = pair(1);
    apply(&mut mirror, &at_tick(5, |pages| pages.moved(2, x(5))));
    assert_eq!((mirror.tick(), mirror.last_input()), (5, 1));
    apply(&mut mirror, &at_tick(4, |pages| pages.rest(1, x(0))));
    assert_eq!((mirror.tick(), mirror.last_input()), (5, 4));
}

#[test]
fn news_of_an_unknown_entity_or_another_view_is_ignored() {
    let strangers = at_tick(2, |pages| {
        pages.fields(0, [(0, &b"b"[..])].into_iter());
        pages.rest(3, x(9));
        pages.despawn(4);
        [0, 2, 5].into_iter().for_each(|id| pages.moved(id, x(9)));
    });
    assert_eq!(apply(&mut Mirror::default(), &strangers), []);
    let mut mirror = pair(1);
    assert_eq!(apply(&mut mirror, &strangers), [(Change::Moved, 2)]);
    let elsewhere = messages(flat(), Header { epoch: 8, tick: 900, ..HEADER }, |pages| pages.moved(1, x(9)));
    assert_eq!((apply(&mut mirror, &elsewhere), mirror.tick()), (vec![], 2));
}

#[test]
fn a_second_spawn_is_a_stray_that_nobody_is_told_of() {
    let spawns = at_tick(2, |pages| {
        [(2, 7), (3, 8), (3, 9)].into_iter().for_each(|(id, at)| pages.spawn(id, x(at), [].into_iter()));
    });
    let mut mirror = pair(1);
    assert_eq!(apply(&mut mirror, &spawns), [(Change::Spawned, 3)]);
    assert_eq!((xs(&mirror), mirror.strays()), (vec![(1, 0.0), (2, 0.0), (3, 8.0)], 2));
}

#[test]
fn fields_that_are_cut_short_alter_nothing() {
    let whole = at_tick(2, |pages| pages.fields(2, [(0, &b"b"[..]), (1, b"c")].into_iter())).remove(0);
    for end in 0..whole.len() {
        let mut mirror = pair(1);
        _ = mirror.apply(&whole[..end], |change, _| panic!("{change:?}"));
        assert_eq!(mirror.get(2).unwrap().field(0), Some(Ok(Rest(b"a"))), "cut at {end}");
    }
}

#[test]
fn a_reset_despawns_everything_and_may_turn_the_tick_back() {
    let mut mirror = pair(900);
    let reset = messages(flat(), Header { epoch: 8, ..HEADER }, |pages| pages.reset(None));
    assert_eq!(apply(&mut mirror, &reset), [(Change::Despawned, 1), (Change::Despawned, 2)]);
    assert_eq!((xs(&mirror), mirror.own().is_none(), mirror.tick(), mirror.last_input()), (vec![], true, 1, 0));
}

#[test]
fn what_is_unknown_is_named() {
    let refusal = |first, records| {
        let message = hex(&format!("{first} 0007 00000002 00000000 00000000 00000000 {records}"));
        pair(1).apply(&message, |_, _| {}).unwrap_err()
    };
    assert_eq!(refusal("22", ""), ViewError::Unknown("kind"));
    assert_eq!(refusal("21", "05 81"), ViewError::Unknown("record"));
    assert_eq!(refusal("21", "00 02 16 41800000 80"), ViewError::Unknown("layout"));
    assert_eq!(refusal("41", ""), ViewError::Unknown("layout"));
    assert_matches!(refusal("20", "01 0000"), ViewError::Decode(_));
}

/// Some entities around a viewer, each with two positions and a field.
#[derive(Clone, Debug)]
struct Crowd {
    layout: Layout,
    header: Header,
    entities: BTreeMap<u32, ([Steps; 2], Vec<u8>)>,
}

fn crowd(axes: usize, width: u32, size: usize) -> impl Strategy<Value = Crowd> {
    let reach = (1 << (width - 1)) - 1;
    let offset = move || [(); 3].map(|()| prop_oneof![Just(-reach), Just(reach), -reach..=reach]);
    let origin = [(); 3].map(|()| prop_oneof![-5000..5000, -1 << 29..=1 << 29, Just(i32::MAX), Just(i32::MIN)]);
    let ids = prop_oneof![8 => 0..900u32, 2 => 0..40_000u32, 1 => 0..1u32 << 29];
    let entities = btree_map(ids, ([offset(), offset()], vec(any::<u8>(), 0..4)), 1..size);
    (origin, prop_oneof![Just(u32::MAX), any::<u32>()], entities).prop_map(move |(origin, tick, mut entities)| {
        for at in entities.values_mut().flat_map(|entity| &mut entity.0) {
            *at = std::array::from_fn(|axis| if axis < axes { i32::wrapping_add(origin[axis], at[axis]) } else { 0 });
        }
        let layout = Layout::new(axes, reach as u32, 4.0).unwrap();
        assert_eq!(layout.position_bytes(), (axes * width as usize).div_ceil(8));
        Crowd { layout, header: Header { tick, origin, ..HEADER }, entities }
    })
}

fn crowds(size: usize) -> impl Strategy<Value = Crowd> {
    (2..=3usize, 1..=21u32).prop_flat_map(move |(axes, width)| crowd(axes, width, size))
}

impl Crowd {
    fn spawns(&self) -> Vec<Vec<u8>> {
        messages(self.layout, self.header, |pages| {
            pages.reset(self.entities.keys().next().copied());
            for (&id, (at, field)) in self.entities.iter().rev() {
                pages.spawn(id, self.layout.pack(at[0]), [(id as u8 % 3, &field[..])].into_iter());
            }
        })
    }

    fn moves(&self) -> Vec<Vec<u8>> {
        messages(self.layout, Header { tick: self.header.tick.wrapping_add(1), ..self.header }, |pages| {
            self.entities.iter().for_each(|(&id, (at, _))| pages.moved(id, self.layout.pack(at[1])));
        })
    }

    fn assert_mirrored(&self, mirror: &Mirror, step: usize) {
        assert!(mirror.entities().iter().map(|entity| entity.id()).eq(self.entities.keys().copied()));
        for (entity, (at, field)) in mirror.entities().iter().zip(self.entities.values()) {
            assert_eq!(entity.position(), at[step].map(|axis| axis as f32 / 4.0));
            assert_eq!(entity.field(usize::from(entity.id() as u8 % 3)), Some(Ok(Rest(field))));
        }
    }

    /// Tells how many pages the moves took.
    fn assert_round_trip(&self) -> usize {
        let (mut mirror, spawns, mut moves) = (Mirror::default(), self.spawns(), self.moves());
        assert!(spawns.iter().chain(&moves).all(|message| message.len() <= 1200));
        apply(&mut mirror, &spawns);
        self.assert_mirrored(&mirror, 0);
        // Each page of moves stands alone.
        moves.reverse();
        assert_eq!(apply(&mut mirror, &moves).len(), self.entities.len());
        self.assert_mirrored(&mirror, 1);
        moves.len()
    }
}

fn config(cases: u32) -> ProptestConfig {
    let default = ProptestConfig::default();
    let rng_seed = if default.rng_seed == RngSeed::Random { RngSeed::Fixed(13) } else { default.rng_seed };
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..default }
}

#[test]
fn positions_survive_at_every_width() {
    for (axes, width) in (1..=21).flat_map(|width| [(2, width), (3, width)]) {
        proptest!(config(6), |(crowd in crowd(axes, width, 12))| { crowd.assert_round_trip(); });
    }
}

#[test]
fn a_crowd_is_cut_into_pages_that_stand_alone() {
    let large = crowds(1200).prop_filter("it fills a page", |crowd| crowd.entities.len() > 600);
    proptest!(config(8), |(crowd in large)| assert!(crowd.assert_round_trip() > 1));
}

#[test]
fn every_gap_around_the_long_form_survives() {
    for gap in [0, 1, 127, 128, 253, 254, 255, 256, 16_383, 16_384, (1 << 28) - 1] {
        let entities = [gap, 2 * gap + 1].map(|id| (id, ([[0; 3], [1, -1, 0]], Vec::new()))).into();
        Crowd { layout: Layout::new(2, 9, 4.0).unwrap(), header: HEADER, entities }.assert_round_trip();
    }
}

fn assert_survives(mirror: &mut Mirror, message: &[u8]) {
    _ = mirror.apply(message, |_, _| {});
    assert!(mirror.entities().is_sorted_by(|a, b| a.id() < b.id()));
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn damaged_and_truncated_messages_leave_a_sound_mirror(crowd in crowds(6), hits in vec(any::<(Index, u8)>(), 8)) {
        let mut mirror = Mirror::default();
        for mut message in [crowd.spawns(), crowd.moves()].concat() {
            (0..=message.len()).for_each(|end| assert_survives(&mut mirror, &message[..end]));
            for (place, byte) in &hits {
                *place.get_mut(&mut message) = *byte;
                assert_survives(&mut mirror, &message);
            }
        }
    }

    #[test]
    fn arbitrary_bytes_leave_a_sound_mirror(noise in vec(prop_oneof![0..5u8, 0x80..0x85u8, any::<u8>()], 0..60)) {
        for start in ["", "20 0007", "31 0007", "00 0007 00000002 00000000", "01 0007 00000002 00000000"] {
            assert_survives(&mut pair(1), &[hex(start), noise.clone()].concat());
        }
    }
}
