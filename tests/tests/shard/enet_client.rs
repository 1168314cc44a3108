//! The blocking client over ENet, against the demo.

use crate::support::*;
use mapbound::client::{Client, Error, Impairment, Options};
use mapbound::protocol::{Delivery, Encode, Lane, Rest};
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;
use std::io::ErrorKind;
use std::net::UdpSocket;
use std::time::Duration;

/// The demo, and its ENet address.
fn demo(settings: &[&str]) -> (Server, String) {
    let server = Server::demo(&quick(&[&["enet.listen=127.0.0.1:0"], settings].concat()));
    let address = format!("enet://{}", server.0.addresses_of("enet")[0]);
    (server, address)
}

fn lossy() -> Options {
    let impairment = Impairment { loss_percent: 15.0, delay: Duration::from_millis(5), reorder_percent: 10.0, seed: 1 };
    Options { impairment, ..Options::default() }
}

fn join(address: &str, name: &str, options: &Options) -> Client {
    let mut client = Client::connect_with(address, options).unwrap();
    client.set_timeout(PATIENCE);
    client.send(Request::Login { map: 0, name: name.into(), password: None }).unwrap();
    assert_matches!(client.recv().unwrap(), Reply::Welcome { map: 0, .. });
    client
}

fn hear(client: &mut Client) -> Vec<u8> {
    let Reply::Said { text: Rest(text), .. } = client.recv().unwrap() else { panic!("expected only talk") };
    text.to_vec()
}

/// Some of them need fragments.
fn lines() -> impl Iterator<Item = Vec<u8>> {
    (0..40u8).map(|number| vec![number; if number % 10 == 9 { 9000 } else { 8 }])
}

#[test]
fn every_form_of_address_reaches_the_same_map() {
    let (server, enet) = demo(&[]);
    let tcp = server.address();
    let forms = [tcp.to_string(), format!("TCP://{tcp}"), enet.replace("enet", "ENet"), format!("{enet}/")];
    let mut clients = [0, 1, 2, 3].map(|n| join(&forms[n], &format!("form{n}"), &Options::default()));
    clients[2].send(Request::Say(Rest(b"hi"))).unwrap();
    assert_eq!(clients.each_mut().map(hear), [b"hi"; 4]);
    Client::connect(("127.0.0.1", tcp.port())).unwrap();
    Client::connect((tcp.ip(), tcp.port())).unwrap();
}

#[test]
fn enet_works_over_ipv6_with_checksums() {
    let (server, address) = demo(&["enet.listen=[::1]:0"]);
    join(&address, "careful", &Options { checksum: true, ..Options::default() }).close().unwrap();
    assert!(server.stats().enet.dropped.keys().all(|&fault| fault == "stranger"));
}

#[test]
fn a_bad_address_or_option_is_refused_with_its_cause() {
    let (server, enet) = demo(&[]);
    let (tcp, plain) = (server.address().to_string(), Options::plain);
    let impairment = Impairment { loss_percent: f64::NAN, ..Impairment::default() };
    for (address, options, cause) in [
        (&*format!("udp://{tcp}"), plain(), "the scheme is unknown"),
        ("enet://127.0.0.1", plain(), "expected HOST:PORT"),
        ("", plain(), "wss://, enet://"),
        (&tcp, lossy(), "need an enet:// address"),
        (&tcp, Options { checksum: true, ..plain() }, "checksum"),
        (&enet, Options { impairment, ..plain() }, "from 0 to 100"),
    ] {
        let Err(Error::Invalid(error)) = Client::connect_with(address, &options) else { panic!("{cause}") };
        assert_mentions(&error, &[cause]);
    }
}

#[test]
fn a_refused_port_fails_without_waiting_for_a_timeout() {
    // A port that is ours, and refuses everyone but itself.
    let holder = UdpSocket::bind("127.0.0.1:0").unwrap();
    holder.connect(holder.local_addr().unwrap()).unwrap();
    let address = format!("enet://{}", holder.local_addr().unwrap());
    let Err(Error::Connect(error)) = Client::connect(&address) else { panic!("expected a refusal") };
    assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
    assert_mentions(&error.to_string(), &[&address, "`--enet`"]);
}

