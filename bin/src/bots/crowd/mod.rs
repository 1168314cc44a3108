//! The `crowd` scenario: guests who walk the steppe, and check what they see of each other.

mod audit;
mod trail;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::f32::consts::PI;
use std::time::Duration;

use fastrand::Rng;
use mapbound::client::Mirror;
use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Tally, clap};
use mapbound::protocol::{self, Rest};

use super::roster::Roster;
use crate::messages::{Reply, Request};
use audit::{Audit, Fail, Sighting, Walkers};
use trail::Trail;

const POSITIONS: &str = "positions";
const UPDATES: &str = "updates";
const RANGE: &str = "range";
const SPAWNS: &str = "spawns";
const PRIORITY: &str = "priority";

// A client's knowledge of the steppe. It is not taken from the server's code, which it is there to check.
const STEPPE: i32 = 100_004;
const STEPPE_SIDE: f32 = 4096.0;
const VIEW_RADIUS: f32 = 100.0;

/// The steppe refuses a player who catches up on more than 3 seconds of walking, as one would after repeated loss.
const UNCONFIRMED_MOVES_MAX: u32 = 25;
/// The low bits of the first byte of a view message, when it holds only moves.
const MOVES: u8 = 0;

const BOTS_IN_VIEW: f32 = 100.0;
/// Its diagonal is within the view radius.
const SPOT_SIDE: f32 = 70.0;
const VIEWS_AUDITED_A_TICK: usize = 25;

/// The flags of [`Crowd`].
#[derive(Debug, clap::Args)]
pub struct CrowdFlags {
    /// Keep all the bots within one view
    #[arg(long)]
    spot: bool,
    /// Ask to be sent at most this many bytes a second, for each bot
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..))]
    rate_limit: Option<u32>,
}

/// Every bot walks and keeps its view, which is compared with where the others really were.
pub struct Crowd {
    roster: Roster,
    side: f32,
    rate_limit: Option<u32>,
    rng: Rng,
    walkers: Walkers,
    audit: Audit,
    /// How many bots, from the first on, have been found to have their final view.
    converged: Cell<usize>,
}

/// One bot of [`Crowd`].
#[derive(Default)]
pub struct CrowdBot {
    /// The view has a lane of its own, so on ENet it may come first.
    is_welcomed: bool,
    mirror: Mirror,
    own: Option<Sighting>,
    neighbour: Option<Neighbour>,
}

/// The bot whose moves another one times.
struct Neighbour {
    bot: usize,
    last: Sighting,
    /// The step that it was last seen to take.
    step: Option<u32>,
}

impl Scenario for Crowd {
    const ABOUT: &'static str = "Walk the steppe in a crowd, and check that every view is right in every tick";
    const CHECKS: &'static [&'static str] = &[POSITIONS, UPDATES, RANGE, SPAWNS, PRIORITY];

    type Flags = CrowdFlags;
    type Bot = CrowdBot;
    type Message<'a> = Reply<'a>;

    fn new(CrowdFlags { spot, rate_limit }: CrowdFlags, plan: &Plan) -> Result<Self, SetupError> {
        let side = (plan.players as f32 / BOTS_IN_VIEW * PI).sqrt() * VIEW_RADIUS;
        let side = if spot { side.min(SPOT_SIDE) } else { side };
        if side > STEPPE_SIDE {
            return Err(format!("--players {} is more than the steppe has room for", plan.players).into());
        }
        let mut rng = Rng::with_seed(plan.players as u64);
        let trails = (0..plan.players).map(|_| Trail::new(side, &mut rng)).collect();
        let (roster, walkers) = (Roster::on_map(STEPPE, plan.players)?, Walkers { trails, by_id: BTreeMap::new() });
        Ok(Self {
            roster,
            side,
            rate_limit,
            rng,
            walkers,
            audit: Audit::new(rate_limit.is_some(), !plan.address.scheme().is_stream() || plan.cut_every.is_some()),
            converged: 0.into(),
        })
    }

    fn period(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn on_connect(&mut self, _: &mut CrowdBot, cx: &mut Context<'_>) {
        self.roster.log_in(cx);
        if let Some(bytes_per_sec) = self.rate_limit {
            cx.send(Request::Rate { bytes_per_sec });
        }
        cx.send(Request::Appear { at: self.walkers.trails[cx.index()].end() });
    }

    fn on_message(&mut self, bot: &mut CrowdBot, message: Reply<'_>, cx: &mut Context<'_>) {
        match message {
            Reply::View(Rest(view)) => self.handle_view(bot, view, cx),
            Reply::Welcome { .. } if bot.is_welcomed => cx.give_up("the map has restarted"),
            Reply::Welcome { .. } => bot.is_welcomed = true,
            Reply::Refused(reason) => cx.give_up(format_args!("refused: {reason:?}")),
            _ => cx.count("ignored", 1),
        }
    }

    fn on_beat(&mut self, bot: &mut CrowdBot, cx: &mut Context<'_>) {
        let trail = &mut self.walkers.trails[cx.index()];
        if self.audit.is_lossy && trail.unconfirmed() >= UNCONFIRMED_MOVES_MAX {
            cx.count("moves_withheld", 1);
        } else {
            let number = trail.walk(self.side, &mut self.rng, cx.stamp());
            cx.send(Request::Move { number, to: trail.end() });
        }
        if bot.neighbour.is_none() {
            bot.neighbour = self.pick_neighbour(cx.index(), &bot.mirror);
        }
        if cx.index() == 0 {
            self.audit.catch_up(&self.walkers, &mut |check, cause| cx.fail_run(check, cause));
        }
    }

    fn is_drained(&self, bots: &[CrowdBot]) -> bool {
        if !self.walkers.trails.iter().all(Trail::is_handled) {
            return false;
        }
        let truth = self.walkers.at_rest();
        let is_wrong = |&viewer: &usize| {
            let mut is_wrong = false;
            truth.judge_mirror(viewer, &bots[viewer].mirror, &mut |_, _| is_wrong = true);
            is_wrong
        };
        // A change that was sent again can spoil a view for a moment, so all must be right at one time.
        let earlier = if self.audit.is_lossy { self.converged.get() } else { 0 };
        let wrong = (self.converged.get()..bots.len()).chain(0..earlier).find(is_wrong);
        self.converged.set(wrong.unwrap_or(bots.len()));
        wrong.is_none()
    }

    fn on_finish(&mut self, bots: &[CrowdBot], tally: &mut Tally) {
        let fail: Fail = &mut |check, cause| tally.fail(check, cause);
        self.audit.catch_up(&self.walkers, fail);
        let truth = self.walkers.at_rest();
        let judged = if self.audit.is_lossy { self.converged.get() } else { 0 };
        bots.iter().enumerate().skip(judged).for_each(|(viewer, bot)| truth.judge_mirror(viewer, &bot.mirror, fail));
        match &self.audit.limited {
            _ if self.audit.is_lossy => {}
            Some(freshness) => freshness.judge(fail),
            None => self.judge_pace(fail),
        }
        tally.count("views_audited", self.audit.judged + bots.len() as u64);
        tally.count("views_not_audited", self.audit.given_up);
        if let Some([near, far]) = self.audit.limited.as_ref().and_then(|freshness| freshness.percentages()) {
            tally.count("near_current_percent", near);
            tally.count("far_current_percent", far);
        }
    }
}

