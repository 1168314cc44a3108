//! `bot broadcast` against the demo, and `serve --bots`.

use crate::support::*;
use serde_json::Value;
use std::collections::BTreeSet;

/// Runs 12 bots on `server` for a moment, and gives their exit status and report.
fn broadcast(server: &Server, flags: &str) -> (i32, String) {
    let line = format!("bot broadcast --connect {} --players 12 --secs 0.3 {flags}", server.address());
    let mut bots = Process::spawn(&mut command(DEMO, &line));
    (bots.wait(), bots.stdout())
}

#[test]
fn the_broadcast_bot_prints_a_table_and_passes() {
    let server = Server::demo(&quick(&[]));
    let (status, table) = broadcast(&server, "");
    assert_mentions(&table, &["12 of 12", "latency", "p99", "throughput", "bot CPU", "PASSED"]);
    assert_eq!(status, 0);
    server.await_empty();
    server.assert_closed(&[]);
}

#[test]
fn the_broadcast_bots_json_accounts_for_every_delivery() {
    let server = Server::demo(&quick(&[]));
    // Four plazas have three bots each.
    for (flags, listeners) in [("--json", 3), ("--json --except-sender", 2)] {
        let (status, json) = broadcast(&server, flags);
        let report: Value = json.parse().unwrap();
        let sent = report["sent"].as_u64().unwrap();
        assert!(status == 0 && report["passed"] == true && sent > 0, "{json}");
        assert_eq!([&report["logins"], &report["received"]], [12, sent * listeners], "{json}");
        assert_eq!(report["latency_ms"]["samples"], sent, "{json}");
    }
}

#[test]
fn the_broadcast_bot_fails_when_it_is_refused_and_says_why() {
    let (status, table) = broadcast(&Server::demo(&quick(&["maps.plaza.players_max=2"])), "");
    assert_mentions(&table, &["the map is full", "FAILED"]);
    assert_eq!(status, 1);
}

#[test]
fn serve_fills_itself_with_bots_and_still_stops_cleanly() {
    let mut shard = serve(DEMO, "--bots 12");
    let (mut visitor, mut speakers) = (shard.join(2, "visitor"), BTreeSet::new());
    wait_for("three bots to speak", || {
        let Heard::Said(from, _) = visitor.hear() else { panic!("expected only talk") };
        speakers.insert(from);
        (speakers.len() == 3).then_some(())
    });
    drop(visitor);
    shard.stop();
    assert!(shard.logged("bots").is_empty());
}
