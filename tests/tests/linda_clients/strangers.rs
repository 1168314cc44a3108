//! The clients against a scripted peer that stalls, or is no tuple server at all.

use crate::support::frame;
use crate::*;
use mapbound::protocol::linda::{Op, Packet};
use std::assert_matches;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

const BRIEF: Duration = Duration::from_secs(1);

fn packet(id: u16, seq: u32, op: Op) -> Vec<u8> {
    frame(Packet { id, seq, op })
}

/// Connects to a peer that answers the client's first packet with `greeting`.
fn meet<C>(connect: fn(&str, Options) -> Result<C, Error>, greeting: &[u8]) -> (Result<C, Error>, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::scope(|scope| {
        let peer = scope.spawn(|| {
            let (mut peer, _) = listener.accept().unwrap();
            peer.read_exact(&mut [0; 16]).and_then(|()| peer.write_all(greeting)).map(|()| peer).unwrap()
        });
        (connect(&address, Options { patience: BRIEF, ..Options::default() }), peer.join().unwrap())
    })
}

fn befriend<C>(connect: fn(&str, Options) -> Result<C, Error>) -> (C, TcpStream) {
    let (client, peer) = meet(connect, &packet(0, 1, Op::Nothing));
    (client.unwrap(), peer)
}

#[test]
fn a_peer_that_is_no_tuple_server_fails_the_connect() {
    assert_fails(meet(Client::connect, b"HTTP/1.1 400").0, &["does not speak Linda"]);
    assert_fails(meet(Client::connect, b"").0, &["no answer in"]);
    let space = Space::start(&[]);
    let game_port = space.server.0.addresses()[0].to_string();
    assert_fails(Client::connect(&game_port, Options::default()), &[&game_port, "`--linda`"]);
}

#[test]
fn an_answer_that_makes_no_sense_ends_the_connection() {
    for bytes in [packet(1, 9, Op::Tuple(b"")), packet(1, 9, Op::Error("")), packet(1, 1, Op::Cancel), frame(7_u8)] {
        let (mut client, mut peer) = befriend(Client::connect);
        let ticket = client.take(1).unwrap();
        peer.write_all(&bytes).unwrap();
        next_failure(&mut client);
        assert_fails(client.reply(ticket).unwrap(), &["has ended", "does not speak Linda"]);
    }
}

#[test]
fn refusals_and_the_reason_for_a_close_are_both_reported() {
    let (mut client, mut peer) = befriend(Client::connect);
    client.out(5, b"").unwrap();
    peer.write_all(&[packet(5, 1, Op::Error("full")), packet(0, 0, Op::Error("bye"))].concat()).unwrap();
    assert_matches!(next_failure(&mut client), Error::OutsRefused(_));
    assert_eq!(next_failure(&mut client), Error::Closed("bye".into()));
}

#[test]
fn a_sync_never_blocks_on_a_peer_that_does_not_read() {
    let (mut client, _peer) = befriend(Client::connect);
    let bytes = vec![0; 1_000_000];
    let full = (0..100).find_map(|_| client.sync().and_then(|()| client.out(1, &bytes)).err());
    assert_matches!(full, Some(Error::QueueFull(unsent)) if unsent <= 4 << 20);
    client.sync().unwrap();
}

#[test]
fn a_tuple_that_comes_after_the_client_gave_up_goes_to_the_next_take() {
    let (mut client, mut peer) = befriend(BlockingClient::connect);
    assert_eq!(client.take(1, NOW), Err(Error::Unresponsive(BRIEF)));
    assert_eq!(client.out(2, b""), Err(Error::Unresponsive(BRIEF)));
    let late = [packet(1, 1, Op::Tuple(b"late")), packet(2, 2, Op::Error("full")), packet(0, 3, Op::Nothing)];
    peer.write_all(&late.concat()).unwrap();
    assert_eq!(client.take(1, NOW), tuple("late"));
}
