# Run with: promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: a sustained drift pages once for all replicas, and resolves after fifteen quiet minutes
    interval: 1m
    input_series:
      - {series: 'demur_drift_active{stream="pay", instance="a"}', values: 1x20 0x60}
      - {series: 'demur_drift_magnitude{stream="pay", instance="a"}', values: 0.25x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_drift_active{stream="pay", instance="b"}', values: 1x20 0x60}
      - {series: 'demur_drift_magnitude{stream="pay", instance="b"}', values: 0.2x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="b"}', values: 1x90}
      - {series: 'demur_drift_active{stream="ads", instance="c"}', values: 0x90}
      - {series: 'demur_drift_magnitude{stream="ads", instance="c"}', values: 0.25x90}
      - {series: 'demur_event_age_seconds{stream="ads", instance="c"}', values: 1x90}
      - {series: 'demur_feature_drift_magnitude{stream="pay", instance="a", feature="country"}', values: 0.1x90}
      - {series: 'demur_feature_alerting{stream="pay", instance="a", feature="country"}', values: 1x90}
      - {series: 'demur_feature_drift_magnitude{stream="pay", instance="a", feature="amount"}', values: 0.25x90}
      - {series: 'demur_feature_alerting{stream="pay", instance="a", feature="amount"}', values: 1x90}
      - {series: 'demur_feature_drift_magnitude{stream="pay", instance="b", feature="amount"}', values: 0.2x90}
      - {series: 'demur_feature_alerting{stream="pay", instance="b", feature="amount"}', values: 1x90}
      - {series: 'demur_feature_drift_magnitude{stream="pay", instance="a", feature="age"}', values: 0.01x90}
      - {series: 'demur_feature_drift_magnitude{stream="ads", instance="c", feature="clicks"}', values: 0.9x90}
      - {series: 'demur_feature_alerting{stream="ads", instance="c", feature="clicks"}', values: 1x90}
    promql_expr_test:
      - expr: &firing count by (alertname, stream) (ALERTS{alertstate="firing", alertname!="DemurMissing"})
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay"}', value: 1}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay"}', value: 1}
      - expr: *firing
        eval_time: 37m
        exp_samples: []
    alert_rule_test:
      - alertname: DemurDrift
        eval_time: 11m
        exp_alerts:
          - exp_labels: {stream: pay, severity: warning, concern: drift}
            exp_annotations:
              summary: pay is drifting
              description: At least 25% of traffic differs from the reference.
              features: amount (25%), country (10%)
              runbook_url: /user/runbook.md#demurdrift

  - name: drifts of eight minutes do not page
    interval: 1m
    input_series:
      - {series: 'demur_drift_active{stream="pay", instance="a"}', values: 1x7 0x1 1x7 0x30}
      - {series: 'demur_drift_magnitude{stream="pay", instance="a"}', values: 0.25x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples: []

  - name: old events in a backlog do not page
    interval: 1m
    input_series:
      - {series: 'demur_drift_active{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_drift_magnitude{stream="pay", instance="a"}', values: 0.25x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 7200x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="over_represented"}', values: 0+500x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="invalid_event"}', values: 0+500x90}
      - {series: 'demur_tombstones_total{stream="pay", instance="a"}', values: 0x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a restart does not resolve a drift
    interval: 1m
    input_series:
      - {series: 'demur_drift_active{stream="pay", instance="a"}', values: 1x14 stale _ _ 1x30}
      - {series: 'demur_drift_magnitude{stream="pay", instance="a"}', values: 0.25x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x14 stale _ _ NaN 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay"}', value: 1}
      - expr: *firing
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay"}', value: 1}

  - name: a drift is critical once it costs many abstentions
    interval: 1m
    input_series:
      - {series: 'demur_drift_active{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_drift_magnitude{stream="pay", instance="a"}', values: 0.25x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_feature_drift_magnitude{stream="pay", instance="a", feature="amount"}', values: 0.25x90}
      - {series: 'demur_feature_alerting{stream="pay", instance="a", feature="amount"}', values: 1x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="none"}', values: 0+700x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="over_represented"}', values: 0+20x20 700+300x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay"}', value: 1}
          - {labels: '{alertname="DemurCostlyDrift", stream="pay"}', value: 1}
          - {labels: '{alertname="DemurHighAbstention", stream="pay"}', value: 1}
    alert_rule_test:
      - alertname: DemurCostlyDrift
        eval_time: 40m
        exp_alerts:
          - exp_labels: {stream: pay, severity: critical, concern: drift}
            exp_annotations:
              summary: pay is drifting, and the gate refuses over a tenth of it
              description: At least 25% of traffic differs from the reference.
              features: amount (25%)
              runbook_url: /user/runbook.md#demurcostlydrift
      - alertname: DemurHighAbstention
        eval_time: 40m
        exp_alerts:
          - exp_labels: {stream: pay, severity: warning, concern: drift}
            exp_annotations:
              summary: pay has many abstentions
              description: The gate refuses 30% of events.
              runbook_url: /user/runbook.md#demurhighabstention

  - name: shares are over all replicas, and need enough events
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="outside_reference"}', values: 0+50x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="b"}', values: 1x90}
      - {series: 'demur_decisions_total{stream="pay", instance="b", reason="none"}', values: 0+950x90}
      - {series: 'demur_event_age_seconds{stream="ads", instance="a"}', values: 1x90}
      - {series: 'demur_decisions_total{stream="ads", instance="a", reason="invalid_event"}', values: 0+1x90}
      - {series: 'demur_tombstones_total{stream="ads", instance="a"}', values: 0x90}
      - {series: 'demur_decisions_total{stream="ads", instance="a", reason="outside_reference"}', values: 0+1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a blip between two scrapes is recorded, and outlasts a restart
    interval: 1m
    input_series:
      - {series: 'demur_drift_active{stream="pay", instance="a"}', values: 0x90}
      - {series: 'demur_drift_magnitude{stream="pay", instance="a"}', values: 0.25x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_drift_last_active_timestamp_seconds{stream="pay", instance="a"}', values: 0x20 1230 stale 0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="DemurDriftSeen", stream="pay"}', value: 1}
      - expr: *firing
        eval_time: 37m
        exp_samples: []
    alert_rule_test:
      - alertname: DemurDriftSeen
        eval_time: 22m
        exp_alerts:
          - exp_labels: {stream: pay, severity: info, concern: drift}
            exp_annotations:
              summary: pay drifted in the last fifteen minutes
              description: The sidecar's status page lists what changed.
              runbook_url: /user/runbook.md#demurdriftseen

  - name: invalid events page, and tombstones do not
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="none"}', values: 0+930x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="invalid_event"}', values: 0+25x20 570+70x60}
      - {series: 'demur_tombstones_total{stream="pay", instance="a"}', values: 0+20x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="DemurInvalidEvents", stream="pay"}', value: 1}
    alert_rule_test:
      - alertname: DemurInvalidEvents
        eval_time: 40m
        exp_alerts:
          - exp_labels: {stream: pay, severity: warning, concern: invalid}
            exp_annotations:
              summary: pay carries invalid events
              description: 5% of events cannot be read.
              runbook_url: /user/runbook.md#demurinvalidevents

  - name: lag pages when it grows, not when it drains or events are fresh
    interval: 1m
    input_series:
      - {series: 'demur_consumer_lag{stream="pay", instance="a"}', values: 0+1000x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 0+30x90}
      - {series: 'demur_consumer_lag{stream="draining", instance="a"}', values: 90000-1000x90}
      - {series: 'demur_event_age_seconds{stream="draining", instance="a"}', values: 9000-90x90}
      - {series: 'demur_consumer_lag{stream="fresh", instance="a"}', values: 0+10x90}
      - {series: 'demur_event_age_seconds{stream="fresh", instance="a"}', values: 1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="DemurLagGrowing", stream="pay"}', value: 1}
    alert_rule_test:
      - alertname: DemurLagGrowing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {stream: pay, severity: warning, concern: sidecar}
            exp_annotations:
              summary: pay is falling behind
              description: 20k events are waiting for a decision.
              runbook_url: /user/runbook.md#demurlaggrowing

  - name: a stuck, unready or blocked sidecar pages; an idle one and a spare replica do not
    interval: 1m
    input_series:
      - {series: 'demur_heartbeat_timestamp_seconds{stream="stuck", instance="a"}', values: 0x90}
      - {series: 'demur_ready{stream="unready", instance="a"}', values: 0x90}
      - {series: 'demur_consumer_lag{stream="blocked", instance="a"}', values: 50x90}
      - {series: 'demur_decisions_total{stream="blocked", instance="a", reason="none"}', values: 9x90}
      - {series: 'demur_heartbeat_timestamp_seconds{stream="pay", instance="a"}', values: 0+60x90}
      - {series: 'demur_ready{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_ready{stream="pay", instance="b"}', values: 0x90}
      - {series: 'demur_consumer_lag{stream="pay", instance="a"}', values: 0x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="none"}', values: 9x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="DemurStalled", stream="stuck"}', value: 1}
          - {labels: '{alertname="DemurStalled", stream="unready"}', value: 1}
          - {labels: '{alertname="DemurStalled", stream="blocked"}', value: 1}

  - name: a stream is missing when its last replica goes
    interval: 1m
    input_series:
      - {series: 'demur_info{stream="pay", instance="a"}', values: 1x5 stale}
      - {series: 'demur_info{stream="pay", instance="b"}', values: 1x20 stale}
      - {series: 'demur_info{stream="ads", instance="a"}', values: 1x90}
    alert_rule_test:
      - alertname: DemurMissing
        eval_time: 25m
        exp_alerts: []
      - alertname: DemurMissing
        eval_time: 27m
        exp_alerts:
          - exp_labels: {stream: pay, severity: critical, concern: sidecar}
            exp_annotations:
              summary: pay is unmonitored
              description: Prometheus reaches no replica of the sidecar.
              runbook_url: /user/runbook.md#demurmissing

  - name: a sidecar that was never scraped is missing
    interval: 1m
    input_series:
      - {series: 'up{stream="pay", instance="a"}', values: 0x90}
    alert_rule_test:
      - alertname: DemurMissing
        eval_time: 4m
        exp_alerts: []
      - alertname: DemurMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, concern: sidecar}
            exp_annotations:
              summary: Every stream is unmonitored
              description: Prometheus reaches no replica of the sidecar.
              runbook_url: /user/runbook.md#demurmissing

  - name: real costs page only where the sidecar is sure that they rose
    interval: 1m
    input_series:
      - {series: 'demur_cost_alert_active{stream="pay", instance="a"}', values: 1x20 0x60}
      - {series: 'demur_accepted_cost{stream="pay", instance="a"}', values: 2.5x90}
      - {series: 'demur_cost_alert_active{stream="pay", instance="b"}', values: 0x90}
      - {series: 'demur_accepted_cost{stream="pay", instance="b"}', values: 4x90}
    alert_rule_test:
      - alertname: DemurCostRose
        eval_time: 9m
        exp_alerts: []
      - alertname: DemurCostRose
        eval_time: 11m
        exp_alerts:
          - exp_labels: {stream: pay, severity: warning, concern: cost}
            exp_annotations:
              summary: pay costs more than it did on the reference
              description: Accepted events cost 2.50 times the stated mean.
              runbook_url: /user/runbook.md#demurcostrose
      - alertname: DemurCostRose
        eval_time: 37m
        exp_alerts: []
