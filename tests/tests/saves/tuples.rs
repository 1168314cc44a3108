//! Durable tuples.

use crate::support::Reply::{Found, Nothing};
use crate::support::*;

const LONG: u32 = 1_000_000;

fn take(timeout_ms: u32) -> Act {
    ask("take", "mail", timeout_ms)
}

#[test]
fn tuples_are_taken_oldest_first_after_a_crash_and_each_move_is_one_commit() {
    let mut sim = start(NO_AUTOSAVE);
    let [a] = sim.crowd();
    sim.act(a, vec![post("mail"); 3]);
    let mut sim = start_on(&sim.crash(), NO_AUTOSAVE);
    assert_eq!((sim.stored("p0"), sim.posted("mail")), (vec![], vec![2, 1, 0]));
    let b = sim.join("p1", 1);
    sim.act(b, vec![take(0); 4]);
    assert_eq!(sim.heard(b), [Found(2), Found(1), Found(0), Nothing]);
    assert_eq!((sim.stored("p1"), sim.posted("mail")), (vec![10, 11, 12, 2, 1, 0], vec![]));
}

#[test]
fn a_write_answers_every_reader_and_the_oldest_taker() {
    let mut sim = start("");
    let [writer, waiters @ ..] = sim.crowd::<5>();
    for (client, verb) in waiters.into_iter().zip(["take", "take", "read", "read_next"]) {
        sim.act(client, [ask(verb, "mail", LONG)]);
    }
    sim.act(writer, [post("mail")]);
    assert_eq!(waiters.map(|client| sim.heard(client)), [vec![Found(2)], vec![], vec![Found(2)], vec![Found(2)]]);
}

#[test]
fn read_leaves_the_oldest_and_read_next_ignores_it() {
    let mut sim = start("");
    let [a] = sim.crowd();
    sim.act(a, [post("mail"), post("mail")]);
    sim.act(a, [ask("read", "mail", 0), ask("read", "mail", 0), ask("read_next", "mail", LONG)]);
    assert_eq!(sim.heard(a), [Found(2), Found(2)]);
    sim.act(a, [post("mail")]);
    assert_eq!((sim.heard(a), sim.posted("mail")), (vec![Found(0)], vec![2, 1, 0]));
}

#[test]
fn a_request_that_times_out_or_is_cancelled_takes_nothing() {
    let mut sim = start("");
    let [a, b] = sim.crowd();
    sim.act(b, [take(5000), ask("read_next", "mail", 5000), take(LONG)]);
    sim.act(b, [Act::Cancel]);
    assert!(!sim.run_until(4 * SECOND, |sim| sim.has_message(b)));
    sim.run_for(SECOND);
    sim.act(a, [post("mail")]);
    assert_eq!((sim.heard(b), sim.posted("mail"), sim.stats().tuple_waiters), (vec![Nothing, Nothing], vec![2], 0));
}

#[test]
fn replace_leaves_only_the_newest() {
    let mut sim = start("");
    let [a] = sim.crowd();
    sim.act(a, [post("mail")]);
    sim.act(a, [post("mail"), Act::Post { key: "mail".into(), replace: true, lifetime_ms: 0 }, take(0), take(0)]);
    assert_eq!(sim.heard(a), [Found(0), Nothing]);
}

#[test]
fn a_lifetime_runs_on_across_restarts_and_while_the_shard_is_down() {
    let mut sim = start("");
    let [a] = sim.crowd();
    sim.act(
        a,
        [10_000, 20_000, 30_000].map(|lifetime_ms| Act::Post { key: "mail".into(), replace: false, lifetime_ms }),
    );
    sim.run_for(6 * SECOND);
    for (down, oldest) in [(0, Found(2)), (5, Found(1)), (10, Found(0)), (10, Nothing)] {
        let disk = sim.crash();
        disk.rest(down * SECOND);
        sim = start_on(&disk, "");
        let [a] = sim.crowd();
        sim.send(a, ask("read", "mail", 0));
        assert_eq!(sim.recv::<Reply>(a), oldest);
    }
}

#[test]
fn a_tuple_whose_taker_goes_or_panics_at_any_moment_is_had_once() {
    let endings = [None, Some(Act::Cancel), Some(travel(1)), Some(trap("Player::on_tick"))];
    for (events, ending) in (0..25).flat_map(|events| endings.clone().map(|ending| (events, ending))) {
        let mut sim = start("");
        let [a, first, second] = sim.crowd();
        sim.allow_panics();
        [first, second].into_iter().for_each(|client| sim.act(client, [take(LONG)]));
        sim.send(a, post("mail"));
        (0..events).for_each(|_| _ = sim.step());
        match ending {
            Some(act) => sim.send(first, act),
            None => sim.disconnect(first),
        }
        sim.run_for(SECOND);
        let holders = ["p0", "p1", "p2"].into_iter().filter(|name| sim.stored(name).contains(&2));
        assert_eq!((holders.count(), sim.posted("mail")), (1, vec![]), "after {events} events");
    }
}

#[test]
fn a_tuple_goes_to_the_next_taker_if_the_hook_that_got_it_panics() {
    let mut sim = start("");
    let [a, first, second] = sim.crowd();
    sim.allow_panics();
    sim.act(first, [trap("Player::on_event(Answer)"), take(LONG)]);
    sim.act(second, [take(LONG)]);
    sim.act(a, [post("mail")]);
    assert_eq!((sim.recv(first), sim.recv(second)), (told(Reason::Panic), Found(2)));
}

#[test]
fn a_tuple_is_seen_only_once_it_is_on_disk() {
    for verb in ["take", "read", "read_next"] {
        let mut sim = start("");
        let [a, b] = sim.crowd();
        sim.act(b, [ask(verb, "mail", LONG)]);
        sim.disk().set_fault(Some(DiskFault::Refuses));
        sim.send(a, post("mail"));
        assert!(!sim.run_until(10 * SECOND, |sim| sim.has_message(b)));
        sim.disk().set_fault(None);
        assert_eq!((sim.recv(b), sim.stored("p0")), (Found(2), vec![0, 1]));
    }
}

#[test]
fn ten_times_the_tuples_or_waiters_cost_about_ten_times_the_reads() {
    let reads = |count: u32, takers_first: bool| {
        let mut sim = start("");
        let [a, b] = sim.crowd();
        sim.act(a, [Act::Mint(count)]);
        let sides = [(a, post("mail")), (b, take(LONG))];
        for (client, act) in if takers_first { [&sides[1], &sides[0]] } else { [&sides[0], &sides[1]] } {
            (0..count / 10).for_each(|_| sim.act(*client, vec![act.clone(); 10]));
        }
        assert_eq!((sim.heard(b).len(), sim.posted("mail")), (count as usize, vec![]));
        sim.disk().usage().tuples_read
    };
    for takers_first in [false, true] {
        let (few, many) = (reads(100, takers_first), reads(1000, takers_first));
        assert!(few >= 100 && many <= 12 * few, "{few} and {many}");
    }
}
