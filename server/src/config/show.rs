//! The settings that are in effect, as TOML that gives the same ones again, apart from the secrets.

use super::Config;
use super::settings::{LogFormat, Secret};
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

fn hide_secrets(value: &mut Value) {
    match value {
        Value::Array(values) => values.iter_mut().for_each(hide_secrets),
        Value::Table(table) => table.iter_mut().for_each(|(key, value)| match value {
            Value::String(text) if SECRET_WORDS.iter().any(|word| key.to_lowercase().contains(word)) => {
                *text = HIDDEN.into()
            }
            value => hide_secrets(value),
        }),
        _ => {}
    }
}

impl Config {
    pub(super) fn effective(&self) -> Value {
        let mut settings = self.settings.clone();
        settings.limits.players_max = Some(settings.limits.seats());
        settings.store.url = Some(format!("sqlite:{}", self.store_path().display()).into());
        settings.show().expect("most settings have a default")
    }

    /// Every setting that is in effect, as TOML, with no secret.
    pub fn to_toml(&self) -> String {
        let mut settings = self.effective();
        settings.get_mut("game").into_iter().for_each(hide_secrets);
        settings.as_table().map(Table::to_string).unwrap_or_default()
    }
}
