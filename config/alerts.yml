# Prometheus alert rules, for shards that are scraped as the job "mapbound". Sizes assume the default limits.
groups:
  - name: mapbound
    rules:
      - alert: ShardDown
        expr: up{job="mapbound"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The admin port does not answer.

      - alert: ShardNotReady
        expr: mapbound_ready == 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: Logins are refused, for longer than a drain should take. /readyz says why.

      - alert: ShardRestarting
        expr: resets(mapbound_uptime_seconds[30m]) >= 3
        labels: {severity: page}
        annotations:
          summary: The shard has restarted three times in half an hour.

      # Play pauses when the lag reaches `store.pause_after`, which is 60 s.
      - alert: SavesLate
        expr: mapbound_store_lag_seconds > 15
        for: 30s
        labels: {severity: page}
        annotations:
          summary: Saves are not reaching the disk. The log has the cause; a restart would lose them.

      - alert: ReactorBusy
        expr: rate(mapbound_reactor_busy_seconds_total[5m]) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The reactor is near the limit of its one core. Lower limits.players_max, or add a shard.

      - alert: SceneThreadBusy
        expr: rate(mapbound_scene_thread_busy_seconds_total[5m]) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Scene thread {{ $labels.thread }} is nearly always busy. The dashboard shows its maps.

      - alert: TicksOverrun
        expr: rate(mapbound_tick_overruns_total[5m]) / rate(mapbound_tick_duration_seconds_count[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the ticks of {{ $labels.blueprint }} take longer than their period.

      - alert: GamePanics
        expr: increase(mapbound_hook_panics_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A hook of the game has panicked. The log names it.

      - alert: LoginsQueued
        expr: mapbound_queued_logins > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The shard is at limits.players_max, and players are waiting.

      - alert: ClientsShed
        expr: rate(mapbound_disconnects_total{reason=~"slow_reader|out_of_memory|map_stuck|shard_full"}[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The shard keeps closing clients as {{ $labels.reason }}.

      - alert: BacklogHigh
        expr: mapbound_backlog_bytes > 0.5 * 512 * 2^20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Unsent output is over half of limits.backlog_total_bytes_max. The uplink may be full.

      - alert: TupleSpaceFilling
        expr: mapbound_tuple_bytes > 0.8 * 256 * 2^20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Tuples take over 80% of linda.total_bytes_max. The dashboard shows the largest keys.

  # A shard that is alone has none of these series.
  - name: mapbound-cluster
    rules:
      # A full lease is `store.lease`, which is 10 s.
      - alert: LeaseRunningOut
        expr: mapbound_cluster_lease_left_seconds < 5
        labels: {severity: page}
        annotations:
          summary: PostgreSQL is not renewing the shard's lease. When it has run out, play stands still.

      - alert: NatsDown
        expr: mapbound_cluster_nats_connected == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The shard cannot reach NATS, so no traveller or message leaves it. The log has the cause.

      # It ends after an hour, so that a shard that was retired does not page for ever.
      - alert: ClusterShardDown
        expr: >
          min by (job, shard) (mapbound_cluster_shard_up) == 0
          and max by (job, shard) (max_over_time(mapbound_cluster_shard_up[1h])) == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Shard {{ $labels.shard }} has no lease, and nobody can enter its maps.

      - alert: ClusterMessagesDropped
        expr: increase(mapbound_cluster_dropped_messages_total[5m]) > 0 and mapbound_cluster_nats_connected == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Messages between shards keep being dropped, though NATS is connected. The log has the cause.
