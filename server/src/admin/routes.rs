//! Turns one whole request into its response. It may block on the shard.

use super::guard::{self, Need};
use super::{Caller, actions, dashboard, metrics, views};
use crate::Operator;
use crate::config::Secret;
use crate::runtime::Unanswered;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use mapbound_scene::host::LogGate;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::time::Instant;

/// Every response has these, so that no other origin can embed it, frame it or keep a handle on its window.
const HEADERS: [(&str, &str); 7] = [
    ("cache-control", "no-store"),
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

type Response = hyper::Response<Full<Bytes>>;

pub(super) struct Site {
    operator: Operator,
    token: Option<Secret>,
    started: Instant,
    refusals_logged: Mutex<LogGate>,
}

/// Why a request was not served.
pub(super) struct Refusal(pub(super) StatusCode, pub(super) String);

impl Refusal {
    pub(super) fn bad_request(why: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, why.to_string())
    }

    pub(super) fn response(self) -> Response {
        let mut response = json_response(self.0, &json!({ "error": self.1 }));
        if self.0 == StatusCode::UNAUTHORIZED {
            let challenge = HeaderValue::from_static(r#"Basic realm="The password is the admin token""#);
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        let status = if error.is::<Unanswered>() { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::CONFLICT };
        Self(status, format!("{error:#}"))
    }
}

impl Site {
    pub(super) fn new(operator: Operator, token: Option<Secret>) -> Self {
        Self { operator, token, started: Instant::now(), refusals_logged: Mutex::default() }
    }

    pub(super) fn respond(&self, request: &Request<Bytes>, caller: Caller) -> Response {
        let path = request.uri().path();
        let need = match *request.method() {
            Method::GET | Method::HEAD if ["/healthz", "/readyz"].contains(&path) => Need::Health,
            Method::GET | Method::HEAD => Need::Read,
            _ => Need::Act,
        };
        let allowed = guard::check(request.headers(), need, caller, self.token.as_ref());
        let served = allowed.inspect_err(|refusal| self.log(refusal, caller)).and_then(|()| match need {
            Need::Health => Ok(self.health(path)),
            Need::Read => self.read(path, request.uri().query().unwrap_or_default()),
            Need::Act if request.method() == Method::POST => {
                actions::run(&self.operator, path, request.body(), caller.address)
                    .map(|outcome| json_response(StatusCode::OK, &outcome))
            }
            Need::Act => Err(Refusal::bad_request("expected GET or POST")),
        });
        served.unwrap_or_else(Refusal::response)
    }

    /// Nothing of the request is logged, since a token may be anywhere in it.
    fn log(&self, Refusal(_, why): &Refusal, caller: Caller) {
        if let Some(suppressed) = self.refusals_logged.lock().admit(self.started.elapsed()) {
            tracing::warn!(from = %caller.address, suppressed, "refused an admin request: {why}");
        }
    }

    fn health(&self, path: &str) -> Response {
        let (status, text) = match self.operator.readiness() {
            Err(error) if path == "/readyz" || error.is::<Unanswered>() => {
                (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n"))
            }
            _ => (StatusCode::OK, "ok\n".into()),
        };
        response(status, "text/plain", text)
    }

    fn read(&self, path: &str, query: &str) -> Result<Response, Refusal> {
        let operator = &self.operator;
        let view = match path {
            "/api/status" => views::status(&operator.summary()?, operator.readiness()),
            "/api/players" => views::players(operator, query)?,
            "/api/tuples" => views::tuples(operator, query)?,
            "/api/shards" => json!({ "cluster": operator.summary()?.cluster.as_ref().map(views::cluster) }),
            "/api/bans" => json!({ "bans": operator.bans()?.iter().map(views::ban).collect::<Value>() }),
            "/metrics" => {
                let text = metrics::render(operator.summary()?, operator.readiness().is_ok());
                return Ok(response(StatusCode::OK, "text/plain; version=0.0.4", text));
            }
            "/" => return page("/index.html"),
            _ => return page(path),
        };
        Ok(json_response(StatusCode::OK, &view))
    }
}

fn page(path: &str) -> Result<Response, Refusal> {
    let missing = || Refusal(StatusCode::NOT_FOUND, "there is nothing to read here; actions take POST".into());
    let &(_, file) = dashboard::FILES.iter().find(|(name, _)| *name == path).ok_or_else(missing)?;
    Ok(response(StatusCode::OK, mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream"), file))
}

fn json_response(status: StatusCode, value: &Value) -> Response {
    response(status, "application/json", format!("{value}\n"))
}

fn response(status: StatusCode, kind: &str, body: impl Into<Bytes>) -> Response {
    let charset = if kind.starts_with("text/") { "; charset=utf-8" } else { "" };
    let head = hyper::Response::builder().status(status).header(header::CONTENT_TYPE, format!("{kind}{charset}"));
    let head = HEADERS.into_iter().fold(head, |head, (name, value)| head.header(name, value));
    head.body(Full::new(body.into())).expect("the headers are well formed")
}
