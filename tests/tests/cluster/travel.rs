//! Players who cross from shard to shard.

use crate::nomad::{self, Visitor};
use crate::support::*;
use crate::world::{World, await_cluster};
use std::time::Duration;

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_guest_crosses_with_its_state_its_name_its_topics_and_its_unread_input() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let mut ann = Visitor::enter(&a, "guest ann 1");
    ann.say("note tent, join news, echo before, go 2, echo after, show").expect("before");
    ann.follow("b").expect(r#"in 2, after, "tent" "" None"#);

    Visitor::enter(&a, "guest bob 1").say("publish news rain");
    ann.expect("rain");
    Visitor::new(a.address(), "guest ANN 1").expect("already_online");
    ann.say("go 1").follow("a").expect("in 1");
    assert_eq!(await_cluster(&b, "a departure", |it| it.departures == 1).arrivals, 1);
    b.await_empty();
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_ticket_works_once_and_only_where_it_leads() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let (_, ticket) = Visitor::enter(&a, "guest ann 1").say("go 2").await_ticket("b");
    Visitor::new(b.address(), &ticket).expect("in 2");
    for ticket in [&ticket, "ticket 00", &format!("ticket {}", "0".repeat(48))] {
        Visitor::new(b.address(), ticket).expect("bad_ticket");
    }
    let (_, ticket) = Visitor::enter(&a, "guest bob 1").say("go 2").await_ticket("b");
    Visitor::new(a.address(), &ticket).expect("bad_ticket");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_login_since_the_departure_beats_the_ticket() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    for (name, stays) in [("ann", true), ("bob", false)] {
        let login = format!("member {name} 1");
        let (_, ticket) = Visitor::enter(&a, &login).say("go 2").await_ticket("b");
        let newer = stays.then_some(Visitor::enter(&a, &login));
        if !stays {
            let mut asker = Visitor::enter(&b, "guest asker 2");
            wait_for("the release", || (asker.say("where bob").hear() == "None").then_some(()));
        }
        Visitor::new(b.address(), &ticket).expect("taken_over");
        newer.into_iter().for_each(|mut newer| _ = newer.say("show").expect(r#""" "" Some(2)"#));
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_login_beats_the_ticket_of_a_character_that_the_game_keeps_itself() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let (_, stale) = Visitor::enter(&a, "own 7 1").say("note rich, go 2").await_ticket("b");
    let (_, fresh) = Visitor::enter(&a, "own 7 1").say("note poor, go 2").await_ticket("b");
    Visitor::new(b.address(), &stale).expect("taken_over");
    Visitor::new(b.address(), &fresh).expect("in 2").say("show").expect(r#""poor" "" None"#);
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_login_is_sent_on_with_what_it_changed() {
    let world = World::new();
    let (a, _b) = world.pair(&[]);
    for logins in 1..=2 {
        let mut ann = Visitor::new(a.address(), "member ann 2");
        ann.follow("b").expect("in 2").say("show").expect(&format!(r#""" "" Some({logins})"#));
    }
    Visitor::new(a.address(), "guest bob 77").expect("unknown_map");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn the_other_shard_decides_while_the_player_stays_put() {
    let world = World::new();
    let (a, _b) = world.pair(&[]);
    let (mut ann, mut bob) = (Visitor::enter(&a, "guest ann 1"), Visitor::enter(&a, "guest bob 1"));
    ann.say("go 3, go 3 herring, go 77, echo here").expect(r#"Refused("pass?"), Refused("pass?"), UnknownMap, here"#);
    let (address, ticket) = ann.say("go 3 swordfish").await_ticket("b");
    // The one seat is kept.
    bob.say("go 3 swordfish").expect("Full");
    let mut ann = Visitor::new(address, &ticket);
    ann.expect("in 3").say("go 0").expect("in 0");
    bob.say("go 3 swordfish").follow("b").expect("in 3");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_stored_scene_is_on_one_shard_at_a_time() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    Visitor::enter(&b, "guest dan 2").say("go 9").follow("a").expect("in 9");

    let mut ann = Visitor::enter(&a, "guest ann cellar");
    let (mut bob, mut cat) = (Visitor::new(b.address(), "guest bob cellar"), Visitor::enter(&b, "guest cat 2"));
    bob.follow("a").expect("in cellar");
    cat.say("go cellar, visits").follow("a").expect("in cellar, Some(3)");

    [&mut ann, &mut bob, &mut cat].into_iter().for_each(|visitor| _ = visitor.say("go 0").expect("in 0"));
    a.await_stats("the cellar to close", |it| it.maps.values().all(|map| !map.instance) && it.store.lag.is_zero());
    Visitor::enter(&b, "guest eve cellar").say("visits").expect("Some(4)");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn instances_that_are_given_to_a_shard_meet_there() {
    let world = World::new();
    let (a, b) = world.pair(&["maps.vault.shard=b"]);
    Visitor::enter(&a, "guest ann 1").say("go cellar").follow("b").expect("in cellar");
    assert!(b.stats().maps.contains_key(&9.into()) && a.stats().maps.values().all(|map| &*map.blueprint == "camp"));
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_drain_sends_players_to_the_same_map_or_to_one_like_it() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let (mut ann, mut bob) = (Visitor::enter(&a, "member ann 0"), Visitor::enter(&a, "guest bob 1"));
    let mut follower = mapbound::client::Client::connect(a.address()).unwrap();
    follower.send("guest cat 0").unwrap();
    assert_eq!(follower.recv::<String>().unwrap(), "in 0");

    a.0.operator().drain(Duration::from_secs(2)).unwrap();
    assert_eq!(follower.recv::<String>().unwrap(), "in 0");
    ann.follow("b").expect("in 0").say("show").expect(r#""" "" Some(1)"#);
    bob.follow("b").expect("in 0");
    a.0.wait().unwrap();
    await_cluster(&b, "the shard to be down", |it| !it.shards[0].up);
    assert_eq!(b.stats().players, 3);
    bob.say("go 1").expect("NoAnswer");
    Visitor::new(b.address(), "guest dan 1").expect("map_stuck");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_topic_that_is_left_on_the_way_out_does_not_cross() {
    let world = World::new();
    let (a, _b) = world.pair(&[]);
    let mut ann = Visitor::enter(&a, "guest ann 1");
    ann.say("join campfire, join news, go 2").follow("b").expect("in 2");
    ann.say("publish campfire song, publish news rain").expect("rain");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_seat_that_is_kept_on_a_map_is_kept_on_its_shard_too() {
    let world = World::new();
    let (a, b) = world.pair(&["limits.players_max=2"]);
    let _resident = Visitor::enter(&b, "guest cat 2");
    let (mut ann, mut bob) = (Visitor::enter(&a, "guest ann 1"), Visitor::enter(&a, "guest bob 1"));
    ann.say("go 3").expect(r#"Refused("pass?")"#);
    let (address, ticket) = ann.say("go 2").await_ticket("b");
    bob.say("go 2").expect("Full");
    Visitor::new(address, &ticket).expect("in 2").say("go 1").follow("a").expect("in 1");
    bob.say("go 2").follow("b").expect("in 2");
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_drain_waits_for_a_traveller_that_was_admitted_before_it_and_sends_it_on() {
    let world = World::new();
    let (a, b) = world.pair(&[]);
    let (address, ticket) = Visitor::enter(&a, "guest ann 1").say("note tent, go 2").await_ticket("b");
    b.0.operator().drain(Duration::ZERO).unwrap();
    Visitor::new(b.address(), "guest bob 2").expect("shutdown");
    let mut ann = Visitor::new(address, &ticket);
    ann.expect("in 2").follow("a").expect("in 0").say("show").expect(r#""tent" "" None"#);
    b.0.wait().unwrap();
}

#[test]
fn a_shard_that_is_alone_takes_no_ticket() {
    let alone = Server::start(nomad::game().with_store(), &quick(&[]));
    Visitor::new(alone.address(), &format!("ticket {}", "0".repeat(48))).expect("bad_ticket");
}
