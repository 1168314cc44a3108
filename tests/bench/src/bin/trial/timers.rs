//! What waiting timers add to the tick of a map on which every player speaks once a tick.
//!
//! Half of the timers are the scene's and half the players'. Each is cancelled in the end, which shows that it was
//! waiting all along.
//!
//! Such a tick takes microseconds, and its length drifts with the machine by far more than the timers add. So the
//! maps with timers take turns with control maps that have none, and the two kinds are compared in short slices.

use anyhow::{Context as _, bail, ensure};
use mapbound::Shard;
use mapbound::prelude::*;
use mapbound_bench::program::{self, Rig, Window};
use mapbound_cli::bots::Broadcast;
use mapbound_cli::messages::{Reply, Request};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(50);
/// As many as the shard has phases. The ticks are then evenly spaced, so no map finds the caches warmer than another.
const MAPS: usize = 10;
/// The waiting timers are due at random between this and twice this, which is after the longest run.
const FAR_OFF: Duration = Duration::from_secs(2 * 86_400);
const COOLDOWN_EVERY: u64 = 10;
const COOLDOWN: Duration = PERIOD.saturating_mul(5);

static WAITED: AtomicUsize = AtomicUsize::new(0);
static COOLED: AtomicUsize = AtomicUsize::new(0);

/// Times the ticks of maps with players and waiting timers, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many timers wait on each map that is not a control
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    timers: usize,
    /// How many players each map has
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    players: u16,
    /// Have one message in ten set a timer that soon fires, among those that wait
    #[arg(long)]
    cooldowns: bool,
    #[command(flatten)]
    rig: Rig,
}

fn is_control(map: MapId) -> bool {
    map.0 % 2 == 1
}

/// Some timers that are never due, or none on a control map.
struct Waiting {
    count: usize,
    tickets: Vec<Ticket>,
}

impl Waiting {
    fn new(count: usize) -> Self {
        Self { count, tickets: Vec::new() }
    }

    fn delays<P>(&self, cx: &mut Context<P>) -> Vec<Duration> {
        let count = if is_control(cx.map()) { 0 } else { self.count };
        (0..count).map(|_| FAR_OFF.mul_f64(1.0 + cx.rng().f64())).collect()
    }

    fn cancel<P>(&mut self, cx: &mut Context<P>) -> Result {
        WAITED.fetch_add(self.tickets.drain(..).filter(|&ticket| cx.cancel(ticket)).count(), Relaxed);
        Ok(())
    }
}

struct Expiry;
struct Cooldown;

struct Talker {
    number: i32,
    waiting: Waiting,
    cooldowns: bool,
    messages: u64,
}

impl Player for Talker {
    type Message<'a> = Request<'a>;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.waiting.tickets = self.waiting.delays(cx).into_iter().map(|delay| cx.after(delay, Expiry)).collect();
        // The players start their counts apart, so that every tick has its share of the cooldowns.
        self.messages = cx.others().len() as u64;
        let map = cx.map().0.cast_signed();
        cx.reply(Reply::Welcome { number: self.number, map });
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        let Request::Say(text) = request else { bail!("expected SAY") };
        cx.broadcast(Reply::Said { from: self.number, text });
        self.messages += 1;
        if self.cooldowns && self.messages.is_multiple_of(COOLDOWN_EVERY) {
            cx.after(COOLDOWN, Cooldown);
        }
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, _: &Leave) -> Result {
        self.waiting.cancel(cx)
    }
}

impl PlayerEvent<Expiry> for Talker {
    fn on_event(&mut self, _: &mut PlayerContext<Self>, _: Expiry) -> Result {
        bail!("a player's timer fired early")
    }
}

impl PlayerEvent<Cooldown> for Talker {
    fn on_event(&mut self, _: &mut PlayerContext<Self>, _: Cooldown) -> Result {
        COOLED.fetch_add(1, Relaxed);
        Ok(())
    }
}

struct Town(Waiting);

impl Scene for Town {
    type Player = Talker;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.0.tickets = self.0.delays(cx).into_iter().map(|delay| cx.after(delay, Expiry)).collect();
        Ok(())
    }

    fn on_close(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.0.cancel(cx)
    }
}

impl SceneEvent<Expiry> for Town {
    fn on_event(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Talker>, _: Expiry) -> Result {
        bail!("a scene's timer fired early")
    }
}

fn measure_slices(shard: &Shard, span: Duration) -> Result<Vec<Window>> {
    let start = Instant::now();
    std::iter::from_fn(|| (start.elapsed() < span).then(|| Window::measure(shard, PERIOD))).collect()
}

/// The mean tick in microseconds, on the control maps or on the others, if they had one in these slices.
fn tick_us(slices: &[Window], control: bool) -> Option<f64> {
    let chosen = slices.iter().flat_map(Window::ticks_by_map).filter(|&(map, ..)| is_control(map) == control);
    let (ticks, busy) = chosen.fold((0, Duration::ZERO), |sum, (_, ticks, busy)| (sum.0 + ticks, sum.1 + busy));
    (ticks > 0).then(|| 1e6 * busy.as_secs_f64() / ticks as f64)
}

fn figures(slices: &[Window]) -> Option<[(&'static str, f64); 4]> {
    let ratio = |slice| Some(tick_us(slice, false)? / tick_us(slice, true)?);
    let mut ratios: Vec<_> = slices.chunks(1).filter_map(ratio).collect();
    ratios.sort_by(f64::total_cmp);
    Some([
        ("tick_to_control", *ratios.get(ratios.len() / 2)?),
        ("tick_us", tick_us(slices, false)?),
        ("control_tick_us", tick_us(slices, true)?),
        ("cpu", slices.iter().map(|slice| slice.cpu).sum::<f64>() / slices.len() as f64),
    ])
}

fn serve(&Flags { timers, players, cooldowns, ref rig }: &Flags) -> Result {
    let players = usize::from(players);
    let each = timers / 2 / players;
    let talker = move |number| Talker { number, waiting: Waiting::new(each), cooldowns, messages: 0 };
    let town = Blueprint::new("town", move |_| Ok(Town(Waiting::new(timers - each * players))));
    let shard =
        program::game(talker).blueprint(town.maps(0..MAPS as u32).tick(PERIOD)).start(&program::config(&[])?)?;
    let slices = rig.measure(shard, MAPS * players, measure_slices)?;
    let (waited, cooled) = (WAITED.load(Relaxed), COOLED.load(Relaxed));
    let set = timers * MAPS / 2;
    ensure!(waited == set, "{waited} of {set} timers were waiting at the end");
    ensure!((cooled > 0) == cooldowns, "{cooled} cooldowns fired");
    program::print(figures(&slices).context("no tick ended; measure for longer")?)
}

pub fn main(flags: Flags) -> Result {
    if flags.rig.serve {
        return serve(&flags);
    }
    let bot_flags = format!("--maps {MAPS} --rate {}", PERIOD.as_secs_f64().recip());
    program::print(flags.rig.play::<Broadcast>(MAPS * usize::from(flags.players), &bot_flags)?.1)
}
