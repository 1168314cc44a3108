//! The settings that are in effect, as TOML that gives the same ones again, apart from the secrets.

use super::Config;
use super::settings::{LogFormat, Secret, StoreUrl};
use ipnet::IpNet;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;
use toml::{Table, Value};
use tracing_subscriber::filter::Targets;

const HIDDEN: &str = "(secret)";

/// A game's own setting is hidden if its name holds one of these.
const SECRET_WORDS: [&str; 3] = ["secret", "password", "token"];

pub(super) trait Show {
    /// `None` for a setting that is not set.
    fn show(&self) -> Option<Value>;
}

macro_rules! show {
    ($($($type:ty),+ => |$it:pat_param| $value:expr;)*) => {
        $($(impl Show for $type {
            fn show(&self) -> Option<Value> {
                let $it = self;
                Some($value.into())
            }
        })+)*
    };
}

show! {
    usize, u16 => |&it| it as i64;
    bool => |&it| it;
    String, SocketAddr, IpNet, Targets => |it| it.to_string();
    PathBuf => |it| it.display().to_string();
    Duration => |&it| humantime_serde::re::humantime::format_duration(it).to_string();
    LogFormat => |it| format!("{it:?}").to_lowercase();
    Secret => |_| HIDDEN;
    Table => |it| it.clone();
}

impl Show for StoreUrl {
    fn show(&self) -> Option<Value> {
        match self {
            Self::Sqlite(path) => Some(format!("sqlite:{}", path.display()).into()),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => url.show(),
        }
    }
}

impl<T: Show> Show for Option<T> {
    fn show(&self) -> Option<Value> {
        self.as_ref()?.show()
    }
}

impl<T: Show> Show for Vec<T> {
    fn show(&self) -> Option<Value> {
        Some(Value::Array(self.iter().filter_map(T::show).collect()))
    }
}

impl<T: Show> Show for BTreeMap<String, T> {
    fn show(&self) -> Option<Value> {
        table(self.iter().map(|(key, value)| (key.as_str(), value.show())))
    }
}

/// `None` if nothing in it is set.
pub(super) fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Option<Value> {
    let table: Table = entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    (!table.is_empty()).then_some(table.into())
}

fn is_secret(key: &str, value: &Value) -> bool {
    let key = key.to_lowercase();
    let is_named_so = SECRET_WORDS.iter().any(|word| key.contains(word)) || key.ends_with("_key");
    match value {
        Value::String(text) => is_named_so || text.split_once("://").is_some_and(|(_, rest)| rest.contains('@')),
        Value::Array(values) => values.iter().any(|value| is_secret(&key, value)),
        Value::Table(table) => is_named_so && table.values().any(|value| is_secret(&key, value)),
        Value::Integer(_) => SECRET_WORDS.iter().any(|word| key.ends_with(word)),
        _ => false,
    }
}

fn hide_secrets(value: &mut Value) {
    match value {
        Value::Array(values) => values.iter_mut().for_each(hide_secrets),
        Value::Table(table) => table.iter_mut().for_each(|(key, value)| match is_secret(key, value) {
            true => *value = HIDDEN.into(),
            false => hide_secrets(value),
        }),
        _ => {}
    }
}

impl Config {
    pub(super) fn effective(&self) -> Value {
        let mut settings = self.settings.clone();
        settings.limits.players_max = Some(settings.limits.seats());
        settings.store.url = Some(self.store_url());
        for (key, path) in [
            ("tls.certificate", &mut settings.tls.certificate),
            ("tls.key", &mut settings.tls.key),
            ("tokens.public_key", &mut settings.tokens.public_key),
            ("cluster.ca", &mut settings.cluster.ca),
            ("cluster.credentials", &mut settings.cluster.credentials),
        ] {
            *path = path.take().map(|path| std::path::absolute(self.path(key, &path)).unwrap_or(path));
        }
        settings.show().expect("most settings have a default")
    }

    /// Every setting that is in effect, as TOML. A secret's line is a comment without its value.
    pub fn to_toml(&self) -> String {
        let mut settings = self.effective();
        let sections = settings.get_mut("game").and_then(Value::as_table_mut);
        sections.into_iter().flat_map(Table::iter_mut).for_each(|(_, section)| hide_secrets(section));
        // As a value, the mark would be a secret that everybody knows.
        let (text, hidden) = (settings.as_table().map_or_default(Table::to_string), format!(" = {HIDDEN:?}"));
        text.lines().map(|line| format!("{}{line}\n", if line.ends_with(&hidden) { "# " } else { "" })).collect()
    }
}
