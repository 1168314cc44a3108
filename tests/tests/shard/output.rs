//! How a tick's output reaches the socket: in one write if it can, and whole if it cannot.

use crate::support::*;
use mapbound::MapId;
use mapbound::protocol::Rest;
use mapbound_tests::{Order, line};

/// Has `sender` make one tick of `count` lines that are broadcast and private in turn.
fn alternate(sender: &mut Peer, count: u32, bytes: usize) {
    let order = |number| {
        let text = line(number, bytes);
        frame(if number % 2 == 0 { Order::Say(Rest(&text)) } else { Order::Echo(Rest(&text)) })
    };
    sender.write(&(0..count).map(order).collect::<Vec<_>>().concat());
}

#[test]
fn a_tick_makes_one_write_for_each_session_that_it_sent_anything() {
    let (server, _) = Server::lab(&[]);
    let _elsewhere = server.join(1, "far");
    let [mut sender, mut others @ ..] = ["ann", "bob", "cy", "di"].map(|name| server.join(0, name));
    // One piece, a few small pieces, a few large ones, and many.
    for (count, bytes) in [(1, 10), (4, 10), (4, 2000), (60, 100)] {
        let before = server.stats();
        alternate(&mut sender, count, bytes);
        sender.expect_lines(count, bytes);
        for other in &mut others {
            (0..count).step_by(2).for_each(|number| other.expect_said(&line(number, bytes)));
        }
        let ticks = |stats: &mapbound::Stats| stats.maps[&MapId(0)].ticks;
        let after = server.await_stats("some quiet ticks", |stats| ticks(stats) >= ticks(&before) + 4);
        assert_eq!(after.writes - before.writes, 4);
        let frames = count + 3 * count.div_ceil(2);
        assert_eq!(after.bytes_out - before.bytes_out, u64::from(frames) * (bytes as u64 + 10));
    }
}

#[test]
fn a_tick_that_the_socket_cannot_take_arrives_whole_with_no_later_output_to_push_it() {
    for (count, bytes) in [(30_000, 7), (3000, 1001), (1, 3_000_000)] {
        let (server, _) = Server::lab(&[]);
        let mut peer = server.join_narrow(0, "ann");
        peer.send(Order::Pour(count, bytes));
        server.await_stats("a backlog", |stats| stats.backlog_bytes > 0);
        peer.expect_lines(count, bytes as usize);
        assert_eq!(server.stats().backlog_bytes, 0);
        peer.round_trip();
    }
}

#[test]
fn a_large_tick_in_few_or_many_pieces_arrives_whole() {
    for (count, bytes) in [(6, 60_000), (400, 3000)] {
        let (server, _) = Server::lab(&["limits.input_bytes_per_sec=100000000", "maps.default.tick=50ms"]);
        for mut peer in [server.join(0, "wide"), server.join_narrow(1, "narrow")] {
            alternate(&mut peer, count, bytes);
            peer.expect_lines(count, bytes);
        }
    }
}

#[test]
fn later_ticks_queue_behind_a_backlog_that_is_draining() {
    let (server, _) = Server::lab(&[]);
    let mut peer = server.join_narrow(0, "ann");
    peer.send(Order::Pour(500, 999));
    for _ in 0..8 {
        let ticks = server.stats().maps[&MapId(0)].ticks;
        peer.send(Order::Pour(500, 999));
        server.await_stats("the next tick", |stats| stats.maps[&MapId(0)].ticks >= ticks + 2);
        peer.expect_lines(500, 999);
    }
    peer.expect_lines(500, 999);
    peer.round_trip();
}

#[test]
fn droppable_messages_are_dropped_only_for_a_client_that_is_behind() {
    let (server, _) = Server::lab(&[]);
    let (mut behind, mut talker) = (server.join_narrow(0, "behind"), server.join(0, "talker"));
    behind.send(Order::Pour(1000, 1000));
    server.await_stats("a backlog", |stats| stats.backlog_bytes > 0);
    for number in 0..5 {
        let text = line(number, 8);
        talker.write(&[Order::Emote(Rest(&text)), Order::Say(Rest(&text))].map(frame).concat());
        assert_eq!([talker.hear(), talker.hear()], [Heard::Emoted(0, text.clone()), Heard::Said(0, text)]);
    }
    behind.expect_lines(1000, 1000);
    behind.expect_lines(5, 8);

    talker.send(Order::Emote(Rest(b"caught up")));
    assert_eq!(behind.hear(), Heard::Emoted(0, b"caught up".into()));
    assert_eq!(server.stats().throttle.dropped_messages, 5);
    server.assert_closed(&[]);
}

#[test]
fn one_large_tick_does_not_put_a_client_behind() {
    let (server, _) = Server::lab(&[]);
    let mut peer = server.join_narrow(0, "ann");
    peer.write(&[Order::Pour(1000, 1000), Order::Emote(Rest(b"wave"))].map(frame).concat());
    peer.expect_lines(1000, 1000);
    assert_eq!(peer.hear(), Heard::Emoted(0, b"wave".into()));
    assert_eq!(server.stats().throttle.dropped_messages, 0);
}
