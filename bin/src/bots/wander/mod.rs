//! The `wander` scenario: townsfolk who stroll about the field and chat, as company for a visitor.

mod stroll;
mod words;

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use mapbound::client::Mirror;
use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Stamp};
use mapbound::protocol::Rest;

use crate::field;
use crate::land::{Cover, Terrain, Tile};
use crate::messages::{Chart, Reply, Request};
use stroll::Stroll;

const STEPS: &str = "steps";
const FIELD: i32 = field::NUMBER.cast_signed();
const BEAT: Duration = Duration::from_millis(100);

/// The field refuses a player who catches up on more than 3 seconds of walking.
const UNCONFIRMED_MAX: usize = 25;
/// Positions come back rounded to a sixteenth.
const ROUNDING: f32 = 1.0 / 16.0;

/// Everyone hears every line, so the whole crowd says one in this many beats on average, however large it is.
const BEATS_A_LINE: usize = 16;
/// A bot whose name is taken tries another, up to this many in all.
const NAMES_MAX: u8 = 4;

/// Every bot learns the ground from the shard, walks around its walls and portals, and checks each step.
pub struct Wander {
    rng: Rng,
    players: usize,
    next_name: usize,
    /// What the bots have learned between them. The rest is taken for wall.
    terrain: Option<Terrain>,
    asked: BTreeSet<[u8; 2]>,
}

/// One bot of [`Wander`].
#[derive(Default)]
pub struct WanderBot {
    names_tried: u8,
    is_welcomed: bool,
    mirror: Mirror,
    stroll: Option<Stroll>,
    moves: u32,
    unconfirmed: VecDeque<(u32, [f32; 2], Stamp)>,
}

impl Scenario for Wander {
    const ABOUT: &'static str = "Stroll about the field and chat, and check that every step is taken";
    const CHECKS: &'static [&'static str] = &[STEPS];

    type Flags = ();
    type Bot = WanderBot;
    type Message<'a> = Reply<'a>;

    fn new((): (), plan: &Plan) -> Result<Self, SetupError> {
        let mut rng = Rng::new();
        let next_name = rng.usize(..words::NAMES);
        Ok(Self { rng, players: plan.players, next_name, terrain: None, asked: BTreeSet::new() })
    }

    fn period(&self) -> Duration {
        BEAT
    }

    fn on_connect(&mut self, bot: &mut WanderBot, cx: &mut Context<'_>) {
        bot.names_tried += 1;
        self.next_name += 1;
        cx.send(Request::Login { map: FIELD, name: words::name(self.next_name).into(), password: None });
    }

    fn on_message(&mut self, bot: &mut WanderBot, message: Reply<'_>, cx: &mut Context<'_>) {
        match message {
            Reply::View(Rest(view)) => match bot.mirror.apply(view, |_, _| {}) {
                Ok(()) => self.watch_self(bot, cx),
                Err(error) => cx.give_up(error),
            },
            Reply::Chart(chart) => self.learn(&chart),
            Reply::Welcome { map: FIELD, .. } if !bot.is_welcomed => {
                bot.is_welcomed = true;
                cx.logged_in();
            }
            Reply::Welcome { map, .. } => cx.give_up(format_args!("was sent to map {map}")),
            Reply::Refused(_) if !bot.is_welcomed && bot.names_tried < NAMES_MAX => cx.reconnect(BEAT),
            Reply::Refused(reason) => cx.give_up(format_args!("refused: {reason:?}")),
            _ => {}
        }
    }

    fn on_moved(&mut self, bot: &mut WanderBot, _: &mut Context<'_>) {
        *bot = WanderBot { names_tried: bot.names_tried, ..WanderBot::default() };
    }

    fn on_beat(&mut self, bot: &mut WanderBot, cx: &mut Context<'_>) {
        if self.rng.usize(..BEATS_A_LINE * self.players) == 0 {
            cx.send(Request::Say(Rest(words::line(&mut self.rng).as_bytes())));
            cx.count("lines", 1);
        }
        let Some(stroll) = bot.stroll.as_mut().filter(|_| bot.unconfirmed.len() < UNCONFIRMED_MAX) else { return };
        for block in stroll.surroundings().map(Tile::block).into_iter().filter(|&block| self.asked.insert(block)) {
            cx.send(Request::Look { block });
        }
        if let Some(to) = self.terrain.as_ref().and_then(|terrain| stroll.advance(terrain, &mut self.rng)) {
            bot.moves += 1;
            bot.unconfirmed.push_back((bot.moves, to, cx.stamp()));
            cx.send(Request::Move { number: bot.moves, to });
            cx.count("moves", 1);
        }
    }

    fn is_drained(&self, bots: &[WanderBot]) -> bool {
        bots.iter().all(|bot| bot.unconfirmed.is_empty())
    }
}

impl Wander {
    fn learn(&mut self, chart: &Chart) {
        let [columns, rows] = chart.size.map(i32::from);
        self.terrain.get_or_insert_with(|| Terrain::new(columns, rows, |_| Cover::Wall)).learn(chart);
    }

    fn watch_self(&mut self, bot: &mut WanderBot, cx: &mut Context<'_>) {
        let Some([x, y, _]) = bot.mirror.own().map(|own| own.position()) else { return };
        let stroll = bot.stroll.get_or_insert_with(|| Stroll::new([x, y], &mut self.rng));
        let handled = bot.unconfirmed.iter().take_while(|step| step.0 <= bot.mirror.last_input()).count();
        let Some((number, to, sent)) = bot.unconfirmed.drain(..handled).next_back() else { return };
        cx.record_latency(sent);
        if (to[0] - x).abs().max((to[1] - y).abs()) > ROUNDING {
            cx.fail(STEPS, format_args!("its move {number} to {to:?} left it at {:?}", [x, y]));
            *stroll = Stroll::new([x, y], &mut self.rng);
        }
    }
}
