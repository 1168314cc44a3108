//! Reaching players and scenes on other maps.

use crate::support::*;
use mapbound::Recipient;

struct Cellar;

impl Scene for Cellar {
    type Player = Actor;
}

#[test]
fn a_player_is_reached_by_id_name_or_character_on_any_map_and_found_only_on_its_own() {
    for map in [0, 1] {
        let mut world = World::new();
        let (ann, bob) = (world.join("ann", 0), world.join("bob", 2));
        world.ask(bob, &format!("go {map}"));
        let id = world.script.id("bob");
        let found = world.act(ann, move |_, cx| {
            [Recipient::from(id), name("BOB").into(), character("bob").into()].map(|to| {
                cx.send_anywhere(to.clone(), "message");
                cx.tell(to.clone(), note("event"));
                cx.find(to)
            })
        });
        assert_eq!(found, [(map == 0).then_some(id); 3]);
        let mut heard = world.drain(bob);
        heard.sort();
        assert_eq!(heard, [["event"; 3], ["message"; 3]].concat());
    }
}

#[test]
fn a_letter_that_cannot_be_delivered_tells_its_sender_why() {
    let mut world = World::of(|script| usual_maps(script).map(40, || Cellar), "", 0);
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 1));
    let gone = world.script.id("bob");
    world.disconnect(bob);
    world.await_line("leave ended");
    let heir = world.join("cat", 1);
    world.cue(ann, move |_, cx| {
        let receipts = [
            cx.send_anywhere(gone, "hello"),
            cx.tell(name("bob"), note("hello")),
            cx.tell_map::<Stage, _>(99, note("hello")),
            cx.send_anywhere(name("cat"), Rest(&[])),
            cx.tell_map::<Stage, _>(40, note("hello")),
        ];
        receipts.into_iter().for_each(|receipt| _ = cx.on_failure(receipt, failed));
    });
    let failures = ["Offline", "Offline", "UnknownMap", "Unencodable", "WrongScene"];
    assert_eq!(world.drain(ann), failures.map(|why| format!("failed {why}")));
    assert_eq!(world.drain(heir), NOTHING);
    assert_eq!((world.stats().failed_requests, world.stats().hook_errors), (5, 1));
}

#[test]
fn a_failure_that_nobody_asked_about_is_counted_and_logged() {
    let (mut world, log) = (World::new(), Log::watch("there is no such blueprint"));
    world.direct(0, |_, cx| {
        cx.tell(name("nobody"), note("hello"));
        cx.open_map(7, "castle");
    });
    assert!(world.stats().failed_requests == 2 && log.has(&["WARN", "on_failure"]));
}

#[test]
fn input_can_be_held_until_a_letter_has_arrived_or_failed() {
    let mut world = World::new();
    let (ann, _bob) = (world.join("ann", 0), world.join("bob", 1));
    world.freeze(1, SECOND);
    for to in ["bob", "nobody"] {
        world.cue(ann, move |_, cx| {
            let receipt = cx.tell(name(to), note("gift"));
            let ticket = cx.on_failure(receipt, failed);
            cx.hold_input_until(ticket);
        });
        world.send(ann, to);
    }
    world.expect(ann, &["bob", "failed Offline", "nobody"]);
    assert!(world.script.times("ann@0 message bob")[0] > SECOND);
}

#[test]
fn a_message_to_a_player_on_the_same_map_keeps_its_place_among_the_maps_own() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 0));
    world.cue(ann, |_, cx| {
        cx.broadcast("a");
        cx.send_anywhere(name("bob"), "b");
        cx.broadcast("c");
    });
    assert_eq!(world.drain(bob), ["a", "b", "c"]);
}

#[test]
fn a_travellers_letters_keep_their_order_as_it_joins_their_recipient() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 1));
    world.cue(ann, |me, _| me.parting = Some(Box::new(|_, cx, _| _ = cx.send_anywhere(name("bob"), "b"))));
    world.send_all(ann, &["whisper bob a", "go 1", "whisper bob c"]);
    assert_eq!(world.drain(bob), ["a", "b", "c"]);
}

#[test]
fn a_tell_to_a_player_who_is_going_is_delivered_or_reported_but_not_both() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 1));
    for round in 0..10 {
        world.act(ann, |_, cx| {
            let receipt = cx.tell(name("bob"), note("gift"));
            cx.on_failure(receipt, failed);
        });
        if round == 4 {
            world.disconnect(bob);
        }
    }
    let (reported, delivered) = (world.drain(ann).len(), world.script.count("gift"));
    assert!(delivered >= 4 && reported >= 4 && delivered + reported == 10, "{delivered} and {reported}");
}

#[test]
fn a_scene_hears_of_its_failed_letter_and_one_to_a_map_that_closes_first_fails() {
    let mut world = World::new();
    world.direct(0, |_, cx| _ = cx.tell_map::<Stage, _>(1, note("in time")));
    world.await_line("scene@1 note in time");
    world.direct(0, |_, cx| _ = cx.close_map(1));
    world.direct(0, |_, cx| {
        let receipt = cx.tell_map::<Stage, _>(1, note("too late"));
        cx.on_failure(receipt, failed);
    });
    world.await_line("scene@0 note failed UnknownMap");
    assert_eq!(world.script.count("too late"), 0);
}

#[test]
fn a_kick_reaches_a_player_on_another_map_or_between_two() {
    for steps in 0..40 {
        let mut world = World::new();
        let ann = world.join("ann", 1);
        let id = world.script.id("ann");
        world.send_all(ann, &["go 2", "go 3", "go 2"]);
        (0..steps).for_each(|_| _ = world.step());
        world.direct(0, move |_, cx| cx.kick(id, "out"));
        assert_eq!(world.drain(ann).last().unwrap(), "bye kicked");
        assert_eq!(world.script.count("leave ended kicked"), 1);
    }
}

#[test]
fn past_a_stalled_maps_mailbox_bound_events_fail_and_a_message_ends_only_its_recipient() {
    let mut world = World::with("limits.mailbox_bytes_max = 10_000");
    let (ann, bob, cat) = (world.join("ann", 0), world.join("bob", 1), world.join("cat", 1));
    world.freeze(1, 3 * SECOND);
    world.cue(ann, |_, cx| {
        for number in 0..100 {
            let receipt = cx.tell(name("cat"), note(number));
            cx.on_failure(receipt, failed);
        }
    });
    world.send(ann, "whisper bob hello");
    let refused = world.drain(ann);
    assert!(refused.iter().all(|line| line == "failed MailboxFull") && (2..100).contains(&refused.len()));
    assert_eq!(world.drain(bob), ["bye out_of_memory"]);
    world.await_line("bob@1 leave ended out_of_memory");
    assert_eq!(world.drain(cat), (0..101 - refused.len()).map(|number| number.to_string()).collect::<Vec<_>>());
    world.send(ann, "whisper cat again");
    world.expect(cat, &["again"]);
}
