//! Connecting by each transport, and what goes wrong with it.

use crate::certificate::Certificate;
use crate::site::*;
use crate::support::{Server, assert_mentions, quick};
use mapbound::client::{Address, Client, Error, Options, Scheme};
use mapbound::protocol::Rest;
use mapbound_cli::messages::Request;
use mapbound_tests::line;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

#[track_caller]
fn refusal(address: Address, options: &Options) -> String {
    let Err(error @ Error::Connect(_)) = Client::connect_with(address, options) else { panic!("expected a refusal") };
    error.to_string()
}

#[test]
fn players_on_every_transport_share_one_map() {
    let site = Site::demo(&[]);
    let mut players = SCHEMES.map(|scheme| site.join(scheme, scheme.name()));
    for (speaker, bytes) in (0..players.len()).flat_map(|speaker| [(speaker, 8), (speaker, 40_000)]) {
        let line = line(speaker as u32, bytes);
        players[speaker].send(Request::Say(Rest(&line))).and_then(|()| players[speaker].flush()).unwrap();
        players.iter_mut().for_each(|player| assert!(hear(player) == line));
    }
    players.into_iter().for_each(|player| player.close().unwrap());
    site.server.await_empty();
    site.server.assert_closed(&[]);
}

#[test]
fn a_certificate_that_is_not_trusted_is_refused_with_the_remedy() {
    let (site, other) = (Site::demo(&[]), Certificate::new());
    for (scheme, ca) in [(Scheme::Tls, None), (Scheme::Wss, None), (Scheme::Wss, Some(other.path.clone()))] {
        // A system may have no roots, which is an error too.
        let error = Client::connect_with(site.address(scheme), &Options { ca, ..Options::default() }).unwrap_err();
        assert_mentions(&error.to_string(), &["certificate", "`--ca`"]);
    }
}

#[test]
fn a_certificate_must_name_the_host() {
    let site = Site::start(Certificate::for_names(&["localhost"]), &[], |settings| Server::demo(&quick(settings)));
    for scheme in [Scheme::Tls, Scheme::Wss] {
        assert_mentions(&refusal(site.address(scheme), &site.options(scheme)), &["not valid for name", "127.0.0.1"]);
        let by_name = format!("{}://localhost:{}", scheme.name(), site.socket(scheme).port());
        join(by_name.parse().unwrap(), &site.options(scheme), scheme.name());
    }
}

#[test]
fn a_file_of_certificates_that_is_no_use_is_named() {
    let site = Site::demo(&[]);
    for (scheme, ca, cause) in [
        (Scheme::Tls, site.certificate.path.with_file_name("missing.pem"), "missing.pem"),
        (Scheme::Tls, site.certificate.key_path.clone(), "holds no certificate"),
        (Scheme::Ws, site.certificate.path.clone(), "tls:// or wss://"),
    ] {
        let outcome = Client::connect_with(site.address(scheme), &Options { ca: Some(ca), ..Options::default() });
        let Err(Error::Invalid(error)) = outcome else { panic!("expected `{cause}`") };
        assert_mentions(&error, &[cause]);
    }
}

#[test]
fn the_wrong_scheme_for_a_port_fails_with_advice() {
    let site = Site::demo(&[]);
    for (scheme, port) in [(Scheme::Ws, Scheme::Tcp), (Scheme::Tls, Scheme::Ws), (Scheme::Ws, Scheme::Wss)] {
        assert_mentions(&refusal(Address::new(scheme, site.socket(port)), &site.options(scheme)), &["check"]);
    }
}

#[test]
fn a_websocket_asks_for_its_path_and_reports_a_refusal() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("ws://{}/realms/2", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let ((mut socket, _), mut first) = (listener.accept().unwrap(), String::new());
        BufReader::new(&socket).read_line(&mut first).unwrap();
        socket.write_all(b"HTTP/1.1 404 Not Found\r\n\r\n").unwrap();
        (first, socket)
    });
    assert_mentions(&refusal(address.parse().unwrap(), &Options::default()), &["404"]);
    assert_eq!(server.join().unwrap().0, "GET /realms/2 HTTP/1.1\r\n");
}
