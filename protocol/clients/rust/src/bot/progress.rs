//! Draws a run's progress on standard error. It draws nothing unless that is a terminal.

use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use super::{Plan, Tally};

const REDRAW: Duration = Duration::from_millis(200);

pub(super) struct Progress {
    bar: ProgressBar,
    players: usize,
    length: Duration,
    next_draw: Instant,
}

impl Progress {
    pub(super) fn new(plan: &Plan, length: Duration) -> Self {
        let style = ProgressStyle::with_template("{prefix:>10.bold} [{bar:24}] {wide_msg}").expect("a valid template");
        let bar = if plan.progress { ProgressBar::new(1000) } else { ProgressBar::hidden() };
        let bar = bar.with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        Self { bar, players: plan.players, length, next_draw: Instant::now() }
    }

    pub(super) fn show_logins(&mut self, logins: usize) {
        let players = self.players;
        self.draw("logging in", logins as f64 / players as f64, || format!("{logins} of {players}"));
    }

    pub(super) fn show_play(&mut self, elapsed: Duration, tally: &Tally) {
        let phase = if elapsed < self.length { "playing" } else { "draining" };
        self.draw(phase, elapsed.div_duration_f64(self.length), || {
            let rate = HumanCount((tally.traffic.received as f64 / elapsed.as_secs_f64()) as u64);
            let latency = tally.latency.percentiles().map(|latency| format!(", p99 {:.0} ms", latency.p99));
            format!("{} s, {rate} received/s{}", elapsed.as_secs(), latency.unwrap_or_default())
        });
    }

    fn draw(&mut self, phase: &'static str, done: f64, message: impl FnOnce() -> String) {
        if self.bar.is_hidden() || Instant::now() < self.next_draw {
            return;
        }
        self.next_draw = Instant::now() + REDRAW;
        self.bar.set_prefix(phase);
        self.bar.set_position((done.min(1.0) * 1000.0) as u64);
        self.bar.set_message(message());
    }
}
