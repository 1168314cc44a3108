//! The test kit's own promises.

use crate::support::*;

#[test]
#[should_panic(expected = "(seed 0): as scripted")]
fn a_hooks_panic_fails_the_test_and_gives_the_seed() {
    let mut world = World::new();
    world.script.panic_at("scene@0 tick", 1);
    world.run_for(SECOND);
}

#[test]
#[should_panic(expected = "waited a minute and got no message")]
fn waiting_for_a_message_that_never_comes_fails_the_test() {
    let mut world = World::new();
    let ann = world.join("ann", 0);
    world.recv::<String>(ann);
}

#[test]
fn the_seed_decides_each_maps_random_numbers() {
    let rolls = |seed| {
        let mut world = World::of(usual_maps, "", seed);
        [0, 1].map(|map| world.direct(map, |_, cx| cx.rng().u64(..)))
    };
    assert!(rolls(1) == rolls(1) && rolls(1) != rolls(2) && rolls(1)[0] != rolls(1)[1]);
}

#[test]
fn an_idle_client_lasts_an_hour_unless_it_stops_its_keep_alives() {
    let mut world = World::of(|script| script.game().blueprint(script.blueprint("room").maps([0])), "", 0);
    let (ann, bob) = (world.join("ann", 0), world.join("bob", 0));
    world.send_bytes(bob, &[]);
    let start = world.now();
    world.run_for(3600 * SECOND);
    assert_eq!(world.now() - start, 3600 * SECOND);
    assert_eq!((world.ask(ann, "here"), world.drain(bob).join("")), ("here".into(), "bye idle".into()));
}

#[test]
fn a_client_that_stops_reading_gets_everything_once_it_resumes() {
    let mut world = World::new();
    let (ann, line) = (world.join("ann", 0), "x".repeat(10_000));
    world.set_reading(ann, false);
    world.send_all(ann, &[&line[..]; 20]);
    assert_eq!(world.drain(ann).len(), 6);
    assert!(world.stats().backlog_bytes > 0);
    world.set_reading(ann, true);
    assert_eq!((world.drain(ann).len(), world.stats().backlog_bytes), (14, 0));
}

#[test]
fn a_map_can_be_looked_at_in_the_middle_of_a_tick_and_a_stop_names_it() {
    let mut world = World::new();
    world.join("ann", 1);
    world.freeze(1, 60 * SECOND);
    assert!(world.scene::<Stage>(1).is_some() && world.players::<Actor>(1).unwrap().len() == 1);
    assert!(world.stop().unwrap_err().to_string().contains("finished: map 1"));
    let late = world.connect();
    assert!(world.is_closed(late));
}
