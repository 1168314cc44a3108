# Unit tests for promtool. The shard "ill" is past every threshold, and "well" is just short of each.
rule_files: [../../../config/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="mapbound", instance="ill"}', values: 0x20}
      - {series: 'up{job="mapbound", instance="well"}', values: 1x19 0}
      - {series: 'up{job="other", instance="well"}', values: 0x20}
      - {series: 'mapbound_ready{instance="ill"}', values: 0x20}
      - {series: 'mapbound_ready{instance="well"}', values: 1x9 0x10}
      - {series: 'mapbound_uptime_seconds{instance="ill"}', values: 9+60x5 9+60x5 9+60x5 9+60x2}
      - {series: 'mapbound_uptime_seconds{instance="well"}', values: 9+60x5 9+60x5 9+60x8}
      - {series: 'mapbound_store_lag_seconds{instance="ill"}', values: 0x18 20 80}
      - {series: 'mapbound_store_lag_seconds{instance="well"}', values: 14x19 20}
      - {series: 'mapbound_reactor_busy_seconds_total{instance="ill"}', values: 0+50x20}
      - {series: 'mapbound_reactor_busy_seconds_total{instance="well"}', values: 0+46x20}
      - {series: 'mapbound_scene_thread_busy_seconds_total{instance="ill", thread="1"}', values: 0+50x20}
      - {series: 'mapbound_scene_thread_busy_seconds_total{instance="well", thread="1"}', values: 0+46x20}
      - {series: 'mapbound_tick_overruns_total{instance="ill", blueprint="town"}', values: 0+7x20}
      - {series: 'mapbound_tick_duration_seconds_count{instance="ill", blueprint="town"}', values: 0+600x20}
      - {series: 'mapbound_tick_overruns_total{instance="well", blueprint="town"}', values: 0+5x20}
      - {series: 'mapbound_tick_duration_seconds_count{instance="well", blueprint="town"}', values: 0+600x20}
      - {series: 'mapbound_tick_overruns_total{instance="well", blueprint="asleep"}', values: 9x20}
      - {series: 'mapbound_tick_duration_seconds_count{instance="well", blueprint="asleep"}', values: 9x20}
      - {series: 'mapbound_hook_panics_total{instance="ill"}', values: 0x15 1x4}
      - {series: 'mapbound_hook_panics_total{instance="well"}', values: 0x4 1x15}
      - {series: 'mapbound_queued_logins{instance="ill"}', values: 1x20}
      - {series: 'mapbound_queued_logins{instance="well"}', values: 0x9 500x10}
      - {series: 'mapbound_disconnects_total{instance="ill", reason="slow_reader"}', values: 0+7x20}
      - {series: 'mapbound_disconnects_total{instance="well", reason="slow_reader"}', values: 0+5x20}
      - {series: 'mapbound_disconnects_total{instance="well", reason="disconnected"}', values: 0+900x20}
      - {series: 'mapbound_backlog_bytes{instance="ill"}', values: 270000000x20}
      - {series: 'mapbound_backlog_bytes{instance="well"}', values: 260000000x20}
      - {series: 'mapbound_tuple_bytes{instance="ill"}', values: 220000000x20}
      - {series: 'mapbound_tuple_bytes{instance="well"}', values: 210000000x20}
      - {series: 'mapbound_cluster_lease_left_seconds{instance="ill"}', values: 9x19 4}
      - {series: 'mapbound_cluster_lease_left_seconds{instance="well"}', values: 9x19 6}
      - {series: 'mapbound_cluster_nats_connected{instance="ill"}', values: 1x20}
      - {series: 'mapbound_cluster_nats_connected{instance="well"}', values: 1x18 0 1}
      - {series: 'mapbound_cluster_nats_connected{instance="cut off"}', values: 0x20}
      - {series: 'mapbound_cluster_dropped_messages_total{instance="ill"}', values: 0+1x20}
      - {series: 'mapbound_cluster_dropped_messages_total{instance="well"}', values: 0x14 900x5}
      - {series: 'mapbound_cluster_dropped_messages_total{instance="cut off"}', values: 0+900x20}
      - {series: 'mapbound_cluster_shard_up{instance="well", shard="dead"}', values: 1x18 0 0}
      - {series: 'mapbound_cluster_shard_up{instance="cut off", shard="dead"}', values: 1x20}
      - {series: 'mapbound_cluster_shard_up{instance="well", shard="restarting"}', values: 1x19 0}
      - {series: 'mapbound_cluster_shard_up{instance="well", shard="retired"}', values: 0x20}
    promql_expr_test:
      - expr: count by (instance, shard, alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{instance="ill", alertname="ShardDown"}', value: 1}
          - {labels: '{instance="ill", alertname="ShardNotReady"}', value: 1}
          - {labels: '{instance="ill", alertname="ShardRestarting"}', value: 1}
          - {labels: '{instance="ill", alertname="SavesLate"}', value: 1}
          - {labels: '{instance="ill", alertname="ReactorBusy"}', value: 1}
          - {labels: '{instance="ill", alertname="SceneThreadBusy"}', value: 1}
          - {labels: '{instance="ill", alertname="TicksOverrun"}', value: 1}
          - {labels: '{instance="ill", alertname="GamePanics"}', value: 1}
          - {labels: '{instance="ill", alertname="LoginsQueued"}', value: 1}
          - {labels: '{instance="ill", alertname="ClientsShed"}', value: 1}
          - {labels: '{instance="ill", alertname="BacklogHigh"}', value: 1}
          - {labels: '{instance="ill", alertname="TupleSpaceFilling"}', value: 1}
          - {labels: '{instance="ill", alertname="LeaseRunningOut"}', value: 1}
          - {labels: '{instance="cut off", alertname="NatsDown"}', value: 1}
          - {labels: '{shard="dead", alertname="ClusterShardDown"}', value: 1}
          - {labels: '{instance="ill", alertname="ClusterMessagesDropped"}', value: 1}
