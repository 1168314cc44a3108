//! Each benchmark program and its baseline, at a small size.
#![cfg(target_os = "linux")]

use anyhow::Result;
use mapbound_bench::runner::{Figures, Process};
use std::process::Command;
use std::time::Duration;

const TRIAL: &str = env!("CARGO_BIN_EXE_trial");
const RIG: &str = "--unpinned --warm 0.2 --secs 0.5";

fn run(program: &str, flags: &str) -> Result<Figures> {
    let mut command = Command::new(TRIAL);
    command.arg(program).args(flags.split_whitespace());
    Process::spawn(command, None)?.figures(Duration::ZERO)
}

/// Runs `program` with and without `variant`. Both must pass their own checks, and report each of `keys`.
fn assert_measures(program: &str, flags: &str, variant: &str, keys: &[&str]) {
    for variant in ["", variant] {
        let figures = run(program, &format!("{flags} {variant}")).unwrap();
        assert!(keys.iter().all(|&key| figures[key] > 0.0), "{variant}: {figures:?}");
    }
}

#[test]
fn heavy_measures_work_that_it_can_replay() {
    let flags = "--maps 2 --monsters 20 --secs 0.3";
    assert_measures("heavy", flags, "--scene-threads 1", &["moves_per_sec", "tick_ms"]);
}

#[test]
fn travel_times_moves_and_echoes() {
    let flags = format!("--players 30 --maps 3 {RIG}");
    assert_measures("travel", &flags, "--stay", &["cpu", "p50_ms", "max_ticks"]);
}

#[test]
fn crowd_times_moves_and_counts_bytes() {
    let figures = run("crowd", &format!("--players 20 {RIG}")).unwrap();
    assert!(["cpu", "p99_ms", "bytes_per_client_sec"].iter().all(|&key| figures[key] > 0.0), "{figures:?}");
}

#[test]
fn crowd_spot_times_ticks_under_a_limit() {
    let flags = format!("--players 40 {RIG}");
    assert_measures("crowd-spot", &flags, "--rate-limit 1500", &["tick_ms", "bytes_per_client_sec"]);
}

#[test]
fn a_missing_node_names_the_version_to_install() {
    let mut command = Command::new(TRIAL);
    command.args(["crowd", "--colyseus"]).env("PATH", "/nowhere");
    let error = Process::spawn(command, None).unwrap().figures(Duration::ZERO).unwrap_err().to_string();
    assert!(error.contains("Node 26"), "{error}");
}

#[test]
fn timers_finds_every_timer_waiting_at_the_end() {
    let flags = format!("--players 3 --timers 1000 {RIG}");
    assert_measures("timers", &flags, "--cooldowns", &["tick_to_control", "tick_us"]);
}

#[test]
fn sleeping_finds_its_maps_open_and_ticking_only_if_awake() {
    assert_measures("sleeping", "--maps 50 --secs 0.5", "--awake", &["cpu", "memory_mib"]);
}

#[test]
fn topic_delivers_all_the_news_either_way() {
    let flags = format!("--players 20 --maps 4 --rate 100 {RIG}");
    assert_measures("topic", &flags, "--broadcast", &["cpu", "deliveries_per_sec"]);
}

#[test]
fn testkit_plays_its_game_to_the_end() {
    assert_measures("testkit", "--minutes 2 --secs 0.001", "--idle", &["wall_ms", "ticks"]);
}

#[test]
fn a_program_whose_bots_fail_a_check_fails_with_the_cause() {
    // One player cannot hold half of so many timers, so the shard ends its session.
    let error = run("timers", &format!("--players 1 {RIG}")).unwrap_err().to_string();
    assert!(error.contains("check failed: bot "), "{error}");
}

#[test]
fn linda_gets_every_value_back_at_either_depth() {
    assert_measures("linda", &format!("--connections 3 {RIG}"), "--depth 1", &["pairs_per_cpu_sec"]);
}

#[test]
fn linda_plaza_times_players_with_and_without_a_flood() {
    assert_measures("linda-plaza", &format!("--players 10 {RIG}"), "--quiet", &["p99_ms"]);
}

#[test]
fn tuples_gets_every_value_back_in_order() {
    assert_measures("tuples", "--pairs 10 --secs 0.3", "--named --waiters 100", &["ns"]);
}

#[test]
fn trades_are_read_back_whether_scheduled_or_kept_in_flight() {
    let (program, keys) = ("trades", ["trades_per_sec", "p99_ms", "commits_per_sec"]);
    assert_measures(program, &format!("--players 20 --rate 200 {RIG}"), "--sqlite", &keys);
    assert!(run(program, &format!("--players 20 --in-flight 2 {RIG}")).unwrap()["p99_ms"] > 0.0);
}

#[test]
fn shutdown_reads_back_every_change() {
    assert!(run("shutdown", &format!("--players 20 {RIG}")).unwrap()["stop_ms"] > 0.0);
}

#[test]
fn logins_times_new_and_returning_players() {
    let figures = run("logins", &format!("--players 20 {RIG}")).unwrap();
    assert!(figures["first_per_sec"] > 0.0 && figures["returning_per_sec"] > 0.0, "{figures:?}");
}

#[test]
fn autosave_times_ticks_with_and_without_a_store() {
    let flags = format!("--players 20 --ticks-min 8 --save-interval 300ms {RIG}");
    assert_measures("autosave", &flags, "--no-store", &["p99_tick_ms"]);
}

#[test]
fn shapes_delivers_everything_by_each_route_and_transport() {
    for shape in ["--to map --via wss --bytes 60000 --rate 2", "--to neighbour --via enet", "--to name --resume"] {
        let figures = run("shapes", &format!("--players 6 --maps 2 {shape} {RIG}")).unwrap();
        assert!(["cpu", "p99_ms", "login_us", "leave_us"].iter().all(|&key| figures[key] > 0.0), "{figures:?}");
    }
}
