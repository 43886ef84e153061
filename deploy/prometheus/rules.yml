# Needs Prometheus 2.42 or later. `warning` and `critical` go to a person; `info` is only recorded.
# Alerts with the same `stream` and `concern` are one incident.
groups:
  - name: demur
    interval: 15s
    rules:
      # A replica that is working through a backlog describes the past, so it pages nobody.
      - record: stream:demur_current_drift_magnitude:max
        expr: |
          max by (stream) (
            demur_drift_magnitude and demur_drift_active == 1 and demur_event_age_seconds < 300
          )
      - record: stream_reason:demur_current_decisions:increase5m
        expr: |
          sum by (stream, reason) (
            increase(demur_decisions_total[5m]) and ignoring (decision, reason) demur_event_age_seconds < 300
          )
      # A share of a handful of events means nothing.
      - record: stream:demur_current_decisions:increase5m
        expr: sum by (stream) (stream_reason:demur_current_decisions:increase5m) >= 20
      - record: stream:demur_current_abstentions:ratio5m
        expr: |
          sum by (stream) (
            stream_reason:demur_current_decisions:increase5m{reason=~"over_represented|outside_reference"}
          ) / stream:demur_current_decisions:increase5m
      # A tombstone is decided as invalid, but is normal on a compacted topic.
      - record: stream:demur_current_invalid_events:ratio5m
        expr: |
          (
            sum by (stream) (stream_reason:demur_current_decisions:increase5m{reason="invalid_event"})
            - sum by (stream) (increase(demur_tombstones_total[5m]) and demur_event_age_seconds < 300)
          ) / stream:demur_current_decisions:increase5m
      - record: stream:demur_consumer_lag:sum
        expr: sum by (stream) (demur_consumer_lag)

      - alert: DemurDrift
        expr: stream:demur_current_drift_magnitude:max
        for: 10m
        keep_firing_for: 15m
        labels: {severity: warning, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} is drifting"
          description: At least {{ $value | humanizePercentage }} of traffic differs from the reference.
          features: &features >-
            {{- $named := printf "demur_feature_alerting{stream=%q}" $labels.stream -}}
            {{- $top := printf "sort_desc(topk(5, max by (feature) (demur_feature_drift_magnitude and %s)))" $named -}}
            {{- range $place, $each := query $top -}}
            {{ if $place }}, {{ end }}{{ $each.Labels.feature }} ({{ $each.Value | humanizePercentage }})
            {{- end -}}
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurdrift"

      - alert: DemurCostlyDrift
        expr: stream:demur_current_drift_magnitude:max and stream:demur_current_abstentions:ratio5m > 0.1
        for: 10m
        keep_firing_for: 15m
        labels: {severity: critical, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} is drifting, and the gate refuses over a tenth of it"
          description: At least {{ $value | humanizePercentage }} of traffic differs from the reference.
          features: *features
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurcostlydrift"

      # A timestamp, unlike a counter, shows a blip that fell between two scrapes or around a restart.
      - alert: DemurDriftSeen
        expr: time() - max by (stream) (max_over_time(demur_drift_last_active_timestamp_seconds[15m])) < 900
        labels: {severity: info, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} drifted in the last fifteen minutes"
          description: The sidecar's status page lists what changed.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurdriftseen"

      - alert: DemurHighAbstention
        expr: stream:demur_current_abstentions:ratio5m > 0.1
        for: 10m
        keep_firing_for: 15m
        labels: {severity: warning, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} has many abstentions"
          description: The gate refuses {{ $value | humanizePercentage }} of events.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurhighabstention"

      - alert: DemurInvalidEvents
        expr: stream:demur_current_invalid_events:ratio5m > 0.01
        for: 10m
        keep_firing_for: 15m
        labels: {severity: warning, concern: invalid}
        annotations:
          summary: "{{ $labels.stream }} carries invalid events"
          description: "{{ $value | humanizePercentage }} of events cannot be read."
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurinvalidevents"

      # Outcomes are late by nature, so their age is no reason to keep quiet.
      - alert: DemurCostRose
        expr: max by (stream) (demur_accepted_cost and demur_cost_alert_active == 1)
        for: 10m
        keep_firing_for: 15m
        labels: {severity: warning, concern: cost}
        annotations:
          summary: "{{ $labels.stream }} costs more than it did on the reference"
          description: Accepted events cost {{ $value | printf "%.2f" }} times the stated mean.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurcostrose"

      # The age keeps a busy stream's ordinary jitter out, and the comparison a backlog that is shrinking.
      - alert: DemurLagGrowing
        expr: |
          stream:demur_consumer_lag:sum > stream:demur_consumer_lag:sum offset 5m
          and max by (stream) (demur_event_age_seconds) > 60
        for: 10m
        keep_firing_for: 15m
        labels: {severity: warning, concern: sidecar}
        annotations:
          summary: "{{ $labels.stream }} is falling behind"
          description: "{{ $value | humanize }} events are waiting for a decision."
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurlaggrowing"

      - alert: DemurStalled
        expr: |
          group by (stream) (
            time() - demur_heartbeat_timestamp_seconds > 300
            or max by (stream) (demur_ready) == 0
            or (demur_consumer_lag > 0 and sum without (decision, reason) (rate(demur_decisions_total[5m])) == 0)
          )
        for: 5m
        labels: {severity: critical, concern: sidecar}
        annotations:
          summary: "{{ $labels.stream }} gets no decisions"
          description: A replica's loop is stuck, it decides none of its waiting events, or no replica is ready.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurstalled"

      # The first line names the stream for a day. The second covers a sidecar that was never scraped.
      - alert: DemurMissing
        expr: |
          group by (stream) (present_over_time(demur_info[1d])) unless group by (stream) (demur_info)
          or absent_over_time(demur_info[1d])
        for: 5m
        labels: {severity: critical, concern: sidecar}
        annotations:
          summary: '{{ or $labels.stream "Every stream" }} is unmonitored'
          description: Prometheus reaches no replica of the sidecar.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurmissing"
