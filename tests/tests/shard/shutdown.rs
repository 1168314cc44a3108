//! Stopping: every leave hook runs, every client is flushed, and what cannot be is named.

use crate::support::*;
use mapbound::Reason;
use mapbound_tests::{Order, Trap};

#[test]
fn sigint_and_sigterm_run_every_leave_hook_and_flush_before_exit() {
    for signal in ["INT", "TERM"] {
        let mut shard = serve(LAB, "");
        let mut logging_in = shard.connect();
        let (mut ann, mut behind) = (shard.join(0, "ann"), shard.join_narrow(1, "behind"));
        behind.send(Order::Pour(2000, 1000));
        behind.socket().peek(&mut [0]).unwrap();
        shard.signal(signal);

        logging_in.expect_farewell(Reason::Shutdown);
        behind.expect_lines(2000, 1000);
        for peer in [&mut ann, &mut behind] {
            peer.expect_said(b"goodbye");
            peer.expect_farewell(Reason::Shutdown);
        }
        drop((logging_in, ann, behind));
        assert_eq!(shard.wait(), 0);
        let journal = shard.stdout();
        for event in ["on_leave ann shutdown", "on_leave behind shutdown", "Scene::on_close"] {
            assert_eq!(journal.matches(event).count(), 2, "{event}");
        }
        assert_mentions(shard.log().lines().last().unwrap(), &["stopped"]);
    }
}

#[test]
fn a_stuck_map_is_named_and_makes_the_exit_status_1_but_the_others_close() {
    let mut shard = serve(LAB, "--set shard.shutdown_timeout=1s");
    let (_ann, mut stuck) = (shard.join(0, "ann"), shard.join(1, "stuck"));
    stuck.say(b"for ever");
    assert_mentions(&shard.await_log("is stuck"), &["map=1", "bench", "Player::on_message"]);
    shard.signal("TERM");
    assert_eq!(shard.wait(), 1);
    let verdict = shard.await_log("shard.shutdown_timeout");
    assert_mentions(&verdict, &["ERROR", "map 1 (hook: Player::on_message)"]);
    assert!(!verdict.contains("map 0"), "{verdict}");
    assert_mentions(&shard.stdout(), &["Player::on_leave ann shutdown", "Scene::on_close 0"]);
}

#[test]
fn maps_that_were_asleep_are_not_reported_as_behind_at_the_stop() {
    let mut shard = serve(DEMO, "--set maps.3.tick=200ms --set maps.0.tick=100ms");
    let mut ann = shard.join(0, "ann");
    (0..12).for_each(|_| ann.round_trip());
    drop(ann);
    shard.stop();
    let warnings = shard.logged("map=3");
    assert!(warnings.is_empty(), "{warnings:?}");
}

#[test]
fn a_client_that_never_reads_does_not_hold_up_the_stop() {
    let (server, lab) = Server::lab(&["net.close_timeout=200ms", "shard.shutdown_timeout=1h"]);
    let mut deaf = server.join_narrow(0, "deaf");
    deaf.send(Order::Pour(2000, 1000));
    server.await_stats("a backlog", |stats| stats.backlog_bytes > 0);
    let stopping = std::thread::spawn(|| server.0.stop());
    wait_for("the stop", || stopping.is_finished().then_some(()));
    stopping.join().unwrap().unwrap();
    assert_eq!(lab.events("Player::on_leave"), ["Player::on_leave deaf shutdown"]);
}

#[test]
fn a_login_that_ends_after_the_stop_began_never_enters() {
    let (server, lab) = Server::lab(&[]);
    lab.set("login", Trap::Stall);
    let mut late = server.knock(0, "late");
    await_events(&lab, "login", 1);
    let stopping = std::thread::spawn(|| server.0.stop());
    late.expect_farewell(Reason::Shutdown);
    lab.clear_traps();
    drop(late);
    stopping.join().unwrap().unwrap();
    assert_eq!(lab.count("Player::"), 0);
}

#[test]
fn dropping_a_shard_stops_it_without_waiting_for_a_slow_maps_next_tick() {
    let (server, lab) = Server::lab(&["maps.1.tick=1h"]);
    let mut ann = server.knock(1, "ann");
    server.await_stats("the session", |stats| stats.players == 1);
    drop(server);
    assert_eq!(lab.events("Player::"), ["Player::on_enter ann", "Player::on_leave ann shutdown"]);
    ann.expect_welcome(1);
    ann.expect_said(b"goodbye");
    ann.expect_farewell(Reason::Shutdown);
}
