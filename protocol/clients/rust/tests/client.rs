//! The blocking client against a plain socket.

use std::assert_matches;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use mapbound_client::protocol::Rest;
use mapbound_client::{Client, Error, Options};

fn pair() -> (Client, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Client::connect_with(listener.local_addr().unwrap(), &Options::plain()).unwrap();
    let (server, _) = listener.accept().unwrap();
    server.set_nodelay(true).unwrap();
    server.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    (client, server)
}

fn read<const N: usize>(server: &mut TcpStream) -> [u8; N] {
    let mut bytes = [0; N];
    server.read_exact(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_message_is_sent_as_one_frame() {
    let (mut client, mut server) = pair();
    client.send((7_i16, Rest(b"hi"))).unwrap();
    assert_eq!(&read(&mut server), b"\0\0\0\x04\0\x07hi");
}

#[test]
fn polling_yields_nothing_until_the_frame_is_whole() {
    let (mut client, mut server) = pair();
    for byte in b"\0\0\0\x03ab" {
        server.write_all(&[*byte]).unwrap();
        assert_eq!(client.try_recv::<Rest>().unwrap(), None);
    }
    server.write_all(b"c\0\0\0\x01d").unwrap();
    assert_eq!(client.recv::<Rest>().unwrap(), Rest(b"abc"));
    assert_eq!(client.try_recv::<Rest>().unwrap(), Some(Rest(b"d")));
}

#[test]
fn last_words_come_before_the_close() {
    let (mut client, mut server) = pair();
    server.write_all(b"\0\0\0\x03bye").unwrap();
    drop(server);
    while client.send(Rest(b"anyone?")).is_ok() {}
    assert_eq!(client.recv::<Rest>().unwrap(), Rest(b"bye"));
    assert_matches!(client.recv::<Rest>(), Err(Error::Closed));
    assert_matches!(client.try_recv::<Rest>(), Err(Error::Closed));
}

#[test]
fn a_timeout_in_mid_frame_loses_nothing() {
    let (mut client, mut server) = pair();
    client.set_timeout(Duration::from_millis(20));
    server.write_all(b"\0\0\0\x02a").unwrap();
    assert_matches!(client.recv::<Rest>(), Err(Error::TimedOut(_)));
    client.set_timeout(Duration::MAX);
    server.write_all(b"b").unwrap();
    assert_eq!(client.recv::<Rest>().unwrap(), Rest(b"ab"));
}

#[test]
fn a_malformed_message_is_skipped_but_a_malformed_frame_is_final() {
    let (mut client, mut server) = pair();
    server.write_all(b"\0\0\0\x01x\0\0\0\x04\0\0\0\x09HTTP/1.1 400").unwrap();
    assert_matches!(client.recv::<i32>(), Err(Error::Malformed(_)));
    assert_eq!(client.recv::<i32>().unwrap(), 9);
    for _ in 0..2 {
        assert_matches!(client.recv::<Rest>(), Err(Error::BadFrame(_)));
    }
}

#[test]
fn a_silent_client_sends_keep_alives_whether_it_waits_or_polls() {
    let (mut client, mut server) = pair();
    client.set_keep_alive(Duration::from_millis(5));
    let server = thread::spawn(move || {
        for _ in 0..2 {
            assert_eq!(read(&mut server), [0; 40]);
            server.write_all(b"\0\0\0\x01!").unwrap();
        }
        server
    });
    assert_eq!(client.recv::<Rest>().unwrap(), Rest(b"!"));
    while client.try_recv::<Rest>().unwrap().is_none() {
        thread::yield_now();
    }
    server.join().unwrap();
}

#[test]
fn a_send_that_times_out_is_finished_later_without_tearing_the_stream() {
    let (mut client, mut server) = pair();
    client.set_timeout(Duration::from_millis(20));
    let mut sent = 1_u32;
    while client.send(Rest(&[sent as u8; 60_000])).is_ok() {
        sent += 1;
    }
    let server = thread::spawn(move || {
        for number in 1..=sent {
            assert_eq!(u32::from_be_bytes(read(&mut server)), 60_000);
            assert!(read(&mut server) == [number as u8; 60_000]);
        }
        server.write_all(b"\0\0\0\x02ok").unwrap();
    });
    client.set_timeout(Duration::from_secs(30));
    assert_eq!(client.recv::<Rest>().unwrap(), Rest(b"ok"));
    server.join().unwrap();
}

#[test]
fn a_refused_connection_names_the_address() {
    // The client's end of a live connection: a port that is ours, and on which nothing listens.
    let (_client, server) = pair();
    let address = server.peer_addr().unwrap();
    let error = Client::connect(address).unwrap_err();
    assert!(matches!(error, Error::Connect(_)) && error.to_string().contains(&address.to_string()), "{error}");
}
