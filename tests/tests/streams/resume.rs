//! Resuming on real sockets: tokens, counts and bounds.

use crate::prelude::*;
use mapbound::protocol::frame::is_control;
use std::assert_matches;

#[track_caller]
fn expect_refusal(site: &Site, token: Token, received: u64) {
    let mut client = site.dial("tcp");
    client.ask_to_resume(token, received);
    assert_matches!(client.control(), Control::Close { label, .. } if label == "not_resumed");
    assert_eq!(client.hear(), Heard::End);
}

/// The new connection, and its token, which has not been confirmed.
#[track_caller]
fn resume(mut client: Client, token: Token, received: u64) -> (Client, Token) {
    client.ask_to_resume(token, received);
    let token = client.welcome().0;
    (client, token)
}

fn acknowledge(client: &mut Client) {
    client.write(&Control::Ack(vec![client.received]).frame());
}

#[test]
fn f21_a_session_moves_between_streams_while_the_old_one_is_half_open() {
    let site = Site::lab(&[]);
    let (mut client, mut token) = site.join_resumable("tcp", "ann");
    let (pour, mut sent) = (frame(Order::Pour(300, 1000)), frame(login(0, "ann")).len() as u64);
    for scheme in ["ws", "tls", "wss", "tcp"] {
        client.write(&[&pour[..], &pour[..7]].concat());
        sent += pour.len() as u64;
        client.expect_lines(10, 1000);
        let mut next = site.dial_narrow(scheme);
        next.ask_to_resume(token, client.received);
        let (new_token, count) = next.welcome();
        assert!(new_token != token && count == sent);
        (10..300).for_each(|number| next.expect_said(&line(number, 1000)));
        acknowledge(&mut next);
        (client, token) = (next, new_token);
    }
    client.round_trip();
    assert_eq!((site.lab.count("Player::on_leave"), site.lab.count("Player::on_message")), (0, 5));
    client.write(&Control::Bye.frame());
    site.server.await_empty();
    expect_refusal(&site, token, client.received);
}

#[test]
fn a_wrong_or_foreign_token_or_count_is_refused_and_disturbs_nobody() {
    let (site, elsewhere) = (Site::lab(&[]), Site::lab(&[]));
    let ((mut ann, token), (_bob, bobs)) = (site.join_resumable("tcp", "ann"), site.join_resumable("tcp", "bob"));
    let flipped = (0..24).map(|index| Token(std::array::from_fn(|at| token.0[at] ^ u8::from(at == index) << 1)));
    let spliced = Token([&token.0[..8], &bobs.0[8..]].concat().try_into().unwrap());
    let (foreign, unfinished) = (elsewhere.dial("tcp").hello(), site.dial("tcp").hello());
    for wrong in flipped.chain([spliced, foreign, Token::default()]) {
        expect_refusal(&site, wrong, ann.received);
    }
    expect_refusal(&site, unfinished, 0);
    expect_refusal(&site, token, ann.received + 1);
    acknowledge(&mut ann);
    ann.round_trip();
    expect_refusal(&site, token, 0);
    assert_eq!(site.server.stats().drops, 0);
}

#[test]
fn a_token_works_until_the_client_shows_that_it_has_the_next() {
    let site = Site::lab(&[]);
    let (first, old) = site.join_resumable("tcp", "ann");
    let (_unheard, _) = resume(site.dial("tcp"), old, first.received);
    let (mut client, _) = resume(site.dial("tcp"), old, first.received);
    client.round_trip();
    expect_refusal(&site, old, client.received);
    client.round_trip();
}

#[test]
fn an_abandoned_attempt_that_arrives_late_does_not_void_the_clients_token() {
    let site = Site::lab(&[]);
    let (first, old) = site.join_resumable("tcp", "ann");
    let (_displaced, new) = resume(site.dial("tcp"), old, first.received);
    let (_late, _) = resume(site.dial("tcp"), old, first.received);
    resume(site.dial("tcp"), new, first.received).0.round_trip();
}

