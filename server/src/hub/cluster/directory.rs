//! Which shard has which maps. Each stores a report as it renews its lease, and reads those of the others.

use crate::hub::Hub;
use crate::link::Net;
use crate::store::shared::{LeaseId, Renewal, ShardRow};
use crate::{MapId, ShardInfo};
use mapbound_scene::host::Place;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// A load is measured over at least this long.
const LOAD_WINDOW: Duration = Duration::from_millis(500);

/// The numbered maps of a shard, in order: the first and the last of each run, and their blueprint.
type Runs = Arc<[(u32, u32, Arc<str>)]>;

#[derive(Default, Serialize, Deserialize)]
pub(in crate::hub) struct Report {
    info: ShardInfo,
    runs: Runs,
}

pub(in crate::hub) struct Peer {
    /// `None` while it is down, or is starting.
    lease: Option<LeaseId>,
    report: Report,
}

/// A renewal, with its reports read.
pub(in crate::hub) struct News {
    pub(super) shards: BTreeMap<String, Peer>,
    pub(super) wanted: Vec<String>,
}

#[derive(Default)]
pub(super) struct Directory {
    pub(super) own_addresses: Vec<String>,
    /// Those of every shard, until the reactor has taken them.
    pub(super) all_addresses: Option<Vec<String>>,
    own_runs: Runs,
    /// The others have not been told that its maps have changed.
    has_changed: bool,
    /// When its loads were last measured, its threads' busy times then, and those loads.
    measured: (Duration, [Duration; 2], [f64; 2]),
    shards: BTreeMap<String, Peer>,
}

/// Where a place is.
pub(in crate::hub) enum Route {
    /// On this shard, or nowhere.
    Here,
    Abroad(String),
    /// Only on shards that take no players now.
    Down,
}

impl Report {
    pub(in crate::hub) fn to_text(&self) -> String {
        toml::to_string(self).expect("a report holds only plain data")
    }

    fn has(&self, MapId(map): MapId) -> bool {
        self.runs.get(self.runs.partition_point(|run| run.1 < map)).is_some_and(|run| run.0 <= map)
    }
}

impl From<Renewal> for News {
    fn from(Renewal { shards, wanted }: Renewal) -> Self {
        let read = |ShardRow { name, lease, report }| {
            let report = toml::from_str::<Report>(&report).ok();
            (name, Peer { lease: lease.filter(|_| report.is_some()), report: report.unwrap_or_default() })
        };
        Self { shards: shards.into_iter().map(read).collect(), wanted }
    }
}

impl Peer {
    fn takes_players(&self) -> bool {
        self.lease.is_some() && !self.report.info.draining
    }
}

impl Directory {
    /// Tells whether the others should read this shard's report now.
    pub(super) fn update(&mut self, mut shards: BTreeMap<String, Peer>) -> bool {
        // One that is starting again has not said what it has, and its maps should not seem unknown meanwhile.
        for (name, peer) in shards.iter_mut().filter(|(_, peer)| peer.lease.is_none() && peer.report.runs.is_empty()) {
            peer.report.runs = self.shards.remove(name).map_or_default(|known| known.report.runs);
        }
        self.all_addresses = Some(shards.values().flat_map(|peer| peer.report.info.addresses.clone()).collect());
        self.shards = shards;
        std::mem::take(&mut self.has_changed)
    }

    pub(super) fn list(&self) -> Vec<ShardInfo> {
        let describe = |(name, Peer { lease, report }): (&String, &Peer)| {
            let info = if lease.is_some() { report.info.clone() } else { ShardInfo::default() };
            ShardInfo { name: name.clone(), up: lease.is_some(), ..info }
        };
        self.shards.iter().map(describe).collect()
    }

    /// The lease and the addresses of a shard that is up.
    pub(super) fn find(&self, shard: &str) -> Option<(LeaseId, &[String])> {
        self.shards.get(shard).and_then(|peer| Some((peer.lease?, &peer.report.info.addresses[..])))
    }

    /// Counts a player that has been sent to a shard, so that a crowd spreads out between two reports.
    pub(super) fn count_player(&mut self, shard: &str) {
        self.shards.get_mut(shard).into_iter().for_each(|peer| peer.report.info.players += 1);
    }

