//! The `travel` scenario against the mock and the demo.

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use mapbound::client::bot::Report;
use mapbound::{Config, Shard};

use super::mock::{Fault, STALL, Stream, serve};
use super::{assert_named, failed, swarm};
use crate::bots::Travel;

/// Each bot has 10 beats.
fn run(address: SocketAddr, players: usize, flags: &str) -> Report {
    let swarm = swarm::<Travel>(address, players, &format!("--rate 50 {flags}")).unwrap();
    swarm.run(Duration::from_millis(200)).unwrap()
}

fn suffer(fault: Fault, stream: Stream) -> Report {
    run(serve(fault, stream), 8, "--say-every 1")
}

/// Asserts which checks fail, and that the report holds `cause`.
#[track_caller]
fn assert_fails(fault: Fault, stream: Stream, checks: &[&str], cause: &str) {
    let report = suffer(fault, stream);
    assert_eq!(failed(&report), checks, "{fault:?} in {stream:?}: {report}");
    assert!(report.to_string().contains(cause), "{fault:?} in {stream:?}: {report}");
}

fn demo() -> Shard {
    let config =
        Config::parse("net.listen = '127.0.0.1:0'\nmaps.plaza.tick = '5ms'\nstore.url = 'sqlite::memory:'").unwrap();
    crate::game(&config).unwrap().start(&config).unwrap()
}

#[test]
fn a_faithful_server_passes_with_every_move_counted_and_timed() {
    let report = suffer(Fault::None, Stream::Talk);
    assert!(report.passed, "{report}");
    assert_eq!((report.sent, report.counters["moves"], report.latency_ms.unwrap().samples), (400, 80, 80));
}

#[test]
fn bots_that_stay_send_the_same_messages_and_time_their_echoes() {
    let report = run(serve(Fault::None, Stream::Talk), 8, "--say-every 1 --stay");
    assert!(report.passed, "{report}");
    assert_eq!((report.sent, report.counters["moves"], report.latency_ms.unwrap().samples), (320, 0, 160));
}

#[test]
fn by_default_the_bots_speak_less_often_and_move_as_often_to_keep_the_volume_down() {
    // Ten SAYs a second is the most, so one beat in ten has its two.
    let report = run(serve(Fault::None, Stream::Talk), 8, "");
    assert!(report.passed, "{report}");
    assert_eq!((report.sent, report.counters["moves"]), (80 * 3 + 8 * 2, 80));
}

#[test]
fn a_lost_repeated_or_overtaken_whisper_fails_the_whispers_check() {
    assert_fails(Fault::Lose, Stream::Whispers, &["whispers"], "expected number 6, got 7");
    assert_fails(Fault::Repeat, Stream::Whispers, &["whispers"], "expected number 7, got 6");
    assert_fails(Fault::Reorder, Stream::Whispers, &["whispers"], "2 times");
    assert_fails(Fault::GoSilent, Stream::Whispers, &["drain", "whispers"], "the last 14 never came");
}

#[test]
fn a_lost_repeated_or_overtaken_echo_fails_the_echoes_check() {
    assert_fails(Fault::Lose, Stream::Echoes, &["echoes"], "expected number 6, got 7");
    assert_fails(Fault::Repeat, Stream::Echoes, &["echoes"], "expected number 7, got 6");
    assert_fails(Fault::Reorder, Stream::Echoes, &["echoes", "handover"], "said 6 after 3 moves, but heard it after 4");
    assert_fails(Fault::GoSilent, Stream::Echoes, &["drain", "echoes"], "the last 14 never came");
}

#[test]
fn a_welcome_to_another_map_or_as_another_player_fails_the_welcomes_check() {
    assert_fails(Fault::Corrupt(0), Stream::Welcomes, &["welcomes"], "but was welcomed to map");
    assert_fails(Fault::Corrupt(4), Stream::Welcomes, &["welcomes"], "as player 5, but was welcomed as player 4");
}

#[test]
fn a_missing_or_repeated_welcome_fails_the_welcomes_check() {
    assert_fails(Fault::GoSilent, Stream::Welcomes, &["drain", "welcomes", "handover"], "the last 4 never came");
    // The repeat passes for the next move's WELCOME if that move is under way already, and then more checks fail.
    assert!(failed(&suffer(Fault::Repeat, Stream::Welcomes)).contains(&"welcomes"));
}

#[test]
fn talk_from_a_map_that_the_bot_has_left_fails_the_handover_check() {
    assert_fails(Fault::Linger, Stream::Talk, &["handover"], "heard on map");
}

#[test]
fn a_stalled_move_shows_in_the_latency_and_slows_no_bot() {
    let report = suffer(Fault::Stall, Stream::Welcomes);
    assert!(report.passed && report.sent == 400, "{report}");
    assert!(report.latency_ms.unwrap().max >= STALL.as_secs_f64() * 1e3, "{report}");
}

#[test]
fn flags_that_make_no_sense_are_named() {
    assert_named::<Travel>(&["--say-every 0"]);
}

#[test]
fn the_demo_passes_and_counts_as_many_moves_as_the_bots() {
    for (players, maps) in [(40, 4), (1, 4), (5, 2), (3, 1)] {
        let shard = demo();
        let report = run(shard.addresses()[0], players, &format!("--say-every 1 --maps {maps}"));
        assert!(report.passed, "{report}");
        assert_eq!([report.counters["moves"], shard.stats().moves], [players as u64 * 10; 2]);
    }
}

#[test]
fn a_route_is_followed_in_its_order() {
    let report = run(demo().addresses()[0], 1, "--route 3,0,7");
    assert_eq!(report.latency_ms.map(|moves| moves.samples), Some(1), "{report}");
    assert!(report.to_string().contains("there is no such map"), "{report}");
}

#[test]
fn two_runs_on_the_demo_ignore_each_other() {
    let shard = demo();
    let address = shard.addresses()[0];
    // A second of play makes sure that they meet.
    let play = move || swarm::<Travel>(address, 8, "--rate 5").unwrap().run(Duration::from_secs(1)).unwrap();
    for report in [(); 2].map(|()| thread::spawn(play)).map(|run| run.join().unwrap()) {
        assert!(report.passed && report.counters["ignored"] > 0, "{report}");
    }
}

#[test]
fn a_refused_move_fails_the_run_with_the_demos_reason() {
    let report = run(demo().addresses()[0], 1, "--maps 5");
    assert_eq!(failed(&report), ["connections"]);
    assert!(report.to_string().contains("there is no such map"), "{report}");
}
