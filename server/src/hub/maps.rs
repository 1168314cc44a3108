//! The table of open maps, and the order in which their ticks fall due.
//!
//! Each map is one [`Tick`] box. It rests here between ticks and is lent to a scene thread for each, so a map can
//! never have two ticks in flight, or run on two threads.

use super::pace::Pace;
use crate::config::MapSettings;
use crate::game::Plan;
use crate::link::{ConnectionId, Phase};
use crate::{Config, MapId, MapStats, PlayerId, Result, Rng};
use anyhow::{Context as _, bail, ensure};
use mapbound_scene::host::{Input, LogGate, Map, Opening, Probe};
use rustc_hash::FxHashMap;
use slotmap::SlotMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

const DEFAULT_PERIOD: Duration = Duration::from_millis(100);

slotmap::new_key_type! {
    /// One opening of a map. Its number may be used again; this is not.
    pub(super) struct MapKey;
}

/// A map with the input for its next tick.
pub(crate) struct Tick {
    /// The scene thread that it belongs to. A thread that takes it over writes its own number here.
    pub(crate) thread: usize,
    /// How long the last tick took.
    pub(crate) took: Duration,
    pub(super) key: MapKey,
    pub(super) map: Box<dyn Map>,
    pub(super) input: Input,
}

impl Tick {
    pub(crate) fn run(&mut self) {
        self.map.tick(&mut self.input);
    }
}

pub(super) enum Activity {
    /// Its next tick starts at this time.
    Waiting(Box<Tick>, Duration),
    Asleep(Box<Tick>),
    /// A scene thread has had it since this time.
    Ticking(Duration),
}

pub(super) struct MapSlot {
    pub(super) id: MapId,
    pub(super) plan: usize,
    pub(super) activity: Activity,
    pub(super) pace: Pace,
    pub(super) phase: Phase,
    pub(super) players_max: usize,
    /// What has reached the map since its last tick began.
    pub(super) pending: Input,
    /// The sessions whose sockets are to be read before the next tick.
    pub(super) readers: Vec<PlayerId>,
    /// Logins that wait to see whether a player here has gone: for the next tick, and for the one in flight.
    pub(super) rivals: [Vec<ConnectionId>; 2],
    /// It takes no more players.
    pub(super) closing: bool,
    pub(super) probe: Probe,
    pub(super) stats: MapStats,
    pub(super) overruns_logged: LogGate,
    pub(super) skips_logged: LogGate,
}

pub(super) struct Maps {
    pub(super) slots: SlotMap<MapKey, MapSlot>,
    pub(super) plans: Vec<Plan>,
    /// How many are ticking.
    pub(super) in_flight: usize,
    by_id: FxHashMap<MapId, MapKey>,
    /// May also hold times that no longer apply; `Activity::Waiting` has the true one.
    schedule: BinaryHeap<Reverse<(Duration, MapKey)>>,
    overrides: BTreeMap<String, MapSettings>,
    per_phase: [usize; Phase::COUNT],
    threads: usize,
    rng: Rng,
}

impl Maps {
    /// Opens the maps that the game starts with, and makes their scenes.
    pub(super) fn new(plans: Vec<Plan>, config: &Config, seed: u64) -> Result<Self> {
        let mut maps = Self {
            slots: SlotMap::default(),
            plans,
            in_flight: 0,
            by_id: FxHashMap::default(),
            schedule: BinaryHeap::new(),
            overrides: config.settings.maps.clone(),
            per_phase: [0; Phase::COUNT],
            threads: config.settings.shard.scene_threads,
            rng: Rng::with_seed(seed),
        };
        let mut names = BTreeMap::new();
        for plan in 0..maps.plans.len() {
            for id in std::mem::take(&mut maps.plans[plan].maps) {
                maps.open_at_start(plan, id)?;
            }
            let Plan { name, settings, .. } = &maps.plans[plan];
            ensure!(names.insert(name.clone(), plan).is_none(), "the game has two blueprints named {name:?}");
            let too_fast = settings.tick.is_some_and(|period| period < Duration::from_millis(1));
            ensure!(!too_fast, "blueprint {name:?} has a tick of under 1 ms");
        }
        config.check_used(|name| names.contains_key(name) || name.parse::<u32>().is_ok())?;
        Ok(maps)
    }

    fn open_at_start(&mut self, plan: usize, id: MapId) -> Result {
        if self.find(id).is_some() {
            bail!("the game opens map {id} twice");
        }
        let key = self.open(plan, id, Duration::ZERO);
        let Activity::Waiting(tick, _) = &mut self.slots[key].activity else { unreachable!("a new map waits") };
        tick.map.prepare().with_context(|| format!("cannot open map {id} ({})", self.plans[plan].name))
    }

