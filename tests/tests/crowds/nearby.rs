//! Queries by radius, and messages to those nearby.

use crate::support::*;
use mapbound::ViewSettings;

fn assert_near_matches_brute_force<const D: usize>(seed: u64) {
    let (mut entities, rng) =
        (Entities::<Body, D>::new(ViewSettings::new(VIEW, RADIUS)).unwrap(), &mut Rng::with_seed(seed));
    let point = |rng: &mut Rng| [(); D].map(|()| (rng.f32() - 0.5) * 1200.0);
    let mut all = Vec::new();
    for round in 0..300 {
        let at = point(rng);
        all.push((entities.spawn(at, Body { hidden: rng.bool(), ..Body::default() }), at));
        let other = rng.usize(..all.len());
        if round % 4 == 0 {
            entities.despawn(all.swap_remove(other).0).unwrap();
        } else {
            all[other].1 = if rng.bool() { point(rng) } else { all[other].1.map(|axis| axis + 3.0) };
            entities.move_to(all[other].0, all[other].1);
        }
        let (center, radius) =
            (if rng.bool() { at } else { point(rng) }, [0.0, 40.0, 170.0, 500.0, f32::INFINITY][round % 5]);
        let mut expected: Vec<_> =
            all.iter().filter(|(_, at)| distance(axes(*at), axes(center)) <= radius).map(|it| it.0).collect();
        let mut found = entities.near(center, radius);
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "seed {seed}, round {round}");
    }
}

#[test]
fn near_finds_what_brute_force_finds() {
    for seed in 0..3 {
        assert_near_matches_brute_force::<2>(seed);
        assert_near_matches_brute_force::<3>(seed);
    }
}

#[test]
fn broadcast_near_reaches_each_player_in_its_radius_once_and_no_pets_owner() {
    let mut world = World::flat();
    let clients = [(1, 0.0), (2, 300.0), (3, 301.0)].map(|(name, x)| world.join(name, x));
    world.direct(|entities, cx| {
        for owner in entities.iter().filter_map(|(id, _)| entities.owner(id)).collect::<Vec<_>>() {
            entities.spawn_for(owner, [0.0, 0.0], Body::named(1000));
        }
        entities.broadcast_near(cx, [0.0, 0.0], 300.0, Said(7));
    });
    assert_eq!(clients.map(|client| world.eye(client).said.len()), [1, 1, 0]);
}

#[test]
fn broadcast_about_reaches_those_who_have_the_entity_and_may_still_see_it() {
    let mut world = World::flat();
    let clients = [(2, 0.0), (4, 100.0), (3, 5.0), (6, -103.0)].map(|(name, x)| world.join(name, x));
    let own = world.script.journals()[0].latest()[&0].id;
    world.direct(move |entities, cx| {
        let fresh = entities.spawn([0.0, 0.0], Body::named(1000));
        entities.broadcast_about(cx, fresh, Said(0));
        // One who has it is now beyond the radius, and one who has not been sent it is now within.
        entities.move_to(own, [-5.0, 0.0]);
        entities.broadcast_about(cx, own, Said(1));
        entities.get_mut(own).unwrap().hidden = true;
        entities.broadcast_about(cx, own, Said(2));
    });
    assert_eq!(clients.map(|client| world.eye(client).said.clone()), [vec![1, 2], vec![1, 2], vec![1], vec![]]);
}
