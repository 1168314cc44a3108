//! Back-pressure in both directions: F2, slow readers; F3, a flood; and F14, a blunt cap.

use crate::prelude::*;

#[test]
fn f2_only_the_clients_that_stop_acknowledging_are_dropped_and_their_memory_levels_off() {
    const LINE_BYTES: usize = 8 << 10;
    let server = plaza(&["limits.backlog_bytes_max=65536", "net.close_timeout=500ms", "enet.timeout=1h"]);
    let mut players: Vec<_> = (0..10).map(|index| server.dial().enter(0, &format!("guest{index}"))).collect();
    let slow_readers = players.split_off(7);
    slow_readers.iter().for_each(|reader| reader.freeze(true));
    let (mut number, mut peak_bytes) = (0, 0);
    wait_for("the slow readers to be gone", || {
        let text = line(number, LINE_BYTES);
        number += 1;
        players[0].say(&text);
        players.iter_mut().for_each(|reader| reader.expect_said(&text));
        let stats = server.stats();
        peak_bytes = peak_bytes.max(stats.backlog_bytes);
        (stats.connections == 7).then_some(())
    });
    // Each holds its backlog, a window, and 16 KiB that wait for the window.
    assert!((3 * 65_536..3 * 256 * 1024).contains(&peak_bytes), "the backlogs reached {peak_bytes} bytes");
    server.await_stats("no backlog", |stats| stats.backlog_bytes == 0);
    server.assert_closed(&[("slow_reader", 3)]);
}

#[test]
fn f2_a_dropped_reader_that_wakes_up_finds_no_gap_and_then_the_reason() {
    let (server, lab) = lab(&["limits.backlog_bytes_max=65536"]);
    let (mut sleeper, mut speaker) = (server.dial().enter(0, "sleeper"), server.join(0, "speaker"));
    sleeper.freeze(true);
    for number in 0..20 {
        speaker.say(&line(number, 10_000));
        speaker.expect_said(&line(number, 10_000));
    }
    await_events(&lab, "Player::on_leave sleeper slow_reader", 1);
    sleeper.freeze(false);
    sleeper.expect_lines(6, 10_000);
    sleeper.expect_talk_then_farewell(Reason::SlowReader);
}

/// Sends `count` lines at once, of which the settings allow `per_sec`, while a bystander makes round trips.
fn flood(settings: &[&str], count: u32, bytes: usize, per_sec: f64) {
    let (server, _) = lab(settings);
    let (flooder, mut bystander) = (server.dial().enter(0, "flooder"), server.dial().enter(0, "bystander"));
    let (lines, start): (Vec<_>, _) = ((0..count).map(|number| line(number, bytes)).collect(), Instant::now());
    flooder.send_on(0, Mode::Reliable, lines.iter().map(|text| Order::Echo(Rest(text))));
    let (mut heard, mut round_trips) = (0, 0);
    wait_for("the flood to get through", || {
        bystander.send(Order::Echo(Rest(b"still here")));
        bystander.expect_said(b"still here");
        round_trips += 1;
        for packet in flooder.arrived() {
            assert!(packet.body.ends_with(&lines[heard]), "line {heard} is missing");
            heard += 1;
        }
        // One second's worth may come at once, and the message that overdraws it is let through.
        let budget = per_sec * (1.0 + start.elapsed().as_secs_f64()) + 1.0;
        assert!(heard as f64 <= budget, "{heard} lines got through a budget of {budget}");
        let held = server.stats().inbox_bytes;
        assert!(held < 1 << 20, "{held} bytes are held");
        (heard == lines.len()).then_some(())
    });
    assert!(round_trips >= 3, "the bystander waited behind the flood");
    server.assert_closed(&[]);
}

#[test]
fn f3_a_flood_of_tiny_packets_that_has_filled_its_inbox_loses_nothing() {
    flood(&["limits.input_messages_per_sec=10000"], 32_000, 4, 10_000.0);
}

#[test]
fn f3_a_flood_of_the_largest_packets_is_slowed_by_default_and_loses_nothing() {
    flood(&[], 14, 65_534, 4.0);
}

#[test]
fn f3_a_flooder_is_held_back_by_default_and_stays_connected_past_the_timeout() {
    let (server, _) = lab(&["enet.timeout=2s"]);
    let mut flooder = server.dial_with(Settings { timeout: Duration::from_secs(2), ..Settings::default() }, clear());
    flooder.send(login(0, "flooder"));
    let lines: Vec<_> = (0..20_000).map(|number| line(number, 100)).collect();
    flooder.send_on(0, Mode::Reliable, lines.iter().map(|text| Order::Echo(Rest(text))));
    flooder.expect_welcome(0);
    flooder.expect_lines(3000, 100);
    assert!(flooder.unacknowledged_bytes() > 1 << 20, "the shard took the whole flood");
    server.assert_closed(&[]);
}

/// Offers `ann` far more than `RATE` in emotes, with a line among them now and then.
fn saturate(server: &Server, mut ann: Client) {
    let (mut speaker, start) = (server.join(0, "speaker"), Instant::now());
    for number in 0..40 {
        (0..10).for_each(|_| speaker.send(Request::Emote(Rest(&[7; 1000]))));
        speaker.say(&line(number, 100));
        while !matches!(speaker.hear(), Heard::Said(..)) {}
    }
    let (mut emotes, mut lines) = (0, 0);
    while lines < 40 {
        match ann.hear() {
            Heard::Emoted(..) => emotes += 1,
            heard => {
                assert_eq!(heard, Heard::Said(speaker.number, line(lines, 100)));
                lines += 1;
            }
        }
    }
    let allowed = f64::from(RATE) * (start.elapsed().as_secs_f64() + 0.2);
    assert!(emotes > 0 && f64::from(1000 * emotes) <= allowed, "{emotes} emotes came in {allowed} bytes");
    assert!(server.stats().throttle.dropped_bytes > 0);
    server.assert_closed(&[]);
}

/// 256 kbit/s.
const RATE: u32 = 32_000;

#[test]
fn f14_a_rate_that_the_game_sets_sheds_droppable_messages_and_no_others() {
    let server = plaza(&[]);
    let mut ann = server.dial().enter(0, "ann");
    ann.send(Request::Rate { bytes_per_sec: RATE });
    ann.round_trip();
    saturate(&server, ann);
}

#[test]
fn f14_a_bandwidth_that_the_client_declares_does_the_same() {
    let server = plaza(&[]);
    let ann = server.dial_with(Settings { incoming_bytes_per_sec: RATE, ..Settings::default() }, clear());
    saturate(&server, ann.enter(0, "ann"));
}
