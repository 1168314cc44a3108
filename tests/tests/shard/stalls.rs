//! A map that is stuck in a hook: what its own clients hear, and that it harms no other.

use crate::support::*;
use mapbound::Reason;
use mapbound_tests::{Lab, Order, Trap};

/// A shard whose map 0 is stuck until this is dropped.
struct Stalled {
    server: Server,
    lab: Lab,
}

impl Stalled {
    /// Also gives a player who was on the map before it got stuck.
    fn start(settings: &[&str]) -> (Self, Peer) {
        let (server, lab) = Server::lab(settings);
        let mut ann = server.join(0, "ann");
        lab.set("Scene::on_tick 0", Trap::Stall);
        ann.send(Order::ForTheScene);
        await_events(&lab, "Scene::on_tick 0", 1);
        (Self { server, lab }, ann)
    }
}

impl Drop for Stalled {
    fn drop(&mut self) {
        self.lab.clear_traps();
    }
}

#[test]
fn a_stalled_map_holds_up_no_other_and_loses_no_input() {
    let (stalled, mut ann) = Stalled::start(&["shard.scene_threads=2"]);
    ann.say(b"during the stall");
    let mut far = stalled.server.join(1, "far");
    (0..10).for_each(|_| far.round_trip());
    stalled.lab.clear_traps();
    ann.expect_said(b"during the stall");
}

#[test]
fn a_stalled_maps_client_hears_its_close_reason_and_leaves_once_the_map_recovers() {
    let (stalled, mut ann) = Stalled::start(&["net.idle_timeout=700ms"]);
    ann.expect_farewell(Reason::Idle);
    assert_eq!(stalled.lab.count("Player::on_leave"), 0);
    drop(ann);
    stalled.lab.clear_traps();
    stalled.server.await_empty();
    assert_eq!(stalled.lab.events("Player::on_leave"), ["Player::on_leave ann idle"]);
    stalled.server.assert_closed(&[("idle", 1)]);
}

#[test]
fn a_stalled_maps_client_is_not_idle_while_it_sends_keep_alives() {
    let (stalled, mut ann) = Stalled::start(&["net.idle_timeout=1s"]);
    let _silent = stalled.server.knock(0, "silent");
    wait_for("a later arrival to time out", || {
        ann.write(&[0; 4]);
        std::thread::sleep(std::time::Duration::from_millis(20));
        stalled.server.stats().closed.contains_key("idle").then_some(())
    });
    stalled.lab.clear_traps();
    ann.round_trip();
}

#[test]
fn a_stalled_maps_client_that_sends_a_bad_frame_is_closed_by_the_idle_deadline() {
    let (_stalled, mut ann) = Stalled::start(&["net.idle_timeout=700ms"]);
    ann.write(&[0x7F; 4]);
    ann.expect_farewell(Reason::BadFrame);
}

/// Otherwise players who give up and try again would use up `limits.connections_max` for the whole shard.
#[test]
fn a_stalled_map_does_not_keep_the_connections_of_clients_that_have_gone() {
    let (stalled, ann) = Stalled::start(&["net.idle_timeout=700ms", "net.close_timeout=200ms"]);
    let mut bob = stalled.server.knock(0, "bob");
    bob.say(b"hello?");
    stalled.server.await_stats("both sessions", |stats| stats.players == 2);
    drop((ann, bob));
    stalled.server.await_stats("the connections to be freed", |stats| stats.connections == 0);
}

#[test]
fn a_stalled_maps_client_hears_that_the_shard_is_stopping() {
    let (server, lab) = Server::lab(&["shard.shutdown_timeout=700ms"]);
    lab.set("Player::on_enter", Trap::Stall);
    let mut ann = server.knock(0, "ann");
    await_events(&lab, "Player::on_enter", 1);
    let error = server.0.stop().unwrap_err().to_string();
    lab.clear_traps();
    assert_mentions(&error, &["map 0", "Player::on_enter"]);
    ann.expect_farewell(Reason::Shutdown);
}
