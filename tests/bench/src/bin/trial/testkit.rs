//! How long the test kit takes to play an hour of the demo, as a game's own test would.
//!
//! In each second the players speak one after another and read what they were sent, and then one of them may travel.
//! So it is known exactly what each must get.

use anyhow::{Context as _, Result, ensure};
use mapbound::Config;
use mapbound::protocol::Rest;
use mapbound::testing::{Client, Sim};
use mapbound_bench::program::{self, Span};
use mapbound_cli::messages::{Reply, Request};
use std::time::{Duration, Instant};

const PLAYERS: u32 = 10;
const PLAZAS: i32 = 4;
const BETWEEN_SPEAKERS: Duration = Duration::from_millis(50);
/// After the last speaker, and again after a TRAVEL. With the speakers' time, that fills a second.
const SETTLE: Duration = Duration::from_millis(250);

/// Plays the same game from one seed after another, and prints one JSON line of the mean figures.
#[derive(clap::Args)]
pub struct Flags {
    /// The virtual length of the game
    #[arg(long, value_name = "N", default_value_t = 60)]
    minutes: u16,
    /// Have the players log in and do nothing
    #[arg(long)]
    idle: bool,
    #[command(flatten)]
    span: Span,
}

struct Guest {
    client: Client,
    number: i32,
    map: i32,
}

struct Table {
    sim: Sim,
    guests: Vec<Guest>,
    /// How many messages have been read and checked since the logins.
    messages: usize,
}

impl Table {
    fn log_in(seed: u64) -> Result<Self> {
        let config = Config::default();
        let (mut sim, mut guests) = (Sim::with_config(mapbound_cli::game(&config)?, &config, seed)?, Vec::new());
        for index in 0..PLAYERS {
            let (client, map) = (sim.connect(), index.cast_signed() % PLAZAS);
            sim.send(client, Request::Login { map, name: format!("guest{index}").into(), password: None });
            let Reply::Welcome { number, .. } = sim.recv(client) else { anyhow::bail!("a login was refused") };
            guests.push(Guest { client, number, map });
        }
        Ok(Self { sim, guests, messages: 0 })
    }

    fn play_second(&mut self, second: u32) -> Result<()> {
        self.talk(&second.to_be_bytes())?;
        let (turn, offset) = (second % 60 / (60 / PLAYERS), second % (60 / PLAYERS));
        if offset == 0 {
            return self.travel(turn as usize);
        }
        self.sim.run_for(SETTLE);
        Ok(())
    }

    fn talk(&mut self, text: &[u8]) -> Result<()> {
        for guest in &self.guests {
            self.sim.send(guest.client, Request::Say(Rest(text)));
            self.sim.run_for(BETWEEN_SPEAKERS);
        }
        self.sim.run_for(SETTLE);
        for guest in &self.guests {
            let mut owed: Vec<_> = self.guests.iter().filter(|it| it.map == guest.map).map(|it| it.number).collect();
            while let Some(reply) = self.sim.try_recv::<Reply>(guest.client) {
                let place = owed.iter().position(|&from| reply == Reply::Said { from, text: Rest(text) });
                owed.swap_remove(place.with_context(|| format!("player {} got {reply:?}", guest.number))?);
                self.messages += 1;
            }
            ensure!(owed.is_empty(), "player {} did not hear players {owed:?}", guest.number);
        }
        Ok(())
    }

    fn travel(&mut self, index: usize) -> Result<()> {
        let guest = &mut self.guests[index];
        guest.map = (guest.map + 1) % PLAZAS;
        let Guest { client, number, map } = *guest;
        self.sim.send(client, Request::Travel { map });
        self.sim.run_for(SETTLE);
        let reply = self.sim.try_recv::<Reply>(client);
        ensure!(reply == Some(Reply::Welcome { number, map }), "player {number} went to map {map} and got {reply:?}");
        self.messages += 1;
        Ok(())
    }
}

/// Plays one game, and gives its ticks and the messages that were checked.
fn play(flags: &Flags, seed: u64) -> Result<(u64, usize)> {
    let (mut table, seconds) = (Table::log_in(seed)?, 60 * u32::from(flags.minutes));
    let (start, length) = (table.sim.now(), Duration::from_secs(seconds.into()));
    if flags.idle {
        table.sim.run_for(length);
    } else {
        (0..seconds).try_for_each(|second| table.play_second(second).with_context(|| format!("second {second}")))?;
    }
    let (stats, played) = (table.sim.stats(), table.sim.now() - start);
    let moves = if flags.idle { 0 } else { u64::from(PLAYERS) * u64::from(flags.minutes) };
    ensure!(played == length, "the game lasted {played:?}");
    ensure!(stats.players == PLAYERS as usize, "{} players were left", stats.players);
    ensure!(stats.moves == moves, "the shard counted {} of {moves} moves", stats.moves);
    table.sim.stop()?;
    Ok((stats.maps.values().map(|map| map.ticks).sum(), table.messages))
}

pub fn main(flags: Flags) -> Result<()> {
    let (start, mut games) = (Instant::now(), Vec::new());
    while games.is_empty() || start.elapsed() < flags.span.secs {
        let seed = games.len() as u64;
        games.push(play(&flags, seed).with_context(|| format!("seed {seed}"))?);
    }
    let mean = |total: f64| total / games.len() as f64;
    program::print([
        ("wall_ms", mean(1000.0 * start.elapsed().as_secs_f64())),
        ("ticks", mean(games.iter().map(|game| game.0 as f64).sum())),
        ("messages", mean(games.iter().map(|game| game.1 as f64).sum())),
    ])
}
