//! The search, against models of a shard.

use std::io;

use rustix::io::Errno;

use super::*;
use crate::bot::tally::{CONNECTIONS, LOGINS};
use crate::bot::{Percentiles, Tally};

const TARGET: Duration = Duration::from_millis(200);
const FAST: f64 = 100.0;
const SLOW: f64 = 900.0;

fn times(p99: f64) -> Option<Percentiles> {
    Some(Percentiles { samples: 100, p50: p99 / 2.0, p90: p99, p99, p999: p99, max: p99 })
}

/// A run in which every check held, by a bot that had time to spare.
fn run(players: usize, p99: f64) -> Report {
    let mut tally = Tally::new(&[]);
    tally.close(|_| true);
    Report {
        passed: true,
        players,
        logins: players,
        login_secs: 0.1,
        play_secs: 1.0,
        rate: 10.0,
        sent: 0,
        received: 0,
        received_per_sec: 0.0,
        received_bytes_per_sec: 0.0,
        received_bytes_per_sec_each: 0.0,
        latency_ms: times(p99),
        lateness_ms: times(1.0),
        bot_cpu: 0.2,
        counters: tally.counters,
        checks: tally.checks,
    }
}

fn failed(players: usize, check: &'static str, cause: impl std::fmt::Display) -> Report {
    let mut tally = Tally::new(&[]);
    tally.fail(check, cause);
    tally.close(|_| true);
    Report { passed: false, checks: tally.checks, ..run(players, FAST) }
}

fn search(ceiling: usize, mut model: impl FnMut(usize) -> Report) -> RampReport {
    Ramp::new(TARGET, ceiling).run(|players| Ok(model(players)), |_| {}).unwrap()
}

/// A search in which every run of more than 20 bots goes as `beyond` says.
fn search_beyond_20(beyond: impl Fn(usize) -> Report) -> RampReport {
    search(100, |players| if players > 20 { beyond(players) } else { run(players, FAST) })
}

#[test]
fn the_result_held_and_is_within_a_twentieth_of_the_capacity() {
    for ceiling in [1, 2, 17, 100, 900] {
        for capacity in 0..=ceiling + 1 {
            let found = search(ceiling, |players| run(players, if players <= capacity { FAST } else { SLOW }));
            let (best, context) = (capacity.min(ceiling), format!("{capacity} of {ceiling}: {found}"));
            assert!(found.players <= best && best - found.players <= best / 20, "{context}");
            assert_eq!(found.limit, if capacity < ceiling { Limit::Latency } else { Limit::Ceiling }, "{context}");
            assert_eq!(found.passed, capacity > 0, "{context}");
            assert!(found.steps.len() <= 12, "{context}");
            assert!(found.steps.iter().all(|step| (1..=ceiling).contains(&step.players)), "{context}");
        }
    }
}

#[test]
fn one_hiccup_does_not_decide_the_result() {
    for hiccup in 1..=12 {
        let mut step = 0;
        let found = search(900, |players| {
            step += 1;
            run(players, if players > 600 || step == hiccup { SLOW } else { FAST })
        });
        assert!((570..=600).contains(&found.players), "at step {hiccup}: {found}");
    }
}

#[test]
fn figures_that_never_settle_end_at_the_bound_on_steps() {
    let mut tried = std::collections::BTreeSet::new();
    let found = search(900, |players| run(players, if tried.insert(players) { SLOW } else { FAST }));
    assert_eq!(found.steps.len(), Ramp::STEPS_MAX);
}

