//! Moves, alone and in parties, and each way that one is refused.

use crate::support::*;

#[test]
fn a_traveller_keeps_its_session_and_state_and_the_hooks_run_in_order() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    let id = world.act(ann, |me, cx| {
        me.gold = 7;
        cx.id()
    });
    world.script.clear_journal();
    assert_eq!(world.ask(ann, "go 1"), "in 1");
    let hooks = ["scene@1 admit from 0 ann", "scene@0 leave ann", "ann@0 leave travelling", "ann@1 enter"];
    assert_eq!(world.script.lines("")[1..], [&hooks[..], &["scene@1 enter ann"]].concat());
    assert_eq!(world.players::<Actor>(1).unwrap()[id].gold, 7);
    assert!(world.players::<Actor>(0).unwrap().is_empty());
    assert_eq!((world.map(0).unwrap().players, world.map(1).unwrap().players, world.stats().moves), (0, 1, 1));
}

#[test]
fn input_behind_a_move_is_handled_on_the_map_that_it_leads_to() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.send_all(ann, &["a", "go 1", "b", "go 99", "c", "go 1", "go 2", "d"]);
    world.expect(ann, &["a", "in 1", "b", "refused UnknownMap", "c", "in 1", "in 2", "d"]);
    let places = ["ann@0 message a", "ann@1 message b", "ann@1 message c", "ann@2 message d"];
    assert_eq!(places.map(|line| world.script.count(line)), [1; 4]);
}

#[test]
fn a_held_travellers_long_input_is_left_in_the_socket_and_none_is_lost() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.freeze(1, 3 * SECOND);
    world.send(ann, "go 1");
    let lines: Vec<_> = (0..300).map(|number| format!("{number:03000}")).collect();
    lines.iter().for_each(|line| world.send(ann, line));
    world.run_for(2 * SECOND);
    assert!(world.stats().bytes_in < 450_000, "{:?}", world.stats());
    world.expect(ann, &["in 1"]);
    lines.iter().for_each(|line| world.expect(ann, &[line]));
}

#[test]
fn what_the_old_map_says_last_comes_before_what_the_new_one_says_first() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 0));
    world.act(ann, |me, _| me.parting = Some(Box::new(|_, cx, _| cx.broadcast("goodbye"))));
    world.send(ann, "go 1");
    assert_eq!(world.drain(ann), ["goodbye", "in 1"]);
    assert_eq!(world.drain(bob), ["goodbye"]);
}

#[test]
fn a_move_takes_at_most_three_ticks_for_every_pair_of_phases() {
    let mut world = World::of(|script| script.game().blueprint(script.blueprint("room").maps(0..10)), "", 0);
    let ann = world.join("ann", 0);
    let (mut phases, mut longest) = (std::collections::BTreeSet::new(), Duration::ZERO);
    for (from, to) in (0..10).flat_map(|from| (0..10).map(move |to| (from, to))) {
        for delay in [0, 1, 50, 94, 99] {
            world.ask(ann, &format!("go {from}"));
            phases.insert(world.script.times("enter").last().unwrap().as_millis() % 100);
            world.run_for(delay * MS);
            let sent = world.now();
            assert_eq!(world.ask(ann, &format!("go {to}")), format!("in {to}"));
            longest = longest.max(world.now() - sent);
            world.script.clear_journal();
        }
    }
    assert!(phases.len() >= 10 && longest <= 3 * TICK, "{longest:?} over {phases:?}");
}

#[test]
fn a_refused_player_stays_is_told_why_and_goes_on() {
    let mut world = World::with("limits.maps_max = 8");
    let ann = world.join("ann", 0);
    let _full = [world.join("bob", 30), world.join("cat", 30), world.join("dan", "cave:a")];
    world.direct(1, |stage, _| stage.password = Some("swordfish"));
    world.script.trap("scene@2 admit", 1, || anyhow::bail!("cannot decide"));
    let by_number = world.instances()[0].to_string();
    for (place, why) in [
        ("99", "UnknownMap"),
        ("castle:a", "UnknownMap"),
        (&by_number, "UnknownMap"),
        ("30", "Full"),
        ("1", r#"Refused("password?")"#),
        ("2", "NoAnswer"),
        ("cave:b", "TooManyMaps"),
    ] {
        world.send_all(ann, &[&format!("go {place}"), "still here"]);
        world.expect(ann, &[&format!("refused {why}"), "still here"]);
    }
    assert_eq!((world.script.count("leave"), world.stats().moves), (0, 0));
}

#[test]
fn a_scene_judges_a_party_by_its_pass_and_is_not_asked_about_a_login() {
    let mut world = World::new();
    world.direct(1, |stage, _| stage.password = Some("swordfish"));
    let (ann, _bob) = (world.join("ann", 0), world.join("bob", 1));
    assert_eq!(world.script.count("admit"), 0);
    world.cue(ann, |_, cx| cx.travel(Destination::from(1).with_pass("herring".to_owned())));
    world.cue(ann, |_, cx| cx.travel(Destination::from(1).with_pass(7)));
    world.cue(ann, |_, cx| cx.travel(Destination::from(1).with_pass("swordfish".to_owned())));
    world.expect(ann, &[r#"refused Refused("password?")"#, r#"refused Refused("password?")"#, "in 1"]);
}

#[test]
fn a_stuck_destination_is_given_up_on_and_its_late_answer_moves_nobody() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.freeze(30, 8 * SECOND);
    world.send_all(ann, &["go 30", "go 1"]);
    world.expect(ann, &["refused NoAnswer", "in 1"]);
    assert_eq!(world.script.times("refused")[0] - world.script.times("message go 30")[0], 5 * SECOND);
    world.await_line("scene@30 admit");
    assert_eq!(world.drain(ann), NOTHING);
    let _seats_are_free = [world.join("bob", 30), world.join("cat", 30)];
}

#[test]
fn a_waiting_travellers_other_hooks_run_as_usual() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.freeze(1, 2 * SECOND);
    world.cue(ann, |_, cx| {
        cx.after(TICK, note("meanwhile"));
        cx.travel(1);
    });
    world.expect(ann, &["meanwhile", "in 1"]);
}

#[test]
fn a_party_moves_together_or_not_at_all() {
    let mut world = World::new();
    let clients = ["ann", "bob", "cat"].map(|name| world.join(name, 0));
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| world.script.id(name));
    world.direct(0, move |_, cx| cx.travel_together([ann, bob, cat], 30));
    clients.iter().for_each(|&client| world.expect(client, &["refused Full"]));
    world.direct(0, move |_, cx| cx.travel_together([bob, ann, bob], 30));
    assert_eq!(clients.map(|client| world.drain(client).join("")), ["in 30", "in 30", ""]);
    assert_eq!(world.script.lines("scene@30 admit"), ["scene@30 admit from 0 bob ann"]);
}

