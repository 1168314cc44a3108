//! What `serve` logs, and what a player cannot make it log.

use crate::support::*;
use mapbound::Reason;
use mapbound_tests::Order;
use serde_json::Value;
use std::time::Instant;

/// Would start a line of its own, and recolour a terminal.
const FORGERY: &str = "x\nFORGED \u{1B}[31m\r\"";

fn send_bad_frame(shard: &Process) {
    let mut peer = shard.connect();
    peer.write(&[0x7F; 4]);
    peer.expect_farewell(Reason::BadFrame);
}

fn entries(shard: &Process) -> Vec<Value> {
    shard.log().lines().map(|line| line.parse().unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

#[test]
fn a_json_log_is_one_object_a_line_and_gives_a_closes_reason_address_and_setting() {
    let mut shard = serve(DEMO, "--log-format json");
    send_bad_frame(&shard);
    shard.stop();
    let entries = entries(&shard);
    assert!(entries.iter().all(|entry| ["timestamp", "level", "message"].iter().all(|key| entry[key].is_string())));
    let close = entries.iter().find(|entry| entry["reason"] == "bad_frame").unwrap();
    assert_eq!([&close["address"], &close["setting"]], ["127.0.0.1", "limits.frame_bytes_max"]);
}

#[test]
fn the_log_level_chooses_what_is_written_and_changes_nothing_else() {
    let log = |level| {
        let mut shard = serve(DEMO, &format!("--log-level {level}"));
        let mut peer = shard.join(0, "ann");
        peer.finish();
        assert_eq!(peer.hear(), Heard::End);
        shard.stop();
        ["the shard is running", "disconnected"].map(|text| shard.logged(text).len())
    };
    assert_eq!(["off", "warn", "info", "debug"].map(log), [[0, 0], [0, 0], [1, 0], [1, 1]]);
}

#[test]
fn a_players_text_stays_escaped_in_the_log() {
    for format in ["plain", "json"] {
        let mut shard = serve(LAB, &format!("--log-format {format}"));
        let mut peer = shard.join(0, "ann");
        peer.send(Order::Fail(FORGERY.into()));
        peer.send(Order::Kick(FORGERY.into()));
        assert_eq!(peer.farewell(), FORGERY);
        drop(peer);
        shard.knock(0, &format!("doomed{FORGERY}")).expect_farewell(Reason::LoginFailed);
        shard.stop();

        for source in ["a hook returned an error", "kicked", "the login failed"] {
            assert!(shard.logged(source).iter().any(|line| line.contains("FORGED")), "{source}");
        }
        for line in shard.log().split('\n') {
            assert!(!line.starts_with("FORGED") && !line.contains(char::is_control), "{line:?}");
        }
    }
}

/// Checks that `offend`, done 200 times, adds no more to the log than a few lines a second.
#[track_caller]
fn assert_rate_limited(program: &str, mention: &str, offend: impl Fn(&Process)) {
    let (mut shard, start) = (serve(program, ""), Instant::now());
    (0..200).for_each(|_| offend(&shard));
    let seconds = start.elapsed().as_secs() as usize + 1;
    shard.stop();
    let lines = shard.logged(mention).len();
    assert!((1..=3 * seconds).contains(&lines), "{lines} lines in {seconds} s");
}

#[test]
fn closes_are_logged_at_a_limited_rate() {
    assert_rate_limited(DEMO, "bad_frame", send_bad_frame);
}

#[test]
fn panics_that_a_client_can_cause_are_logged_at_a_limited_rate() {
    assert_rate_limited(LAB, "doomed", |shard| shard.knock(0, "doomed").expect_farewell(Reason::LoginFailed));
}

#[test]
fn the_log_tells_how_many_closes_it_left_out() {
    let shard = serve(DEMO, "--log-format json");
    let mut sent = 0;
    let closes = wait_for("a second line", || {
        send_bad_frame(&shard);
        sent += 1;
        std::thread::sleep(std::time::Duration::from_millis(10));
        let closes: Vec<_> = entries(&shard).into_iter().filter(|entry| entry["reason"] == "bad_frame").collect();
        Some(closes).filter(|closes| closes.len() >= 2)
    });
    assert!((1..sent).contains(&closes[1]["suppressed"].as_u64().unwrap()), "{closes:?} for {sent}");
}
