//! Words one snapshot as Prometheus metrics. No label holds anything that a player chose.

use super::views;
use crate::{BlueprintStats, ClusterStats, MapStats, ShardInfo, Stats};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use std::collections::BTreeMap;
use std::fmt::Result;

#[derive(Debug)]
struct Snapshot {
    stats: Stats,
    ready: bool,
}

type Labels = Vec<(&'static str, String)>;

/// A metric's name, its help, and how to read it from a `T`. It is a counter if its name ends in `_total`.
type Metric<T> = (&'static str, &'static str, fn(&T) -> f64);

#[rustfmt::skip]
const SHARD: &[Metric<Stats>] = &[
    ("uptime_seconds", "Time since the start.", |it| it.uptime.as_secs_f64()),
    ("reactor_busy_seconds_total", "Time that the reactor has worked.", |it| it.reactor_busy.as_secs_f64()),
    ("players", "Live sessions.", |it| it.players as f64),
    ("connections", "Open connections.", |it| it.connections as f64),
    ("queued_logins", "Logins that wait for room.", |it| it.queued_logins as f64),
    ("received_bytes_total", "Bytes read from clients.", |it| it.bytes_in as f64),
    ("sent_bytes_total", "Bytes written to clients.", |it| it.bytes_out as f64),
    ("writes_total", "System calls that wrote to clients over TCP.", |it| it.writes as f64),
    ("inbox_bytes", "Memory held by inboxes.", |it| it.inbox_bytes as f64),
    ("backlog_bytes", "Memory held by backlogs.", |it| it.backlog_bytes as f64),
    ("offered_bytes_total", "Bytes that ticks made for players.", |it| it.bytes_offered as f64),
    ("replaced_bytes_total", "Bytes that a newer message replaced.", |it| it.throttle.replaced_bytes as f64),
    ("dropped_bytes_total", "Bytes of droppable messages that were dropped.", |it| it.throttle.dropped_bytes as f64),
    ("dropped_messages_total", "Droppable messages that were dropped.", |it| it.throttle.dropped_messages as f64),
    ("connection_drops_total", "Connections lost by sessions that can resume.", |it| it.drops as f64),
    ("resumes_total", "Sessions that resumed.", |it| it.resumes as f64),
    ("failed_handshakes_total", "Failed PROXY, TLS and WebSocket handshakes.", |it| it.failed_handshakes as f64),
    ("hook_errors_total", "Hooks that returned an error.", |it| it.hook_errors as f64),
    ("hook_panics_total", "Hooks that panicked.", |it| it.hook_panics as f64),
    ("moves_total", "Players who moved to another map.", |it| it.moves as f64),
    ("jobs", "Jobs that are waiting or running.", |it| it.jobs as f64),
    ("failed_jobs_total", "Jobs that failed or were not run.", |it| it.failed_jobs as f64),
    ("failed_requests_total", "Requests of hooks and Linda clients that failed.", |it| it.failed_requests as f64),
    ("tuples", "Tuples in the space.", |it| it.tuples as f64),
    ("tuple_bytes", "Memory held by tuples.", |it| it.tuple_bytes as f64),
    ("tuple_waiters", "Requests that wait for a tuple.", |it| it.tuple_waiters as f64),
    ("store_lag_seconds", "Age of the oldest commit that is not on disk.", |it| it.store.lag.as_secs_f64()),
    ("store_unsaved_bytes", "Memory held by commits that are not on disk.", |it| it.store.unsaved_bytes as f64),
    ("store_paused", "1 while play is paused for the store.", |it| it.store.paused.into()),
    ("store_batches_total", "Transactions that were started.", |it| it.store.batches as f64),
    ("store_saves_total", "States that were written.", |it| it.store.saves as f64),
    ("store_failures_total", "Tries at a transaction that failed.", |it| it.store.failures as f64),
    ("enet_received_datagrams_total", "ENet datagrams received.", |it| it.enet.datagrams_in as f64),
    ("enet_sent_datagrams_total", "ENet datagrams sent.", |it| it.enet.datagrams_out as f64),
    ("enet_unsent_datagrams_total", "ENet datagrams that the system refused.", |it| it.enet.datagrams_unsent as f64),
    ("enet_resent_commands_total", "ENet commands that were sent again.", |it| it.enet.packets.resent as f64),
    ("enet_unproven", "ENet clients that have not proved their address.", |it| it.enet.unproven as f64),
];

#[rustfmt::skip]
const CLUSTER: &[Metric<ClusterStats>] = &[
    ("cluster_lease_left_seconds", "How long play can go on without a renewal.", |it| it.lease_left.as_secs_f64()),
    ("cluster_nats_connected", "1 while the shard is connected to NATS.", |it| it.connected.into()),
    ("cluster_departures_total", "Players who were sent to another shard.", |it| it.departures as f64),
    ("cluster_arrivals_total", "Players who came from another shard.", |it| it.arrivals as f64),
    ("cluster_sent_messages_total", "NATS messages sent.", |it| it.sent as f64),
    ("cluster_received_messages_total", "NATS messages received.", |it| it.received as f64),
    ("cluster_dropped_messages_total", "NATS messages dropped, either way.", |it| it.dropped as f64),
];

const THREADS: &[Metric<crate::ThreadStats>] = &[
    ("scene_thread_busy_seconds_total", "Time that the thread has run maps.", |it| it.busy.as_secs_f64()),
    ("scene_thread_maps", "Maps that the thread ticked last.", |it| it.maps as f64),
];

const BLUEPRINTS: &[Metric<BlueprintStats>] = &[
    ("maps", "Open maps.", |it| it.maps as f64),
    ("blueprint_players", "Players on the blueprint's maps.", |it| it.players as f64),
    ("tick_overruns_total", "Ticks that took longer than their period.", |it| it.overruns as f64),
    ("ticks_skipped_total", "Ticks left out to catch up.", |it| it.skipped as f64),
];

const MAPS: &[Metric<MapStats>] = &[
    ("map_players", "Players on the map.", |it| it.players as f64),
    ("map_ticks_total", "The map's ticks.", |it| it.ticks as f64),
    ("map_tick_overruns_total", "The map's ticks that took longer than its period.", |it| it.overruns as f64),
    ("map_busy_seconds_total", "Time spent running the map.", |it| it.busy.as_secs_f64()),
    ("map_last_tick_seconds", "How long the map's last tick took.", |it| it.last_tick.as_secs_f64()),
];

const READY: Metric<bool> = ("ready", "1 while logins are let in.", |&ready| ready.into());
const SHARD_UP: Metric<ShardInfo> = ("cluster_shard_up", "1 while the named shard has a lease.", |it| it.up.into());
const CLOSED: Metric<u64> = ("disconnects_total", "Closed connections.", |&count| count as f64);
const ENET_DROPPED: Metric<u64> = ("enet_dropped_datagrams_total", "ENet datagrams dropped.", |&count| count as f64);

pub(super) fn render(stats: Stats, ready: bool) -> String {
    let (mut registry, mut page) = (Registry::with_prefix("mapbound"), String::new());
    registry.register_collector(Box::new(Snapshot { stats, ready }));
    text::encode_registry(&mut page, &registry).expect("a string takes any text");
    page
}

impl Collector for Snapshot {
    fn encode(&self, mut out: DescriptorEncoder) -> Result {
        let (out, stats) = (&mut out, &self.stats);
        let threads = stats.threads.iter().enumerate().map(|(number, it)| (vec![("thread", number.to_string())], it));
        let blueprints = stats.blueprints.iter().map(|it| (vec![("blueprint", it.name.to_string())], it));
        // Each instance has a new number, and each number would be a new series for Prometheus to keep.
        let maps = stats.maps.iter().filter(|(_, it)| !it.instance || it.overruns > 0);
        let maps = maps.map(|(id, it)| (vec![("map", id.to_string()), ("blueprint", it.blueprint.to_string())], it));
        write(out, &[READY], [(Labels::new(), &self.ready)].into_iter())?;
        write(out, SHARD, [(Labels::new(), stats)].into_iter())?;
        write(out, &[CLOSED], by_reason(&stats.closed))?;
        write(out, &[ENET_DROPPED], by_reason(&stats.enet.dropped))?;
        write(out, CLUSTER, stats.cluster.iter().map(|it| (Labels::new(), it)))?;
        let shards = stats.cluster.iter().flat_map(views::shards);
        write(out, &[SHARD_UP], shards.map(|it| (vec![("shard", it.name.clone())], it)))?;
        write(out, THREADS, threads)?;
        write(out, BLUEPRINTS, blueprints.clone())?;
        write(out, MAPS, maps)?;
        let mut ticks =
            out.encode_descriptor("tick_duration_seconds", "How long ticks took.", None, MetricType::Histogram)?;
        for (labels, it) in blueprints {
            let buckets: Vec<_> =
                BlueprintStats::TICK_BOUNDS.into_iter().chain([f64::INFINITY]).zip(it.tick_counts).collect();
            ticks.encode_family(&labels)?.encode_histogram::<NoLabelSet>(
                it.tick_time.as_secs_f64(),
                it.ticks(),
                &buckets,
                None,
            )?;
        }
        Ok(())
    }
}

fn by_reason<'a>(counts: &'a BTreeMap<&'static str, u64>) -> impl Iterator<Item = (Labels, &'a u64)> + Clone {
    counts.iter().map(|(&reason, count)| (vec![("reason", reason.into())], count))
}

