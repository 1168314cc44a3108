//! Datagrams that are dropped, fragments that make no packet, and the memory that a sender can take up.

use crate::net::{Inbox, millis};
use crate::raw::{self, Door, RELIABLE_FRAGMENT, Raw, UNRELIABLE_FRAGMENT, fragment};
use mapbound_protocol::enet::{Datagrams, End, Fault, Mode, Peer, Settings, State};

fn limited(packet_bytes_max: usize) -> Raw {
    Raw::new(Settings { packet_bytes_max, channels: 32, ..Settings::default() })
}

#[test]
fn a_malformed_datagram_is_dropped_whole_and_the_connection_goes_on() {
    let (mut raw, good) = (limited(9000), raw::reliable(0, 1, b"good"));
    let places = [[0, 0, 600, 0], [2, 2, 600, 0], [2, 1, 600, 599], [2, 1, 600, u32::MAX], [9, 0, 600, 0]];
    let fragments = places.map(|place| fragment(RELIABLE_FRAGMENT, 0, 2, place, b"ab"));
    let others = [vec![13, 0, 0, 0], vec![0x85, 0, 0, 2], raw::reliable(32, 1, b""), good[..7].into()];
    for bad in fragments.iter().chain(&others) {
        assert_eq!(raw.give(&[&good[..], bad].concat()), Err(Fault::Malformed), "{bad:?}");
    }
    let timeless = [&raw.id.to_be_bytes()[..], &good].concat();
    for bad in [&[][..], &[0x80], &raw::datagram(raw.id, &[]), &timeless, &raw::connect(0xFFF, 1)] {
        assert_eq!(raw.door.give(0, bad), Err(Fault::Malformed), "{bad:?}");
    }
    assert_eq!((raw.got().len(), raw.give(&good), raw.got().len()), (0, Ok(()), 1));
}

#[test]
fn oversized_and_compressed_datagrams_and_those_of_strangers_are_told_apart() {
    let mut raw = limited(9000);
    let (id, door) = (raw.id, &mut raw.door);
    let sized = |bytes: usize| raw::datagram(id, &raw::reliable(0, 1, &vec![0; bytes - 10]));
    assert_eq!([1396, 1397].map(|bytes| door.give(0, &sized(bytes))), [Ok(()), Err(Fault::Oversized)]);
    assert_eq!([1396, 1397].map(|bytes| door.give(1, &sized(bytes))), [Err(Fault::Stranger), Err(Fault::Oversized)]);
    assert_eq!(door.give(0, &raw::datagram(0xFFF, &raw::ping(1))), Err(Fault::Stranger));
    for mut datagram in [sized(20), raw::connect(0, 2)] {
        datagram[0] |= 0x40;
        assert_eq!(door.give(0, &datagram), Err(Fault::Compressed));
    }
}

#[test]
fn any_flipped_bit_fails_a_checksum() {
    let (mut door, mut out) = (Door::new(Settings::default()), Datagrams::default());
    let mut client = Peer::connect(Settings { checksum: true, ..Settings::default() }, 7, door.now);
    for _round_trip in 0..2 {
        client.flush(door.now, &mut out, 0, |_| {});
        let datagram = out.iter().last().unwrap().1;
        for bit in 16..8 * datagram.len() {
            let mut flipped = datagram.to_vec();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(door.give(0, &flipped), Err(Fault::Checksum));
        }
        door.give(0, datagram).unwrap();
        door.host.out.iter().for_each(|(_, answer)| client.handle_datagram(door.now, answer, |_| true).unwrap());
    }
    assert_eq!(door.poll().len(), 1);
}

#[test]
fn fragments_that_overlap_leave_a_gap_or_disagree_never_deliver() {
    let wholes = [[2, 1, 600, 300]];
    let broken = [[2, 1, 600, 299], [2, 1, 600, 0], [2, 1, 601, 301], [2, 1, 700, 300], [3, 1, 600, 300]];
    for kind in [RELIABLE_FRAGMENT, UNRELIABLE_FRAGMENT] {
        for (second, reversed) in wholes.iter().chain(&broken).flat_map(|&it| [(it, false), (it, true)]) {
            let (mut raw, mut places) = (limited(9000), [[2, 0, 600, 0], second]);
            places.rotate_left(reversed.into());
            places.iter().for_each(|&place| raw.give(&fragment(kind, 0, 1, place, &[7; 300])).unwrap());
            let ends = kind == RELIABLE_FRAGMENT && broken.contains(&second);
            assert_eq!(raw.peer().state(), if ends { State::Closed(End::BadFragments) } else { State::Connected });
            assert_eq!(raw.got().len(), usize::from(wholes.contains(&second)), "{kind} {places:?}");
        }
        let mut raw = limited(9000);
        raw.give(&fragment(kind, 0, 1, [1, 0, 600, 0], &[7; 300])).unwrap();
        assert_eq!(raw.got(), [], "it is short of its declared size");
    }
}

#[test]
fn a_whole_packet_among_anothers_fragments_ends_the_connection() {
    let mut raw = limited(9000);
    raw.give(&[fragment(RELIABLE_FRAGMENT, 0, 1, [2, 0, 600, 0], &[7; 300]), raw::reliable(0, 2, b"x")].concat())
        .unwrap();
    assert_eq!((raw.peer().state(), raw.got()), (State::Closed(End::BadFragments), &[][..]));
}

