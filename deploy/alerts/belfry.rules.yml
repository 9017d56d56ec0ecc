# Prometheus alert rules for Belfry. They expect one scrape job for each Belfry
# namespace, with every replica as a target. See docs/monitoring.md.
groups:
  - name: belfry
    rules:
      - alert: BelfryDown
        expr: absent(belfry_shards)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No Belfry replica is reporting metrics.
          description: Nothing fires until one runs. Start a replica, or repair the scrape.

      - alert: BelfryUnattended
        expr: max by (job) (belfry_shards) - sum by (job) (belfry_shards_owned) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} of Belfry's shards have no owner."
          description: Their schedules are not firing. `belfry status` lists each replica's problems.

      - alert: BelfryLate
        expr: histogram_quantile(0.99, sum by (job, le) (rate(belfry_trigger_lateness_seconds_bucket[5m]))) > 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: More than 1% of live triggers are over 5 seconds late.
          description: Check the load on NATS and the replicas, or spread a burst with jitter.

      # A replica records its misses as it starts, usually before its first
      # scrape, where increase() cannot see them. The second term covers that.
      - alert: BelfryMissed
        expr: |
          sum by (job, reason) (
            increase(belfry_missed_total[15m]) > 0
            or
            belfry_missed_total > 0 and on (job, instance) time() - process_start_time_seconds < 15 * 60
          )
        labels:
          severity: warning
        annotations:
          summary: Occurrences were missed ({{ $labels.reason }}).
          description: The status page lists recent misses, and whether each was served.

      - alert: BelfryQueueFull
        expr: sum by (job) (increase(belfry_skipped_total{reason="queue_full"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Runs were skipped because a schedule's queue is full.
          description: Its subscriber is down, or slower than the schedule.

      - alert: BelfryBacklogStuck
        expr: |
          sum by (job) (belfry_catch_up_backlog) > 0
          unless
          sum by (job) (rate(belfry_triggers_total{lane="catchup"}[5m])) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: Catch-ups are waiting, and none has been sent for an hour.
          description: Their schedules are paused, outside their windows, or waiting for open runs.

      - alert: BelfryErrors
        expr: sum by (job, instance, system) (rate(belfry_errors_total[2m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps getting errors from {{ $labels.system }}."
          description: The replica's log has the cause.
