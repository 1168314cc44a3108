//! What a running shard takes from a new config, all or nothing.

use super::{Config, ConfigError, Settings};
use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::sync::Arc;
use toml::Value;

/// Checks its part of a new config, and gives what will put that into effect.
pub(super) type Follower = Arc<dyn Fn(&Config) -> Result<Box<dyn FnOnce()>, ConfigError> + Send + Sync>;

/// Reads the config again, from wherever it came.
pub(crate) type Source = Arc<dyn Fn() -> crate::Result<Config> + Send + Sync>;

/// A section of the game's own settings that follows each reload, from [`Config::live`]. Clones share it.
#[derive(Debug)]
pub struct Live<T>(Arc<RwLock<Arc<T>>>);

impl<T> Live<T> {
    /// The settings as they are now.
    pub fn get(&self) -> Arc<T> {
        self.0.read().clone()
    }
}

impl<T> Clone for Live<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// What a reload did, by dotted key.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Reloaded {
    /// The settings that have changed.
    pub changed: Vec<String>,
    /// Those that differ too, but stay as they were until the shard restarts.
    pub need_restart: Vec<String>,
}

/// A reload that has been checked, and has had no effect yet.
pub(crate) struct Reload {
    pub(crate) next: Config,
    pub(crate) outcome: Reloaded,
    effects: Vec<Box<dyn FnOnce()>>,
}

impl Reload {
    pub(crate) fn apply(self, running: &mut Config) -> Reloaded {
        self.effects.into_iter().for_each(|effect| effect());
        running.settings = self.next.settings;
        self.outcome
    }
}

impl Config {
    /// Like [`section`](Self::section), for settings that a reload changes while the shard runs. A scene keeps the
    /// handle, and asks it each time that it needs them.
    pub fn live<T: DeserializeOwned + Send + Sync + 'static>(&self, name: &str) -> Result<Live<T>, ConfigError> {
        let (live, name) = (Live(Arc::new(RwLock::new(Arc::new(self.section(name)?)))), name.to_lowercase());
        self.live_sections.borrow_mut().insert(name.clone());
        let shared = live.clone();
        self.follow(move |config| {
            let (live, value) = (shared.clone(), config.section::<T>(&name)?);
            Ok(Box::new(move || *live.0.write() = Arc::new(value)))
        });
        Ok(live)
    }

    pub(crate) fn follow(
        &self,
        check: impl Fn(&Self) -> Result<Box<dyn FnOnce()>, ConfigError> + Send + Sync + 'static,
    ) {
        self.followers.borrow_mut().push(Arc::new(check));
    }

    /// Checks `new` as a start would, as far as it can be without the game.
    pub(crate) fn plan_reload(&self, new: &Self) -> Result<Reload, ConfigError> {
        self.sections_read.borrow().iter().try_for_each(|(name, check)| check(new, name))?;
        let effects = self.followers.borrow().iter().map(|check| check(new)).collect::<Result<_, _>>()?;
        let mut next = self.clone();
        next.settings.take_reloadable(&new.settings);
        for name in self.live_sections.borrow().iter() {
            next.settings.game.remove(name);
            next.settings.game.extend(new.settings.game.get(name).map(|section| (name.clone(), section.clone())));
        }
        let (changed, need_restart) = (self.differences(&next), next.differences(new));
        Ok(Reload { next, outcome: Reloaded { changed, need_restart }, effects })
    }

    fn differences(&self, other: &Self) -> Vec<String> {
        let mut keys = Vec::new();
        compare("", Some(&self.effective()), Some(&other.effective()), &mut keys);
        let differ =
            self.settings.secrets().into_iter().zip(other.settings.secrets()).filter(|(ours, theirs)| ours != theirs);
        keys.extend(differ.map(|((key, _), _)| key.to_owned()));
        keys.extend((self.store_url() != other.store_url()).then(|| "store.url".to_owned()));
        keys.sort();
        keys.dedup();
        keys
    }
}

fn compare(path: &str, old: Option<&Value>, new: Option<&Value>, found: &mut Vec<String>) {
    let keys: BTreeSet<_> =
        old.into_iter().chain(new).filter_map(Value::as_table).flat_map(|table| table.keys()).collect();
    found.extend((keys.is_empty() && old != new).then(|| path.trim_start_matches('.').to_owned()));
    for key in keys {
        compare(&format!("{path}.{key}"), old.and_then(|old| old.get(key)), new.and_then(|new| new.get(key)), found);
    }
}

impl Settings {
    fn secrets(&self) -> [(&'static str, &Option<super::settings::Secret>); 4] {
        [
            ("linda.secret", &self.linda.secret),
            ("tokens.secret", &self.tokens.secret),
            ("admin.token", &self.admin.token),
            ("cluster.nats", &self.cluster.nats),
        ]
    }

    /// The size of a frame is not among them: clients are in the middle of theirs.
    fn take_reloadable(&mut self, new: &Self) {
        let (frame_bytes_max, inbox_bytes_max) = (self.limits.frame_bytes_max, self.limits.inbox_bytes_max);
        self.limits = super::Limits { frame_bytes_max, inbox_bytes_max, ..new.limits.clone() };
        self.take_maps(new);
        self.log.level = new.log.level.clone();
        (self.net.idle_timeout, self.net.close_timeout) = (new.net.idle_timeout, new.net.close_timeout);
        (self.login.timeout, self.resume) = (new.login.timeout, new.resume.clone());
        (self.jobs.queue_max, self.jobs.per_player_max) = (new.jobs.queue_max, new.jobs.per_player_max);
    }

    /// A map stays on its shard.
    fn take_maps(&mut self, new: &Self) {
        let old = std::mem::replace(&mut self.maps, new.maps.clone());
        self.maps.values_mut().for_each(|map| map.shard = None);
        for (name, map) in old.into_iter().filter(|(_, map)| map.shard.is_some()) {
            self.maps.entry(name).or_default().shard = map.shard;
        }
    }
}
