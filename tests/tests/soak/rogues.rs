//! Players that drop, stall, flood and send garbage, on the maps where the bots play.

use crate::client::{FIN, UPGRADE, ws_frame};
use crate::paths::Way;
use crate::prelude::*;
use crate::stage::{COMMONS, TRANSPORTS};
use crate::store::PASSWORD;
use crate::wire::Wire;
use crate::{enet, streams};
use mapbound::protocol::enet::{Datagrams, Peer, Settings};
use mapbound_tests::soak::spell;
use std::assert_matches;
use std::io::Write;
use std::net::UdpSocket;

const FAILED_HANDSHAKES: &str = "failed_handshakes_total";
/// The default of `limits.input_messages_per_sec`.
const BUDGET: u32 = 500;

pub const ACTS: &[Act] = &[
    Act { name: "drop", places: TRANSPORTS, pause_millis: 350, variants: 6, play: drop_out },
    Act { name: "vanish", places: TRANSPORTS, pause_millis: 2500, variants: 1, play: vanish },
    Act { name: "half handshake", places: TRANSPORTS, pause_millis: 2500, variants: 1, play: stall_in_handshake },
    Act { name: "no login", places: TRANSPORTS, pause_millis: 2500, variants: 1, play: never_log_in },
    Act { name: "half frame", places: TRANSPORTS, pause_millis: 2500, variants: 1, play: stall_in_frame },
    Act { name: "never read", places: TRANSPORTS, pause_millis: 6000, variants: 1, play: never_read },
    Act { name: "flood", places: TRANSPORTS, pause_millis: 7500, variants: 2, play: flood },
    Act { name: "garbage", places: TRANSPORTS, pause_millis: 1000, variants: 5, play: garbage },
];

/// Sends an ENet CONNECT, and never answers the answer.
fn knock_on_enet(turn: &mut Turn) {
    let (mut peer, mut out) =
        (Peer::connect(Settings::default(), turn.rng.u32(..), Duration::ZERO), Datagrams::default());
    peer.flush(Duration::ZERO, &mut out, (), |_| {});
    let socket = throw(turn, out.iter().next().expect("a CONNECT").1);
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.recv(&mut [0; 1500]).expect("an answer to a CONNECT");
}

/// Sends a datagram to the ENet port, from a new socket.
fn throw(turn: &Turn, datagram: &[u8]) -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.send_to(datagram, turn.stage.address("enet")).unwrap();
    socket
}

/// Sends a part of the first thing that the shard waits for. On `wss` that is TLS's or the upgrade, by chance.
fn begin_handshake(turn: &mut Turn) -> Client {
    let mut client = streams::open(turn.stage.address(turn.place), None);
    let whole = match turn.place {
        "tcp" => frame(login(0, "never whole")),
        "ws" => UPGRADE.into(),
        "wss" if turn.rng.bool() => {
            client = streams::secure(&turn.stage.certificate, "wss", client);
            UPGRADE.into()
        }
        _ => b"\x16\x03\x01\x02\x00\x01\x00\x01\xFC\x03\x03".into(),
    };
    client.write_raw(&whole[..turn.rng.usize(1..whole.len())]);
    client
}

/// Goes at one stage or another, without waiting for its answers.
fn drop_out(turn: &mut Turn) {
    let [here, there] = COMMONS;
    let mut wire = match turn.variant {
        0 if turn.place == "enet" => return knock_on_enet(turn),
        0 => Wire::Stream(begin_handshake(turn)),
        1..=3 => turn.dial(),
        _ => turn.mingle().0,
    };
    match turn.variant {
        0 | 1 => {}
        2 => wire.send(login(here, &turn.name())),
        3 => {
            let [name, to] = [turn.lane, turn.rng.usize(..TRANSPORTS.len())].map(|it| format!("member-{it}").into());
            let login = Request::Login { map: here, name, password: Some(PASSWORD.into()) };
            wire.send_all([login, Request::Give { to, amount: 1 }, Request::Purse]);
        }
        4 => wire.send_all([there, 0, here].map(|map| Request::Travel { map })),
        _ => wire.send_all([Request::Travel { map: 100_001 }, Request::Look { block: [0, 0] }]),
    }
    std::thread::sleep(Duration::from_millis(turn.rng.u64(..3) * turn.rng.u64(..150)));
    if turn.rng.bool() {
        wire.abort();
    }
}

/// Loses its link for good. On a stream it has asked for a grace to resume in.
fn vanish(turn: &mut Turn) {
    let (mut wire, name) = (turn.dial(), turn.name());
    if let Wire::Stream(client) = &mut wire {
        client.hello();
    }
    let wire = wire.enter(COMMONS[0], &name);
    wire.freeze();
    if turn.place != "enet" {
        wire.abort();
    }
    turn.stage.await_gone(&name);
}

fn stall_in_handshake(turn: &mut Turn) {
    match turn.place {
        "enet" => knock_on_enet(turn),
        "tcp" => {
            let wire = Wire::Stream(begin_handshake(turn));
            turn.expect_close(wire, Reason::LoginTimeout);
        }
        _ => expect_dismissal(begin_handshake(turn), turn),
    }
}

fn expect_dismissal(client: Client, turn: &Turn) {
    turn.owe(FAILED_HANDSHAKES);
    crate::side_ports::expect_end(&client.socket);
}

