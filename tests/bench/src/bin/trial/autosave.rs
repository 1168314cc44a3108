//! What autosave adds to the ticks of a crowd whose saved state changes with every step.

use anyhow::Context as _;
use mapbound::prelude::*;
use mapbound::protocol::Lane;
use mapbound::{Entities, Fields, Replicated, Shard, ViewSettings};
use mapbound_bench::citizens::{self, Citizen, Rules};
use mapbound_bench::program::{self, Rig, Window, quantile_ms};
use mapbound_cli::bots::Crowd;
use mapbound_cli::messages::Request;
use std::time::{Duration, Instant};

const BYTES: usize = 256;
const TICK: Duration = Duration::from_millis(100);

/// As in the demo, whose bots play here.
const STEPPE: MapId = MapId(100_004);
const VIEW_LANE: Lane = Lane(1);
const VIEW_OPCODE: u16 = 110;
const VIEW_RADIUS: f32 = 100.0;

/// Walks stored characters over one map, 100 to a view circle, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many players there are
    #[arg(long, value_name = "N", default_value_t = 5000)]
    players: usize,
    /// Run the same game with no store
    #[arg(long)]
    no_store: bool,
    /// The setting `store.save_interval` [default: the shard's]
    #[arg(long, value_name = "TIME")]
    save_interval: Option<String>,
    /// Measure for at least this many ticks, whatever --secs is
    #[arg(long, value_name = "N", default_value_t = 150)]
    ticks_min: u32,
    #[command(flatten)]
    rig: Rig,
}

struct Figure(Name);

impl Replicated for Figure {
    fn fields(&self, fields: &mut Fields) {
        fields.public(0u8);
        fields.public(self.0.as_str());
    }
}

struct Steppe(Entities<Figure>);

impl Scene for Steppe {
    type Player = Citizen;

    fn on_message(
        &mut self,
        _: &mut SceneContext<Self>,
        players: &mut Players<Citizen>,
        from: PlayerId,
        request: Request,
    ) -> Result<Flow> {
        match request {
            Request::Appear { at } => _ = self.0.join(from, at, Figure(players[from].name.clone())),
            Request::Move { number, to } => {
                self.0.set_last_input(from, number);
                self.0.move_to(self.0.of(from).context("it has not appeared")?, to);
                players[from].remember(to);
            }
            _ => bail!("expected APPEAR or MOVE"),
        }
        Ok(Flow::Done)
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Citizen>) -> Result {
        self.0.replicate(cx);
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Citizen>, leaver: Leaver<Citizen>) -> Result {
        self.0.leave(cx, leaver.id);
        Ok(())
    }
}

/// The time that each tick took, with the map's other turns since the tick before, by the shard's own count.
fn tick_times(shard: &Shard, span: Duration) -> Vec<Duration> {
    let read = || shard.stats().maps.get(&STEPPE).cloned().unwrap_or_default();
    let (start, mut last, mut times) = (Instant::now(), read(), Vec::new());
    while start.elapsed() < span {
        std::thread::sleep(TICK / 4);
        let now = read();
        if let ticks @ 1.. = (now.ticks - last.ticks) as u32 {
            times.extend((0..ticks).map(|_| (now.busy - last.busy) / ticks));
            last = now;
        }
    }
    times
}

fn measure(shard: &Shard, span: Duration) -> Result<(Window, Vec<Duration>)> {
    let mut times = Vec::new();
    Ok((Window::during(shard, || times = tick_times(shard, span))?, times))
}

fn serve(flags: &Flags) -> Result {
    let folder = citizens::folder()?;
    let settings = Vec::from_iter(flags.save_interval.clone().map(|time| ("store.save_interval", time)));
    let view = || ViewSettings { lane: VIEW_LANE, ..ViewSettings::new(VIEW_OPCODE, VIEW_RADIUS) };
    let steppe = Blueprint::new("steppe", move |_| Ok(Steppe(Entities::new(view())?))).maps([STEPPE]).tick(TICK);
    let game = citizens::game(Rules { stored: !flags.no_store, ..Rules::of(BYTES) });
    let game = game.lane(Lane(0), 1, 20).lane(VIEW_LANE, 0, 60).blueprint(steppe);
    let shard = game.start(&citizens::config(folder.path(), &settings)?)?;

    let (window, mut times) = flags.rig.measure(shard, flags.players, measure)?;
    let saves_per_sec = window.per_sec(|stats| stats.store.saves);
    ensure!(!times.is_empty(), "no tick ended; measure for longer");
    ensure!((saves_per_sec == 0.0) == flags.no_store, "the shard counted {saves_per_sec} saves a second");
    let [p50, p99] = [0.5, 0.99].map(|share| quantile_ms(&mut times, share));
    program::print([("p99_tick_ms", p99), ("p50_tick_ms", p50), ("saves_per_sec", saves_per_sec), ("cpu", window.cpu)])
}

pub fn main(mut flags: Flags) -> Result {
    flags.rig.span.secs = flags.rig.span.secs.max(TICK * flags.ticks_min);
    if flags.rig.serve { serve(&flags) } else { program::print(flags.rig.play::<Crowd>(flags.players, "")?.1) }
}
