//! The upper-case modes, and when answers leave, in virtual time.

use crate::depot::{join, sim_with};
use crate::wire::*;
use std::time::Duration;

const FOR_EVER: u32 = u32::MAX;

#[test]
fn a_timeout_ends_a_wait_on_the_dot() {
    let (mut sim, [ann]) = sim_with(&[]);
    for (mode, millis) in [('I', 0), ('R', 0), ('W', 0), ('I', 250), ('R', 1), ('W', 50_000)] {
        let start = sim.now();
        sim.line(ann).put(timed(mode, 1, 7, millis, ""));
        sim.line(ann).expect(packet('N', 1, 7, ""));
        assert_eq!((sim.now() - start, sim.stats().tuple_waiters), (Duration::from_millis(millis.into()), 0));
    }
    sim.line(ann).store(1, ["late"]);
    assert_eq!(sim.line(ann).take_all(1), ["late"]);
}

#[test]
fn a_request_that_is_answered_in_time_is_answered_once() {
    let (mut sim, [ann]) = sim_with(&[]);
    (0..).zip(['R', 'W', 'I']).for_each(|(seq, mode)| sim.line(ann).put(timed(mode, 1, seq, 100, "")));
    sim.run_for(Duration::from_millis(99));
    sim.line(ann).put(packet('o', 1, 0, "just"));
    (0..3).for_each(|seq| sim.line(ann).expect(packet('a', 1, seq, "just")));
    sim.run_for(Duration::from_secs(1));
    sim.line(ann).sync();
}

#[test]
fn a_silent_client_may_wait_for_ever() {
    let (mut sim, [ann, bob]) = sim_with(&["net.idle_timeout=30d"]);
    sim.send_bytes(ann, &timed('I', 1, 1, FOR_EVER, "").frame());
    sim.line(bob).put(timed('O', 2, 0, FOR_EVER, "lasting"));
    sim.run_for(Duration::from_secs(100 * 86_400));
    sim.line(bob).store(1, ["at last"]);
    sim.line(ann).expect(packet('a', 1, 1, "at last"));
    assert_eq!(sim.line(ann).take_all(2), ["lasting"]);
}

#[test]
fn a_tuple_is_dropped_when_its_lifetime_ends() {
    let (mut sim, [ann]) = sim_with(&[]);
    sim.line(ann).put(timed('O', 1, 0, 100, "brief"));
    sim.line(ann).put(timed('O', 1, 0, 101, "longer"));
    sim.run_for(Duration::from_millis(100));
    assert_eq!(sim.line(ann).take_all(1), ["longer"]);
}

#[test]
fn a_replace_leaves_only_the_latest_value() {
    let (mut sim, [ann]) = sim_with(&["linda.tuples_per_key_max=2"]);
    sim.line(ann).store(1, ["a", "b"]);
    sim.line(ann).put(timed('P', 1, 0, FOR_EVER, "c"));
    sim.line(ann).put(timed('P', 2, 0, 5, "brief"));
    sim.run_for(Duration::from_millis(5));
    assert_eq!((sim.line(ann).take_all(1), sim.stats().tuples), (vec!["c".into()], 0));
}

#[test]
fn a_watcher_sees_every_write_until_it_cancels() {
    let (mut sim, [ann, bob]) = sim_with(&[]);
    sim.line(bob).store(1, ["before"]);
    sim.line(ann).put(packet('T', 1, 3, ""));
    sim.line(ann).sync();
    sim.line(bob).put(timed('P', 1, 0, FOR_EVER, "one"));
    sim.line(bob).store(1, ["two"]);
    sim.line(ann).put(packet('C', 0, 3, ""));
    sim.line(ann).expect(packet('a', 1, 3, "one"));
    sim.line(ann).expect(packet('a', 1, 3, "two"));
    sim.line(ann).expect(packet('N', 1, 3, ""));
    sim.line(bob).store(1, ["after"]);
    assert_eq!(sim.line(ann).take_all(1), ["one", "two", "after"]);
}

#[test]
fn a_cancel_stops_only_the_clients_oldest_request_with_that_number() {
    let (mut sim, [ann, bob]) = sim_with(&[]);
    [(1, 5), (2, 5), (3, 6)].into_iter().for_each(|(id, seq)| sim.line(ann).put(packet('i', id, seq, "")));
    sim.line(ann).put(packet('C', 0, 4, ""));
    sim.line(ann).sync();
    sim.line(bob).put(packet('C', 3, 6, ""));
    sim.line(bob).sync();
    sim.line(ann).put(packet('C', 0, 5, ""));
    sim.line(ann).expect(packet('N', 1, 5, ""));
    (1..=3).for_each(|id| sim.line(bob).store(id, ["x"]));
    sim.line(ann).put(packet('C', 3, 6, ""));
    sim.line(ann).expect(packet('a', 2, 5, "x"));
    sim.line(ann).expect(packet('a', 3, 6, "x"));
    assert_eq!(sim.line(ann).take_all(1), ["x"]);
}

#[test]
fn an_answer_waits_for_no_tick_and_no_flush() {
    let (mut sim, [ann, bob]) = sim_with(&[]);
    let player = join(&mut sim, 0);
    let start = sim.now();
    [1, 2].into_iter().for_each(|seq| sim.line(ann).put(packet('i', 1, seq, "")));
    sim.line(bob).put(packet('o', 1, 0, "x"));
    sim.line(ann).expect(packet('a', 1, 1, "x"));
    assert_eq!(sim.now(), start);
    sim.send(player, "out 1 y; echo done");
    assert_eq!(sim.recv::<String>(player), "done");
    assert!(sim.has_message(ann), "a scene's tuple leaves as its tick ends");
}

/// Nothing but the packets and the timeout could wake this reactor.
#[test]
fn a_real_shard_answers_between_ticks_that_are_an_hour_apart() {
    let server = server(&["maps.default.tick=1h", "net.flush_interval=1h"]);
    let (mut ann, mut bob) = (dial(&server), dial(&server));
    ann.put(packet('i', 1, 1, ""));
    ann.put(timed('I', 2, 2, 20, ""));
    ann.expect(packet('N', 2, 2, ""));
    bob.put(packet('o', 1, 0, "x"));
    ann.expect(packet('a', 1, 1, "x"));
}
