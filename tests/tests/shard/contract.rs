//! What outside clients rely on in the demo game.

use crate::support::*;
use mapbound::Reason;
use mapbound::client::{Client, Error};
use mapbound::protocol::Rest;
use mapbound_cli::messages::{Reply, Request};
use mapbound_tests::line;
use std::assert_matches;

fn lines(count: u32, bytes: usize) -> Vec<u8> {
    (0..count).flat_map(|number| frame(Request::Say(Rest(&line(number, bytes))))).collect()
}

#[test]
fn the_bytes_on_the_wire_are_fixed() {
    let server = Server::demo(&quick(&[]));
    let mut peer = server.connect();
    peer.write(b"\0\0\0\x0B\0\x01\0\0\0\x03\x84ann\x80");
    let welcome = peer.body().unwrap();
    let number = &welcome[2..6];
    assert_eq!(welcome, [b"\0\x65", number, b"\0\0\0\x03"].concat());
    peer.write(b"\0\0\0\x04\0\x02\xFF\0");
    assert_eq!(peer.body().unwrap(), [b"\0\x66", number, b"\xFF\0"].concat());
    peer.write(b"\0\0\0\x02\0\x03");
    assert_eq!(peer.body().unwrap(), [b"\0\x67", number].concat());
    peer.write(b"\0\0\0\x02\x03\xE7");
    let refused = peer.body().unwrap();
    assert_eq!(refused[..3], [0, 100, 0x80 + refused.len() as u8 - 2]);
    assert_eq!(peer.body(), None);
}

#[test]
fn talk_reaches_the_whole_map_and_no_other_with_no_notices_between() {
    let server = Server::demo(&quick(&[]));
    let [mut ann, mut bob, mut far] = [(0, "ann"), (0, "bob"), (3, "far")].map(|(map, name)| server.join(map, name));
    assert!(ann.number != bob.number && bob.number != far.number && far.number != ann.number);
    drop(server.join(0, "passer-by"));
    server.await_stats("the passer-by to leave", |stats| stats.players == 3);

    let from = ann.number;
    ann.say(b"1");
    ann.send(Request::Announce(Rest(b"2")));
    ann.send(Request::Emote(Rest(b"3")));
    let [said, emoted] = [Heard::Said, Heard::Emoted].map(|kind| move |text: &str| kind(from, text.into()));
    assert_eq!([ann.hear(), ann.hear()], [said("1"), emoted("3")]);
    assert_eq!([bob.hear(), bob.hear(), bob.hear()], [said("1"), said("2"), emoted("3")]);
    far.round_trip();
}

#[test]
fn the_rust_client_plays_over_ipv4_and_ipv6_on_one_map() {
    let server = Server::demo(&quick(&["net.listen=127.0.0.1:0,[::1]:0"]));
    let &[v4, v6] = server.0.addresses() else { panic!("expected two listeners") };
    assert!(v4.is_ipv4() && v6.is_ipv6());
    let mut clients = [(v4, "four"), (v6, "six")].map(|(address, name)| {
        let mut client = Client::connect(address).unwrap();
        client.send(login(0, name)).unwrap();
        assert_matches!(client.recv().unwrap(), Reply::Welcome { map: 0, .. });
        client
    });
    clients[1].send(Request::Say(Rest(b"hello"))).unwrap();
    for client in &mut clients {
        assert_matches!(client.recv().unwrap(), Reply::Said { text: Rest(b"hello"), .. });
    }
    server.0.stop().unwrap();
    for client in &mut clients {
        assert_eq!(client.recv::<Reply>().unwrap(), Reply::Refused(Reason::Shutdown.to_string().into()));
        assert_matches!(client.recv::<Reply>(), Err(Error::Ended { label, .. }) if label == "shutdown");
    }
}

#[test]
fn a_name_is_1_to_32_code_points_with_no_control_characters() {
    let server = Server::demo(&quick(&[]));
    for name in ["a", &"😀".repeat(32), "two words", "名前"] {
        server.join(0, name);
    }
    for name in ["", &"a".repeat(33), "new\nline", "nul\0", "del\u{7F}", "c1\u{85}"] {
        assert_mentions(&server.knock(0, name).farewell(), &["a name must"]);
    }
    server.assert_closed(&[("refused", 6)]);
}

#[test]
fn a_guest_cannot_take_a_name_that_is_online_in_any_case_or_normal_form() {
    let server = Server::demo(&quick(&[]));
    let mut holder = server.join(0, "Zoé");
    for name in ["Zoé", "ZOÉ", "zoe\u{301}"] {
        server.knock(1, name).expect_farewell(Reason::AlreadyOnline);
    }
    server.join(1, "Zoe");
    holder.round_trip();
    server.assert_closed(&[("already_online", 3)]);
}

#[test]
fn a_name_is_free_again_straight_after_a_close() {
    let server = Server::demo(&quick(&[]));
    // A map that stays awake and maps that fall asleep.
    let _resident = server.join(0, "resident");
    for round in 0..40 {
        server.join(round % 4, "ann").finish();
    }
    server.assert_closed(&[]);
}

