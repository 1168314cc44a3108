//! Control frames: who is sent them, where they may stand, and what they answer.

use crate::prelude::*;
use mapbound::protocol::control::{LOOSE, header};
use std::assert_matches;

fn raw(body: &[u8]) -> Vec<u8> {
    [&header(body.len()), body].concat()
}

fn loose(frames: &[u8]) -> Vec<u8> {
    raw(&[&[LOOSE], frames].concat())
}

fn hello() -> Vec<u8> {
    Control::Hello { version: VERSION, resumable: true }.frame()
}

/// `Client::body` fails on one.
#[test]
fn a_plain_client_never_sees_a_control_frame() {
    let site = Site::lab(&["resume.silence=20ms", "net.idle_timeout=1s"]);
    let clients = SCHEMES.map(|scheme| {
        let mut client = site.join(scheme, scheme);
        client.send(Order::Echo(Rest(&line(0, 20_000))));
        client.expect_lines(1, 20_000);
        client
    });
    clients.into_iter().for_each(|mut client| client.expect_farewell(Reason::Idle));
    let mut offender = site.join("tcp", "offender");
    offender.write(&hello());
    offender.expect_farewell(Reason::BadFrame);
    assert_eq!(site.server.stats().drops, 0);
}

#[test]
fn only_hello_or_resume_may_open() {
    let site = Site::lab(&[]);
    let resume = Control::Resume { version: VERSION, token: Token::default(), received: Vec::new() }.frame();
    let login = frame(login(0, "ann"));
    let openings = [Control::Ping(1).frame(), Control::Bye.frame(), loose(&login), header(129).into()];
    for opening in openings.into_iter().chain([[vec![0; 4], hello()].concat(), [resume, login].concat()]) {
        let mut client = site.dial("tcp");
        client.write(&opening);
        client.expect_farewell(Reason::BadFrame);
    }
    let mut client = site.dial("tcp");
    client.write(&Control::Hello { version: VERSION + 1, resumable: true }.frame());
    client.expect_close(&Reason::BadFrame);
}

#[test]
fn a_misplaced_or_malformed_control_frame_ends_the_session() {
    let site = Site::lab(&[]);
    let say = frame(Order::Say(Rest(b"hello")));
    let misplaced = [
        Control::Resume { version: VERSION, token: Token::default(), received: Vec::new() },
        Control::Welcome { token: Token::default(), grace_millis: 0, received: 0 },
        Control::Close { label: "kicked".into(), text: String::new() },
        Control::Ack(vec![1000]),
        Control::Ack(vec![0, 1]),
    ];
    let malformed = [raw(&[]), raw(&[99]), raw(&[5, 1]), raw(&[7, 0]), raw(&[4; 200]), vec![0xFF; 4], hello()];
    let bad_loose = [loose(&[]), loose(&[0; 4]), loose(&say[..6]), loose(&say.repeat(2)), loose(&loose(&say))];
    for (number, bytes) in misplaced.iter().map(Control::frame).chain(malformed).chain(bad_loose).enumerate() {
        let (mut client, _) = site.join_resumable("tcp", &format!("guest{number}"));
        client.write(&bytes);
        client.expect_close(&Reason::BadFrame);
    }
    site.server.await_empty();
    assert_eq!((site.server.stats().drops, site.lab.count("Player::on_message")), (0, 0));
}

#[test]
fn a_ping_is_answered_with_the_clock_and_with_a_count_of_messages_alone() {
    let site = Site::lab(&[]);
    for scheme in SCHEMES {
        let (mut client, _) = site.join_resumable(scheme, scheme);
        let (start, quiet) = (Instant::now(), frame(Order::ForTheScene));
        client.write(&[&quiet[..], &[0; 4], &loose(&quiet), &Control::Ping(7).frame()].concat());
        assert_eq!(client.control(), Control::Ack(vec![(frame(login(0, scheme)).len() + quiet.len()) as u64]));
        let Control::Pong { number: 7, now_micros: first } = client.control() else { panic!("expected a Pong") };
        client.write(&Control::Ping(u64::MAX).frame());
        let Control::Pong { number: u64::MAX, now_micros: second } = client.control() else {
            panic!("expected a Pong")
        };
        assert!(first < second && u128::from(second - first) <= start.elapsed().as_micros() + 1_000_000);
        await_events(&site.lab, &format!("Scene::on_message {scheme}"), 2);
    }
}

#[test]
fn close_gives_the_reason_behind_the_farewell() {
    let site = Site::lab(&[]);
    for scheme in SCHEMES {
        let (mut client, _) = site.join_resumable(scheme, scheme);
        client.send(Order::Kick("for the test".into()));
        assert_eq!(client.hear(), Heard::Refused("for the test".into()));
        assert_eq!(client.control(), Control::Close { label: "kicked".into(), text: "for the test".into() });
        assert_eq!(client.hear(), Heard::End);
    }
    let (mut player, mut lost) = (site.join_resumable("ws", "player").0, site.dial("tcp"));
    lost.hello();
    lost.send(login(9, "lost"));
    lost.expect_close(&Reason::UnknownMap);
    site.server.0.stop().unwrap();
    player.expect_close(&Reason::Shutdown);
}

#[test]
fn a_client_that_will_not_or_may_not_resume_is_told_of_no_grace_and_gets_none() {
    for (setting, resumable) in [("resume.enabled=true", false), ("resume.enabled=false", true)] {
        let site = Site::lab(&[setting]);
        let mut client = site.dial("tcp");
        client.write(&Control::Hello { version: VERSION, resumable }.frame());
        assert_matches!(client.control(), Control::Welcome { grace_millis: 0, .. });
        client = client.enter("ann");
        client.write(&Control::Ack(vec![client.received]).frame());
        client.round_trip();
        assert_eq!(site.server.stats().backlog_bytes, 0);
        drop(client);
        site.server.await_empty();
    }
}
