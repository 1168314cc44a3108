//! The `trade` scenario against a mock.

use std::time::Duration;

use mapbound::client::bot::Report;

use super::bank::{Fate, WHOLE, serve};
use super::{assert_named, failed, swarm};
use crate::bots::Trade;

fn run(struck: Fate, takes_over: bool, length: Duration) -> Report {
    swarm::<Trade>(serve(struck, takes_over), 8, "--rate 25").unwrap().run(length).unwrap()
}

#[track_caller]
fn assert_verdict(struck: Fate, checks: &[&str], text: &str) {
    let report = run(struck, true, Duration::from_millis(500));
    assert_eq!(failed(&report), checks, "{struck:?}: {report}");
    assert!(report.to_string().contains(text), "{struck:?}: {report}");
}

#[test]
fn a_gift_that_was_cut_off_may_happen_or_not() {
    assert_verdict(Fate { answered: false, ..WHOLE }, &[], "cut_off");
    assert_verdict(Fate { debited: false, credited: false, answered: false }, &[], "cut_off");
}

#[test]
fn half_a_gift_fails_the_gold_check_even_if_it_was_cut_off() {
    for answered in [true, false] {
        assert_verdict(Fate { debited: false, answered, ..WHOLE }, &["gold", "balances"], "gold was made");
        assert_verdict(Fate { credited: false, answered, ..WHOLE }, &["gold", "balances"], "gold was lost");
    }
}

#[test]
fn an_acknowledged_gift_that_is_undone_fails_the_balances_check() {
    assert_verdict(Fate { debited: false, credited: false, answered: true }, &["balances"], "its gifts leave it");
}

#[test]
fn a_first_session_that_outlives_a_second_login_fails_the_takeovers_check() {
    let report = run(WHOLE, false, Duration::from_secs(2));
    assert!(failed(&report).contains(&"takeovers"), "{report}");
    assert!(report.to_string().contains("after another session's WELCOME"), "{report}");
}

#[test]
fn flags_that_make_no_sense_are_named() {
    assert_named::<Trade>(&[]);
    assert!(swarm::<Trade>(serve(WHOLE, true), 1, "").err().unwrap().to_string().contains("--players"));
}
