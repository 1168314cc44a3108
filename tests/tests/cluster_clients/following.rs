//! The blocking client.

use crate::certificate::Certificate;
use crate::pair::Pair;
use crate::site::{SCHEMES, hear, join};
use mapbound::client::{Client, Error, Impairment, Mirror, Options, Scheme};
use mapbound::protocol::Rest;
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;

const MOVES: u32 = 6;
/// Together they pass the size at which a shard acknowledges.
const LINES: u32 = 100;
const FIELD: i32 = 100_000;

fn line(number: u32) -> Vec<u8> {
    number.to_be_bytes().repeat(30)
}

fn say(client: &mut Client, number: u32) {
    client.send(Request::Say(Rest(&line(number)))).unwrap();
}

#[track_caller]
fn expect_welcome(client: &mut Client, to: i32) {
    let reply = client.recv().unwrap();
    assert_matches!(reply, Reply::Welcome { map, .. } if map == to);
}

/// Sends all its moves and lines before it reads any answer, and then a line for each that it hears.
fn shuttle(pair: &Pair, mut client: Client) {
    let (scheme, maps) = (client.address().scheme(), || (0..MOVES).zip([2, 0].into_iter().cycle()));
    for (leg, map) in maps() {
        client.send(Request::Travel { map }).unwrap();
        (leg * LINES..(leg + 1) * LINES).for_each(|number| say(&mut client, number));
    }
    for (leg, map) in maps() {
        expect_welcome(&mut client, map);
        assert_eq!(client.moves(), u64::from(leg) + 1, "{scheme:?}");
        for number in leg * LINES..(leg + 1) * LINES {
            assert_eq!(hear(&mut client), line(number), "{scheme:?}");
            say(&mut client, MOVES * LINES + number);
        }
    }
    (MOVES * LINES..2 * MOVES * LINES).for_each(|number| assert_eq!(hear(&mut client), line(number), "{scheme:?}"));
    assert_eq!((client.address().socket(), client.resumes()), (pair.near.socket(scheme), 0));
    client.close().unwrap();
    pair.near.server.await_empty();
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn messages_right_behind_a_move_arrive_once_and_in_order() {
    for settings in [&[][..], &["resume.enabled=false"]] {
        let pair = Pair::new(settings);
        SCHEMES.into_iter().for_each(|scheme| shuttle(&pair, pair.near.join(scheme, scheme.name())));
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_move_over_enet_outlasts_loss_and_reordering() {
    let impairment = Impairment { loss_percent: 10.0, reorder_percent: 10.0, seed: 1, ..Impairment::default() };
    let pair = Pair::new(&[]);
    shuttle(&pair, join(pair.near.address(Scheme::Enet), &Options { impairment, ..Options::default() }, "Ann"));
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_login_is_followed_to_the_shard_of_its_map() {
    let pair = Pair::new(&[]);
    for scheme in SCHEMES {
        let client = join(pair.far.address(scheme), &pair.near.options(scheme), scheme.name());
        assert_eq!((client.moves(), client.address().socket()), (1, pair.near.socket(scheme)));
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_client_that_closes_on_its_way_delivers_what_it_sent() {
    let pair = Pair::new(&[]);
    let mut listener = pair.near.join(Scheme::Tcp, "listener");
    listener.send(Request::Travel { map: 2 }).unwrap();
    expect_welcome(&mut listener, 2);
    for (number, scheme) in (0..).zip(SCHEMES) {
        let mut client = pair.near.join(scheme, scheme.name());
        client.send(Request::Travel { map: 2 }).unwrap();
        say(&mut client, number);
        client.close().unwrap();
        assert_eq!(hear(&mut listener), line(number), "{scheme:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_new_mirror_shows_the_new_shards_view() {
    let pair = Pair::new(&[]);
    for scheme in [Scheme::Tcp, Scheme::Enet] {
        let mut client = pair.near.join(scheme, scheme.name());
        for (moves, plaza) in [(0, 0), (1, 2)] {
            [plaza, FIELD].into_iter().for_each(|map| client.send(Request::Travel { map }).unwrap());
            let mut mirror = Mirror::default();
            while mirror.own().is_none() {
                let Reply::View(Rest(view)) = client.recv().unwrap() else { continue };
                let view = view.to_vec();
                (client.moves() == moves).then(|| mirror.apply(&view, |_, _| {}).unwrap());
            }
        }
    }
}

#[track_caller]
fn assert_not_moved(mut client: Client, cause: &str) {
    client.send(Request::Travel { map: 2 }).unwrap();
    let error = client.recv::<Reply>().unwrap_err();
    assert!(matches!(error, Error::NotMoved { .. }) && error.to_string().contains(cause), "{error}");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_session_on_tls_does_not_follow_to_cleartext() {
    let pair = Pair::with(Certificate::new(), &[], &["tls.listen=[]"]);
    assert_not_moved(pair.near.join(Scheme::Tls, "Ann"), "it has no tls:// address");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn the_new_shards_certificate_must_name_the_new_host() {
    // A shard advertises its IP address by default.
    let pair = Pair::with(Certificate::for_names(&["localhost"]), &[], &[]);
    let address = format!("tls://localhost:{}", pair.near.socket(Scheme::Tls).port()).parse().unwrap();
    assert_not_moved(join(address, &pair.near.options(Scheme::Tls), "Ann"), "not valid for name \"127.0.0.1\"");
}