#[test]
fn a_packet_over_the_limit_ends_the_connection_at_its_first_fragment() {
    for command in [raw::reliable(0, 1, &[0; 1001]), fragment(UNRELIABLE_FRAGMENT, 0, 1, [2, 0, 1001, 0], b"x")] {
        let mut raw = limited(1000);
        [raw::reliable(1, 1, &[0; 1000]), command].iter().for_each(|it| raw.give(it).unwrap());
        assert_eq!((raw.peer().state(), raw.got().len()), (State::Closed(End::TooLarge), 1));
    }
}

#[test]
fn no_limit_is_too_high() {
    let mut raw = limited(usize::MAX);
    for kind in [UNRELIABLE_FRAGMENT, RELIABLE_FRAGMENT] {
        raw.give(&fragment(kind, 0, 1, [1, 0, 2, 0], b"ab")).unwrap();
    }
    assert_eq!(raw.got().len(), 2);
}

/// The most that a peer says that it holds, and the most that is really allocated, during these commands.
fn peak(raw: &mut Raw, commands: impl Iterator<Item = Vec<u8>>) -> (usize, usize) {
    let mut told = 0;
    let allocated = allocation_counter::measure(|| {
        for command in commands {
            _ = raw.give(&command);
            told = told.max(raw.peer().memory()[0]);
        }
    });
    (told, allocated.bytes_max as usize)
}

#[test]
fn memory_follows_the_bytes_that_came_and_not_the_size_that_was_declared() {
    let first = |kind, channel| fragment(kind, channel, 1, [9000, 0, 16 << 20, 0], b"x");
    let commands =
        (0..32).flat_map(|channel| [UNRELIABLE_FRAGMENT, RELIABLE_FRAGMENT].map(|kind| first(kind, channel)));
    assert!(peak(&mut limited(16 << 20), commands).1 < 50_000);
}

#[test]
fn what_waits_for_something_that_never_comes_is_bounded_and_is_counted_truly() {
    type Flood = fn(u16, &[u8]) -> Vec<u8>;
    let floods: [Flood; 3] = [
        |number, data| raw::reliable(0, number + 1, data),
        |number, data| raw::unreliable(0, 1, number, data),
        |number, data| fragment(UNRELIABLE_FRAGMENT, 0, number, [2, 0, 9000, 0], data),
    ];
    for (flood, bytes) in floods.into_iter().flat_map(|flood| [(flood, 0), (flood, 1300)]) {
        let (told, real) = peak(&mut limited(9000), (1..5000).map(|number| flood(number, &vec![0; bytes])));
        assert!((250_000..280_000).contains(&told) && real < told * 5 / 4, "{told} {real}");
    }
}

#[test]
fn commands_that_fill_gaps_have_more_room_which_is_bounded_too() {
    let (told, real) = peak(&mut limited(9000), (2..5000).rev().map(|seq| raw::reliable(0, seq, &[0; 500])));
    assert!((1_000_000..1_050_000).contains(&told) && real < told * 5 / 4, "{told} {real}");
}

#[test]
fn unfinished_packets_are_bounded_for_all_channels_together() {
    let (mut raw, data) = (limited(1_300_000), [0; 1300]);
    let piece =
        |channel, number| fragment(RELIABLE_FRAGMENT, channel, 1, [1000, number, 1_300_000, number * 1300], &data);
    let (told, _) = peak(&mut raw, (0..32).flat_map(|channel| (0..999).map(move |number| piece(channel, number))));
    assert!(told <= 2_600_002 + (4 << 20), "{told}");
    assert_eq!((raw.peer().state(), raw.peer().memory()), (State::Closed(End::TooLarge), [0, 0]));
}

#[test]
fn the_remains_of_an_unreliable_packet_go_when_it_is_overtaken_or_stale() {
    let mut raw = limited(9000);
    let half = |start| fragment(UNRELIABLE_FRAGMENT, 0, start, [2, 0, 600, 0], &[7; 300]);
    raw.give(&[half(1), raw::unreliable(0, 0, 2, b"later")].concat()).unwrap();
    assert_eq!(raw.peer().memory()[0], 0);
    raw.give(&half(3)).unwrap();
    for (wait, is_kept) in [(4999, true), (1, false)] {
        raw.door.now += millis(wait);
        raw.give(&raw::ping(2)).unwrap();
        assert_eq!(raw.peer().memory()[0] > 0, is_kept);
    }
}

#[test]
fn a_sink_that_has_asked_for_a_pause_gets_no_unreliable_packet_that_was_waiting() {
    let mut raw = limited(9000);
    *raw.door.host.get_mut(raw.key).1 = Inbox { full: true, ..Inbox::default() };
    raw.give(&[raw::unreliable(0, 1, 1, b"second"), raw::reliable(0, 1, b"first")].concat()).unwrap();
    assert_eq!((raw.got(), raw.peer().memory()[0]), (&[(0, Mode::Reliable, b"first".into())][..], 0));
}
