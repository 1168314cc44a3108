//! The `trade` scenario: characters give each other gold while they travel, log out and take each other over.
//!
//! A bot has one request under way at most. For a takeover two bots swap characters: one logs in as the other's, and
//! the other, once it is thrown out, as the one that is then free.

mod audits;
mod books;

use std::time::Duration;

use fastrand::Rng;
use mapbound::Reason;
use mapbound::client::Error;
use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Stamp, Tally, clap};

use super::roster::{MapFlags, Roster};
use super::volume;
use crate::messages::{Reply, Request};
use audits::Phase;
use books::{BALANCES, Books, GOLD, Gift};

const ANSWERS: &str = "answers";
const TAKEOVERS: &str = "takeovers";

/// A default shard on two cores checks about 40 passwords a second. These keep its queue under a second long, and the
/// logins during play to a part of that rate.
const LOGINS_AT_ONCE: usize = 32;
const LEAVES_PER_SEC_MAX: f64 = 8.0;
const BEATS_PER_LEAVE_MIN: u64 = 25;

const REDIAL_AFTER: Duration = Duration::from_millis(50);
const AMOUNT_MAX: i64 = 200;

/// The refusals that a bot outlives by logging in again.
const PASSING: [Reason; 3] = [Reason::Shutdown, Reason::StoreDown, Reason::LoginTimeout];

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
    /// The map that each character is on, as far as the bots know.
    places: Vec<Option<i32>>,
    books: Books,
    phase: Phase,
    /// The beats in which a bot has acted, and how many of them come to one logout or takeover.
    acts: u64,
    acts_per_leave: u64,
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
    state: State,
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
    /// Since when, and the counter that it goes to.
    Giving(Stamp, &'static str),
}

impl Scenario for Trade {
    const ABOUT: &'static str = "Trade, mail gold and log in again, and check that none is made or lost";
    const CHECKS: &'static [&'static str] = &[GOLD, BALANCES, ANSWERS, TAKEOVERS];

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
            places: vec![None; players],
            books: Books::new(players),
            phase: Phase::playing(),
            acts: 0,
            acts_per_leave: BEATS_PER_LEAVE_MIN.max((players as f64 * flags.rate / LEAVES_PER_SEC_MAX) as u64),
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
        let (map, name) = (self.roster.map(cx.index()), self.roster.name(self.seats[cx.index()].character));
        cx.send(Request::Login { map, name: name.into(), password: Some(self.password.as_str().into()) });
    }

    fn on_message(&mut self, (): &mut (), message: Reply<'_>, cx: &mut Context<'_>) {
        let seat = &mut self.seats[cx.index()];
        match (message, seat.state) {
            (Reply::Welcome { map, .. }, State::Away | State::Travelling) => {
                (seat.state, self.places[seat.character]) = (State::Idle, Some(map));
                cx.logged_in();
            }
            (Reply::Gold(gold), State::Collecting) => {
                (seat.state, seat.gold) = (State::Idle, gold);
                self.handle_balance(gold, cx);
            }
            (Reply::Gold(gold), State::Giving(since, kind)) => {
                (seat.state, seat.gold) = (State::Idle, gold);
                self.books.confirm(seat.character);
                cx.record_latency(since);
                cx.count(kind, 1);
            }
            (Reply::Refused(reason), _) => self.handle_refusal(&reason, cx),
            (answer @ (Reply::Gold(_) | Reply::Welcome { .. }), _) => {
                cx.fail(ANSWERS, format_args!("got {answer:?}, which it had not asked for"));
            }
            _ => cx.count("ignored", 1),
        }
    }

    fn on_disconnect(&mut self, (): &mut (), _: &Error, cx: &mut Context<'_>) {
        // An address that has never answered is more likely wrong than restarting.
        if self.has_connected {
            self.handle_outage(cx);
        }
    }

    fn on_beat(&mut self, (): &mut (), cx: &mut Context<'_>) {
        if cx.index() == 0 {
            self.advance();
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
        self.join_count(cx);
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
                seat.state = State::Travelling;
                cx.send(Request::Travel { map: self.roster.map(self.rng.usize(..self.roster.maps)) });
            }
            2.. if can_give => self.give(cx),
            _ => self.ask_for_purse(cx),
        }
        // With that request still unanswered.
        if self.acts.is_multiple_of(self.acts_per_leave) {
            if (self.acts / self.acts_per_leave).is_multiple_of(2) { self.take_over(cx) } else { self.log_out(cx) }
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
        self.seats[cx.index()].state = State::Giving(cx.stamp(), kind);
        cx.send(Request::Give { to: self.roster.name(to).into(), amount });
    }

    fn ask_for_purse(&mut self, cx: &mut Context<'_>) {
        self.seats[cx.index()].state = State::Collecting;
        cx.send(Request::Purse);
    }

    /// Stays away long enough to be sent mail.
    fn log_out(&mut self, cx: &mut Context<'_>) {
        cx.count("logouts", 1);
        self.leave((2 * self.period).min(Duration::from_secs(1)), cx);
    }

    fn take_over(&mut self, cx: &mut Context<'_>) {
        let (me, other) = (cx.index(), self.someone_but(cx.index()));
        self.leave(Duration::ZERO, cx);
        if self.seats[other].state != State::Away && self.seats[other].next_character.is_none() {
            self.seats[other].next_character = Some(self.seats[me].character);
            self.seats[me].character = self.seats[other].character;
        }
    }

    fn handle_refusal(&mut self, reason: &str, cx: &mut Context<'_>) {
        if self.seats[cx.index()].next_character.is_some() && reason == Reason::TakenOver.to_string() {
            cx.count("taken_over", 1);
            self.leave(Duration::ZERO, cx);
        } else if PASSING.iter().any(|passing| reason == passing.to_string()) {
            self.handle_outage(cx);
        } else {
            cx.give_up(format_args!("refused: {reason:?}"));
        }
    }

    fn handle_outage(&mut self, cx: &mut Context<'_>) {
        let state = self.seats[cx.index()].state;
        cx.count("sessions_lost", (state != State::Away).into());
        self.had_outage |= matches!(state, State::Giving(..));
        self.leave(REDIAL_AFTER, cx);
    }

    /// Every end of a session goes through here.
    fn leave(&mut self, absence: Duration, cx: &mut Context<'_>) {
        let seat = &mut self.seats[cx.index()];
        if let State::Giving(..) = seat.state {
            cx.count("cut_off", 1);
            if let Phase::Playing { doubts, .. } = &mut self.phase {
                *doubts += 1;
            }
        }
        if seat.next_character.is_none() {
            self.places[seat.character] = None;
        }
        *seat = Seat { character: seat.next_character.unwrap_or(seat.character), ..Seat::default() };
        cx.reconnect(absence);
    }
}
