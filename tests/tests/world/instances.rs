//! Maps that are found or opened by key, and freed once they stand empty.

use crate::support::*;

#[test]
fn f10_five_who_enter_at_once_share_one_instance() {
    for seed in 0..50 {
        let mut world = World::of(usual_maps, "", seed);
        let mut clients: Vec<_> = (0..4).map(|map| world.join(&format!("p{map}"), map / 2)).collect();
        world.set_jitter(seed as u32 * 4 * MS);
        clients.iter().for_each(|&client| world.send(client, "go cave:a"));
        world.run_for(seed as u32 * 2 * MS);
        clients.push(world.knock("late", "CAVE:a"));
        clients.iter().for_each(|&client| world.expect(client, &["in a"]));
        let [instance] = world.instances()[..] else { panic!("{:?}", world.instances()) };
        assert_eq!((world.script.count("scene@a open"), world.map(instance).unwrap().players), (1, 5));
    }
}

#[test]
fn f10_entering_as_the_last_one_leaves_or_as_it_is_freed_works() {
    let mut openings = std::collections::BTreeSet::new();
    for (delay, by_login) in (0..450).step_by(3).flat_map(|delay| [(delay, false), (delay, true)]) {
        let mut world = World::of(usual_maps, "maps.cave.empty_timeout = '200ms'", delay.into());
        let (ann, mut bob) = (world.join("ann", "cave:a"), world.join("bob", 1));
        world.set_jitter(30 * MS);
        world.send(ann, "go 0");
        world.run_for(delay * MS);
        if by_login {
            bob = world.knock("cat", "cave:a");
        } else {
            world.send(bob, "go cave:a");
        }
        assert_eq!(world.drain(bob), ["in a"], "after {delay} ms");
        assert_eq!(world.instances().len(), 1);
        assert_eq!(world.script.count("scene@a open"), world.script.count("scene@a close") + 1);
        openings.insert((by_login, world.script.count("scene@a open")));
    }
    assert_eq!(Vec::from_iter(openings), [(false, 1), (false, 2), (true, 1), (true, 2)]);
}

#[test]
fn f10_an_instance_that_is_never_entered_is_freed() {
    let mut world = World::with("maps.cave.players_max = 1");
    let [ann, bob, _cat] = ["ann", "bob", "cat"].map(|name| world.join(name, 0));
    let party = ["bob", "cat"].map(|name| world.script.id(name));
    world.script.trap("scene@refusing admit", 1, || anyhow::bail!("no"));
    assert_eq!(world.ask(ann, "go cave:refusing"), "refused NoAnswer");
    world.cue(bob, move |_, cx| cx.travel_together(party, Destination::instance("cave", "small")));
    world.expect(bob, &["refused Full"]);
    world.send(ann, "go cave:forsaken");
    world.disconnect(ann);
    world.await_line("leave ended");
    assert_eq!(world.instances().len(), 3);
    world.run_for(3 * SECOND);
    assert_eq!(world.instances(), []);
    for key in ["refusing", "small", "forsaken"] {
        let count = |hook| world.script.count(&format!("scene@{key} {hook}"));
        assert_eq!(["open", "enter", "close"].map(count), [1, 0, 1], "{key}");
    }
}

#[test]
fn an_instance_lasts_for_its_empty_timeout_counted_from_the_last_leave() {
    let configured = ("maps.cave.empty_timeout = '7s'", "cave", 7);
    for (config, blueprint, seconds) in [("", "cave", 2), configured, ("", "room", 30)] {
        let mut world = World::with(config);
        let ann = world.join("ann", format!("{blueprint}:a"));
        world.run_for(40 * SECOND);
        world.ask(ann, "go 0");
        world.run_for(SECOND);
        world.send_all(ann, &[&format!("go {blueprint}:a"), "go 0"]);
        world.run_for(40 * SECOND);
        let ([_, left], [closed]) = (&world.script.times("scene@a leave")[..], &world.script.times("close")[..]) else {
            panic!("{:?}", world.script.lines("scene@a"))
        };
        assert!((seconds * SECOND..seconds * SECOND + TICK).contains(&(*closed - *left)), "{left:?} {closed:?}");
    }
}

#[test]
fn each_key_of_each_blueprint_has_its_own_state_and_a_freed_instance_starts_afresh() {
    let mut world = World::new();
    let ann = world.join("ann", "cave:a");
    let gold_at = |world: &mut World, place: &str| {
        world.ask(ann, &format!("go {place}"));
        world.act(ann, |_, cx| std::mem::replace(&mut cx.scene_mut::<Stage>().unwrap().gold, 1))
    };
    assert_eq!(["cave:a", "cave:b", "room:a", "cave:a", "0"].map(|place| gold_at(&mut world, place)), [0, 0, 0, 1, 0]);
    world.run_for(3 * SECOND);
    assert_eq!(gold_at(&mut world, "cave:a"), 0);
}

#[test]
fn a_closing_instances_key_leads_to_a_new_one_at_once() {
    let mut world = World::new();
    let (ann, bob) = (world.join("ann", "cave:a"), world.join("bob", 1));
    let old = world.instances()[0];
    world.freeze(0, 2 * SECOND);
    world.act(bob, move |_, cx| _ = cx.close_map(old));
    assert_eq!((world.ask(bob, "go cave:a"), world.instances().len()), ("in a".into(), 2));
    world.expect(ann, &["in 0"]);
    let cat = world.join("cat", "cave:a");
    assert_eq!(world.act(cat, |_, cx| cx.others().len()), 1);
}

#[test]
fn a_new_instance_goes_to_the_least_loaded_thread() {
    let busy_threads = [0, 1].map(|busy| {
        let mut world = World::new();
        world.run_for(SECOND);
        world.stall(busy, 900 * MS);
        world.run_for(SECOND);
        let _clients = ["a", "b", "c"].map(|key| world.knock(key, format!("cave:{key}")));
        world.run_for(2 * TICK);
        let (thread, instances) = (world.map(busy).unwrap().thread, world.instances());
        assert_eq!(instances.iter().map(|&map| world.map(map).unwrap().thread).collect::<Vec<_>>(), [1 - thread; 3]);
        thread
    });
    assert_eq!(busy_threads, [0, 1]);
}
