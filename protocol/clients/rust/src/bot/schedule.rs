//! Gives each bot a turn once a period, evenly spread. Times follow from the turn's number alone, so they never drift.

use std::time::{Duration, Instant};

pub(super) struct Schedule {
    start: Instant,
    period: Duration,
    players: u128,
    next: u128,
    /// No turn is this long after the start, or longer.
    length: Duration,
}

impl Schedule {
    pub(super) fn new(start: Instant, period: Duration, players: usize, length: Duration) -> Self {
        Self { start, period, players: players as u128, next: 0, length }
    }

    /// When the next turn is due; `None` after the last.
    pub(super) fn due(&self) -> Option<Instant> {
        let offset = self.next * self.period.as_nanos() / self.players;
        (offset < self.length.as_nanos()).then(|| self.start.checked_add(Duration::from_nanos_u128(offset)))?
    }

    /// Takes the next turn if it is due by `now`: whose it is, and when it was due.
    pub(super) fn poll_turn(&mut self, now: Instant) -> Option<(usize, Instant)> {
        let due = self.due().filter(|due| *due <= now)?;
        let index = (self.next % self.players) as usize;
        self.next += 1;
        Some((index, due))
    }

    /// Gives up the turns that are more than `slack` overdue.
    pub(super) fn skip_overdue(&mut self, now: Instant, slack: Duration) {
        let offset = now.duration_since(self.start).saturating_sub(slack);
        self.next = self.next.max(offset.as_nanos() * self.players / self.period.as_nanos());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn turns_by(schedule: &mut Schedule, ms: u32) -> Vec<(usize, u128)> {
        let start = schedule.start;
        let turns = std::iter::from_fn(|| schedule.poll_turn(start + MS * ms));
        turns.map(|(index, due)| (index, (due - start).as_millis())).collect()
    }

    #[test]
    fn late_turns_keep_their_scheduled_times() {
        let mut schedule = Schedule::new(Instant::now(), MS * 100, 4, MS * 150);
        assert_eq!(turns_by(&mut schedule, 30), [(0, 0), (1, 25)]);
        assert_eq!(turns_by(&mut schedule, 9000), [(2, 50), (3, 75), (0, 100), (1, 125)]);
        assert_eq!(schedule.due(), None);
    }

    #[test]
    fn an_endless_schedule_can_drop_its_backlog() {
        let mut schedule = Schedule::new(Instant::now(), MS * 100, 2, Duration::MAX);
        schedule.skip_overdue(schedule.start + MS * 9000, MS * 50);
        assert_eq!(turns_by(&mut schedule, 9000), [(1, 8950), (0, 9000)]);
    }
}
