//! The outcome of a run, as data and as a table.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use indicatif::{DecimalBytes, HumanCount};
use serde::Serialize;

use super::Scenario;
use super::fleet::Fleet;

/// What a run measured and found. `Display` gives a table, and `Serialize` the fields under these names.
///
/// Traffic and CPU use are counted from the first beat, so they leave out the logins.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether every check held.
    pub passed: bool,
    /// The bots planned.
    pub players: usize,
    /// The bots that logged in.
    pub logins: usize,
    /// The time from the first dial to the last login.
    pub login_secs: f64,
    /// The time from the first beat to the end of the drain, over which the rates are taken.
    pub play_secs: f64,
    /// Each bot's beats per second, as scheduled.
    pub rate: f64,
    /// The messages that the bots sent.
    pub sent: u64,
    /// The messages that the bots received.
    pub received: u64,
    /// Messages received per second, by all bots together.
    pub received_per_sec: f64,
    /// Bytes received per second, with frame headers, or on ENet whole datagrams.
    pub received_bytes_per_sec: f64,
    /// The same for the average bot.
    pub received_bytes_per_sec_each: f64,
    /// What the scenario recorded, if anything.
    pub latency_ms: Option<Percentiles>,
    /// How long after its scheduled time each beat ran. Latency includes it, so a high figure blames the bot.
    pub lateness_ms: Option<Percentiles>,
    /// The share of one core that the bots' thread used. Near 1, the bot is the limit.
    pub bot_cpu: f64,
    /// The scenario's own counters.
    pub counters: BTreeMap<&'static str, u64>,
    /// The engine's checks, then the scenario's.
    pub checks: Vec<Check>,
}

/// A distribution of times, in milliseconds.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Percentiles {
    /// The number of times recorded.
    pub samples: u64,
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The 99.9th percentile.
    pub p999: f64,
    /// The longest.
    pub max: f64,
}

/// One named promise, and whether it was kept.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The check's name.
    pub name: &'static str,
    /// How it came out.
    pub verdict: Verdict,
    /// How often it failed.
    pub failures: u64,
    /// The cause of the first failure.
    pub cause: Option<String>,
}

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It never failed.
    Held,
    /// It failed at least once.
    Failed,
    /// It has not failed, but the run did not get as far as judging it.
    Unfinished,
}

/// The time from the first beat to the end of the drain.
#[derive(Default)]
pub(super) struct Window {
    pub(super) elapsed: Duration,
    pub(super) cpu: Duration,
}

impl Report {
    pub(super) fn new<S: Scenario>(fleet: Fleet<S>, period: Duration, login_time: Duration, window: Window) -> Self {
        let Fleet { plan, seats, tally, .. } = fleet;
        let play_secs = window.elapsed.as_secs_f64();
        let per_sec = |amount: f64| if play_secs > 0.0 { amount / play_secs } else { 0.0 };
        Self {
            passed: tally.checks.iter().all(|check| check.verdict == Verdict::Held),
            players: plan.players,
            logins: seats.logins,
            login_secs: login_time.as_secs_f64(),
            play_secs,
            rate: period.as_secs_f64().recip(),
            sent: tally.traffic.sent,
            received: tally.traffic.received,
            received_per_sec: per_sec(tally.traffic.received as f64),
            received_bytes_per_sec: per_sec(tally.traffic.received_bytes as f64),
            received_bytes_per_sec_each: per_sec(tally.traffic.received_bytes as f64) / plan.players as f64,
            latency_ms: tally.latency.percentiles(),
            lateness_ms: tally.lateness.percentiles(),
            bot_cpu: per_sec(window.cpu.as_secs_f64()),
            counters: tally.counters,
            checks: tally.checks,
        }
    }

    fn figures(&self) -> Vec<(&'static str, String)> {
        let logins = format!("{} of {}", HumanCount(self.logins as u64), HumanCount(self.players as u64));
        let mut rows = vec![("logins", format!("{logins} in {:.2} s", self.login_secs))];
        if self.play_secs > 0.0 {
            let messages = HumanCount(self.received_per_sec as u64);
            let bytes = DecimalBytes(self.received_bytes_per_sec as u64);
            let each = DecimalBytes(self.received_bytes_per_sec_each as u64);
            rows.extend([
                ("played", format!("{:.2} s at {:.3} beats/s per bot", self.play_secs, self.rate)),
                ("sent", HumanCount(self.sent).to_string()),
                ("received", HumanCount(self.received).to_string()),
                ("throughput", format!("{messages} messages/s, {bytes}/s, {each}/s for each bot")),
            ]);
            rows.extend(self.latency_ms.map(|latency| ("latency", latency.to_string())));
            rows.extend(self.lateness_ms.map(|lateness| ("bot lateness", lateness.to_string())));
            rows.push(("bot CPU", format!("{:.2} of a core", self.bot_cpu)));
        }
        rows.extend(self.counters.iter().map(|(name, total)| (*name, HumanCount(*total).to_string())));
        rows
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let checks = self.checks.iter().map(|check| (check.name, check.outcome())).collect();
        let sections = [self.figures(), checks];
        let width = sections.iter().flatten().map(|(label, _)| label.len()).max().unwrap_or(0);
        for rows in sections {
            rows.iter().try_for_each(|(label, value)| writeln!(f, "{label:width$}  {value}"))?;
            writeln!(f)?;
        }
        f.write_str(if self.passed { "PASSED" } else { "FAILED" })
    }
}

impl Display for Percentiles {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { p50, p90, p99, p999, max, .. } = self;
        write!(f, "p50 {p50:.1}  p90 {p90:.1}  p99 {p99:.1}  p99.9 {p999:.1}  max {max:.1} ms")
    }
}

impl Check {
    fn outcome(&self) -> String {
        match (&self.cause, self.failures) {
            (Some(cause), 1) => format!("FAILED: {cause}"),
            (Some(cause), failures) => format!("FAILED {} times, first: {cause}", HumanCount(failures)),
            (None, _) if self.verdict == Verdict::Held => "held".into(),
            (None, _) => "unfinished".into(),
        }
    }
}
