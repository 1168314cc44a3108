//! How much game logic a shard runs in a second, on maps whose ticks are always overdue.
//!
//! Each map moves a herd of monsters that all react to each other. The herds are alike and deterministic, so one
//! replay outside the shard checks that every map did all the work that is counted.

use anyhow::ensure;
use mapbound::Rng;
use mapbound::prelude::*;
use mapbound_bench::program::{self, Span, Window};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

/// Far less than the maps need between them, so that a scene thread never lacks a tick to run.
const PERIOD: Duration = Duration::from_millis(1);
const FIELD: i32 = 1024;
const SIGHT: i32 = 100;
const ELBOW_ROOM: i32 = 20;

/// Saturates a shard's scene threads with game logic, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many threads tick the maps
    #[arg(long, value_name = "N", default_value_t = 2)]
    scene_threads: u16,
    /// How many maps there are
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    maps: u32,
    /// The monsters on each map; a tick's work grows with their square
    #[arg(long, value_name = "N", default_value_t = 1500, value_parser = clap::value_parser!(u16).range(1..))]
    monsters: u16,
    #[command(flatten)]
    span: Span,
}

#[derive(Clone, PartialEq)]
struct Herd {
    steps: u64,
    places: Vec<[i32; 2]>,
    rng: Rng,
}

impl Herd {
    fn new(monsters: u16) -> Self {
        let mut rng = Rng::with_seed(1);
        Self { steps: 0, places: (0..monsters).map(|_| [rng.i32(0..FIELD), rng.i32(0..FIELD)]).collect(), rng }
    }

    /// Each monster wanders, towards those that it sees and away from those that are too close.
    fn step(&mut self) {
        for index in 0..self.places.len() {
            let ([x, y], mut pull) = (self.places[index], [0, 0]);
            for [other_x, other_y] in &self.places {
                let (dx, dy) = (other_x - x, other_y - y);
                let squared = dx * dx + dy * dy;
                // Arithmetic in place of branches, so that a step costs the same however the herd has bunched.
                let weight = i32::from(squared < SIGHT * SIGHT) - 8 * i32::from(squared < ELBOW_ROOM * ELBOW_ROOM);
                pull = [pull[0] + weight * dx, pull[1] + weight * dy];
            }
            let mut walk = |from: i32, pull: i32| (from + pull.signum() + self.rng.i32(-2..=2)).rem_euclid(FIELD);
            self.places[index] = [walk(x, pull[0]), walk(y, pull[1])];
        }
        self.steps += 1;
    }
}

struct Nobody;

impl Player for Nobody {
    type Message<'a> = Rest<'a>;
}

struct Wilds {
    herd: Herd,
    results: Sender<Herd>,
}

impl Scene for Wilds {
    type Player = Nobody;

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Nobody>) -> Result {
        ensure!(cx.tick() == self.herd.steps, "the shard counted a tick that did no work");
        self.herd.step();
        Ok(())
    }

    fn on_close(&mut self, _: &mut SceneContext<Self>) -> Result {
        Ok(self.results.send(self.herd.clone())?)
    }
}

fn check_against_replay(mut herds: Vec<Herd>, flags: &Flags) -> Result {
    ensure!(herds.len() == flags.maps as usize, "only {} of {} maps closed in order", herds.len(), flags.maps);
    herds.sort_by_key(|herd| herd.steps);
    ensure!(herds[0].steps > 0, "a map never ticked; measure for longer, or with fewer --monsters");
    let mut replay = Herd::new(flags.monsters);
    for herd in herds {
        (replay.steps..herd.steps).for_each(|_| replay.step());
        ensure!(herd == replay, "a herd differs from its replay after {} steps", herd.steps);
    }
    Ok(())
}

pub fn main(flags: Flags) -> Result {
    let config = program::config(&[("shard.scene_threads", flags.scene_threads.to_string())])?;
    let (results, herds) = mpsc::channel();
    let wilds =
        Blueprint::new("wilds", move |_| Ok(Wilds { herd: Herd::new(flags.monsters), results: results.clone() }));
    let game = Game::new(|_| Ok(Step::refuse("this is a benchmark")));
    let shard = game.blueprint(wilds.maps(0..flags.maps).tick(PERIOD)).start(&config)?;

    let window = Window::measure(&shard, flags.span.secs)?;
    shard.stop()?;
    check_against_replay(herds.try_iter().collect(), &flags)?;
    ensure!(window.ticks_per_sec() > 0.0, "no tick ended; measure for longer, or with fewer --monsters");
    program::print([
        ("moves_per_sec", window.ticks_per_sec() * f64::from(flags.monsters)),
        ("tick_ms", 1000.0 * window.busy() / window.ticks_per_sec()),
        ("busy", window.busy() / f64::from(flags.scene_threads)),
    ])
}
