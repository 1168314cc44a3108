//! Gathers settings from a file, the environment and flags, and remembers where each came from for its errors.

mod reload;
mod settings;
mod show;
mod values;

pub(crate) use reload::Source;
pub use reload::{Live, Reloaded};
pub(crate) use settings::{Limits, Linda, LogFormat, MapSettings, Settings, Store, StoreUrl};

#[cfg(feature = "admin")]
pub(crate) use settings::Secret;

#[cfg(feature = "store")]
pub(crate) use settings::Passwords;

use serde::de::DeserializeOwned;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use toml::de::DeTable;
use toml::{Table, Value};

/// Whoever reaches the admin port can guess at its token without limit.
const OPEN_TOKEN_BYTES_MIN: usize = 16;

/// A shard's settings. `Config::default()` has every default.
///
/// ```
/// let mut config = mapbound::Config::parse("[game.arena]\nrounds = 3")?;
/// config.set("net.listen", "127.0.0.1:0")?;
///
/// #[derive(serde::Deserialize)]
/// struct Arena {
///     rounds: u32,
/// }
/// assert_eq!(config.section::<Arena>("arena")?.rounds, 3);
/// # Ok::<(), mapbound::ConfigError>(())
/// ```
#[derive(Clone, Default)]
pub struct Config {
    pub(crate) settings: Settings,
    table: Table,
    /// The file and line, flag or variable of each dotted key, in lower case.
    origins: BTreeMap<String, String>,
    file: Option<PathBuf>,
    pub(crate) source: Option<reload::Source>,
    /// The game's sections that have been read, and how to check each in another config.
    sections_read: RefCell<BTreeMap<String, SectionCheck>>,
    live_sections: RefCell<BTreeSet<String>>,
    followers: RefCell<Vec<reload::Follower>>,
}

type SectionCheck = fn(&Config, &str) -> Result<(), ConfigError>;

/// A setting that cannot be used. It names the file and line, or the flag or variable, and the key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// Leaves out the raw values, which may hold a secret.
impl std::fmt::Debug for Config {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl Config {
    /// Reads a TOML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let file = path.as_ref().display().to_string();
        let text =
            std::fs::read_to_string(&path).map_err(|error| ConfigError(format!("cannot read {file}: {error}")))?;
        Ok(Self { file: Some(path.as_ref().into()), ..Self::parse_file(&text, &file)? })
    }

