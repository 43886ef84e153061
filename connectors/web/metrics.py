"""Prometheus metrics, read from the pipeline's latest snapshot at scrape time."""

import math
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from connectors.pipeline import Pipeline
from connectors.snapshot import Snapshot
from connectors.vitals import LATENCY_BOUNDS, Vitals
from connectors.web.families import family
from connectors.web.harm_metrics import incident_metrics, model_metrics
from connectors.web.redaction import without_values
from monitor.feedback.outcomes import OutcomeStatus
from monitor.results import REASONS
from monitor.status import Status

VERSION = version("demur")
PLOTTED_FEATURES = 20
"""Only this many features export their cells, the most drifted first, which bounds the series."""
EXPORTED_SEGMENTS = 50
OUTCOME_RESULTS = ("counted", "abstained", "repeated", "unmatched", "invalid")


def registry_of(*pipelines: Pipeline, show_values: bool = False) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_PipelineCollector(pipelines, show_values))
    ProcessCollector(registry=registry)
    return registry


class _PipelineCollector(Collector):
    def __init__(self, pipelines: Iterable[Pipeline], show_values: bool) -> None:
        self._pipelines, self._show_values = pipelines, show_values

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        for pipeline in self._pipelines:
            for metric in self._of(pipeline):
                if (first := families.setdefault(metric.name, metric)) is not metric:
                    first.samples += metric.samples
        return iter(families.values())

    def _of(self, pipeline: Pipeline) -> Iterator[Metric]:
        snapshot = pipeline.snapshot if self._show_values else without_values(pipeline.snapshot)
        identity = {"reference": snapshot.status.reference, "version": VERSION}
        for metric in (
            family("info", "Always 1. Names the reference and the release.", [(identity, 1)]),
            *_gate(snapshot),
            *_drift(snapshot),
            *_features(snapshot.status),
            *incident_metrics(snapshot),
            *model_metrics(snapshot.status.model),
            *_outcomes(snapshot.outcomes),
            *_loop(pipeline.vitals),
        ):
            for sample in metric.samples:
                sample.labels["stream"] = snapshot.stream
            yield metric


def _gate(snapshot: Snapshot) -> Iterator[Metric]:
    status = snapshot.status
    outcomes = [{"decision": "abstain" if why else "accept", "reason": why or "none"} for why in REASONS]
    yield family("decisions_total", "Events decided.", zip(outcomes, snapshot.decisions, strict=True))
    yield family(
        "over_capacity_total", "Events accepted only because reviewers were full.", snapshot.over_capacity
    )
    yield family("threshold", "d: the density ratio above which events may be refused.", status.d)
    yield family("worst_case_cost", "The bound on cost per event; 1 without drift.", status.worst_case_cost)
    yield family("exposure", "The largest accepted mass in a cell over its reference mass.", status.exposure)
    yield family("abstain_cost", "The setting: what one abstention costs.", snapshot.settings.abstain_cost)


def _drift(snapshot: Snapshot) -> Iterator[Metric]:
    status = snapshot.status
    yield family("drift_active", "1 while the drift alert is on.", status.drift_active)
    yield family("drift_alerts_total", "Drift alerts fired.", snapshot.alerts_fired)
    yield family(
        "drift_last_active_timestamp_seconds",
        "When the drift alert was last on; 0 if never.",
        snapshot.last_drift_time,
    )
    yield family("drift_magnitude", "A lower bound on the share of traffic that differs.", status.magnitude)
    yield family("drift_tolerance", "The setting: the magnitude allowed.", snapshot.settings.tolerance)
    for name, meaning, value in (
        ("accuracy", "Balanced accuracy", status.c2st_accuracy),
        ("p_value", "The p-value", status.c2st_p_value),
    ):
        yield family(
            f"c2st_{name}",
            f"{meaning} of the latest two-sample test; NaN before the first.",
            math.nan if value is None else value,
        )
    segments = sorted(status.segment_magnitudes, key=lambda pair: -pair[1])[:EXPORTED_SEGMENTS]
    yield family(
        "segment_drift_magnitude",
        "The magnitude within a segment.",
        [({"segment": name}, magnitude) for name, magnitude in segments],
    )


