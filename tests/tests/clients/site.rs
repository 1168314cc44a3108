//! A shard that listens on every transport, and clients for it.

use crate::certificate::Certificate;
use crate::support::*;
use mapbound::client::{Address, Client, Options, Scheme};
use mapbound::protocol::Rest;
use mapbound_cli::messages::{Reply, Request};
use mapbound_tests::Lab;
use std::assert_matches;
use std::net::SocketAddr;

pub const SCHEMES: [Scheme; 5] = [Scheme::Tcp, Scheme::Tls, Scheme::Ws, Scheme::Wss, Scheme::Enet];

pub struct Site {
    pub server: Server,
    pub certificate: Certificate,
}

impl Site {
    pub fn demo(settings: &[&str]) -> Self {
        Self::start(Certificate::new(), settings, |settings| Server::demo(&quick(settings)))
    }

    pub fn lab(settings: &[&str]) -> (Self, Lab) {
        let lab = Lab::default();
        (Self::start(Certificate::new(), settings, |settings| Server::start(lab.game(), &quick(settings))), lab)
    }

    pub fn start(certificate: Certificate, settings: &[&str], start: impl FnOnce(&[&str]) -> Server) -> Self {
        let listeners =
            ["tls.listen", "ws.listen", "tls.ws_listen", "enet.listen"].map(|key| format!("{key}=127.0.0.1:0"));
        let files = certificate.settings();
        let all: Vec<_> = listeners.iter().chain(&files).map(String::as_str).chain(settings.iter().copied()).collect();
        Self { server: start(&all), certificate }
    }

    pub fn socket(&self, scheme: Scheme) -> SocketAddr {
        self.server.0.addresses_of(scheme.name())[0]
    }

    pub fn address(&self, scheme: Scheme) -> Address {
        Address::new(scheme, self.socket(scheme))
    }

    /// The defaults, with the shard's certificate trusted.
    pub fn options(&self, scheme: Scheme) -> Options {
        let ca = matches!(scheme, Scheme::Tls | Scheme::Wss).then(|| self.certificate.path.clone());
        Options { ca, ..Options::default() }
    }

    pub fn join(&self, scheme: Scheme, name: &str) -> Client {
        join(self.address(scheme), &self.options(scheme), name)
    }
}

/// A client that has been welcomed to map 0.
pub fn join(address: Address, options: &Options, name: &str) -> Client {
    let mut client = Client::connect_with(address, options).unwrap();
    client.set_timeout(PATIENCE);
    client.send(Request::Login { map: 0, name: name.into(), password: None }).unwrap();
    assert_matches!(client.recv().unwrap(), Reply::Welcome { map: 0, .. });
    client
}

#[track_caller]
pub fn hear(client: &mut Client) -> Vec<u8> {
    let Reply::Said { text: Rest(text), .. } = client.recv().unwrap() else { panic!("expected only talk") };
    text.to_vec()
}
