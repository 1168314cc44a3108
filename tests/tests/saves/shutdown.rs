//! F19: a stop succeeds only when everything is on disk, and otherwise names what is not.

use crate::support::*;

/// Two characters have traded and are about to move. A third has not changed.
fn busy_market(events: u32) -> Sim {
    let mut sim = start(&format!("{NO_AUTOSAVE}shard.shutdown_timeout = '10s'"));
    let [a, b, _] = sim.crowd();
    sim.act(a, [give("p1"), Act::Drop]);
    sim.slow_store(2 * SECOND);
    sim.send(a, travel(3));
    sim.send(b, travel(1));
    (0..events).for_each(|_| _ = sim.step());
    sim
}

#[test]
fn f19_a_stop_at_any_point_of_a_move_waits_for_slow_saves() {
    for events in 0..60 {
        let mut sim = busy_market(events);
        sim.stop().unwrap();
        assert_eq!([sim.stored("p0"), sim.stored("p1"), sim.ground("town/0")], [&[0][..], &[10, 11, 12, 2], &[1]]);
    }
}

#[test]
fn f19_a_store_that_stalls_or_fails_ends_the_stop_at_its_deadline_and_names_the_unsaved() {
    for (fault, cause) in [(None, "`shard.shutdown_timeout`"), (Some(DiskFault::Refuses), "has failed the store")] {
        let mut sim = busy_market(0);
        sim.disk().set_fault(fault);
        sim.slow_store(if fault.is_some() { SECOND } else { 60 * SECOND });
        let (began, error) = (sim.now(), sim.stop().unwrap_err().to_string());
        assert!([cause, "\"p0\"", "\"p1\"", "\"town/0\""].iter().all(|it| error.contains(it)), "{error}");
        assert!(!error.contains("p2") && sim.now() == began + 10 * SECOND, "{error}");
    }
}

#[test]
fn f19_a_stop_outlasts_a_short_failure() {
    let mut sim = busy_market(0);
    sim.disk().set_fault(Some(DiskFault::LosesAnswers));
    assert!(sim.run_until(10 * SECOND, |sim| sim.stats().store.failures > 0));
    sim.disk().set_fault(None);
    sim.stop().unwrap();
    assert_eq!(sim.stored("p1"), [10, 11, 12, 2]);
}

#[test]
fn f19_changes_that_a_panic_or_a_bad_save_drops_during_a_stop_fail_it() {
    for fault in [trap("Player::on_leave"), Act::Spoil("bag".into(), false)] {
        let mut sim = start(NO_AUTOSAVE);
        let [a, _, c] = sim.crowd();
        sim.allow_panics();
        sim.act(a, [give("p1"), fault]);
        sim.act(c, [Act::Mint(1)]);
        let error = sim.stop().unwrap_err().to_string();
        assert!(error.ends_with("not saved: character \"p0\", character \"p1\""), "{error}");
        assert_eq!([sim.stored("p0"), sim.stored("p2")], [&[0, 1, 2][..], &[20, 21, 22, 1000]]);
    }
}

#[test]
fn f19_a_stuck_map_fails_the_stop_and_names_its_characters() {
    let mut sim = start(NO_AUTOSAVE);
    let [a] = sim.crowd();
    sim.act(a, [Act::Note(1)]);
    sim.stall(0, 1000 * SECOND);
    sim.run_for(SECOND);
    let error = sim.stop().unwrap_err().to_string();
    assert!(error.contains("map 0") && error.contains("\"p0\""), "{error}");
}
