//! Timers of players and scenes, and input that is held on them.

use crate::support::*;
use std::assert_matches;

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn a_timer_fires_once_in_the_first_tick_after_its_delay_and_never_in_its_own() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    let set = world.act(ann, |_, cx| {
        [201, 200, 0, 1].into_iter().for_each(|millis| _ = cx.after(millis * MS, note(format!("after {millis}."))));
        cx.now()
    });
    assert_eq!(world.drain(ann), ["after 0.", "after 1.", "after 200.", "after 201."]);
    assert_eq!(world.script.times("after"), [1, 1, 2, 3].map(|ticks| set + ticks * TICK));
}

#[test]
fn timers_due_at_once_fire_in_the_order_they_were_set_even_after_a_move() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.act(ann, |_, cx| {
        let tickets = ["a", "b", "c", "d", "e"].map(|text| cx.after(500 * MS, note(text)));
        cx.cancel(tickets[1]);
        cx.travel(1);
    });
    assert_eq!(world.drain(ann), ["in 1", "a", "c", "d", "e"]);
}

#[test]
fn a_repeating_timer_does_not_drift() {
    let mut world = World::new();
    let set = world.direct(0, |_, cx| {
        cx.every(250 * MS, note("beat"));
        cx.now()
    });
    world.run_for(100 * SECOND + TICK / 2);
    let expected = (1..=400u32).map(|beat| set + (beat * 250).div_ceil(100) * TICK);
    assert_eq!(world.script.times("beat"), expected.collect::<Vec<_>>());
}

#[test]
fn a_repeating_timer_fires_at_most_once_a_tick_and_skips_what_a_stall_made_it_miss() {
    let mut world = World::new();
    let set = world.direct(0, |_, cx| {
        cx.every(Duration::ZERO, note("fast"));
        cx.every(SECOND, note("slow"));
        cx.now()
    });
    world.stall(0, 5500 * MS);
    world.run_for(7500 * MS);
    assert_eq!(world.script.count("fast") as u64, world.map(0).unwrap().ticks - 1);
    assert_eq!(world.script.times("slow")[1..], [set + 6 * SECOND, set + 7 * SECOND]);
}

#[test]
fn a_cancelled_timer_never_fires_and_only_an_open_ticket_can_be_cancelled() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    let [fired, once, repeating] = world.act(ann, |_, cx| {
        [cx.after(TICK, note("fired")), cx.after(5 * SECOND, note("never")), cx.every(SECOND, note("again"))]
    });
    world.send(ann, "go 1");
    world.run_for(2 * SECOND);
    assert!(!world.direct(0, move |_, cx| cx.cancel(once)), "its owner is on another map");
    let cancelled = world.act(ann, move |_, cx| [fired, once, repeating, once].map(|ticket| cx.cancel(ticket)));
    assert_eq!(cancelled, [false, true, true, false]);
    world.run_for(10 * SECOND);
    assert_eq!(world.drain(ann), ["fired", "in 1", "again", "again"]);
}

#[test]
fn a_timer_follows_its_traveller_and_keeps_its_time() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    let set = world.act(ann, |_, cx| {
        cx.every(SECOND, note("beat"));
        cx.now()
    });
    for place in ["1", "20", "cave:a", "2"].iter().cycle().take(100) {
        world.send(ann, format!("go {place}"));
    }
    world.run_for(20 * SECOND + SECOND / 2);
    let beats = world.script.times("beat");
    assert_eq!((beats.len(), world.stats().moves), (20, 100));
    for (due, beat) in (1..).map(|second| set + second * SECOND).zip(beats) {
        assert!((due..=due + 2 * TICK).contains(&beat), "due at {due:?}, fired at {beat:?}");
    }
}

#[test]
fn a_timer_fires_for_a_player_who_keeps_moving_between_slow_maps() {
    let mut world = World::with("maps.room.tick = '1s'");
    let ann = world.join("ann", 0);
    let set = world.act(ann, |_, cx| {
        cx.after(SECOND, note("poison"));
        cx.now()
    });
    (0..400).for_each(|hop| world.send(ann, format!("go {}", (hop + 1) % 2)));
    world.await_line("poison");
    assert!(world.script.times("poison")[0] <= set + 3 * SECOND, "{:?}", world.script.times("poison"));
}

