//! The two services, and shards that share them.

use crate::nomad;
use crate::support::*;
use mapbound::ClusterStats;
use mapbound_tests::Services;
use std::time::Duration;

pub struct World(pub Services);

impl World {
    pub fn new() -> Self {
        Self(Services::start())
    }

    /// A shard of the nomads' game, in this process.
    pub fn nomads(&self, name: &str, settings: &[&str]) -> Server {
        let own = [
            format!("cluster.shard={name}"),
            format!("store.url={}", self.0.store_url()),
            format!("cluster.nats={}", self.0.nats_url()),
        ];
        let own = own.each_ref().map(String::as_str);
        Server::start(
            nomad::game(),
            &quick(&[&own[..], &nomad::SETTINGS, &["passwords.memory_kib=64"], settings].concat()),
        )
    }

    /// The nomads' shards `a` and `b`, once each knows of the other.
    pub fn pair(&self, settings: &[&str]) -> (Server, Server) {
        let (a, b) = (self.nomads("a", settings), self.nomads("b", settings));
        for shard in [&a, &b] {
            await_cluster(shard, "two shards", |it| it.connected && it.shards.iter().filter(|it| it.up).count() == 2);
        }
        (a, b)
    }

    /// Starts the demo with two plazas from `first` on, and does not wait for it.
    pub fn demo(&self, name: &str, first: u32, flags: &str) -> Process {
        let usual = "--set maps.default.tick=10ms --set limits.connections_max=500 --set passwords.memory_kib=64";
        let listen = if flags.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
        let mut command =
            command(DEMO, &format!("serve {listen} --shard {name} --plazas 2 --first-plaza {first} {usual} {flags}"));
        Process::spawn(command.env("MAPBOUND_STORE", self.0.store_url()).env("MAPBOUND_NATS", self.0.nats_url()))
    }
}

#[track_caller]
pub fn await_cluster(shard: &Server, what: &str, holds: impl Fn(&ClusterStats) -> bool) -> ClusterStats {
    wait_for(what, || shard.stats().cluster.filter(&holds))
}

/// For a test that something does not happen.
pub fn let_run(shard: &Server, time: Duration) {
    let until = shard.stats().uptime + time;
    shard.await_stats("some time to pass", |it| it.uptime >= until);
}
