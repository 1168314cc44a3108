//! `bot SCENARIO --ramp`: runs the search, prints its steps as they end, and writes its plot.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use humantime_serde::re::humantime;
use mapbound_client::bot::{Ramp, RampStep, Report};

#[derive(Args)]
pub(super) struct RampFlags {
    /// Find the largest population that holds --p99-max, up to --players [default: 10000], playing --secs at each step
    #[arg(long)]
    pub(super) ramp: bool,
    /// With --ramp: the target for the 99th percentile of latency
    #[arg(long, value_name = "TIME", default_value = "250ms", requires = "ramp", value_parser = target)]
    p99_max: Duration,
    /// With --ramp: the pause between steps, in which the shard sees the last bots off
    #[arg(long, value_name = "TIME", default_value = "1s", requires = "ramp")]
    #[arg(value_parser = humantime::parse_duration)]
    ramp_pause: Duration,
    /// With --ramp: draw latency against population in this SVG file
    #[arg(long, value_name = "FILE", requires = "ramp")]
    plot: Option<PathBuf>,
}

fn target(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).ok().filter(|time| !time.is_zero()).ok_or("expected a time above 0, as in 250ms")
}

impl RampFlags {
    /// Searches up to `ceiling` with the runs that `play` makes, and returns whether the ramp passed.
    pub(super) fn run(
        &self,
        ceiling: usize,
        json: bool,
        out: &mut dyn Write,
        play: impl Fn(usize) -> anyhow::Result<Report>,
    ) -> anyhow::Result<bool> {
        let unwritable = |path: &PathBuf| format!("cannot write the plot to {}", path.display());
        if let Some(path) = &self.plot {
            // Better to find out now than after minutes of play. An earlier plot stays until there is a new one.
            File::options().create(true).append(true).open(path).with_context(|| unwritable(path))?;
        }
        let (mut pause, mut headings) = (Duration::ZERO, Some(RampStep::HEADINGS));
        let play = |players| {
            thread::sleep(std::mem::replace(&mut pause, self.ramp_pause));
            play(players).map_err(|error| format!("{error:#}").into())
        };
        // If these cannot be printed, neither can the conclusion, which reports it.
        let show = |step: &RampStep| {
            if !json {
                headings.take().inspect(|headings| _ = writeln!(out, "{headings}"));
                _ = writeln!(out, "{step}");
            }
        };
        let report = Ramp::new(self.p99_max, ceiling).run(play, show).map_err(anyhow::Error::from_boxed)?;
        let text = if json { serde_json::to_string(&report)? } else { format!("\n{report}") };
        writeln!(out, "{text}").context("cannot print the report")?;
        if let Some(path) = &self.plot {
            fs::write(path, report.plot()).with_context(|| unwritable(path))?;
        }
        Ok(report.passed)
    }
}
