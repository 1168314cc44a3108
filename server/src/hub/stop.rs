//! Stops the shard in stages, so that what its maps have sent to each other is delivered first.
//!
//! No timer or heartbeat runs meanwhile. A stage ends once no map has anything left to do, or else after its share of
//! `shard.shutdown_timeout`, so that a map which is stuck, or two that answer each other for ever, cost no saves.

use super::maps::{MapKey, MapSlot};
use super::{Hub, journal};
use crate::link::Net;
use crate::{Reason, Result};
use std::time::Duration;

/// A stage has at most this part of `shard.shutdown_timeout`.
const SHARES: u32 = 8;

#[derive(Clone, Copy)]
pub(super) enum StopStage {
    /// The last input is handled, and all that follows from it.
    Settling,
    /// The sessions end. The scenes stay, for what the leave hooks tell them.
    Leaving,
}

impl<N: Net> Hub<N> {
    /// Refuses the logins, reads the last input, and begins to close every map.
    pub(crate) fn stop(&mut self) {
        if std::mem::replace(&mut self.stopping, true) {
            return;
        }
        self.links.stop();
        for id in self.logins.connections() {
            self.abandon_login(id, &Reason::Shutdown);
        }
        self.linda.connections().into_iter().for_each(|id| self.end_linda_client(id, Reason::Shutdown));
        self.maps.open_max = 0;
        let mut polled = Default::default();
        for key in self.map_keys() {
            self.read_input(key, &mut polled);
            self.maps.wind_down(key, self.links.now);
        }
        self.begin_stage(StopStage::Settling);
        self.advance_stop();
    }

    pub(super) fn advance_stop(&mut self) {
        while let Some((stage, _)) = self.stop_stage.filter(|&(_, until)| until <= self.now() || self.maps.are_idle()) {
            self.stop_stage = None;
            for key in self.map_keys() {
                let slot = &mut self.maps.slots[key];
                slot.lingers &= matches!(stage, StopStage::Settling);
                if !slot.lingers || slot.stats.players + slot.landing > 0 {
                    self.maps.close(key, Reason::Shutdown, self.links.now);
                }
            }
            if let StopStage::Settling = stage {
                self.begin_stage(StopStage::Leaving);
            }
        }
    }

    pub(super) fn stage_deadline(&self) -> Option<Duration> {
        self.stop_stage.map(|(_, until)| until)
    }

    fn begin_stage(&mut self, stage: StopStage) {
        self.stop_stage = Some((stage, self.now() + self.settings.shard.shutdown_timeout / SHARES));
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping
    }

    pub(crate) fn has_stopped(&self) -> bool {
        let is_done = || self.maps.slots.is_empty() && self.jobs.unfinished() == 0 && self.journal.is_settled();
        self.stopping
            && self.links.len() == 0
            && (is_done() || self.tenure.as_ref().is_some_and(|it| it.lost.is_some()))
    }

    /// Ends a stop. Fails, naming what is left, unless every map has closed, every job has run and all is saved.
    pub(crate) fn finish(&mut self) -> Result {
        self.close_sessions();
        if let Some(lost) = self.tenure.as_mut().and_then(|tenure| tenure.lost.take()) {
            return Err(lost.into());
        }
        let describe = |slot: &MapSlot| match slot.tick {
            None => format!("map {} (hook: {})", slot.id, slot.probe.get().name()),
            Some(_) => format!("map {}", slot.id),
        };
        let jobs = Some(self.jobs.unfinished()).filter(|&jobs| jobs > 0).map(|jobs| format!("{jobs} job(s)"));
        let left = self.maps.slots.values().map(describe).chain(jobs).collect::<Vec<_>>().join(", ");
        if !left.is_empty() {
            let unfinished = format!("`shard.shutdown_timeout` passed before these had finished: {left}");
            let unsaved = self.journal.finish().err().map_or_default(|error| format!("; {error}"));
            anyhow::bail!("{unfinished}{}{unsaved}", self.describe_unsaved_players());
        }
        self.journal.finish()?;
        let failed = self.jobs.failed_while_stopping;
        anyhow::ensure!(failed == 0, "{failed} job(s) failed while the shard was stopping, and may have been saves");
        Ok(())
    }

    /// The stored characters that a stuck map still holds.
    fn describe_unsaved_players(&self) -> String {
        let names: Vec<_> =
            self.sessions.character_names().take(journal::NAMED_MAX).map(|it| format!("{it:?}")).collect();
        if names.is_empty() {
            String::new()
        } else {
            format!("; the latest changes to these are lost: {}", names.join(", "))
        }
    }

    fn map_keys(&self) -> Vec<MapKey> {
        self.maps.slots.keys().collect()
    }
}
