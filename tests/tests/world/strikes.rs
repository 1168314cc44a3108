//! A client that keeps causing panics is shut out, and the map is not.

use crate::support::*;
use std::net::IpAddr;

const HOME: [u8; 4] = [192, 0, 2, 1];

fn world() -> World {
    let mut world = World::new();
    world.allow_panics();
    world
}

/// Logs in from `address` and has the scene panic. Gives the first line that the client heard.
fn offend(world: &mut World, name: &str, address: [u8; 4]) -> String {
    let client = world.connect_from(IpAddr::from(address));
    world.send(client, format!("{name} 0"));
    world.cue(client, |_, cx| {
        cx.scene_mut::<Stage>();
        crash();
    });
    world.drain(client).remove(0)
}

#[test]
fn a_client_that_keeps_causing_panics_is_shut_out_for_a_while_and_its_map_stays_open() {
    let mut world = world();
    let bob = world.join("bob", 0);
    let heard = [1, 2, 3, 4].map(|host| offend(&mut world, "ann", [192, 0, 2, host]));
    assert_eq!(heard, ["in 0", "in 0", "in 0", "bye shut_out"]);
    assert_eq!(world.drain(bob), ["restart"; 3]);
    world.run_for(290 * SECOND);
    assert_eq!(offend(&mut world, "ANN", HOME), "bye shut_out");
    world.run_for(10 * SECOND);
    world.join("ann", 0);
}

#[test]
fn changing_names_helps_only_until_the_address_is_shut_out() {
    for (prefix, allowed) in [("ann", 9), ("anon", 3)] {
        let mut world = world();
        let admitted = (0..20).take_while(|number| offend(&mut world, &format!("{prefix}{number}"), HOME) == "in 0");
        assert_eq!(admitted.count(), allowed);
        world.join("bob", 0);
    }
}

#[test]
fn those_whom_a_panic_only_tainted_are_not_blamed() {
    let mut world = world();
    for round in 0..5 {
        let (bob, vandal) = (world.join("bob", 0), world.join(&format!("vandal{round}"), 0));
        world.cue(vandal, |_, cx| {
            cx.others().iter_mut().for_each(drop);
            crash();
        });
        world.expect(bob, &["bye panic"]);
    }
}

#[test]
fn a_client_cannot_dodge_the_blame_by_leaving_before_the_other_map_panics() {
    let orders: [fn(&mut Actor, &mut PlayerContext<Actor>); 2] =
        [|_, cx| _ = cx.tell_map::<Stage, _>(1, note("poison")), |_, cx| cx.travel(1)];
    for order in orders {
        let mut world = world();
        ["scene@1 note", "scene@1 admit"].iter().for_each(|hook| world.script.panic_at(hook, usize::MAX));
        for _ in 0..10 {
            let ann = world.knock("ann", 0);
            world.cue(ann, order);
            world.disconnect(ann);
            world.run_for(SECOND);
        }
        assert_eq!((world.stats().hook_panics, world.stats().closed.get("shut_out")), (3, Some(&7)));
        world.join("bob", 1);
    }
}
