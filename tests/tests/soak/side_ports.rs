//! Good and bad clients of the Linda and admin ports.

use crate::prelude::*;
use mapbound::protocol::linda::{Op, Packet, Put, Verb};
use std::assert_matches;
use std::io::{ErrorKind, Write};
use std::net::TcpStream;

const WORK_ID: u16 = 2;
const UNUSED_ID: u16 = 3;
const TORRENT_ID: u16 = 4;
const TUPLES: u32 = 40;

pub const ACTS: &[Act] = &[
    Act { name: "tuples", places: &["linda"], pause_millis: 250, variants: 1, play: pass_tuples },
    Act { name: "abuse", places: &["linda"], pause_millis: 500, variants: 4, play: abuse_linda },
    Act { name: "abuse", places: &["http"], pause_millis: 500, variants: 3, play: abuse_admin },
];

/// A taker and a watcher each get all of a writer's tuples, once and in order.
fn pass_tuples(turn: &mut Turn) {
    let (mut writer, mut taker) = (turn.stage.linda(), turn.stage.linda());
    let mut watcher = Peer::connect(turn.stage.address("linda"));
    watcher.send(Packet { id: WORK_ID, seq: 1, op: Op::Watch });
    sync(&mut watcher);
    let tuples: Vec<_> = (0..TUPLES).map(|number| line(number, turn.rng.usize(4..2000))).collect();
    tuples.iter().for_each(|tuple| writer.out(WORK_ID, tuple).unwrap());
    for tuple in &tuples {
        assert!(taker.take(WORK_ID, Some(PATIENCE)).unwrap().as_ref() == Some(tuple), "the taker missed a tuple");
        assert!(Packet::parse(&watcher.body().unwrap()).unwrap().op == Op::Tuple(tuple), "the watcher missed a tuple");
    }
    assert_eq!(taker.take(WORK_ID, Some(Duration::ZERO)).unwrap(), None);
    turn.count("tuples", TUPLES.into());
}

/// Waits until all that `peer` has sent is handled. It must be owed no other answer.
#[track_caller]
fn sync(peer: &mut Peer) {
    peer.send(Packet { id: 0, seq: 0, op: Op::Sync });
    assert_eq!(Packet::parse(&peer.body().unwrap()).unwrap().op, Op::Nothing);
}

fn abuse_linda(turn: &mut Turn) {
    let mut peer = Peer::narrow(turn.stage.address("linda"));
    match turn.variant {
        0 => {
            (1..50).for_each(|seq| peer.send(Packet { id: UNUSED_ID, seq, op: Op::Ask(Verb::Take, None) }));
            sync(&mut peer);
            peer.write(&[0, 0, 0, 50, b'o']);
            peer.abort();
        }
        1 => {
            peer.send((b'?', Rest(&turn.noise(0..2000))));
            assert_matches!(Packet::parse(&peer.body().unwrap()).unwrap().op, Op::Error(_));
            sync(&mut peer);
        }
        2 => {
            peer.write(&turn.rng.u32(2 << 20..1 << 31).to_be_bytes());
            turn.owe_close("bad_frame");
            expect_end(peer.socket());
        }
        _ => drown(turn, peer),
    }
}

/// `watcher` does not read, while another client writes twice the backlog that it is allowed.
fn drown(turn: &Turn, mut watcher: Peer) {
    watcher.send(Packet { id: TORRENT_ID, seq: 1, op: Op::Watch });
    sync(&mut watcher);
    let mut writer = turn.stage.linda();
    let put = Put { replace: true, lifetime: Some(Duration::from_millis(100)) };
    (0..32).for_each(|_| writer.out_with(TORRENT_ID, &[0; 32 << 10], put).unwrap());
    turn.owe_close("slow_reader");
    expect_end(watcher.socket());
}

fn abuse_admin(turn: &mut Turn) {
    let mut socket = turn.stage.admin().connect();
    match turn.variant {
        0 => return socket.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap(),
        1 => socket.write_all(b"GET /metrics HT").unwrap(),
        _ => socket.write_all(&[&[0x7F][..], &turn.noise(0..2000)].concat()).unwrap(),
    }
    expect_end(&socket);
}

/// Reads until the shard closes, with or without a reset.
#[track_caller]
pub fn expect_end(mut socket: &TcpStream) {
    let ending = std::io::copy(&mut socket, &mut std::io::sink()).map_err(|error| error.kind());
    assert_matches!(ending, Ok(_) | Err(ErrorKind::ConnectionReset), "the shard did not close: {ending:?}");
}