    /// Opens a map in the phase that has the fewest.
    pub(super) fn open(&mut self, plan: usize, id: MapId, now: Duration) -> MapKey {
        let settings = self.settings(plan, id);
        let period = settings.tick.unwrap_or(DEFAULT_PERIOD);
        let phase = (0..Phase::COUNT).min_by_key(|&phase| self.per_phase[phase]).unwrap_or(0);
        // Spreads each phase's maps over the threads, so that they tick side by side.
        let thread = (phase + self.per_phase[phase]) % self.threads;
        self.per_phase[phase] += 1;
        let probe = Probe::default();
        let map = (self.plans[plan].factory)(Opening { id, seed: self.rng.u64(..), probe: probe.clone() });
        let key = self.slots.insert_with_key(|key| MapSlot {
            id,
            plan,
            activity: Activity::Asleep(Box::new(Tick {
                thread,
                took: Duration::ZERO,
                key,
                map,
                input: Input::default(),
            })),
            pace: Pace::new(period, period * phase as u32 / Phase::COUNT as u32),
            phase: Phase(phase as u8),
            players_max: settings.players_max.unwrap_or(usize::MAX),
            pending: Input::default(),
            readers: Vec::new(),
            rivals: Default::default(),
            closing: false,
            probe,
            stats: MapStats { thread, ..MapStats::default() },
            overruns_logged: LogGate::default(),
            skips_logged: LogGate::default(),
        });
        self.by_id.insert(id, key);
        self.wake(key, now);
        key
    }

    /// The config's for this number, then for this blueprint, then the blueprint's own, then the config's default.
    fn settings(&self, plan: usize, id: MapId) -> MapSettings {
        let (Plan { name, settings, .. }, set) = (&self.plans[plan], |key: &str| self.overrides.get(key));
        let layers = [set(&id.to_string()), set(name), Some(settings), set("default")];
        layers.into_iter().flatten().fold(MapSettings::default(), |chosen, next| chosen.or(next))
    }

    pub(super) fn find(&self, id: MapId) -> Option<MapKey> {
        self.by_id.get(&id).copied()
    }

    pub(super) fn remove(&mut self, key: MapKey) -> MapSlot {
        let slot = self.slots.remove(key).expect("a map closes once");
        self.by_id.remove(&slot.id);
        self.per_phase[usize::from(slot.phase.0)] -= 1;
        slot
    }

    /// The input of a map's next tick, which is sure to come.
    pub(super) fn post(&mut self, key: MapKey, now: Duration) -> &mut Input {
        self.wake(key, now);
        &mut self.slots[key].pending
    }

    fn wake(&mut self, key: MapKey, now: Duration) {
        let slot = &mut self.slots[key];
        if let Activity::Asleep(_) = slot.activity {
            slot.pace.resume(now);
            let due = slot.pace.due;
            self.start_at(key, due);
        }
    }

    /// Moves the start of a map's next tick, unless one is in flight.
    pub(super) fn start_at(&mut self, key: MapKey, time: Duration) {
        let activity = &mut self.slots[key].activity;
        *activity = match std::mem::replace(activity, Activity::Ticking(time)) {
            Activity::Waiting(tick, _) | Activity::Asleep(tick) => {
                self.schedule.push(Reverse((time, key)));
                Activity::Waiting(tick, time)
            }
            ticking => ticking,
        };
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.schedule.peek().map(|next| next.0.0)
    }

    /// Takes a map whose tick is due.
    pub(super) fn poll_due(&mut self, now: Duration) -> Option<Box<Tick>> {
        while self.next_due()? <= now {
            let Reverse((time, key)) = self.schedule.pop()?;
            let Some(MapSlot { activity, .. }) = self.slots.get_mut(key) else { continue };
            match std::mem::replace(activity, Activity::Ticking(now)) {
                Activity::Waiting(tick, starts) if starts == time => {
                    self.in_flight += 1;
                    return Some(tick);
                }
                other => *activity = other,
            }
        }
        None
    }

    /// Takes a map back, and schedules its next tick unless it can sleep.
    pub(super) fn put_back(&mut self, tick: Box<Tick>, now: Duration) {
        let key = tick.key;
        let slot = &mut self.slots[key];
        slot.activity = Activity::Asleep(tick);
        if slot.closing {
            self.start_at(key, now);
        } else if slot.stats.players > 0 || !self.plans[slot.plan].sleeps || !slot.pending.is_empty() {
            let due = slot.pace.due;
            self.start_at(key, due);
        }
    }
}
