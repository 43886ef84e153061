"""Prints the dashboard: python deploy/grafana/generate.py > deploy/grafana/dashboards/demur.json"""

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models
from harm_rows import ALL_STREAMS, INCIDENTS, MODEL
from panels import SOURCE, figure, history, paired_bars
from queries import latency, leading, rate, series, worst

SHARE = "percentunit"
FEATURE = "{{feature}}"


def variable(name: str, metric: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .datasource(SOURCE)
        .query(f"label_values({metric}, {name})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )


ABSTAINED = rate("decisions_total", 'decision="abstain"') + " / " + rate("decisions_total")
CELLS = "avg by (cell, source) (" + series("feature_cell_ratio", 'feature="$feature"') + ")"
YES_OR_NO = models.ValueMap({"0": models.ValueMappingResult("No"), "1": models.ValueMappingResult("Yes")})

ROWS = {
    "All streams": ALL_STREAMS,
    "Now": [
        figure("Drifting?", "Whether any replica's alert is on.", "none", worst("drift_active"), red_from=1)
        .mappings([YES_OR_NO])
        .no_value("No sidecar"),
        figure(
            "How much",
            "A lower bound on the share of traffic that differs from the reference.",
            SHARE,
            worst("drift_magnitude"),
            red_from=None,
        ),
        figure(
            "In what",
            "The features with the largest magnitudes.",
            SHARE,
            f"sort_desc(topk(3, {worst('feature_drift_magnitude', 'feature')} > 0))",
            red_from=None,
            name=FEATURE,
        ).no_value("Nothing"),
        figure("Abstaining on", "The share of events refused.", SHARE, ABSTAINED, red_from=0.1),
        figure(
            "Worst-case cost",
            "The bound on cost per event, where the reference costs 1.",
            "none",
            worst("worst_case_cost"),
            red_from=2,
        ).decimals(2),
        figure(
            "Replicas by reference",
            "Two references show during a rolling update.",
            "none",
            f"count by (reference) ({series('info')})",
            red_from=None,
            name="{{reference}}",
        ),
    ],
    "Incidents": INCIDENTS,
    "The model": MODEL,
    "Decisions": [
        history(
            "Abstentions by reason",
            "Events a second. Those over capacity were accepted only because reviewers were full.",
            "cps",
            {
                "{{reason}}": rate("decisions_total", 'decision="abstain"', by="reason"),
                "accepted over capacity": rate("over_capacity_total"),
            },
            span=12,
        ),
        history(
            "d and worst-case cost",
            "Exposure audits the worst-case rule: the most that a cell accepts over its reference mass.",
            "none",
            {
                "d": worst("threshold"),
                "worst-case cost": worst("worst_case_cost"),
                "exposure": worst("exposure"),
            },
            span=12,
        ),
    ],
    "Evidence": [
        history(
            "Magnitude",
            "An alert needs evidence and a magnitude above the tolerance.",
            SHARE,
            {"magnitude": worst("drift_magnitude"), "tolerance": worst("drift_tolerance")},
        ),
        history("C2ST accuracy", "Balanced; 50% is chance.", SHARE, {"accuracy": worst("c2st_accuracy")}),
        history(
            "C2ST p-value",
            "It takes events to be independent, so alerts do not rest on it alone.",
            "none",
            {"p-value": f"min({series('c2st_p_value')})"},
        ),
    ],
    "Features": [
        history(
            "Magnitude by feature",
            "The eight that drifted most in this time range.",
            SHARE,
            {FEATURE: leading("feature_drift_magnitude")},
            span=12,
        ),
        paired_bars(
            "Reference against live: $feature", "Only the 20 most drifted features have cells.", CELLS
        ),
        history("Missing values", "The eight highest.", SHARE, {FEATURE: leading("feature_missing_ratio")}),
        history(
            "Unseen values",
            "New categories, and numbers beyond the reference's range.",
            SHARE,
            {FEATURE: leading("feature_unseen_ratio")},
        ),
        history(
            "Magnitude by segment",
            "For a reference fitted with --segment.",
            SHARE,
            {"{{segment}}": leading("segment_drift_magnitude", "segment")},
        ).no_value("No segments"),
        figure(
            "Muted",
            "Features left out of the gate and the test by --mute.",
            "none",
            worst("feature_muted", "feature"),
            red_from=None,
            name=FEATURE,
        )
        .no_value("None")
        .span(24)
        .height(3),
    ],
    "Outcomes and review": [
        history(
            "Realised cost and its bound",
            "Real cost well above the bound means that the right answers have changed, not just the inputs.",
            "none",
            {
                "realised cost": worst("realised_cost"),
                "worst-case cost": worst("worst_case_cost"),
                "per accepted event": worst("accepted_cost"),
                "cost alert on": worst("cost_alert_active"),
            },
        ),
        history(
            "Outcomes",
            "Records a second in the mean replica. Each reads them all, and matches its own decisions.",
            "cps",
            {"{{result}}": f"avg by (result) (rate({series('outcomes_total')}[$__rate_interval]))"},
        ).no_value("No outcomes topic"),
        history(
            "Picked for review",
            "Events written to the review topic in the past hour.",
            "short",
            {"picked": f"sum(increase({series('review_events_total')}[1h]))"},
        ),
    ],
    "Sidecar": [
        history(
            "Throughput",
            "Events a second.",
            "cps",
            {"{{decision}}": rate("decisions_total", by="decision"), "tombstones": rate("tombstones_total")},
        ),
        history(
            "Latency",
            "From an event's Kafka timestamp to its delivered decision.",
            "s",
            {"p50": latency(0.5), "p99": latency(0.99), "latest batch": worst("event_age_seconds")},
        ),
        history(
            "Silence",
            "The time since the latest event, beside the longest pause that is usual.",
            "s",
            {
                "silent for": f"time() - {worst('last_event_timestamp_seconds')}",
                "usual": worst("usual_pause_seconds"),
            },
        ),
        history("Lag", "Events not yet decided.", "short", {"lag": f"sum({series('consumer_lag')})"}),
    ],
}


def build() -> models.Dashboard:
    board = (
        dashboard.Dashboard("demur")
        .uid("demur")
        .tags(["demur"])
        .refresh("10s")
        .time("now-30m", "now")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(variable("stream", "demur_info"))
        .with_variable(variable("feature", series("feature_cell_ratio")))
    )
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    return built


if __name__ == "__main__":
    print(JSONEncoder(sort_keys=True, indent=2).encode(build()))
