//! Compares whole views, by brute force, with where every bot was in the same tick.
//!
//! A view waits until every bot's own view has told of its tick. Past [`TICKS_MAX`] the oldest are given up.
//!
//! Where moves may be lost, a view during play is only held to what it does show: each position must be right for the
//! tick that it carries.

use std::collections::BTreeMap;
use std::fmt::Arguments;

use mapbound::client::Mirror;
use mapbound::protocol::view::Entity;

use super::trail::{Point, Trail, is_same};
use super::{POSITIONS, PRIORITY, RANGE, UPDATES, VIEW_RADIUS};

/// How far back views are judged. The trails reach further.
const TICKS_MAX: u32 = 50;
const NEAR: f32 = VIEW_RADIUS / 4.0;
const FAR: f32 = VIEW_RADIUS / 2.0;
const BEYOND: f32 = VIEW_RADIUS * 1.5;

/// Takes a check's name, and why it failed.
pub(super) type Fail<'a> = &'a mut dyn FnMut(&'static str, Arguments<'_>);

/// What a view holds of one entity.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    pub(super) id: u32,
    pub(super) tick: u32,
    pub(super) at: Point,
}

impl Sighting {
    pub(super) fn of(entity: &Entity) -> Self {
        let [x, y, _] = entity.position();
        Self { id: entity.id(), tick: entity.tick(), at: [x, y] }
    }
}

/// The run's bots, as the server knows them.
pub(super) struct Walkers {
    pub(super) trails: Vec<Trail>,
    /// The bot that each entity is. Any other is a stranger.
    pub(super) by_id: BTreeMap<u32, usize>,
}

/// Where every bot was at the end of one tick.
pub(super) struct Truth<'a> {
    trails: &'a [Trail],
    tick: u32,
    /// Each entity's id, bot and position, in the order of the ids.
    places: Vec<(u32, usize, Point)>,
}

impl Walkers {
    /// `None` while a bot's own view has yet to tell of `tick`.
    pub(super) fn at_tick(&self, tick: u32) -> Option<Truth<'_>> {
        let places = self.by_id.iter().map(|(&id, &bot)| Some((id, bot, self.trails[bot].at_tick(tick)?)));
        Some(Truth { trails: &self.trails, tick, places: places.collect::<Option<_>>()? })
    }

    fn judge_sightings(&self, viewer: usize, view: &[Sighting], fail: Fail<'_>) {
        for &Sighting { id, tick, at } in view {
            if let Some(bot) = self.by_id.get(&id).filter(|&&bot| !self.trails[bot].allows(tick, at)) {
                fail(POSITIONS, format_args!("bot {viewer} sees bot {bot} at {at:?}, where it was not in tick {tick}"));
            }
        }
    }

    /// Where each was last sent.
    pub(super) fn at_rest(&self) -> Truth<'_> {
        let places = self.by_id.iter().map(|(&id, &bot)| (id, bot, self.trails[bot].end())).collect();
        Truth { trails: &self.trails, tick: u32::MAX, places }
    }
}

/// How many sightings of near and of far bots there were, and how many of them were up to date.
#[derive(Default)]
pub(super) struct Freshness {
    seen: [u64; 2],
    current: [u64; 2],
}

impl Freshness {
    /// Fewer sightings than this say too little.
    const SEEN_MIN: u64 = 500;

    fn note(&mut self, squared: f32, is_current: bool) {
        if !(NEAR * NEAR..=FAR * FAR).contains(&squared) {
            let band = usize::from(squared > FAR * FAR);
            self.seen[band] += 1;
            self.current[band] += u64::from(is_current);
        }
    }

    /// The percentages of near and of far sightings that were up to date.
    pub(super) fn percentages(&self) -> Option<[u64; 2]> {
        let is_enough = self.seen.iter().all(|&seen| seen >= Self::SEEN_MIN);
        is_enough.then(|| [0, 1].map(|band| (100 * self.current[band]).div_ceil(self.seen[band])))
    }

    pub(super) fn judge(&self, fail: Fail<'_>) {
        if let Some([near, far]) = self.percentages().filter(|&[near, far]| far < 60 && 5 * near < 6 * far.max(1)) {
            fail(PRIORITY, format_args!("{near}% of near bots were up to date, and {far}% of far ones"));
        }
    }
}

