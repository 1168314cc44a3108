//! Announcements, and the drain that ends a shard.

use crate::http::Port;
use crate::support::*;
use crate::{Site, admin_address, demo, member};
use mapbound::Reason;
use mapbound::protocol::control::{Control, Token, VERSION};
use mapbound::protocol::decode;
use mapbound_cli::messages::Request;
use std::assert_matches;
use std::io::Read;
use std::time::Duration;

#[test]
fn each_announcement_reaches_each_traveller_once() {
    let (shard, _) = demo(&["maps.default.tick=2ms"]);
    let travel = |mut peer: Peer| {
        let (mut heard, mut moves) = (Vec::new(), 0);
        peer.send(Request::Travel { map: 1 });
        while heard.last().is_none_or(|text| text != "the end") {
            match peer.hear() {
                Heard::Notice(text) => heard.push(text),
                Heard::Welcome { map, .. } => {
                    (moves, _) = (moves + 1, peer.send(Request::Travel { map: (map + 1) % 4 }))
                }
                other => panic!("heard {other:?}"),
            }
        }
        assert!(moves > 0);
        (heard, peer)
    };
    let peers: Vec<_> = (0..6).map(|number| shard.join(0, &format!("p{number}"))).collect();
    let travellers: Vec<_> = peers.into_iter().map(|peer| std::thread::spawn(move || travel(peer))).collect();
    let mut sent = Vec::new();
    while sent.len() < 100 || shard.stats().moves < 200 {
        sent.push(sent.len().to_string());
        assert_eq!(shard.0.operator().announce(sent.last().unwrap()).unwrap(), 6);
        std::thread::sleep(Duration::from_millis(1));
    }
    sent.push("the end".into());
    shard.0.operator().announce("the end").unwrap();
    travellers.into_iter().for_each(|thread| assert_eq!(thread.join().unwrap().0, sent));
}

#[test]
fn a_game_with_no_message_for_it_says_so_and_still_drains() {
    let (shard, _lab) = Server::lab(&[]);
    let (operator, mut ann) = (shard.0.operator(), shard.join(0, "Ann"));
    assert_mentions(&operator.announce("hello").unwrap_err().to_string(), &["Player::announcement"]);
    operator.drain(Duration::from_millis(50)).unwrap();
    ann.expect_talk_then_farewell(Reason::Shutdown);
    drop(ann);
    shard.0.wait().unwrap();
    assert_mentions(&operator.stats().unwrap_err().to_string(), &["has stopped"]);
}

#[test]
fn a_drain_warns_admits_nobody_and_ends_when_the_last_has_left() {
    let site = Site::new("");
    let mut shard = site.serve();
    let (port, mut ann) = (Port(admin_address(&shard).port()), member(&shard, "Ann"));
    assert_mentions(&site.admin(&shard, "drain --in 1h"), &["stops in 1h"]);
    assert_matches!(ann.hear(), Heard::Notice(text) if text.contains("shutting down in 3"));
    assert_eq!([port.get("/readyz").status, port.get("/healthz").status], [503, 200]);
    assert_eq!(port.metrics()["ready"], 0.0);
    shard.knock(0, "Bob").expect_farewell(Reason::Shutdown);
    crate::knock_as_member(&shard, "Ann").expect_farewell(Reason::Shutdown);
    site.assert_refused(&shard, "drain", &["draining already"]);
    ann.round_trip();
    ann.finish();
    assert_eq!(shard.wait(), 0);
}

#[test]
fn at_its_end_a_drain_saves_those_who_stayed() {
    let site = Site::new("store.save_interval = '1h'");
    let mut shard = site.serve();
    let (mut ann, bob) = (member(&shard, "Ann"), member(&shard, "Bob"));
    ann.send(Request::Give { to: "Bob".into(), amount: 5 });
    assert_eq!(ann.hear(), Heard::Gold(995));
    site.admin(&shard, "drain --in 1s");
    let last = std::iter::repeat_with(|| ann.hear()).find(|heard| !matches!(heard, Heard::Notice(_)));
    assert_eq!(last, Some(Heard::Refused(Reason::Shutdown.to_string())));
    drop((ann, bob));
    assert_eq!(shard.wait(), 0);
    assert_mentions(&crate::finished(&mut site.command("store export Bob"), 0).stdout(), &["1005"]);

    let mut empty = site.serve();
    site.admin(&empty, "drain");
    assert_eq!(empty.wait(), 0);
}

/// Sends a control frame, and reads up to the shard's Welcome.
fn greet(shard: &Server, control: Control) -> (Peer, Token) {
    let (mut peer, mut header) = (shard.connect(), [0; 4]);
    peer.write(&control.frame());
    peer.socket().read_exact(&mut header).unwrap();
    let mut body = vec![0; header[3].into()];
    peer.socket().read_exact(&mut body).unwrap();
    let Control::Welcome { token, .. } = decode(&body).unwrap() else { panic!("no welcome: {body:?}") };
    (peer, token)
}

#[test]
fn a_dropped_player_resumes_during_a_drain_and_gets_the_warning() {
    let (shard, _) = demo(&[]);
    let (mut ann, token) = greet(&shard, Control::Hello { version: VERSION, resumable: true });
    ann.send(login(0, "Ann"));
    ann.expect_welcome(0);
    ann.abort();
    shard.await_stats("the drop", |stats| stats.drops == 1);
    shard.0.operator().drain(Duration::from_secs(3600)).unwrap();
    let (mut ann, _) = greet(&shard, Control::Resume { version: VERSION, token, received: vec![0] });
    ann.expect_welcome(0);
    assert_matches!(ann.hear(), Heard::Notice(_));
}
