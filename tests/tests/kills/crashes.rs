//! `kill -9` during trades and mail.

use crate::site::{BOTS, Site, passed};
use crate::support::*;
use mapbound::Rng;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const COUNTERS: [&str; 8] =
    ["outages", "traded", "mailed", "mailed_offline", "cut_off", "cut_off_but_given", "logouts", "taken_over"];

/// Autosaves fall among the commits.
const FLAGS: &str = "--set store.save_interval=200ms";
const SECS: u32 = 4;

/// Only kills that cut off a gift count, and only one between two audits. `KILLS` sets how many.
#[test]
fn kills_make_and_lose_no_gold_spare_every_acknowledged_gift_and_lock_nobody_out() {
    let wanted = std::env::var("KILLS").map_or(20, |kills| kills.parse().expect("KILLS is a number"));
    let (site, mut rng, mut totals) = (Site::new(), Rng::with_seed(1), BTreeMap::from(COUNTERS.map(|name| (name, 0))));
    let (mut shard, mut runs, mut kills) = (site.serve(FLAGS), 0, 0);
    while totals["outages"] < wanted || totals.values().any(|&total| total == 0) {
        let bots = site.trade(site.address(), SECS);
        let (start, reached) = (Instant::now(), "SELECT count(*) FROM characters");
        runs += 1;
        let registered = || site.database().query_row(reached, [], |row| row.get::<_, u32>(0)).unwrap() as usize;
        wait_for("a bot to register", || (registered() > (runs - 1) * BOTS).then_some(()));
        while start.elapsed().as_secs() < SECS.into() {
            // A slow machine needs longer lives for the bots to get as far as a gift.
            let patience = 1 + runs as u64 / (1 + totals["outages"]);
            std::thread::sleep(Duration::from_millis(patience * rng.u64(20..500)));
            shard.signal("KILL");
            drop(shard);
            (shard, kills) = (site.serve(FLAGS), kills + 1);
        }
        let counter = passed(bots);
        totals.iter_mut().for_each(|(name, total)| *total += counter(name));
        assert!(runs as u64 <= 10 + wanted, "some cases are never reached: {totals:?}");
    }
    println!("{kills} kills in {runs} runs: {totals:?}");
    drop(shard);
    let _shard = site.serve("");
    site.assert_whole(runs);
}
