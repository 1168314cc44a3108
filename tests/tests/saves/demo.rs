//! F18 on the demo game's GIVE and PURSE.

use crate::crashes::for_each_seed;
use crate::support::{Client, Config, Disk, Duration, SECOND, Sim};
use mapbound::Rng;
use mapbound_cli::Purse;
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;
use std::collections::BTreeSet;

const NAMES: [&str; 3] = ["ann", "bob", "cy"];

fn balance(disk: &Disk, name: &str) -> i64 {
    disk.character::<Purse>(name).unwrap().gold
}

fn total(disk: &Disk) -> i64 {
    let mail: i64 = disk.tuples("mail/").iter().map(|(_, letter)| letter.decode::<i64>().unwrap()).sum();
    mail + NAMES.iter().map(|name| balance(disk, name)).sum::<i64>()
}

fn start(disk: &Disk, config: &Config, rng: &mut Rng) -> (Sim, [Client; 3]) {
    let mut sim = Sim::with_disk(mapbound_cli::game(config).unwrap(), config, rng.u64(..), disk).unwrap();
    let clients = NAMES.map(|name| {
        let client = sim.connect();
        sim.send(client, Request::Login { map: rng.i32(0..2), name: name.into(), password: Some("secret".into()) });
        client
    });
    clients.iter().for_each(|&client| assert_matches!(sim.recv(client), Reply::Welcome { .. }));
    (sim, clients)
}

/// Nobody gives to Ann, so what she was last told bounds her balance.
fn play(seed: u64, _: bool) -> BTreeSet<&'static str> {
    let (mut rng, disk, config) = (Rng::with_seed(seed), Disk::default(), Config::default());
    let (mut acknowledged, mut seen) = (Purse::NEW.gold, BTreeSet::new());
    for _ in 0..3 {
        let (mut sim, clients) = start(&disk, &config, &mut rng);
        sim.slow_store(Duration::from_millis(rng.u64(..100)));
        for _ in 0..20 {
            let gift = Request::Give { to: NAMES[rng.usize(1..3)].into(), amount: rng.i64(1..50) };
            sim.send(clients[rng.usize(..3)], if rng.u8(..4) == 0 { Request::Purse } else { gift });
        }
        let mut audited = disk.usage();
        sim.run_until(Duration::from_micros(rng.u64(..1_500_000)), |_| {
            let changed = std::mem::replace(&mut audited, disk.usage()) != audited;
            assert!(!changed || total(&disk) == 3000, "there is {} gold", total(&disk));
            false
        });
        while let Some(reply) = sim.try_recv(clients[0]) {
            acknowledged = if let Reply::Gold(gold) = reply { gold } else { acknowledged };
        }
        sim.crash();
        assert_eq!((total(&disk), balance(&disk, "ann") <= acknowledged), (3000, true));
        seen.extend((acknowledged < Purse::NEW.gold).then_some("gift"));
        seen.extend(disk.tuples("mail/").first().map(|_| "mail"));
    }
    seen
}

#[test]
fn a_gift_that_is_the_last_message_of_its_client_is_made() {
    let disk = Disk::default();
    let (mut sim, [ann, bob, _]) = start(&disk, &Config::default(), &mut Rng::with_seed(1));
    sim.disconnect(bob);
    sim.run_for(SECOND);
    sim.send(ann, Request::Give { to: "bob".into(), amount: 5 });
    sim.disconnect(ann);
    sim.run_for(SECOND);
    assert_eq!((balance(&disk, "ann"), total(&disk), sim.stats().players), (995, 3000, 1));
}

#[test]
fn f18_the_demo_keeps_its_gold_and_its_acknowledged_gifts_through_crashes() {
    let seen = for_each_seed(0..60, play);
    assert!(std::env::var_os("MAPBOUND_SEEDS").is_some() || seen == ["gift", "mail"].into(), "{seen:?}");
}
