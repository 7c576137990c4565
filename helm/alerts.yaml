# Prometheus rules, for Compose and the chart alike. The chart rewrites the job and the runbooks' address.
groups:
  - name: resight
    rules:
      - alert: ResightLagGrowing
        expr: |
          sum by (job, stage) (resight_consumer_lag{job="resight", lane="live"}) > 100
          and deriv(sum by (job, stage) (resight_consumer_lag{job="resight", lane="live"})[15m:1m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Live uploads reach the {{ $labels.stage }} stage faster than it finishes them.
          runbook_url: docs/runbooks.md#resightlaggrowing

      # Events must be waiting, so that one long video in an idle service is no stall.
      - alert: ResightStageStalled
        expr: |
          sum by (job, stage, lane) (resight_consumer_lag{job="resight"})
            > sum by (job, stage, lane) (resight_in_hand{job="resight"})
          and sum by (job, stage, lane) (rate(resight_videos_total{job="resight"}[10m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.lane }} lane's {{ $labels.stage }} stage has work and finishes none.
          runbook_url: docs/runbooks.md#resightstagestalled

      - alert: ResightWorkerStuck
        expr: max by (job, instance, stage) (resight_stalled_seconds{job="resight"}) > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been at work for an hour, and has finished nothing."
          runbook_url: docs/runbooks.md#resightworkerstuck

      - alert: ResightPartMissing
        expr: |
          absent(resight_consumer_lag{job="resight", lane="live", stage="shots"})
          or absent(resight_consumer_lag{job="resight", lane="live", stage="tracklets"})
          or absent(resight_consumer_lag{job="resight", lane="live", stage="features"})
          or absent(resight_consumer_lag{job="resight", lane="live", stage="matcher"})
          or absent(resight_ready{job="resight", part="api"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No process reports for {{ $labels.stage }}{{ $labels.part }}.
          runbook_url: docs/runbooks.md#resightpartmissing

      # Every platform gets some files that are no video. ResightVideosFailing watches their share.
      - alert: ResightDeadLetters
        expr: sum by (job, stage, fault) (increase(resight_dead_letters_total{job="resight", fault!="video"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} stage gave up on events, with the fault "{{ $labels.fault }}".
          runbook_url: docs/runbooks.md#resightdeadletters

      - alert: ResightVideosFailing
        expr: |
          sum by (job, stage, lane) (increase(resight_videos_total{job="resight", outcome="failed"}[15m])) > 5
          and sum by (job, stage, lane) (rate(resight_videos_total{job="resight", outcome="failed"}[15m]))
            > 0.05 * sum by (job, stage, lane) (rate(resight_videos_total{job="resight"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the {{ $labels.lane }} lane's videos fail in the {{ $labels.stage }} stage.
          runbook_url: docs/runbooks.md#resightvideosfailing

      - alert: ResightStoreFailing
        expr: sum by (job, cause) (rate(resight_retries_total{job="resight", cause!="upload"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Workers keep retrying, with the cause "{{ $labels.cause }}".
          runbook_url: docs/runbooks.md#resightstorefailing

      - alert: ResightOutboxStuck
        expr: |
          max by (job) (resight_outbox_rows{job="resight"}) > 0
          unless sum by (job) (rate(resight_published_total{job="resight"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Results are recorded, and none is being published.
          runbook_url: docs/runbooks.md#resightoutboxstuck

      - alert: ResightEntryFlooding
        expr: max by (job) (resight_held_entries{job="resight"}) > 0
        labels: {severity: critical}
        annotations:
          summary: A bank's entry has matched a flood of uploads, and blocks no more until a person confirms it.
          runbook_url: docs/runbooks.md#resightentryflooding

      - alert: ResightApiErrors
        expr: |
          sum by (job) (rate(resight_grpc_calls_total{job="resight", code=~"INTERNAL|UNAVAILABLE|RESOURCE_EXHAUSTED"}[5m]))
            > 0.01 * sum by (job) (rate(resight_grpc_calls_total{job="resight"}[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of gRPC calls fail through no fault of the caller.
          runbook_url: docs/runbooks.md#resightapierrors

      - alert: ResightSlowLookups
        expr: |
          histogram_quantile(0.99, sum by (job, method, le) (
            rate(resight_grpc_seconds_bucket{job="resight", method=~"(Get|BatchGet|List|Find).*"}[5m])
          )) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of {{ $labels.method }} calls take more than half a second.
          runbook_url: docs/runbooks.md#resightslowlookups
