//! The table of open maps: opening them, finding them by number or key, and forgetting them.
//!
//! Each map is one [`Tick`] box. It rests here between turns and is lent to a scene thread for each, so a map can
//! never have two turns in flight, or run on two threads.

use super::figures::{Load, Totals};
use super::pace::Pace;
use super::schedule::Timing;
use super::stored_maps::StoredMaps;
use crate::config::{MapSettings, Settings};
use crate::game::Plan;
use crate::link::{ConnectionId, Phase};
use crate::{Config, ConfigError, Failure, MapId, MapStats, PlayerId, Reason, Result, Rng, TravelError};
use anyhow::{Context as _, ensure};
use mapbound_scene::host::{Input, Journey, LogGate, Map, MapHandle, Opening, Place, Probe, SaveRules};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::{Key, KeyData, SlotMap};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::time::Duration;

const DEFAULT_PERIOD: Duration = Duration::from_millis(100);
const DEFAULT_EMPTY_TIMEOUT: Duration = Duration::from_secs(30);

/// The numbers of instances. They fit the `int` of a Java client.
const INSTANCE_NUMBERS: Range<u32> = 1 << 30..1 << 31;

/// What a map that has not run yet is taken to add to its thread's load, so that a burst of them spreads out.
const NEW_MAP_LOAD: Duration = Duration::from_micros(100);

slotmap::new_key_type! {
    /// One opening of a map. Its number may be used again; this is not.
    pub(super) struct MapKey;
}

impl From<MapHandle> for MapKey {
    fn from(handle: MapHandle) -> Self {
        KeyData::from_ffi(handle.0).into()
    }
}

impl MapKey {
    pub(super) fn handle(self) -> MapHandle {
        MapHandle(self.data().as_ffi())
    }
}

/// A map with the input for its next turn.
pub(crate) struct Tick {
    pub(crate) id: MapId,
    /// The scene thread that it belongs to. A thread that takes it over writes its own number here.
    pub(crate) thread: usize,
    /// How long the last turn took.
    pub(crate) took: Duration,
    pub(crate) map: Box<dyn Map>,
    pub(crate) input: Input,
    pub(super) key: MapKey,
}

impl Tick {
    pub(crate) fn run(&mut self) {
        self.map.run(&mut self.input);
    }
}

pub(super) struct MapSlot {
    pub(super) id: MapId,
    pub(super) plan: usize,
    /// `None` while a scene thread has it, and while it waits for its save.
    pub(super) tick: Option<Box<Tick>>,
    pub(super) timing: Timing,
    pub(super) phase: Phase,
    /// What has reached the map since its last turn began.
    pub(super) pending: Input,
    /// The memory that other maps' letters hold in `pending`.
    pub(super) mailbox_bytes: usize,
    /// The sessions whose sockets are to be read before the next tick.
    pub(super) readers: Vec<PlayerId>,
    /// The sessions that have a rate or a slow link, and some that have left since.
    pub(super) throttled: FxHashSet<PlayerId>,
    /// Logins that wait to see whether a player here has gone: for the next tick, and for the one in flight.
    pub(super) rivals: [Vec<ConnectionId>; 2],
    players_max: usize,
    /// Seats kept for travellers.
    pub(super) reserved: usize,
    /// Parties whose origin is running their leave hooks now. Nothing can turn those back.
    pub(super) landing: usize,
    /// It takes no more players.
    pub(super) closing: bool,
    /// The shard is stopping, and its scene stays for what other maps may still send to it.
    pub(super) lingers: bool,
    /// For an instance: its key, and how long it may stand empty.
    pub(super) instance: Option<(String, Duration)>,
    pub(super) probe: Probe,
    pub(super) stats: MapStats,
    pub(super) load: Load,
    pub(super) overruns_logged: LogGate,
    pub(super) skips_logged: LogGate,
}

