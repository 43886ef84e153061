"""The dashboard's rows on all streams, on incidents, and on how the model performs."""

from grafana_foundation_sdk.builders import timeseries
from panels import figure, history, listing
from queries import leading, performance, series, worst

SHARE, YES_OR_NO = "percentunit", "bool_yes_no"
NO_MODEL = "The reference holds no predictions"


def each_stream(selector: str, how: str = "max") -> str:
    return f"{how} by (stream) (demur_{selector})"


def each_rate(selector: str, by: str = "stream") -> str:
    return f"sum by ({by}) (rate(demur_{selector}[$__rate_interval]))"


def banded(title: str, meaning: str, unit: str, names: str) -> timeseries.Panel:
    lines = {
        f"{source} {{{{figure}}}} {{{{band}}}}": performance(names, source, "value|low|high")
        for source in ("estimated", "realised")
    }
    lines["reference {{figure}}"] = performance(names, "reference")
    return history(title, f"{meaning} Low and high are the ends of a 95% band.", unit, lines).no_value(
        NO_MODEL
    )


HARMFUL = each_stream('harm{verdict="harmful"}')
DOWN = f"1 - {each_stream('stream_up')}"
ATTENTION = (
    f'sum by (stream) (label_replace(4 * ({DOWN}), "part", "down", "", "")'
    f' or label_replace(2 * {HARMFUL}, "part", "harm", "", "") or {each_stream("drift_active")})'
)
REFUSED = each_rate('decisions_total{decision="abstain"}') + " / " + each_rate("decisions_total")
DURATIONS = each_rate("http_request_duration_seconds_bucket", "stream, le")

ALL_STREAMS = [
    listing(
        "Every stream",
        "The worst first. Attention adds 4 for a stream that is down, 2 for harm and 1 for drift.",
        {
            "Attention": ("none", ATTENTION),
            "Up": (YES_OR_NO, each_stream("stream_up")),
            "Harmful": (YES_OR_NO, HARMFUL),
            "Drifting": (YES_OR_NO, each_stream("drift_active")),
            "Magnitude": (SHARE, each_stream("drift_magnitude")),
            "Refused": (SHARE, REFUSED),
            "Events a second": ("short", each_rate("decisions_total")),
            "Lag": ("short", each_stream("consumer_lag", "sum")),
            "Reloaded": (YES_OR_NO, each_stream("stream_reload_successful", "min")),
        },
    ),
    history(
        "Decisions over HTTP", "A second.", "cps", {"{{stream}}": each_rate("http_decisions_total")}, span=12
    ),
    history(
        "HTTP latency",
        "The 99th percentile of a request.",
        "s",
        {"{{stream}}": f"histogram_quantile(0.99, {DURATIONS})"},
        span=12,
    ),
]

INCIDENTS = [
    figure(
        "Does it hurt?",
        "Unknown means that inputs have drifted, and too few outcomes have come since.",
        "none",
        f"{worst('harm', 'verdict')} == 1",
        red_from=None,
        name="{{verdict}}",
    ).height(8),
    listing(
        "Open incidents",
        "One kind of change in one feature. A silence on the feature acknowledges it.",
        {
            "Began": (
                "dateTimeAsIso",
                f"1000 * min by (feature, kind) ({series('incident_began_timestamp_seconds')})",
            ),
            "Largest magnitude": (SHARE, worst("incident_magnitude", "feature, kind")),
            "Suspect": (YES_OR_NO, worst("incident_suspect", "feature, kind")),
        },
        span=18,
    ).no_value("None"),
]

MODEL = [
    banded(
        "Cost with the gate",
        "Per event, where the reference costs 1. In shadow, what it would be.",
        "none",
        "cost_with_gate",
    ),
    banded("Cost without the gate", "Per event, if every answer were used.", "none", "cost_without_gate"),
    history(
        "Cost added by each feature",
        "Per event, for the eight dearest in this time range.",
        "none",
        {"{{feature}}": leading("feature_added_cost")},
    ).no_value("None"),
    banded("Accuracy, or MAE", "For classes, or for numbers.", "none", "accuracy|mae"),
    banded("Precision and recall", "For classes.", SHARE, "precision|recall"),
    banded("ROC AUC, or RMSE", "For classes, or for numbers.", "none", "roc_auc|rmse"),
]
