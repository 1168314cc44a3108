//! Finds the largest population that holds a latency target, by running a scenario again and again.
//!
//! The population doubles until a step misses, and the gap is then halved until it is small. The miss that bounds the
//! result is run twice, so that one hiccup does not decide it.

mod limit;
mod outcome;
mod plot;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use limit::Limit;
pub use outcome::{RampReport, RampStep};

use super::{Report, SetupError, reserve_descriptors};

/// The first step is a 32nd of the ceiling, but enough bots for them to have each other to play with.
const DOUBLINGS: u32 = 5;
const FIRST_PLAYERS_MIN: usize = 16;
/// The search is over when the gap is this small a part of the result.
const PRECISION: usize = 20;

/// A search for the largest population that holds a latency target.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ramp {
    /// The most that the 99th percentile of latency may be.
    pub p99_max: Duration,
    /// The most bots to try.
    pub ceiling: usize,
}

impl Ramp {
    /// The most steps in a search. One whose figures are steady takes about half as many.
    pub const STEPS_MAX: usize = 24;

    /// A search of up to `ceiling` bots.
    pub fn new(p99_max: Duration, ceiling: usize) -> Self {
        Self { p99_max, ceiling }
    }

    /// Calls `play` with each population to try, and shows each step to `on_step` as it ends.
    ///
    /// It fails if the first step cannot be played, or if the scenario records no latency.
    pub fn run(
        self,
        mut play: impl FnMut(usize) -> Result<Report, SetupError>,
        mut on_step: impl FnMut(&RampStep),
    ) -> Result<RampReport, SetupError> {
        let mut steps = Vec::new();
        while let Some(players) = self.next(&steps) {
            let step = match reserve_descriptors(players).map(|()| play(players)) {
                Ok(Ok(report)) => RampStep::played(report, self.p99_max),
                Ok(Err(error)) if steps.is_empty() => return Err(error),
                // The search has gone down to fewer bots than the scenario can do with.
                Ok(Err(_)) if steps.iter().all(|step| step.players > players) => break,
                Ok(Err(error)) => RampStep::unplayed(players, Limit::BotSetup, error),
                Err(error) => RampStep::unplayed(players, Limit::BotDescriptors, error),
            };
            on_step(&step);
            steps.push(step);
        }
        match bounds(&steps) {
            (Some(best), _) if best.latency_ms().is_none() => {
                Err("the scenario timed nothing; a ramp needs one that calls `record_latency`".into())
            }
            _ => Ok(RampReport::new(self, steps)),
        }
    }

    /// The population to try after these steps, unless the search is over.
    fn next(self, steps: &[RampStep]) -> Option<usize> {
        if steps.is_empty() {
            return Some(self.ceiling.div_ceil(1 << DOUBLINGS).max(FIRST_PLAYERS_MIN).min(self.ceiling));
        }
        if steps.len() >= Self::STEPS_MAX {
            return None;
        }
        let (best, miss) = bounds(steps);
        let held = best.map_or(0, |step| step.players);
        let Some(missed) = miss.map(|step| step.players) else {
            return (held < self.ceiling).then(|| held.saturating_mul(2).min(self.ceiling));
        };
        if missed - held > (held / PRECISION).max(1) {
            return Some(held.midpoint(missed));
        }
        (steps.iter().filter(|step| step.players == missed).count() < 2).then_some(missed)
    }
}

/// The largest step that held, and the latest of the smallest steps above it, all of which missed.
fn bounds(steps: &[RampStep]) -> (Option<&RampStep>, Option<&RampStep>) {
    let best = steps.iter().filter(|step| step.limit.is_none()).max_by_key(|step| step.players);
    let above = steps.iter().rev().filter(|step| best.is_none_or(|best| step.players > best.players));
    (best, above.min_by_key(|step| step.players))
}
