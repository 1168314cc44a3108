//! Bots that log in with tokens, check their gold, and trade.

use mapbound::Rng;
use mapbound::client::bot::{Context, Plan, Scenario, SetupError, Stamp};
use mapbound_cli::messages::{Reply, Request};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

const BALANCES: &str = "balances";

/// A login ends in a tick, so the default of 1,000 would allow only 10,000 a second.
const LOGINS_AT_ONCE: usize = 3000;

/// When the bots trade.
#[derive(Clone, Copy, Default)]
pub enum Pace {
    /// They only log in.
    #[default]
    Never,
    /// Each once in this period, whether or not it has had its answer.
    Every(Duration),
    /// Each keeps so many trades unanswered.
    InFlight(usize),
}

/// What each character should have. A clone shares it, so it carries over from one run of the bots to the next.
#[derive(Clone, clap::Args)]
pub struct Ledger {
    #[arg(skip)]
    gold: Rc<RefCell<Vec<i64>>>,
    #[arg(skip)]
    pace: Pace,
}

impl Ledger {
    /// That of so many characters with this much each, for bots who do not trade.
    pub fn new(players: usize, gold: i64) -> Self {
        Self { gold: Rc::new(RefCell::new(vec![gold; players])), pace: Pace::Never }
    }

    /// The same ledger, for bots who trade.
    pub fn at(&self, pace: Pace) -> Self {
        Self { pace, ..self.clone() }
    }
}

/// The scenario.
pub struct Traders {
    ledger: Ledger,
    names: Vec<String>,
    tokens: Vec<String>,
    rng: Rng,
    unanswered: usize,
    is_draining: bool,
}

impl Scenario for Traders {
    const ABOUT: &'static str = "Give gold to anyone";
    const CHECKS: &'static [&'static str] = &[BALANCES];

    type Flags = Ledger;
    /// When each of its unanswered trades was due. It is `None` until the login is over.
    type Bot = Option<VecDeque<Stamp>>;
    type Message<'a> = Reply<'a>;

    fn adjust(plan: &mut Plan) {
        plan.logins_at_once = LOGINS_AT_ONCE;
    }

    fn new(ledger: Ledger, plan: &Plan) -> Result<Self, SetupError> {
        let names: Vec<_> = (0..plan.players).map(|bot| format!("citizen-{bot}")).collect();
        let tokens = names.iter().map(|name| super::token(name)).collect::<Result<_, _>>()?;
        Ok(Self { ledger, names, tokens, rng: Rng::with_seed(1), unanswered: 0, is_draining: false })
    }

    fn period(&self) -> Duration {
        if let Pace::Every(period) = self.ledger.pace { period } else { Duration::from_millis(500) }
    }

    fn on_connect(&mut self, _: &mut Self::Bot, cx: &mut Context<'_>) {
        cx.send(Request::Token { map: 0, token: self.tokens[cx.index()].as_str().into() });
    }

    fn on_message(&mut self, bot: &mut Self::Bot, message: Reply<'_>, cx: &mut Context<'_>) {
        let Reply::Gold(gold) = message else { return cx.give_up(format_args!("got {message:?}")) };
        let Some(trades) = bot else {
            let due = self.ledger.gold.borrow()[cx.index()];
            if gold != due {
                cx.fail(BALANCES, format_args!("has {gold} gold, not {due}"));
            }
            *bot = Some(VecDeque::new());
            return cx.logged_in();
        };
        let Some(due) = trades.pop_front() else { return cx.give_up("got an answer to nothing") };
        cx.record_latency(due);
        self.unanswered -= 1;
        if matches!(self.ledger.pace, Pace::InFlight(_)) && !self.is_draining {
            self.give(trades, cx);
        }
    }

    fn on_beat(&mut self, bot: &mut Self::Bot, cx: &mut Context<'_>) {
        let Some(trades) = bot else { return };
        let count = match self.ledger.pace {
            Pace::Never => 0,
            Pace::Every(_) => 1,
            Pace::InFlight(count) => count - trades.len(),
        };
        (0..count).for_each(|_| self.give(trades, cx));
    }

    fn on_drain(&mut self, _: &mut Self::Bot, _: &mut Context<'_>) {
        self.is_draining = true;
    }

    fn is_drained(&self, _: &[Self::Bot]) -> bool {
        self.unanswered == 0
    }
}

impl Traders {
    fn give(&mut self, trades: &mut VecDeque<Stamp>, cx: &mut Context<'_>) {
        let (me, mut gold) = (cx.index(), self.ledger.gold.borrow_mut());
        let (to, amount) = ((me + self.rng.usize(1..gold.len())) % gold.len(), self.rng.i64(1..=100));
        (gold[me], gold[to]) = (gold[me] - amount, gold[to] + amount);
        self.unanswered += 1;
        trades.push_back(cx.stamp());
        cx.send(Request::Give { to: self.names[to].as_str().into(), amount });
    }
}
