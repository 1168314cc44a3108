//! What it costs the server to send numbered news to every player, by one topic or by each map's own broadcast.
//!
//! The clients get the same bytes either way, and each checks that it gets all the news once and in order.

use mapbound::client::bot::{self, Plan, Scenario, SetupError};
use mapbound::prelude::*;
use mapbound::protocol::{self, frame};
use mapbound_bench::program::{self, Rig, Window};
use mapbound_cli::messages::{Reply, Request};
use mapbound_tests::Services;
use std::sync::OnceLock;
use std::time::Duration;

const TOPIC: &str = "world";
/// As long as the payloads of the plaza workloads.
const TEXT: &[u8] = b"the gates open!!";

/// The shard's time at which the news began. A bot asks for that once all have logged in.
static ON_AIR: OnceLock<Duration> = OnceLock::new();

/// Sends news to every player, and prints one JSON line of figures.
#[derive(clap::Args)]
pub struct Flags {
    /// How many players there are
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    players: usize,
    /// How many maps they are spread over
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..))]
    maps: u16,
    /// Messages a second to each player
    #[arg(long, value_name = "HZ", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    rate: u16,
    /// Have every map broadcast the news, in place of one map publishing it
    #[arg(long)]
    broadcast: bool,
    /// Publish on another shard of a cluster
    #[arg(long, conflicts_with = "broadcast")]
    abroad: bool,
    #[command(flatten)]
    rig: Rig,
}

/// How many messages are due in `time`.
fn due(rate: u16, time: Duration) -> i32 {
    (time.as_millis() * u128::from(rate) / 1000) as i32
}

/// The demo's SAID, with the number in place of a speaker's.
fn news(number: i32) -> Reply<'static> {
    Reply::Said { from: number, text: Rest(TEXT) }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Listener {
    number: i32,
    subscribes: bool,
}

impl Player for Listener {
    type Message<'a> = Rest<'a>;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        let (me, map) = (cx.id(), cx.map().0.cast_signed());
        if self.subscribes {
            cx.subscribe(me, TOPIC);
        }
        cx.reply(Reply::Welcome { number: self.number, map });
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, _: Rest) -> Result {
        ON_AIR.get_or_init(|| cx.now());
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Square {
    broadcasts: bool,
    rate: u16,
    total: i32,
    sent: i32,
}

impl Scene for Square {
    type Player = Listener;

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Listener>) -> Result {
        let Some(&start) = ON_AIR.get().filter(|_| self.broadcasts || cx.map() == MapId(0)) else { return Ok(()) };
        while self.sent < due(self.rate, cx.now().saturating_sub(start)).min(self.total) {
            if self.broadcasts {
                cx.broadcast(news(self.sent));
            } else {
                cx.publish(TOPIC, news(self.sent));
            }
            self.sent += 1;
        }
        Ok(())
    }
}

/// The bots. Each one's state is the number of the news that it expects next.
#[derive(clap::Args)]
struct Audience {
    #[arg(long)]
    maps: usize,
    #[arg(long)]
    total: i32,
}

impl Scenario for Audience {
    const ABOUT: &'static str = "Listen to the news";
    const CHECKS: &'static [&'static str] = &["news"];

    type Flags = Self;
    type Bot = i32;
    type Message<'a> = Reply<'a>;

    fn new(flags: Self, _: &Plan) -> Result<Self, SetupError> {
        Ok(flags)
    }

    fn on_connect(&mut self, _: &mut i32, cx: &mut bot::Context<'_>) {
        cx.send(Request::Login { map: (cx.index() % self.maps) as i32, name: "listener".into(), password: None });
    }

    fn on_beat(&mut self, next: &mut i32, cx: &mut bot::Context<'_>) {
        if cx.index() == 0 && *next == 0 {
            cx.send(Request::Say(Rest(b"begin")));
        }
    }

    #[inline]
    fn on_message(&mut self, next: &mut i32, message: Reply<'_>, cx: &mut bot::Context<'_>) {
        match message {
            Reply::Welcome { .. } => cx.logged_in(),
            _ if *next < self.total && message == news(*next) => *next += 1,
            other => cx.fail("news", format_args!("expected number {next}, got {other:?}")),
        }
    }

    fn is_drained(&self, bots: &[i32]) -> bool {
        bots.iter().all(|&next| next == self.total)
    }
}

fn serve(&Flags { players, maps, rate, broadcast, abroad, ref rig }: &Flags, total: i32) -> Result {
    let game = |total| {
        let square = Square { broadcasts: broadcast, rate, total, sent: 0 };
        let squares = Blueprint::new("square", move |_| Ok(square)).maps(0..u32::from(maps));
        program::game(move |number| Listener { number, subscribes: !broadcast }).with_shards().blueprint(squares)
    };
    let window = if abroad {
        let services = Services::start();
        let start = |name, total| game(total).start(&program::shard_config(&services, name, &[])?);
        let (shard, publisher) = (start("a", 0)?, start("b", total)?);
        [&shard, &publisher].into_iter().try_for_each(|shard| program::wait_for_cluster(shard, 2))?;
        rig.measure(shard, players, Window::measure)?
    } else {
        rig.measure(game(total).start(&program::config(&[])?)?, players, Window::measure)?
    };
    let frame_bytes = frame::HEADER_BYTES + protocol::encode(news(0))?.len();
    program::print([
        ("cpu", window.cpu),
        ("busy", window.busy()),
        ("deliveries_per_sec", window.per_sec(|stats| stats.bytes_out) / frame_bytes as f64),
        ("nats_per_sec", window.per_sec(|stats| stats.cluster.as_ref().map_or(0, |it| it.received))),
        ("writes_per_sec", window.per_sec(|stats| stats.writes)),
    ])
}

pub fn main(flags: Flags) -> Result {
    let total = due(flags.rate, flags.rig.play_time());
    if flags.rig.serve {
        return serve(&flags, total);
    }
    program::print(flags.rig.play::<Audience>(flags.players, &format!("--maps {} --total {total}", flags.maps))?.1)
}
