//! What a WebSocket listener answers to HTTP: the game's files, and which origins may play.

use crate::client::UPGRADE;
use crate::prelude::*;

const PAGE: &[u8] = b"<!doctype html><title>Lab</title>";
static LARGE: [u8; 3 << 20] = [7; 3 << 20];

fn site() -> Site {
    Site::start(|lab| lab.game().file("index.html", PAGE).file("/js/game.js", b"play()").file("large.png", &LARGE), &[])
}

#[track_caller]
fn fetch(site: &Site, scheme: &str, request: &[u8]) -> (String, Vec<u8>) {
    let mut client = site.secure(scheme, site.open(scheme));
    client.write_raw(request);
    (client.head(), client.rest())
}

fn request(start: &str) -> Vec<u8> {
    format!("{start} HTTP/1.1\r\nHost: localhost\r\n\r\n").into()
}

#[test]
fn the_games_files_are_served_with_their_types() {
    let site = site();
    let files =
        [("/", "text/html", PAGE), ("/js/game.js?v=2", "javascript", b"play()"), ("/large.png", "image/png", &LARGE)];
    for scheme in ["ws", "wss"] {
        for (path, kind, bytes) in files {
            let (head, body) = fetch(&site, scheme, &request(&format!("GET {path}")));
            let length = format!("Content-Length: {}\r\n", bytes.len());
            assert_mentions(&head, &["HTTP/1.1 200 ", kind, &length, "nosniff", "default-src 'self'"]);
            assert!(body == bytes, "{path} came as {} bytes", body.len());
            assert_eq!(fetch(&site, scheme, &request(&format!("HEAD {path}"))), (head, Vec::new()));
        }
    }
    let stats = site.server.stats();
    assert_eq!((stats.failed_handshakes, stats.connections), (0, 0));
}

/// Closing a socket that has unread input resets it, which destroys what is still on its way.
#[test]
fn a_file_arrives_whole_although_more_requests_follow() {
    let site = site();
    let mut client = crate::site::open(site.server.0.addresses_of("ws")[0], Some(8 << 10));
    client.write_raw(&request("GET /large.png").repeat(200));
    client.head();
    assert!(client.rest() == LARGE);
}

#[test]
fn an_offer_of_another_protocol_still_gets_the_file() {
    let request = b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n\r\n";
    assert_eq!(fetch(&site(), "ws", request).1, PAGE);
}

#[test]
fn any_other_request_gets_its_status_however_much_follows_it() {
    let site = site();
    let old_version = format!("{}\r\n", UPGRADE.replace("13", "8"));
    for (request, status) in [
        (request("GET /missing"), "404"),
        (request("GET /js/../index.html"), "404"),
        ([request("POST /"), vec![b'x'; 100_000]].concat(), "405"),
        (frame(login(0, "ann")), "400"),
        (vec![22, 3, 1, 2, 0, 1], "400"),
        (old_version.into(), "400"),
        (format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(100_000)).into(), "431"),
    ] {
        assert_mentions(&fetch(&site, "ws", &request).0, &[&format!("HTTP/1.1 {status} ")]);
    }
    site.await_failed_handshakes(4);
}

#[track_caller]
fn assert_admits(site: &Site, scheme: &str, cases: &[(&str, &str, bool)]) {
    for (host, origin, admitted) in cases {
        let mut client = site.secure(scheme, site.open(scheme));
        let head = client.upgrade(&format!("Host: {host}\r\nOrigin: {origin}\r\n"), &[]);
        assert!(head.contains(if *admitted { " 101 " } else { " 403 " }), "{origin} at {host} got {head}");
        if !admitted {
            assert_mentions(&String::from_utf8(client.rest()).unwrap(), &[origin, "ws.origins"]);
        }
    }
}

#[test]
fn by_default_only_the_shards_own_page_may_connect() {
    let site = Site::lab(&[]);
    let anywhere = [
        ("localhost:8080", "http://localhost:8080", true),
        ("127.0.0.1:8080", "http://127.0.0.1:8080", true),
        ("[::1]:8080", "http://[::1]:8080", true),
        ("localhost:8080", "http://localhost:8081", false),
        ("localhost:8080", "https://other.example", false),
        ("localhost:8080", "null", false),
    ];
    ["ws", "wss"].iter().for_each(|scheme| assert_admits(&site, scheme, &anywhere));
    // Any site can point its name at loopback, but it has no certificate there.
    assert_admits(&site, "ws", &[("game.example:8080", "http://game.example:8080", false)]);
    assert_admits(&site, "wss", &[("Game.example", "https://game.example", true)]);
}

#[test]
fn listed_origins_may_connect_too() {
    let cases = [
        ("localhost", "https://game.example", true),
        ("localhost", "http://localhost", true),
        ("localhost", "http://game.example", false),
        ("localhost", "https://game.example.other.example", false),
    ];
    assert_admits(&Site::lab(&["ws.origins=https://Game.example:443/"]), "ws", &cases);
    assert_admits(&Site::lab(&["ws.origins=*"]), "ws", &[("localhost", "https://other.example", true)]);
}