def _features(status: Status) -> Iterator[Metric]:
    named = status.alert.features if status.alert else ()
    for name, meaning, values in (
        ("drift_magnitude", "The magnitude in one feature.", [f.magnitude for f in status.features]),
        ("missing_ratio", "The live share of missing values.", [f.missing_rate for f in status.features]),
        (
            "unseen_ratio",
            "The live share of new categories or out-of-range numbers.",
            [f.unseen_rate for f in status.features],
        ),
    ):
        labels = [{"feature": feature.name} for feature in status.features]
        yield family(f"feature_{name}", meaning, zip(labels, values, strict=True))
    for name, meaning, members in (
        ("alerting", "1 for each feature that the alert names.", named),
        ("muted", "1 for each muted feature.", [f.name for f in status.features if f.muted]),
        (
            "correlated",
            "1 for each feature far more correlated in time than in the reference.",
            status.correlated_features,
        ),
    ):
        yield family(f"feature_{name}", meaning, [({"feature": member}, 1) for member in members])
    plotted = sorted(status.features, key=lambda feature: -feature.magnitude)[:PLOTTED_FEATURES]
    yield family(
        "feature_cell_ratio",
        "The share of the reference, or of the latest window, in one cell of a feature.",
        [
            # The number keeps cells in order on a chart, and apart where their labels round alike.
            ({"feature": feature.name, "cell": f"{number:02} {cell}", "source": source}, share)
            for feature in plotted
            for source, shares in (("reference", feature.reference_shares), ("live", feature.live_shares))
            for number, (cell, share) in enumerate(zip(feature.cells, shares, strict=True), 1)
        ],
    )


def _outcomes(status: OutcomeStatus | None) -> Iterator[Metric]:
    """These have no series without an outcomes topic."""
    for name, meaning, field in (
        ("realised_cost", "The real cost per event, abstentions included.", "realised_cost"),
        ("accepted_cost", "The real cost per accepted event; 1 on the reference.", "accepted_cost"),
        ("cost_alert_active", "1 while accepted events cost more than stated.", "alert_active"),
        ("cost_alerts_total", "Cost alerts fired.", "alerts_fired"),
    ):
        yield family(name, meaning, getattr(status, field) if status else [])
    results = [({"result": name}, getattr(status, name)) for name in OUTCOME_RESULTS if status]
    yield family("outcomes_total", "Outcomes read, by what became of them.", results)


def _loop(vitals: Vitals) -> Iterator[Metric]:
    yield family("ready", "1 once partitions are assigned and the monitor is warm.", vitals.ready)
    yield family("heartbeat_timestamp_seconds", "The latest turn of the loop.", vitals.heartbeat)
    yield family("consumer_lag", "Events in this replica's partitions not yet decided.", vitals.lag)
    yield family("event_age_seconds", "How old the latest batch was when decided.", vitals.event_age)
    yield family(
        "last_event_timestamp_seconds", "When the latest event came; 0 if none has.", vitals.last_event
    )
    yield family("usual_pause_seconds", "The longest pause between events that is usual.", vitals.usual_pause)
    yield family(
        "tombstones_total",
        "Records without inputs: tombstones, deletes and lone responses.",
        vitals.tombstones,
    )
    yield family("review_events_total", "Events picked for the review topic.", vitals.reviewed)
    latencies = vitals.latencies
    name = "demur_decision_latency_seconds"
    histogram = Metric(name, "From an event's Kafka timestamp to its delivered decision.", "histogram")
    for bound, count in zip((*LATENCY_BOUNDS, math.inf), latencies.counts.cumsum().tolist(), strict=True):
        histogram.add_sample(f"{name}_bucket", {"le": floatToGoString(bound)}, count)  # type: ignore[no-untyped-call]
    histogram.add_sample(f"{name}_count", {}, int(latencies.counts.sum()))
    histogram.add_sample(f"{name}_sum", {}, latencies.seconds)
    yield histogram
