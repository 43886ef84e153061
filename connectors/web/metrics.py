"""Prometheus metrics, read from the pipeline's latest snapshot at scrape time."""

import math
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from connectors.pipeline import Pipeline, Snapshot
from connectors.vitals import LATENCY_BOUNDS, Vitals
from connectors.web.redaction import without_values
from monitor.feedback.outcomes import OutcomeStatus
from monitor.results import REASONS
from monitor.status import Status

PLOTTED_FEATURES = 20
"""Only this many features export their cells, the most drifted first, which bounds the series."""
EXPORTED_SEGMENTS = 50
OUTCOME_RESULTS = ("counted", "abstained", "repeated", "unmatched", "invalid")

Series = Iterable[tuple[dict[str, str], float]]


def registry_of(
    pipelines: Pipeline | Callable[[], Iterable[Pipeline]], *, show_values: bool = False
) -> CollectorRegistry:
    """A function is asked at each scrape, so that streams may come and go."""
    registry = CollectorRegistry()
    listed = pipelines if callable(pipelines) else lambda: [pipelines]
    registry.register(_PipelineCollector(listed, show_values))
    ProcessCollector(registry=registry)
    return registry


class _PipelineCollector(Collector):
    def __init__(self, pipelines: Callable[[], Iterable[Pipeline]], show_values: bool) -> None:
        self._pipelines, self._show_values = pipelines, show_values
        self._version = version("demur")

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        for pipeline in self._pipelines():
            for metric in self._of(pipeline):
                if (family := families.setdefault(metric.name, metric)) is not metric:
                    family.samples += metric.samples
        return iter(families.values())

    def _of(self, pipeline: Pipeline) -> Iterator[Metric]:
        snapshot = pipeline.snapshot if self._show_values else without_values(pipeline.snapshot)
        identity = {"reference": snapshot.status.reference, "version": self._version}
        for metric in (
            _metric("info", "Always 1. Names the reference and the release.", [(identity, 1)]),
            *_gate(snapshot),
            *_drift(snapshot),
            *_features(snapshot.status),
            *_outcomes(snapshot.outcomes),
            *_loop(pipeline.vitals),
        ):
            for sample in metric.samples:
                sample.labels["stream"] = snapshot.stream
            yield metric


def _metric(name: str, meaning: str, series: Series | float) -> Metric:
    stem = name.removesuffix("_total")
    metric = Metric(f"demur_{stem}", meaning, "gauge" if stem == name else "counter")
    for labels, value in series if isinstance(series, Iterable) else [({}, series)]:
        metric.add_sample(f"demur_{name}", labels, float(value))
    return metric


def _gate(snapshot: Snapshot) -> Iterator[Metric]:
    status = snapshot.status
    outcomes = [{"decision": "abstain" if why else "accept", "reason": why or "none"} for why in REASONS]
    yield _metric("decisions_total", "Events decided.", zip(outcomes, snapshot.decisions, strict=True))
    yield _metric(
        "over_capacity_total", "Events accepted only because reviewers were full.", snapshot.over_capacity
    )
    yield _metric("threshold", "d: the density ratio above which events may be refused.", status.d)
    yield _metric("worst_case_cost", "The bound on cost per event; 1 without drift.", status.worst_case_cost)
    yield _metric("exposure", "The largest accepted mass in a cell over its reference mass.", status.exposure)
    yield _metric("abstain_cost", "The setting: what one abstention costs.", snapshot.settings.abstain_cost)


def _drift(snapshot: Snapshot) -> Iterator[Metric]:
    status = snapshot.status
    yield _metric("drift_active", "1 while the drift alert is on.", status.drift_active)
    yield _metric("drift_alerts_total", "Drift alerts fired.", snapshot.alerts_fired)
    yield _metric(
        "drift_last_active_timestamp_seconds",
        "When the drift alert was last on; 0 if never.",
        snapshot.last_drift_time,
    )
    yield _metric("drift_magnitude", "A lower bound on the share of traffic that differs.", status.magnitude)
    yield _metric("drift_tolerance", "The setting: the magnitude allowed.", snapshot.settings.tolerance)
    for name, meaning, value in (
        ("accuracy", "Balanced accuracy", status.c2st_accuracy),
        ("p_value", "The p-value", status.c2st_p_value),
    ):
        yield _metric(
            f"c2st_{name}",
            f"{meaning} of the latest two-sample test; NaN before the first.",
            math.nan if value is None else value,
        )
    segments = sorted(status.segment_magnitudes, key=lambda pair: -pair[1])[:EXPORTED_SEGMENTS]
    yield _metric(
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
        yield _metric(f"feature_{name}", meaning, zip(labels, values, strict=True))
    for name, meaning, members in (
        ("alerting", "1 for each feature that the alert names.", named),
        ("muted", "1 for each muted feature.", [f.name for f in status.features if f.muted]),
        (
            "correlated",
            "1 for each feature far more correlated in time than in the reference.",
            status.correlated_features,
        ),
    ):
        yield _metric(f"feature_{name}", meaning, [({"feature": member}, 1) for member in members])
    plotted = sorted(status.features, key=lambda feature: -feature.magnitude)[:PLOTTED_FEATURES]
    yield _metric(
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
        yield _metric(name, meaning, getattr(status, field) if status else [])
    results = [({"result": name}, getattr(status, name)) for name in OUTCOME_RESULTS if status]
    yield _metric("outcomes_total", "Outcomes read, by what became of them.", results)


def _loop(vitals: Vitals) -> Iterator[Metric]:
    yield _metric("ready", "1 once partitions are assigned and the monitor is warm.", vitals.ready)
    yield _metric("heartbeat_timestamp_seconds", "The latest turn of the loop.", vitals.heartbeat)
    yield _metric("consumer_lag", "Events in this replica's partitions not yet decided.", vitals.lag)
    yield _metric("event_age_seconds", "How old the latest batch was when decided.", vitals.event_age)
    yield _metric("tombstones_total", "Records without a value.", vitals.tombstones)
    yield _metric("review_events_total", "Events picked for the review topic.", vitals.reviewed)
    latencies = vitals.latencies
    name = "demur_decision_latency_seconds"
    histogram = Metric(name, "From an event's Kafka timestamp to its delivered decision.", "histogram")
    for bound, count in zip((*LATENCY_BOUNDS, math.inf), latencies.counts.cumsum().tolist(), strict=True):
        histogram.add_sample(f"{name}_bucket", {"le": floatToGoString(bound)}, count)  # type: ignore[no-untyped-call]
    histogram.add_sample(f"{name}_count", {}, int(latencies.counts.sum()))
    histogram.add_sample(f"{name}_sum", {}, latencies.seconds)
    yield histogram