impl MapSlot {
    pub(super) fn has_room_for(&self, players: usize) -> Result<(), TravelError> {
        match self.stats.players + self.reserved + players {
            _ if self.closing => Err(TravelError::Closing),
            total if total > self.players_max => Err(TravelError::Full),
            _ => Ok(()),
        }
    }
}

pub(super) struct Maps {
    pub(super) slots: SlotMap<MapKey, MapSlot>,
    pub(super) plans: Vec<Plan>,
    /// How many are with the scene threads.
    pub(super) in_flight: usize,
    /// When each resting map's next turn starts.
    pub(super) schedule: BTreeSet<(Duration, MapKey)>,
    /// The time that each scene thread has spent in turns lately.
    pub(super) loads: Vec<Duration>,
    pub(super) totals: Totals,
    pub(super) flush_interval: Duration,
    /// The most that may be open. A stopping shard opens none.
    pub(super) open_max: usize,
    pub(super) stored: StoredMaps,
    /// A map that is not an instance has opened or closed.
    pub(super) numbers_changed: bool,
    saving: Option<SaveRules>,
    by_id: FxHashMap<MapId, MapKey>,
    by_key: HashMap<(usize, String), MapKey>,
    by_name: BTreeMap<String, usize>,
    next_instance: u32,
    overrides: BTreeMap<String, MapSettings>,
    per_phase: [usize; Phase::COUNT],
    pub(super) rng: Rng,
}

impl Maps {
    /// Opens the maps that the game starts with.
    pub(super) fn new(plans: Vec<Plan>, config: &Config, seed: u64, has_store: bool) -> Result<Self> {
        let (interval, bytes_max) = (config.settings.store.save_interval, config.settings.store.save_bytes_max);
        let mut maps = Self {
            slots: SlotMap::default(),
            totals: Totals::new(&plans, config.settings.shard.scene_threads),
            plans,
            in_flight: 0,
            schedule: BTreeSet::new(),
            loads: vec![Duration::ZERO; config.settings.shard.scene_threads],
            flush_interval: config.settings.net.flush_interval,
            open_max: config.settings.limits.maps_max,
            stored: StoredMaps::default(),
            numbers_changed: true,
            saving: has_store.then_some(SaveRules { interval, bytes_max }),
            by_id: FxHashMap::default(),
            by_key: HashMap::new(),
            by_name: BTreeMap::new(),
            next_instance: INSTANCE_NUMBERS.start,
            overrides: config.settings.maps.clone(),
            per_phase: [0; Phase::COUNT],
            rng: Rng::with_seed(seed),
        };
        for plan in 0..maps.plans.len() {
            let Plan { name, settings, .. } = &maps.plans[plan];
            let too_fast = settings.tick.is_some_and(|period| period < Duration::from_millis(1));
            ensure!(!too_fast, "blueprint {name:?} has a tick of under 1 ms");
            let name = name.clone();
            for id in std::mem::take(&mut maps.plans[plan].maps) {
                let pinned = maps.settings(plan, Some(id)).shard.zip(config.settings.cluster.shard.as_ref());
                if pinned.is_none_or(|(shard, own)| shard == *own) {
                    maps.open_at_start(plan, id).with_context(|| format!("cannot open map {id} ({name})"))?;
                }
            }
            ensure!(maps.by_name.insert(name.clone(), plan).is_none(), "the game has two blueprints named {name:?}");
        }
        maps.check_used(config)?;
        Ok(maps)
    }

    pub(super) fn check_used(&self, config: &Config) -> Result<(), ConfigError> {
        config.check_used(|name| {
            self.by_name.contains_key(name) || name.parse().is_ok_and(|id| MapId(id).to_string() == name)
        })
    }

