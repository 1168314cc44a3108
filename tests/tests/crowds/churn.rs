//! Everything at once, at random, with each view checked by brute force.

use crate::support::*;
use std::collections::BTreeSet;

/// Enough for numbers to be used again.
const TICKS: u32 = 160;
const PLAYERS: usize = 6;
const NPCS: usize = 50;

/// A point in a box a few views wide, whose middle is at zero or very far from it.
fn anywhere(rng: &mut Rng, middle: f32) -> [f32; 3] {
    [(middle, 300.0), (-middle, 300.0), (0.0, 150.0)].map(|(middle, size)| middle + (rng.f32() - 0.5) * size)
}

fn step<const D: usize>(rng: &mut Rng, from: [f32; D]) -> [f32; D] {
    from.map(|axis| axis + (rng.f32() - 0.5) * 12.0)
}

/// One tick of a map's own doings. NPCs are named from 1,000 up.
fn stir<const D: usize>(entities: &mut Entities<Body, D>, cx: &mut Context<Hero>, middle: f32) {
    let (tick, rng) = (cx.tick() as u32, cx.rng());
    let all: Vec<_> = entities.iter().map(|(id, body)| (id, body.name)).collect();
    for &(id, name) in &all {
        // Each walks for a while, and then stands for a while.
        if name >= 1000 && (tick / 7).wrapping_add(name) % 3 != 0 {
            entities.move_to(id, step(rng, entities.position(id).unwrap()));
        }
        match rng.u32(0..100) {
            0 => entities.move_to(id, axes::<3, D>(anywhere(rng, middle))),
            1 | 2 => _ = entities.despawn(id),
            3..6 => entities.get_mut(id).unwrap().hidden ^= true,
            6..10 => entities.get_mut(id).unwrap().health = rng.u8(..),
            10..14 => entities.get_mut(id).unwrap().gold = rng.u8(..),
            14 => entities.get_mut(id).unwrap().banner = Banner { colour: rng.u8(..), bytes: rng.usize(0..40) },
            _ => {}
        }
    }
    for _ in all.len()..NPCS {
        let (at, body) = (axes::<3, D>(anywhere(rng, middle)), Body::named(rng.u32(1000..)));
        match rng.choice(&all).and_then(|&(id, _)| entities.owner(id)) {
            Some(owner) => entities.spawn_for(owner, at, body),
            None => entities.spawn(at, body),
        };
    }
}

/// One tick of the clients' doings.
fn play<const D: usize>(world: &mut World<D>, rng: &mut Rng, input: u32, middle: f32) {
    for client in world.eyes.keys().copied().collect::<Vec<_>>() {
        let at = world.eye(client).mirror.own().map(|own| own.position());
        match (rng.u32(0..100), at) {
            (0, _) => {
                world.sim.disconnect(client);
                world.eyes.remove(&client);
            }
            (1 | 2, _) => world.sim.send(client, Request::Travel(rng.u32(0..2))),
            (3, _) => world.sim.send(client, Request::Respawn),
            (4, _) => world.sim.send(client, Request::Walk { to: anywhere(rng, middle), input }),
            (5..10, Some(to)) => world.sim.send(client, Request::Walk { to, input }),
            (10..60, Some(at)) => world.sim.send(client, Request::Walk { to: step(rng, at), input }),
            _ => {}
        }
    }
}

fn churn<const D: usize>(seed: u64, rate: Option<u32>, bad_links: bool) {
    println!("seed {seed}, {D} axes");
    let config = rate.map_or(String::new(), |rate| format!("throttle.session_bytes_per_sec = {rate}"));
    let (mut world, rng) = (World::<D>::new(&config, Lane(seed as u8 % 2), seed), &mut Rng::with_seed(seed));
    let middle = [0.0, 100_000.0, -4096.0][seed as usize % 3];
    for map in 0..2 {
        world.script.repeat(map, move |entities, cx| {
            stir(entities, cx, middle);
            true
        });
    }
    let mut checked = 0;
    for tick in 1..=TICKS {
        play(&mut world, rng, tick, middle);
        if world.eyes.len() < PLAYERS {
            let client = world.knock(Hero { name: tick, map: rng.u32(0..2), at: anywhere(rng, middle) });
            world.eye(client).bad_link = bad_links.then(|| rng.fork());
        }
        world.run(1);
        let journals = world.script.journals();
        for eye in world.eyes.values().filter(|eye| rate.is_none() && !bad_links && eye.is_present(&journals)) {
            eye.assert_true(&journals);
            checked += 1;
        }
    }
    assert!(rate.is_some() || bad_links || checked > 4 * TICKS);
    world.script.stop();
    world.run(5 + if rate.is_some() { 50 } else { 0 } + if bad_links { DELAY_MAX + 1 } else { 0 });
    world.assert_true();
    assert_eq!(world.sim.stats().throttle.queued_bytes > 0, rate.is_some(), "the rate was felt");
    assert_numbers_were_reused(&world.script.journals()[0]);
}

fn assert_numbers_were_reused(journal: &Journal) {
    let ids: BTreeSet<_> = journal.ticks.values().flat_map(|things| things.values().map(|thing| thing.id)).collect();
    assert!(ids.iter().map(|id| id.number()).collect::<BTreeSet<_>>().len() < ids.len());
}

/// `SEEDS` sets how many runs there are of each kind.
fn churn_seeds(first: u64, rate: Option<u32>, bad_links: bool) {
    let seeds = std::env::var("SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in first..first + seeds {
        churn::<2>(seed, rate, bad_links);
        churn::<3>(seed + 1000, rate, bad_links);
    }
}

#[test]
fn f13_every_view_is_true_after_every_tick() {
    churn_seeds(0, None, false);
}

#[test]
fn f13_views_converge_under_a_rate() {
    churn_seeds(100, Some(1200), false);
}

#[test]
fn f13_views_converge_when_moves_are_lost_repeated_and_overtaken() {
    churn_seeds(200, None, true);
}

#[test]
fn f13_views_converge_under_a_rate_on_a_bad_link() {
    churn_seeds(300, Some(1200), true);
}