impl Crowd {
    fn handle_view(&mut self, bot: &mut CrowdBot, view: &[u8], cx: &mut Context<'_>) {
        self.sample(cx.index(), &bot.mirror, view);
        let strays = bot.mirror.strays();
        if let Err(error) = bot.mirror.apply(view, |_, _| {}) {
            return cx.give_up(error);
        }
        let may_stray = self.audit.is_lossy && view.first().is_some_and(|kind| kind & 15 == MOVES);
        if bot.mirror.strays() > strays && !may_stray {
            let tick = bot.mirror.tick();
            cx.fail(SPAWNS, format_args!("tick {tick} told of an entity that was not in view, or spawned one twice"));
        }
        self.watch_self(bot, cx);
        bot.neighbour = bot.neighbour.take().and_then(|neighbour| self.watch(neighbour, &bot.mirror, cx));
    }

    /// A view is complete for one tick when the next one's first message comes. The bots take turns to be sampled.
    fn sample(&mut self, me: usize, mirror: &Mirror, view: &[u8]) {
        let Ok((_kind, _epoch, tick, Rest(_))) = protocol::decode::<(u8, u16, u32, Rest)>(view) else { return };
        let turns = self.roster.players().div_ceil(VIEWS_AUDITED_A_TICK);
        if tick > mirror.tick() && me % turns == tick as usize % turns && self.walkers.trails[me].has_moved() {
            self.audit.keep(me, tick - 1, mirror);
        }
    }

    fn watch_self(&mut self, bot: &mut CrowdBot, cx: &mut Context<'_>) {
        let Some(own) = bot.mirror.own().map(Sighting::of) else { return };
        match bot.own.replace(own) {
            Some(last) if last.tick == own.tick => return,
            Some(_) => {}
            None if self.walkers.by_id.insert(own.id, cx.index()).is_none() => cx.logged_in(),
            None => cx.give_up(format_args!("was told that it is entity {}, as another bot was", own.id)),
        }
        let number = bot.mirror.last_input();
        if !self.walkers.trails[cx.index()].handle_echo(number, own.tick, own.at) {
            cx.fail(POSITIONS, format_args!("sees itself at {:?}, where its move {number} did not lead", own.at));
        }
    }

    /// Any one of the run's other bots in view.
    fn pick_neighbour(&mut self, me: usize, mirror: &Mirror) -> Option<Neighbour> {
        let last = Sighting::of(self.rng.choice(mirror.entities())?);
        let bot = *self.walkers.by_id.get(&last.id).filter(|&&bot| bot != me)?;
        Some(Neighbour { bot, last, step: None })
    }

    /// Times the neighbour's moves, and gives it back while it is in view.
    fn watch(&self, neighbour: Neighbour, mirror: &Mirror, cx: &mut Context<'_>) -> Option<Neighbour> {
        let (bot, seen) = (neighbour.bot, Sighting::of(mirror.get(neighbour.last.id)?));
        if seen.tick == neighbour.last.tick {
            return Some(neighbour);
        }
        let trail = &self.walkers.trails[bot];
        let Some(step) = trail.find(seen.at) else {
            cx.fail(POSITIONS, format_args!("sees bot {bot} at {:?}, where it has not lately been", seen.at));
            return None;
        };
        trail.dues(neighbour.step.unwrap_or(step), step).for_each(|due| cx.record_latency(due));
        Some(Neighbour { bot, last: seen, step: neighbour.step.max(Some(step)) })
    }

    /// The audit takes the bots' own views for the truth, so it would miss ticks that are kept from everyone. Some
    /// ticks rightly move nobody, since a late move is handled together with the next.
    fn judge_pace(&self, fail: Fail<'_>) {
        let add = |sums: (u64, u64), (moved, could): (u32, u32)| (sums.0 + u64::from(moved), sums.1 + u64::from(could));
        let (moved, could) = self.walkers.trails.iter().map(Trail::pace).fold((0, 0), add);
        if 3 * moved < 2 * could {
            fail(UPDATES, format_args!("the bots saw themselves move in only {moved} of {could} ticks"));
        }
    }
}
