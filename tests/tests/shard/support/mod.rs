//! Starts shards, and waits for what they count.

mod peer;
mod port;
mod process;
mod talker;

pub use peer::{Peer, frame, login};
#[allow(unused_imports, reason = "each test binary uses a part of this module")]
pub use port::KeptPort;
#[cfg(target_os = "linux")]
#[allow(unused_imports, reason = "each test binary uses a part of this module")]
pub use process::cpu_of;
pub use process::{CHAT, DEMO, LAB, Process, command, serve};
pub use talker::{Heard, Talker};

use mapbound::{Config, Game, Player, Shard, Stats};
use mapbound_tests::Lab;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

/// How long anything may take before a test fails. Only a broken server is waited for this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// Waits until `found` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, found: impl FnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, found)
}

#[track_caller]
fn wait_within<T>(patience: Duration, what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(start.elapsed() < patience, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Waits until the lab has had `count` events that begin with `start`.
#[track_caller]
pub fn await_events(lab: &Lab, start: &str, count: usize) {
    wait_for(&format!("{count} of `{start}`"), || (lab.count(start) >= count).then_some(()));
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from: {text}");
    }
}

/// The default settings on a free port, and then `settings`, each as `key=value`.
pub fn defaults(settings: &[&str]) -> Config {
    let mut config = Config::parse("store.url = 'sqlite::memory:'").unwrap();
    for setting in ["net.listen=127.0.0.1:0"].iter().chain(settings) {
        let (key, value) = setting.split_once('=').unwrap();
        config.set(key, value).unwrap();
    }
    config
}

/// Short ticks, with deadlines that a busy machine cannot trip; and then `settings`.
pub fn quick(settings: &[&str]) -> Config {
    let base = ["maps.default.tick=10ms", "net.close_timeout=60s", "shard.shutdown_timeout=20s", "login.threads=4"];
    defaults(&[&base, settings].concat())
}

/// A shard in this process.
pub struct Server(pub Shard);

impl Server {
    pub fn start<P: Player>(game: Game<P>, config: &Config) -> Self {
        Self(game.start(config).unwrap())
    }

    /// The demo game.
    pub fn demo(config: &Config) -> Self {
        Self::start(mapbound_cli::game(config).unwrap(), config)
    }

    /// The lab, with [`quick`] settings.
    pub fn lab(settings: &[&str]) -> (Self, Lab) {
        let lab = Lab::default();
        (Self::start(lab.game(), &quick(settings)), lab)
    }

    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    #[track_caller]
    pub fn await_stats(&self, what: &str, holds: impl Fn(&Stats) -> bool) -> Stats {
        wait_for(what, || Some(self.stats()).filter(&holds))
    }

    /// Waits until nobody is connected or playing, and checks that no buffer is still counted.
    #[track_caller]
    pub fn await_empty(&self) {
        let stats = self.await_stats("an empty shard", |stats| stats.connections == 0 && stats.players == 0);
        assert_eq!((stats.inbox_bytes, stats.backlog_bytes), (0, 0));
        assert!(stats.maps.values().all(|map| map.players == 0), "{stats:?}");
    }

    /// Checks that these, by label, are all the closes so far that the shard itself decided on.
    #[track_caller]
    pub fn assert_closed(&self, expected: &[(&str, u64)]) {
        let mut closed = self.stats().closed;
        closed.remove("disconnected");
        assert_eq!(closed, expected.iter().copied().collect());
    }

    /// Checks that no map has fallen so far behind that it left out a tick.
    #[track_caller]
    pub fn assert_nothing_skipped(&self) {
        let maps = self.stats().maps;
        assert!(maps.values().all(|map| map.skipped == 0), "{maps:?}");
    }
}

/// A shard that clients can reach, in this process or another.
pub trait Listening {
    fn address(&self) -> SocketAddr;

    fn connect(&self) -> Peer {
        Peer::connect(self.address())
    }

    /// A client that has sent its LOGIN.
    fn knock(&self, map: i32, name: &str) -> Peer {
        let mut peer = self.connect();
        peer.send(login(map, name));
        peer
    }

    /// A client that has been welcomed.
    #[track_caller]
    fn join(&self, map: i32, name: &str) -> Peer {
        let mut peer = self.knock(map, name);
        peer.expect_welcome(map);
        peer
    }

    /// Like `join`, with a receive buffer so small that unread output soon backs up into the shard.
    #[track_caller]
    fn join_narrow(&self, map: i32, name: &str) -> Peer {
        let mut peer = Peer::narrow(self.address());
        peer.send(login(map, name));
        peer.expect_welcome(map);
        peer
    }
}

impl Listening for Server {
    fn address(&self) -> SocketAddr {
        self.0.addresses()[0]
    }
}
