//! A game's own login: its steps, its failures and its claims.

use crate::support::*;
use mapbound::CharacterId;
use mapbound::prelude::*;
use mapbound_tests::{Lab, Order, Subject, Trap};
use std::time::Duration;

type Login = fn(Lab, &mut LoginContext) -> Result<Step<Subject>>;

fn start(login: Login, settings: &[&str]) -> (Server, Lab) {
    let lab = Lab::default();
    let shared = lab.clone();
    (Server::start(lab.game_with(move |cx| login(shared.clone(), cx)), &quick(settings)), lab)
}

/// Checks a version, offers two heroes, and enters the map that has the chosen one's number.
fn choose_hero(lab: Lab, login: &mut LoginContext) -> Result<Step<Subject>> {
    if login.message::<u8>()? != 7 {
        login.send(Rest(b"version 7"));
        return Ok(Step::refuse("update your client"));
    }
    login.send(Rest(format!("ash or birch, {}?", login.address()).as_bytes()));
    Ok(Step::next(move |login| {
        let choice: u8 = login.message()?;
        Ok(Step::enter(u32::from(choice), lab.subject(["ash", "birch"][usize::from(choice)])))
    }))
}

/// Claims the character that the client names, says so, and then loads it onto map 0.
fn claim_character(lab: Lab, login: &mut LoginContext) -> Result<Step<Subject>> {
    let character: u8 = login.message()?;
    login.claim_character(CharacterId(character.into()));
    login.send(Rest(b"claiming"));
    Ok(Step::then(move |_| {
        lab.note(format_args!("load {character}"))?;
        Ok(Step::enter(0, lab.subject("hero")))
    }))
}

/// A client whose first step has returned.
fn claimant(server: &Server, character: u8) -> Peer {
    let mut peer = server.connect();
    peer.send(character);
    assert_eq!(peer.body().unwrap(), b"claiming");
    peer
}

fn hero(server: &Server, character: u8) -> Peer {
    let mut peer = claimant(server, character);
    peer.expect_welcome(0);
    peer
}

#[test]
fn a_login_may_take_several_exchanges_and_holds_no_thread_between_them() {
    let (server, lab) = start(choose_hero, &["login.threads=1"]);
    let mut peers = [(); 2].map(|()| server.connect());
    for peer in &mut peers {
        peer.send(7_u8);
        assert_eq!(peer.body().unwrap(), b"ash or birch, 127.0.0.1?");
    }
    for choice in [1_u8, 0] {
        peers[usize::from(choice)].send(choice);
        peers[usize::from(choice)].expect_welcome(choice.into());
    }
    assert_eq!(lab.events("Player::on_enter"), ["Player::on_enter birch", "Player::on_enter ash"]);
}

#[test]
fn a_whole_login_and_what_follows_it_may_be_sent_at_once() {
    let (server, _) = start(choose_hero, &[]);
    let mut peer = server.connect();
    peer.write(&[frame(7_u8), frame(1_u8), frame(Order::Echo(Rest(b"hi")))].join(&[0; 4][..]));
    peer.finish();
    assert!(peer.body().unwrap().starts_with(b"ash or birch"));
    peer.expect_welcome(1);
    peer.expect_said(b"hi");
    assert_eq!(peer.hear(), Heard::End);
}

#[test]
fn a_refusal_follows_what_its_step_sent() {
    let (server, _) = start(choose_hero, &[]);
    let mut peer = server.connect();
    peer.send(6_u8);
    assert_eq!(peer.body().unwrap(), b"version 7");
    assert_eq!(peer.farewell(), "update your client");
    server.assert_closed(&[("refused", 1)]);
}

#[test]
fn a_blocked_login_holds_up_neither_players_nor_other_logins() {
    let (server, lab) = Server::lab(&["login.threads=2"]);
    lab.set("login slow", Trap::Stall);
    let mut slow = server.knock(0, "slow");
    slow.send(Order::Echo(Rest(b"behind the login")));
    await_events(&lab, "login slow", 1);
    server.join(0, "quick").round_trip();
    lab.clear_traps();
    slow.expect_welcome(0);
    slow.expect_said(b"behind the login");
}