    fn others(&self, own: &str) -> impl Iterator<Item = (&String, &Peer)> {
        self.shards.iter().filter(move |(name, _)| *name != own)
    }

    /// The emptiest of the other shards that take players, and that `fits`.
    fn best(&self, own: &str, fits: impl Fn(&Report) -> bool) -> Option<(&String, &Peer)> {
        let open = self.others(own).filter(|(_, peer)| peer.takes_players() && fits(&peer.report));
        open.min_by_key(|(_, peer)| peer.report.info.players)
    }
}

impl<N: Net> Hub<N> {
    pub(in crate::hub) fn own_report(&mut self) -> Option<Report> {
        let (now, directory) = (self.now(), &mut self.cluster.as_mut()?.directory);
        if std::mem::take(&mut self.maps.numbers_changed) {
            let mut maps: Vec<_> = self.maps.slots.values().filter(|slot| slot.instance.is_none()).collect();
            maps.sort_by_key(|slot| slot.id);
            let runs = maps.chunk_by(|a, b| a.id.0 + 1 == b.id.0 && a.plan == b.plan);
            let runs = runs.map(|run| (run[0].id.0, run[run.len() - 1].id.0, run[0].stats.blueprint.clone()));
            (directory.own_runs, directory.has_changed) = (runs.collect(), true);
        }
        let (threads, (since, was_busy, _)) = (&self.maps.totals.threads, directory.measured);
        if now >= since + LOAD_WINDOW {
            let busy = [self.busy, threads.iter().map(|it| it.busy).sum::<Duration>() / threads.len() as u32];
            directory.measured = (now, busy, [0, 1].map(|it| (busy[it] - was_busy[it]).div_duration_f64(now - since)));
        }
        let [reactor_load, scene_load] = directory.measured.2;
        let info = ShardInfo {
            draining: self.draining || self.stopping,
            addresses: directory.own_addresses.clone(),
            players: self.sessions.len(),
            maps: self.maps.slots.len(),
            reactor_load,
            scene_load,
            ..ShardInfo::default()
        };
        Some(Report { info, runs: directory.own_runs.clone() })
    }

    /// A shard prefers its own map of a number, unless it `is_emptying`.
    pub(in crate::hub) fn route(&self, place: &Place, is_emptying: bool) -> Route {
        let Some(cluster) = &self.cluster else { return Route::Here };
        let (directory, own) = (&cluster.directory, &*cluster.stats.shard);
        let map = match place {
            Place::Map(map) => *map,
            Place::Instance(blueprint, _) => {
                return match self.maps.shard_of_instances(blueprint).filter(|shard| shard != own) {
                    Some(shard) if directory.shards.get(&shard).is_some_and(Peer::takes_players) => {
                        Route::Abroad(shard)
                    }
                    Some(_) => Route::Down,
                    None => Route::Here,
                };
            }
        };
        let is_here = self.maps.find(map).is_some();
        match (is_emptying || !is_here).then(|| directory.best(own, |report| report.has(map))).flatten() {
            Some((shard, _)) => Route::Abroad(shard.clone()),
            None if !is_here && directory.others(own).any(|(_, peer)| peer.report.has(map)) => Route::Down,
            None => Route::Here,
        }
    }

    /// A map on another shard for the players of one of this shard's: one of the same number, or else its exit, or else
    /// one of the same blueprint.
    pub(super) fn refuge(&self, key: crate::hub::maps::MapKey) -> Option<MapId> {
        let (cluster, slot) = (self.cluster.as_ref()?, &self.maps.slots[key]);
        let best = |fits: &dyn Fn(&Report) -> bool| cluster.directory.best(&cluster.stats.shard, fits);
        let is_alike = |run: &&(_, _, Arc<str>)| run.2 == slot.stats.blueprint && slot.instance.is_none();
        let mut known = [slot.id].into_iter().chain(self.maps.plans[slot.plan].exit);
        known.find(|&map| best(&|report| report.has(map)).is_some()).or_else(|| {
            let (_, peer) = best(&|report| report.runs.iter().any(|run| is_alike(&run)))?;
            let &(first, last, _) = peer.report.runs.iter().find(is_alike)?;
            Some(MapId(first + slot.id.0 % (last - first + 1)))
        })
    }
}
