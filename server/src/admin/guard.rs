//! Decides who may read and who may act.
//!
//! A browser adds Basic credentials to requests by itself, so they are good only for reading. A page can set a Bearer
//! header for another origin only if CORS allows it, and nothing here does.

use super::Caller;
use super::routes::Refusal;
use crate::config::Secret;
use crate::runtime::is_local_name;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

const SET_A_TOKEN: &str = "set `admin.token` in the config or MAPBOUND_ADMIN__TOKEN in the environment, and restart";

/// What a request is after.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Health,
    Read,
    Act,
}

pub(super) fn check(headers: &HeaderMap, need: Need, caller: Caller, token: Option<&Secret>) -> Result<(), Refusal> {
    let forbid = |why: &str| Err(Refusal(StatusCode::FORBIDDEN, why.into()));
    let host = text(headers, "host");
    let local =
        host.is_none_or(|host| host.parse::<Authority>().is_ok_and(|it| is_local_name(&it.host().to_lowercase())));
    // A proxy on this machine brings requests from anywhere.
    let proxied = ["forwarded", "x-forwarded-for", "x-real-ip"].iter().any(|&name| headers.contains_key(name));
    let needs_token = need == Need::Act || caller.exposed || proxied;
    match token {
        _ if is_from_another_page(headers, host) => forbid("pages of other origins may not use the admin port"),
        _ if need == Need::Health && (caller.exposed || local) => Ok(()),
        Some(token) if offered(headers, need).is_some_and(|it| it.ct_eq(token.reveal()).into()) => Ok(()),
        Some(_) if needs_token => Err(Refusal(StatusCode::UNAUTHORIZED, "the admin token is missing or wrong".into())),
        None if needs_token => forbid(&format!("this needs a token, and the shard has none; {SET_A_TOKEN}")),
        // Any site can point its own name at loopback.
        _ if !local => forbid("without the token, the admin port answers only to `localhost` or an IP address"),
        _ => Ok(()),
    }
}

/// A value that is not text reads as empty, which matches nothing.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Following a link is allowed, since the page that had it learns nothing.
fn is_from_another_page(headers: &HeaderMap, host: Option<&str>) -> bool {
    let is_own =
        |origin: &str| origin.split_once("://").zip(host).is_some_and(|((_, it), host)| it.eq_ignore_ascii_case(host));
    let foreign = text(headers, "sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site));
    text(headers, "origin").is_some_and(|origin| !is_own(origin))
        || (foreign && text(headers, "sec-fetch-dest") != Some("document"))
}

fn offered(headers: &HeaderMap, need: Need) -> Option<Vec<u8>> {
    let (scheme, value) = text(headers, "authorization")?.split_once(' ')?;
    match scheme.to_lowercase().as_str() {
        "bearer" => Some(value.trim().into()),
        "basic" if need != Need::Act => {
            let pair = BASE64_STANDARD.decode(value.trim()).ok()?;
            pair.splitn(2, |&byte| byte == b':').nth(1).map(Vec::from)
        }
        _ => None,
    }
}