#[test]
fn a_login_that_blocks_past_its_deadline_is_closed_and_never_enters() {
    let (server, lab) = Server::lab(&["login.timeout=700ms", "login.threads=1"]);
    lab.set("login", Trap::Stall);
    let mut running = server.knock(0, "ann");
    await_events(&lab, "login", 1);
    server.knock(0, "queued").expect_farewell(Reason::LoginTimeout);
    running.expect_farewell(Reason::LoginTimeout);
    lab.clear_traps();
    server.join(0, "ann");
    assert_eq!((lab.count("Player::on_enter"), lab.count("login queued")), (1, 0));
}

#[test]
fn a_step_can_extend_the_deadline() {
    let patient: Login = |lab, login| {
        login.extend_deadline(Duration::MAX);
        choose_hero(lab, login)
    };
    let (server, _) = start(patient, &["login.timeout=700ms"]);
    let mut pondering = server.connect();
    pondering.send(7_u8);
    pondering.body().unwrap();
    server.connect().expect_farewell(Reason::LoginTimeout);
    pondering.send(0_u8);
    pondering.expect_welcome(0);
}

#[test]
fn a_login_that_fails_or_panics_tells_no_secrets_and_keeps_no_thread_or_claim() {
    let (server, lab) = start(claim_character, &["login.threads=1"]);
    for trap in [Trap::Fail, Trap::Panic] {
        lab.set("load", trap);
        claimant(&server, 1).expect_farewell(Reason::LoginFailed);
        lab.clear_traps();
    }
    hero(&server, 1);
    server.assert_closed(&[("login_failed", 2)]);
}

#[test]
fn a_login_message_that_cannot_be_encoded_fails_the_login() {
    let garbled: Login = |lab, login| {
        login.send(Rest(b""));
        Ok(Step::enter(0, lab.subject("ann")))
    };
    let (server, lab) = start(garbled, &[]);
    server.knock(0, "ann").expect_farewell(Reason::LoginFailed);
    assert_eq!(lab.count("Player::on_enter"), 0);
}

#[test]
fn a_second_claim_takes_over_from_a_session_and_from_no_other() {
    let (server, lab) = start(claim_character, &[]);
    let (mut first, mut other) = (hero(&server, 1), hero(&server, 2));
    let mut second = hero(&server, 1);
    first.expect_farewell(Reason::TakenOver);
    second.round_trip();
    other.round_trip();
    assert_eq!(lab.events("load"), ["load 1", "load 2", "load 1"]);
    server.assert_closed(&[("taken_over", 1)]);
}

#[test]
fn a_claim_that_is_taken_over_is_held_while_a_step_is_using_it() {
    let (server, lab) = start(claim_character, &[]);
    lab.set("load 1", Trap::Stall);
    let mut first = claimant(&server, 1);
    await_events(&lab, "load 1", 1);
    let mut second = claimant(&server, 1);
    first.expect_farewell(Reason::TakenOver);
    let mut third = claimant(&server, 1);
    second.expect_farewell(Reason::TakenOver);
    hero(&server, 2);
    assert_eq!(lab.events("load"), ["load 1", "load 2"]);
    lab.clear_traps();
    third.expect_welcome(0);
    assert_eq!((lab.count("load 1"), lab.count("Player::on_enter")), (2, 2));
}

#[test]
fn a_claim_outlasts_its_connection_while_a_step_is_using_it() {
    let (server, lab) = start(claim_character, &["login.timeout=700ms"]);
    lab.set("load", Trap::Stall);
    (0..2).for_each(|_| claimant(&server, 1).expect_farewell(Reason::LoginTimeout));
    assert_eq!(lab.count("load 1"), 1);
    lab.clear_traps();
    hero(&server, 1);
}

/// Logs in as character 1 while its last session is in its leave hook.
fn return_during_the_leave(server: &Server, lab: &Lab) {
    lab.set("Player::on_leave", Trap::Stall);
    hero(server, 1).finish();
    await_events(lab, "Player::on_leave", 1);
    let mut returning = claimant(server, 1);
    server.stats();
    assert_eq!(lab.count("load 1"), 1, "it was loaded before it had been saved");
    lab.clear_traps();
    returning.expect_welcome(0);
}

#[test]
fn a_character_is_loaded_again_only_after_its_leave_hooks() {
    let (server, lab) = start(claim_character, &[]);
    let _resident = hero(&server, 2);
    return_during_the_leave(&server, &lab);
}

#[test]
fn a_login_that_waits_for_a_leave_goes_on_though_the_map_then_falls_asleep() {
    let (server, lab) = start(claim_character, &["login.timeout=5s"]);
    return_during_the_leave(&server, &lab);
}