#[test]
fn a_party_with_a_member_elsewhere_is_refused_before_the_input_behind_it() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 1));
    let party = ["ann", "bob"].map(|name| world.script.id(name));
    world.cue(ann, move |_, cx| cx.travel_together(party, 2));
    world.send(ann, "next");
    assert_eq!(world.drain(ann), ["refused PartyBroken", "next"]);
    assert_eq!(world.drain(bob), ["refused PartyBroken"]);
}

#[test]
fn a_broken_party_is_told_even_if_its_maps_mailbox_is_full() {
    let mut world = World::with("limits.mailbox_bytes_max = 1");
    let (ann, _bob) = (world.join("ann", 0), world.join("bob", 1));
    let party = ["ann", "bob"].map(|name| world.script.id(name));
    world.cue(ann, move |_, cx| cx.travel_together(party, 2));
    assert_eq!(world.drain(ann), ["refused PartyBroken"]);
}

#[test]
fn a_second_move_is_refused_while_the_first_is_under_way() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.cue(ann, |_, cx| [1, 2].into_iter().for_each(|map| cx.travel(map)));
    let mut heard = world.drain(ann);
    heard.sort();
    assert_eq!(heard, ["in 1", "refused PartyBroken"]);
}

#[test]
fn players_of_a_full_map_can_all_enter_it_again_at_once() {
    let mut world = World::new();
    let clients = ["ann", "bob"].map(|name| world.join(name, 30));
    clients.iter().for_each(|&client| world.send(client, "go 30"));
    assert_eq!(clients.map(|client| world.drain(client).join("")), ["in 30", "in 30"]);
    let late = world.knock("cat", 30);
    world.expect(late, &["bye map_full"]);
}

#[test]
fn entering_a_map_again_takes_no_second_seat() {
    let mut world = World::new();
    let ann = world.join("ann", 30);
    world.act(ann, |_, cx| cx.travel(30));
    world.set_jitter(Duration::ZERO);
    world.join("bob", 30);
    world.expect(ann, &["in 30"]);
}

#[test]
fn seats_kept_for_a_party_go_to_nobody_else() {
    let mut world = World::new();
    let (ann, _bob, cat) = (world.join("ann", 0), world.join("bob", 0), world.join("cat", 1));
    let party = ["ann", "bob"].map(|name| world.script.id(name));
    world.freeze(30, 2 * SECOND);
    world.act(ann, move |_, cx| cx.travel_together(party, 30));
    assert_eq!(world.ask(cat, "go 30"), "refused Full");
    let late = world.knock("dan", 30);
    world.expect(late, &["bye map_full"]);
    world.expect(ann, &["in 30"]);
}

#[test]
fn time_does_not_go_back_on_a_map_that_is_running_late() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.send(ann, "go 1");
    world.await_line("scene@1 admit");
    world.stall(1, 350 * MS);
    world.send_all(ann, &["go 0", "go 1", "go 0", "done"]);
    world.expect(ann, &["in 1", "in 0", "in 1", "in 0", "done"]);
    assert!(world.script.times("ann@").is_sorted() && world.map(1).unwrap().overruns == 1);
}

#[test]
fn every_move_of_a_client_that_has_gone_is_made_however_long_they_take() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.script.clear_journal();
    world.send_all(ann, &["go 10", "go 0"].repeat(450));
    world.disconnect(ann);
    assert!(world.run_until(Duration::from_secs(600), |sim| sim.stats().players == 0));
    // The last one is asked for, and then the session ends where it is.
    assert_eq!(world.stats().moves, 899);
}

#[test]
fn a_stall_on_the_origin_does_not_cost_a_move_that_was_admitted() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.join("bob", 10);
    world.freeze(10, Duration::from_secs(2));
    world.act(ann, |_, cx| cx.travel(10));
    world.freeze(0, Duration::from_secs(8));
    assert_eq!(world.recv::<String>(ann), "in 10");
}

#[test]
fn a_client_that_goes_behind_much_held_input_does_not_stay_for_ever() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.act(ann, |_, cx| {
        let never = cx.after(Duration::MAX, note("never"));
        cx.hold_input_until(never);
    });
    world.send_all(ann, &["go 10"; 2000]);
    world.run_for(Duration::from_secs(10));
    world.disconnect(ann);
    assert!(world.run_until(Duration::from_secs(60), |sim| sim.stats().players == 0));
}
