//! WebSocket frames, both ways.

use crate::client::UPGRADE;
use crate::prelude::*;
use crate::site::trickle;

const CONTINUATION: u8 = 0;

fn echo(text: &[u8]) -> Vec<u8> {
    frame(Order::Echo(Rest(text)))
}

#[test]
fn a_tick_is_one_message() {
    let site = Site::lab(&[]);
    for scheme in ["ws", "wss"] {
        let mut client = site.join(scheme, scheme);
        for (lines, bytes) in [(1, 5), (11, 5), (50, 50), (100, 1000)] {
            client.send(Order::Pour(lines, bytes));
            assert_eq!(client.message().unwrap().len(), lines as usize);
        }
    }
}

#[test]
fn a_huge_tick_reaches_a_slow_reader_in_modest_messages_of_whole_frames() {
    let site = Site::lab(&[]);
    for scheme in ["ws", "wss"] {
        let mut client = site.dial_narrow(scheme).enter(scheme);
        client.send(Order::Pour(3000, 1001));
        site.server.await_stats("a backlog", |stats| stats.backlog_bytes > 1 << 20);
        let mut number = 0;
        while number < 3000 {
            let frames = client.message().unwrap();
            assert!(frames.len() < 300, "a message holds {} lines", frames.len());
            for frame in frames {
                assert!(frame.ends_with(&line(number, 1001)), "line {number} is missing");
                number += 1;
            }
        }
        client.send(Order::Pour(2, 400_000));
        client.expect_lines(2, 400_000);
    }
    site.server.await_empty();
}

#[test]
fn frames_may_be_split_at_every_byte() {
    let site = Site::lab(&["maps.default.tick=1ms"]);
    let (short, long) = (echo(b"short"), echo(&line(0, 130)));
    let frames =
        [(BINARY, &short[..3]), (FIN | PONG, b"pong"), (FIN | CONTINUATION, &short[3..]), (FIN | BINARY, &long)];
    let bytes = frames.map(|(first, body)| ws_frame(first, body)).concat();
    for scheme in ["ws", "wss"] {
        let mut client = site.join(scheme, scheme);
        let halves = (1..50).map(|cut| <[_; 2]>::from(bytes.split_at(cut)).to_vec());
        for pieces in halves.chain([bytes.chunks(1).collect()]) {
            trickle(&mut client, pieces);
            client.expect_said(b"short");
            client.expect_lines(1, 130);
        }
    }
}

#[test]
fn a_ping_is_answered_even_between_fragments() {
    let site = Site::lab(&[]);
    let (mut client, bytes) = (site.join("ws", "ann"), echo(b"in pieces"));
    client.write_raw(&ws_frame(BINARY, &[]));
    for (number, byte) in bytes[..bytes.len() - 1].chunks(1).enumerate() {
        let body = vec![7; number * 10 % 126];
        client.write_raw(&[ws_frame(CONTINUATION, byte), ws_frame(FIN | PING, &body)].concat());
        assert_eq!(client.ws_next(), (PONG, body));
    }
    client.write_raw(&ws_frame(FIN | CONTINUATION, b"s"));
    client.expect_said(b"in pieces");
}

#[test]
fn every_size_of_length_works_both_ways() {
    let site = Site::lab(&["limits.input_bytes_per_sec=100000000"]);
    for scheme in ["ws", "wss"] {
        let mut client = site.join(scheme, scheme);
        for bytes in (114..122).chain(4084..4090).chain(65_524..=65_534) {
            client.write(&echo(&line(0, bytes)));
            client.expect_lines(1, bytes);
        }
    }
}

#[test]
fn every_message_may_end_with_an_empty_fragment() {
    let site = Site::lab(&[]);
    let mut client = site.join("ws", "ann");
    let message = |number| [ws_frame(BINARY, &echo(&line(number, 4))), ws_frame(FIN | CONTINUATION, &[])].concat();
    client.write_raw(&(0..400).flat_map(message).collect::<Vec<_>>());
    client.expect_lines(400, 4);
}

#[test]
fn a_breach_of_the_protocol_closes_only_its_sender_with_1002() {
    let site = Site::lab(&["net.flush_interval=60s"]);
    let (mut bystander, good) = (site.join("ws", "bystander"), echo(b"behind"));
    let mut breaches: Vec<_> = [FIN | 1, FIN | CONTINUATION, FIN | 3, FIN | 7, FIN | 11, FIN | 15, PING, CLOSE]
        .into_iter()
        .chain([0x40, 0x20, 0x10].map(|reserved| FIN | reserved | BINARY))
        .map(|first| ws_frame(first, &good))
        .collect();
    breaches.push([&[FIN | BINARY, good.len() as u8], &good[..]].concat());
    breaches.push(ws_frame(FIN | PING, &[0; 126]));
    breaches.push([ws_frame(BINARY, &[]), ws_frame(FIN | BINARY, &good)].concat());
    breaches.push(ws_frame(FIN | PONG, &[]).repeat(2000));
    for (number, breach) in breaches.iter().enumerate() {
        let mut offender = site.join("ws", &format!("offender{number}"));
        offender.write_raw(&[&ws_frame(FIN | BINARY, &echo(b"before"))[..], breach].concat());
        offender.expect_said(b"before");
        offender.expect_farewell(Reason::BadFrame);
        assert_eq!(offender.closed_with, Some((1002, Reason::BadFrame.to_string())));
    }
    bystander.round_trip();
    site.server.assert_closed(&[("bad_frame", breaches.len() as u64)]);
}

