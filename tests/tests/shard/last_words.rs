//! F5, lost last words: a kick's reason, and all before it, arrive ahead of the close.

use crate::support::*;
use mapbound::protocol::Rest;
use mapbound_tests::{Order, line};
use std::time::Duration;

/// Has the shard send `lines` of 1,000 bytes and then kick, all in one tick, and waits until it has.
fn kicked_after(server: &Server, lines: u32) -> Peer {
    let mut peer = server.join_narrow(0, "ann");
    let orders = [Order::Pour(lines, 1000), Order::Kick("for the test".into()), Order::Echo(Rest(b"too late"))];
    peer.write(&orders.map(frame).concat());
    server.await_stats("the kick", |stats| stats.closed.contains_key("kicked"));
    peer
}

#[test]
fn f5_the_reason_and_all_before_it_arrive_before_the_close() {
    // Nothing, what the kernel holds by itself, and what needs the backlog.
    for lines in [0, 40, 2000] {
        let (server, _) = Server::lab(&[]);
        let mut peer = kicked_after(&server, lines);
        peer.expect_lines(lines, 1000);
        assert_eq!(peer.farewell(), "for the test");
        drop(peer);
        server.await_empty();
        server.assert_closed(&[("kicked", 1)]);
    }
}

/// Closing a socket that has unread input resets it, which destroys what is still on its way.
#[test]
fn f5_last_words_reach_a_client_that_is_still_sending() {
    for lines in [40, 500] {
        let (server, _) = Server::lab(&[]);
        let mut peer = kicked_after(&server, lines);
        for number in 0..lines {
            peer.say(b"not listening");
            peer.expect_said(&line(number, 1000));
        }
        assert_eq!(peer.farewell(), "for the test");
    }
}

#[test]
fn f5_a_client_that_never_reads_or_closes_is_freed_by_the_deadline() {
    for lines in [0, 2000] {
        let (server, _) = Server::lab(&["net.close_timeout=200ms"]);
        let _deaf = kicked_after(&server, lines);
        server.await_empty();
    }
}

#[test]
fn f5_a_client_that_keeps_reading_may_outlast_the_deadline() {
    let (server, _) = Server::lab(&["net.close_timeout=1s"]);
    let mut peer = kicked_after(&server, 3000);
    for number in 0..3000 {
        if number % 100 == 0 {
            std::thread::sleep(Duration::from_millis(50));
        }
        peer.expect_said(&line(number, 1000));
    }
    assert_eq!(peer.farewell(), "for the test");
}
