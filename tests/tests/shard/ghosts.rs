//! F6, ghost players: a connection may drop at any stage of a slow login, and nobody stays online.

use crate::support::*;
use mapbound::prelude::*;
use mapbound_tests::{Lab, Subject, Trap};
use std::collections::BTreeSet;

const DROPS: usize = 1000;
const AT_ONCE: usize = 50;

/// A version check, then a name to claim, then a step that loads it. A trap can hold each of them.
fn slow_login(lab: Lab, login: &mut LoginContext) -> Result<Step<Subject>> {
    lab.note("check")?;
    login.send(login.message::<u8>()?);
    Ok(Step::next(move |login| {
        lab.note("claim")?;
        let name: String = login.message()?;
        login.claim_name(&Name::new(&name)?);
        Ok(Step::then(move |_| {
            lab.note("load")?;
            Ok(Step::enter(0, lab.subject(&name)))
        }))
    }))
}

const CHECK_BYTES: usize = 5;
const ALL_BYTES: usize = usize::MAX;

/// Sends the first `bytes` of what each of the same few players needs to log in.
fn crowd(server: &Server, bytes: usize) -> Vec<Peer> {
    let start = |index| {
        let (mut peer, script) = (server.connect(), [frame(7_u8), frame(format!("ghost{index}"))].concat());
        peer.write(&script[..bytes.min(script.len())]);
        peer
    };
    (0..AT_ONCE).map(start).collect()
}

fn await_welcome(peer: &mut Peer) {
    assert_eq!(peer.body(), Some(vec![7]));
    peer.expect_welcome(0);
}

/// Drops connections that have sent `bytes`, once `reach` has seen them get there. It is told how many have so far.
fn haunt(bytes: usize, stall: Option<&str>, threads: usize, reach: impl Fn(&Server, &Lab, &mut [Peer], usize)) -> Lab {
    let lab = Lab::default();
    let game = lab.game_with({
        let lab = lab.clone();
        move |login| slow_login(lab.clone(), login)
    });
    let server = Server::start(game, &quick(&["maps.default.tick=2ms", &format!("login.threads={threads}")]));
    for total in (AT_ONCE..=DROPS).step_by(AT_ONCE) {
        stall.inspect(|event| lab.set(event, Trap::Stall));
        let mut peers = crowd(&server, bytes);
        server.await_stats("the crowd to be accepted", |stats| stats.connections == AT_ONCE);
        reach(&server, &lab, &mut peers, total);
        // Every other one ends with a reset.
        peers.into_iter().step_by(2).for_each(Peer::abort);
        lab.clear_traps();
        server.await_empty();
    }
    assert_eq!(server.stats().closed, [("disconnected", DROPS as u64)].into());
    assert_paired(&lab, "Player");
    assert_paired(&lab, "Scene");
    crowd(&server, ALL_BYTES).iter_mut().for_each(await_welcome);
    lab
}

/// Checks that each name's enters and leaves alternate, and end in a leave.
fn assert_paired(lab: &Lab, hooks: &str) {
    let mut present = BTreeSet::new();
    for event in lab.events(hooks) {
        match event.split([':', ' ']).collect::<Vec<_>>()[2..] {
            ["on_enter", name] => assert!(present.insert(name.to_owned()), "{name} entered twice"),
            ["on_leave", name, _] => assert!(present.remove(name), "{name} left without entering"),
            _ => {}
        }
    }
    assert!(present.is_empty(), "{present:?} never left");
}

/// How many of the dropped connections got as far as `event`.
fn reached(lab: &Lab, event: &str) -> usize {
    lab.count(event) - AT_ONCE
}

#[test]
fn f6_dropped_before_or_within_the_first_message() {
    for bytes in [0, CHECK_BYTES - 1] {
        assert_eq!(reached(&haunt(bytes, None, 4, |_, _, _, _| {}), "check"), 0);
    }
}

#[test]
fn f6_dropped_while_waiting_for_a_login_thread() {
    haunt(ALL_BYTES, Some("check"), 1, |_, lab, _, total| await_events(lab, "check", total - AT_ONCE + 1));
}

#[test]
fn f6_dropped_between_steps_or_within_the_second_message() {
    for bytes in [CHECK_BYTES, CHECK_BYTES + 6] {
        let answered = |peer: &mut Peer| assert_eq!(peer.body(), Some(vec![7]));
        let lab = haunt(bytes, None, 4, |_, _, peers, _| peers.iter_mut().for_each(answered));
        assert_eq!(reached(&lab, "claim"), 0);
    }
}

#[test]
fn f6_dropped_while_a_step_blocks() {
    for step in ["check", "claim", "load"] {
        haunt(ALL_BYTES, Some(step), AT_ONCE, |_, lab, _, total| await_events(lab, step, total));
    }
}

#[test]
fn f6_dropped_on_the_way_to_the_map() {
    let lab = haunt(ALL_BYTES, Some("Player::on_enter"), 4, |server, _, _, _| {
        server.await_stats("the sessions to start", |stats| stats.players == AT_ONCE);
    });
    assert_eq!(reached(&lab, "Player::on_enter"), DROPS);
}

#[test]
fn f6_dropped_on_arrival() {
    let lab = haunt(ALL_BYTES, None, 4, |_, _, peers, _| peers.iter_mut().for_each(await_welcome));
    assert_eq!(reached(&lab, "Scene::on_enter"), DROPS);
}
