//! Reduces a benchmark's runs to medians and ratios, as Markdown or JSON.

use super::benchmark::{Benchmark, Column, Figures, Runs};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// The middle and the ends of a set of samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Spread {
    median: f64,
    min: f64,
    max: f64,
}

impl Spread {
    fn of(samples: impl Iterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<_> = samples.filter(|sample| sample.is_finite()).collect();
        sorted.sort_by(f64::total_cmp);
        let (&min, &max) = (sorted.first()?, sorted.last()?);
        Some(Self { median: sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]), min, max })
    }
}

#[derive(Serialize)]
struct Row {
    variant: String,
    baseline: String,
    /// Taken within each round and only then reduced, so that a slow minute cancels out.
    ratio: Option<Spread>,
    figures: BTreeMap<String, Spread>,
    /// Each round's figures, or `None` where the run was rejected.
    rounds: Vec<Option<Figures>>,
    rejected: Vec<String>,
}

impl Row {
    fn new(benchmark: &Benchmark, runs: &[Runs], index: usize) -> Self {
        let variant = &benchmark.variants[index];
        let (own, base) = (&runs[index], &runs[variant.baseline]);
        let compared = |run: &Result<Figures, _>| run.as_ref().ok()?.get(benchmark.columns[0].key).copied();
        let ratios = own.iter().zip(base).filter_map(|(own, base)| Some(compared(own)? / compared(base)?));
        let keys: BTreeSet<_> = own.iter().flatten().flat_map(Figures::keys).collect();
        let spread = |key| Spread::of(own.iter().flatten().filter_map(|figures| figures.get(key).copied()));
        Self {
            variant: variant.label.clone(),
            baseline: benchmark.variants[variant.baseline].label.clone(),
            ratio: Spread::of(ratios),
            figures: keys.into_iter().filter_map(|key| Some((key.clone(), spread(key)?))).collect(),
            rounds: own.iter().map(|run| run.clone().ok()).collect(),
            rejected: own.iter().filter_map(|run| run.clone().err()).collect(),
        }
    }
}

/// A finished benchmark. It displays as a Markdown table, and serialises with every figure of every run.
#[derive(Serialize)]
pub struct Report<'a> {
    benchmark: &'a str,
    about: &'a str,
    rows: Vec<Row>,
    #[serde(skip)]
    columns: &'a [Column],
    #[serde(skip)]
    baseline_name: &'a str,
}

impl<'a> Report<'a> {
    pub fn new(benchmark: &'a Benchmark, runs: &[Runs]) -> Self {
        let Benchmark { name, about, columns, baseline_name, .. } = benchmark;
        let rows = (0..runs.len()).map(|index| Row::new(benchmark, runs, index)).collect();
        Self { benchmark: name, about, rows, columns, baseline_name }
    }

    pub fn name(&self) -> &str {
        self.benchmark
    }

    pub fn about(&self) -> &str {
        self.about
    }

    /// The figure that variants are compared by, and the label and the median of each that has one.
    pub fn medians(&self) -> (&Column, Vec<(&str, f64)>) {
        let column = &self.columns[0];
        let medians = self.rows.iter().filter_map(|row| Some((&*row.variant, row.figures.get(column.key)?.median)));
        (column, medians.collect())
    }

    pub fn rejected_runs(&self) -> usize {
        self.rows.iter().map(|row| row.rejected.len()).sum()
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "### {}\n\n{}. Median (least–most).\n", self.benchmark, self.about)?;
        let mut headings: Vec<_> = self.columns.iter().map(|column| column.heading.to_owned()).collect();
        headings.insert(1, format!("Ratio to {}", self.baseline_name));
        writeln!(out, "| | {} | Runs |\n|---|{}", headings.join(" | "), "---:|".repeat(headings.len() + 1))?;
        for row in &self.rows {
            let figure = |column: &Column| cell(row.figures.get(column.key), column.decimals);
            let mut cells: Vec<_> = self.columns.iter().map(figure).collect();
            cells.insert(1, cell(row.ratio.as_ref(), 2));
            let runs = match row.rejected.len() {
                0 => row.rounds.len().to_string(),
                rejected => format!("{}, and {rejected} rejected", row.rounds.len() - rejected),
            };
            writeln!(out, "| {} | {} | {runs} |", row.variant, cells.join(" | "))?;
        }
        Ok(())
    }
}

fn cell(spread: Option<&Spread>, decimals: usize) -> String {
    match spread {
        None => "–".to_owned(),
        Some(Spread { median, min, max }) if min == max => format!("{median:.decimals$}"),
        Some(Spread { median, min, max }) => format!("{median:.decimals$} ({min:.decimals$}–{max:.decimals$})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::benchmark::Variant;

    #[test]
    fn the_median_is_the_middle_sample_or_between_the_middle_two() {
        let spread = |samples: &[f64]| Spread::of(samples.iter().copied());
        assert_eq!(spread(&[9.0, 1.0, 2.0]), Some(Spread { median: 2.0, min: 1.0, max: 9.0 }));
        assert_eq!(spread(&[9.0, 1.0, 4.0, 2.0]), Some(Spread { median: 3.0, min: 1.0, max: 9.0 }));
        assert_eq!(spread(&[f64::NAN]), None);
        assert_eq!(spread(&[]), None);
    }

    #[test]
    fn ratios_pair_runs_of_one_round_and_rejected_runs_count_for_nothing() {
        let variant = |label: &str| Variant { label: label.into(), baseline: 1, measure: Box::new(|| unreachable!()) };
        let benchmark = Benchmark {
            name: "towns".into(),
            about: "Small".into(),
            columns: &[
                Column { key: "cpu", heading: "CPU", decimals: 1 },
                Column { key: "absent", heading: "p99", decimals: 0 },
            ],
            baseline_name: "floor".into(),
            variants: vec![variant("ours"), variant("floor")],
        };
        let cpu = |share| Ok(Figures::from([("cpu".into(), share)]));
        let runs = [vec![cpu(2.0), Err("1 closed".into()), cpu(12.0)], vec![cpu(1.0), cpu(100.0), cpu(4.0)]];
        let report = Report::new(&benchmark, &runs);
        assert_eq!(report.rejected_runs(), 1);
        assert_eq!(
            report.to_string().lines().skip(4).collect::<Vec<_>>(),
            [
                "| | CPU | Ratio to floor | p99 | Runs |",
                "|---|---:|---:|---:|---:|",
                "| ours | 7.0 (2.0–12.0) | 2.50 (2.00–3.00) | – | 2, and 1 rejected |",
                "| floor | 4.0 (1.0–100.0) | 1.00 | – | 3 |",
            ]
        );
        let chart = crate::runner::chart::draw(&[report]);
        assert!(chart.contains(r#"width="560""#) && chart.contains(r#"width="320""#), "{chart}");
    }
}
