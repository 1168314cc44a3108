//! The whole cost of an `out` and an `in` from a scene: both calls, the space, and the event that answers.

use mapbound::Key;
use mapbound::prelude::*;
use mapbound_bench::program::{self, Span, Window};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const PERIOD: Duration = Duration::from_millis(10);

static PAIRS: AtomicU64 = AtomicU64::new(0);

/// Has a scene put and take 32-byte tuples, and prints one JSON line of figures.
#[derive(Clone, Copy, clap::Args)]
struct Load {
    /// How many pairs each tick makes
    #[arg(long, value_name = "N", default_value_t = 2000)]
    pairs: u64,
    /// How many requests wait meanwhile, each on another key
    #[arg(long, value_name = "N", default_value_t = 0)]
    waiters: usize,
    /// Use a name as the key, in place of an id
    #[arg(long)]
    named: bool,
}

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    load: Load,
    #[command(flatten)]
    span: Span,
    /// Keep every thread on one core, as the other benchmarks keep their servers
    #[arg(long)]
    one_core: bool,
}

struct Nobody;

impl Player for Nobody {
    type Message<'a> = Rest<'a>;
}

struct Mill {
    load: Load,
    key: Key,
    put: u64,
    taken: u64,
}

struct Taken(Result<Tuple, TupleError>);

impl Scene for Mill {
    type Player = Nobody;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        (0..self.load.waiters).for_each(|n| _ = cx.take(format!("other/{n}"), FOREVER, Taken));
        Ok(())
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Nobody>) -> Result {
        for _ in 0..self.load.pairs {
            cx.out(&self.key, [self.put; 4]);
            cx.take(&self.key, FOREVER, Taken);
            self.put += 1;
        }
        PAIRS.store(self.taken, Relaxed);
        Ok(())
    }
}

impl SceneEvent<Taken> for Mill {
    fn on_event(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Nobody>, Taken(tuple): Taken) -> Result {
        ensure!(tuple?.decode::<[u64; 4]>()? == [self.taken; 4], "tuple {} came back wrong", self.taken);
        self.taken += 1;
        Ok(())
    }
}

pub fn main(flags: Flags) -> Result {
    let Flags { load, span, one_core } = flags;
    if one_core {
        program::pin_as_server()?;
    }
    let key = if load.named { "mill/queue".into() } else { Key::Id(1) };
    let mill = Blueprint::new("mill", move |_| Ok(Mill { load, key: key.clone(), put: 0, taken: 0 }));
    let shard = program::game(|_| Nobody).blueprint(mill.maps([0]).tick(PERIOD)).start(&program::config(&[])?)?;
    program::wait_for(&shard, "the waiters", |stats| stats.tuple_waiters == load.waiters && PAIRS.load(Relaxed) > 0)?;
    let before = PAIRS.load(Relaxed);
    let window = Window::measure(&shard, span.secs)?;
    let per_sec = (PAIRS.load(Relaxed) - before) as f64 / span.secs.as_secs_f64();
    ensure!(per_sec > 0.0 && window.after.tuple_waiters == load.waiters, "no pair ended, or a waiter did");
    program::print([("ns", 1e9 * window.cpu / per_sec), ("scene_ns", 1e9 * window.busy() / per_sec)])
}
