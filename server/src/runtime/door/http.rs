//! Answers the one HTTP request of a connection to a WebSocket listener: an upgrade, or one of the game's files.

use crate::runtime::is_local_name;
use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use tungstenite::handshake::server::{Request, create_response, write_response};
use tungstenite::http::{self, Method, StatusCode, Uri, header};

/// Browsers send a few hundred bytes, and whatever cookies the site has.
pub(super) const REQUEST_BYTES_MAX: usize = 32 * 1024;
const HEADERS_MAX: usize = 128;

/// A page may load only the shard's own files, and connect to any shard.
const PAGE_HEADERS: &str = "Allow: GET, HEAD\r\nCache-Control: no-cache\r\nX-Content-Type-Options: nosniff\r\n\
    Content-Security-Policy: default-src 'self'; connect-src 'self' ws: wss:; img-src 'self' data: blob:\r\n";

pub(super) struct Site {
    pub(super) files: BTreeMap<String, &'static [u8]>,
    /// In lower case.
    pub(super) origins: Vec<String>,
    /// Where the shards of its cluster listen. A page that one of them has served follows its player to the others.
    pub(super) shards: Arc<Mutex<Vec<String>>>,
}

pub(super) struct Answer {
    pub(super) head: Vec<u8>,
    pub(super) body: &'static [u8],
    /// Where the request ended, if WebSocket frames follow it.
    pub(super) upgraded_at: Option<usize>,
    /// Why a client that wanted to play may not.
    pub(super) refusal: Option<String>,
}

impl Site {
    /// `None` until the request is whole. `exposed` is false for cleartext on loopback.
    pub(super) fn answer(&self, bytes: &[u8], exposed: bool) -> Option<Answer> {
        let (request, length) = match parse(bytes) {
            Ok(None) if bytes.len() < REQUEST_BYTES_MAX => return None,
            Ok(None) => {
                return Some(refuse(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "the request is too long".into()));
            }
            Ok(Some(parsed)) => parsed,
            Err(_) => return Some(refuse(StatusCode::BAD_REQUEST, "this port speaks HTTP and WebSocket".into())),
        };
        let text =
            |name| request.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
        // Some HTTP clients offer `h2c` with every request.
        if !text(header::UPGRADE).is_some_and(|protocols| protocols.contains("websocket")) {
            return Some(self.file(&request));
        }
        if let Some(origin) = text(header::ORIGIN).filter(|origin| !self.admits(origin, text(header::HOST), exposed)) {
            return Some(refuse(StatusCode::FORBIDDEN, format!("the origin {origin:.200} is not in `ws.origins`")));
        }
        let mut head = Vec::new();
        Some(match create_response(&request).and_then(|response| write_response(&mut head, &response)) {
            Ok(()) => Answer { head, body: &[], upgraded_at: Some(length), refusal: None },
            Err(error) => refuse(StatusCode::BAD_REQUEST, error.to_string()),
        })
    }

    /// The shard's own page has the address that it connects to. Any site can point its name at loopback, though, so
    /// there the name must be one that no site can own.
    fn admits(&self, origin: &str, host: Option<String>, exposed: bool) -> bool {
        let page = origin.parse::<Uri>().ok().and_then(|uri| uri.into_parts().authority);
        let is_own =
            page.is_some_and(|page| Some(page.as_str()) == host.as_deref() && (exposed || is_local_name(page.host())));
        let shards = self.shards.lock().unwrap_or_else(PoisonError::into_inner);
        is_own
            || self.origins.iter().any(|allowed| allowed == "*" || allowed == origin)
            || shards.iter().filter_map(|address| site_of(address)).any(|site| Some(site) == site_of(origin))
    }

    fn file(&self, request: &Request) -> Answer {
        let path = request.uri().path();
        let path = if path.ends_with('/') { format!("{path}index.html") } else { path.into() };
        let (status, kind, body) = match self.files.get(&path) {
            _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
                (StatusCode::METHOD_NOT_ALLOWED, TEXT, &b""[..])
            }
            Some(&file) => {
                (StatusCode::OK, mime_guess::from_path(&path).first_raw().unwrap_or("application/octet-stream"), file)
            }
            None => (StatusCode::NOT_FOUND, TEXT, &b"There is no such file. Games connect here by WebSocket.\n"[..]),
        };
        let head = head(status, kind, body.len()).into_bytes();
        Answer {
            head,
            body: if request.method() == Method::HEAD { &[] } else { body },
            upgraded_at: None,
            refusal: None,
        }
    }
}

/// Whether a page's or a WebSocket's URL has TLS, its host and its port. `localhost` counts as its usual address.
fn site_of(url: &str) -> Option<(bool, String, u16)> {
    let url: Uri = url.to_lowercase().parse().ok()?;
    let has_tls = match url.scheme_str()? {
        "http" | "ws" => false,
        "https" | "wss" => true,
        _ => return None,
    };
    let host = url.host().map(|host| if host == "localhost" { "127.0.0.1" } else { host })?;
    Some((has_tls, host.into(), url.port_u16().unwrap_or(if has_tls { 443 } else { 80 })))
}

const TEXT: &str = "text/plain";

fn head(status: StatusCode, kind: &str, length: usize) -> String {
    let charset = if kind.starts_with("text/") { "; charset=utf-8" } else { "" };
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}{charset}\r\nContent-Length: {length}\r\nConnection: close\r\n{PAGE_HEADERS}\r\n"
    )
}

fn refuse(status: StatusCode, why: String) -> Answer {
    let head = format!("{}{why}\n", head(status, TEXT, why.len() + 1)).into_bytes();
    Answer { head, body: &[], upgraded_at: None, refusal: Some(why) }
}

fn parse(bytes: &[u8]) -> io::Result<Option<(Request, usize)>> {
    let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
    let mut raw = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) = raw.parse(bytes).map_err(io::Error::other)? else { return Ok(None) };
    let version = if raw.version == Some(1) { http::Version::HTTP_11 } else { http::Version::HTTP_10 };
    let start =
        Request::builder().method(raw.method.unwrap_or_default()).uri(raw.path.unwrap_or_default()).version(version);
    let request = raw.headers.iter().fold(start, |request, it| request.header(it.name, it.value)).body(());
    Ok(Some((request.map_err(io::Error::other)?, length)))
}
