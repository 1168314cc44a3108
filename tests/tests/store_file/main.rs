//! The store in real files and in PostgreSQL: who may open one, how it fails, what lasts, and the `store` command.

#[allow(dead_code, unused_imports, reason = "these tests need only a part of it")]
#[path = "../shard/support/mod.rs"]
mod support;

mod commands;
mod everything;
mod failures;
mod lasting;
mod logs;
mod museum;
mod owners;
mod postgres;

use mapbound_cli::messages::Request;
use mapbound_tests::Services;
use rusqlite::Connection;
use rusqlite::types::FromSql;
use std::path::PathBuf;
use support::{DEMO, Heard, Listening, PATIENCE, Peer, Process, Talker, assert_mentions, command, serve};

/// A folder for a store, and the demo's commands on that store, which is in PostgreSQL if it has services.
struct Folder(tempfile::TempDir, Option<Services>);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), None)
    }

    /// With a store that has Ann.
    fn used() -> Self {
        let folder = Self::new();
        let mut shard = folder.serve();
        enter(&shard, "Ann");
        shard.stop();
        folder
    }

    fn with_fixture() -> Self {
        Self::holding(include_bytes!("../../fixtures/store-1.db"))
    }

    fn holding(store: &[u8]) -> Self {
        let folder = Self::new();
        folder.write("store.db", store);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name).display().to_string()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn url(&self) -> String {
        let file = || format!("sqlite:{}", self.path("store.db").display());
        self.1.as_ref().map_or_else(file, |services| services.store_url().into())
    }

    #[track_caller]
    fn serve(&self) -> Process {
        serve(DEMO, &format!("--store {}", self.url()))
    }

    /// Runs a command that must succeed, and gives its output.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        finished(&format!("{line} --store {}", self.url()), 0).stdout()
    }

    #[track_caller]
    fn assert_fails(&self, line: &str, words: &[&str]) {
        assert_mentions(&finished(&format!("{line} --store {}", self.url()), 1).log(), words);
    }

    fn connection(&self) -> Connection {
        let connection = Connection::open(self.path("store.db")).unwrap();
        connection.busy_timeout(PATIENCE).unwrap();
        connection
    }

    fn execute(&self, sql: &str) {
        self.connection().execute_batch(sql).unwrap();
    }

    fn select<T: FromSql>(&self, sql: &str) -> T {
        self.connection().query_row(sql, [], |row| row.get(0)).unwrap()
    }

    #[track_caller]
    fn export(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("store export {name}"))).unwrap()
    }
}

const SERVE: &str = "serve --listen 127.0.0.1:0";

#[track_caller]
fn finished(line: &str, status: i32) -> Process {
    let mut process = Process::spawn(&mut command(DEMO, line));
    assert_eq!(process.wait(), status);
    process
}

/// The demo, where no file can grow beyond `kib`.
fn cramped(kib: usize, line: &str) -> Process {
    let script = format!("ulimit -f {}; exec {DEMO} {line}", 2 * kib);
    Process::spawn(command("/bin/sh", "-c").arg(script))
}

fn knock(shard: &impl Listening, name: &str) -> Peer {
    let mut peer = shard.connect();
    peer.send(Request::Login { map: 0, name: name.into(), password: Some("open sesame".into()) });
    peer
}

#[track_caller]
fn enter(shard: &impl Listening, name: &str) -> Peer {
    let mut peer = knock(shard, name);
    peer.expect_welcome(0);
    peer
}

fn give(peer: &mut Peer, to: &str, amount: i64) {
    peer.send(Request::Give { to: to.into(), amount });
}

#[track_caller]
fn assert_gold(shard: &Process, name: &str, gold: i64) {
    let mut peer = enter(shard, name);
    peer.send(Request::Purse);
    assert_eq!(peer.hear(), Heard::Gold(gold));
}
