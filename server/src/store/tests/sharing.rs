//! What shards see of each other's holds, tickets and loans, also when they all ask at once.

use super::*;
use std::sync::Barrier;

#[test]
#[ignore = "needs PostgreSQL"]
fn keys_are_held_all_or_none_and_stay_wanted_until_released() {
    let world = World::new();
    let [mut a, mut b] = world.shards(["a", "b"]);
    assert_eq!(a.ask(hold(&["x\0", "y", "y"], &["y"])), "");
    assert_eq!(b.ask(hold(&["x\0", "y", "z"], &["y", "z"])), "x\0@a y@a");
    assert_eq!(a.batch(Writes::default(), &[hold(&["y"], &[]), locate("y"), locate("z")]), ["", "y@a", ""]);
    assert_eq!((a.renew(None, true).unwrap().wanted, b.renew(None, true).unwrap().wanted), (vec!["y".into()], vec![]));
    assert_eq!(b.batch(release(&["y"]), &[locate("y")]), ["y@a"]);
    a.write(release(&["y", "never held"]));
    assert_eq!(b.batch(Writes::default(), &[hold(&["y", "z"], &[]), locate("y"), locate("x\0")]), ["", "y@b", "x\0@a"]);
    assert!(a.renew(None, true).unwrap().wanted.is_empty() && b.renew(None, true).unwrap().wanted.is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_ticket_is_good_once_and_until_it_expires() {
    let world = World::new();
    let [mut a, mut b] = world.shards(["a", "b"]);
    let tickets =
        || Writes { tickets: [1, 2, 3].map(|it| (Token([it; 24]), vec![b'0' + it], None)).into(), ..Writes::default() };
    let redeem = |it| Query::Shared(SharedQuery::Redeem(Token([it; 24])));
    a.write(tickets());
    assert_eq!(b.batch(Writes::default(), &[redeem(1), redeem(1), redeem(9)]), ["1", "", ""]);
    a.retry(tickets()).unwrap();
    assert_eq!(b.ask(redeem(1)), "");
    world.sql("UPDATE tickets SET expires = expires - interval '30 s'");
    assert_eq!(b.ask(redeem(2)), "");
    b.renew(None, true).unwrap();
    assert_eq!(world.sql("SELECT count(*) FROM tickets"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_tuple_on_loan_is_hidden_from_other_shards_until_it_is_given_back() {
    let world = World::new();
    let [mut a, mut b] = world.shards(["a", "b"]);
    let stocked = || Query::Shared(SharedQuery::Stocked(vec!["k".into(), "empty".into()]));
    a.write(outs("k", &["1", "2", "3"]));
    let first = borrow(&mut a, "k", 1);
    assert_eq!(a.ask(look("k", &first, 1, true)), "2 3");
    assert_eq!(b.batch(Writes::default(), &[stocked(), look("k", &[], 9, false), stocked()]), ["k", "3", ""]);
    assert_eq!(a.ask(look("k", &first, 0, false)), "");
    assert_eq!(b.ask(look("k", &[], 9, false)), "2 3");
    a.lease().keeper.resign();
    assert_eq!(b.batch(Writes::default(), &[stocked(), look("k", &[], 9, false)]), ["k", "1 2 3"]);
}

/// Runs `round` on four shards at once, over and over, and gives what all of them got in each.
fn race<T: Send>(world: &World, round: impl Fn(&mut User, usize, usize) -> T + Sync) -> Vec<Vec<T>> {
    let (mut shards, mut rounds) = (world.shards(["a", "b", "c", "d"]), Vec::new());
    for number in 0..25 {
        let (start, round) = (&Barrier::new(shards.len()), &round);
        rounds.push(std::thread::scope(|threads| {
            let run = |(index, shard)| threads.spawn(move || (start.wait(), round(shard, index, number)).1);
            Vec::from_iter(shards.iter_mut().enumerate().map(run)).into_iter().map(|it| it.join().unwrap()).collect()
        }));
    }
    rounds
}

#[test]
#[ignore = "needs PostgreSQL"]
fn shards_that_race_for_names_and_keys_never_fail_and_only_one_wins() {
    let world = World::new();
    world.shards(["setup"])[0].batch(Writes::default(), &["1", "2", "3", "4", "5"].map(register));
    let rounds = race(&world, |shard, index, round| {
        let mut keys = ["x", "y", "z"].map(|key| format!("{key}{round}"));
        keys.rotate_left(index % 3);
        let mut queries = Vec::from_iter(keys.iter().map(|key| register(key)));
        queries.extend([
            create(index as u64 + 1, &format!("same{round}"), 99),
            create(5, &format!("{index}/{round}"), round + 1),
        ]);
        // Each of these alone, lest one lock cover for another.
        queries.into_iter().for_each(|query| _ = shard.ask(query));
        shard.batch(Writes::default(), &keys.each_ref().map(|key| hold(&[key], &[key]))).concat()
    });
    assert!(rounds.iter().all(|holders| holders.iter().filter(|it| it.is_empty()).count() == 1), "{rounds:?}");
    assert_eq!(world.sql("SELECT count(*) FROM accounts"), "80");
    assert_eq!(world.sql("SELECT count(*) FROM characters GROUP BY account = 5"), "25 25");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn shards_that_race_for_tuples_take_each_once() {
    let world = World::new();
    let rounds = race(&world, |shard, _, _| {
        shard.write(outs("k", &["x", "y"]));
        let ids = borrow(shard, "k", 2);
        shard.write(taken("k", &ids));
        ids
    });
    let mut ids = rounds.concat().concat();
    ids.sort();
    assert_eq!(ids, Vec::from_iter(1..=200));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_deadlock_over_rows_that_nobody_holds_is_tried_again() {
    let world = World::new();
    let [mut a, mut b] = world.shards(["a", "b"]);
    a.batch(Writes::default(), &[register("ann"), create(1, "One", 2), create(1, "Two", 2)]);
    world.sql(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END';
         CREATE TRIGGER dawdle AFTER UPDATE ON characters EXECUTE FUNCTION dawdle()",
    );
    std::thread::scope(|threads| {
        for (shard, ids) in [(&mut a, [1, 2]), (&mut b, [2, 1])] {
            threads.spawn(move || shard.batch(Writes::default(), &ids.map(|id| Query::Claim(character(id)))));
        }
    });
    assert_eq!(world.sql("SELECT fence FROM characters"), "2 2");
}