#[test]
fn a_port_that_never_answers_times_out() {
    let mute = UdpSocket::bind("127.0.0.1:0").unwrap();
    let options = Options { silence_max: Duration::from_millis(50), ..Options::default() };
    let outcome = Client::connect_with(format!("enet://{}", mute.local_addr().unwrap()), &options);
    assert_matches!(outcome, Err(Error::Connect(error)) if error.kind() == ErrorKind::TimedOut);
}

#[test]
fn reliable_messages_come_back_whole_and_in_order_through_loss() {
    let (server, address) = demo(&[]);
    let mut client = join(&address, "talker", &lossy());
    lines().for_each(|line| client.send(Request::Say(Rest(&line))).unwrap());
    lines().for_each(|line| assert!(hear(&mut client) == line));
    server.await_stats("a resend", |stats| stats.enet.packets.resent > 0);
}

#[test]
fn a_messages_delivery_decides_whether_it_can_be_lost() {
    let (_server, address) = demo(&[]);
    let mut listener = join(&address, "listener", &Options::default());
    let mut talker = join(&address, "talker", &lossy());
    let kinds = [Delivery::RELIABLE.in_lane(Lane(1)), Delivery::DROPPABLE, Delivery::UNSEQUENCED];
    for (number, kind) in (0..100u8).flat_map(|number| [0, 1, 2].map(|kind| (number, kind))) {
        talker.send(Request::Say(Rest(&[kind, number])).with_delivery(kinds[usize::from(kind)])).unwrap();
    }
    talker.flush().unwrap();
    talker.send(Request::Say(Rest(b"end"))).and_then(|()| talker.flush()).unwrap();
    let heard: Vec<_> = std::iter::repeat_with(|| hear(&mut listener)).take_while(|line| line != b"end").collect();
    let [reliable, droppable, unsequenced] =
        [0, 1, 2].map(|kind| heard.iter().filter(|line| line[0] == kind).map(|line| line[1]).collect::<Vec<_>>());
    assert!(reliable.into_iter().eq(0..100));
    assert!((1..100).contains(&droppable.len()) && droppable.is_sorted(), "{droppable:?}");
    assert!((1..100).contains(&unsequenced.len()) && !unsequenced.is_sorted(), "{unsequenced:?}");
}

#[test]
fn closing_delivers_what_was_sent_and_dropping_frees_the_seat() {
    // Only a disconnect can empty this shard in time.
    let (server, enet) = demo(&["enet.timeout=5min"]);
    let mut listener = join(&server.address().to_string(), "listener", &Options::default());
    for (name, address, options) in [("a", &enet, lossy()), ("b", &server.address().to_string(), Options::default())] {
        let mut talker = join(address, name, &options);
        lines().for_each(|line| talker.send(Request::Say(Rest(&line))).unwrap());
        talker.close().unwrap();
        lines().for_each(|line| assert!(hear(&mut listener) == line));
    }
    drop((listener, join(&enet, "dropped", &lossy())));
    server.await_empty();
    server.assert_closed(&[]);
}

#[test]
fn last_words_come_before_the_close() {
    let (_server, address) = demo(&[]);
    let mut client = Client::connect(address).unwrap();
    client.send(Request::Login { map: 77, name: "lost".into(), password: None }).unwrap();
    assert_matches!(client.recv().unwrap(), Reply::Refused(_));
    assert_matches!(client.recv::<Rest>(), Err(Error::Ended { .. }));
    assert_matches!(client.send(Rest(b"anyone?")), Err(Error::Ended { .. }));
}

#[test]
fn a_plain_client_that_is_not_called_is_closed_and_finds_out() {
    let (server, address) = demo(&["enet.timeout=2s"]);
    let mut client = join(&address, "asleep", &Options::plain());
    server.await_empty();
    assert_matches!(client.recv::<Rest>(), Err(Error::Closed));
}

#[test]
fn a_client_that_only_sends_holds_the_server_back_and_loses_nothing() {
    let (_server, address) = demo(&[]);
    let mut client = join(&address, "deaf", &Options::default());
    // Twice what the client keeps unread.
    (0..40).for_each(|number| client.send(Request::Say(Rest(&[number; 50_000]))).unwrap());
    (0..40).for_each(|number| assert!(hear(&mut client) == [number; 50_000]));
}
