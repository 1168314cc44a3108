//! Judges a run once its clients have left. Each check panics with its cause, or gives the figures that it held by.

use crate::prelude::*;
use crate::run::{Book, attempt};
use crate::samples::{Sample, least};
use crate::stage::{COMMONS, Stage, TRANSPORTS};
use crate::wire::Wire;
use mapbound_tests::soak::{Census, PLANNED};

/// These are 0 on a shard that everyone has left.
const GAUGES: &[&str] = &[
    "connections",
    "players",
    "queued_logins",
    "inbox_bytes",
    "backlog_bytes",
    "jobs",
    "store_unsaved_bytes",
    "maps{blueprint=\"dungeon\"}",
    "maps{blueprint=\"arena\"}",
    "maps{blueprint=\"ruin\"}",
];

/// Clients cause these closes by leaving and by logging in twice, during a cut too. Chance decides how many.
const UNCOUNTED: [&str; 3] = ["disconnected", "taken_over", "not_resumed"];

/// Prints a line for each check, and tells whether all held.
pub fn judge(mut stage: Stage, book: &Book, idle: &Sample, samples: &[Sample], scale: u64) -> bool {
    let mut passed = check("clients", || {
        assert!(book.failures.is_empty(), "{}", book.failures.join("\n"));
        assert!(book.totals.values().all(|&total| total > 0), "something never happened: {:?}", book.totals);
        "every bot's checks held, and every other client was answered as it should be".into()
    });
    if passed {
        let results = [
            check("heap", || levels_off(samples, "KiB", 768 * scale, |it| it.census.heap_bytes >> 10)),
            check("resident", || levels_off(samples, "KiB", 6144 * scale, |it| it.resident_bytes as u64 >> 10)),
            check("descriptors", || levels_off(samples, "open", 32 * scale, |it| it.descriptors as u64)),
            check("all have left", || empties(&stage, idle)),
            check("counted", || counted(book, &Sample::take(&stage))),
            check("enters", || balanced(stage.census())),
            check("panics", || only_planned_panics(&stage)),
            check("SIGTERM", || stops(&mut stage)),
            check("gold", || survives(&stage)),
        ];
        passed = results.into_iter().all(|held| held);
    }
    if !passed {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/soak.log");
        std::fs::write(path, stage.shard.log()).unwrap();
        println!("\nThe shard's log is in {path}");
    }
    passed
}

fn check(name: &str, judge: impl FnOnce() -> String) -> bool {
    let outcome = attempt(judge);
    println!("{name:16}{}", outcome.as_ref().map_or_else(|why| format!("FAILED: {why}"), |how| format!("held: {how}")));
    outcome.is_ok()
}

/// The first third of the run is a warm-up. The gauge's floor in the last third may be `slack` above that in the second.
fn levels_off(samples: &[Sample], unit: &str, slack: u64, gauge: fn(&Sample) -> u64) -> String {
    let third = samples.len() / 3;
    let [early, late] = [third, 2 * third].map(|start| least(&samples[start..start + third], gauge));
    let figures = format!("{early} {unit} early and {late} late, with {slack} more allowed");
    assert!(late <= early + slack, "{figures}");
    figures
}

fn empties(stage: &Stage, idle: &Sample) -> String {
    let started = Instant::now();
    loop {
        std::thread::sleep(Duration::from_secs(1));
        let now = Sample::take(stage);
        let mut left: Vec<_> = GAUGES.iter().map(|&gauge| (gauge, now.metrics[gauge])).collect();
        left.push(("more descriptors", now.descriptors as f64 - idle.descriptors as f64));
        left.push(("more tuple waiters", now.metrics["tuple_waiters"] - idle.metrics["tuple_waiters"]));
        left.retain(|&(_, amount)| amount != 0.0);
        if left.is_empty() {
            let heap = now.census.heap_bytes >> 10;
            return format!(
                "nothing is held, with {} descriptors as at the start, and {heap} KiB of heap",
                now.descriptors
            );
        }
        assert!(started.elapsed() < 2 * PATIENCE, "the shard still has {left:?}");
    }
}

/// The shard has counted each misdeed once, and closed nobody else.
fn counted(book: &Book, last: &Sample) -> String {
    let is_judged =
        |it: &&String| it.starts_with("disconnects_total") && !UNCOUNTED.iter().any(|label| it.contains(label));
    for series in last.metrics.keys().filter(is_judged).chain(book.owed.keys()) {
        let (counted, owed) = (last.metric(series), book.owed.get(series).copied().unwrap_or(0));
        assert!(counted == owed, "{series} is {counted}, but the clients caused {owed}");
    }
    assert!(last.metric("resumes_total") >= book.totals["resumes"], "the shard did not count every resume");
    let brief = |(series, count): (&String, _)| format!("{} {count}", series.split('"').nth(1).unwrap_or(series));
    book.owed.iter().map(brief).collect::<Vec<_>>().join(", ")
}

fn balanced(census: Census) -> String {
    let Census { enters, leaves, written_off, strays, .. } = census;
    assert!(enters > 0 && strays == 0 && enters == leaves + written_off, "{census:?}");
    format!("{enters} had {leaves} leaves, and {written_off} were in a scene that panicked")
}

fn only_planned_panics(stage: &Stage) -> String {
    let last = Sample::take(stage);
    let counted = ["hook_panics_total", "hook_errors_total", "store_failures_total"].map(|series| last.metric(series));
    assert_eq!(counted, [last.census.panics, 0, 0], "hook panics, hook errors and store failures");
    let is_planned = |line: &String| line.contains(PLANNED) || line.contains("the scene failed 3 times");
    assert_eq!(stage.shard.logged(" ERROR ").into_iter().find(|line| !is_planned(line)), None);
    format!("all {} were planned, and nothing else was an error", last.census.panics)
}

fn stops(stage: &mut Stage) -> String {
    let guests: Vec<_> = TRANSPORTS.iter().map(|scheme| Wire::dial(stage, scheme).enter(COMMONS[0], scheme)).collect();
    stage.shard.stop();
    guests.into_iter().for_each(|mut guest| guest.expect_farewell(Reason::Shutdown));
    "it told a player on each transport, and exited with 0".into()
}

fn survives(stage: &Stage) -> String {
    let mut again = stage.store.serve("");
    let characters = stage.store.audit();
    again.stop();
    format!("after a restart, {characters} characters have what they began with between them")
}
