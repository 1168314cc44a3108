//! When each map's next turn starts, and what kind it is.

use super::maps::{MapKey, MapSlot, Maps, Tick};
use super::pace::Pace;
use crate::Reason;
use mapbound_scene::host::{Notice, Turn};
use std::time::Duration;

pub(super) struct Timing {
    pub(super) pace: Pace,
    /// When its turn in flight was handed out.
    pub(super) started: Duration,
    /// When its earliest timer is due.
    pub(super) alarm: Option<Duration>,
    /// When its notices, and output that it has kept back, will have waited for the flush interval.
    errands_at: Option<Duration>,
    /// When an empty instance is freed.
    expires: Option<Duration>,
    /// Its entry in the schedule.
    scheduled: Option<Duration>,
    may_sleep: bool,
    asleep: bool,
}

impl Timing {
    pub(super) fn new(pace: Pace, may_sleep: bool) -> Self {
        let (started, alarm, errands_at, expires, scheduled) = Default::default();
        Self { pace, started, alarm, errands_at, expires, scheduled, may_sleep, asleep: true }
    }

    /// The time by which a map that keeps up will have had a turn that flushes.
    pub(super) fn next_flush(&self) -> Duration {
        self.errands_at.map_or(self.pace.due, |errands_at| errands_at.min(self.pace.due))
    }
}

impl MapSlot {
    /// Brings its timing up to date, and tells when its next turn should start.
    fn next_start(&mut self, now: Duration) -> Option<Duration> {
        let (timing, empty) = (&mut self.timing, self.stats.players == 0);
        let called = !self.pending.notices.is_empty() || !self.rivals[0].is_empty() || self.stats.ticks == 0;
        let asleep = timing.may_sleep && empty && !called;
        if std::mem::replace(&mut timing.asleep, asleep) && !asleep {
            timing.pace.resume(now);
        }
        let tick = if asleep { timing.alarm.map(|alarm| timing.pace.first_from(alarm)) } else { Some(timing.pace.due) };
        let idle_for = self.instance.as_ref().filter(|_| empty && self.reserved == 0 && !self.closing);
        timing.expires = idle_for.map(|(_, timeout)| timing.expires.unwrap_or(now.saturating_add(*timeout)));
        let journeys = &self.pending.journeys;
        let urgent = !journeys.inbound.is_empty() || !journeys.outbound.is_empty() || self.is_closing_now();
        let at_once = urgent.then(|| self.timing.scheduled.map_or(now, |scheduled| scheduled.min(now)));
        [tick, self.timing.errands_at, self.timing.expires, at_once].into_iter().flatten().min()
    }

    /// Whether a turn would bring a closing map nearer to closed.
    fn is_closing_now(&self) -> bool {
        let deserted = self.stats.players == 0 && self.landing == 0 && !self.lingers;
        self.closing && (deserted || self.pending.close.is_some() || !self.pending.notices.is_empty())
    }

    fn choose_turn(&mut self, now: Duration) -> Turn {
        let closing = self.is_closing_now();
        let timing = &mut self.timing;
        if timing.asleep {
            timing.pace.resume(timing.alarm.map_or(now, |alarm| alarm.min(now)));
        }
        let turn = match timing.errands_at {
            _ if timing.pace.due <= now => Turn::Tick,
            errands_at if closing || errands_at.is_some_and(|at| at <= now) => Turn::Errands,
            _ => return Turn::Travel,
        };
        timing.errands_at = None;
        turn
    }
}

impl Maps {
    /// Follows every change to what a map has or waits for.
    pub(super) fn reschedule(&mut self, key: MapKey, now: Duration) {
        let slot = &mut self.slots[key];
        let start = slot.next_start(now).filter(|_| slot.tick.is_some());
        if start != slot.timing.scheduled {
            std::mem::replace(&mut slot.timing.scheduled, start).map(|old| self.schedule.remove(&(old, key)));
            self.schedule.extend(start.map(|start| (start, key)));
        }
    }

    #[inline]
    pub(super) fn notify(&mut self, key: MapKey, notice: Notice, now: Duration) {
        let notices = &mut self.slots[key].pending.notices;
        // Behind the first, only an arrival can change when the map is due.
        let matters = notices.is_empty() || matches!(notice, Notice::Arrive(_));
        notices.push(notice);
        if matters {
            self.flush_soon(key, now);
        }
    }

    /// Makes sure that a map has a turn, and a flush, within the flush interval.
    pub(super) fn flush_soon(&mut self, key: MapKey, now: Duration) {
        self.slots[key].timing.errands_at.get_or_insert(now + self.flush_interval);
        self.reschedule(key, now);
    }

    /// Has a map of a stopping shard admit nobody else, and handle what it has at once.
    pub(super) fn wind_down(&mut self, key: MapKey, now: Duration) {
        let slot = &mut self.slots[key];
        if std::mem::replace(&mut slot.closing, true) {
            return self.close(key, Reason::Shutdown, now);
        }
        slot.lingers = true;
        slot.timing.errands_at = (slot.stats.players > 0).then_some(now).or(slot.timing.errands_at);
        self.reschedule(key, now);
    }

    /// Whether no map is running, and nothing waits for one that could.
    pub(super) fn are_idle(&self) -> bool {
        let has_errands = |MapSlot { pending, timing, .. }: &MapSlot| {
            let travels = !pending.journeys.inbound.is_empty() || !pending.journeys.outbound.is_empty();
            travels || timing.errands_at.is_some() || pending.close.is_some() || !pending.notices.is_empty()
        };
        self.in_flight == 0 && !self.slots.values().any(|slot| slot.tick.is_some() && has_errands(slot))
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.schedule.first().map(|first| first.0)
    }

    /// Takes a map whose turn is due.
    pub(super) fn poll_due(&mut self, now: Duration) -> Option<(Box<Tick>, Turn)> {
        let &(_, key) = self.schedule.first().filter(|first| first.0 <= now)?;
        if self.slots[key].timing.expires.is_some_and(|expires| expires <= now) {
            self.close(key, Reason::MapClosed, now);
        }
        let slot = &mut self.slots[key];
        self.schedule.remove(&(slot.timing.scheduled.take()?, key));
        slot.timing.started = now;
        self.in_flight += 1;
        Some((slot.tick.take().expect("only a resting map is scheduled"), slot.choose_turn(now)))
    }
}
