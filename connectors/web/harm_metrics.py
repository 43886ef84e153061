"""The series on incidents, on harm, and on how the model performs."""

from collections.abc import Iterator

from prometheus_client import Metric

from connectors.history import Entry
from connectors.snapshot import Snapshot
from connectors.web.families import family
from monitor.performance import Harm, ModelStatus

RANKED_FEATURES = 20


def incident_metrics(snapshot: Snapshot) -> Iterator[Metric]:
    verdicts = [({"verdict": harm.value}, harm is snapshot.status.harm) for harm in Harm]
    yield family("harm", "1 for the stream's verdict on harm, 0 for the other two.", verdicts)
    entries = [*snapshot.open_incidents, *filter(None, [snapshot.lingering])]
    for name, meaning, values in (
        ("active", "1 while it is open; 0 while only its harm still shows.", [e.is_open for e in entries]),
        ("magnitude", "Its largest magnitude so far.", [e.incident.magnitude for e in entries]),
        ("suspect", "1 if harm and abstentions are put down to it.", [e.suspect for e in entries]),
        (
            "began_timestamp_seconds",
            "When it is estimated to have begun.",
            [e.incident.began_time or e.onset_time for e in entries],
        ),
        (
            "onset_timestamp_seconds",
            "When the first of the incidents that began with it was opened.",
            [round(e.onset_time) for e in entries],
        ),
    ):
        yield family(f"incident_{name}", meaning, zip(map(_labels, entries), values, strict=True))
    own = [(_labels(entry) | {"verdict": entry.harm.value}, 1) for entry in entries]
    yield family("incident_harm", "1, with the incident's own verdict.", own)


def model_metrics(model: ModelStatus | None) -> Iterator[Metric]:
    """These have no series unless the reference holds the model's predictions."""
    sources = {name: getattr(model, name) for name in ("reference", "estimated", "realised") if model}
    yield family(
        "model_performance",
        "A figure of the model's, and the ends of its 95% band.",
        [
            ({"figure": figure, "source": source, "band": end}, value)
            for source, performance in sources.items()
            for figure, band in performance.figures.items()
            for end, value in band._asdict().items()
        ],
    )
    covered = [({"source": source}, performance.events) for source, performance in sources.items()]
    yield family("model_performance_events", "How many events those figures cover.", covered)
    added = [({"feature": name}, cost) for name, cost in model.added_costs[:RANKED_FEATURES]] if model else []
    yield family("feature_added_cost", "The cost per event that a suspect feature adds.", added)
    for name, meaning, field in (
        ("model_mean_cost", "The cost per event on the reference, in the user's own unit.", "mean_cost"),
        (
            "usual_high_risk_ratio",
            "The share of the reference that is refused as high_risk.",
            "usual_high_risk",
        ),
        ("model_fallbacks_total", "Events without a usable prediction or score.", "fallbacks"),
    ):
        yield family(name, meaning, getattr(model, field) if model else [])


def _labels(entry: Entry) -> dict[str, str]:
    return {"feature": entry.incident.feature, "kind": entry.incident.kind.value}
