//! Reads each kind of value that a setting can have, with an error that says what was expected.

use super::settings::{KIB, LogFormat, MIB, Secret, StoreUrl};
use crate::protocol::enet;
use ipnet::IpNet;
use serde::{Deserialize, Deserializer, de};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::time::Duration;
use tracing_subscriber::filter::Targets;

pub(super) fn duration<'de, D: Deserializer<'de>, T: From<Duration>>(input: D) -> Result<T, D::Error> {
    const RANGE: std::ops::RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(365 * 86_400);
    match humantime_serde::deserialize::<Duration, D>(input) {
        Ok(duration) if RANGE.contains(&duration) => Ok(duration.into()),
        _ => Err(de::Error::custom(r#"expected a time from 1 ms to a year, with its unit, such as "100ms" or "2min""#)),
    }
}

pub(super) fn lease<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let time = duration(input).ok().filter(|time: &Duration| (1..=3600).contains(&time.as_secs()));
    time.ok_or_else(|| de::Error::custom(r#"expected a time from 1 s to an hour, with its unit, such as "10s""#))
}

/// In lower case. It is safe in a log line, a label and a page.
pub(super) fn shard_name<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let is_fit = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let name = String::deserialize(input).ok().filter(|it| (1..=64).contains(&it.len()) && it.bytes().all(is_fit));
    let help = "expected a name of 1 to 64 ASCII letters, digits, dots, hyphens and underscores";
    name.map(|name| Some(name.to_lowercase())).ok_or_else(|| de::Error::custom(help))
}

pub(super) fn urls<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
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

pub(super) fn positive<'de, D: Deserializer<'de>, T: From<usize>>(input: D) -> Result<T, D::Error> {
    count(input, 1 << 40).map(T::from)
}

pub(super) fn mtu<'de, D: Deserializer<'de>>(input: D) -> Result<u16, D::Error> {
    let ((least, most), bytes) = (enet::MTU.into_inner(), u16::deserialize(input).ok());
    let bytes = bytes.filter(|bytes| enet::MTU.contains(bytes));
    bytes.ok_or_else(|| de::Error::custom(format!("expected a whole number from {least} to {most}")))
}

pub(super) fn packet_size<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    count(input, 256 * MIB)
}

pub(super) fn secret<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Secret>, D::Error> {
    let text = String::deserialize(input).ok().filter(|text| !text.is_empty());
    text.map(|text| Some(Secret(text))).ok_or_else(|| de::Error::custom("expected a string that is not empty"))
}

/// One or several, kept as one text with commas.
pub(super) fn secrets<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Secret>, D::Error> {
    let texts = list(input, "a URL", |text| Some(text.to_owned()))?;
    secret(de::value::StringDeserializer::new(texts.join(",")))
}

/// It has to fit in an HTTP header.
pub(super) fn token<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Secret>, D::Error> {
    let fits = |token: &Secret| token.0.len() <= KIB && token.0.bytes().all(|byte| byte.is_ascii_graphic());
    let help = "expected a string of 1 to 1024 ASCII letters, digits and signs, with no space";
    secret(input).ok().flatten().filter(fits).map(Some).ok_or_else(|| de::Error::custom(help))
}

/// The error does not repeat the URL, which may hold a password.
pub(super) fn store_url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<StoreUrl>, D::Error> {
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

pub(super) fn threads<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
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

pub(super) fn addresses<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<SocketAddr>, D::Error> {
    list(input, "an address such as 127.0.0.1:7000 or [::1]:7000", |text| text.to_socket_addrs().ok()?.next())
}

pub(super) fn networks<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<IpNet>, D::Error> {
    let parse = |text: &str| text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
    list(input, "an address or a network such as 10.0.0.7 or 10.0.0.0/8", parse)
}

/// As a browser sends them: in lower case, with no path, and with no port that is the scheme's own.
pub(super) fn origins<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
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
pub(super) fn replay_size<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let least = 2 * crate::protocol::control::ACK_EVERY_BYTES as usize;
    let bytes = count(input, 1 << 40).ok().filter(|&bytes| bytes >= least);
    bytes.ok_or_else(|| de::Error::custom(format!("expected a whole number from {least} up")))
}

pub(super) fn log_level<'de, D: Deserializer<'de>>(input: D) -> Result<Targets, D::Error> {
    // `Targets` reads a misspelt level as a module's name, and an empty one as `error`. Both would silence the log.
    let text = Some(String::deserialize(input)?).filter(|text| !text.split(',').any(str::is_empty));
    let targets = text.and_then(|text| text.parse::<Targets>().ok()).filter(|found| found.default_level().is_some());
    let help = r#"expected off, error, warn, info, debug or trace, then any overrides, as in "info,mygame=debug""#;
    targets.ok_or_else(|| de::Error::custom(help))
}

pub(super) fn log_format<'de, D: Deserializer<'de>>(input: D) -> Result<LogFormat, D::Error> {
    LogFormat::deserialize(de::value::StringDeserializer::new(String::deserialize(input)?.to_lowercase()))
}
