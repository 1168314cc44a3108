//! The `trade` scenario: characters give each other gold while they travel, log out and take each other over.
//!
//! A bot has one request under way at most, until another has been welcomed as its character.

mod audits;
mod books;
mod endings;
mod takeovers;

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use mapbound::client::Error;
use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Stamp, Tally, clap};

use super::roster::{MapFlags, Roster};
use super::volume;
use crate::messages::{Reply, Request};
use audits::Phase;
use books::{BALANCES, Books, GOLD, Gift};
use takeovers::Standing;

const ANSWERS: &str = "answers";
const TAKEOVERS: &str = "takeovers";

/// A default shard on two cores checks about 40 passwords a second. These keep its queue under a second long, and the
/// logins during play to a part of that rate.
const LOGINS_AT_ONCE: usize = 32;
const LEAVES_PER_SEC_MAX: f64 = 8.0;
const BEATS_PER_LEAVE_MIN: u64 = 25;

const AMOUNT_MAX: i64 = 200;

/// The flags of [`Trade`].
#[derive(Debug, clap::Args)]
pub struct TradeFlags {
    #[command(flatten)]
    maps: MapFlags,
    /// The most requests a second from each bot
    #[arg(long, value_name = "HZ", default_value_t = 5.0)]
    rate: f64,
    /// The password that the bots register with [default: a random one]
    #[arg(long, value_name = "TEXT")]
    password: Option<String>,
}

/// Every bot plays a new character, and audits check that gold is neither made nor lost.
pub struct Trade {
    roster: Roster,
    password: String,
    period: Duration,
    rng: Rng,
    /// One for each bot.
    seats: Vec<Seat>,
    /// The bots that have a `next_character`.
    ousted: BTreeSet<usize>,
    /// The map that each character is on, as far as the bots know.
    places: Vec<Option<i32>>,
    books: Books,
    phase: Phase,
    /// The beats in which a bot has acted, and how many of them come to one logout or takeover.
    acts: u64,
    acts_per_leave: u64,
    expects_outages: bool,
    has_connected: bool,
    /// Since the last audit, a gift was cut off by an end that the bots did not bring about.
    had_outage: bool,
    is_draining: bool,
}

#[derive(Default)]
struct Seat {
    character: usize,
    /// Another bot is taking its character over, and has left it this one.
    next_character: Option<usize>,
    standing: Standing,
    state: State,
    /// When it made its latest request.
    asked: Stamp,
    /// Each has it try the next map, since the last one's shard may be down.
    failed_logins: usize,
    /// What it surely has at hand.
    gold: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Away,
    Idle,
    Travelling,
    Collecting,
    /// The counter that it goes to.
    Giving(&'static str),
}

impl Scenario for Trade {
    const ABOUT: &'static str = "Trade, mail gold and log in again, and check that none is made or lost";
    const CHECKS: &'static [&'static str] = &[GOLD, BALANCES, ANSWERS, TAKEOVERS];
    const FOLLOWS: bool = true;

    type Flags = TradeFlags;
    type Bot = ();
    type Message<'a> = Reply<'a>;

    fn adjust(plan: &mut Plan) {
        plan.logins_at_once = plan.logins_at_once.min(LOGINS_AT_ONCE);
        // On ENet a restart may show only as silence, and the drain must have time left for the logins after it.
        if !plan.address.scheme().is_stream() {
            plan.options.silence_max = plan.options.silence_max.min(plan.timeout / 2);
        }
    }

    fn new(flags: TradeFlags, plan: &Plan) -> Result<Self, SetupError> {
        let (players, mut rng) = (plan.players, Rng::new());
        if players < 2 {
            return Err("--players must be 2 or more, for a bot to have someone to give to".into());
        }
        Ok(Self {
            roster: Roster::new(flags.maps, players)?,
            password: flags.password.unwrap_or_else(|| format!("{:032x}", rng.u128(..))),
            period: volume::period(flags.rate)?,
            rng,
            seats: (0..players).map(|character| Seat { character, ..Seat::default() }).collect(),
            ousted: BTreeSet::new(),
            places: vec![None; players],
            books: Books::new(players),
            phase: Phase::playing(),
            acts: 0,
            acts_per_leave: BEATS_PER_LEAVE_MIN.max((players as f64 * flags.rate / LEAVES_PER_SEC_MAX) as u64),
            expects_outages: plan.outages,
            has_connected: false,
            had_outage: false,
            is_draining: false,
        })
    }

    fn period(&self) -> Duration {
        self.period
    }

    fn on_connect(&mut self, (): &mut (), cx: &mut Context<'_>) {
        self.has_connected = true;
        let Seat { character, failed_logins, .. } = self.seats[cx.index()];
        let (map, name) = (self.roster.map(cx.index() + failed_logins), self.roster.name(character));
        cx.send(Request::Login { map, name: name.into(), password: Some(self.password.as_str().into()) });
    }

