//! Carries out an operator's actions, and logs each with what came of it.

use super::routes::Refusal;
use super::views;
use crate::{Ban, Banned, Name, Operator};
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use std::net::IpAddr;
use std::time::{Duration, UNIX_EPOCH};

/// For a text that players or the list of bans are given.
const TEXT_BYTES_MAX: usize = 4096;
const BAN_SECS_MAX: f64 = 100.0 * 365.25 * 86_400.0;
const DRAIN_SECS_MAX: f64 = 86_400.0;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Action {
    Kick { who: String, reason: Option<String> },
    Ban { target: String, kind: Option<Kind>, secs: Option<f64>, note: Option<String> },
    Unban { target: String, kind: Option<Kind> },
    Announce { text: String },
    Drain { secs: f64 },
    Reload {},
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Name,
    Network,
}

pub(super) fn run(operator: &Operator, path: &str, body: &[u8], from: IpAddr) -> Result<Value, Refusal> {
    let missing = || Refusal(StatusCode::NOT_FOUND, "actions are under /api/".into());
    let name = path.strip_prefix("/api/").ok_or_else(missing)?;
    let fields: Value = serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| Refusal::bad_request(format!("the body is not JSON: {error}")))?;
    let action: Action = serde_json::from_value(json!({ name: fields })).map_err(Refusal::bad_request)?;
    let outcome = action.run(operator);
    // As warnings, so that a quiet log has them too.
    match &outcome {
        Ok(_) => tracing::warn!(%from, action = name, %fields, "an operator acted"),
        Err(Refusal(_, why)) => tracing::warn!(%from, action = name, %fields, ?why, "an operator's action failed"),
    }
    outcome
}

impl Action {
    fn run(&self, operator: &Operator) -> Result<Value, Refusal> {
        Ok(match self {
            Self::Kick { who, reason } => {
                let reason = text("reason", reason.as_deref().unwrap_or("an operator has ended your session"))?;
                operator.kick(who, reason).map(|()| json!({}))?
            }
            Self::Ban { target, kind, secs, note } => {
                let length = secs.map(|secs| duration(secs, 0.001, BAN_SECS_MAX)).transpose()?;
                let until = length.map(|length| UNIX_EPOCH.elapsed().unwrap_or_default() + length);
                let note = note.as_deref().map_or(Ok(""), |note| text("note", note))?.into();
                let ban = Ban { on: banned(operator, target, *kind)?, until, note };
                operator.ban(ban.clone()).map(|()| views::ban(&ban))?
            }
            Self::Unban { target, kind } => operator.unban(banned(operator, target, *kind)?).map(|()| json!({}))?,
            Self::Announce { text: words } => json!({ "players": operator.announce(text("text", words)?)? }),
            Self::Drain { secs } => operator.drain(duration(*secs, 0.0, DRAIN_SECS_MAX)?).map(|()| json!({}))?,
            Self::Reload {} => json!(operator.reread()?),
        })
    }
}

/// A player may be called `0.0.0.0/0`, and a slip in a network may leave a good name. Neither is guessed at.
fn banned(operator: &Operator, target: &str, kind: Option<Kind>) -> Result<Banned, Refusal> {
    let wrong = |why: &str| Refusal::bad_request(format!("{target:?} {why}"));
    let parsed = if kind == Some(Kind::Name) { Name::new(target).map(Banned::Name) } else { target.parse() };
    let looks_like_network = target.split('/').next().is_some_and(|it| {
        it.parse::<IpAddr>().is_ok()
            || (it.contains('.') && it.chars().all(|it| it.is_ascii_digit() || ".*".contains(it)))
    });
    let is_a_players = || {
        let first = operator.find_players(target, 1)?.pop().and_then(|player| player.name);
        crate::Result::<_>::Ok(first.is_some_and(|name| Name::new(target).is_ok_and(|target| target == name)))
    };
    match (parsed.map_err(|error| wrong(&format!("is not a name or a network: {error}")))?, kind) {
        (Banned::Name(_), _) if kind == Some(Kind::Network) || (kind.is_none() && looks_like_network) => {
            Err(wrong("is not an address or a network such as 10.0.0.0/8; for a name, give the kind `name`"))
        }
        (Banned::Network(_), None) if is_a_players()? => {
            Err(wrong("is a network and a player's name; give the kind, `name` or `network`"))
        }
        (on, _) => Ok(on),
    }
}

fn text<'a>(field: &str, text: &'a str) -> Result<&'a str, Refusal> {
    let wrong = || Refusal::bad_request(format!("`{field}`: expected 1 to {TEXT_BYTES_MAX} bytes"));
    (1..=TEXT_BYTES_MAX).contains(&text.len()).then_some(text).ok_or_else(wrong)
}

fn duration(secs: f64, least: f64, most: f64) -> Result<Duration, Refusal> {
    let wrong = || Refusal::bad_request(format!("expected a time from {least} to {most} seconds"));
    (least..=most).contains(&secs).then(|| Duration::from_secs_f64(secs)).ok_or_else(wrong)
}
