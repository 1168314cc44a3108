//! Where `serve` takes its settings from, and what it says of bad ones.

use crate::support::*;
use mapbound::{Config, Reason};
use std::net::TcpListener;
use std::process::Command;
use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../config/shard.toml");

/// `serve` with `flags` and a config file that holds `text`. The file lasts as long as the folder.
fn configured(text: &str, flags: &str) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("shard.toml");
    std::fs::write(&file, text).unwrap();
    let mut command = command(DEMO, &format!("serve {flags} --config"));
    command.arg(file);
    (command, folder)
}

/// Runs a command that must fail, and gives what it said.
#[track_caller]
fn complaint(command: &mut Command) -> String {
    let mut process = Process::spawn(command);
    assert_ne!(process.wait(), 0);
    assert!(
        process.addresses().is_empty() && process.logged("panicked").is_empty() && process.logged(" panic ").is_empty()
    );
    process.log()
}

#[test]
fn a_flag_overrides_the_environment_which_overrides_the_file() {
    const FILE: &str = "net.listen = '127.0.0.1:0'\nmaps.default.tick = '10ms'\ngame.plaza.count = 1";
    for (variable, flags, plazas) in [
        (None, "", 1),
        (Some("MAPBOUND_PLAZAS"), "", 2),
        (Some("MAPBOUND_GAME__PLAZA__COUNT"), "", 2),
        (Some("MAPBOUND_PLAZAS"), "--plazas 3", 3),
        (Some("MAPBOUND_GAME__PLAZA__COUNT"), "--plazas 3", 3),
        (Some("MAPBOUND_PLAZAS"), "--set game.plaza.count=5", 5),
    ] {
        let (mut command, _folder) = configured(FILE, flags);
        let shard = Process::spawn(command.envs(variable.map(|name| (name, "2"))));
        shard.join(plazas - 1, "ann");
        shard.knock(plazas, "bob").expect_farewell(Reason::UnknownMap);
    }
}

#[test]
fn listen_flags_open_only_the_listeners_that_they_name() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let file = format!("net.listen = '{}'", taken.local_addr().unwrap());
    let (mut command, _folder) = configured(&file, "--listen 127.0.0.1:0 --listen [::1]:0 --scene-threads 3");
    let shard = Process::spawn(&mut command);
    assert_mentions(&shard.await_log("the shard is running"), &["scene_threads=3"]);
    let addresses = shard.addresses();
    assert_eq!(addresses.iter().map(|address| address.is_ipv6()).collect::<Vec<_>>(), [false, true]);
    for address in addresses {
        let mut peer = Peer::connect(address);
        peer.send(login(0, &address.to_string()));
        peer.expect_welcome(0);
    }
}

#[test]
fn a_bad_config_names_the_file_line_and_key() {
    for (text, line, key) in [
        ("[net]\n\nidle_timeout = 5", 3, "net.idle_timeout"),
        ("# typo\n[limits]\nconections_max = 5", 3, "limits.conections_max"),
        ("[shard]\nscene_threads = 0", 2, "shard.scene_threads"),
        ("\n\n\n[game.plaza]\ncount = -1", 5, "game.plaza.count"),
        ("[game.plaza]\ncuont = 1", 2, "game.plaza.cuont"),
        ("\n[game.plazza]\ncount = 1", 2, "game.plazza"),
        ("\n[maps.plazza]\ntick = '1s'", 2, "maps.plazza"),
    ] {
        let (mut command, folder) = configured(text, "--listen 127.0.0.1:0");
        let place = format!("{} line {line}", folder.path().join("shard.toml").display());
        assert_mentions(&complaint(&mut command), &[&place, key]);
    }
    let (mut command, _folder) = configured("\n[net\n", "--listen 127.0.0.1:0");
    assert_mentions(&complaint(&mut command), &["shard.toml", "line 2"]);
}

#[test]
fn a_bad_flag_or_variable_is_named() {
    let serve = |flags: &str| command(DEMO, &format!("serve --listen 127.0.0.1:0 {flags}"));
    for (flags, named) in [
        ("--scene-threads 0", &["--scene-threads", "from 1"][..]),
        ("--plazas many", &["--plazas", "whole number"]),
        ("--log-level loud", &["--log-level", "debug"]),
        ("--listen nonsense", &["--listen", "nonsense"]),
        ("--set net.idle_timeout", &["--set", "KEY=VALUE"]),
        ("--set net.idle=1s", &["--set", "net.idle"]),
        ("--config absent.toml", &["cannot read absent.toml"]),
        ("--frobnicate", &["--frobnicate"]),
    ] {
        assert_mentions(&complaint(&mut serve(flags)), named);
    }
    for variable in ["MAPBOUND_SCENE_THREADS", "MAPBOUND_LOGIN__THREADS", "MAPBOUND_LOGIN__THREDS"] {
        assert_mentions(&complaint(serve("").env(variable, "0")), &[variable]);
    }
}

#[test]
fn a_busy_port_names_the_address() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_mentions(&complaint(&mut command(DEMO, &format!("serve --listen {address}"))), &[&address, "in use"]);
}

#[test]
fn the_sample_config_runs_the_demo() {
    Process::spawn(command(DEMO, "serve --listen 127.0.0.1:0 --store sqlite::memory: --config").arg(SAMPLE))
        .join(3, "ann")
        .round_trip();
}

#[test]
fn the_sample_config_states_the_defaults() {
    // The shard's own settings show only in `Debug`, where they come before the game's.
    let settings = |config: Config| format!("{config:?}").split_once(" game: ").unwrap().0.to_owned();
    let defaults = settings(Config::default());
    assert_eq!(settings(Config::load(SAMPLE).unwrap()), defaults);
    assert_mentions(&defaults, &["listen: [127.0.0.1:7000]", "idle_timeout: 120s", "connections_max: 16384"]);
}