    /// A map that has more players than it now may keeps them.
    pub(super) fn reload(&mut self, settings: &Settings, stopping: bool, now: Duration) {
        self.open_max = if stopping { 0 } else { settings.limits.maps_max };
        if std::mem::replace(&mut self.overrides, settings.maps.clone()) == settings.maps {
            return;
        }
        for key in self.slots.keys().collect::<Vec<_>>() {
            let (settings, slot) =
                (self.settings(self.slots[key].plan, Some(self.slots[key].id)), &mut self.slots[key]);
            slot.timing.pace.set_period(settings.tick.unwrap_or(DEFAULT_PERIOD));
            slot.players_max = settings.players_max.unwrap_or(usize::MAX);
            slot.instance.iter_mut().for_each(|it| it.1 = settings.empty_timeout.unwrap_or(DEFAULT_EMPTY_TIMEOUT));
            self.reschedule(key, now);
        }
    }

    fn open_at_start(&mut self, plan: usize, id: MapId) -> Result {
        ensure!(self.slots.len() < self.open_max, "`limits.maps_max` is {}", self.open_max);
        Ok(self.open(plan, id, None, Duration::ZERO).map(drop)?)
    }

    /// Makes the scenes of the first maps, once their saves are loaded.
    pub(super) fn prepare(&mut self) -> Result {
        self.slots.values_mut().try_for_each(|MapSlot { id, plan, tick, .. }| {
            let prepared = tick.as_mut().expect("a new map rests").map.prepare();
            prepared.with_context(|| format!("cannot open map {id} ({})", self.plans[*plan].name))
        })
    }

    pub(super) fn open_named(&mut self, blueprint: &str, id: MapId, now: Duration) -> Result<MapKey, Failure> {
        self.open(*self.by_name.get(blueprint).ok_or(Failure::UnknownBlueprint)?, id, None, now)
    }

    /// Opens a map on the least loaded thread, in the phase that has the fewest.
    fn open(&mut self, plan: usize, id: MapId, key: Option<&str>, now: Duration) -> Result<MapKey, Failure> {
        if self.by_id.contains_key(&id) {
            return Err(Failure::MapExists);
        } else if self.slots.len() >= self.open_max {
            return Err(Failure::TooManyMaps);
        }
        let settings = self.settings(plan, Some(id));
        let period = settings.tick.unwrap_or(DEFAULT_PERIOD);
        let phase = (0..Phase::COUNT).min_by_key(|&phase| self.per_phase[phase]).unwrap_or(0);
        // Among equals, a phase's maps take turns, so that they tick side by side.
        let (threads, first) = (self.loads.len(), phase + self.per_phase[phase]);
        let thread = (first..first + threads).map(|n| n % threads).min_by_key(|&n| self.loads[n]).unwrap_or(0);
        self.loads[thread] += NEW_MAP_LOAD;
        self.per_phase[phase] += 1;
        let Plan { factory, exit, sleeps, .. } = &self.plans[plan];
        let (probe, seed) = (Probe::default(), self.rng.u64(..));
        let blueprint = self.totals.blueprints[plan].name.clone();
        let opened = self.slots.insert_with_key(|slot| {
            let (handle, exit, saving) = (slot.handle(), *exit, self.saving);
            let map =
                factory(Opening { id, handle, key: key.map(Into::into), exit, seed, probe: probe.clone(), saving });
            MapSlot {
                id,
                plan,
                tick: Some(Box::new(Tick {
                    id,
                    thread,
                    took: Duration::ZERO,
                    map,
                    input: Input::default(),
                    key: slot,
                })),
                timing: Timing::new(Pace::new(period, period * phase as u32 / Phase::COUNT as u32), *sleeps),
                phase: Phase(phase as u8),
                pending: Input::default(),
                mailbox_bytes: 0,
                readers: Vec::new(),
                throttled: FxHashSet::default(),
                rivals: Default::default(),
                players_max: settings.players_max.unwrap_or(usize::MAX),
                reserved: 0,
                landing: 0,
                closing: false,
                lingers: false,
                instance: key.map(|key| (key.to_owned(), settings.empty_timeout.unwrap_or(DEFAULT_EMPTY_TIMEOUT))),
                probe,
                stats: MapStats { thread, blueprint, instance: key.is_some(), ..MapStats::default() },
                load: Load::default(),
                overruns_logged: LogGate::default(),
                skips_logged: LogGate::default(),
            }
        });
        self.by_id.insert(id, opened);
        self.numbers_changed |= key.is_none();
        self.plans[plan].stored.into_iter().for_each(|kind| self.await_save(opened, kind));
        self.reschedule(opened, now);
        Ok(opened)
    }

