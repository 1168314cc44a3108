//! When a character is saved, and what its next login finds.

use crate::support::*;
use std::collections::BTreeSet;

#[test]
fn a_character_is_saved_when_it_leaves_or_travels_and_not_before() {
    let mut sim = start(NO_AUTOSAVE);
    let [a, b] = sim.crowd();
    [a, b].into_iter().for_each(|client| sim.act(client, [Act::Mint(1)]));
    assert_eq!(sim.stats().store.saves, 0);
    sim.quit(a);
    assert_eq!((sim.stored("p0"), sim.stored("p1")), (vec![0, 1, 2, 1000], vec![10, 11, 12]));
    sim.act(b, [travel(1)]);
    assert_eq!(sim.stored("p1"), [10, 11, 12, 1000]);
}

#[test]
fn what_has_not_changed_is_never_written() {
    let mut sim = start("");
    let [a, b] = sim.crowd();
    sim.act(a, [Act::Show, Act::Pick, travel(1), travel(3), ask("take", "mail", 0)]);
    sim.run_for(100 * SECOND);
    sim.quit(b);
    sim.stop().unwrap();
    assert_eq!(sim.stats().store.saves, 0);
}

#[test]
fn autosave_writes_each_change_once_within_the_interval_and_at_different_moments() {
    let mut sim = start("");
    sim.crowd::<60>().into_iter().for_each(|client| sim.send(client, Act::Note(1)));
    sim.run_for(MOMENT);
    let by_second: Vec<_> =
        std::iter::repeat_with(|| (sim.run_for(SECOND), sim.stats().store.saves).1).take(70).collect();
    assert_eq!((by_second[29], by_second[69]), (60, 60));
    assert!(by_second.iter().collect::<BTreeSet<_>>().len() >= 20, "{by_second:?}");
}

#[test]
fn a_commit_is_acknowledged_only_once_its_whole_chain_of_trades_is_on_disk() {
    let mut sim = start(NO_AUTOSAVE);
    let [a, b, c, bystander] = sim.crowd();
    sim.slow_store(5 * SECOND);
    sim.act(bystander, [Act::Mint(1)]);
    sim.act(a, [give("p1")]);
    sim.act(b, [give("p2")]);
    sim.act(c, [commit(7)]);
    assert!(sim.run_until(6 * SECOND, |sim| sim.has_message(c) || sim.stored("p0") == [0, 1]));
    assert!(!sim.has_message(c));
    assert_eq!([sim.stored("p1"), sim.stored("p2")], [vec![10, 11, 12], vec![20, 21, 22, 2]]);
    assert_eq!(sim.recv::<Reply>(c), Reply::Durable(7));
    assert_eq!(sim.stored("p3"), [30, 31, 32]);
}

#[test]
fn an_acknowledgement_follows_a_traveller() {
    let mut sim = start("");
    let [a] = sim.crowd();
    sim.slow_store(2 * SECOND);
    sim.act(a, [commit(7), travel(1)]);
    assert_eq!((sim.stats().moves, sim.has_message(a)), (1, false));
    assert_eq!(sim.recv::<Reply>(a), Reply::Durable(7));
}

#[test]
fn an_item_that_passes_through_a_guest_and_unstored_ground_is_saved_at_both_ends() {
    let mut sim = start(NO_AUTOSAVE);
    let [a, guest, b] = ["p0", "guest", "p1"].map(|name| sim.join(name, square::WILDS));
    sim.act(a, [give("guest")]);
    sim.act(guest, [Act::Drop]);
    sim.act(b, [Act::Pick]);
    sim.quit(b);
    assert_eq!([sim.stored("p0"), sim.stored("p1")], [vec![0, 1], vec![10, 11, 12, 2]]);
}

#[test]
fn f17_a_login_behind_a_slow_save_finds_the_newest_state() {
    for logs_out in [true, false] {
        let mut sim = start("login.timeout = '60s'");
        let [first] = sim.crowd();
        sim.slow_store(5 * SECOND);
        sim.act(first, [commit(1)]);
        sim.send(first, Act::Note(2));
        logs_out.then(|| sim.disconnect(first));
        let (second, _, notes) = sim.join_with_bag("p0", 1);
        assert_eq!(notes, [1, 2]);
        sim.act(second, [Act::Note(3)]);
        sim.stop().unwrap();
        assert_eq!(sim.disk().character::<Bag>("p0").unwrap().notes, [1, 2, 3]);
    }
}

#[test]
fn f20_after_a_crash_nobody_is_online_and_all_can_log_in() {
    let mut sim = start("");
    let [a, ..] = sim.crowd::<3>();
    sim.act(a, [Act::Commit(1, "p1".into()), travel(3)]);
    let mut sim = start_on(&sim.crash(), "");
    assert_eq!(sim.stats().players, 0);
    let bags = ["p0", "p1", "p2"].map(|name| sim.join_with_bag(name, 3).1);
    assert_eq!(bags, [vec![0, 1], vec![10, 11, 12, 2], vec![20, 21, 22]]);
}
