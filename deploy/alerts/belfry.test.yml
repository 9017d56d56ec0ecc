# Unit tests of the rules: promtool test rules belfry.test.yml
rule_files: [belfry.rules.yml]
evaluation_interval: 1m

tests:
  - name: one replica goes, then the last
    interval: 1m
    input_series:
      - series: belfry_shards{job="belfry", instance="a"}
        values: 16x2 stale
      - series: belfry_shards{job="belfry", instance="b"}
        values: 16x9 stale
    alert_rule_test:
      - {alertname: BelfryDown, eval_time: 8m, exp_alerts: []}
      - alertname: BelfryDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Belfry replica is reporting metrics.
              description: Nothing fires until one runs. Start a replica, or repair the scrape.

  - name: a takeover is quiet, and shards left without an owner are not
    interval: 1m
    input_series:
      - series: belfry_shards{job="belfry", instance="a"}
        values: 16x20
      - series: belfry_shards{job="belfry", instance="b"}
        values: 16x20
      - series: belfry_shards_owned{job="belfry", instance="a"}
        values: 8x20
      - series: belfry_shards_owned{job="belfry", instance="b"}
        values: 8 8 0 8x6 3x10
    alert_rule_test:
      - {alertname: BelfryUnattended, eval_time: 2m, exp_alerts: []}
      - {alertname: BelfryUnattended, eval_time: 8m, exp_alerts: []}
      - alertname: BelfryUnattended
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: belfry}
            exp_annotations:
              summary: "5 of Belfry's shards have no owner."
              description: Their schedules are not firing. `belfry status` lists each replica's problems.

  - name: one late burst is quiet, and lasting lateness is not
    interval: 1m
    input_series:
      - series: belfry_trigger_lateness_seconds_bucket{job="belfry", instance="a", le="5"}
        values: 0 100 100+100x17 1890+90x20
      - series: belfry_trigger_lateness_seconds_bucket{job="belfry", instance="a", le="15"}
        values: 0+100x40
      - series: belfry_trigger_lateness_seconds_bucket{job="belfry", instance="a", le="+Inf"}
        values: 0+100x40
    alert_rule_test:
      - {alertname: BelfryLate, eval_time: 5m, exp_alerts: []}
      - {alertname: BelfryLate, eval_time: 15m, exp_alerts: []}
      - alertname: BelfryLate
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: belfry}
            exp_annotations:
              summary: More than 1% of live triggers are over 5 seconds late.
              description: Check the load on NATS and the replicas, or spread a burst with jitter.

  - name: a miss on a replica that has been running
    interval: 1m
    input_series:
      - series: belfry_missed_total{job="belfry", instance="a", reason="too_old"}
        values: 0x19 3x30
      - series: process_start_time_seconds{job="belfry", instance="a"}
        values: 0x50
    alert_rule_test:
      - {alertname: BelfryMissed, eval_time: 10m, exp_alerts: []}
      - alertname: BelfryMissed
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: belfry, reason: too_old}
            exp_annotations:
              summary: Occurrences were missed (too_old).
              description: The status page lists recent misses, and whether each was served.
      - {alertname: BelfryMissed, eval_time: 40m, exp_alerts: []}

  - name: a miss before a new replica's first scrape
    interval: 1m
    input_series:
      - series: belfry_missed_total{job="belfry", instance="a", reason="outage"}
        values: _x20 3x30
      - series: process_start_time_seconds{job="belfry", instance="a"}
        values: _x20 1190x30
    alert_rule_test:
      - alertname: BelfryMissed
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: belfry, reason: outage}
            exp_annotations:
              summary: Occurrences were missed (outage).
              description: The status page lists recent misses, and whether each was served.
      - {alertname: BelfryMissed, eval_time: 40m, exp_alerts: []}

  - name: an overlap is quiet, and a full queue is not
    interval: 1m
    input_series:
      - series: belfry_skipped_total{job="belfry", instance="a", reason="overlap"}
        values: 0+1x20
      - series: belfry_skipped_total{job="belfry", instance="a", reason="queue_full"}
        values: 0x9 4x10
    alert_rule_test:
      - {alertname: BelfryQueueFull, eval_time: 8m, exp_alerts: []}
      - alertname: BelfryQueueFull
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: belfry}
            exp_annotations:
              summary: Runs were skipped because a schedule's queue is full.
              description: Its subscriber is down, or slower than the schedule.

  - name: a backlog that drains, then stops
    interval: 1m
    input_series:
      - series: belfry_catch_up_backlog{job="belfry", instance="a"}
        values: 900-10x80 100x80
      - series: belfry_triggers_total{job="belfry", instance="a", lane="catchup", source="cron"}
        values: 0+10x80 800x80
      - series: belfry_triggers_total{job="belfry", instance="a", lane="live", source="cron"}
        values: 0+60x160
    alert_rule_test:
      - {alertname: BelfryBacklogStuck, eval_time: 75m, exp_alerts: []}
      - alertname: BelfryBacklogStuck
        eval_time: 150m
        exp_alerts:
          - exp_labels: {severity: info, job: belfry}
            exp_annotations:
              summary: Catch-ups are waiting, and none has been sent for an hour.
              description: Their schedules are paused, outside their windows, or waiting for open runs.

  - name: a few errors are quiet, and a steady flow is not
    interval: 1m
    input_series:
      - series: belfry_errors_total{job="belfry", instance="a", system="nats"}
        values: 0 0 5x20
      - series: belfry_errors_total{job="belfry", instance="a", system="redis"}
        values: 0x9 1+12x12
    alert_rule_test:
      - {alertname: BelfryErrors, eval_time: 3m, exp_alerts: []}
      - {alertname: BelfryErrors, eval_time: 8m, exp_alerts: []}
      - alertname: BelfryErrors
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, job: belfry, instance: a, system: redis}
            exp_annotations:
              summary: "a keeps getting errors from redis."
              description: The replica's log has the cause.
