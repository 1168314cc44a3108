//! What the API lets anyone read who may, as JSON of a bounded size. `docs/admin.md` lists the fields.

use super::routes::Refusal;
use crate::{
    Ban, Banned, BlueprintStats, ClusterStats, Key, KeyStats, MapId, MapStats, Operator, ShardInfo, Stats, ThreadStats,
};
use humantime_serde::re::humantime::format_rfc3339_seconds;
use serde_json::{Value, json};
use std::time::{Duration, UNIX_EPOCH};

const ROWS: usize = 50;
const ROWS_MAX: usize = 1000;
const SHARDS_MAX: usize = 256;

/// The last second that RFC 3339 can name.
const YEAR_9999: Duration = Duration::from_secs(253_402_300_799);

pub(super) fn status(stats: &Stats, readiness: crate::Result) -> Value {
    let mut maps: Vec<_> = stats.maps.iter().collect();
    maps.sort_by(|a, b| b.1.load.total_cmp(&a.1.load));
    let (store, throttle) = (&stats.store, &stats.throttle);
    json!({
        "uptime_secs": stats.uptime.as_secs_f64(), "not_ready": readiness.err().map(|why| why.to_string()),
        "players": stats.players, "connections": stats.connections, "queued_logins": stats.queued_logins,
        "maps_open": stats.blueprints.iter().map(|it| it.maps).sum::<usize>(), "jobs": stats.jobs,
        "bytes_in": stats.bytes_in, "bytes_out": stats.bytes_out,
        "inbox_bytes": stats.inbox_bytes, "backlog_bytes": stats.backlog_bytes,
        "dropped_messages": throttle.dropped_messages, "dropped_bytes": throttle.dropped_bytes,
        "replaced_bytes": throttle.replaced_bytes,
        "drops": stats.drops, "resumes": stats.resumes, "closed": stats.closed,
        "hook_errors": stats.hook_errors, "hook_panics": stats.hook_panics,
        "reactor_busy_secs": stats.reactor_busy.as_secs_f64(),
        "tuples": stats.tuples, "tuple_bytes": stats.tuple_bytes, "tuple_waiters": stats.tuple_waiters,
        "store": {
            "lag_secs": store.lag.as_secs_f64(), "unsaved_bytes": store.unsaved_bytes,
            "saves": store.saves, "failures": store.failures, "paused": store.paused,
        },
        "cluster": stats.cluster.as_ref().map(cluster),
        "tick_bounds_secs": BlueprintStats::TICK_BOUNDS,
        "blueprints": stats.blueprints.iter().map(blueprint).collect::<Value>(),
        "threads": stats.threads.iter().enumerate().map(thread).collect::<Value>(),
        "maps": maps.into_iter().map(map).collect::<Value>(),
    })
}

pub(super) fn cluster(it: &ClusterStats) -> Value {
    json!({
        "shard": it.shard, "lease_left_secs": it.lease_left.as_secs_f64(), "connected": it.connected,
        "departures": it.departures, "arrivals": it.arrivals,
        "sent": it.sent, "received": it.received, "dropped": it.dropped,
        "shards": shards(it), "more": it.shards.len() > SHARDS_MAX,
    })
}

/// By name. If there are too many, those that are down are the first to be left out.
pub(super) fn shards(cluster: &ClusterStats) -> Vec<&ShardInfo> {
    let mut shards: Vec<_> = cluster.shards.iter().collect();
    shards.sort_by_key(|it| !it.up);
    shards.truncate(SHARDS_MAX);
    shards.sort_by_key(|&it| &it.name);
    shards
}

fn blueprint(it: &BlueprintStats) -> Value {
    json!({
        "name": *it.name, "maps": it.maps, "players": it.players, "ticks": it.ticks(), "overruns": it.overruns,
        "skipped": it.skipped, "tick_secs": it.tick_time.as_secs_f64(), "tick_counts": it.tick_counts,
    })
}

fn thread((number, it): (usize, &ThreadStats)) -> Value {
    json!({
        "thread": number, "maps": it.maps, "players": it.players, "load": it.load, "busy_secs": it.busy.as_secs_f64(),
    })
}

fn map((id, it): (&MapId, &MapStats)) -> Value {
    json!({
        "map": id.0, "blueprint": *it.blueprint, "instance": it.instance, "thread": it.thread, "players": it.players,
        "load": it.load, "period_secs": it.period.as_secs_f64(), "last_tick_secs": it.last_tick.as_secs_f64(),
        "ticks": it.ticks, "overruns": it.overruns, "skipped": it.skipped, "busy_secs": it.busy.as_secs_f64(),
    })
}

pub(super) fn players(operator: &Operator, query: &str) -> Result<Value, Refusal> {
    let (text, limit) = (parameter(query, "q").unwrap_or_default(), limit(query)?);
    let found = operator.find_players(&text, limit + 1)?;
    Ok(json!({ "players": found[..limit.min(found.len())], "more": found.len() > limit }))
}

pub(super) fn tuples(operator: &Operator, query: &str) -> Result<Value, Refusal> {
    let describe = |it: &KeyStats| {
        let key = match &it.key {
            Key::Id(id) => json!(id),
            Key::Name(name) | Key::Durable(name) => json!(**name),
        };
        json!({ "key": key, "tuples": it.tuples, "bytes": it.bytes, "waiters": it.waiters })
    };
    let limit = limit(query)?;
    let keys = operator.tuple_keys(limit + 1)?;
    Ok(json!({ "keys": keys.iter().take(limit).map(describe).collect::<Value>(), "more": keys.len() > limit }))
}

pub(super) fn ban(ban: &Ban) -> Value {
    let kind = if matches!(ban.on, Banned::Name(_)) { "name" } else { "network" };
    let until = ban.until.map(|until| format_rfc3339_seconds(UNIX_EPOCH + until.min(YEAR_9999)).to_string());
    json!({ "target": ban.on.to_string(), "kind": kind, "until": until, "note": ban.note })
}

fn parameter(query: &str, name: &str) -> Option<String> {
    form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
}

fn limit(query: &str) -> Result<usize, Refusal> {
    let rows = parameter(query, "limit").map_or(Some(ROWS), |text| text.parse().ok());
    let wrong = || Refusal::bad_request(format!("`limit`: expected a whole number from 1 to {ROWS_MAX}"));
    rows.filter(|rows| (1..=ROWS_MAX).contains(rows)).ok_or_else(wrong)
}
