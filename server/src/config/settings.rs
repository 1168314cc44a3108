//! The shard's own settings, with their defaults and ranges. `docs/configuration.md` describes each.

use super::show::{Show, table};
use crate::protocol::{enet, linda};
use ipnet::IpNet;
use serde::{Deserialize, Deserializer, de};
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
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
            shard: self.shard.clone().or_else(|| fallback.shard.clone()),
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

fn lease<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let time = duration(input).ok().filter(|time: &Duration| (1..=3600).contains(&time.as_secs()));
    time.ok_or_else(|| de::Error::custom(r#"expected a time from 1 s to an hour, with its unit, such as "10s""#))
}

/// In lower case. It is safe in a log line, a label and a page.
fn shard_name<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let is_fit = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let name = String::deserialize(input).ok().filter(|it| (1..=64).contains(&it.len()) && it.bytes().all(is_fit));
    let help = "expected a name of 1 to 64 ASCII letters, digits, dots, hyphens and underscores";
    name.map(|name| Some(name.to_lowercase())).ok_or_else(|| de::Error::custom(help))
}

fn urls<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    list(input, "an address such as tls://eu1.example.com:7001 or wss://eu1.example.com", |text| {
        let (scheme, rest) = text.split_once("://").map(|(scheme, rest)| (scheme.to_lowercase(), rest))?;
        let is_known = ["tcp", "tls", "ws", "wss", "enet"].contains(&&*scheme);
        let has_port = scheme.starts_with("ws") || rest.rsplit_once(':')?.1.parse::<u16>().is_ok();
        let is_fit = (1..=256).contains(&rest.len()) && rest.bytes().all(|byte| byte.is_ascii_graphic());
        (is_known && has_port && is_fit).then(|| format!("{scheme}://{rest}"))
    })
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

/// One or several, kept as one text with commas.
fn secrets<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Secret>, D::Error> {
    let texts = list(input, "a URL", |text| Some(text.to_owned()))?;
    secret(de::value::StringDeserializer::new(texts.join(",")))
}

/// It has to fit in an HTTP header.
fn token<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Secret>, D::Error> {
    let fits = |token: &Secret| token.0.len() <= KIB && token.0.bytes().all(|byte| byte.is_ascii_graphic());
    let help = "expected a string of 1 to 1024 ASCII letters, digits and signs, with no space";
    secret(input).ok().flatten().filter(fits).map(Some).ok_or_else(|| de::Error::custom(help))
}

/// The error does not repeat the URL, which may hold a password.
fn store_url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<StoreUrl>, D::Error> {
    let url = String::deserialize(input).unwrap_or_default();
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    match (&*scheme.to_ascii_lowercase(), rest.strip_prefix("//").unwrap_or(rest)) {
        ("sqlite", path) if !path.is_empty() => Ok(Some(StoreUrl::Sqlite(path.into()))),
        #[cfg(feature = "postgres")]
        ("postgres" | "postgresql", _) => match crate::store::postgres::address::parse(&url) {
            Ok(_) => Ok(Some(StoreUrl::Postgres(Secret(url)))),
            Err(error) => Err(de::Error::custom(error)),
        },
        #[cfg(not(feature = "postgres"))]
        ("postgres" | "postgresql", _) => {
            Err(de::Error::custom("this binary was built without mapbound's `postgres` feature"))
        }
        _ => Err(de::Error::custom(
            r#"expected "sqlite:" and a path, such as "sqlite:world.db", or "postgres://USER:PASSWORD@HOST/DATABASE""#,
        )),
    }
}

fn threads<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    count(input, 1024)
}

/// A list, or one text with commas. `expected` says what `parse` takes.
fn list<'de, D: Deserializer<'de>, T>(
    input: D,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Listed {
        One(String),
        Many(Vec<String>),
    }
    let texts = match Listed::deserialize(input)
        .map_err(|_| de::Error::custom(format!("expected {expected}, or a list of them")))?
    {
        Listed::One(text) => text.split(',').map(str::to_owned).collect(),
        Listed::Many(texts) => texts,
    };
    texts
        .iter()
        .map(|text| parse(text.trim()).ok_or_else(|| de::Error::custom(format!("{text:?} is not {expected}"))))
        .collect()
}

fn addresses<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<SocketAddr>, D::Error> {
    list(input, "an address such as 127.0.0.1:7000 or [::1]:7000", |text| text.to_socket_addrs().ok()?.next())
}

fn networks<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<IpNet>, D::Error> {
    let parse = |text: &str| text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
    list(input, "an address or a network such as 10.0.0.7 or 10.0.0.0/8", parse)
}

/// As a browser sends them: in lower case, with no path, and with no port that is the scheme's own.
fn origins<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    list(input, "an origin such as https://example.com, or *", |text| {
        let text = text.trim_end_matches('/').to_lowercase();
        let Some((scheme, host)) = text.split_once("://") else {
            return ["*", "null"].contains(&&*text).then_some(text);
        };
        let host = host.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(host);
        (!host.is_empty() && !host.contains(['/', '*', ' '])).then(|| format!("{scheme}://{host}"))
    })
}

/// A client acknowledges only now and then, so a smaller window would stall.
fn replay_size<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let least = 2 * crate::protocol::control::ACK_EVERY_BYTES as usize;
    let bytes = count(input, 1 << 40).ok().filter(|&bytes| bytes >= least);
    bytes.ok_or_else(|| de::Error::custom(format!("expected a whole number from {least} up")))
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