/// Closing a socket that has unread input resets it, which destroys what is still on its way.
#[test]
fn the_reason_for_a_breach_reaches_a_client_that_is_still_sending() {
    let site = Site::lab(&["net.flush_interval=60s"]);
    let mut offender = site.dial_narrow("ws").enter("offender");
    offender.write_raw(&[ws_frame(FIN | BINARY, &frame(Order::Pour(20, 1000))), ws_frame(FIN | 1, b"text")].concat());
    site.server.await_stats("the close", |stats| stats.closed.contains_key("bad_frame"));
    for number in 0..20 {
        offender.write(&[0; 100_000]);
        offender.expect_said(&line(number, 1000));
    }
    offender.expect_farewell(Reason::BadFrame);
}

#[test]
fn a_clients_close_is_answered_after_its_messages() {
    let site = Site::lab(&[]);
    for scheme in ["ws", "wss"] {
        let mut client = site.join(scheme, scheme);
        let frames = [(BINARY, echo(b"last")), (CLOSE, 1000_u16.to_be_bytes().into())];
        client.write_raw(&frames.map(|(opcode, body)| ws_frame(FIN | opcode, &body)).concat());
        client.expect_said(b"last");
        assert_eq!((client.hear(), client.closed_with.unwrap().0), (Heard::End, 1000));
        await_events(&site.lab, &format!("Player::on_leave {scheme} disconnected"), 1);
    }
    site.server.await_empty();
}

#[test]
fn the_close_frame_has_a_code_and_as_much_of_the_reason_as_fits() {
    let site = Site::lab(&[]);
    let (mut kicked, mut stopped) = (site.join("ws", "kicked"), site.join("wss", "stopped"));
    kicked.send(Order::Kick("é".repeat(100)));
    assert_eq!(kicked.farewell(), "é".repeat(100));
    assert_eq!(kicked.closed_with, Some((1008, "é".repeat(61))));
    site.server.0.stop().unwrap();
    stopped.expect_talk_then_farewell(Reason::Shutdown);
    assert_eq!(stopped.closed_with, Some((1001, Reason::Shutdown.to_string())));
}

#[test]
fn frames_may_follow_the_upgrade_at_once() {
    let site = Site::lab(&[]);
    // Within the request's own read, beyond it, and beyond a TLS record.
    for (scheme, bytes) in ["ws", "wss"].into_iter().flat_map(|it| [(it, 5), (it, 6000), (it, 40_000)]) {
        let early = [frame(login(0, &format!("{scheme}{bytes}"))), echo(&line(0, bytes))].concat();
        let mut client = site.secure(scheme, site.open(scheme));
        client.upgrade("Host: localhost\r\n", &ws_frame(FIN | BINARY, &early));
        client.expect_welcome(0);
        client.expect_lines(1, bytes);
    }
}

#[test]
fn a_request_may_be_split_at_every_byte() {
    let site = Site::lab(&[]);
    let mut client = site.open("ws");
    trickle(&mut client, format!("{UPGRADE}Host: localhost\r\n\r\n").as_bytes().chunks(1));
    client.head();
    client.enter("ann").round_trip();
}

#[test]
fn a_handshake_that_stalls_is_closed_by_its_deadline() {
    let site = Site::lab(&["net.handshake_timeout=100ms"]);
    let mut stalled = [site.open("ws"), site.open("ws"), site.open("tls"), site.open("wss")];
    stalled[0].write_raw(UPGRADE.as_bytes());
    stalled[2].write_raw(&[22, 3, 1, 1, 0]);
    stalled.into_iter().for_each(Client::expect_dismissal);
    site.await_failed_handshakes(4);
}

#[test]
fn a_client_that_hangs_up_before_its_answer_is_no_failed_handshake() {
    let site = Site::lab(&[]);
    for _ in 0..30 {
        site.secure("wss", site.open("wss")).write_raw(format!("{UPGRADE}Host: localhost\r\n\r\n").as_bytes());
    }
    site.join("wss", "ann").round_trip();
    assert_eq!(site.server.stats().failed_handshakes, 0);
}

#[test]
fn pings_keep_a_client_from_being_idle() {
    let site = Site::lab(&["net.idle_timeout=1s"]);
    let (mut pinger, mut silent) = (site.join("ws", "pinger"), site.join("ws", "silent"));
    wait_for("the silent one to be closed", || {
        pinger.write_raw(&ws_frame(FIN | PING, b""));
        assert_eq!(pinger.ws_next().0, PONG);
        site.server.stats().closed.contains_key("idle").then_some(())
    });
    silent.expect_farewell(Reason::Idle);
    pinger.round_trip();
}
