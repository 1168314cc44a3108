//! The reactor's half of a tick: read a map's sockets just before it, and write them just after.
//!
//! Doing both within moments finds the kernel's state for each socket still in cache.

use super::Hub;
use super::maps::{Activity, MapKey, MapSlot, Tick};
use crate::Reason;
use crate::link::{Net, Phase};
use mapbound_scene::host::Ended;
use std::time::Duration;

/// How long a tick may run before the log names it, and how often that is checked.
const STUCK_AFTER: Duration = Duration::from_secs(1);

impl<N: Net> Hub<N> {
    pub(super) fn start_due_ticks(&mut self) {
        let mut polled = [false; Phase::COUNT];
        while let Some(mut tick) = self.maps.poll_due(self.links.now) {
            let slot = &self.maps.slots[tick.key];
            if slot.stats.players > 0 && !std::mem::replace(&mut polled[usize::from(slot.phase.0)], true) {
                self.links.poll_phase(slot.phase, |player| self.sessions.mark_readable(player, &mut self.maps));
            }
            self.read_players(tick.key);
            let slot = &mut self.maps.slots[tick.key];
            std::mem::swap(&mut slot.pending, &mut tick.input);
            slot.rivals.swap(0, 1);
            let skipped;
            (tick.input.beat, skipped) = slot.pace.begin(self.links.now);
            slot.stats.skipped += skipped;
            if skipped > 0
                && let Some(suppressed) = slot.skips_logged.admit(self.links.now)
            {
                tracing::warn!(map = slot.id.0, skipped, suppressed, "a map fell behind and skipped ticks");
            }
            self.ticks.push_back(tick);
        }
    }

    fn read_players(&mut self, key: MapKey) {
        // Reading lists a player again when some of its input is over budget.
        let listed = self.maps.slots[key].readers.len();
        for index in 0..listed {
            self.read_session(self.maps.slots[key].readers[index], key);
        }
        self.maps.slots[key].readers.drain(..listed);
    }

    pub(super) fn finish_tick(&mut self, mut tick: Box<Tick>) {
        let (key, now) = (tick.key, self.now());
        self.maps.in_flight -= 1;
        self.record(&tick);
        let output = tick.map.output();
        for parcel in output.mail.parcels() {
            if let Some(session) = self.sessions.get(parcel.to()) {
                self.links.send_parcel(session.connection, parcel);
            }
        }
        output.ended.iter().for_each(|ended| self.finish_session(ended));
        self.links.stats.hook_errors += output.errors;
        self.links.stats.hook_panics += output.panics;
        let mut rivals = std::mem::take(&mut self.maps.slots[key].rivals[1]);
        if output.closed {
            rivals.append(&mut self.maps.slots[key].rivals[0]);
            self.free_map(tick);
        } else {
            self.maps.put_back(tick, now);
        }
        rivals.into_iter().for_each(|id| self.contend(id, false));
    }

    fn record(&mut self, tick: &Tick) {
        let MapSlot { id, plan, stats, pace, overruns_logged, .. } = &mut self.maps.slots[tick.key];
        stats.ticks += 1;
        stats.busy += tick.took;
        stats.thread = tick.thread;
        if tick.took > pace.period {
            stats.overruns += 1;
            if let Some(suppressed) = overruns_logged.admit(self.links.now) {
                let (blueprint, took, period) = (&self.maps.plans[*plan].name, tick.took, pace.period);
                tracing::warn!(map = id.0, blueprint, ?took, ?period, suppressed, "a tick took longer than its period");
            }
        }
    }

    /// Has a map run its last tick as soon as it can, ending its sessions for `reason`.
    pub(super) fn close_map(&mut self, key: MapKey, reason: Reason) {
        let slot = &mut self.maps.slots[key];
        slot.closing = true;
        slot.pending.close.get_or_insert(reason);
        self.maps.start_at(key, self.links.now);
    }

    fn free_map(&mut self, tick: Box<Tick>) {
        // A map that gave up by itself leaves behind the players who were on their way in.
        let pending = std::mem::take(&mut self.maps.slots[tick.key].pending);
        for arrival in &pending.arrivals {
            let connection = self.sessions.get(arrival.id).expect("an arrival has a session").connection;
            self.links.close(connection, &Reason::MapClosed);
            self.finish_session(&Ended { id: arrival.id, reason: Reason::MapClosed, farewell: Vec::new() });
        }
        self.maps.remove(tick.key);
        self.discard((tick, pending));
    }

    /// Names the maps that are stuck in a tick.
    pub(super) fn watch_ticks(&mut self) {
        let now = self.now();
        if now < self.next_watch {
            return;
        }
        self.next_watch = now + STUCK_AFTER;
        if self.maps.in_flight == 0 {
            return;
        }
        let stuck = self.maps.slots.values().filter_map(|slot| match slot.activity {
            Activity::Ticking(since) if now - since >= STUCK_AFTER => Some((slot, now - since)),
            _ => None,
        });
        // Maps that wait for a thread are the victims; there can be thousands.
        for (slot, time) in stuck.filter(|(slot, _)| slot.probe.get() != mapbound_scene::host::Hook::Waiting) {
            let (blueprint, hook) = (&self.maps.plans[slot.plan].name, slot.probe.get().name());
            tracing::error!(map = slot.id.0, blueprint, hook, ?time, "a map is stuck in a hook");
        }
    }
}
