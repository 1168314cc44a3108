//! Operating a shard: the admin port, the `admin` and `check` commands, bans, drains and reloads.

#[allow(dead_code, unused_imports, reason = "these tests need only a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod access;
mod bans;
mod check;
mod commands;
mod drain;
mod figures;
mod http;
mod reload;

use mapbound_cli::messages::Request;
use std::net::SocketAddr;
use support::{DEMO, Listening, Peer, Process, Server, Talker, assert_mentions, command, quick, wait_for};

const TOKEN: &str = "k7-the-operators-own-token";

/// The demo in this process, with an admin port and its token.
fn demo(settings: &[&str]) -> (Server, http::Port) {
    let token = format!("admin.token={TOKEN}");
    let shard = Server::demo(&quick(&[&["admin.listen=127.0.0.1:0", &token], settings].concat()));
    let port = http::Port::of(&shard);
    (shard, port)
}

/// A folder with a config file, and with the store that goes beside it.
struct Site(tempfile::TempDir);

impl Site {
    fn new(extra: &str) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        site.configure(extra);
        site
    }

    fn file(&self) -> String {
        self.0.path().join("shard.toml").display().to_string()
    }

    /// `extra` is dotted keys.
    fn configure(&self, extra: &str) {
        let base = "net.listen = '127.0.0.1:0'\nadmin.listen = '127.0.0.1:0'\nlimits.connections_max = 500\n\
            maps.default.tick = '10ms'\nshard.shutdown_timeout = '20s'";
        std::fs::write(self.file(), format!("{extra}\n{base}\nadmin.token = '{TOKEN}'\n")).unwrap();
    }

    fn command(&self, line: &str) -> std::process::Command {
        command(DEMO, &format!("{line} --config {}", self.file()))
    }

    fn serve(&self) -> Process {
        let shard = Process::spawn(&mut self.command("serve"));
        admin_address(&shard);
        shard
    }

    /// Runs an `admin` command that must succeed, and gives its output.
    #[track_caller]
    fn admin(&self, shard: &Process, line: &str) -> String {
        finished(&mut self.command(&format!("admin {line} --admin {}", admin_address(shard))), 0).stdout()
    }

    #[track_caller]
    fn assert_refused(&self, shard: &Process, line: &str, words: &[&str]) {
        let log = finished(&mut self.command(&format!("admin {line} --admin {}", admin_address(shard))), 1).log();
        assert_mentions(&log, words);
    }
}

#[track_caller]
fn admin_address(shard: &Process) -> SocketAddr {
    let find = || shard.stdout().lines().find_map(|line| line.strip_prefix("listening on http://")?.parse().ok());
    wait_for("the admin port's address", find)
}

#[track_caller]
fn finished(command: &mut std::process::Command, status: i32) -> Process {
    let mut process = Process::spawn(command);
    assert_eq!(process.wait(), status);
    process
}

/// Logs in to plaza 0 with a password.
fn knock_as_member(shard: &impl Listening, name: &str) -> Peer {
    let mut peer = shard.connect();
    peer.send(Request::Login { map: 0, name: name.into(), password: Some("open sesame".into()) });
    peer
}

#[track_caller]
fn member(shard: &impl Listening, name: &str) -> Peer {
    let mut peer = knock_as_member(shard, name);
    peer.expect_welcome(0);
    peer
}
