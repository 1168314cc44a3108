//! The `bot` command against the demo, and `serve --bots`.

use crate::support::*;
use mapbound::client::Client;
use mapbound_cli::messages::{Reply, Request};
use serde_json::Value;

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
fn the_wandering_bots_learn_the_field_and_have_every_step_taken() {
    let server = Server::demo(&defaults(&[]));
    let line = format!("bot wander --connect {} --players 12 --secs 2 --json", server.address());
    let mut bots = Process::spawn(&mut command(DEMO, &line));
    assert_eq!(bots.wait(), 0, "{}", bots.stdout());
    let report: Value = bots.stdout().parse().unwrap();
    assert!(report["counters"]["moves"].as_u64().unwrap() > 0, "{report}");
}

/// Visits the field until a bot speaks.
fn meet_the_bots(shard: &Process) {
    let address =
        wait_for("its address", || Some(shard.stdout().lines().next()?.strip_prefix("listening on ")?.to_owned()));
    let mut visitor = Client::connect(address).unwrap();
    visitor.send(Request::Login { map: 100_000, name: "visitor".into(), password: None }).unwrap();
    wait_for("a bot to speak", || matches!(visitor.recv().unwrap(), Reply::Said { .. }).then_some(()));
}

#[test]
fn serve_fills_itself_with_bots_and_still_stops_cleanly() {
    let mut shard = serve(DEMO, "--bots 12");
    meet_the_bots(&shard);
    shard.stop();
    assert!(shard.logged("bots").is_empty());
}

/// Runs a scenario over ENet to its end, and gives its report and the commands that the shard sent again.
fn pass_over_enet(scenario: &str, flags: &str) -> (Value, u64) {
    // Only a disconnect can empty this shard in time.
    let server = Server::demo(&defaults(&["enet.listen=127.0.0.1:0", "enet.timeout=5min"]));
    let address = server.0.addresses_of("enet")[0];
    let line = format!("bot {scenario} --connect enet://{address} --players 12 --secs 1 --timeout 18 --json {flags}");
    let mut bots = Process::spawn(&mut command(DEMO, &line));
    assert_eq!(bots.wait(), 0);
    server.await_empty();
    server.assert_closed(&[]);
    (bots.stdout().parse().unwrap(), server.stats().enet.packets.resent)
}

/// The reports of a clean run and of one over a bad network.
fn pass_clean_and_impaired(scenario: &str) -> [Value; 2] {
    let (clean, _) = pass_over_enet(scenario, "");
    let (impaired, resent) = pass_over_enet(scenario, "--loss 10 --delay 20ms --reorder 10% --net-seed 1 --checksum");
    assert!(resent > 0 && impaired["latency_ms"]["p50"].as_f64().unwrap() >= 40.0, "{impaired}");
    [clean, impaired]
}

#[test]
fn broadcast_over_enet_delivers_everything_once_and_in_order() {
    for report in pass_clean_and_impaired("broadcast --payload 3000") {
        assert_eq!([&report["sent"], &report["received"]], [120, 360], "{report}");
    }
}

#[test]
fn travel_over_enet_loses_nothing_on_the_move() {
    for report in pass_clean_and_impaired("travel --rate 5") {
        assert_eq!(report["counters"]["moves"], 60, "{report}");
    }
}

#[test]
fn the_crowds_views_converge_over_enet() {
    for report in pass_clean_and_impaired("crowd") {
        assert!(report["counters"]["views_audited"].as_u64().unwrap() > 12, "{report}");
    }
}

#[test]
fn impairment_is_refused_on_tcp() {
    let server = Server::demo(&quick(&[]));
    let mut bots = Process::spawn(&mut command(DEMO, &format!("bot crowd --connect {} --loss 5", server.address())));
    assert_eq!(bots.wait(), 1);
    assert_mentions(&bots.log(), &["need an enet:// address"]);
}

#[test]
fn serve_fills_itself_with_bots_on_whichever_cleartext_listener_it_has() {
    ["--enet", "--ws"].into_iter().for_each(visit_bots);
}

fn visit_bots(listener: &str) {
    let mut shard = Process::spawn(&mut command(DEMO, &format!("serve {listener} 127.0.0.1:0 --bots 4")));
    meet_the_bots(&shard);
    shard.stop();
    assert!(shard.logged("bots").is_empty());
}
