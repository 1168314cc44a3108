//! The `broadcast` scenario against the mock.

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use mapbound::client::Client;
use mapbound::client::bot::Report;
use mapbound::protocol::Rest;

use super::mock::{Fault, STALL, Stream};
use super::{assert_named, failed, mock, swarm};
use crate::bots::Broadcast;
use crate::messages::{Reply, Request};

fn serve(fault: Fault) -> SocketAddr {
    mock::serve(fault, Stream::Talk)
}

/// Each bot sends 10 messages on one of two maps.
fn run(address: SocketAddr, flags: &str) -> Report {
    swarm::<Broadcast>(address, 8, &format!("--maps 2 --rate 50 {flags}"))
        .unwrap()
        .run(Duration::from_millis(200))
        .unwrap()
}

#[test]
fn a_faithful_server_passes_with_every_message_counted_and_timed() {
    for (flags, listeners) in [("", 4), ("--except-sender", 3), ("--first-map 2 --payload 60000", 4)] {
        let report = run(serve(Fault::None), flags);
        assert!(report.passed, "{report}");
        assert_eq!((report.sent, report.received), (80, 80 * listeners));
        assert_eq!(report.latency_ms.unwrap().samples, 80);
    }
}

#[test]
fn a_lost_or_altered_message_fails_the_loss_check() {
    assert_eq!(failed(&run(serve(Fault::Lose), "")), ["drain", "loss"]);
    assert_eq!(failed(&run(serve(Fault::Corrupt(0)), "--except-sender")), ["drain", "loss"]);
}

#[test]
fn a_repeated_message_or_an_unwanted_echo_fails_the_duplication_check() {
    assert_eq!(failed(&run(serve(Fault::Repeat), "")), ["duplication"]);
    assert_eq!(failed(&run(serve(Fault::EchoAnnouncements), "--except-sender")), ["duplication"]);
}

#[test]
fn one_swap_for_one_bot_fails_the_order_check() {
    assert_eq!(failed(&run(serve(Fault::Reorder), "")), ["order"]);
}

#[test]
fn a_stall_shows_in_the_latency_and_slows_no_sender() {
    let report = run(serve(Fault::Stall), "");
    assert!(report.passed, "{report}");
    assert_eq!(report.sent, 80);
    // The stall begins early and outlasts the schedule, so most messages must have waited for it.
    assert!(report.latency_ms.unwrap().p50 > STALL.as_secs_f64() * 1e3 - 200.0, "{report}");
}

#[test]
fn a_stall_that_never_ends_fails_the_drain() {
    assert_eq!(failed(&run(serve(Fault::GoSilent), "")), ["drain", "loss"]);
}

#[test]
fn a_refusal_fails_the_run_with_the_servers_reason() {
    let report = run(serve(Fault::None), "--first-map 3");
    assert_eq!(failed(&report), ["logins"]);
    assert!(report.to_string().contains("no such map"), "{report}");
}

#[test]
fn another_run_and_a_stranger_who_repeats_the_bots_are_ignored() {
    let address = serve(Fault::None);
    let mut parrot = Client::connect_with(address, &mapbound::client::Options::plain()).unwrap();
    parrot.send(Request::Login { map: 0, name: "parrot".into(), password: None }).unwrap();
    assert_eq!(parrot.recv::<Reply>().unwrap(), Reply::Welcome { number: 0, map: 0 });
    let runs = [(); 2].map(|()| thread::spawn(move || run(address, "")));
    while !runs.iter().all(|run| run.is_finished()) {
        if let Some(Reply::Said { from: 1.., text }) = parrot.try_recv().unwrap() {
            let text = text.0.to_vec();
            parrot.send(Request::Say(Rest(&text))).unwrap();
            parrot.send(Request::Say(Rest(b"hi"))).unwrap();
        }
        thread::yield_now();
    }
    for report in runs.map(|run| run.join().unwrap()) {
        assert!(report.passed && report.counters["ignored"] > 0, "{report}");
    }
}

#[test]
fn flags_that_make_no_sense_are_named() {
    assert_named::<Broadcast>(&["--payload 11", "--payload 65535", "--except-sender --maps 8"]);
}
