//! The shard's own settings, with their defaults and ranges. `docs/configuration.md` describes each.

use crate::protocol::{enet, linda};
use serde::{Deserialize, Deserializer, de};
use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;
use tracing_subscriber::filter::Targets;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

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
    };
}

section!(Settings {
    net: Net = Net::default(),
    enet: Enet = Enet::default(),
    limits: Limits = Limits::default(),
    throttle: Throttle = Throttle::default(),
    login: Login = Login::default(),
    passwords: Passwords = Passwords::default(),
    tokens: Tokens = Tokens::default(),
    store: Store = Store::default(),
    jobs: Jobs = Jobs::default(),
    linda: Linda = Linda::default(),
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
    url: Option<PathBuf> = None => "store_url",
    save_interval: Duration = Duration::from_secs(30) => "duration",
    save_bytes_max: usize = 16 * MIB => "packet_size",
    characters_per_account_max: usize = 64 => "positive",
    pause_after: Duration = Duration::from_secs(60) => "duration",
    unsaved_bytes_max: usize = 1024 * MIB => "positive",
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
});

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    Plain,
    Json,
}

/// A setting that no log or error shows.
#[derive(Clone, PartialEq)]
pub(crate) struct Secret(String);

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
        }
    }
}

fn duration<'de, D: Deserializer<'de>, T: From<Duration>>(input: D) -> Result<T, D::Error> {
    const RANGE: std::ops::RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(365 * 86_400);
    match humantime_serde::deserialize::<Duration, D>(input) {
        Ok(duration) if RANGE.contains(&duration) => Ok(duration.into()),
        _ => Err(de::Error::custom(r#"expected a time from 1 ms to a year, with its unit, such as "100ms" or "2min""#)),
    }
}

fn count<'de, D: Deserializer<'de>>(input: D, most: usize) -> Result<usize, D::Error> {
    let number = usize::deserialize(input).ok().filter(|number| (1..=most).contains(number));
    number.ok_or_else(|| de::Error::custom(format!("expected a whole number from 1 to {most}")))
}

fn positive<'de, D: Deserializer<'de>, T: From<usize>>(input: D) -> Result<T, D::Error> {
    count(input, 1 << 40).map(T::from)
}

fn mtu<'de, D: Deserializer<'de>>(input: D) -> Result<u16, D::Error> {
    let ((least, most), bytes) = (enet::MTU.into_inner(), u16::deserialize(input).ok());
    let bytes = bytes.filter(|bytes| enet::MTU.contains(bytes));
    bytes.ok_or_else(|| de::Error::custom(format!("expected a whole number from {least} to {most}")))
}

fn packet_size<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    count(input, 256 * MIB)
}

fn secret<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Secret>, D::Error> {
    let text = String::deserialize(input).ok().filter(|text| !text.is_empty());
    text.map(|text| Some(Secret(text))).ok_or_else(|| de::Error::custom("expected a string that is not empty"))
}

/// The error does not repeat the URL, which may hold a password.
fn store_url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<PathBuf>, D::Error> {
    let url = String::deserialize(input).unwrap_or_default();
    let (scheme, path) = url.split_once(':').unwrap_or_default();
    let path = path.strip_prefix("//").unwrap_or(path);
    let path = (scheme.eq_ignore_ascii_case("sqlite") && !path.is_empty()).then(|| Some(path.into()));
    path.ok_or_else(|| de::Error::custom(r#"expected "sqlite:" and a path, such as "sqlite:world.db""#))
}

fn threads<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    count(input, 1024)
}

fn addresses<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<SocketAddr>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = r#"expected an address such as "127.0.0.1:7000", or a list of them"#)]
    enum Listed {
        One(String),
        Many(Vec<String>),
    }
    let texts = match Listed::deserialize(input)? {
        Listed::One(text) => text.split(',').map(str::to_owned).collect(),
        Listed::Many(texts) => texts,
    };
    let resolve = |text: &String| {
        let first = text.trim().to_socket_addrs().ok().and_then(|mut found| found.next());
        first.ok_or_else(|| {
            de::Error::custom(format!("{text:?} is not an address such as 127.0.0.1:7000 or [::1]:7000"))
        })
    };
    texts.iter().map(resolve).collect()
}

fn log_level<'de, D: Deserializer<'de>>(input: D) -> Result<Targets, D::Error> {
    // `Targets` reads a misspelt level as a module's name, and an empty one as `error`. Both would silence the log.
    let text = Some(String::deserialize(input)?).filter(|text| !text.split(',').any(str::is_empty));
    let targets = text.and_then(|text| text.parse::<Targets>().ok()).filter(|found| found.default_level().is_some());
    let help = r#"expected off, error, warn, info, debug or trace, then any overrides, as in "info,mygame=debug""#;
    targets.ok_or_else(|| de::Error::custom(help))
}

fn log_format<'de, D: Deserializer<'de>>(input: D) -> Result<LogFormat, D::Error> {
    LogFormat::deserialize(de::value::StringDeserializer::new(String::deserialize(input)?.to_lowercase()))
}
