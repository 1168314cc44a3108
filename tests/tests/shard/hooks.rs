//! Which hooks run, in what order, and what their errors and panics cost.

use crate::support::*;
use mapbound::prelude::*;
use mapbound_tests::{Lab, Order, Subject, Trap};

/// The journal of map 0 from the event `first` on.
fn story(lab: &Lab, first: &str) -> Vec<String> {
    lab.events("").into_iter().skip_while(|event| event != first).filter(|event| !event.ends_with(" 1")).collect()
}

#[test]
fn hooks_run_in_their_documented_order() {
    let (server, lab) = Server::lab(&[]);
    await_events(&lab, "Scene::on_open", 2);
    let mut ann = server.connect();
    ann.write(&[frame(login(0, "ann")), frame(Order::ForTheScene), frame(Order::Echo(Rest(b"hi")))].concat());
    ann.expect_welcome(0);
    ann.expect_said(b"hi");
    drop(ann);
    server.await_empty();
    server.0.stop().unwrap();
    let expected = [
        "Scene::on_open 0",
        "login ann",
        "Player::on_enter ann",
        "Scene::on_enter ann",
        "Scene::on_message ann",
        "Scene::on_message ann",
        "Player::on_message ann",
        "Player::on_tick ann",
        "Scene::on_tick 0",
        "Scene::on_leave ann disconnected",
        "Player::on_leave ann disconnected",
        "Scene::on_close 0",
    ];
    assert_eq!(story(&lab, expected[0]), expected);
}

#[test]
fn a_kick_takes_effect_after_its_hook_and_discards_unread_input() {
    let (server, lab) = Server::lab(&[]);
    let mut ann = server.join(0, "ann");
    ann.write(&[Order::Kick("first".into()), Order::Kick("second".into())].map(frame).concat());
    assert_eq!(ann.farewell(), "first");
    let expected = [
        "Scene::on_message ann",
        "Player::on_message ann",
        "Scene::on_leave ann kicked",
        "Player::on_leave ann kicked",
        "Scene::on_tick 0",
    ];
    assert_eq!(story(&lab, expected[0]), expected);
}

#[test]
fn an_error_from_any_hook_goes_to_its_owners_on_error_and_disconnects_nobody() {
    let lab = Lab::default();
    let of_player = ["on_enter ann", "on_message ann", "on_tick ann", "on_leave ann disconnected"];
    let about_player = ["on_enter ann", "on_leave ann disconnected"];
    let about_nobody = ["on_open 0", "on_tick 0", "on_close 0"];
    let mut expected = Vec::new();
    for (owner, hooks, handler) in [
        ("Player", &of_player[..], "ann"),
        ("Scene", &about_player, "about a player"),
        ("Scene", &about_nobody, "about nobody"),
    ] {
        for hook in hooks {
            lab.set(&format!("{owner}::{hook}"), Trap::Fail);
            expected.push(format!("{owner}::on_error {handler}: {owner}::{hook} failed"));
        }
    }
    let server = Server::start(lab.game(), &quick(&[]));
    // The lab sends before it fails, so these answers also show that nothing is rolled back.
    server.join(0, "ann").round_trip();
    server.await_empty();
    assert_eq!(server.stats().hook_errors, expected.len() as u64 - 1);
    server.assert_closed(&[]);
    server.0.stop().unwrap();

    let mut errors = [lab.events("Player::on_error"), lab.events("Scene::on_error")].concat();
    errors.sort();
    expected.sort();
    assert_eq!(errors, expected);
}

#[test]
fn a_message_that_the_scene_fails_on_does_not_reach_the_player() {
    let (server, lab) = Server::lab(&[]);
    let mut ann = server.join(0, "ann");
    lab.set("Scene::on_message", Trap::Fail);
    ann.say(b"lost");
    await_events(&lab, "Scene::on_error about a player", 1);
    lab.clear_traps();
    ann.round_trip();
    assert_eq!(lab.count("Player::on_message"), 1);
}

