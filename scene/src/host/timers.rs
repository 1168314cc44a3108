//! Timers in the order that they are due.
//!
//! A tick finds its caches cold, so each level of a large tree costs it a miss. The timers that are due soon
//! therefore have a tree of their own, and a tick that sets or fires only those never touches the rest.

use crate::Ticket;
use std::collections::BTreeMap;
use std::time::Duration;

/// A timer that is due within this is near. So may be one that is due within twice this.
const NEAR: Duration = Duration::from_secs(5);

/// When a timer is due, and its place among those due at once.
pub(super) type Slot = (Duration, u64);

#[derive(Default)]
pub(super) struct Timers {
    /// Those due before `horizon`.
    near: BTreeMap<Slot, Ticket>,
    far: BTreeMap<Slot, Ticket>,
    horizon: Duration,
    /// When the first of `far` is due.
    far_due: Option<Duration>,
}

impl Timers {
    pub(super) fn insert(&mut self, slot: Slot, ticket: Ticket) {
        if slot.0 < self.horizon {
            self.near.insert(slot, ticket);
        } else {
            self.far.insert(slot, ticket);
            self.far_due = Some(self.far_due.map_or(slot.0, |due| due.min(slot.0)));
        }
    }

    pub(super) fn remove(&mut self, slot: Slot) -> Option<Ticket> {
        if slot.0 < self.horizon {
            return self.near.remove(&slot);
        }
        let ticket = self.far.remove(&slot);
        if self.far_due == Some(slot.0) {
            self.far_due = first_due(&self.far);
        }
        ticket
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        first_due(&self.near).or(self.far_due)
    }

    /// The timers that are due, in order.
    pub(super) fn due(&mut self, now: Duration) -> Vec<Ticket> {
        if self.horizon <= now.saturating_add(NEAR) {
            self.horizon = now.saturating_add(2 * NEAR);
            while self.far_due.is_some_and(|due| due < self.horizon) {
                self.near.extend(self.far.pop_first());
                self.far_due = first_due(&self.far);
            }
        }
        self.near.iter().take_while(|(slot, _)| slot.0 <= now).map(|(_, &ticket)| ticket).collect()
    }
}

fn first_due(timers: &BTreeMap<Slot, Ticket>) -> Option<Duration> {
    timers.first_key_value().map(|(slot, _)| slot.0)
}
