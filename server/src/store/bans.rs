//! How a ban is kept in a row of either database.

use crate::{AccountId, Ban, Banned, Name, Result};
use std::time::Duration;

pub(super) fn key(on: &Banned) -> String {
    match on {
        Banned::Name(name) => format!("name:{}", name.key()),
        Banned::Network(network) => format!("network:{network}"),
    }
}

/// The key of the character whose account a ban covers.
pub(super) fn name(on: &Banned) -> Option<&str> {
    if let Banned::Name(name) = on { Some(name.key()) } else { None }
}

pub(super) fn read(
    key: String,
    target: String,
    account: Option<i64>,
    until_millis: Option<i64>,
    note: String,
) -> Result<(Ban, Option<AccountId>)> {
    let on =
        if key.starts_with("name:") { Banned::Name(Name::new(&target)?) } else { Banned::Network(target.parse()?) };
    let until = until_millis.map(|millis| Duration::from_millis(millis.cast_unsigned()));
    Ok((Ban { on, until, note }, account.map(|id| AccountId(id.cast_unsigned()))))
}