    fn on_message(&mut self, (): &mut (), message: Reply<'_>, cx: &mut Context<'_>) {
        let seat = &mut self.seats[cx.index()];
        match (message, seat.state) {
            (Reply::Welcome { map, .. }, before @ (State::Away | State::Travelling)) => {
                let character = seat.character;
                (seat.state, self.places[character]) = (State::Idle, Some(map));
                (before == State::Away).then(|| self.supersede(character));
                cx.logged_in();
            }
            (Reply::Gold(_), State::Idle) if seat.standing == Standing::Probing => self.handle_answered_probe(cx),
            (Reply::Gold(gold), State::Collecting) => {
                (seat.state, seat.gold) = (State::Idle, gold);
                self.handle_balance(gold, cx);
            }
            (Reply::Gold(gold), State::Giving(kind)) => {
                (seat.state, seat.gold) = (State::Idle, gold);
                self.books.confirm(seat.character);
                cx.record_latency(seat.asked);
                cx.count(kind, 1);
            }
            (Reply::Refused(reason), _) => self.handle_refusal(&reason, cx),
            (answer @ (Reply::Gold(_) | Reply::Welcome { .. }), _) => {
                cx.fail(ANSWERS, format_args!("got {answer:?}, which it had not asked for"));
            }
            _ => cx.count("ignored", 1),
        }
    }

    fn on_disconnect(&mut self, (): &mut (), cause: &Error, cx: &mut Context<'_>) {
        self.handle_disconnect(cause, cx);
    }

    fn on_beat(&mut self, (): &mut (), cx: &mut Context<'_>) {
        if cx.index() == 0 {
            self.advance();
        }
        let may_relieve = self.expects_outages && !matches!(self.phase, Phase::Counting { .. } | Phase::Closed);
        if self.probe(cx) || (may_relieve && self.relieve_someone(cx)) {
            return;
        }
        match self.phase {
            Phase::Playing { .. } if self.seats[cx.index()].state == State::Idle => self.act(cx),
            _ => self.join_count(cx),
        }
    }

    fn on_drain(&mut self, (): &mut (), cx: &mut Context<'_>) {
        self.is_draining = true;
        if cx.index() == 0 {
            self.advance();
        }
        if !self.probe(cx) {
            self.join_count(cx);
        }
    }

    fn is_drained(&self, _: &[()]) -> bool {
        matches!(self.phase, Phase::Closed)
    }

    fn on_finish(&mut self, bots: &[()], tally: &mut Tally) {
        if self.is_drained(bots) {
            return;
        }
        [GOLD, BALANCES].into_iter().for_each(|check| tally.fail(check, "the last audit could not be made"));
        for (bot, seat) in self.seats.iter().enumerate() {
            if seat.next_character.is_some() {
                tally.fail(TAKEOVERS, format_args!("bot {bot} is still playing a character that another logged in as"));
            } else if !matches!(seat.state, State::Away | State::Idle) {
                tally.fail(ANSWERS, format_args!("bot {bot}: its last request was never answered"));
            }
        }
    }
}

impl Trade {
    fn act(&mut self, cx: &mut Context<'_>) {
        self.acts += 1;
        let seat = &mut self.seats[cx.index()];
        let can_give = seat.gold > 0 && self.books.may_give(seat.character);
        match self.rng.u8(..10) {
            0 => {
                (seat.state, seat.asked) = (State::Travelling, cx.stamp());
                cx.send(Request::Travel { map: self.roster.map(self.rng.usize(..self.roster.maps)) });
            }
            2.. if can_give => self.give(cx),
            _ => self.ask_for_purse(cx),
        }
        // With that request still unanswered.
        if self.acts.is_multiple_of(self.acts_per_leave) {
            let (takes_over, other) =
                ((self.acts / self.acts_per_leave).is_multiple_of(2), self.someone_but(cx.index()));
            if takes_over { self.take_over(other, cx) } else { self.log_out(cx) }
        }
    }

    fn someone_but(&mut self, one: usize) -> usize {
        (one + self.rng.usize(1..self.seats.len())) % self.seats.len()
    }

    fn give(&mut self, cx: &mut Context<'_>) {
        let Seat { character: from, gold, .. } = self.seats[cx.index()];
        let (to, amount) = (self.someone_but(from), self.rng.i64(1..=gold.min(AMOUNT_MAX)));
        let kind = match self.places[to] {
            None => "mailed_offline",
            place if place == self.places[from] => "traded",
            Some(_) => "mailed",
        };
        self.books.offer(from, Gift { to, amount });
        let seat = &mut self.seats[cx.index()];
        (seat.state, seat.asked) = (State::Giving(kind), cx.stamp());
        cx.send(Request::Give { to: self.roster.name(to).into(), amount });
    }

    fn ask_for_purse(&mut self, cx: &mut Context<'_>) {
        let seat = &mut self.seats[cx.index()];
        (seat.state, seat.asked) = (State::Collecting, cx.stamp());
        cx.send(Request::Purse);
    }
}
