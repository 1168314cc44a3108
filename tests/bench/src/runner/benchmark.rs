//! A benchmark is a few variants measured in turn, round after round, so that drift falls on all alike.

use anyhow::{Result, ensure};
use std::collections::BTreeMap;

/// The numbers from one run, by name.
pub type Figures = BTreeMap<String, f64>;
/// One variant's runs in the order of the rounds: its figures, or why the run was rejected.
pub type Runs = Vec<Result<Figures, String>>;

/// One table of the report.
pub struct Benchmark {
    pub name: String,
    /// What is measured, in a line.
    pub about: String,
    /// The figures shown. The first is the one that variants are compared by.
    pub columns: &'static [Column],
    /// What the ratio's heading calls the baseline.
    pub baseline_name: String,
    pub variants: Vec<Variant>,
}

/// A figure that the table shows.
pub struct Column {
    /// Its name in the JSON line.
    pub key: &'static str,
    pub heading: &'static str,
    pub decimals: usize,
}

/// One row of a table.
pub struct Variant {
    pub label: String,
    /// The index of the variant that this one is divided by.
    pub baseline: usize,
    /// Makes one run. An error rejects that run.
    pub measure: Box<dyn Fn() -> Result<Figures>>,
}

impl Benchmark {
    /// Measures every variant once a round, starting each round one variant further on.
    pub fn run(&self, rounds: usize) -> Vec<Runs> {
        let mut runs = vec![Runs::new(); self.variants.len()];
        for round in 0..rounds {
            for turn in 0..self.variants.len() {
                let index = (round + turn) % self.variants.len();
                runs[index].push(self.run_once(&self.variants[index], round));
            }
        }
        runs
    }

    fn run_once(&self, variant: &Variant, round: usize) -> Result<Figures, String> {
        let Column { key, decimals, .. } = self.columns[0];
        let measured = (variant.measure)().and_then(|figures| {
            ensure!(figures.contains_key(key), "the run reported no number named {key:?}");
            Ok(figures)
        });
        let run = measured.map_err(|error| format!("{error:#}"));
        let outcome = match &run {
            Ok(figures) => format!("{key} {:.decimals$}", figures[key]),
            Err(reason) => format!("REJECTED: {reason}"),
        };
        eprintln!("{}, round {}, {}: {outcome}", self.name, round + 1, variant.label);
        run
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;
    use std::rc::Rc;

    fn benchmark(variants: Vec<Variant>) -> Benchmark {
        let columns = &[Column { key: "turn", heading: "Turn", decimals: 0 }];
        Benchmark { name: "test".into(), about: String::new(), columns, baseline_name: String::new(), variants }
    }

    fn variant(measure: impl Fn() -> Result<Figures> + 'static) -> Variant {
        Variant { label: String::new(), baseline: 0, measure: Box::new(measure) }
    }

    #[test]
    fn each_round_starts_one_variant_further_on() {
        let turn = Rc::new(Cell::new(0.0));
        let counting = |_| {
            let turn = Rc::clone(&turn);
            variant(move || Ok([("turn".into(), turn.replace(turn.get() + 1.0))].into()))
        };
        let runs = benchmark((0..3).map(counting).collect()).run(3);
        let turns = |runs: &Runs| runs.iter().flatten().map(|figures| figures["turn"]).collect::<Vec<_>>();
        assert_eq!(runs.iter().map(turns).collect::<Vec<_>>(), [[0.0, 5.0, 7.0], [1.0, 3.0, 8.0], [2.0, 4.0, 6.0]]);
    }

    #[test]
    fn a_run_that_fails_or_lacks_the_compared_figure_is_rejected() {
        let runs = benchmark(vec![variant(|| anyhow::bail!("3 missing")), variant(|| Ok(Figures::new()))]).run(1);
        assert_eq!(runs, [[Err("3 missing".into())], [Err("the run reported no number named \"turn\"".into())]]);
    }
}
