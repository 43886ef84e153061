"""One self-contained HTML view: the sidecar's status page, and the report of a replay."""

from typing import Any

from connectors.pipeline import Pipeline
from connectors.replay.summary import Summary, reference_notes
from connectors.snapshot import Snapshot
from connectors.vitals import Vitals
from connectors.web.page.charts import cell_chart, timeline_chart
from connectors.web.page.costs import cost_sentences, gate_costs, performance_table, settings_tried
from connectors.web.page.incidents import Places, does_it_hurt, foremost, onsets
from connectors.web.page.templates import template
from connectors.web.page.words import sentence
from connectors.web.redaction import without_values
from connectors.web.state import State, states_of
from monitor.performance import ModelStatus
from monitor.results import REASONS

_ALSO_SAID = (State.INVALID, State.HARMFUL, State.REFUSING, State.IDLE, State.STARTING)
"""States that get a line of their own beneath a worse one."""
_NOT_DECIDING = (State.FAILED, State.UNREACHABLE, State.STALLED, State.IDLE)


def status_page(pipeline: Pipeline, *, show_values: bool) -> str:
    snapshot, vitals = (
        pipeline.snapshot if show_values else without_values(pipeline.snapshot),
        pipeline.vitals,
    )
    status = snapshot.status
    # An error may name hosts or quote a message.
    if (error := vitals.failure or vitals.trouble) and not show_values:
        error = "The sidecar's log has the cause."
    notes = [
        *filter(None, [error]),
        *["In shadow: every event is let through, and refusals are only recorded."] * vitals.shadow,
        *reference_notes(snapshot),
    ]
    context = _context(snapshot, vitals, Places(live=True), status.model)
    sentences = list(cost_sentences(snapshot, ()))
    return template("page.html").render(
        context, notes=notes, cost_sentences=sentences, paging=None, tried=[], hides_values=not show_values
    )


def report_page(summary: Summary) -> str:
    snapshot, price = summary.snapshot, summary.snapshot.settings.abstain_cost
    context = _context(snapshot, None, Places(False, summary.rows), summary.model)
    if summary.costs:
        context["gate_costs"] = (*summary.costs, "realised, over the whole file")
    return template("page.html").render(
        context,
        notes=summary.caveats,
        cost_sentences=list(cost_sentences(snapshot, summary.trials)),
        paging=summary.paging,
        tried=settings_tried(summary.trials, price) if len(summary.trials) > 2 else [],
        hides_values=False,
    )


def _context(
    snapshot: Snapshot, vitals: Vitals | None, places: Places, model: ModelStatus | None
) -> dict[str, Any]:
    status, (state, *others) = snapshot.status, states_of(snapshot, vitals)
    lines = foremost(snapshot, places)
    current = {entry.incident.feature for entry in snapshot.open_incidents}
    order = dict.fromkeys((*(line.feature for line in lines), *(f.name for f in snapshot.peaks)))
    # A reader wants to see a drift even when it is over.
    peaks = {f.name: f for f in snapshot.peaks if not (snapshot.live and f.name in current)}
    now = {feature.name: feature for feature in status.features}
    blamed = [name for name in order if name in peaks or (name in current and name in now)]
    return {
        "snapshot": snapshot,
        "status": status,
        "state": state,
        "verdict": sentence(state, snapshot, vitals or Vitals()),
        "also": [
            sentence(each, snapshot, vitals or Vitals(), is_headline=False)
            for each in others
            if each in _ALSO_SAID
        ],
        "is_stopped": any(each in _NOT_DECIDING for each in (state, *others)) and bool(snapshot.decided),
        "places": places,
        "foremost": lines,
        "onsets": onsets(snapshot, places),
        "harm": does_it_hurt(snapshot),
        "reasons": REASONS,
        "model": model,
        "performance": model and performance_table(model, live=snapshot.live),
        "gate_costs": gate_costs(model, live=snapshot.live),
        "timeline": timeline_chart(snapshot),
        "blamed": [(cell_chart((now | peaks)[name]), name in peaks) for name in blamed],
        "current": current,
        "columns": [cell_chart(feature) for feature in status.features],
        "had_incident": {entry.incident.feature for entry in snapshot.incidents},
        "segments": sorted(status.segment_magnitudes, key=lambda pair: -pair[1]),
    }