/// A counter's value is written as a gauge's, under its full name. The library's own way is OpenMetrics, whose `TYPE`
/// line leaves out `_total`, and `promtool` does not take that.
fn write<'a, T: 'a>(
    out: &mut DescriptorEncoder,
    metrics: &[Metric<T>],
    rows: impl Iterator<Item = (Labels, &'a T)> + Clone,
) -> Result {
    for (name, help, read) in metrics {
        let kind = if name.ends_with("_total") { MetricType::Counter } else { MetricType::Gauge };
        let mut metric = out.encode_descriptor(name, help, None, kind)?;
        for (labels, row) in rows.clone() {
            match labels.is_empty() {
                true => metric.encode_gauge(&read(row))?,
                false => metric.encode_family(&labels)?.encode_gauge(&read(row))?,
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_has_a_bounded_number_of_series_and_a_lone_shard_has_none() {
        let series = |cluster| -> Vec<_> {
            let page = render(Stats { cluster, ..Stats::default() }, true);
            page.lines().filter_map(|line| line.strip_prefix("mapbound_cluster_")).map(str::to_owned).collect()
        };
        assert_eq!(series(None), [""; 0]);
        let shards = (1000..2000).map(|n| ShardInfo { name: n.to_string(), up: n == 1999, ..ShardInfo::default() });
        let series = series(Some(ClusterStats { dropped: 7, shards: shards.collect(), ..ClusterStats::default() }));
        assert_eq!(series.len(), CLUSTER.len() + 256);
        for line in ["dropped_messages_total 7.0", r#"shard_up{shard="1000"} 0.0"#, r#"shard_up{shard="1999"} 1.0"#] {
            assert!(series.contains(&line.into()), "{line} is not in {series:?}");
        }
    }
}