#[test]
fn of_ten_racing_for_a_name_one_gets_it() {
    let server = Server::demo(&quick(&[]));
    let mut racers: Vec<_> = (0..10).map(|index| server.knock(index % 4, "ann")).collect();
    let winners = racers.iter_mut().map(Peer::hear).filter(|heard| matches!(heard, Heard::Welcome { .. }));
    assert_eq!(winners.count(), 1);
    server.assert_closed(&[("already_online", 9)]);
}

#[test]
fn there_are_four_plazas_by_default() {
    let server = Server::demo(&quick(&[]));
    for map in [4, -1, i32::MAX] {
        server.knock(map, "ann").expect_farewell(Reason::UnknownMap);
    }
    server.join(3, "ann");
    server.assert_closed(&[("unknown_map", 3)]);
}

#[test]
fn login_comes_first_and_only_once() {
    let server = Server::demo(&quick(&[]));
    let mut early = server.connect();
    early.say(b"hello");
    assert_eq!(early.farewell(), "log in first");
    let mut twice = server.join(0, "ann");
    twice.send(login(0, "bob"));
    assert_eq!(twice.farewell(), "you are logged in already");
}

#[test]
fn an_unreadable_message_is_refused_and_closes_only_its_sender() {
    let server = Server::demo(&quick(&[]));
    let mut bystander = server.join(0, "bystander");
    let trailing = [&frame(login(0, "ann"))[4..], b"x"].concat();
    for (body, cause) in [(&b"\x03\xE7"[..], "unknown opcode 999"), (b"\0", "ends early"), (&trailing, "trailing")] {
        for mut offender in [server.join(0, "offender"), server.connect()] {
            offender.write(&[frame(Rest(body)), lines(1, 4)].concat());
            assert_mentions(&offender.farewell(), &[cause]);
            bystander.round_trip();
        }
    }
    server.assert_closed(&[("bad_message", 6)]);
}

#[test]
fn a_length_with_the_control_bit_closes_the_connection() {
    let server = Server::demo(&quick(&[]));
    for mut peer in [server.connect(), server.join(0, "ann")] {
        peer.write(&[0x80, 0, 0, 2, 0, 2]);
        peer.expect_farewell(Reason::BadFrame);
    }
    server.assert_closed(&[("bad_frame", 2)]);
}

#[test]
fn keep_alives_hold_a_silent_player_and_are_not_answered() {
    let server = Server::demo(&quick(&["net.idle_timeout=1s"]));
    let (mut quiet, _silent) = (server.join(0, "quiet"), server.join(0, "silent"));
    wait_for("a later arrival to time out", || {
        quiet.write(&[0; 4]);
        std::thread::sleep(std::time::Duration::from_millis(20));
        server.stats().closed.contains_key("idle").then_some(())
    });
    quiet.round_trip();
    server.assert_closed(&[("idle", 1)]);
}

#[test]
fn messages_right_behind_the_login_wait_for_it_and_keep_their_order() {
    let server = Server::demo(&defaults(&[]));
    let mut peer = server.connect();
    peer.write(&[frame(login(0, "ann")), lines(200, 8)].concat());
    peer.expect_welcome(0);
    peer.expect_lines(200, 8);
}

#[test]
fn by_default_a_burst_of_200_is_handled_in_one_tick() {
    let server = Server::demo(&defaults(&[]));
    let mut peer = server.join(0, "ann");
    let writes = server.stats().writes;
    peer.write(&lines(200, 16));
    peer.expect_lines(200, 16);
    assert_eq!(server.stats().writes, writes + 1);
}

#[test]
fn by_default_one_client_can_be_sent_300_kb_a_second() {
    let server = Server::demo(&defaults(&[]));
    let mut peers = ["listener", "ann", "bob"].map(|name| server.join(0, name));
    // Each tick carries twice its share, and no sender's budget holds it back.
    for _ in 0..5 {
        peers[1..].iter_mut().for_each(|peer| peer.say(&line(0, 30_000)));
        peers.iter_mut().for_each(|peer| (0..2).for_each(|_| peer.expect_lines(1, 30_000)));
    }
    server.assert_closed(&[]);
}

#[test]
fn a_client_that_shuts_its_sending_side_gets_every_answer() {
    let server = Server::demo(&quick(&[]));
    // The second is more than a burst, so the end of the stream waits behind frames that are over budget.
    for count in [3, 600] {
        let mut peer = server.connect();
        peer.write(&[frame(login(0, "ann")), lines(count, 8), vec![0, 0, 0, 9, 0, 2]].concat());
        peer.finish();
        peer.expect_welcome(0);
        peer.expect_lines(count, 8);
        assert_eq!(peer.hear(), Heard::End);
    }
    server.await_empty();
    server.assert_closed(&[]);
}

#[test]
fn whole_frames_before_a_full_close_are_handled_before_the_leave() {
    let server = Server::demo(&quick(&[]));
    let (mut listener, mut leaver) = (server.join(0, "listener"), server.join(0, "leaver"));
    leaver.write(&lines(600, 8));
    drop(leaver);
    listener.expect_lines(600, 8);
    server.await_stats("the leave", |stats| stats.players == 1);
}
