//! What empty maps cost a shard's process, asleep or awake.
//!
//! Afterwards a client visits some of them, which shows that they were open all along.

use anyhow::ensure;
use mapbound::Shard;
use mapbound::client::Client;
use mapbound::prelude::*;
use mapbound_bench::program::{self, Span, Window};
use mapbound_cli::messages::{Reply, Request};

const VISITS: usize = 5;

/// Leaves a shard's maps empty, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many maps there are
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(i32).range(1..))]
    maps: i32,
    /// Keep the maps ticking
    #[arg(long)]
    awake: bool,
    #[command(flatten)]
    span: Span,
}

struct Visitor;

impl Player for Visitor {
    type Message<'a> = Rest<'a>;
}

struct Cellar;

impl Scene for Cellar {
    type Player = Visitor;

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Visitor>) -> Result {
        let map = cx.map().0.cast_signed();
        if !players.is_empty() {
            cx.broadcast(Reply::Welcome { number: 0, map });
        }
        Ok(())
    }
}

fn visit(shard: &Shard, map: i32) -> Result {
    let mut client = Client::connect(shard.addresses()[0])?;
    client.send(Request::Login { map, name: "visitor".into(), password: None })?;
    let reply: Reply = client.recv()?;
    ensure!(reply == Reply::Welcome { number: 0, map }, "map {map} answered its visitor with {reply:?}");
    Ok(())
}

pub fn main(flags: Flags) -> Result {
    let Flags { maps, awake, span } = flags;
    let cellars = Blueprint::new("cellar", |_| Ok(Cellar)).maps(0..maps.cast_unsigned());
    let cellars = if awake { cellars } else { cellars.sleep_when_empty() };
    let empty_bytes = program::memory_bytes()?;
    let shard = program::game(|_| Visitor).blueprint(cellars).start(&program::config(&[])?)?;
    program::wait_for(&shard, "every map's first tick", |stats| stats.maps.values().all(|map| map.ticks > 0))?;

    let window = Window::measure(&shard, span.secs)?;
    let (bytes, open, ticks_per_sec) = (program::memory_bytes()?, window.after.maps.len(), window.ticks_per_sec());
    ensure!(open == maps as usize, "{open} of {maps} maps are open");
    ensure!((ticks_per_sec > 0.0) == awake, "the maps ran {ticks_per_sec} ticks a second");
    (0..maps).step_by(open.div_ceil(VISITS)).try_for_each(|map| visit(&shard, map))?;
    shard.stop()?;
    program::print([
        ("cpu", window.cpu),
        ("memory_mib", bytes / f64::from(1 << 20)),
        ("bytes_per_map", (bytes - empty_bytes) / f64::from(maps)),
        ("ticks_per_sec", ticks_per_sec),
    ])
}
