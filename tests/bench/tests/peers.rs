//! The load generator against the Rust peers, over real sockets.
#![cfg(target_os = "linux")]

use anyhow::Result;
use mapbound_bench::runner::Process;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const FLOOR: &str = env!("CARGO_BIN_EXE_floor");
const TOKIO: &str = env!("CARGO_BIN_EXE_tokio-peer");

fn start(peer: &str) -> Process {
    let mut command = Command::new(peer);
    command.arg("3");
    Process::spawn(command, None).unwrap()
}

fn load(mut server: Process, extra_flags: &[&str]) -> Result<BTreeMap<String, f64>> {
    let flags = format!("--port {} --pid {} --players 20 --maps 3 --warm 0.01 --secs 0.5", server.port()?, server.id());
    let mut command = Command::new(env!("CARGO_BIN_EXE_load"));
    command.args(flags.split(' ')).args(extra_flags);
    Process::spawn(command, None)?.figures(Duration::ZERO)
}

#[test]
fn the_peers_deliver_everything_in_order() {
    for peer in [FLOOR, TOKIO] {
        let figures = load(start(peer), &[]).unwrap();
        assert!(figures["memory_mib"] > 0.0 && figures.contains_key("cpu"), "{peer}: {figures:?}");
    }
}

#[test]
fn a_server_that_echoes_announcements_is_rejected() {
    // The floor takes every opcode for SAY.
    let error = load(start(FLOOR), &["--except"]).unwrap_err().to_string();
    assert!(error.contains(" disordered") && !error.contains(" 0 disordered"), "{error}");
}

#[test]
fn a_server_is_gone_once_its_owner_lets_go() {
    let server = start(FLOOR);
    let entry = format!("/proc/{}", server.id());
    assert!(Path::new(&entry).exists());
    drop(server);
    assert!(!Path::new(&entry).exists());
}
