//! The demo's GIVE and PURSE.

use crate::demo::*;
use mapbound::protocol::Rest;
use mapbound::testing::{Client, Sim};
use mapbound_cli::messages::{Reply, Request};
use std::assert_matches;

/// Ann and Bob on one map, and Far on another.
fn trio(seed: u64) -> (Sim, [Client; 3]) {
    let mut sim = demo("", seed);
    let clients = [(0, "ann"), (0, "bob"), (1, "far")].map(|(map, name)| sim.join(owner(map, name)));
    (sim, clients)
}

fn letters(sim: &Sim) -> usize {
    sim.disk().tuples("mail/").len()
}

#[test]
fn a_gift_on_one_map_is_a_trade_and_is_on_disk_when_it_is_acknowledged() {
    let (mut sim, [ann, bob, _]) = trio(0);
    sim.slow_store(SECOND);
    assert_eq!(sim.ask(ann, give("BOB", 1000)), Ok(0));
    assert_eq!((sim.stored_gold("ann"), sim.stored_gold("bob"), letters(&sim)), (Some(0), Some(2000), 0));
    assert_eq!(sim.ask(bob, give("ann", 1500)), Ok(500), "the first that Bob hears is his own answer");
}

#[test]
fn a_gift_to_another_map_or_to_someone_offline_is_mail_that_is_collected_once() {
    let (mut sim, [ann, bob, far]) = trio(0);
    sim.leave(bob);
    sim.slow_store(SECOND);
    assert_eq!([sim.ask(ann, give("FAR", 30)), sim.ask(ann, give("Bob", 5))], [Ok(970), Ok(965)]);
    assert_eq!((sim.stored_gold("ann"), letters(&sim)), (Some(965), 2));
    assert!(sim.ask(far, give("ann", 1001)).is_err(), "mail is not gold until it is collected");
    let bob = sim.join(owner(2, "bob"));
    for _ in 0..2 {
        assert_eq!([sim.ask(far, Request::Purse), sim.ask(bob, Request::Purse)], [Ok(1030), Ok(1005)]);
    }
    sim.stop().unwrap();
    assert_eq!((sim.stored_gold("far"), sim.stored_gold("bob"), letters(&sim)), (Some(1030), Some(1005), 0));
}

#[test]
fn a_gift_is_refused_unless_it_is_from_1_to_the_balance_and_for_another_registered_name() {
    let (mut sim, [ann, bob, far]) = trio(0);
    for (to, amount) in ["bob", "far"].into_iter().flat_map(|to| [0, -1, 1001, i64::MIN, i64::MAX].map(|it| (to, it))) {
        assert_eq!(sim.ask(ann, give(to, amount)), Err("give from 1 to all of your gold".into()));
    }
    for to in ["ann", "ANN", "nobody", "", "new\nline", &"x".repeat(33)] {
        assert_eq!(sim.ask(ann, give(to, 1)), Err("gold can go only to another registered name".into()));
    }
    assert_eq!([ann, bob, far].map(|client| sim.ask(client, Request::Purse).unwrap()), [1000; 3]);
}

#[test]
fn one_purse_collects_any_number_of_letters() {
    let mut sim = demo("", 0);
    let far = sim.join(owner(1, "far"));
    let givers: Vec<_> = (0..100).map(|number| sim.join(owner(0, &format!("giver {number}")))).collect();
    let mut expected = 1000;
    // On each side of the sizes of its rounds, and more than two of the largest.
    for count in [1, 3, 4, 5, 19, 20, 21, 84, 2500] {
        let senders = || givers.iter().cycle().take(count);
        senders().for_each(|&giver| sim.send(giver, give("far", 2)));
        senders().for_each(|&giver| _ = sim.gold(giver).unwrap());
        expected += 2 * count as i64;
        assert_eq!(sim.ask(far, Request::Purse), Ok(expected), "{count} letters");
    }
    sim.stop().unwrap();
    assert_eq!((sim.stored_gold("far"), letters(&sim)), (Some(expected), 0));
}

#[test]
fn a_purse_finds_mail_the_moment_it_has_been_acknowledged_even_behind_another_purse() {
    for seed in 0..100 {
        let (mut sim, [ann, _, far]) = trio(seed);
        sim.set_jitter(seed as u32 * 3 * MS);
        for round in 1..=5 {
            sim.send(far, Request::Purse);
            sim.ask(ann, give("far", 1)).unwrap();
            sim.send(far, Request::Purse);
            assert!(sim.gold(far).unwrap() >= 999 + round, "seed {seed}");
            assert_eq!(sim.gold(far), Ok(1000 + round), "seed {seed}");
        }
    }
}

#[test]
fn requests_right_behind_a_registration_are_answered_in_order_and_cannot_overdraw() {
    for seed in 0..60 {
        let (mut sim, _) = trio(seed);
        sim.set_jitter(seed as u32 * 5 * MS);
        let eve = sim.knock(owner(0, "eve"));
        let gifts = [("far", 600), ("far", 600), ("nobody", 1), ("bob", 300), ("bob", 300)];
        gifts.into_iter().for_each(|(to, amount)| sim.send(eve, give(to, amount)));
        let rest = [Request::Purse, Request::Travel { map: 1 }, give("far", 100), Request::Say(Rest(b"done"))];
        rest.into_iter().for_each(|request| sim.send(eve, request));
        sim.outcome(eve).unwrap();
        assert_eq!([(); 6].map(|()| sim.gold(eve).ok()), [Some(400), None, None, Some(100), None, Some(100)]);
        assert_matches!(sim.recv(eve), Reply::Welcome { map: 1, .. });
        assert_eq!(sim.gold(eve), Ok(0));
        assert_matches!(sim.recv(eve), Reply::Said { .. });
    }
}

#[test]
fn gifts_that_were_sent_before_a_disconnect_are_made() {
    for seed in 0..40 {
        let (mut sim, [ann, bob, far]) = trio(seed);
        ["far", "bob", "far"].into_iter().for_each(|to| sim.send(ann, give(to, 100)));
        sim.disconnect(ann);
        sim.run_for(5 * SECOND);
        let ann = sim.join(owner(0, "ann"));
        assert_eq!([ann, bob, far].map(|client| sim.ask(client, Request::Purse).unwrap()), [700, 1100, 1200]);
    }
}
