//! What comes into view and goes out of it, one case at a time.

use crate::support::*;
use mapbound::ViewSettings;

#[test]
fn f13_the_edge_does_not_flicker() {
    let mut world = World::flat();
    let ann = world.join(1, 0.0);
    let npc = world.direct(|entities, _| entities.spawn([RADIUS + 4.0, 0.0], Body::named(1000)));
    assert!(!world.eye(ann).sees(1000));
    for x in [RADIUS, RADIUS + 4.0, RADIUS - 4.0, RADIUS + 9.0].repeat(3) {
        world.direct(move |entities, _| entities.move_to(npc, [x, 0.0]));
        assert!(world.eye(ann).sees(1000));
    }
    for x in [RADIUS + 11.0, RADIUS + 9.0, RADIUS + 1.0].repeat(3) {
        world.direct(move |entities, _| entities.move_to(npc, [x, 0.0]));
        assert!(!world.eye(ann).sees(1000));
    }
}

#[test]
fn height_counts_in_three_dimensions() {
    let mut world = World::<3>::new("", Lane(0), 0);
    let ann = world.join(1, 0.0);
    world
        .direct(|entities, _| [99, -101].map(|z| entities.spawn([0.0, 0.0, z as f32], Body::named((1000 + z) as u32))));
    assert_eq!([1099, 899].map(|name| world.eye(ann).sees(name)), [true, false]);
}

#[test]
fn an_entity_that_stops_is_sent_reliably_once_and_then_costs_nothing() {
    let mut world = World::flat();
    let ann = world.join(1, 0.0);
    let npc = world.direct(|entities, _| entities.spawn([0.0, 0.0], Body::named(1000)));
    world.news(ann);
    world.direct(move |entities, _| entities.move_to(npc, [5.0, 0.0]));
    world.run(5);
    assert_eq!(world.news(ann), [News::Move, News::Rest]);
    let sent = world.eye(ann).bytes.len();
    world.direct(move |entities, _| entities.move_to(npc, [5.01, 0.0]));
    world.run(20);
    assert_eq!(world.eye(ann).bytes.len(), sent);
}

#[test]
fn an_input_that_moves_nothing_is_still_acknowledged_and_only_to_its_sender() {
    let mut world = World::flat();
    let (ann, bob) = (world.join(1, 0.0), world.join(2, 5.0));
    world.news(bob);
    for input in [u32::MAX, 0, 1] {
        world.sim.send(ann, Request::Walk { to: [0.0; 3], input });
        world.run(2);
        assert_eq!(world.eye(ann).mirror.last_input(), input);
    }
    assert_eq!(world.news(bob), []);
}

#[test]
fn a_scene_that_restarts_starts_every_view_again() {
    let mut world = World::flat();
    world.sim.allow_panics();
    let (ann, _bob) = (world.join(1, 0.0), world.join(2, 5.0));
    world.direct(|entities, _| entities.spawn([0.0, 0.0], Body::named(1000)));
    assert!(world.eye(ann).sees(1000));
    world.script.repeat(0, |_, _| panic!("as scripted"));
    world.run(4);
    assert_eq!((world.sim.stats().hook_panics, world.eye(ann).sees(1000), world.eye(ann).sees(2)), (1, false, true));
    world.assert_true();
}

#[test]
fn leaving_empties_the_view_and_unwatches_what_was_in_it() {
    let mut world = World::flat();
    let npc = world.direct(|entities, _| entities.spawn([0.0, 0.0], Body::named(1000)));
    let ann = world.join(1, 0.0);
    assert_eq!(world.script.journals()[0].watched, [npc].into());
    let player = world.script.journals()[0].seen.first().unwrap().0;
    let left = world.direct(move |entities, cx| {
        assert!(entities.despawn(entities.of(player).unwrap()).is_none());
        [(); 2].map(|()| entities.leave(cx, player).map(|body| body.name))
    });
    assert_eq!((left, world.eye(ann).mirror.entities().len()), ([Some(1), None], 0));
    assert_eq!(world.script.journals()[0].watched, [].into());
}

#[test]
fn an_old_id_never_reaches_the_next_holder_of_its_number() {
    let mut world = World::flat();
    let old = world.direct(|entities, _| entities.spawn([0.0, 0.0], Body::named(1000)));
    world.direct(move |entities, _| entities.despawn(old).unwrap());
    world.run(100);
    world.direct(move |entities, _| {
        let new = entities.spawn([1.0, 1.0], Body::named(1001));
        entities.move_to(old, [9.0, 9.0]);
        assert!(entities.get_mut(old).is_none() && entities.despawn(old).is_none());
        assert_eq!((new.number(), entities.position(new)), (old.number(), Some([1.0, 1.0])));
    });
}

#[test]
fn positions_that_are_huge_or_not_numbers_harm_nobody() {
    let mut world = World::flat();
    let ann = world.join(1, 5000.0);
    for x in [f32::MAX, f32::MIN, f32::INFINITY, f32::NAN] {
        world.direct(move |entities, _| {
            let npc = entities.spawn([x, -x], Body::named(1000));
            entities.move_to(npc, [-x, x]);
            assert_eq!(entities.near([x, x], 10.0), []);
        });
    }
    assert_eq!(world.eye(ann).mirror.entities().len(), 1);
}

#[test]
fn a_radius_that_cannot_be_sent_is_refused_with_the_reason() {
    for radius in [0.0, -5.0, 1.0, 60_000.0, f32::INFINITY, f32::NAN] {
        let error = Entities::<Body>::new(ViewSettings::new(VIEW, radius)).err().unwrap();
        assert!(error.to_string().contains("20 to 950,000 steps"), "{error}");
    }
    assert!([1.25, 59_375.0].iter().all(|&radius| Entities::<Body, 3>::new(ViewSettings::new(VIEW, radius)).is_ok()));
}
