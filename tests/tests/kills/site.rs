//! A store and an address that outlast the shards which use them.

use crate::support::*;
use mapbound::protocol::decode;
use mapbound_cli::Purse;
use mapbound_cli::messages::{Reply, Request};
use rusqlite::Connection;
use serde_json::Value;
use std::net::SocketAddr;
use tempfile::TempDir;

pub const PASSWORD: &str = "sesame";
pub const BOTS: usize = 24;

pub struct Site {
    folder: TempDir,
    port: KeptPort,
}

impl Site {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), port: KeptPort::default() }
    }

    /// Starts the demo with short ticks, cheap passwords and `flags`, and waits until it listens.
    pub fn serve(&self, flags: &str) -> Process {
        let usual = "--set maps.default.tick=10ms --set limits.connections_max=500 --set passwords.memory_kib=64";
        let mut command = command(DEMO, &format!("serve --listen {} {usual} {flags}", self.address()));
        let shard = Process::spawn(command.arg(self.store_flag()));
        shard.address();
        shard
    }

    pub fn store_flag(&self) -> String {
        format!("--store=sqlite:{}/store.db", self.folder.path().display())
    }

    /// Starts `bot trade`.
    pub fn trade(&self, connect: impl std::fmt::Display, secs: u32) -> Process {
        let pace = format!("--players {BOTS} --maps 2 --rate 100 --secs {secs} --timeout 15");
        Process::spawn(&mut command(
            DEMO,
            &format!("bot trade --json --connect {connect} --password {PASSWORD} {pace}"),
        ))
    }

    pub fn database(&self) -> Connection {
        Connection::open(self.folder.path().join("store.db")).unwrap()
    }

    /// Waits until the store holds mail, which shows that the bots are playing.
    pub fn await_mail(&self) {
        let (database, sql) = (self.database(), "SELECT 1 FROM tuples");
        wait_for("mail", || database.prepare(sql).unwrap().exists([]).unwrap().then_some(()));
    }

    pub fn log_in(&self, name: &str) -> Peer {
        let mut peer = self.connect();
        peer.send(Request::Login { map: 0, name: name.into(), password: Some(PASSWORD.into()) });
        peer.expect_welcome(0);
        peer
    }

    /// Logs each in, and gives what it has once its mail is collected.
    pub fn balances(&self, names: &[impl AsRef<str>]) -> Vec<i64> {
        let mut peers: Vec<_> = names.iter().map(|name| self.log_in(name.as_ref())).collect();
        peers.iter_mut().for_each(|peer| peer.send(Request::Purse));
        let gold = |peer: &mut Peer| match decode(&peer.body().unwrap()).unwrap() {
            Reply::Gold(gold) => gold,
            other => panic!("expected GOLD, got {other:?}"),
        };
        peers.iter_mut().map(gold).collect()
    }

    pub fn assert_whole(&self, runs: usize) {
        assert_eq!(self.audit(), runs * BOTS);
    }

    /// Checks, apart from the bots' own audit, that the file is sound, and that its characters can all log in and have
    /// between them what they started with. Gives their number.
    pub fn audit(&self) -> usize {
        let database = self.database();
        let column = |sql| -> Vec<String> {
            database.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
        };
        assert_eq!(column("PRAGMA integrity_check"), ["ok"]);
        let names = column("SELECT name FROM characters");
        let gold: i64 = names.chunks(BOTS).flat_map(|names| self.balances(names)).sum();
        assert_eq!(gold, Purse::NEW.gold * names.len() as i64);
        names.len()
    }
}

impl Listening for Site {
    fn address(&self) -> SocketAddr {
        self.port.address()
    }
}

/// Waits for bots to pass, and gives a reader of their counters.
#[track_caller]
pub fn passed(mut bots: Process) -> impl Fn(&str) -> u64 {
    assert_eq!(bots.wait(), 0);
    let report: Value = serde_json::from_str(&bots.stdout()).unwrap();
    move |counter| report["counters"][counter].as_u64().unwrap_or(0)
}
