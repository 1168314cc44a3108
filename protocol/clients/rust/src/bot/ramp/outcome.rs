//! The outcome of a ramp, as data and as text.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use indicatif::HumanCount;
use serde::Serialize;

use super::limit::failure;
use super::{Limit, Ramp, bounds};
use crate::bot::tally::{CONNECTIONS, DRAIN, LOGINS};
use crate::bot::{Percentiles, Report, Verdict};

/// What a [`Ramp`] found. `Display` gives the conclusion, and `Serialize` the fields under these names.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RampReport {
    /// Whether some population held, and there is no [`fault`](Self::fault).
    pub passed: bool,
    /// The largest population that held, or 0.
    pub players: usize,
    /// The target.
    pub p99_max_ms: f64,
    /// What kept the ramp from going higher.
    pub limit: Limit,
    /// Whether that was the bot, so that the shard may hold more.
    pub bot_limited: bool,
    /// The evidence for the limit.
    pub cause: String,
    /// The first of the scenario's own checks to fail in a run that went to its end. Load is no excuse for that.
    pub fault: Option<String>,
    /// Every step, in the order they ran.
    pub steps: Vec<RampStep>,
}

/// One population that a [`Ramp`] tried. `Display` gives a row under [`HEADINGS`](Self::HEADINGS).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RampStep {
    /// The number of bots.
    pub players: usize,
    /// Why it missed, or `None` if it held.
    pub limit: Option<Limit>,
    /// The evidence for that.
    pub cause: Option<String>,
    /// The run, unless it could not start.
    pub report: Option<Report>,
}

impl RampStep {
    /// The headings of a table of steps.
    pub const HEADINGS: &str = "players  beats/s    p50 ms    p99 ms  bot lateness  bot CPU";

    pub(super) fn played(report: Report, p99_max: Duration) -> Self {
        let (limit, cause) = Limit::of(&report, millis(p99_max)).unzip();
        Self { players: report.players, limit, cause, report: Some(report) }
    }

    pub(super) fn unplayed(players: usize, limit: Limit, cause: impl Display) -> Self {
        Self { players, limit: Some(limit), cause: Some(cause.to_string()), report: None }
    }

    pub(super) fn latency_ms(&self) -> Option<Percentiles> {
        self.report.as_ref()?.latency_ms
    }

    pub(super) fn lateness_ms(&self) -> Option<Percentiles> {
        self.report.as_ref()?.lateness_ms
    }

    fn fault(&self) -> Option<String> {
        let checks = &self.report.as_ref()?.checks;
        let mut of_engine = checks.iter().filter(|check| [LOGINS, CONNECTIONS, DRAIN].contains(&check.name));
        let ran_to_its_end = of_engine.all(|check| check.verdict == Verdict::Held);
        let failure = checks.iter().find_map(failure).filter(|_| ran_to_its_end)?;
        Some(format!("at {} players, {failure}", HumanCount(self.players as u64)))
    }
}

impl RampReport {
    pub(super) fn new(ramp: Ramp, steps: Vec<RampStep>) -> Self {
        let (best, miss) = bounds(&steps);
        let players = best.map_or(0, |step| step.players);
        let (limit, cause) = match miss {
            Some(RampStep { players, limit: Some(limit), cause: Some(cause), .. }) => {
                (*limit, format!("at {} players, {cause}", HumanCount(*players as u64)))
            }
            _ if players == ramp.ceiling => (Limit::Ceiling, "no more players were tried".into()),
            _ => (Limit::Steps, "the figures did not settle".into()),
        };
        let fault = steps.iter().find_map(RampStep::fault);
        let (passed, bot_limited) = (players > 0 && fault.is_none(), limit.is_the_bot());
        Self { passed, players, p99_max_ms: millis(ramp.p99_max), limit, bot_limited, cause, fault, steps }
    }

    /// The result, in a sentence.
    pub(super) fn headline(&self) -> String {
        let (players, target) = (HumanCount(self.players as u64), self.p99_max_ms);
        match self.limit {
            _ if self.players == 0 => format!("No population held a p99 of {target} ms"),
            Limit::Latency | Limit::Check => format!("{players} players held a p99 of {target} ms"),
            _ => format!("At least {players} players hold a p99 of {target} ms"),
        }
    }

    /// Who or what was the limit, in a sentence.
    pub(super) fn blame(&self) -> String {
        match self.limit {
            Limit::Latency | Limit::Check => format!("The limit was the shard: {}", self.cause),
            limit => format!("The limit was {}, not the shard: {}", limit.label(), self.cause),
        }
    }

    /// Whether the scenario chose its rate by the population, so that the steps differ in more than their size.
    fn rate_varied(&self) -> bool {
        let rates: Vec<_> = self.steps.iter().filter_map(|step| Some(step.report.as_ref()?.rate)).collect();
        rates.windows(2).any(|pair| pair[0] != pair[1])
    }
}

fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

impl Display for RampReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}.\n{}.", self.headline(), self.blame())?;
        self.limit.remedy().map_or(Ok(()), |remedy| writeln!(f, "{remedy}"))?;
        if self.rate_varied() {
            writeln!(f, "The scenario changed its rate with the population. Set its rate to compare like with like.")?;
        }
        self.fault.as_ref().map_or(Ok(()), |fault| writeln!(f, "A check found a fault: {fault}."))?;
        f.write_str(if self.passed { "\nPASSED" } else { "\nFAILED" })
    }
}

impl Display for RampStep {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let cell = |figure: Option<f64>, digits| figure.map_or("-".into(), |figure| format!("{figure:.digits$}"));
        let played = self.report.as_ref().filter(|report| report.play_secs > 0.0);
        write!(
            f,
            "{:>7}  {:>7}  {:>8}  {:>8}  {:>12}  {:>7}  ",
            HumanCount(self.players as u64).to_string(),
            cell(played.map(|report| report.rate), 2),
            cell(self.latency_ms().map(|times| times.p50), 1),
            cell(self.latency_ms().map(|times| times.p99), 1),
            cell(self.lateness_ms().map(|times| times.p99), 1),
            cell(played.map(|report| report.bot_cpu), 2),
        )?;
        match self.limit {
            Some(limit) => write!(f, "missed: {}", limit.label()),
            None => f.write_str("held"),
        }
    }
}
