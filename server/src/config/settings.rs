//! The shard's own settings, with their defaults and ranges. `docs/configuration.md` describes each.

use super::show::{Show, table};
use super::values::*;
use crate::protocol::{enet, linda};
use ipnet::IpNet;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;
use tracing_subscriber::filter::Targets;

pub(super) const KIB: usize = 1024;
pub(super) const MIB: usize = 1024 * KIB;

/// Declares a section, so that each setting's name, type, default and range stand on one line.
macro_rules! section {
    ($name:ident { $($field:ident: $type:ty = $default:expr $(=> $check:literal)?,)* }) => {
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name { $($(#[serde(deserialize_with = $check)])? pub(crate) $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl Show for $name {
            fn show(&self) -> Option<toml::Value> {
                table([$((stringify!($field), self.$field.show()),)*])
            }
        }
    };
}

section!(Settings {
    net: Net = Net::default(),
    ws: Ws = Ws::default(),
    tls: Tls = Tls::default(),
    resume: Resume = Resume::default(),
    enet: Enet = Enet::default(),
    limits: Limits = Limits::default(),
    throttle: Throttle = Throttle::default(),
    login: Login = Login::default(),
    passwords: Passwords = Passwords::default(),
    tokens: Tokens = Tokens::default(),
    store: Store = Store::default(),
    cluster: Cluster = Cluster::default(),
    jobs: Jobs = Jobs::default(),
    linda: Linda = Linda::default(),
    admin: Admin = Admin::default(),
    shard: Process = Process::default(),
    log: Log = Log::default(),
    maps: BTreeMap<String, MapSettings> = BTreeMap::new(),
    game: BTreeMap<String, toml::Table> = BTreeMap::new(),
});

section!(Net {
    listen: Vec<SocketAddr> = vec![([127, 0, 0, 1], 7000).into()] => "addresses",
    flush_interval: Duration = Duration::from_millis(100) => "duration",
    idle_timeout: Duration = Duration::from_secs(120) => "duration",
    close_timeout: Duration = Duration::from_secs(5) => "duration",
    handshake_timeout: Duration = Duration::from_secs(10) => "duration",
    proxies: Vec<IpNet> = Vec::new() => "networks",
    allow_cleartext: bool = false,
});

section!(Ws {
    listen: Vec<SocketAddr> = Vec::new() => "addresses",
    origins: Vec<String> = Vec::new() => "origins",
});

section!(Tls {
    listen: Vec<SocketAddr> = Vec::new() => "addresses",
    ws_listen: Vec<SocketAddr> = Vec::new() => "addresses",
    certificate: Option<PathBuf> = None,
    key: Option<PathBuf> = None,
});

section!(Resume {
    enabled: bool = true,
    grace: Duration = Duration::from_secs(60) => "duration",
    silence: Duration = Duration::from_secs(15) => "duration",
    replay_bytes_max: usize = MIB => "replay_size",
});

section!(Enet {
    listen: Vec<SocketAddr> = Vec::new() => "addresses",
    mtu: u16 = enet::Settings::default().mtu => "mtu",
    timeout: Duration = enet::Settings::default().timeout => "duration",
});

section!(Limits {
    connections_max: usize = 16_384 => "positive",
    players_max: Option<usize> = None => "positive",
    connections_per_address_max: usize = 256 => "positive",
    frame_bytes_max: usize = 64 * KIB => "positive",
    input_messages_per_sec: usize = 500 => "positive",
    input_bytes_per_sec: usize = 256 * KIB => "positive",
    inbox_bytes_max: usize = 128 * KIB => "positive",
    inbox_total_bytes_max: usize = 256 * MIB => "positive",
    backlog_bytes_max: usize = 4 * MIB => "positive",
    backlog_droppable_bytes_max: usize = 64 * KIB => "positive",
    backlog_total_bytes_max: usize = 512 * MIB => "positive",
    maps_max: usize = 131_072 => "positive",
    mailbox_bytes_max: usize = 64 * MIB => "positive",
    topics_per_player_max: usize = 256 => "positive",
    panics_per_client_max: usize = 3 => "positive",
    panic_ban: Duration = Duration::from_secs(300) => "duration",
});

section!(Throttle {
    session_bytes_per_sec: Option<usize> = None => "positive",
    session_bytes_per_sec_max: Option<usize> = None => "positive",
    shard_bytes_per_sec: Option<usize> = None => "positive",
    droppable_age_max: Duration = Duration::from_secs(1) => "duration",
});

section!(Login {
    threads: usize = 16 => "threads",
    timeout: Duration = Duration::from_secs(30) => "duration",
});

section!(Passwords {
    // Half of the cores are left for the game.
    threads: usize = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 8)) => "threads",
    memory_kib: usize = 19 * KIB => "positive",
    failures_per_account_max: usize = 10 => "positive",
    failures_per_address_max: usize = 30 => "positive",
    registrations_per_address_max: usize = 100 => "positive",
    window: Duration = Duration::from_secs(300) => "duration",
});

