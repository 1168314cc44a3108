//! The bytes that clients written apart from this project rely on, over real sockets.

use crate::support::{Peer, Server, Talker};
use crate::wire::*;

fn pair() -> (Peer, Peer, Server) {
    let server = server(&[]);
    (dial(&server), dial(&server), server)
}

#[test]
fn a_packet_is_a_big_endian_header_and_its_data() {
    let (mut ann, _, _server) = pair();
    ann.write(b"\0\0\0\x0Fo\x01\x02\0\0\0\x01\0\0\0\x03\0a\0\xFF");
    ann.write(b"\0\0\0\x0Cr\x01\x02\x0A\x0B\x0C\x0D\0\0\0\0\0");
    assert_eq!(ann.body().unwrap(), b"a\x01\x02\x0A\x0B\x0C\x0D\0\0\0\x03\0a\0\xFF");
    ann.write(b"\0\0\0\x0Ci\x01\x02\xFF\xFF\xFF\xFF\0\0\0\0\0");
    assert_eq!(ann.body().unwrap(), b"a\x01\x02\xFF\xFF\xFF\xFF\0\0\0\x03\0a\0\xFF");
    ann.write(b"\0\0\0\x0Cw\xFF\xFE\0\0\0\x07\0\0\0\0\0");
    ann.write(b"\0\0\0\x0Co\xFF\xFE\0\0\0\x08\0\0\0\0\0");
    assert_eq!(ann.body().unwrap(), b"a\xFF\xFE\0\0\0\x07\0\0\0\0\0");
    ann.sync();
}

#[test]
fn in_takes_the_oldest_and_rd_leaves_it() {
    let (mut ann, mut bob, _server) = pair();
    ann.store(1, ["first", "second"]);
    ann.store(2, ["other"]);
    for (seq, (mode, tuple)) in (0..).zip([('r', "first"), ('r', "first"), ('i', "first"), ('i', "second")]) {
        bob.put(packet(mode, 1, seq, ""));
        bob.expect(packet('a', 1, seq, tuple));
    }
    assert_eq!((bob.take_all(1), bob.take_all(2)), (vec![], vec!["other".into()]));
}

#[test]
fn wait_rd_ignores_what_is_stored_and_leaves_what_it_reads() {
    let (mut ann, mut bob, _server) = pair();
    ann.store(1, ["old"]);
    bob.put(packet('w', 1, 5, ""));
    bob.sync();
    ann.store(1, ["new", "newer"]);
    bob.expect(packet('a', 1, 5, "new"));
    assert_eq!(bob.take_all(1), ["old", "new", "newer"]);
}

#[test]
fn one_out_answers_every_reader_and_the_oldest_taker() {
    let (mut ann, _, server) = pair();
    let mut waiters = ['i', 'r', 'i', 'w', 'r'].map(|mode| {
        let mut waiter = dial(&server);
        waiter.put(packet(mode, 1, 9, ""));
        waiter.sync();
        waiter
    });
    ann.store(1, ["first", "second"]);
    for (waiter, tuple) in waiters.iter_mut().zip(["first", "first", "second", "first", "first"]) {
        waiter.expect(packet('a', 1, 9, tuple));
        waiter.sync();
    }
    assert_eq!((server.stats().tuples, server.stats().tuple_waiters), (0, 0));
}

#[test]
fn a_waiting_request_does_not_hold_up_later_ones() {
    let (mut ann, _, _server) = pair();
    let requests = [packet('i', 1, 1, ""), packet('i', 2, 2, ""), packet('o', 2, 3, "b"), packet('o', 1, 4, "a")];
    ann.write(&requests.map(|request| request.frame()).concat());
    ann.expect(packet('a', 2, 2, "b"));
    ann.expect(packet('a', 1, 1, "a"));
}

#[test]
fn a_failure_is_an_e_that_leaves_the_connection_open() {
    let (mut ann, _, _server) = pair();
    for (seq, mode, data) in [(1, 'o', "x"), (2, 'r', ""), (3, 'w', "")] {
        ann.put(packet(mode, 65_535, seq, data));
        ann.expect_error(65_535, seq, "0 to 65534");
    }
    ann.store(1, ["still here"]);
    assert_eq!(ann.take_all(1), ["still here"]);
}

#[test]
fn id_65535_gives_each_client_a_number_of_its_own() {
    let (mut ann, mut bob, server) = pair();
    let number = |peer: &mut Peer, expected| {
        peer.put(packet('i', 65_535, 4, ""));
        peer.expect(packet('a', 65_535, 4, expected));
    };
    number(&mut ann, "1");
    number(&mut bob, "2");
    number(&mut ann, "1");
    ann.finish();
    assert_eq!(ann.rest(), []);
    number(&mut dial(&server), "3");
}

#[test]
fn a_frame_may_hold_1_mib_and_no_more() {
    let (mut ann, mut bob, _server) = pair();
    let largest: Vec<_> = (0..(1 << 20) - 12).map(|at| (at % 251) as u8).collect();
    ann.store(1, [&largest]);
    ann.write(&((1u32 << 20) + 1).to_be_bytes());
    ann.expect_last_words("too long");
    bob.put(packet('i', 1, 1, ""));
    bob.expect(packet('a', 1, 1, largest));
}

#[test]
fn keep_alives_and_frames_in_pieces_are_understood() {
    let (mut ann, mut bob, _server) = pair();
    for byte in [vec![0; 4], packet('o', 1, 1, "slow").frame(), vec![0; 4], packet('i', 1, 2, "").frame()].concat() {
        ann.write(&[byte]);
        bob.sync();
    }
    ann.expect(packet('a', 1, 2, "slow"));
}

#[test]
fn a_secret_is_the_first_frame() {
    let server = server(&["linda.secret=sesame"]);
    let mut ann = dial(&server);
    ann.write(b"\0\0\0\x12k\0\0\0\0\0\0\0\0\0\x06\0sesame\0\0\0\x0Ci\xFF\xFF\0\0\0\x01\0\0\0\0\0");
    assert_eq!(ann.body().unwrap(), b"a\xFF\xFF\0\0\0\x01\0\0\0\x01\x001");
}
