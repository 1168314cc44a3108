//! Shards that share a PostgreSQL and a NATS, and what those two cost.

use super::{config, wait_for};
use crate::sys;
use anyhow::{Context as _, Result};
use mapbound::{ClusterStats, Config, Shard};
use mapbound_tests::Services;
use std::fs;
use std::time::{Duration, Instant};

/// The default settings for the shard of this name, but on a free port and with these keys and values.
pub fn shard_config(services: &Services, name: &str, settings: &[(&str, String)]) -> Result<Config> {
    let own = [("store.url", services.store_url()), ("cluster.nats", services.nats_url()), ("cluster.shard", name)];
    config(&[&own.map(|(key, value)| (key, value.to_owned())), settings].concat())
}

/// Waits until `shard` has NATS, and knows that so many shards are up.
pub fn wait_for_cluster(shard: &Shard, shards: usize) -> Result<()> {
    let is_whole = |it: &ClusterStats| it.connected && it.shards.iter().filter(|it| it.up).count() == shards;
    wait_for(shard, "the cluster", |stats| stats.cluster.as_ref().is_some_and(is_whole))
}

/// The shares of a core that PostgreSQL and NATS use while `wait` runs.
pub fn services_cpu_during(services: &Services, wait: impl FnOnce()) -> Result<[f64; 2]> {
    let pid = |file| -> Result<u32> {
        Ok(fs::read_to_string(services.folder().join(file))?.lines().next().context("it is empty")?.parse()?)
    };
    let pids = [pid("postgres/postmaster.pid")?, pid("nats.pid")?];
    let (start, before) = (Instant::now(), pids.map(family_cpu_time));
    wait();
    Ok([0, 1].map(|it| family_cpu_time(pids[it]).saturating_sub(before[it]).div_duration_f64(start.elapsed())))
}

/// That of a process and its living children.
fn family_cpu_time(parent: u32) -> Duration {
    let is_child = |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| it.contains(&format!("\nPPid:\t{parent}\n")))
    };
    let pids =
        fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(is_child).chain([parent]).filter_map(|pid| sys::cpu_time(pid).ok()).sum()
}
