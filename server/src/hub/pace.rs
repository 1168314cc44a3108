//! When a map's ticks are due.
//!
//! They lie on a fixed grid, so neither the work in a tick nor a late start moves the later ones.

use mapbound_scene::host::{Beat, Turn};
use std::time::Duration;

/// How many missed ticks are made up for. Any before those are skipped.
const CATCH_UP_MAX: u64 = 3;

pub(super) struct Pace {
    pub(super) period: Duration,
    /// When the next tick is due.
    pub(super) due: Duration,
    last: Option<Beat>,
    /// No turn's time may be earlier.
    floor: Duration,
}

impl Pace {
    /// A grid that lies `offset` after each multiple of `period`.
    pub(super) fn new(period: Duration, offset: Duration) -> Self {
        Self { period, due: offset, last: None, floor: Duration::ZERO }
    }

    /// The next tick is then due one new period after the last.
    pub(super) fn set_period(&mut self, period: Duration) {
        self.due = (self.due + period).saturating_sub(std::mem::replace(&mut self.period, period));
    }

    /// Starts the tick that is due, and tells how many were skipped before it.
    pub(super) fn begin(&mut self, now: Duration) -> (Beat, u64) {
        let skipped = self.periods_before(now).saturating_sub(CATCH_UP_MAX);
        self.advance(skipped);
        self.not_before(self.due);
        let (dt, tick) = self.last.map_or((self.period, 0), |last| (self.floor - last.now, last.tick + 1));
        let beat = Beat { turn: Turn::Tick, now: self.floor, dt, tick };
        self.last = Some(beat);
        self.advance(1);
        (beat, skipped)
    }

    /// Starts a turn that lies between two ticks.
    pub(super) fn between(&mut self, turn: Turn, now: Duration) -> Beat {
        self.not_before(now);
        Beat { turn, now: self.floor, ..self.last.unwrap_or_default() }
    }

    /// Keeps time from going back for a traveller whose destination is running late.
    pub(super) fn not_before(&mut self, time: Duration) {
        self.floor = self.floor.max(time);
    }

    /// Passes over the ticks that a map slept through.
    pub(super) fn resume(&mut self, now: Duration) {
        self.due = self.first_from(now);
    }

    /// The first tick to come that is due at `time` or later.
    pub(super) fn first_from(&self, time: Duration) -> Duration {
        let Some(wait) = time.checked_sub(self.due) else { return self.due };
        let short_by = wait.as_nanos().next_multiple_of(self.period.as_nanos()) - wait.as_nanos();
        time.saturating_add(Duration::from_nanos(short_by as u64))
    }

    fn periods_before(&self, now: Duration) -> u64 {
        if now < self.due + self.period { 0 } else { ((now - self.due).as_nanos() / self.period.as_nanos()) as u64 }
    }

    fn advance(&mut self, periods: u64) {
        self.due += Duration::from_nanos(self.period.as_nanos() as u64 * periods);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Runs ticks that each take `work`, from `now` until `end`. Gives their beats, and how many were skipped.
    fn run(pace: &mut Pace, mut now: Duration, work: Duration, end: Duration) -> (Vec<Beat>, u64) {
        let (mut beats, mut skipped) = (Vec::new(), 0);
        while now.max(pace.due) < end {
            now = now.max(pace.due + MS);
            let (beat, left_out) = pace.begin(now);
            beats.push(beat);
            skipped += left_out;
            now += work;
        }
        (beats, skipped)
    }

    #[test]
    fn f7_work_and_late_starts_do_not_slow_the_rate() {
        let (beats, skipped) = run(&mut Pace::new(50 * MS, 5 * MS), Duration::ZERO, 20 * MS, 3_600_000 * MS);
        assert_eq!((beats.len(), skipped), (20 * 3600, 0));
        assert!(beats.iter().all(|beat| beat.now == 5 * MS + 50 * MS * beat.tick as u32 && beat.dt == 50 * MS));
    }

    #[test]
    fn f7_catching_up_after_a_stall_is_bounded_and_loses_no_game_time() {
        let mut pace = Pace::new(50 * MS, Duration::ZERO);
        pace.begin(Duration::ZERO);
        let (beats, skipped) = run(&mut pace, 2000 * MS, 20 * MS, 3000 * MS);
        assert_eq!((beats.len(), skipped), (23, 36));
        assert_eq!(beats.iter().map(|beat| beat.dt).sum::<Duration>(), 2950 * MS);
    }

    #[test]
    fn a_sleeper_wakes_on_its_grid() {
        let mut pace = Pace::new(100 * MS, 30 * MS);
        pace.resume(1045 * MS);
        assert_eq!(pace.due, 1130 * MS);
        assert_eq!(pace.begin(1130 * MS).1, 0);
    }
}
