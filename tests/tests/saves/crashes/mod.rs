//! F18 and F20: random play, faults and crashes double nothing, and lose nothing that is stored or acknowledged.
//!
//! `MAPBOUND_SEEDS=0..100000` chooses the seeds. With a single one, as in `7..8`, its moves are printed.

mod audit;
mod run;

use crate::support::bag::SPRUNG;
use run::{Run, TRAPS};
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

const SEEDS: Range<u64> = 0..2000;

/// What the default seeds must bring about besides each panic, so that an idle market cannot pass.
const COVERAGE: &str = "acknowledged, found, paused, taken_over, store_down, panic, crash, clean stop, failed stop, \
                        town/0, town/1, cave:3, tuple, another's item, unstored item";

/// Plays each seed, on all cores, and gives all that happened. `play` is told whether its seed is the only one.
pub fn for_each_seed(default: Range<u64>, play: fn(u64, bool) -> BTreeSet<&'static str>) -> BTreeSet<&'static str> {
    let seeds = std::env::var("MAPBOUND_SEEDS").map_or(default, |text| {
        let parsed = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
        parsed.filter(|seeds: &Range<u64>| !seeds.is_empty()).expect("MAPBOUND_SEEDS is a range such as 0..100000")
    });
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let play = |seed| {
        let outcome = catch_unwind(AssertUnwindSafe(|| play(seed, seeds.end - seeds.start == 1)));
        outcome.unwrap_or_else(|_| panic!("seed {seed} failed; replay it with MAPBOUND_SEEDS={seed}..{}", seed + 1))
    };
    let share = |first| seeds.clone().skip(first).step_by(threads).flat_map(play).collect::<BTreeSet<_>>();
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("every seed passes")).collect()
    })
}

#[test]
fn f18_no_schedule_of_faults_and_crashes_doubles_or_loses_an_item() {
    let seen = for_each_seed(SEEDS, |seed, prints| Run::play(seed, prints).into_iter().chain(SPRUNG.take()).collect());
    if std::env::var_os("MAPBOUND_SEEDS").is_none() {
        let missing: Vec<_> = COVERAGE.split(", ").chain(TRAPS).filter(|it| !seen.contains(it)).collect();
        assert!(missing.is_empty(), "these never happened: {missing:?}");
    }
}
