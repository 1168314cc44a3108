//! What is sent of an entity's state, to whom, and at what cost.

use crate::support::*;

fn holds(bytes: &[u8], part: impl Encode) -> bool {
    let part = mapbound::protocol::encode(part).unwrap();
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn a_hidden_entity_adds_no_byte_to_the_wire() {
    const SPY: u32 = 0x5151_5150;
    let mut world = World::flat();
    let (foe, friend) = (world.join(1, 0.0), world.join(2, 5.0));
    let before = world.eye(foe).bytes.len();
    let spy = world.direct(|entities, _| entities.spawn([1.0, 1.0], Body { hidden: true, ..Body::named(SPY) }));
    world.direct(move |entities, cx| {
        entities.move_to(spy, [2.0, 2.0]);
        entities.get_mut(spy).unwrap().health = 9;
        entities.broadcast_about(cx, spy, Said(SPY));
    });
    world.run(5);
    world.direct(move |entities, _| entities.despawn(spy));
    assert_eq!(world.eye(foe).bytes.len(), before);
    assert!(holds(&world.eye(friend).bytes, SPY) && world.eye(friend).said == [SPY]);
}

#[test]
fn an_owners_field_reaches_its_owner_alone_and_its_changes_do_not_show() {
    let mut world = World::flat();
    let (ann, bob) = (world.join(1, 0.0), world.join(2, 5.0));
    let both = world.direct(|entities, _| {
        let own = entities.iter().find(|(_, body)| body.name == 1).unwrap().0;
        [own, entities.spawn_for(entities.owner(own).unwrap(), [1.0, 1.0], Body::named(1000))]
    });
    let before = world.eye(bob).bytes.len();
    world.direct(move |entities, _| both.map(|id| entities.get_mut(id).unwrap().gold = 77));
    assert_eq!(world.eye(bob).bytes.len(), before);
    for name in [1u32, 1000] {
        assert!(holds(&world.eye(ann).bytes, (SECRET, name, 77u8)) && !holds(&world.eye(bob).bytes, (SECRET, name)));
    }
    world.assert_true();
}

#[test]
fn a_change_is_encoded_once_for_all_viewers_and_nothing_else_is_sent() {
    let mut world = World::flat();
    let npc = world.direct(|entities, _| entities.spawn([0.0, 0.0], Body::named(1000)));
    ENCODED.set(0);
    let clients: Vec<_> = (0..12).map(|name| world.join(name, 1.0)).collect();
    assert_eq!(ENCODED.take(), clients.len(), "each is encoded as it joins, and not for those who see it");
    clients.iter().for_each(|&client| _ = world.news(client));
    // The second time, the bytes are the same.
    for _ in 0..2 {
        world.direct(move |entities, _| entities.get_mut(npc).unwrap().banner = Banner { colour: 1, bytes: 9 });
        world.run(5);
        assert_eq!(ENCODED.take(), 1);
    }
    clients.iter().for_each(|&client| assert_eq!(world.news(client), [News::Fields(vec![3])]));
    world.assert_true();
}

#[test]
fn a_field_that_is_too_large_keeps_its_last_value_and_is_logged() {
    let mut world = World::flat();
    let ann = world.join(1, 0.0);
    let body = Body { banner: Banner { colour: 1, bytes: 409_600 }, ..Body::named(1000) };
    let npc = world.direct(move |entities, _| entities.spawn([0.0, 0.0], body));
    world.assert_true();
    world.news(ann);
    world.direct(move |entities, _| {
        *entities.get_mut(npc).unwrap() = Body { health: 5, banner: Banner { colour: 2, bytes: 409_601 }, ..body };
    });
    assert_eq!(world.news(ann), [News::Fields(vec![1])]);
    assert!(world.sim.last_error().unwrap().contains("field 3 of an entity was not sent"));
}
