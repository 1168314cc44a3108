//! Plays random schedules of clients and faults, and checks the shard's promises against a model.
//!
//! `MAPBOUND_SEEDS=0..100000` chooses the seeds. With a single one, as in `7..8`, its transcript is printed.

mod acts;
mod audit;
mod ledger;
mod messages;
mod pawn;
mod run;
mod zone;

use mapbound::Config;
use run::Run;
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

const SEEDS: Range<u64> = 0..8000;

/// What the default seeds must bring about, so that the checks are not passed by a world in which little happens.
const COVERAGE: [(&str, &str); 6] = [
    ("move", "alone, party, same map, evacuation"),
    ("refusal", "unknown map, full, closing, refused, no answer, too many maps, party broken"),
    ("failure", "offline, unknown map, mailbox full"),
    ("job", "busy, injected, panicked"),
    (
        "close",
        "disconnected, kicked, bad_frame, bad_message, idle, login_failed, taken_over, unknown_map, map_full, \
         map_closed, map_stuck, shard_full, slow_reader, out_of_memory, panic, shut_out, shutdown",
    ),
    (
        "panic",
        "login, job, constructor, Drop, Player::on_login, Player::on_enter, Player::on_message, Player::on_tick, \
         Player::on_leave, Player::on_travel_refused, Player::on_map_restart, PlayerEvent::on_event, Scene::on_open, \
         Scene::on_admit, Scene::on_enter, Scene::on_message, Scene::on_tick, Scene::on_leave, Scene::on_close, \
         SceneEvent::on_event",
    ),
];

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("MAPBOUND_SEEDS") else { return SEEDS };
    let parsed = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    parsed.filter(|seeds| !seeds.is_empty()).expect("MAPBOUND_SEEDS is a range such as 0..100000")
}

fn play(seed: u64, configs: &[Config; 2], print: bool) -> Run {
    let mut run = Run::new(seed, configs);
    let outcome = catch_unwind(AssertUnwindSafe(|| run.play()));
    if print {
        let ledger = run.ledger.lock();
        ledger.transcript.iter().for_each(|line| println!("{line:?}"));
        ledger.trips.iter().for_each(|trip| println!("{trip:?}"));
    }
    assert!(outcome.is_ok(), "seed {seed} failed; replay it with MAPBOUND_SEEDS={seed}..{}", seed + 1);
    run
}

#[test]
fn random_schedules_keep_every_promise() {
    let (seeds, threads) = (chosen_seeds(), std::thread::available_parallelism().map_or(1, usize::from));
    let share = |first| {
        let (configs, mut seen) = (run::configs(), BTreeSet::new());
        for seed in seeds.clone().skip(first).step_by(threads) {
            seen.append(&mut play(seed, &configs, seeds.end - seeds.start == 1).ledger.lock().seen);
        }
        seen
    };
    let seen: BTreeSet<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("every seed passes")).collect()
    });
    if seeds.end - seeds.start >= SEEDS.end {
        let wanted = COVERAGE.iter().flat_map(|&(kind, all)| all.split(", ").map(move |one| (kind, one)));
        assert_eq!(wanted.filter(|it| !seen.contains(it)).collect::<Vec<_>>(), [], "these never happened");
    }
}

#[test]
fn a_seed_gives_the_same_run_each_time_and_no_other_seed_gives_it() {
    let configs = run::configs();
    let transcript = |seed| {
        let run = play(seed, &configs, false);
        let heard: Vec<_> = run.peers.iter().map(|peer| peer.direct.clone()).collect();
        (run.ledger.lock().transcript.clone(), heard, run.sim.now(), format!("{:?}", run.sim.stats()))
    };
    let first: Vec<_> = (0..100).map(transcript).collect();
    (0..100).for_each(|seed| assert!(transcript(seed) == first[seed as usize], "seed {seed} ran differently"));
    assert_eq!(first.iter().collect::<BTreeSet<_>>().len(), first.len());
}
