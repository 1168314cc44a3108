//! A character as JSON, for a person to read and edit. It needs none of the game's types, and loses nothing.

mod escapes;
mod value;

use crate::{Name, Result};
use anyhow::{Context as _, bail, ensure};
use mapbound_scene::host::Snapshot;
use serde::Deserialize;
use std::collections::{HashMap, HashSet};
use value::Value;

const KEYS: [&str; 4] = ["name", "account", "version", "state"];

pub(crate) struct Character {
    pub(crate) name: Name,
    /// Its account's key.
    pub(crate) account: String,
    pub(crate) state: Snapshot,
}

impl Character {
    pub(crate) fn to_json(&self) -> Result<String> {
        let values = [
            Value::Text(self.name.to_string()),
            Value::Text(self.account.clone()),
            Value::Natural(self.state.version.into()),
            escapes::escape(self.state.decode()?),
        ];
        let entries = KEYS.map(|key| Value::Text(key.into())).into_iter().zip(values);
        Ok(serde_json::to_string_pretty(&Value::Map(entries.collect()))?)
    }

    /// The text is UTF-8, or what its byte order mark says.
    pub(crate) fn from_json(bytes: &[u8], bytes_max: usize) -> Result<Self> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        ensure!(!is_malformed, "it is not UTF-8; save it as that");
        let mut input = serde_json::Deserializer::from_str(&text);
        // `Value` has its own limit.
        input.disable_recursion_limit();
        let [name, account, version, state] = fields(Value::deserialize(&mut input)?)?;
        input.end()?;
        let name = Name::new(name.text().context("\"name\" must be a string")?)?;
        let account = match account.text().and_then(|key| key.split_once(':')) {
            Some(("name", name)) => format!("name:{}", Name::new(name).context("in \"account\"")?.key()),
            Some(("token", subject)) => format!("token:{subject}"),
            _ => bail!("\"account\" must be \"name:NAME\" or \"token:SUBJECT\""),
        };
        let version = if let Value::Natural(version) = version { version.try_into().ok() } else { None };
        let version = version.context("\"version\" must be a whole number of up to 32 bits")?;
        let state = escapes::unescape(state).and_then(|state| Snapshot::encode(version, &state, bytes_max));
        Ok(Self { name, account, state: state.context("in \"state\"")? })
    }
}

/// The values of [`KEYS`], which may be in any letter case.
fn fields(document: Value) -> Result<[Value; 4]> {
    let Value::Map(entries) = document else { bail!("expected an object with {KEYS:?}") };
    let mut values = KEYS.map(|_| None);
    for (key, value) in entries {
        let key = key.text().unwrap_or_default();
        let index = KEYS.iter().position(|known| known.eq_ignore_ascii_case(key));
        let index = index.with_context(|| format!("{key:?} is not one of {KEYS:?}"))?;
        ensure!(values[index].replace(value).is_none(), "the key {key:?} is there twice");
    }
    if let Some(index) = values.iter().position(Option::is_none) {
        bail!("it lacks {:?}", KEYS[index]);
    }
    Ok(values.map(|value| value.unwrap_or(Value::Null)))
}

/// A key of `new` that stands for one of `old` in another letter case, and that one. To the game they are two fields.
pub(crate) fn recased_key(old: &Snapshot, new: &Snapshot) -> Option<(String, String)> {
    // One at a time, since a value can take thirty times the memory of its save.
    let [old, new] = [old, new].map(|state| {
        let (value, mut found) = (state.decode().unwrap_or(Value::Null), HashSet::new());
        keys(&value, &mut found);
        found.into_iter().map(str::to_owned).collect::<HashSet<_>>()
    });
    let gone: HashMap<_, _> = old.difference(&new).map(|key| (key.to_lowercase(), key)).collect();
    new.difference(&old).filter_map(|key| Some((key.clone(), gone.get(&key.to_lowercase())?.to_string()))).min()
}

fn keys<'a>(value: &'a Value, found: &mut HashSet<&'a str>) {
    match value {
        Value::Array(values) => values.iter().for_each(|value| keys(value, found)),
        Value::Map(entries) => entries.iter().for_each(|(key, value)| {
            found.extend(key.text());
            keys(value, found);
        }),
        _ => {}
    }
}
