//! How packets become datagrams: routes, sizes, sharing and runs.

use crate::ledger::Ledger;
use crate::net::{CLIENT, Net, SERVER};
use mapbound_protocol::enet::{Bytes, Mode, SendError, Settings, route};
use mapbound_protocol::{Delivery, Lane};

#[test]
fn each_lane_has_two_channels_or_falls_back_to_those_of_the_first() {
    let kinds = [Delivery::RELIABLE, Delivery::latest(1), Delivery::DROPPABLE, Delivery::UNSEQUENCED];
    let cases = [(0, 32, 0, 1), (3, 8, 6, 7), (3, 7, 0, 1), (255, 255, 14, 15), (1, 2, 0, 1), (1, 1, 0, 0)];
    for (lane, channels, sure, unsure) in cases {
        assert_eq!(
            kinds.map(|kind| route(kind.in_lane(Lane(lane)), channels)),
            [(sure, Mode::Reliable), (sure, Mode::Reliable), (unsure, Mode::Unreliable), (unsure, Mode::Unsequenced)]
        );
    }
}

#[test]
fn both_ends_keep_to_the_fewer_channels_and_the_smaller_mtu() {
    let (small, large) = (Settings { channels: 3, mtu: 576, ..Settings::default() }, Settings::default());
    for (side, server, client) in [(CLIENT, small, large), (SERVER, large, small)] {
        let mut net = Net::pair(server, client);
        net.flush(side, |burst| {
            assert_eq!(burst.send(3, Mode::Reliable, b""), Err(SendError::NoSuchChannel));
            assert_eq!(burst.send(2, Mode::Reliable, &vec![0; 16_384 * 548 + 1]), Err(SendError::TooLarge));
        });
        assert_eq!(Ledger::new(side).probe(&mut net, [(2, Mode::Unreliable, 1000)], 50), 1);
    }
}

#[test]
fn packets_arrive_at_every_size_around_a_fragments() {
    let mut net = Net::pair(Settings::default(), Settings { mtu: 576, checksum: true, ..Settings::default() });
    for bytes in (0..3).chain(540..580).chain(1085..1092) {
        for mode in [Mode::Reliable, Mode::Unreliable, Mode::Unsequenced] {
            net.send(SERVER, 1, mode, &vec![bytes as u8; bytes]);
            net.run(20);
            let mode = if mode == Mode::Unsequenced && bytes > 544 { Mode::Unreliable } else { mode };
            assert_eq!(std::mem::take(net.got(CLIENT)), [(1, mode, vec![bytes as u8; bytes])]);
        }
    }
}

#[test]
fn an_unreliable_packet_of_the_largest_size_arrives_in_the_smallest_fragments() {
    let settings = Settings { mtu: 576, checksum: true, packet_bytes_max: 4 << 20, ..Settings::default() };
    assert_eq!(Ledger::new(CLIENT).probe(&mut Net::pair(settings, settings), [(1, Mode::Unreliable, 4 << 20)], 50), 1);
}

#[test]
fn a_shared_packet_is_kept_without_a_copy_until_it_is_acknowledged() {
    let (mut net, shared) = (Net::plain(), Bytes::from(vec![7; 5000]));
    for mode in [Mode::Unreliable, Mode::Reliable] {
        net.flush(SERVER, |burst| burst.send_shared(0, mode, &shared, |data| shared.slice_ref(data)).unwrap());
        assert_eq!(shared.is_unique(), mode == Mode::Unreliable);
    }
    net.run(50);
    assert!(shared.is_unique() && net.got(CLIENT).len() == 2);
}

#[test]
fn runs_are_fit_for_segmentation_offload_and_cut_into_datagrams_that_stand_alone() {
    for (mtu, checksum, bytes_max) in [(576, true, 50), (1392, false, 50), (1392, true, 9000), (4096, false, 9000)] {
        let settings = Settings { mtu, checksum, ..Settings::default() };
        let mut net = Net::pair(settings, settings);
        let (key, sizes) = (net.key(0), Vec::from_iter((0..200_000 / bytes_max).map(|_| net.rng.usize(..bytes_max))));
        let send = |&bytes: &usize| vec![1; bytes];
        net.host.send(net.now, key, |burst| {
            sizes.iter().for_each(|it| burst.send(1, Mode::Unreliable, &send(it)).unwrap())
        });
        let out = &net.host.out;
        for run in out.runs() {
            assert_eq!(run.datagram_bytes, mtu.into());
            assert!((1..=65_000).contains(&run.bytes.len()) && run.bytes.len() <= 64 * run.datagram_bytes);
        }
        assert!(bytes_max > 64 || out.runs().len() <= 4, "small packets fill long runs");
        assert_eq!(out.runs().map(|run| run.bytes.len()).sum::<usize>(), out.bytes());
        net.run(50);
        assert_eq!(Vec::from_iter(net.got(CLIENT).iter().map(|got| got.2.len())), sizes);
    }
}

#[test]
fn consuming_runs_leaves_the_rest_as_they_were() {
    let mut net = Net::plain();
    let (key, host) = (net.key(0), &mut net.host);
    (0..3).for_each(|byte| host.send(net.now, key, |burst| burst.send(0, Mode::Reliable, &[byte; 9]).unwrap()));
    let rest = Vec::from_iter(host.out.runs_from(1).map(|run| run.bytes.to_vec()));
    host.out.consume(1);
    assert_eq!((rest.len(), Vec::from_iter(host.out.runs().map(|run| run.bytes.to_vec()))), (2, rest));
}
