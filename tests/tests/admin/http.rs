//! HTTP on a plain socket, which can also send what a real client never would.

use crate::TOKEN;
use crate::support::{PATIENCE, Server};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

/// An admin port on this machine.
#[derive(Clone, Copy)]
pub struct Port(pub u16);

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub fn bearer() -> String {
    format!("Authorization: Bearer {TOKEN}")
}

impl Port {
    pub fn of(shard: &Server) -> Self {
        Self(shard.0.addresses_of("http")[0].port())
    }

    pub fn connect(self) -> TcpStream {
        let stream = TcpStream::connect(("127.0.0.1", self.0)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// `line` is a method and a path. The host is loopback unless `headers` name one.
    #[track_caller]
    pub fn ask(self, line: &str, headers: &[&str], body: &str) -> Answer {
        let own = format!("Host: 127.0.0.1:{}", self.0);
        let host = (!headers.iter().any(|it| it.starts_with("Host"))).then_some(&*own);
        let headers: String = headers.iter().copied().chain(host).map(|it| format!("{it}\r\n")).collect();
        self.send(&format!("{line} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()))
    }

    #[track_caller]
    pub fn send(self, request: &str) -> Answer {
        let (mut stream, mut text) = (self.connect(), Vec::new());
        // A refusal may come before the request has all been read, and is then followed by a reset.
        _ = stream.write_all(request.as_bytes());
        _ = stream.read_to_end(&mut text);
        let text = String::from_utf8(text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("a response");
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    #[track_caller]
    pub fn get(self, path: &str) -> Answer {
        self.ask(&format!("GET {path}"), &[], "")
    }

    #[track_caller]
    pub fn json(self, path: &str) -> Value {
        let answer = self.get(path);
        assert_eq!(answer.status, 200, "{answer:?}");
        serde_json::from_str(&answer.body).unwrap()
    }

    #[track_caller]
    pub fn act(self, action: &str, body: &str) -> Answer {
        self.ask(&format!("POST /api/{action}"), &[&bearer()], body)
    }

    /// Each series, without its prefix.
    #[track_caller]
    pub fn metrics(self) -> BTreeMap<String, f64> {
        let page = self.get("/metrics").body;
        let series = page.lines().filter_map(|line| line.strip_prefix("mapbound_")?.rsplit_once(' '));
        series.map(|(name, value)| (name.into(), value.parse().unwrap())).collect()
    }
}