#[test]
fn the_bot_is_blamed_for_its_own_limits_and_no_others() {
    let os_error = |errno: Errno| crate::Error::Connect(io::Error::from_raw_os_error(errno.raw_os_error()));
    let late = |p99, lateness| Report { lateness_ms: times(lateness), ..run(0, p99) };
    for (beyond, limit, is_the_bot) in [
        (Report { bot_cpu: 0.97, ..run(0, SLOW) }, Limit::BotCpu, true),
        (late(300.0, 80.0), Limit::BotLateness, true),
        (late(SLOW, 80.0), Limit::Latency, false),
        (late(201.0, 2.0), Limit::Latency, false),
        (failed(0, LOGINS, os_error(Errno::ADDRNOTAVAIL)), Limit::BotPorts, true),
        (failed(0, LOGINS, os_error(Errno::MFILE)), Limit::BotDescriptors, true),
        (failed(0, LOGINS, os_error(Errno::CONNREFUSED)), Limit::Check, false),
        (Report { lateness_ms: times(80.0), ..failed(0, CONNECTIONS, "kicked") }, Limit::Check, false),
    ] {
        let found = search_beyond_20(|players| Report { players, ..beyond.clone() });
        assert_eq!((found.players, found.limit, found.bot_limited, found.passed), (20, limit, is_the_bot, true));
        assert_eq!(found.to_string().contains("not the shard"), is_the_bot, "{found}");
    }
}

#[test]
fn a_fault_that_shows_only_under_load_fails_the_ramp() {
    let found = search_beyond_20(|players| failed(players, "gold", "3 coins too many"));
    assert!(!found.passed && found.to_string().contains("at 32 players, `gold` failed: 3 coins"), "{found}");
}

#[test]
fn a_refusal_that_comes_before_any_welcome_does_not_end_the_search() {
    let found = search(900, |players| match players {
        ..=20 => run(players, FAST),
        _ => Report { logins: 0, ..failed(players, LOGINS, "full") },
    });
    assert_eq!((found.players, found.limit), (20, Limit::Check));
}

#[test]
fn a_scenario_that_cannot_be_set_up_or_times_nothing_says_so() {
    let within = |sizes: std::ops::Range<usize>, p99| {
        let play = |players| if sizes.contains(&players) { Ok(run(players, p99)) } else { Err("bad size".into()) };
        Ramp::new(TARGET, 100).run(play, |_| {}).map(|found| (found.players, found.limit)).map_err(|e| e.to_string())
    };
    assert_eq!(within(0..0, FAST), Err("bad size".into()));
    assert_eq!(within(0..21, FAST), Ok((20, Limit::BotSetup)));
    assert_eq!(within(5..101, SLOW), Ok((0, Limit::Latency)));
    let untimed = Ramp::new(TARGET, 100).run(|players| Ok(Report { latency_ms: None, ..run(players, 0.0) }), |_| {});
    assert!(untimed.unwrap_err().to_string().contains("record_latency"));
}

#[test]
fn a_rate_that_follows_the_population_is_pointed_out() {
    let remarks = |rate| search_beyond_20(|players| Report { rate, ..run(players, FAST) }).to_string().contains("rate");
    assert!(remarks(5.0) && !remarks(10.0));
}

#[test]
fn the_plot_puts_misses_above_the_target_and_keeps_the_servers_words_as_text() {
    let number = |tag: &str, name: &str| -> f64 {
        tag.split_once(&format!(" {name}=\"")).unwrap().1.split('"').next().unwrap().parse().unwrap()
    };
    let found = search_beyond_20(|players| run(players, SLOW));
    let plot = found.plot();
    let target = number(plot.lines().find(|tag| tag.contains("\"6 4\"")).unwrap(), "y1");
    // The first is the legend's.
    let dots: Vec<_> = plot.lines().filter(|tag| tag.starts_with("<circle") && tag.contains("#175cd3")).collect();
    assert_eq!(dots.len(), 1 + found.steps.len());
    for dot in &dots[1..] {
        assert_eq!(number(dot, "cy") < target, dot.contains("#fff"), "{dot}");
    }

    let plot = search(1, |players| Report { latency_ms: None, ..failed(players, LOGINS, "<b>&\0") }).plot();
    assert!(plot.contains("&lt;b&gt;&amp; <") && !plot.contains("NaN") && !plot.contains("inf"), "{plot}");
}
