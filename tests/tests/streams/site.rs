//! A shard that listens for every kind of stream.

use crate::prelude::*;
use mapbound::{Game, Player};
use socket2::{Domain, Socket, Type};
use std::net::{Ipv4Addr, SocketAddr};

pub const SCHEMES: [&str; 4] = ["tcp", "tls", "ws", "wss"];
pub const LAYERED: [&str; 3] = ["tls", "ws", "wss"];

const LISTENERS: [&str; 3] = ["ws.listen=127.0.0.1:0", "tls.listen=127.0.0.1:0", "tls.ws_listen=127.0.0.1:0"];

pub struct Site {
    pub server: Server,
    pub lab: Lab,
    pub certificate: Certificate,
}

impl Site {
    /// The lab, with [`quick`] settings.
    pub fn lab(settings: &[&str]) -> Self {
        Self::start(Lab::game, settings)
    }

    pub fn start<P: Player>(game: impl FnOnce(&Lab) -> Game<P>, settings: &[&str]) -> Self {
        let (lab, certificate) = (Lab::default(), Certificate::new());
        let [chain, key] = certificate.settings();
        let server = Server::start(game(&lab), &quick(&[&LISTENERS, &[&*chain, &key][..], settings].concat()));
        Self { server, lab, certificate }
    }

    /// A client that has sent nothing.
    pub fn open(&self, scheme: &str) -> Client {
        open(self.server.0.addresses_of(scheme)[0], None)
    }

    /// Does the TLS handshake, if `scheme` has one.
    #[track_caller]
    pub fn secure(&self, scheme: &str, client: Client) -> Client {
        secure(&self.certificate, scheme, client)
    }

    /// Does the handshakes of `scheme`.
    #[track_caller]
    pub fn shake(&self, scheme: &str, client: Client) -> Client {
        shake(&self.certificate, scheme, client)
    }

    #[track_caller]
    pub fn dial(&self, scheme: &str) -> Client {
        self.shake(scheme, self.open(scheme))
    }

    /// Like `dial`, with a receive buffer so small that unread output soon backs up into the shard.
    #[track_caller]
    pub fn dial_narrow(&self, scheme: &str) -> Client {
        self.shake(scheme, open(self.server.0.addresses_of(scheme)[0], Some(8 << 10)))
    }

    #[track_caller]
    pub fn join(&self, scheme: &str, name: &str) -> Client {
        self.dial(scheme).enter(name)
    }

    /// A player who can resume, and its token.
    #[track_caller]
    pub fn join_resumable(&self, scheme: &str, name: &str) -> (Client, Token) {
        let mut client = self.dial(scheme);
        let token = client.hello();
        (client.enter(name), token)
    }

    #[track_caller]
    pub fn await_failed_handshakes(&self, count: u64) {
        self.server.await_stats("the failed handshakes", |stats| stats.failed_handshakes == count);
    }
}

#[track_caller]
pub fn secure(certificate: &Certificate, scheme: &str, client: Client) -> Client {
    let is_secure = ["tls", "wss"].contains(&scheme);
    if is_secure { client.secure(&certificate.path, &rustls::version::TLS13).unwrap() } else { client }
}

#[track_caller]
pub fn shake(certificate: &Certificate, scheme: &str, client: Client) -> Client {
    let mut client = secure(certificate, scheme, client);
    if scheme.starts_with("ws") {
        let accepted = ["HTTP/1.1 101 ", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="];
        assert_mentions(&client.upgrade("Host: localhost\r\n", &[]), &accepted);
    }
    client
}

pub fn open(address: SocketAddr, receive_buffer_bytes: Option<usize>) -> Client {
    assert_eq!(address.ip(), Ipv4Addr::LOCALHOST);
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    receive_buffer_bytes.inspect(|&bytes| socket.set_recv_buffer_size(bytes).unwrap());
    socket.connect(&address.into()).unwrap();
    socket.set_tcp_nodelay(true).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_write_timeout(Some(PATIENCE)).unwrap();
    Client::new(socket.into())
}

/// Where a process listens for `scheme`.
#[track_caller]
pub fn address_of(process: &Process, scheme: &str) -> SocketAddr {
    let start = format!("listening on {scheme}://");
    wait_for("the shard's address", || process.stdout().lines().find_map(|it| it.strip_prefix(&start)?.parse().ok()))
}

/// Writes each piece a moment after the last. Nothing tells when a handshake's bytes have been read, and a piece
/// that is read with the next only makes a test weaker.
pub fn trickle<'a>(client: &mut Client, pieces: impl IntoIterator<Item = &'a [u8]>) {
    for piece in pieces {
        client.write_raw(piece);
        std::thread::sleep(Duration::from_millis(2));
    }
}