    /// The config's for this number, then for this blueprint, then the blueprint's own, then the config's default.
    fn settings(&self, plan: usize, id: Option<MapId>) -> MapSettings {
        let (Plan { name, settings, .. }, set) = (&self.plans[plan], |key: &str| self.overrides.get(key));
        let layers = [id.and_then(|id| set(&id.to_string())), set(name), Some(settings), set("default")];
        layers.into_iter().flatten().fold(MapSettings::default(), |chosen, next| chosen.or(next))
    }

    /// The shard that the config gives a blueprint's instances to.
    pub(super) fn shard_of_instances(&self, blueprint: &str) -> Option<String> {
        self.settings(*self.by_name.get(blueprint)?, None).shard
    }

    /// Frees seats that were kept for travellers, unless the map has closed.
    pub(super) fn unreserve(&mut self, key: MapKey, seats: usize, now: Duration) {
        if let Some(slot) = self.slots.get_mut(key) {
            slot.reserved -= seats;
            self.reschedule(key, now);
        }
    }

    pub(super) fn find(&self, id: MapId) -> Option<MapKey> {
        self.by_id.get(&id).copied()
    }

    /// The map that players get to by asking for `place`. A missing instance is opened.
    pub(super) fn resolve(&mut self, place: Place, now: Duration) -> Result<MapKey, TravelError> {
        let (blueprint, key) = match place {
            Place::Instance(blueprint, key) => (blueprint, key),
            Place::Map(id) => {
                return self.find(id).filter(|&key| self.slots[key].instance.is_none()).ok_or(TravelError::UnknownMap);
            }
        };
        let name = (*self.by_name.get(&blueprint).ok_or(TravelError::UnknownMap)?, key);
        if let Some(&found) = self.by_key.get(&name) {
            return Ok(found);
        }
        let id = self.unused_instance_number();
        let opened = self.open(name.0, id, Some(&name.1), now).map_err(|_| TravelError::TooManyMaps)?;
        self.by_key.insert(name, opened);
        Ok(opened)
    }

    fn unused_instance_number(&mut self) -> MapId {
        let mut numbers = (self.next_instance..INSTANCE_NUMBERS.end).chain(INSTANCE_NUMBERS).map(MapId);
        let id = numbers.find(|id| !self.by_id.contains_key(id)).expect("fewer maps are open than there are numbers");
        self.next_instance = id.0 + 1;
        id
    }

    /// Has a map send its players away and close. From now on, an instance's key leads to a new one.
    pub(super) fn close(&mut self, key: MapKey, reason: Reason, now: Duration) {
        let slot = &mut self.slots[key];
        let first = !std::mem::replace(&mut slot.closing, true);
        if let Some((name, _)) = slot.instance.as_ref().filter(|_| first) {
            self.by_key.remove(&(slot.plan, name.clone()));
        }
        if first || reason == Reason::Shutdown {
            slot.pending.close = Some(reason);
        }
        self.reschedule(key, now);
    }

    pub(super) fn remove(&mut self, key: MapKey) -> MapSlot {
        let slot = self.slots.remove(key).expect("a map closes once");
        self.by_id.remove(&slot.id);
        // The maps of a shard that has stopped are down, not gone.
        self.numbers_changed |= slot.instance.is_none() && self.open_max > 0;
        self.release_save(key);
        self.per_phase[usize::from(slot.phase.0)] -= 1;
        slot
    }

    /// The destination of a journey, if it has seats there and the map is still open.
    pub(super) fn destination(&mut self, journey: &Journey) -> Option<(MapKey, &mut MapSlot)> {
        let key = journey.seats_on?.0.into();
        Some((key, self.slots.get_mut(key)?))
    }
}
