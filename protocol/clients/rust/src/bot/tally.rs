//! Gathers a run's figures and checks, in memory that does not grow with the length of the run.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use hdrhistogram::Histogram;

use super::{Check, Percentiles, Verdict};

/// Every bot logged in within the timeout.
pub(super) const LOGINS: &str = "logins";
/// No bot lost its connection afterwards.
pub(super) const CONNECTIONS: &str = "connections";
/// Every beat ran, and everything owed arrived, within the timeout.
pub(super) const DRAIN: &str = "drain";

/// The counters and checks of a run, as [`Scenario::on_finish`](super::Scenario::on_finish) sees them.
#[derive(Default)]
pub struct Tally {
    pub(super) traffic: Traffic,
    pub(super) latency: Durations,
    pub(super) lateness: Durations,
    pub(super) counters: BTreeMap<&'static str, u64>,
    pub(super) checks: Vec<Check>,
}

impl Tally {
    pub(super) fn new(scenario_checks: &[&'static str]) -> Self {
        let mut tally = Self::default();
        for name in [LOGINS, CONNECTIONS, DRAIN].iter().chain(scenario_checks) {
            tally.check(name);
        }
        tally
    }

    /// Adds to a named counter of the report.
    pub fn count(&mut self, counter: &'static str, amount: u64) {
        let total = self.counters.entry(counter).or_default();
        *total = total.saturating_add(amount);
    }

    /// Fails a named check. The report gives the first cause and the number of failures.
    pub fn fail(&mut self, check: &'static str, cause: impl Display) {
        let check = self.check(check);
        check.verdict = Verdict::Failed;
        check.failures += 1;
        check.cause.get_or_insert_with(|| cause.to_string());
    }

    /// Declares that the chosen checks have had their chance to fail.
    pub(super) fn close(&mut self, chosen: impl Fn(&str) -> bool) {
        for check in self.checks.iter_mut().filter(|check| check.verdict == Verdict::Unfinished && chosen(check.name)) {
            check.verdict = Verdict::Held;
        }
    }

    fn check(&mut self, name: &'static str) -> &mut Check {
        let position = self.checks.iter().position(|check| check.name == name).unwrap_or_else(|| {
            self.checks.push(Check { name, verdict: Verdict::Unfinished, failures: 0, cause: None });
            self.checks.len() - 1
        });
        &mut self.checks[position]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub(super) sent: u64,
    pub(super) received: u64,
    pub(super) received_bytes: u64,
}

/// A histogram of microseconds, good to three digits.
pub(super) struct Durations(Histogram<u64>);

impl Default for Durations {
    fn default() -> Self {
        Self(Histogram::new_with_max(u32::MAX.into(), 3).expect("the bounds are constant and valid"))
    }
}

impl Durations {
    pub(super) fn record(&mut self, duration: Duration) {
        self.0.saturating_record(duration.as_micros() as u64);
    }

    pub(super) fn percentiles(&self) -> Option<Percentiles> {
        let ms = |quantile| self.0.value_at_quantile(quantile) as f64 / 1e3;
        (!self.0.is_empty()).then(|| Percentiles {
            samples: self.0.len(),
            p50: ms(0.5),
            p90: ms(0.9),
            p99: ms(0.99),
            p999: ms(0.999),
            max: ms(1.0),
        })
    }
}
