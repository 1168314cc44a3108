//! F22, the wrong address: behind a proxy, logins, logs and limits use the client's own. Nobody else is believed.

use crate::prelude::*;
use crate::site::{address_of, open, trickle};
use mapbound::Step;
use std::net::IpAddr;

const PROXIES: &str = "net.proxies=127.0.0.1";
const SIGNATURE: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";

fn v1(address: &str) -> Vec<u8> {
    let (family, shard) = if address.contains(':') { (6, "::1") } else { (4, "127.0.0.1") };
    format!("PROXY TCP{family} {address} {shard} 50000 7000\r\n").into()
}

/// With an extension behind the addresses.
fn v2(address: &str) -> Vec<u8> {
    let (family, octets) = match address.parse().unwrap() {
        IpAddr::V4(v4) => (0x11, v4.octets().to_vec()),
        IpAddr::V6(v6) => (0x21, v6.octets().to_vec()),
    };
    let body = [&octets[..], &vec![1; octets.len()], &[0xC3, 0x50, 0x1B, 0x58], &[4, 0, 3, 0, 0, 0]].concat();
    [SIGNATURE, &[0x21, family, 0, body.len() as u8], &body].concat()
}

/// A lab whose login answers any message with the client's address.
fn mirror(settings: &[&str]) -> Site {
    Site::start(|lab| lab.game_with(|login| Ok(Step::refuse(login.address().to_string()))), settings)
}

#[track_caller]
fn address_seen(mut client: Client) -> String {
    client.send(login(0, "ann"));
    client.farewell()
}

#[track_caller]
fn through(site: &Site, scheme: &str, header: &[u8]) -> Client {
    let mut client = site.open(scheme);
    client.write_raw(header);
    site.shake(scheme, client)
}

#[test]
fn f22_the_login_sees_the_real_address_on_every_listener() {
    let site = mirror(&[PROXIES]);
    let addresses =
        [("203.0.113.7", "203.0.113.7"), ("2001:db8::7", "2001:db8::7"), ("::ffff:203.0.113.8", "203.0.113.8")];
    for scheme in SCHEMES {
        for (header, (given, seen)) in [v1, v2].into_iter().flat_map(|it| addresses.map(|both| (it, both))) {
            assert_eq!(address_seen(through(&site, scheme, &header(given))), seen);
        }
    }
}

#[test]
fn f22_a_header_may_be_split_at_every_byte_or_joined_to_what_follows() {
    let site = mirror(&[PROXIES]);
    for header in [v1("203.0.113.7"), v2("203.0.113.7")] {
        let bytes = [header.clone(), frame(login(0, "ann"))].concat();
        let halves = (0..=header.len()).map(|cut| <[_; 2]>::from(bytes.split_at(cut)).to_vec());
        for pieces in halves.chain([bytes.chunks(1).collect()]) {
            let mut client = site.open("tcp");
            trickle(&mut client, pieces);
            assert_eq!(client.farewell(), "203.0.113.7");
        }
    }
}

#[test]
fn f22_a_proxy_may_speak_for_itself() {
    let site = mirror(&[PROXIES]);
    let mut local_with_addresses = v2("203.0.113.7");
    local_with_addresses[SIGNATURE.len()] = 0x20;
    for header in [b"PROXY UNKNOWN\r\n".into(), [SIGNATURE, &[0x20, 0, 0, 0]].concat(), local_with_addresses] {
        assert_eq!(address_seen(through(&site, "tcp", &header)), "127.0.0.1");
    }
}

#[test]
fn f22_a_proxy_that_sends_no_sound_header_is_closed() {
    let site = mirror(&[PROXIES]);
    let junk = [
        frame(login(0, "someone with a long name")),
        b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".into(),
        b"PROXY TCP4 203.0.113.777 127.0.0.1 1 2\r\n".into(),
        b"PROXY TCP4 2001:db8::7 ::1 1 2\r\n".into(),
        [b"PROXY ".into(), vec![b'x'; 200]].concat(),
        [SIGNATURE, &[0x31, 0x11, 0, 12], &[0; 12]].concat(),
        [SIGNATURE, &[0x21, 0x11, 0, 3], &[0; 3]].concat(),
        [SIGNATURE, &[0x21, 0x11, 0xFF, 0xFF], &[0; 5000]].concat(),
    ];
    for bytes in &junk {
        let mut client = site.open("tcp");
        client.write_raw(bytes);
        client.expect_dismissal();
    }
    site.await_failed_handshakes(junk.len() as u64);
}

#[test]
fn f22_a_header_from_anyone_else_is_not_believed() {
    for site in [mirror(&[]), mirror(&["net.proxies=192.0.2.0/24"])] {
        for header in [v1("203.0.113.7"), v2("203.0.113.7")] {
            let [mut tcp, mut tls, mut ws] = ["tcp", "tls", "ws"].map(|scheme| site.open(scheme));
            [&mut tcp, &mut tls, &mut ws].into_iter().for_each(|client| client.write_raw(&header));
            tcp.expect_farewell(Reason::BadFrame);
            tls.expect_dismissal();
            assert_mentions(&ws.head(), &["HTTP/1.1 400 "]);
        }
        let mut client = site.open("ws");
        client.upgrade("Host: localhost\r\nX-Forwarded-For: 203.0.113.7\r\n", &[]);
        assert_eq!(address_seen(client), "127.0.0.1");
    }
}

#[test]
fn f22_the_limit_per_address_counts_real_addresses() {
    let site = Site::lab(&[PROXIES, "limits.connections_per_address_max=1"]);
    let _first = through(&site, "ws", &v1("203.0.113.7")).enter("first");
    for scheme in SCHEMES {
        through(&site, scheme, &v2("203.0.113.7")).expect_farewell(Reason::AddressFull);
    }
    through(&site, "ws", &v1("203.0.113.8")).enter("neighbour");

    let mut shaking = [site.open("ws"), site.open("ws")];
    shaking.iter_mut().for_each(|client| client.write_raw(&v1("203.0.113.9")));
    site.await_failed_handshakes(1);
}

#[test]
fn f22_a_session_can_resume_from_an_address_that_it_fills_or_from_another() {
    let site = Site::lab(&[PROXIES, "limits.connections_per_address_max=1"]);
    let mut client = through(&site, "tcp", &v1("203.0.113.7"));
    let mut token = client.hello();
    client = client.enter("ann");
    for address in ["203.0.113.7", "203.0.113.8"] {
        let mut next = through(&site, "tcp", &v1(address));
        next.ask_to_resume(token, client.received);
        (token, client) = (next.welcome().0, next);
        let mut rival = through(&site, "tcp", &v1(address));
        rival.send(login(0, "rival"));
        rival.expect_farewell(Reason::AddressFull);
    }
    client.round_trip();
    through(&site, "tcp", &v1("203.0.113.7")).enter("next");
}

#[test]
fn f22_the_log_names_the_real_address() {
    let shard = serve(LAB, &format!("--ws 127.0.0.1:0 --set {PROXIES}"));
    let [mut player, mut page] = ["tcp", "ws"].map(|scheme| open(address_of(&shard, scheme), None));
    player.write_raw(&[v2("203.0.113.7"), vec![0x7F; 4]].concat());
    assert_mentions(&shard.await_log("bad_frame"), &["address=203.0.113.7"]);
    page.write_raw(&v1("203.0.113.8"));
    page.upgrade("Host: localhost\r\nOrigin: https://other.example\r\n", &[]);
    assert_mentions(&shard.await_log("handshake failed"), &["address=203.0.113.8", "ws.origins"]);
}