    /// Reads TOML text.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        Self::parse_file(text, "the config")
    }

    /// Overrides the setting at a dotted `key`. `value` is read as TOML, or else as a string.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), ConfigError> {
        self.set_from("Config::set", key, value)
    }

    /// Reads the game's own settings under `[game.NAME]`. A missing section reads as an empty one, and a key that
    /// `T` does not know is an error. So is a section that the game never reads, when the shard starts.
    pub fn section<T: DeserializeOwned>(&self, name: &str) -> Result<T, ConfigError> {
        let name = name.to_lowercase();
        let table = self.settings.game.get(&name).cloned().unwrap_or_default();
        let section = self.deserialize(table, &format!("game.{name}."));
        self.sections_read.borrow_mut().insert(name, |other, name| other.section::<T>(name).map(drop));
        section
    }

    /// Where `path`, the setting at a dotted `key`, leads. A relative one that the file sets starts beside the file,
    /// and any other in the working folder.
    pub fn path(&self, key: &str, path: impl AsRef<Path>) -> PathBuf {
        let origin = self.origins.get(&key.to_lowercase());
        let from = |file: &&Path| origin.is_none_or(|origin| origin.starts_with(&format!("{} line ", file.display())));
        self.file.as_deref().filter(from).and_then(Path::parent).unwrap_or(Path::new("")).join(path)
    }

    /// With the default filled in, and a file's path made absolute.
    pub(crate) fn store_url(&self) -> StoreUrl {
        match self.settings.store.url.clone().unwrap_or_else(|| StoreUrl::Sqlite("mapbound.db".into())) {
            StoreUrl::Sqlite(path) if path != Path::new(":memory:") => {
                StoreUrl::Sqlite(std::path::absolute(self.path("store.url", &path)).unwrap_or(path))
            }
            url => url,
        }
    }

    /// Whether other processes can write to the store too.
    pub(crate) fn is_store_shared(&self) -> bool {
        !matches!(self.store_url(), StoreUrl::Sqlite(_))
    }

    pub(crate) fn set_from(&mut self, origin: &str, key: &str, value: &str) -> Result<(), ConfigError> {
        let path: Vec<_> = key.split('.').map(str::to_owned).collect();
        let with = |value| {
            let mut changed = self.clone();
            changed.put(&path, value, origin).and_then(|_| changed.checked())
        };
        // A secret may well look like a number.
        let as_text = || with(Value::String(value.to_owned()));
        *self =
            value.parse().map_or_else(|_| as_text(), |typed| with(typed).or_else(|error| as_text().or(Err(error))))?;
        Ok(())
    }

    /// Every listener's setting, its addresses, and whether a game's client reaches it in the clear.
    pub(crate) fn listeners(&self) -> [(&'static str, &[SocketAddr], bool); 7] {
        let Settings { net, ws, tls, enet, linda, admin, .. } = &self.settings;
        [
            ("net.listen", &net.listen, true),
            ("ws.listen", &ws.listen, true),
            ("enet.listen", &enet.listen, true),
            ("tls.listen", &tls.listen, false),
            ("tls.ws_listen", &tls.ws_listen, false),
            ("linda.listen", &linda.listen, false),
            ("admin.listen", &admin.listen, false),
        ]
    }

    pub(crate) fn is_set(&self, key: &str) -> bool {
        self.origins.contains_key(key)
    }

    /// Refuses listeners that would be of no use, or unsafe.
    pub(crate) fn check_listeners(&self, has_accounts: bool) -> Result<(), ConfigError> {
        let token_bytes = self.settings.admin.token.as_ref().map_or(0, |token| token.reveal().len());
        for (key, addresses, cleartext) in self.listeners() {
            let problem = match addresses.iter().find(|address| !address.ip().is_loopback()) {
                Some(open) if key == "linda.listen" && self.settings.linda.secret.is_none() => {
                    format!("{open} is beyond loopback, so it needs a secret; set `linda.secret` or LINDA_SECRET")
                }
                _ if key == "admin.listen" && !addresses.is_empty() && !cfg!(feature = "admin") => {
                    "this binary was built without mapbound's `admin` feature".into()
                }
                Some(open) if key == "admin.listen" && token_bytes < OPEN_TOKEN_BYTES_MIN => format!(
                    "{open} is beyond loopback, so it needs a token of {OPEN_TOKEN_BYTES_MIN} characters or more; \
                     set `admin.token` or MAPBOUND_ADMIN__TOKEN"
                ),
                Some(open) if cleartext && has_accounts && !self.settings.net.allow_cleartext => format!(
                    "{open} is beyond loopback and is not encrypted, so passwords and tokens could be read on the way; \
                     use --tls or --wss, or set `net.allow_cleartext = true`"
                ),
                _ => continue,
            };
            return Err(self.error(key, problem));
        }
        let has_any = self.listeners().iter().any(|(_, addresses, _)| !addresses.is_empty());
        if has_any { Ok(()) } else { Err(self.error("net.listen", "expected an address")) }
    }

    /// Refuses the sections that nothing reads, which are most likely misspelt.
    pub(crate) fn check_used(&self, is_map: impl Fn(&str) -> bool) -> Result<(), ConfigError> {
        let read = self.sections_read.borrow();
        if let Some(name) = self.settings.game.keys().find(|&name| !read.contains_key(name)) {
            return Err(self
                .error(&format!("game.{name}"), format!("the game has no such section; it reads {:?}", read.keys())));
        }
        match self.settings.maps.keys().find(|&name| name != "default" && !is_map(name)) {
            Some(name) => Err(self.error(&format!("maps.{name}"), "expected `default`, a blueprint or a map's number")),
            None => Ok(()),
        }
    }

    fn parse_file(text: &str, file: &str) -> Result<Self, ConfigError> {
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let locate = |at: usize| format!("{file} line {}", 1 + breaks.partition_point(|&end| end < at));
        let syntax = |error: toml::de::Error| {
            let at = error.span().map_or(0, |span| span.start);
            // The line up to its value, which may be a secret.
            let line = text.lines().nth(breaks.partition_point(|&end| end < at)).unwrap_or_default();
            let is_key = |text: &&str| text.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it));
            let key = line.split_once('=').map(|(key, _)| key.trim()).filter(is_key);
            let key = key.map_or_default(|key| format!("`{key}`: "));
            ConfigError(format!("{}: {key}{}", locate(at), error.message()))
        };
        let (spans, values) = (DeTable::parse(text).map_err(syntax)?, text.parse::<Table>().map_err(syntax)?);
        let mut config = Self::default();
        config.gather(&[], spans.get_ref(), values, &locate)?;
        config.checked()
    }

    fn gather(
        &mut self,
        parent: &[String],
        spans: &DeTable,
        values: Table,
        locate: &dyn Fn(usize) -> String,
    ) -> Result<(), ConfigError> {
        for (key, value) in values {
            let (spanned_key, spanned) = spans.get_key_value(key.as_str()).expect("both are parsed from one text");
            let (path, origin) = ([parent, &[key]].concat(), locate(spanned_key.span().start));
            match (value, spanned.get_ref().as_table()) {
                (Value::Table(values), Some(spans)) => {
                    self.put(&path, Value::Table(Table::new()), &origin)?;
                    self.gather(&path, spans, values, locate)?;
                }
                (value, _) if self.put(&path, value.clone(), &origin)? => {
                    return Err(self.error(&path.join("."), "is set twice, in different letter case"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Stores a value, and tells whether it replaced one. An empty table only makes sure that there is a table.
    fn put(&mut self, path: &[String], value: Value, origin: &str) -> Result<bool, ConfigError> {
        let dotted = path.join(".").to_lowercase();
        self.origins.insert(dotted.clone(), origin.to_owned());
        // Below `game.NAME`, letter case is the game's business.
        let exact_from = if dotted.starts_with("game.") { 2 } else { usize::MAX };
        let mut keys =
            path.iter().enumerate().map(|(i, key)| if i < exact_from { key.to_lowercase() } else { key.clone() });
        let last = keys.next_back().expect("a path has a key");
        let mut table = &mut self.table;
        for key in keys {
            let Value::Table(inner) = table.entry(&key).or_insert_with(|| Table::new().into()) else {
                return Err(ConfigError(format!("{origin}: `{dotted}`: `{key}` is a value, not a section")));
            };
            table = inner;
        }
        if value.as_table().is_some_and(Table::is_empty) && table.contains_key(&last) {
            return Ok(false);
        }
        Ok(table.insert(last, value).is_some())
    }

    fn checked(mut self) -> Result<Self, ConfigError> {
        self.settings = self.deserialize(self.table.clone(), "")?;
        Ok(self)
    }

    fn deserialize<T: DeserializeOwned>(&self, table: Table, prefix: &str) -> Result<T, ConfigError> {
        let mut unknown = None;
        let mut note = |path: serde_ignored::Path| _ = unknown.get_or_insert(path.to_string().replace(".?", ""));
        let read = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(table, &mut note));
        if let Some(key) = unknown {
            return Err(self.error(&format!("{prefix}{key}"), "there is no such setting"));
        }
        read.map_err(|error| {
            self.error(format!("{prefix}{}", error.path()).trim_end_matches('.'), error.inner().message())
        })
    }

    /// An error at `key`, placed where it, or the nearest key around or within it, was set.
    pub(crate) fn error(&self, key: &str, problem: impl std::fmt::Display) -> ConfigError {
        let lower = key.to_lowercase();
        let within = self.origins.range(lower.clone()..).next().filter(|(known, _)| known.starts_with(&lower));
        let around = || lower.rmatch_indices(['.', '[']).find_map(|(end, _)| self.origins.get(&lower[..end]));
        let origin = within.map(|(_, origin)| origin).or_else(around).map_or("the config", String::as_str);
        ConfigError(format!("{origin}: `{key}`: {problem}"))
    }
}

#[cfg(test)]
mod tests;
