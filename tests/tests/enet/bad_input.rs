//! What is not ENet, or is too large, is counted and harms nobody else.

use crate::prelude::*;
use std::net::UdpSocket;

const PING: [u8; 4] = [0x85, 0xFF, 0, 1];

fn compress(datagram: &mut Vec<u8>) {
    datagram[0] |= 0x40;
    datagram.extend(PING);
}

#[test]
fn bad_datagrams_from_a_players_own_address_are_counted_and_end_nothing() {
    let (server, _) = lab(&[]);
    let mut ann = server.dial().enter(0, "ann");
    ann.forge(Vec::clear);
    ann.forge(|datagram| datagram.extend([0x0F; 4]));
    ann.forge(|datagram| datagram.extend([0x86, 0, 0, 2, 0xFF, 0xFF]));
    ann.forge(|datagram| datagram.extend(PING.repeat(400)));
    ann.forge(|datagram| datagram.extend(PING.repeat(15_000)));
    ann.forge(compress);
    ann.round_trip();
    assert_eq!(server.stats().enet.dropped, [("compressed", 1), ("malformed", 3), ("oversized", 2)].into());
    server.assert_closed(&[]);
}

#[test]
fn noise_from_a_stranger_is_counted_and_draws_no_answer() {
    let (server, _) = lab(&[]);
    let mut ann = server.dial().enter(0, "ann");
    let (stranger, mut rng) = (UdpSocket::bind("127.0.0.1:0").unwrap(), mapbound::Rng::with_seed(1));
    for _round in 0..20 {
        for _ in 0..25 {
            let noise: Vec<_> = (0..rng.usize(..2000)).map(|_| rng.u8(..)).collect();
            stranger.send_to(&noise, server.ports()[0]).unwrap();
        }
        ann.round_trip();
    }
    let stats = server.stats();
    assert_eq!((stats.enet.dropped.values().sum::<u64>(), stats.enet.unproven, stats.connections), (500, 0, 1));
    stranger.set_nonblocking(true).unwrap();
    assert!(stranger.recv(&mut [0]).is_err());
}

#[test]
fn compression_is_logged_with_its_remedy_but_not_for_every_datagram() {
    let mut shard = serve(LAB, "--enet 127.0.0.1:0");
    let mut ann = shard.dial().enter(0, "ann");
    (0..50).for_each(|_| ann.forge(compress));
    ann.round_trip();
    shard.stop();
    let lines = shard.logged("compression");
    assert!((1..25).contains(&lines.len()), "{lines:?}");
    assert_mentions(&lines[0], &["WARN", "127.0.0.1", "turn it off"]);
}

#[test]
fn a_packet_over_the_frame_limit_closes_its_sender_alone() {
    for bytes in [100, 65_536] {
        let (server, lab) = lab(&[&format!("limits.frame_bytes_max={bytes}")]);
        let (mut ann, mut bob) = (server.dial().enter(0, "ann"), server.dial().enter(1, "bob"));
        ann.say(&line(0, bytes - 2));
        ann.expect_lines(1, bytes - 2);
        ann.say(&line(0, bytes - 1));
        ann.expect_farewell(mapbound::Reason::BadFrame);
        await_events(&lab, "Player::on_leave ann bad_frame", 1);
        bob.round_trip();
        server.await_stats("the close", |stats| stats.connections == 1);
        server.assert_closed(&[("bad_frame", 1)]);
    }
}

#[test]
fn a_message_that_does_not_decode_closes_its_sender_with_the_reason() {
    let (server, _) = lab(&[]);
    let mut ann = server.dial().enter(0, "ann");
    ann.send(9999_u16);
    assert_mentions(&ann.farewell(), &["9999"]);
    server.await_empty();
    server.assert_closed(&[("bad_message", 1)]);
}

#[test]
fn a_message_that_enet_cannot_carry_ends_its_recipients_session() {
    let (server, lab) = lab(&["enet.mtu=576"]);
    let mut ann = server.dial().enter(0, "ann");
    ann.send(Order::Pour(1, 10 << 20));
    assert_eq!(ann.hear(), Heard::End);
    server.await_empty();
    assert_eq!(lab.events("Player::on_leave"), ["Player::on_leave ann slow_reader"]);
}
