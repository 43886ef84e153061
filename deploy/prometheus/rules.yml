# Needs Prometheus 2.42 or later. `warning` and `critical` go to a person; `info` is only recorded.
# Alerts with the same `stream`, `concern` and `onset` are one notification.
# connectors/replay/rules.py works out the same pages for a replay, and a test holds the two together.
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

      # An incident keeps the onset that it was first seen with, whatever becomes of that replica.
      - record: incident:demur_incident_onset_timestamp_seconds:first
        expr: |
          last_over_time(incident:demur_incident_onset_timestamp_seconds:first[15m])
          and on (stream, feature, kind) demur_incident_onset_timestamp_seconds
          or min by (stream, feature, kind) (demur_incident_onset_timestamp_seconds)
      - record: incident:demur_current_incident_magnitude:max
        expr: |
          count_values by (stream, feature, kind) ("onset", incident:demur_incident_onset_timestamp_seconds:first)
          * ignoring (onset) group_left max by (stream, feature, kind) (
            demur_incident_magnitude and ignoring (feature, kind) demur_event_age_seconds < 300
          )
      # A broken pipeline reaches a person even where it does no harm.
      - record: incident:demur_incident_needs_a_person:max
        expr: |
          max by (stream, feature, kind) (
            (demur_incident_harm{verdict!="harmless"} or demur_incident_harm{kind=~"missing|stuck|jump"})
            and ignoring (verdict) demur_incident_active == 1
          )

      - record: stream_reason:demur_current_decisions:increase
        labels: {window: 5m}
        expr: |
          sum by (stream, reason) (
            (
              increase(demur_decisions_total[5m])
              or label_replace(increase(demur_tombstones_total[5m]), "reason", "tombstone", "", "")
            ) and ignoring (decision, reason) demur_event_age_seconds < 300
          )
      - record: stream_reason:demur_current_decisions:increase
        labels: {window: 30m}
        expr: |
          sum by (stream, reason) (
            (
              increase(demur_decisions_total[30m])
              or label_replace(increase(demur_tombstones_total[30m]), "reason", "tombstone", "", "")
            ) and ignoring (decision, reason) demur_event_age_seconds < 300
          )
      - record: stream_reason:demur_current_decisions:increase
        labels: {window: 2h}
        expr: |
          sum by (stream, reason) (
            (
              increase(demur_decisions_total[2h])
              or label_replace(increase(demur_tombstones_total[2h]), "reason", "tombstone", "", "")
            ) and ignoring (decision, reason) demur_event_age_seconds < 300
          )
      - record: stream:demur_current_decisions:increase
        expr: sum without (reason) (stream_reason:demur_current_decisions:increase{reason!="tombstone"})
      # The gate refuses some events as high_risk on any day. Only those above the reference's share count.
      - record: stream:demur_current_refusals:increase
        labels: {concern: drift}
        expr: |
          sum without (reason) (
            stream_reason:demur_current_decisions:increase{reason=~"over_represented|outside_reference"}
            or clamp_min(
              sum without (reason) (stream_reason:demur_current_decisions:increase{reason="high_risk"})
              - sum without (reason) (stream_reason:demur_current_decisions:increase{reason!~"tombstone|invalid_event"})
              * on (stream) group_left max by (stream) (demur_usual_high_risk_ratio),
              0
            )
          )
      # A tombstone is decided as invalid, but is normal on a compacted topic.
      - record: stream:demur_current_refusals:increase
        labels: {concern: invalid}
        expr: |
          stream_reason:demur_current_decisions:increase{reason="invalid_event"}
          - ignoring (reason) stream_reason:demur_current_decisions:increase{reason="tombstone"}
      - record: stream:demur_current_refusals:allowed
        labels: {concern: drift}
        expr: 0.1 * stream:demur_current_decisions:increase
      - record: stream:demur_current_refusals:allowed
        labels: {concern: invalid}
        expr: 0.01 * stream:demur_current_decisions:increase
      # The share refused, where it passes what is allowed by more than chance: a standard deviation and two
      # events. A slow stream may show that over a longer window, if the last half hour agrees.
      - record: stream:demur_excess_refusals:ratio
        expr: |
          max without (window) (
            stream:demur_current_refusals:increase / ignoring (concern) group_left stream:demur_current_decisions:increase
            and stream:demur_current_refusals:increase
              > stream:demur_current_refusals:allowed + sqrt(stream:demur_current_refusals:allowed) + 2
            and (
              stream:demur_current_refusals:increase{window="5m"}
              or stream:demur_current_refusals:increase
              and ignoring (window) stream:demur_current_refusals:increase{window="30m"} > stream:demur_current_refusals:allowed
              and on (stream) stream:demur_current_decisions:increase{window="30m"} < 600
            )
          )
      # Refusals are put down to the suspect incidents, and stay so while they last.
      - record: incident:demur_incident_causes_refusals:max
        expr: |
          max by (stream, feature, kind) (demur_incident_harm{verdict="unknown"})
          and on (stream) stream:demur_excess_refusals:ratio{concern="drift"}
          and on (stream, feature, kind) (demur_incident_suspect == 1 or incident:demur_incident_causes_refusals:max)
      - record: stream:demur_consumer_lag:sum
        expr: sum by (stream) (demur_consumer_lag)

      - alert: DemurDrift
        expr: |
          incident:demur_current_incident_magnitude:max
          and ignoring (onset) incident:demur_incident_needs_a_person:max
        for: 10m
        keep_firing_for: 15m
        labels: {severity: warning, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} is drifting"
          description: &reach At least {{ $value | humanizePercentage }} of traffic differed from the reference.
          features: &incident "{{ $labels.feature }} ({{ $labels.kind }})"
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurdrift"

      - alert: DemurCostlyDrift
        expr: |
          incident:demur_current_incident_magnitude:max and on (stream, feature, kind)
          (demur_incident_harm{verdict="harmful"} or incident:demur_incident_causes_refusals:max)
        for: 10m
        keep_firing_for: 15m
        labels: {severity: critical, concern: drift}
        annotations:
          summary: >-
            {{ $labels.stream }} is drifting, and
            {{ if printf "demur_harm{stream=%q, verdict='harmful'} == 1" $labels.stream | query -}}
            the model's cost has risen{{ else }}the gate refuses over a tenth of it{{ end }}
          description: *reach
          features: *incident
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurcostlydrift"

      - alert: DemurHarmlessDrift
        expr: |
          incident:demur_current_incident_magnitude:max
          and on (stream, feature, kind) demur_incident_harm{verdict="harmless"}
          unless ignoring (onset) incident:demur_incident_needs_a_person:max
        for: 10m
        labels: {severity: info, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} is drifting, and outcomes show no harm"
          description: *reach
          features: *incident
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurharmlessdrift"

      # The next four speak for the whole stream where no incident does, so they come after the incidents' rules.
      - alert: DemurScatteredDrift
        expr: |
          stream:demur_current_drift_magnitude:max and on (stream) incident:demur_incident_needs_a_person:max
          unless on (stream) ALERTS{alertname="DemurDrift", alertstate="firing"}
        for: 30m
        keep_firing_for: 15m
        labels: {severity: warning, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} is drifting, in one feature after another"
          description: At least {{ $value | humanizePercentage }} of traffic differs from the reference.
          features: &features >-
            {{- $named := printf "demur_feature_alerting{stream=%q}" $labels.stream -}}
            {{- $top := printf "sort_desc(topk(5, max by (feature) (demur_feature_drift_magnitude and %s)))" $named -}}
            {{- range $place, $each := query $top -}}
            {{ if $place }}, {{ end }}{{ $each.Labels.feature }} ({{ $each.Value | humanizePercentage }})
            {{- end -}}
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurscattereddrift"

      # Outcomes are late by nature, so their age is no reason to keep quiet.
      - alert: DemurCostRose
        expr: |
          group by (stream) (demur_harm{verdict="harmful"} == 1)
          unless on (stream) ALERTS{alertname="DemurCostlyDrift", alertstate="firing"}
        for: 10m
        keep_firing_for: 15m
        labels: {severity: critical, concern: cost}
        annotations:
          summary: "{{ $labels.stream }} costs more than it did on the reference"
          description: Outcomes, or else the estimate, put the model's cost surely above its usual range.
          features: *features
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurcostrose"

      # Two minutes longer than an incident waits, since refusals can begin before it opens.
      - alert: DemurHighAbstention
        expr: |
          stream:demur_excess_refusals:ratio{concern="drift"}
          unless on (stream) ALERTS{alertname="DemurCostlyDrift", alertstate="firing"}
        for: 12m
        keep_firing_for: 15m
        labels: {severity: warning, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} has many abstentions"
          description: The gate refuses {{ $value | humanizePercentage }} of events.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurhighabstention"

      # Its concern is drift or invalid, so that it escalates the warning that it comes with.
      - alert: DemurAllRefused
        expr: |
          stream:demur_excess_refusals:ratio and ignoring (window)
            stream:demur_current_refusals:increase{window="5m"}
            > ignoring (concern) group_left 0.9 * stream:demur_current_decisions:increase
          unless on (stream, concern) ALERTS{alertname="DemurCostlyDrift", alertstate="firing"}
        for: 12m
        keep_firing_for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stream }} has nearly every event refused"
          description: Over nine events in ten get no answer from the model.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurallrefused"

      # A timestamp, unlike a counter, shows a blip that fell between two scrapes or around a restart.
      - alert: DemurDriftSeen
        expr: time() - max by (stream) (max_over_time(demur_drift_last_active_timestamp_seconds[15m])) < 900
        labels: {severity: info, concern: drift}
        annotations:
          summary: "{{ $labels.stream }} drifted in the last fifteen minutes"
          description: The sidecar's status page lists what changed.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurdriftseen"

      - alert: DemurInvalidEvents
        expr: stream:demur_excess_refusals:ratio{concern="invalid"}
        for: 10m
        keep_firing_for: 15m
        labels: {severity: warning, concern: invalid}
        annotations:
          summary: "{{ $labels.stream }} carries invalid events"
          description: "{{ $value | humanizePercentage }} of events cannot be read."
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurinvalidevents"

      # A sidecar that cannot read is stalled or down, and says nothing of its topic.
      - alert: DemurSilent
        expr: |
          time() - max by (stream) (demur_last_event_timestamp_seconds)
          > clamp_min(3 * max by (stream) (demur_usual_pause_seconds), 300)
          and max by (stream) (demur_ready) == 1
        for: 5m
        labels: {severity: warning, concern: silence}
        annotations:
          summary: "{{ $labels.stream }} has gone silent"
          description: No event has come for {{ $value | humanizeDuration }}, far longer than is usual for it.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demursilent"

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

      - alert: DemurStreamDown
        expr: max by (stream) (demur_stream_up) == 0
        for: 5m
        labels: {severity: critical, concern: sidecar}
        annotations:
          summary: "{{ $labels.stream }} is down"
          description: In every replica, the stream has failed or cannot reach Kafka.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurstreamdown"

      - alert: DemurReloadFailed
        expr: group by (stream) (demur_stream_reload_successful == 0 or demur_config_reload_successful == 0)
        for: 5m
        labels: {severity: warning, concern: reload}
        annotations:
          summary: '{{ or $labels.stream "The configuration" }} could not be reloaded'
          description: A changed file was refused, and the old one is still in force.
          runbook_url: "{{ $externalURL }}/user/runbook.md#demurreloadfailed"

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