fn never_log_in(turn: &mut Turn) {
    turn.expect_close(turn.dial(), Reason::LoginTimeout);
}

fn stall_in_frame(turn: &mut Turn) {
    if turn.place == "enet" {
        return stall_between_fragments(turn);
    }
    let (Wire::Stream(mut client), _) = turn.mingle() else { unreachable!() };
    let whole = frame(Request::Say(Rest(&[0; 20_000])));
    let whole = if turn.place.starts_with("ws") { ws_frame(FIN | crate::client::BINARY, &whole) } else { whole };
    client.write_raw(&whole[..turn.rng.usize(1..whole.len())]);
    turn.expect_close(Wire::Stream(client), Reason::Idle);
}

fn stall_between_fragments(turn: &mut Turn) {
    let (name, mut fragments) = (turn.name(), 0);
    let path = Box::new(move |now, way, datagram: &[u8]| {
        fragments += usize::from(way == Way::Up && datagram.len() > 1000);
        if fragments > 1 { vec![] } else { vec![now] }
    });
    let mut client =
        enet::Client::connect(turn.stage.address("enet"), Settings::default(), path).enter(COMMONS[0], &name);
    client.say(&[0; 20_000]);
    client.freeze(true);
    turn.stage.await_gone(&name);
}

fn never_read(turn: &mut Turn) {
    let (mut wire, name) = turn.mingle();
    wire.say(spell::DRENCH);
    wire.freeze();
    turn.owe_close("slow_reader");
    turn.stage.await_gone(&name);
}

/// Sends more than its budget at once. Either it goes with its inbox full, or it is slowed and loses nothing.
fn flood(turn: &mut Turn) {
    let (mut wire, name) = turn.mingle();
    if turn.variant == 0 {
        let text = [0; 4000];
        (0..10)
            .for_each(|_| wire.send_all((0..12).map(|_| Request::Whisper { to: "nobody".into(), text: Rest(&text) })));
        wire.abort();
        return turn.stage.await_gone(&name);
    }
    let (lines, started): (Vec<_>, _) = ((0..2 * BUDGET).map(|number| line(number, 8)).collect(), Instant::now());
    wire.send_all(lines.iter().map(|text| Request::Whisper { to: name.as_str().into(), text: Rest(text) }));
    for text in lines {
        assert_eq!(wire.hear_past_talk(), Heard::Whispered(name.clone(), text));
    }
    assert!(started.elapsed() > Duration::from_millis(800), "a flood was not slowed");
}

fn garbage(turn: &mut Turn) {
    match (turn.variant, turn.place) {
        (0, "enet") => {
            let noise = turn.noise(1500..2000);
            throw(turn, &noise);
            turn.owe("enet_dropped_datagrams_total{reason=\"oversized\"}");
        }
        (0, _) => garbage_for_a_handshake(turn),
        (1, _) => garbage_below_the_messages(turn),
        (2, _) => {
            let (mut wire, _) = turn.mingle();
            match &mut wire {
                Wire::Stream(client) => client.write(&turn.rng.u32(65_537..).to_be_bytes()),
                Wire::Enet(client) => client.say(&[0; 65_536]),
            }
            turn.expect_close(wire, Reason::BadFrame);
        }
        (stage, _) => {
            let mut wire = if stage == 3 { turn.dial() } else { turn.mingle().0 };
            wire.send((turn.rng.u16(1000..), Rest(&turn.noise(0..2000))));
            turn.owe_close("bad_message");
            let last = wire.hear_past_talk();
            assert_matches!(&last, Heard::Refused(why) if why.contains("cannot be read"));
            assert_eq!(wire.hear(), Heard::End);
        }
    }
}

/// Its first byte begins no frame, TLS record or request.
fn garbage_for_a_handshake(turn: &mut Turn) {
    let mut client = streams::open(turn.stage.address(turn.place), None);
    client.write_raw(&[&[0x7F][..], &turn.noise(8..2000), b"\r\n\r\n"].concat());
    match turn.place {
        "tcp" => turn.expect_close(Wire::Stream(client), Reason::BadFrame),
        _ => expect_dismissal(client, turn),
    }
}

/// A player breaks the rules of its transport. That ends a stream, but a datagram is only dropped.
fn garbage_below_the_messages(turn: &mut Turn) {
    let ((mut wire, name), noise) = (turn.mingle(), turn.noise(100..1000));
    match (&mut wire, turn.place) {
        (Wire::Enet(client), _) => {
            client.forge(|datagram| datagram.extend([&[0x0F][..], &noise].concat()));
            turn.owe("enet_dropped_datagrams_total{reason=\"malformed\"}");
            wire.send(Request::Purse);
            return assert_eq!(wire.hear_past_talk(), Heard::Gold(0));
        }
        (Wire::Stream(client), "tls") => {
            client.socket.write_all(&[&[23, 3, 3, 0, 100][..], &noise].concat()).unwrap();
            return turn.stage.await_gone(&name);
        }
        (Wire::Stream(client), "tcp") => client.write(&Control::Bye.frame()),
        (Wire::Stream(client), _) => client.write_raw(&ws_frame(FIN | 7, &noise)),
    }
    turn.expect_close(wire, Reason::BadFrame);
}