impl Truth<'_> {
    /// Judges a whole view as it is now.
    pub(super) fn judge_mirror(&self, viewer: usize, mirror: &Mirror, fail: Fail<'_>) {
        self.judge(viewer, mirror.entities().iter().map(Sighting::of), None, fail);
    }

    /// With `limited`, the view may lag, and how much it does is noted there.
    fn judge(
        &self,
        viewer: usize,
        view: impl Iterator<Item = Sighting>,
        mut limited: Option<&mut Freshness>,
        fail: Fail<'_>,
    ) {
        let Some(&(.., center)) = self.places.iter().find(|place| place.1 == viewer) else { return };
        let mut view = view.peekable();
        for &(id, bot, at) in &self.places {
            while view.next_if(|seen| seen.id < id).is_some() {}
            let squared = (at[0] - center[0]).powi(2) + (at[1] - center[1]).powi(2);
            let Some(seen) = view.next_if(|seen| seen.id == id) else {
                if squared <= VIEW_RADIUS * VIEW_RADIUS && limited.is_none() {
                    fail(RANGE, format_args!("bot {viewer} does not see bot {bot}, {:.1} units away", squared.sqrt()));
                }
                continue;
            };
            if squared > BEYOND * BEYOND {
                fail(RANGE, format_args!("bot {viewer} sees bot {bot}, {:.1} units away", squared.sqrt()));
            }
            let is_current = is_same(seen.at, at);
            if let Some(freshness) = limited.as_mut().filter(|_| bot != viewer) {
                freshness.note(squared, is_current);
            }
            if !is_current && let Some(check) = self.broken_by(seen, bot, limited.is_some()) {
                fail(check, format_args!("bot {viewer} sees bot {bot} at {:?}, when it is at {at:?}", seen.at));
            }
        }
    }

    /// The check that fails, if any, when `bot` is seen where it is not.
    fn broken_by(&self, seen: Sighting, bot: usize, may_lag: bool) -> Option<&'static str> {
        if may_lag && self.tick.saturating_sub(seen.tick) > TICKS_MAX {
            None
        } else if self.trails[bot].find(seen.at).is_none() {
            Some(POSITIONS)
        } else {
            (!may_lag).then_some(UPDATES)
        }
    }
}

/// The sampled views.
#[derive(Default)]
pub(super) struct Audit {
    /// By tick, each with its viewer.
    waiting: BTreeMap<u32, Vec<(usize, Vec<Sighting>)>>,
    /// Whether moves may be lost, and may overtake the other changes.
    pub(super) is_lossy: bool,
    /// `Some` under a rate limit.
    pub(super) limited: Option<Freshness>,
    pub(super) judged: u64,
    pub(super) given_up: u64,
}

impl Audit {
    pub(super) fn new(is_limited: bool, is_lossy: bool) -> Self {
        Self { is_lossy, limited: is_limited.then(Freshness::default), ..Self::default() }
    }

    /// Keeps a view that has had all that it will get of `tick`.
    pub(super) fn keep(&mut self, viewer: usize, tick: u32, mirror: &Mirror) {
        self.waiting.entry(tick).or_default().push((viewer, mirror.entities().iter().map(Sighting::of).collect()));
        if self.waiting.len() > TICKS_MAX as usize {
            self.given_up += self.waiting.pop_first().map_or(0, |(_, views)| views.len() as u64);
        }
    }

    /// Judges the views of the ticks that are known by now.
    pub(super) fn catch_up(&mut self, walkers: &Walkers, fail: Fail<'_>) {
        self.waiting.retain(|&tick, views| {
            let Some(truth) = walkers.at_tick(tick) else { return true };
            for (viewer, view) in views {
                if self.is_lossy {
                    walkers.judge_sightings(*viewer, view, fail);
                } else {
                    truth.judge(*viewer, view.iter().copied(), self.limited.as_mut(), fail);
                }
                self.judged += 1;
            }
            false
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_budget_must_favour_near_bots() {
        for (current, holds) in [([1000, 1000], true), ([700, 300], true), ([400, 400], false), ([0, 0], false)] {
            let mut held = true;
            Freshness { seen: [1000; 2], current }.judge(&mut |_, _| held = false);
            assert_eq!(held, holds, "{current:?}");
        }
    }
}