section!(Tokens {
    secret: Option<Secret> = None => "secret",
    public_key: Option<PathBuf> = None,
    issuer: Option<String> = None,
    audience: Option<String> = None,
});

section!(Store {
    url: Option<StoreUrl> = None => "store_url",
    save_interval: Duration = Duration::from_secs(30) => "duration",
    save_bytes_max: usize = 16 * MIB => "packet_size",
    characters_per_account_max: usize = 64 => "positive",
    pause_after: Duration = Duration::from_secs(60) => "duration",
    unsaved_bytes_max: usize = 1024 * MIB => "positive",
    lease: Duration = Duration::from_secs(10) => "lease",
});

section!(Cluster {
    shard: Option<String> = None => "shard_name",
    advertise: Vec<String> = Vec::new() => "urls",
    nats: Option<Secret> = None => "secrets",
    ca: Option<PathBuf> = None,
    credentials: Option<PathBuf> = None,
    allow_cleartext: bool = false,
});

section!(Jobs {
    threads: usize = 8 => "threads",
    queue_max: usize = 65_536 => "positive",
    per_player_max: usize = 256 => "positive",
});

section!(Linda {
    listen: Vec<SocketAddr> = Vec::new() => "addresses",
    secret: Option<Secret> = None => "secret",
    frame_bytes_max: usize = MIB => "packet_size",
    tuple_bytes_max: usize = MIB - linda::HEADER_BYTES => "packet_size",
    tuples_per_key_max: usize = 262_144 => "positive",
    total_bytes_max: usize = 256 * MIB => "positive",
    waiters_per_client_max: usize = 16_384 => "positive",
    waiters_max: usize = 1_048_576 => "positive",
    backlog_bytes_max: usize = 64 * MIB => "positive",
});

section!(Admin {
    listen: Vec<SocketAddr> = Vec::new() => "addresses",
    token: Option<Secret> = None => "token",
});

section!(Process {
    // At least two, so that one stuck map cannot stop the others.
    scene_threads: usize = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8) => "threads",
    shutdown_timeout: Duration = Duration::from_secs(8) => "duration",
});

section!(Log {
    level: Targets = Targets::new().with_default(tracing::Level::INFO) => "log_level",
    format: LogFormat = LogFormat::Plain => "log_format",
});

section!(MapSettings {
    tick: Option<Duration> = None => "duration",
    players_max: Option<usize> = None => "positive",
    empty_timeout: Option<Duration> = None => "duration",
    shard: Option<String> = None => "shard_name",
});

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    Plain,
    Json,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum StoreUrl {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Secret),
}

/// A setting that no log or error shows.
#[derive(Clone, PartialEq)]
pub(crate) struct Secret(pub(super) String);

impl Secret {
    pub(crate) fn reveal(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("(secret)")
    }
}

impl Limits {
    /// How many may play at once. By default a sixteenth of the connections is left for logins and their queue.
    pub(crate) fn seats(&self) -> usize {
        self.players_max.unwrap_or(self.connections_max - self.connections_max / 16)
    }
}

impl MapSettings {
    /// These settings, with the gaps filled from `fallback`.
    pub(crate) fn or(&self, fallback: &Self) -> Self {
        Self {
            tick: self.tick.or(fallback.tick),
            players_max: self.players_max.or(fallback.players_max),
            empty_timeout: self.empty_timeout.or(fallback.empty_timeout),
            shard: self.shard.clone().or_else(|| fallback.shard.clone()),
        }
    }
}
