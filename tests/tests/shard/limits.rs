//! Each limit and deadline closes the right client, for a reason that it hears and the shard counts.

use crate::support::*;
use mapbound::Reason;
use mapbound::protocol::Rest;
use mapbound_tests::{Order, Trap, line};
use std::time::{Duration, Instant};

#[test]
fn connections_beyond_the_limit_are_refused_until_one_closes() {
    let (server, _) = Server::lab(&["limits.connections_max=2"]);
    let (mut player, lurker) = (server.join(0, "ann"), server.connect());
    server.knock(0, "bob").expect_farewell(Reason::ShardFull);
    player.round_trip();
    drop(lurker);
    server.await_stats("room", |stats| stats.connections == 1);
    server.join(0, "bob");
    server.assert_closed(&[("shard_full", 1)]);
}

#[test]
fn refused_connections_that_stay_open_do_not_pile_up() {
    let (server, _) = Server::lab(&["limits.connections_max=1"]);
    let _player = server.join(0, "ann");
    let mut refused: Vec<_> = (0..300).map(|_| server.connect()).collect();
    refused.iter_mut().for_each(|peer| peer.expect_farewell(Reason::ShardFull));
    assert!(server.stats().connections < 200);
    server.assert_closed(&[("shard_full", 300)]);
}

#[test]
fn loopback_is_exempt_from_the_limit_per_address() {
    let (server, _) = Server::lab(&["limits.connections_per_address_max=1"]);
    let _players = ["ann", "bob", "cy"].map(|name| server.join(0, name));
    assert_eq!(server.stats().players, 3);
}

#[test]
fn the_frame_limit_can_be_moved_and_an_inbox_always_holds_one_frame() {
    for bytes in [100, 400_000] {
        let frames = format!("limits.frame_bytes_max={bytes}");
        let (server, _) = Server::lab(&[&frames, "limits.inbox_bytes_max=1", "limits.input_bytes_per_sec=9000000"]);
        let mut peer = server.join(0, "ann");
        peer.say(&line(0, bytes - 2));
        peer.expect_lines(1, bytes - 2);
        peer.write(&(bytes as u32 + 1).to_be_bytes());
        peer.expect_farewell(Reason::BadFrame);
    }
}

/// Adds clients that `hold` a little each, until one of them tips the shard over its limit.
fn crowd_out(server: &Server, mut hold: impl FnMut(&mut Peer)) -> Vec<Peer> {
    let mut holders = Vec::new();
    while server.stats().closed.is_empty() {
        assert!(holders.len() < 100, "the limit was never reached");
        let mut peer = server.join_narrow(0, &format!("small{}", holders.len()));
        hold(&mut peer);
        holders.push(peer);
    }
    holders
}

#[test]
fn at_the_limit_of_all_inboxes_the_largest_goes_first() {
    let (server, lab) = Server::lab(&["limits.inbox_total_bytes_max=140000"]);
    let start_frame = |peer: &mut Peer, bytes| {
        let (read, frame) = (server.stats().bytes_in, frame(Order::Echo(Rest(&vec![9; bytes]))));
        peer.write(&frame[..frame.len() - 1]);
        server.await_stats("the partial frame", |stats| stats.bytes_in == read + frame.len() as u64 - 1);
    };
    let mut large = server.join(1, "large");
    start_frame(&mut large, 60_000);
    let holders = crowd_out(&server, |peer| start_frame(peer, 10_000));

    large.expect_farewell(Reason::OutOfMemory);
    await_events(&lab, "Player::on_leave large out_of_memory", 1);
    assert!(server.stats().inbox_bytes <= 140_000);
    for mut holder in holders {
        holder.write(&[9]);
        holder.expect_said(&[9; 10_000]);
    }
    server.assert_closed(&[("out_of_memory", 1)]);
}

