//! The load generator against the demo game, through each of the layers that it speaks.
#![cfg(target_os = "linux")]

use anyhow::Result;
use mapbound::Config;
use mapbound_bench::certificate::Certificate;
use mapbound_bench::runner::{Figures, Process};
use std::process::Command;
use std::time::Duration;

/// Loads the `scheme` listener of a new shard, which has these further settings.
fn load(scheme: &str, flags: &str, settings: &[(&str, &str)]) -> Result<Figures> {
    let folder = tempfile::tempdir()?;
    let (Certificate { chain, key }, mut config) = (Certificate::write(folder.path())?, Config::default());
    let listeners = ["net.listen", "ws.listen", "tls.listen", "tls.ws_listen"].map(|key| (key, "127.0.0.1:0"));
    let store = format!("sqlite:{}", folder.path().join("store.db").display());
    let (chain, key) = (chain.to_str().unwrap(), key.to_str().unwrap());
    let files = [("tls.certificate", chain), ("tls.key", key), ("store.url", &store)];
    listeners.iter().chain(&files).chain(settings).try_for_each(|(key, value)| config.set(key, value))?;
    let shard = mapbound_cli::game(&config)?.start(&config)?;

    let (port, pid) = (shard.addresses_of(scheme)[0].port(), std::process::id());
    let flags = format!("--port {port} --pid {pid} --players 10 --payload 1000 --warm 0.01 --secs 0.5 {flags}");
    let mut command = Command::new(env!("CARGO_BIN_EXE_load"));
    command.args(flags.split_whitespace().map(|word| if word == "CHAIN" { chain } else { word }));
    Process::spawn(command, None)?.figures(Duration::ZERO)
}

#[test]
fn everything_arrives_through_each_layer() {
    for (scheme, flags) in [("ws", "--ws"), ("tls", "--tls CHAIN --burst 5"), ("wss", "--ws --tls CHAIN")] {
        let figures = load(scheme, flags, &[]).unwrap();
        assert_eq!(figures.contains_key("handshakes_per_s"), scheme == "tls");
    }
}

#[test]
fn resumable_bots_acknowledge_enough_to_keep_a_small_replay_buffer_moving() {
    let figures = load("ws", "--ws --resumable", &[("resume.replay_bytes_max", "16384")]).unwrap();
    assert!(figures.contains_key("cpu"));
}
