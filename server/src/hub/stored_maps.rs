//! Keeps a map whose scene is stored from running until its save has been loaded.
//!
//! An instance can be opened again while it is still closing, so the maps of one save take turns.

use super::maps::{MapKey, Maps, Tick};
use mapbound_scene::host::{Record, RecordId, Snapshot};
use rustc_hash::FxHashMap;
use std::any::TypeId;
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

#[derive(Default)]
pub(super) struct StoredMaps {
    /// Each map's save, and its tick until that is loaded.
    maps: FxHashMap<MapKey, (RecordId, TypeId, Option<Box<Tick>>)>,
    /// The maps of each save. It belongs to the first.
    turns: HashMap<RecordId, VecDeque<MapKey>>,
    to_load: Vec<(MapKey, RecordId)>,
}

impl Maps {
    /// Sets aside a map that has just been opened.
    pub(super) fn await_save(&mut self, key: MapKey, kind: TypeId) {
        let slot = &mut self.slots[key];
        let blueprint = &self.plans[slot.plan].name;
        let id = RecordId::Scene(match &slot.instance {
            Some((instance, _)) => format!("{blueprint}:{instance}").into(),
            None => format!("{blueprint}/{}", slot.id).into(),
        });
        let turns = self.stored.turns.entry(id.clone()).or_default();
        self.stored.to_load.extend(turns.is_empty().then(|| (key, id.clone())));
        turns.push_back(key);
        self.stored.maps.insert(key, (id, kind, slot.tick.take()));
    }

    /// Whether `key` cannot run until `other` has closed.
    pub(super) fn waits_for(&self, key: MapKey, other: MapKey) -> bool {
        key != other && self.save_of(key).is_some_and(|id| Some(id) == self.save_of(other))
    }

    pub(super) fn poll_loads(&mut self) -> Vec<(MapKey, RecordId)> {
        std::mem::take(&mut self.stored.to_load)
    }

    pub(super) fn handle_load(&mut self, key: MapKey, found: Option<(i64, Snapshot)>, now: Duration) {
        let (id, kind, tick) = self.stored.maps.get_mut(&key).expect("a map does not close before it has run");
        let (mut tick, (fence, save)) = (tick.take().expect("a save is loaded once"), found.unzip());
        tick.map.load(Record { id: id.clone(), fence: fence.unwrap_or(0), kind: *kind }, save);
        self.slots[key].tick = Some(tick);
        self.slots[key].timing.pace.resume(now);
        self.reschedule(key, now);
    }

    /// The save that a map has or waits for.
    pub(super) fn save_of(&self, key: MapKey) -> Option<&RecordId> {
        self.stored.maps.get(&key).map(|it| &it.0)
    }

    pub(super) fn uses_save(&self, id: &RecordId) -> bool {
        self.stored.turns.contains_key(id)
    }

    /// Takes a map that will never get its save.
    pub(super) fn give_up_save(&mut self, key: MapKey) -> Box<Tick> {
        self.stored.maps.get_mut(&key).and_then(|it| it.2.take()).expect("it waits for its save")
    }

    /// Passes on the save of a map that has closed.
    pub(super) fn release_save(&mut self, key: MapKey) {
        let Some((id, ..)) = self.stored.maps.remove(&key) else { return };
        let turns = self.stored.turns.get_mut(&id).expect("a stored map has its turn");
        turns.pop_front();
        match turns.front() {
            Some(&next) => self.stored.to_load.push((next, id)),
            None => _ = self.stored.turns.remove(&id),
        }
    }
}