#[test]
fn at_the_limit_of_all_backlogs_the_largest_goes_first() {
    let (server, lab) = Server::lab(&["limits.backlog_total_bytes_max=4000000"]);
    let fall_behind = |peer: &mut Peer, lines| {
        peer.send(Order::Pour(lines, 1000));
        peer.socket().peek(&mut [0]).unwrap();
    };
    let mut large = server.join_narrow(1, "large");
    fall_behind(&mut large, 1800);
    let holders = crowd_out(&server, |peer| fall_behind(peer, 300));

    await_events(&lab, "Player::on_leave large out_of_memory", 1);
    assert!(server.stats().backlog_bytes <= 4_000_000);
    large.expect_talk_then_farewell(Reason::OutOfMemory);
    holders.into_iter().for_each(|mut holder| holder.expect_lines(300, 1000));
    server.assert_closed(&[("out_of_memory", 1)]);
}

#[test]
fn messages_that_wait_for_a_login_thread_count_towards_the_limit_of_all_inboxes() {
    const TOTAL_BYTES_MAX: u64 = 500_000;
    let (server, lab) = Server::lab(&["limits.inbox_total_bytes_max=500000", "login.threads=1"]);
    lab.set("login", Trap::Stall);
    let _first = server.knock(0, "first");
    await_events(&lab, "login", 1);
    let knock = |_| {
        let peer = server.knock(0, &"x".repeat(20_000));
        // Two more turns of the reactor, so that it has seen both the connection and its message.
        _ = (server.stats(), server.stats());
        peer
    };
    let _waiting: Vec<_> = (0..100).map(knock).collect();
    let stats = server.stats();
    lab.clear_traps();
    // A shard may leave them unread, or close some.
    let held = stats.bytes_in.saturating_sub(20_020 * stats.closed.values().sum::<u64>());
    assert!(held <= TOTAL_BYTES_MAX, "{held} bytes are held, and {} are counted", stats.inbox_bytes);
}

#[test]
fn a_silent_player_is_closed_at_the_idle_deadline_however_much_it_is_sent() {
    let (server, lab) = Server::lab(&["net.idle_timeout=1s"]);
    let start = Instant::now();
    let (mut silent, mut talker) = (server.join(0, "silent"), server.join(0, "talker"));
    wait_for("the idle deadline", || {
        talker.round_trip();
        (lab.count("Player::on_leave silent idle") == 1).then_some(())
    });
    assert!(start.elapsed() >= Duration::from_secs(1));
    silent.expect_talk_then_farewell(Reason::Idle);
    server.assert_closed(&[("idle", 1)]);
}

#[test]
fn the_login_deadline_closes_the_silent_the_halting_and_the_merely_alive() {
    let (server, _) = Server::lab(&["login.timeout=700ms"]);
    let mut player = server.join(0, "ann");
    let mut peers = [(); 3].map(|()| server.connect());
    peers[1].write(&frame(login(0, "bob"))[..7]);
    wait_for("the login deadline", || {
        peers[2].write(&[0; 4]);
        (server.stats().closed.get("login_timeout") == Some(&3)).then_some(())
    });
    peers.iter_mut().for_each(|peer| peer.expect_farewell(Reason::LoginTimeout));
    player.round_trip();
}

#[test]
fn a_full_map_refuses_until_someone_leaves_and_holds_no_claim_of_the_refused() {
    let (server, lab) = Server::lab(&["maps.0.players_max=2"]);
    let (_ann, bob) = (server.join(0, "ann"), server.join(0, "bob"));
    server.knock(0, "cy").expect_farewell(Reason::MapFull);
    let _elsewhere = ["cy", "di", "ed"].map(|name| server.join(1, name));
    drop(bob);
    server.await_stats("a free seat", |stats| stats.players == 4);
    server.join(0, "flo");
    server.assert_closed(&[("map_full", 1)]);
    assert_eq!(lab.count("Player::on_enter cy"), 1);
}

#[test]
fn a_rush_of_logins_cannot_overfill_a_map() {
    let (server, _) = Server::lab(&["maps.bench.players_max=5"]);
    let mut rush: Vec<_> = (0..30).map(|index| server.knock(0, &format!("guest{index}"))).collect();
    assert_eq!(rush.iter_mut().map(Peer::hear).filter(|heard| matches!(heard, Heard::Welcome { .. })).count(), 5);
    server.assert_closed(&[("map_full", 25)]);
}
