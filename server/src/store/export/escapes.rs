//! Spells what JSON lacks as an object with one key, which starts with `$`.

use super::value::Value;
use crate::Result;
use anyhow::{Context as _, bail, ensure};
use hex::FromHex;
use std::collections::HashSet;

/// Gives a value that JSON holds exactly.
pub(super) fn escape(value: Value) -> Value {
    let escaped = |key: &str, value| Value::Map(vec![(Value::Text(key.into()), value)]);
    let hex = |key, bytes: &[u8]| escaped(key, Value::Text(hex::encode(bytes)));
    match value {
        Value::Natural(number) if u64::try_from(number).is_err() => escaped("$int", Value::Text(number.to_string())),
        Value::Negative(number) if i64::try_from(number).is_err() => escaped("$int", Value::Text(number.to_string())),
        Value::F32(number) if number.is_finite() => Value::F64(number.into()),
        Value::F32(number) => hex("$f32", &number.to_be_bytes()),
        Value::F64(number) if !number.is_finite() => hex("$f64", &number.to_be_bytes()),
        Value::Bytes(bytes) => hex("$bytes", &bytes),
        Value::Some(inner) => escaped("$some", escape(*inner)),
        Value::Array(values) => Value::Array(values.into_iter().map(escape).collect()),
        Value::Map(entries) if odd_key(&entries).is_none() => {
            Value::Map(entries.into_iter().map(|(key, value)| (key, escape(value))).collect())
        }
        Value::Map(entries) => {
            let pairs = entries.into_iter().map(|(key, value)| Value::Array(vec![escape(key), escape(value)]));
            escaped("$map", Value::Array(pairs.collect()))
        }
        plain => plain,
    }
}

/// The first key that a plain object cannot have.
fn odd_key(entries: &[(Value, Value)]) -> Option<&Value> {
    let mut seen = HashSet::new();
    entries.iter().map(|it| &it.0).find(|key| key.text().is_none_or(|key| key.starts_with('$') || !seen.insert(key)))
}

pub(super) fn unescape(value: Value) -> Result<Value> {
    match value {
        Value::Array(values) => values.into_iter().map(unescape).collect::<Result<_>>().map(Value::Array),
        Value::Map(mut entries) => match odd_key(&entries).and_then(Value::text).map(str::to_owned) {
            Some(key) if entries.len() == 1 => decode(&key, entries.remove(0).1).with_context(|| format!("in {key:?}")),
            Some(key) if key.starts_with('$') => bail!("{key:?} must be the only key of its object"),
            Some(key) => bail!("the key {key:?} is there twice"),
            None => entries.into_iter().map(unescape_field).collect::<Result<_>>().map(Value::Map),
        },
        plain => Ok(plain),
    }
}

fn unescape_field((key, value): (Value, Value)) -> Result<(Value, Value)> {
    let value = unescape(value).with_context(|| format!("in {:?}", key.text().unwrap_or_default()))?;
    Ok((key, value))
}

fn decode(key: &str, content: Value) -> Result<Value> {
    Ok(match (key, content) {
        ("$int", Value::Text(text)) => {
            text.parse().map(Value::Natural).or_else(|_| text.parse().map(Value::Negative))?
        }
        ("$f32", Value::Text(text)) => Value::F32(f32::from_be_bytes(FromHex::from_hex(text)?)),
        ("$f64", Value::Text(text)) => Value::F64(f64::from_be_bytes(FromHex::from_hex(text)?)),
        ("$bytes", Value::Text(text)) => Value::Bytes(hex::decode(text)?),
        ("$some", inner) => Value::Some(Box::new(unescape(inner)?)),
        ("$map", Value::Array(pairs)) => Value::Map(pairs.into_iter().map(unescape_pair).collect::<Result<_>>()?),
        _ => bail!("expected $int, $f32, $f64 or $bytes with a string, $map with an array, or $some"),
    })
}

fn unescape_pair(pair: Value) -> Result<(Value, Value)> {
    let mut parts = if let Value::Array(parts) = pair { parts } else { Vec::new() };
    ensure!(parts.len() == 2, "expected [KEY, VALUE]");
    Ok((unescape(parts.remove(0))?, unescape(parts.remove(0))?))
}
