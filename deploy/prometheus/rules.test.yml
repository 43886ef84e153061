# Run with: promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: an incident pages once for all replicas, keeps its onset when one goes, and resolves after fifteen quiet minutes
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x200}
      - {series: 'demur_event_age_seconds{stream="pay", instance="b"}', values: 1x200}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="amount", kind="shift"}', values: 100x5 stale}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="amount", kind="shift"}', values: 0.25x5 stale}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="amount", kind="shift"}', values: 1x5 stale}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="unknown", feature="amount", kind="shift"}', values: 1x5 stale}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="b", feature="amount", kind="shift"}', values: 103x20 stale}
      - {series: 'demur_incident_magnitude{stream="pay", instance="b", feature="amount", kind="shift"}', values: 0.25x20 stale}
      - {series: 'demur_incident_active{stream="pay", instance="b", feature="amount", kind="shift"}', values: 1x20 stale}
      - {series: 'demur_incident_harm{stream="pay", instance="b", verdict="unknown", feature="amount", kind="shift"}', values: 1x20 stale}
    promql_expr_test:
      - expr: &firing count by (alertname, stream, feature, onset) (ALERTS{alertstate="firing", alertname!="DemurMissing"})
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay", feature="amount", onset="100"}', value: 1}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay", feature="amount", onset="100"}', value: 1}
      - expr: *firing
        eval_time: 37m
        exp_samples: []
    alert_rule_test:
      - alertname: DemurDrift
        eval_time: 11m
        exp_alerts:
          - exp_labels: {stream: pay, severity: warning, concern: drift, feature: amount, kind: shift, onset: "100"}
            exp_annotations:
              summary: pay is drifting
              description: At least 25% of traffic differed from the reference.
              features: amount (shift)
              runbook_url: /user/runbook.md#demurdrift

  - name: a harmless incident is only recorded, a broken pipeline never is, and a harmful one pages during both
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x200}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="country", kind="new_value"}', values: 100x90}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="country", kind="new_value"}', values: 0.25x90}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="country", kind="new_value"}', values: 1x90}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="harmless", feature="country", kind="new_value"}', values: 1x90}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="age", kind="missing"}', values: 200x90}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="age", kind="missing"}', values: 0.25x90}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="age", kind="missing"}', values: 1x90}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="harmless", feature="age", kind="missing"}', values: 1x90}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="score", kind="shift"}', values: _x30 1800x60}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="score", kind="shift"}', values: _x30 0.25x60}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="score", kind="shift"}', values: _x30 1x60}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="harmful", feature="score", kind="shift"}', values: _x30 1x60}
      - {series: 'demur_harm{stream="pay", instance="a", verdict="harmful"}', values: 0x29 1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="DemurHarmlessDrift", stream="pay", feature="country", onset="100"}', value: 1}
          - {labels: '{alertname="DemurDrift", stream="pay", feature="age", onset="200"}', value: 1}
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="DemurHarmlessDrift", stream="pay", feature="country", onset="100"}', value: 1}
          - {labels: '{alertname="DemurDrift", stream="pay", feature="age", onset="200"}', value: 1}
          - {labels: '{alertname="DemurDrift", stream="pay", feature="score", onset="1800"}', value: 1}
          - {labels: '{alertname="DemurCostlyDrift", stream="pay", feature="score", onset="1800"}', value: 1}
    alert_rule_test:
      - alertname: DemurCostlyDrift
        eval_time: 45m
        exp_alerts:
          - exp_labels: {stream: pay, severity: critical, concern: drift, feature: score, kind: shift, onset: "1800"}
            exp_annotations:
              summary: pay is drifting, and the model's cost has risen
              description: At least 25% of traffic differed from the reference.
              features: score (shift)
              runbook_url: /user/runbook.md#demurcostlydrift

  - name: incidents of eight minutes page only when they keep coming
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x200}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="amount", kind="shift"}', values: 100x8 stale _x7 100x7 stale _x7 100x3}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="amount", kind="shift"}', values: 0.25x8 stale _x7 0.25x7 stale _x7 0.25x3}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="amount", kind="shift"}', values: 1x8 stale _x7 1x7 stale _x7 1x3}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="unknown", feature="amount", kind="shift"}', values: 1x8 stale _x7 1x7 stale _x7 1x3}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="age", kind="shift"}', values: _x8 500x8 stale _x7 500x7 stale}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="age", kind="shift"}', values: _x8 0.25x8 stale _x7 0.25x7 stale}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="age", kind="shift"}', values: _x8 1x8 stale _x7 1x7 stale}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="unknown", feature="age", kind="shift"}', values: _x8 1x8 stale _x7 1x7 stale}
      - {series: 'demur_drift_active{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_drift_magnitude{stream="pay", instance="a"}', values: 0.25x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 29m
        exp_samples: []
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="DemurScatteredDrift", stream="pay"}', value: 1}

  - name: old events in a backlog do not page
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 7200x90}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="amount", kind="shift"}', values: 100x90}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="amount", kind="shift"}', values: 0.25x90}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="amount", kind="shift"}', values: 1x90}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="unknown", feature="amount", kind="shift"}', values: 1x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="over_represented"}', values: 0+500x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="invalid_event"}', values: 0+500x90}
      - {series: 'demur_tombstones_total{stream="pay", instance="a"}', values: 0x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a restart does not resolve an incident
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x14 stale _ _ NaN 1x30}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="amount", kind="shift"}', values: 100x14 stale _ _ 100x30}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="amount", kind="shift"}', values: 0.25x14 stale _ _ 0.25x30}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="amount", kind="shift"}', values: 1x14 stale _ _ 1x30}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="unknown", feature="amount", kind="shift"}', values: 1x14 stale _ _ 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay", feature="amount", onset="100"}', value: 1}
      - expr: *firing
        eval_time: 32m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay", feature="amount", onset="100"}', value: 1}

  - name: an incident is critical once it costs many abstentions, and speaks for them
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x200}
      - {series: 'demur_incident_onset_timestamp_seconds{stream="pay", instance="a", feature="amount", kind="shift"}', values: 100x90}
      - {series: 'demur_incident_magnitude{stream="pay", instance="a", feature="amount", kind="shift"}', values: 0.25x90}
      - {series: 'demur_incident_active{stream="pay", instance="a", feature="amount", kind="shift"}', values: 1x90}
      - {series: 'demur_incident_harm{stream="pay", instance="a", verdict="unknown", feature="amount", kind="shift"}', values: 1x90}
      - {series: 'demur_incident_suspect{stream="pay", instance="a", feature="amount", kind="shift"}', values: 1x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="none"}', values: 0+700x90}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="over_represented"}', values: 0+20x20 700+300x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay", feature="amount", onset="100"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="DemurDrift", stream="pay", feature="amount", onset="100"}', value: 1}
          - {labels: '{alertname="DemurCostlyDrift", stream="pay", feature="amount", onset="100"}', value: 1}

  - name: shares are over all replicas, and high_risk counts only above its share in the reference
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="outside_reference"}', values: 0+50x90}
      - {series: 'demur_event_age_seconds{stream="pay", instance="b"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="pay", instance="b", reason="none"}', values: 0+950x90}
      - {series: 'demur_event_age_seconds{stream="usual", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="usual", instance="a", reason="none"}', values: 0+650x90}
      - {series: 'demur_decisions_total{stream="usual", instance="a", reason="high_risk"}', values: 0+350x90}
      - {series: 'demur_usual_high_risk_ratio{stream="usual", instance="a"}', values: 0.3x90}
      - {series: 'demur_event_age_seconds{stream="risky", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="risky", instance="a", reason="none"}', values: 0+500x90}
      - {series: 'demur_decisions_total{stream="risky", instance="a", reason="high_risk"}', values: 0+500x90}
      - {series: 'demur_usual_high_risk_ratio{stream="risky", instance="a"}', values: 0.3x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="DemurHighAbstention", stream="risky"}', value: 1}
    alert_rule_test:
      - alertname: DemurHighAbstention
        eval_time: 30m
        exp_alerts:
          - exp_labels: {stream: risky, severity: warning, concern: drift}
            exp_annotations:
              summary: risky has many abstentions
              description: The gate refuses 20% of events.
              runbook_url: /user/runbook.md#demurhighabstention

  - name: at one event a minute and at 100,000 a second, refusing all is critical
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="slow", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="slow", instance="a", reason="none"}', values: 0+1x10 10x90}
      - {series: 'demur_decisions_total{stream="slow", instance="a", reason="invalid_event"}', values: 0x10 1+1x90}
      - {series: 'demur_tombstones_total{stream="slow", instance="a"}', values: 0x90}
      - {series: 'demur_event_age_seconds{stream="fast", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="fast", instance="a", reason="none"}', values: 0+6000000x10 60000000x90}
      - {series: 'demur_decisions_total{stream="fast", instance="a", reason="invalid_event"}', values: 0x10 6000000+6000000x90}
      - {series: 'demur_tombstones_total{stream="fast", instance="a"}', values: 0x90}
      - {series: 'demur_event_age_seconds{stream="slow-new", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="slow-new", instance="a", reason="none"}', values: 0+1x10 10x90}
      - {series: 'demur_decisions_total{stream="slow-new", instance="a", reason="outside_reference"}', values: 0x10 1+1x90}
      - {series: 'demur_event_age_seconds{stream="fast-new", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="fast-new", instance="a", reason="none"}', values: 0+6000000x10 60000000x90}
      - {series: 'demur_decisions_total{stream="fast-new", instance="a", reason="outside_reference"}', values: 0x10 6000000+6000000x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 24m
        exp_samples:
          - {labels: '{alertname="DemurInvalidEvents", stream="slow"}', value: 1}
          - {labels: '{alertname="DemurInvalidEvents", stream="fast"}', value: 1}
          - {labels: '{alertname="DemurHighAbstention", stream="fast-new"}', value: 1}
      - expr: *firing
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="DemurInvalidEvents", stream="slow"}', value: 1}
          - {labels: '{alertname="DemurAllRefused", stream="slow"}', value: 1}
          - {labels: '{alertname="DemurInvalidEvents", stream="fast"}', value: 1}
          - {labels: '{alertname="DemurAllRefused", stream="fast"}', value: 1}
          - {labels: '{alertname="DemurHighAbstention", stream="slow-new"}', value: 1}
          - {labels: '{alertname="DemurAllRefused", stream="slow-new"}', value: 1}
          - {labels: '{alertname="DemurHighAbstention", stream="fast-new"}', value: 1}
          - {labels: '{alertname="DemurAllRefused", stream="fast-new"}', value: 1}

  - name: on a slow stream a lasting share pages, and two stray events do not; nor does a burst on a fast one
    interval: 1m
    input_series:
      - {series: 'demur_event_age_seconds{stream="pay", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="none"}', values: 0+0.75x200}
      - {series: 'demur_decisions_total{stream="pay", instance="a", reason="over_represented"}', values: 0+0.25x200}
      - {series: 'demur_event_age_seconds{stream="stray", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="stray", instance="a", reason="none"}', values: 0+1x200}
      - {series: 'demur_decisions_total{stream="stray", instance="a", reason="invalid_event"}', values: 0x100 1 2x100}
      - {series: 'demur_tombstones_total{stream="stray", instance="a"}', values: 0x200}
      - {series: 'demur_event_age_seconds{stream="burst", instance="a"}', values: 1x200}
      - {series: 'demur_decisions_total{stream="burst", instance="a", reason="none"}', values: 0+6000x200}
      - {series: 'demur_decisions_total{stream="burst", instance="a", reason="invalid_event"}', values: 0x100 6000 12000x100}
      - {series: 'demur_tombstones_total{stream="burst", instance="a"}', values: 0x200}
    promql_expr_test:
      - expr: *firing
        eval_time: 115m
        exp_samples:
          - {labels: '{alertname="DemurHighAbstention", stream="pay"}', value: 1}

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

  - name: harm that no incident explains is critical
    interval: 1m
    input_series:
      - {series: 'demur_harm{stream="pay", instance="a", verdict="harmful"}', values: 1x20 0x60}
      - {series: 'demur_harm{stream="pay", instance="b", verdict="harmful"}', values: 0x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="DemurCostRose", stream="pay"}', value: 1}
      - expr: *firing
        eval_time: 37m
        exp_samples: []

  - name: a silence pages when it is far longer than usual, and the sidecar can read
    interval: 1m
    input_series:
      - {series: 'demur_last_event_timestamp_seconds{stream="pay", instance="a"}', values: 0+60x10 600x90}
      - {series: 'demur_usual_pause_seconds{stream="pay", instance="a"}', values: 0x90}
      - {series: 'demur_ready{stream="pay", instance="a"}', values: 1x90}
      - {series: 'demur_last_event_timestamp_seconds{stream="slow", instance="a"}', values: 0+60x10 600x90}
      - {series: 'demur_usual_pause_seconds{stream="slow", instance="a"}', values: 240x90}
      - {series: 'demur_ready{stream="slow", instance="a"}', values: 1x90}
      - {series: 'demur_last_event_timestamp_seconds{stream="nightly", instance="a"}', values: 0+60x10 600x90}
      - {series: 'demur_usual_pause_seconds{stream="nightly", instance="a"}', values: 40000x90}
      - {series: 'demur_ready{stream="nightly", instance="a"}', values: 1x90}
      - {series: 'demur_last_event_timestamp_seconds{stream="new", instance="a"}', values: 0+60x10 600x90}
      - {series: 'demur_usual_pause_seconds{stream="new", instance="a"}', values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: 'demur_ready{stream="new", instance="a"}', values: 1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="DemurSilent", stream="pay"}', value: 1}
      - expr: *firing
        eval_time: 29m
        exp_samples:
          - {labels: '{alertname="DemurSilent", stream="pay"}', value: 1}
          - {labels: '{alertname="DemurSilent", stream="slow"}', value: 1}

  - name: a stream is down when no replica has it up, and a refused file is a warning
    interval: 1m
    input_series:
      - {series: 'demur_stream_up{stream="pay", instance="a"}', values: 0x90}
      - {series: 'demur_stream_up{stream="ads", instance="a"}', values: 0x90}
      - {series: 'demur_stream_up{stream="ads", instance="b"}', values: 1x90}
      - {series: 'demur_stream_reload_successful{stream="ads", instance="a"}', values: 0x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="DemurStreamDown", stream="pay"}', value: 1}
          - {labels: '{alertname="DemurReloadFailed", stream="ads"}', value: 1}