/// Has ann send a message that cannot be encoded, and gives every error that followed.
fn garble(again: bool) -> Vec<String> {
    let (server, lab) = Server::lab(&[]);
    let mut peers = ["bob", "ann"].map(|name| server.join(0, name));
    peers[1].send(Order::Garble(again));
    for peer in &mut peers {
        peer.expect_said(b"before");
        peer.expect_said(b"after");
    }
    peers[1].round_trip();
    assert!(server.stats().hook_errors >= 1);
    lab.events("").into_iter().filter(|event| event.contains("on_error")).collect()
}

#[test]
fn a_message_that_cannot_be_encoded_goes_to_nobody_and_is_its_senders_error() {
    assert_eq!(garble(false), ["Player::on_error ann: a message was not sent"]);
}

#[test]
fn a_message_that_on_error_cannot_encode_is_not_blamed_on_another_player() {
    let errors = garble(true);
    assert!(!errors.is_empty() && errors.iter().all(|error| error.starts_with("Player::on_error ann")), "{errors:?}");
}

#[test]
fn a_panic_in_a_players_hook_ends_that_session_alone() {
    let (server, lab) = Server::lab(&[]);
    let (mut ann, mut bob) = (server.join(0, "ann"), server.join(0, "bob"));
    lab.set("Player::on_message ann", Trap::Panic);
    ann.send(Order::Pour(0, 0));
    ann.expect_farewell(Reason::Panic);
    bob.round_trip();
    assert_eq!(lab.events("Scene::on_leave"), ["Scene::on_leave (tainted) panic"]);
    assert_eq!((lab.count("Player::on_leave"), lab.count("Scene::on_open 0")), (0, 1));
    assert_eq!(server.stats().hook_panics, 1);
    server.assert_closed(&[("panic", 1)]);
    server.join(0, "ann");
}

#[test]
fn a_panic_in_a_scenes_hook_restarts_the_scene_around_the_other_players() {
    let (server, lab) = Server::lab(&[]);
    let (mut ann, mut bob) = (server.join(0, "ann"), server.join(0, "bob"));
    lab.set("Scene::on_message ann", Trap::Panic);
    ann.say(b"boom");
    ann.expect_farewell(Reason::Panic);
    let expected = ["Scene::on_message ann", "Scene::on_open 0", "Scene::on_enter bob", "Player::on_map_restart bob"];
    assert_eq!(story(&lab, expected[0]), expected);
    bob.round_trip();
}

#[test]
fn a_scene_that_keeps_panicking_closes_its_map_and_no_other() {
    let (server, lab) = Server::lab(&[]);
    let (mut ann, mut far) = (server.join(0, "ann"), server.join(1, "far"));
    lab.set("Scene::on_tick 0", Trap::Panic);
    lab.set("Scene::on_open 0", Trap::Panic);
    ann.round_trip();
    ann.expect_farewell(Reason::MapClosed);
    assert_eq!(lab.events("Player::on_leave"), ["Player::on_leave ann map_closed"]);
    far.round_trip();
    server.join(1, "ann");
}

#[test]
fn a_game_that_cannot_work_does_not_start() {
    struct Void;
    impl Scene for Void {
        type Player = Subject;
    }
    let void = |name| Blueprint::new(name, |_| Ok(Void));
    for (blueprint, cause) in [
        (void("void").maps([1]), "map 1 (void): the map is open already"),
        (void("Bench"), "two blueprints named \"bench\""),
        (void("void").tick(std::time::Duration::ZERO), "under 1 ms"),
        (Blueprint::new::<Void>("void", |_| anyhow::bail!("no tiles")).maps([9]), "map 9 (void): no tiles"),
    ] {
        let error = Lab::default().game().blueprint(blueprint).start(&quick(&[])).err().unwrap();
        assert_mentions(&format!("{error:#}"), &[cause]);
    }
}
