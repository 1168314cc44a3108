//! The shard under test, and what can be seen of it from outside.

use crate::http::Port;
use crate::prelude::*;
use crate::{TOKEN, store, streams};
use mapbound::client::linda::{BlockingClient, Options};
use mapbound::protocol::decode;
use mapbound_tests::soak::{CENSUS_ID, Census, HALLS};
use std::net::SocketAddr;

pub const TRANSPORTS: &[&str] = &["tcp", "tls", "ws", "wss", "enet"];

/// The bots and the rogues share these two halls, in which nothing panics.
pub const COMMONS: [i32; 2] = [HALLS.start as i32, HALLS.start as i32 + 1];

/// Deadlines and windows are short, so that the shortest run sees each pass many times. Backlogs and passwords are
/// small, so that they do not hide a leak.
const SETTINGS: &[&str] = &[
    "net.idle_timeout=12s",
    "login.timeout=12s",
    "enet.timeout=12s",
    "resume.grace=12s",
    "limits.panic_ban=10s",
    "passwords.window=10s",
    "maps.default.empty_timeout=2s",
    "store.save_interval=2s",
    "limits.backlog_bytes_max=524288",
    "linda.backlog_bytes_max=524288",
    "passwords.memory_kib=64",
];

pub struct Stage {
    pub shard: Process,
    pub store: store::Site,
    pub certificate: Certificate,
}

impl Stage {
    pub fn start() -> Self {
        let (store, certificate) = (store::Site::new(), Certificate::new());
        let mut serve = command(env!("CARGO_BIN_EXE_test-soak-shard"), &format!("serve --set admin.token={TOKEN}"));
        serve.args(["listen", "tls", "ws", "wss", "enet", "linda", "admin"].map(|it| format!("--{it}=127.0.0.1:0")));
        let settings = certificate.settings().into_iter().chain(SETTINGS.iter().map(ToString::to_string));
        serve.arg(store.store_flag()).args(settings.map(|it| format!("--set={it}")));
        let shard = Process::spawn(&mut serve);
        shard.await_log("the shard is running");
        Self { shard, store, certificate }
    }

    pub fn address(&self, scheme: &str) -> SocketAddr {
        streams::address_of(&self.shard, scheme)
    }

    pub fn admin(&self) -> Port {
        Port(self.address("http").port())
    }

    pub fn linda(&self) -> BlockingClient {
        BlockingClient::connect(&self.address("linda").to_string(), Options::default()).unwrap()
    }

    /// The next one that the game publishes.
    pub fn census(&self) -> Census {
        decode(&self.linda().read_next(CENSUS_ID, Some(PATIENCE)).unwrap().expect("a census")).unwrap()
    }

    /// Waits until the shard has ended the session of `name`.
    #[track_caller]
    pub fn await_gone(&self, name: &str) {
        let started = Instant::now();
        while self.admin().json(&format!("/api/players?q={name}"))["players"][0].is_object() {
            assert!(started.elapsed() < 2 * PATIENCE, "{name} is still in the world");
            std::thread::sleep(Duration::from_secs(1));
        }
    }
}
