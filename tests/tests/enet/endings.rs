//! How sessions end: F5, lost last words; F6, ghost players; and silence.

use crate::prelude::*;
use mapbound_tests::Trap;

/// Has the shard send `lines` of 1,000 bytes and then kick, all in one tick.
fn ask_for_kick(client: &Client, lines: u32) {
    let orders = [Order::Pour(lines, 1000), Order::Kick("for the test".into()), Order::Echo(Rest(b"too late"))];
    client.send_on(0, Mode::Reliable, orders);
}

#[test]
fn f5_the_reason_and_all_before_it_arrive_before_the_disconnect() {
    for (lines, path) in [(0, clear()), (2000, clear()), (0, lossy(1)), (30, lossy(2))] {
        let (server, _) = lab(&[]);
        let mut ann = server.dial_over(path).enter(0, "ann");
        ask_for_kick(&ann, lines);
        ann.expect_lines(lines, 1000);
        assert_eq!(ann.farewell(), "for the test");
        server.assert_closed(&[("kicked", 1)]);
        // The shard may wait for a last acknowledgement that was lost.
        server.await_stats("the output to be freed", |stats| stats.backlog_bytes < 1000);
    }
}

#[test]
fn f5_a_client_on_a_slow_link_may_outlast_the_deadline() {
    let (server, _) = lab(&["net.close_timeout=1s"]);
    let mut ann = server.dial_over(slow(400_000)).enter(0, "ann");
    ask_for_kick(&ann, 800);
    ann.expect_lines(800, 1000);
    assert_eq!(ann.farewell(), "for the test");
    server.await_empty();
}

#[test]
fn f5_a_client_that_acknowledges_nothing_is_freed_by_the_deadline() {
    let (server, _) = lab(&["net.close_timeout=200ms", "enet.timeout=1h"]);
    let ann = server.dial().enter(0, "ann");
    ask_for_kick(&ann, 2000);
    ann.freeze(true);
    server.await_empty();
}

#[test]
fn f5_a_client_that_takes_nothing_but_pings_is_freed_by_the_deadline() {
    let (server, _) = lab(&["net.close_timeout=2500ms"]);
    let mut ann = server.dial_with(Settings { incoming_bytes_per_sec: 1, ..Settings::default() }, slow(200));
    ann.send(login(0, "ann"));
    ask_for_kick(&ann, 100);
    server.await_stats("the kick", |stats| stats.closed.contains_key("kicked"));
    server.await_empty();
}

#[test]
fn f5_sigterm_flushes_every_client_before_the_exit() {
    let mut shard = serve(LAB, "--enet 127.0.0.1:0 --set net.close_timeout=15s --set shard.shutdown_timeout=15s");
    let mut logging_in = shard.dial();
    let (mut ann, mut behind) = (shard.dial_over(lossy(3)).enter(0, "ann"), shard.dial().enter(1, "behind"));
    behind.send(Order::Pour(2000, 1000));
    behind.expect_lines(1, 1000);
    behind.freeze(true);
    shard.signal("TERM");

    logging_in.expect_farewell(Reason::Shutdown);
    behind.freeze(false);
    (1..2000).for_each(|number| behind.expect_said(&line(number, 1000)));
    for client in [&mut ann, &mut behind] {
        client.expect_said(b"goodbye");
        assert_eq!(client.hear(), Heard::Refused(Reason::Shutdown.to_string()));
    }
    assert_eq!((behind.hear(), shard.wait()), (Heard::End, 0));
    assert_mentions(&shard.stdout(), &["Player::on_leave ann shutdown", "Player::on_leave behind shutdown"]);
}

#[test]
fn f6_nobody_stays_online_whenever_and_however_a_client_goes() {
    const CROWD: usize = 12;
    let (server, lab) = lab(&["enet.timeout=1s", "login.threads=12"]);
    // Before the login, within it, on the way to the map, and on it.
    for (sends, stall) in [(false, None), (true, Some("login")), (true, Some("Player::on_enter")), (true, None)] {
        let (logins, entered) = (lab.count("login"), lab.count("Player::on_enter"));
        stall.inspect(|event| lab.set(event, Trap::Stall));
        let mut crowd: Vec<_> = (0..CROWD).map(|_| server.dial()).collect();
        server.await_stats("the crowd", |stats| stats.connections == CROWD);
        if sends {
            crowd.iter_mut().zip(0..).for_each(|(client, index)| client.send(login(0, &format!("ghost{index}"))));
            await_events(&lab, "login", logins + CROWD);
            await_events(&lab, "Player::on_enter", entered + usize::from(stall != Some("login")));
        }
        for [polite, abrupt, silent] in crowd.as_chunks().0 {
            _ = (polite.disconnect(), abrupt.abort(), silent.freeze(true));
        }
        crowd.iter().step_by(3).for_each(|polite| while polite.packet().is_some() {});
        lab.clear_traps();
        server.await_empty();
        assert_eq!(lab.count("Player::on_enter"), lab.count("Player::on_leave"));
    }
    assert_eq!(server.stats().closed, [("disconnected", 4 * CROWD as u64)].into());
    server.dial().enter(0, "ghost0");
}

#[test]
fn a_silent_client_is_dropped_after_the_timeout_with_one_leave() {
    let (server, lab) = lab(&["enet.timeout=1s"]);
    let (mut silent, mut talker) = (server.dial().enter(0, "silent"), server.join(0, "talker"));
    let start = Instant::now();
    silent.round_trip();
    silent.freeze(true);
    talker.expect_said(b"anyone there?");
    wait_for("the timeout", || {
        talker.round_trip();
        (server.stats().connections == 1).then_some(())
    });
    assert!(start.elapsed() >= Duration::from_millis(990));
    assert_eq!(lab.events("Player::on_leave"), ["Player::on_leave silent disconnected"]);
    drop(talker);
    server.await_empty();
}

#[test]
fn a_client_that_only_pings_outlives_the_idle_timeout() {
    let (server, _) = lab(&["net.idle_timeout=2s"]);
    let mut pinger = server.dial().enter(0, "pinger");
    for clock in ["first", "second"] {
        server.join(1, clock).expect_farewell(Reason::Idle);
    }
    pinger.round_trip();
    server.assert_closed(&[("idle", 2)]);
}

#[test]
fn pings_do_not_put_off_the_login_deadline() {
    let (server, _) = lab(&["login.timeout=1500ms"]);
    server.dial().expect_farewell(Reason::LoginTimeout);
    server.await_empty();
}

#[test]
fn whole_packets_before_a_disconnect_are_handled_before_the_leave() {
    // The second is over the budget, so most of it is still waiting at the disconnect.
    for (count, path) in [(40, lossy(4)), (900, clear())] {
        let (server, lab) = lab(&[]);
        let ann = server.dial_over(path);
        ann.send_on(0, Mode::Reliable, [login(0, "ann")]);
        ann.send_on(0, Mode::Reliable, (0..count).map(|_| Order::Echo(Rest(&[7; 100]))));
        ann.disconnect();
        await_events(&lab, "Player::on_leave ann disconnected", 1);
        assert_eq!(lab.count("Player::on_message ann"), count);
        server.await_empty();
    }
}