#[test]
fn a_timer_ends_with_its_session_or_its_scene() {
    let mut world = World::new();
    world.allow_panics();
    let ann = world.join("ann", 0);
    world.act(ann, |_, cx| cx.every(2 * SECOND, note("orphan")));
    [1, 2].into_iter().for_each(|map| _ = world.direct(map, |_, cx| cx.every(2 * SECOND, note("orphan"))));
    world.disconnect(ann);
    world.script.panic_at("scene@1 tick", 1);
    world.direct(3, |_, cx| _ = cx.close_map(2));
    world.await_line("leave ended");
    world.direct(3, |_, cx| _ = cx.open_map(2, "room"));
    world.join("ann", 0);
    world.run_for(10 * SECOND);
    assert_eq!((world.script.count("orphan"), world.script.count("scene@2 open")), (0, 2));
}

#[test]
fn f15_a_sixty_day_timer_does_not_fire_early() {
    let game = |script: &Script| {
        let den = script.blueprint("den").maps([0]).sleep_when_empty();
        script.game().blueprint(den).blueprint(script.blueprint("inn").maps([1]).tick(3600 * SECOND))
    };
    let mut world = World::of(game, "net.idle_timeout = '3days'", 0);
    let ann = world.join("ann", 0);
    let scenes = world.direct(0, |_, cx| (cx.after(60 * DAY, note("rent")), cx.now()).1);
    let players = world.act(ann, |_, cx| (cx.after(60 * DAY, note("rent")), cx.travel(1), cx.now()).2);
    world.run_for(60 * DAY - SECOND);
    assert_eq!(world.script.count("rent"), 0);
    world.run_for(DAY);
    assert_eq!(world.script.times("scene@0 note rent"), [scenes + 60 * DAY]);
    assert_matches!(world.script.times("ann@1 note rent")[..], [at] if at >= players + 60 * DAY);
    assert!(world.map(0).unwrap().ticks < 10);
}

#[test]
fn a_timer_that_is_never_due_does_no_harm() {
    let game = |script: &Script| script.game().blueprint(script.blueprint("den").maps([0]).sleep_when_empty());
    let mut world = World::of(game, "", 0);
    world.direct(0, |_, cx| [cx.after(Duration::MAX, note("never")), cx.every(Duration::MAX, note("never"))]);
    assert!((0..100).any(|_| !world.step()), "the shard never comes to rest");
    world.join("ann", 0);
    assert_eq!(world.script.count("never"), 0);
}

#[test]
fn held_input_waits_for_every_ticket_on_whichever_map_the_player_is_by_then() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.cue(ann, |_, cx| {
        for ticket in [cx.after(SECOND, note("first")), cx.every(2 * SECOND, note("second"))] {
            cx.hold_input_until(ticket);
            cx.hold_input_until(ticket);
        }
        cx.travel(1);
    });
    world.send_all(ann, &["a", "b"]);
    world.expect(ann, &["in 1", "first", "second", "a", "b"]);
    assert_eq!(world.ask(ann, "c"), "c");
}

#[test]
fn cancelling_a_ticket_releases_the_input_and_a_settled_one_holds_nothing() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    let ticket = world.act(ann, |_, cx| {
        let ticket = cx.after(DAY, note("never"));
        cx.hold_input_until(ticket);
        ticket
    });
    world.send(ann, "held");
    assert_eq!(world.drain(ann), NOTHING);
    assert!(world.direct(0, move |_, cx| cx.cancel(ticket)));
    world.cue(ann, move |_, cx| cx.hold_input_until(ticket));
    world.send(ann, "free");
    world.expect(ann, &["held", "free"]);
}

#[test]
fn a_client_that_goes_while_held_for_long_does_not_stay_in_the_world() {
    // Behind much unread input the socket is not read, so the disconnect is not seen.
    for (bytes, within) in [(10, 31 * SECOND), (10_000, 101 * SECOND)] {
        let mut world = World::new();
        let ann = world.join("ann", 0);
        world.act(ann, |_, cx| {
            let ticket = cx.after(100 * SECOND, note("at last"));
            cx.hold_input_until(ticket);
        });
        for _ in 0..20 {
            world.send(ann, "x".repeat(bytes / 20 + 1));
            world.run_for(TICK);
        }
        world.disconnect(ann);
        world.run_for(within);
        assert_eq!((world.script.count("leave ended"), world.stats().players), (1, 0), "behind {bytes} bytes");
    }
}

#[test]
fn a_player_who_piles_up_timers_is_closed_alone() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 0));
    world.cue(ann, |_, cx| (0..16_384).for_each(|_| _ = cx.after(DAY, note("never"))));
    assert_eq!(world.ask(ann, "at the bound"), "at the bound");
    world.cue(ann, |_, cx| _ = cx.after(DAY, note("never")));
    world.expect(ann, &["bye out_of_memory"]);
    assert_eq!(world.ask(bob, "fine"), "fine");
}
