//! One bot's walk: the steps it has lately sent, and the tick in which the server took each.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use mapbound::client::bot::Stamp;

pub(super) type Point = [f32; 2];

/// How many steps are remembered.
const KEPT: u32 = 128;
/// How far a view may be from the truth, on each axis.
const PRECISION: f32 = 1.0 / 16.0;
/// The most that a bot turns in a step, in radians.
const TURN_MAX: f32 = 0.2;

pub(super) fn is_same(a: Point, b: Point) -> bool {
    (a[0] - b[0]).abs() <= PRECISION && (a[1] - b[1]).abs() <= PRECISION
}

#[derive(Clone, Copy)]
struct Step {
    to: Point,
    due: Stamp,
    /// Has a meaning once the step is handled.
    tick: u32,
}

/// Step 0 is where the bot appears, and each later one has the number of its MOVE.
pub(super) struct Trail {
    steps: [Step; KEPT as usize],
    heading: f32,
    sent: u32,
    handled: u32,
    /// The tick of the first MOVE handled, and the number of ticks that have handled any.
    first_tick: u32,
    ticks_moved: u32,
}

impl Trail {
    /// Starts anywhere in a square that reaches from 0 to `side`.
    pub(super) fn new(side: f32, rng: &mut Rng) -> Self {
        let start = Step { to: [rng.f32() * side, rng.f32() * side], due: Stamp::default(), tick: 0 };
        let (steps, heading) = ([start; KEPT as usize], rng.f32() * TAU);
        Self { steps, heading, sent: 0, handled: 0, first_tick: 0, ticks_moved: 0 }
    }

    /// Takes a step of one unit, and gives its number. It bounces off the edges, which keeps the crowd even.
    pub(super) fn walk(&mut self, side: f32, rng: &mut Rng, due: Stamp) -> u32 {
        let [x, y] = self.end();
        self.heading += (2.0 * rng.f32() - 1.0) * TURN_MAX;
        let (mut dy, mut dx) = self.heading.sin_cos();
        if !(0.0..=side).contains(&(x + dx)) {
            (dx, self.heading) = (-dx, PI - self.heading);
        }
        if !(0.0..=side).contains(&(y + dy)) {
            (dy, self.heading) = (-dy, -self.heading);
        }
        self.sent += 1;
        self.steps[(self.sent % KEPT) as usize] = Step { to: [x + dx, y + dy], due, tick: 0 };
        self.sent
    }

    /// Where the last step sent leads.
    pub(super) fn end(&self) -> Point {
        self.step(self.sent).to
    }

    /// Notes that the steps up to `number` were handled by `tick`. Tells whether that one leads to `at`.
    pub(super) fn handle_echo(&mut self, number: u32, tick: u32, at: Point) -> bool {
        if !(self.handled.max(self.oldest())..=self.sent).contains(&number) {
            return false;
        }
        if number > self.handled {
            self.first_tick = if self.handled == 0 { tick } else { self.first_tick };
            self.ticks_moved += 1;
            for step in self.oldest().max(self.handled + 1)..=number {
                self.steps[(step % KEPT) as usize].tick = tick;
            }
            self.handled = number;
        }
        is_same(self.step(number).to, at)
    }

    pub(super) fn has_moved(&self) -> bool {
        self.handled > 0
    }

    pub(super) fn is_handled(&self) -> bool {
        self.handled == self.sent
    }

    /// Where the server had the bot at the end of a tick that is over, if that is known.
    pub(super) fn at_tick(&self, tick: u32) -> Option<Point> {
        if !self.is_handled() && self.step(self.handled).tick < tick {
            return None;
        }
        let mut steps = (self.oldest()..=self.handled).rev().map(|number| self.step(number));
        steps.find(|step| step.tick <= tick).map(|step| step.to)
    }

    /// Whether the server can have had the bot at `at` in `tick`, when its own view may have missed some ticks.
    pub(super) fn allows(&self, tick: u32, at: Point) -> bool {
        let known = self.oldest()..=self.handled;
        let Some(first) = known.rev().find(|&number| self.step(number).tick <= tick) else { return true };
        // Unless the bot heard of this very tick, it was anywhere up to where it next saw itself.
        let last = match self.step(first + 1).tick {
            _ if self.step(first).tick == tick => first,
            _ if first == self.handled => self.sent,
            next => (first + 1..=self.handled).rfind(|&number| self.step(number).tick == next).unwrap_or(first),
        };
        (first..=last).any(|number| is_same(self.step(number).to, at))
    }

    /// The number of the latest step that leads to `at`.
    pub(super) fn find(&self, at: Point) -> Option<u32> {
        (self.oldest()..=self.sent).rfind(|&number| is_same(self.step(number).to, at))
    }

    /// When the steps after `seen`, up to `last`, were due.
    pub(super) fn dues(&self, seen: u32, last: u32) -> impl Iterator<Item = Stamp> {
        (self.oldest().max(seen + 1)..=last).map(|number| self.step(number).due)
    }

    /// In how many ticks the bot moved, and in how many it could have.
    pub(super) fn pace(&self) -> (u32, u32) {
        let ticks = self.step(self.handled).tick.saturating_sub(self.first_tick).saturating_add(1);
        (self.ticks_moved, ticks.min(self.handled))
    }

    fn oldest(&self) -> u32 {
        self.sent.saturating_sub(KEPT - 1)
    }

    fn step(&self, number: u32) -> &Step {
        &self.steps[(number % KEPT) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_tick_allows_only_the_steps_between_those_heard_of() {
        let mut rng = Rng::with_seed(1);
        let mut trail = Trail::new(1000.0, &mut rng);
        (0..7).for_each(|_| _ = trail.walk(1000.0, &mut rng, Stamp::default()));
        for (number, tick) in [(2, 10), (4, 13), (5, 14)] {
            assert!(trail.handle_echo(number, tick, trail.step(number).to));
        }
        for (tick, steps) in [(9, 0..=2), (10, 2..=2), (11, 2..=4), (13, 4..=4), (14, 5..=5), (15, 5..=7)] {
            assert!((0..=7).filter(|&number| trail.allows(tick, trail.step(number).to)).eq(steps), "{tick}");
        }
    }

    #[test]
    fn every_step_is_one_unit_long_and_stays_in_the_square() {
        let (side, mut rng) = (17.0, Rng::with_seed(1));
        let mut trail = Trail::new(side, &mut rng);
        for _ in 0..10_000 {
            let from = trail.end();
            trail.walk(side, &mut rng, Stamp::default());
            let to = trail.end();
            assert!(((to[0] - from[0]).hypot(to[1] - from[1]) - 1.0).abs() < 1e-4, "{from:?} to {to:?}");
            assert!(to.iter().all(|axis| (0.0..=side).contains(axis)), "{to:?}");
        }
    }
}
