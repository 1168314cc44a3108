//! How long a full shard takes to save everyone and stop.

use anyhow::{Context as _, Result, ensure};
use mapbound_bench::citizens::{self, GOLD, Ledger, Rules, Town, Traders};
use mapbound_bench::program::{self, Rig, announce, wait_for};
use std::time::{Duration, Instant};

const BYTES: usize = 2048;

/// Stops a shard whose players have all changed, reads them back, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    town: Town,
}

fn serve(town: &Town) -> Result<()> {
    // An autosave would leave less for the stop to do.
    let shard = town.open(Rules { loots: true, ..Rules::of(BYTES) }, &[("store.save_interval", "365days".into())])?;
    announce(&shard);
    wait_for(&shard, "the bots to log in", |stats| stats.players == town.players)?;
    std::thread::sleep(town.rig.warm);
    let (stats, start) = (shard.stats(), Instant::now());
    ensure!(stats.players == town.players && stats.store.saves == 0, "some left or were saved before the stop");
    shard.stop()?;
    program::print([("stop_ms", start.elapsed().as_secs_f64() * 1e3)])
}

fn play(town: &Town) -> Result<()> {
    let folder = citizens::folder()?;
    let mut server = town.start_server(&folder, &[])?;
    let swarm = Rig::swarm::<Traders>(&mut server, town.players, Ledger::new(town.players, GOLD))?;
    swarm.run_while(|_| server.ensure_running().is_ok())?;
    let mut figures = server.figures(Duration::ZERO)?;
    figures.insert("store_mib".into(), citizens::store(folder.path()).metadata()?.len() as f64 / f64::from(1 << 20));
    town.visit(&folder, Ledger::new(town.players, GOLD + 1)).context("reading the characters back")?;
    program::print(figures)
}

pub fn main(flags: Flags) -> Result<()> {
    match &flags.town {
        town if town.visit => town.host(BYTES),
        town if town.rig.serve => serve(town),
        town => play(town),
    }
}