#[test]
fn a_full_shard_takes_a_resume_and_nothing_else() {
    let site = Site::lab(&["limits.connections_max=1"]);
    let (first, token) = site.join_resumable("tcp", "ann");
    let (mut client, _) = resume(site.dial("ws"), token, first.received);
    let [mut silent, mut plain, mut greeting] = ["tcp"; 3].map(|scheme| site.dial(scheme));
    plain.send(login(0, "plain"));
    plain.expect_farewell(Reason::ShardFull);
    greeting.write(&Control::Hello { version: VERSION, resumable: true }.frame());
    assert_eq!(greeting.hear(), Heard::Refused(Reason::ShardFull.to_string()));
    greeting.expect_close(&Reason::ShardFull);
    silent.expect_farewell(Reason::ShardFull);
    client.round_trip();
    client.write(&Control::Bye.frame());
    drop((silent, plain, greeting));
    site.server.await_empty();
    site.join("tcp", "next");
}

#[test]
fn a_client_that_never_acknowledges_is_a_slow_reader() {
    let site = Site::lab(&["resume.replay_bytes_max=16384", "limits.backlog_bytes_max=65536"]);
    let (mut client, _) = site.join_resumable("tcp", "ann");
    for poured in 1..=100 {
        client.send(Order::Pour(1, 1000));
        assert!(poured % 10 != 0 || site.server.stats().backlog_bytes <= 2 * (16_384 + 65_536 + 10_000));
        if poured <= 17 {
            client.expect_lines(1, 1000);
        }
    }
    assert_eq!(client.hear(), Heard::Refused(Reason::SlowReader.to_string()));
    client.expect_close(&Reason::SlowReader);
    drop(client);
    site.server.await_empty();
}

#[test]
fn output_that_waits_for_an_acknowledgement_goes_on_after_it_and_then_takes_no_memory() {
    let site = Site::lab(&["resume.replay_bytes_max=16384"]);
    let (mut client, _) = site.join_resumable("ws", "ann");
    for _ in 0..2 {
        client.send(Order::Pour(100, 1000));
    }
    for number in 0..200 {
        client.expect_said(&line(number % 100, 1000));
        acknowledge(&mut client);
    }
    client.write(&Control::Ping(0).frame());
    site.server.await_stats("the memory to be freed", |stats| stats.backlog_bytes == 0);
}

#[test]
fn a_replay_larger_than_a_backlog_may_be_is_no_reason_to_close() {
    let site = Site::lab(&["limits.backlog_bytes_max=65536"]);
    let (mut first, token) = site.join_resumable("tcp", "ann");
    let received = first.received;
    for _ in 0..20 {
        first.send(Order::Pour(20, 1000));
        first.expect_lines(20, 1000);
    }
    let (mut client, _) = resume(site.dial_narrow("tcp"), token, received);
    client.write(&[Control::Ping(0).frame(), frame(Order::ForTheScene)].concat());
    await_events(&site.lab, "Scene::on_message", 21);
    (0..20).for_each(|_| client.expect_lines(20, 1000));
    assert_matches!([client.control(), client.control()], [Control::Ack(_), Control::Pong { .. }]);
}

#[test]
fn resuming_over_and_over_does_not_have_the_shard_send_without_bound() {
    let site = Site::lab(&[]);
    let (mut first, token) = site.join_resumable("tcp", "ann");
    first.send(Order::Pour(1000, 1000));
    first.expect_lines(1000, 1000);
    let start = Instant::now();
    let is_answered = || {
        let mut client = site.dial("tcp");
        client.ask_to_resume(token, 0);
        client.next_frame().inspect(|frame| assert!(is_control(frame) && frame[4] == 3, "expected Welcome")).is_some()
    };
    let replayed_mb = (0..100).filter(|_| is_answered()).count() as f64;
    assert!(replayed_mb <= 6.0 + 4.3 * start.elapsed().as_secs_f64(), "{replayed_mb} MB were sent again");
    wait_for("a later attempt to be answered", || is_answered().then_some(()));
}

#[test]
fn a_silent_client_is_pinged_and_dropped_and_leaves_after_its_grace() {
    let site = Site::lab(&["resume.silence=1s", "resume.grace=100ms"]);
    let (mut client, token) = site.join_resumable("tcp", "ann");
    let all: Vec<_> = std::iter::from_fn(|| client.next_frame()).collect();
    assert!(all.iter().all(|it| is_control(it)) && all.last() == Some(&Control::Ping(0).frame()), "{all:?}");
    await_events(&site.lab, "Player::on_leave ann disconnected", 1);
    site.server.await_empty();
    expect_refusal(&site, token, client.received);
}
