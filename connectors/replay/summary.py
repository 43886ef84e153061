"""What a finished replay has to say, whether in the terminal, in the report or as JSON."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from connectors.codecs.incidents import incident_fields
from connectors.codecs.records import iso_time
from connectors.files.batch import empty_rows_note
from connectors.history import Entry
from connectors.replay.paging import Page, Paging
from connectors.replay.replay import Replay
from connectors.snapshot import Snapshot
from monitor.arrays import Ints
from monitor.feedback.review import Pick
from monitor.performance import Harm, ModelStatus, Performance
from monitor.results import REASONS
from monitor.tradeoff import TradeoffPoint

VERSION = 1
DISORDER = 0.25
"""When more events than this step back in time, the file is unsorted rather than slightly late."""


@dataclass(frozen=True, slots=True)
class Summary:
    """A whole replay."""

    snapshot: Snapshot
    paging: Paging
    caveats: tuple[str, ...] = ()
    trials: Sequence[TradeoffPoint] = ()
    model: ModelStatus | None = None
    """With figures over the whole file."""
    rows: Ints | None = None
    """Each event's row in the table that it was split from."""
    picked: int | None = None

    @property
    def costs(self) -> tuple[float, float] | None:
        """Realised per event, with the gate and without it."""
        price = self.snapshot.settings.abstain_cost
        own = [trial.cost for trial in self.trials if trial.abstain_cost == price]
        return (own[0], self.trials[-1].cost) if own and not math.isnan(self.trials[-1].cost) else None

    def record(self) -> dict[str, Any]:
        """For `--json`."""
        snapshot, model = self.snapshot, self.model
        with_gate, without_gate = self.costs or (None, None)
        incidents = sorted(snapshot.incidents, key=lambda entry: entry.incident.index)
        return {
            "version": VERSION,
            "reference": snapshot.status.reference,
            "events": snapshot.decided,
            "abstained": snapshot.abstained,
            "reasons": {why.value: n for why, n in zip(REASONS, snapshot.decisions, strict=True) if why},
            "cost_with_gate": with_gate,
            "cost_without_gate": without_gate,
            "harm": snapshot.status.harm,
            "drift_alerts": snapshot.alerts_fired,
            "pages": list(map(self._page, self.paging.pages)),
            "incidents": list(map(self._incident, incidents)),
            "model": model
            and {
                "mean_cost": model.mean_cost,
                **{name: _figures(getattr(model, name)) for name in ("reference", "estimated", "realised")},
                "added_costs": dict(model.added_costs),
                "fallbacks": model.fallbacks,
                "retrained": model.retrained,
            },
            "caveats": self.caveats,
        }

    def _page(self, page: Page) -> dict[str, Any]:
        return {
            "index": page.index,
            "ended_index": page.ended_index,
            "severity": page.severity,
            "features": page.features,
            "alerts": page.alerts,
            "time": iso_time(page.time),
            "ended_time": iso_time(page.ended_time),
        } | self._row("row", page.index)

    def _incident(self, entry: Entry) -> dict[str, Any]:
        own = entry.incident
        return {
            **incident_fields(own),
            **self._row("began_row", own.began_index),
            "index": own.index,
            "ended_index": own.ended_index,
            "time": iso_time(own.time),
            "ended_time": iso_time(own.ended_time),
            "onset": own.onset,
            "harm": Harm.HARMFUL if entry.was_harmful else entry.harm,
        }

    def _row(self, name: str, index: int) -> dict[str, int]:
        return {} if self.rows is None else {name: self.rows.item(index)}


def summarise(run: Replay, picks: Sequence[Pick] | None = None) -> Summary:
    trials, model = (run.costing.trials(), run.costing.model_status()) if run.costing else ((), None)
    snapshot, picked = run.pipeline.publish(), None if picks is None else len(picks)
    caveats = (*_caveats(run), *reference_notes(snapshot))
    return Summary(snapshot, run.paging.estimate(run.pipeline), caveats, trials, model, run.rows, picked)


def reference_notes(snapshot: Snapshot) -> Iterator[str]:
    """The signs that the reference needs a new fit."""
    status = snapshot.status
    if status.model and status.model.retrained:
        yield (
            "The model's scores have drifted while no input has, so it was probably retrained. If so, it "
            "needs a new fit on its own predictions. Until then the gate estimates costs without the scores."
        )
    if status.correlated_features:
        advice = (
            ". If that is normal, fit on a longer, unbroken period."
            if snapshot.timed
            else ", which seems shuffled. Fit with --time, or on rows in their order."
        )
        names = ", ".join(status.correlated_features)
        yield f"{names}: far more correlated from event to event than in the reference{advice}"


def _caveats(run: Replay) -> Iterator[str]:
    yield from empty_rows_note(run.empty_rows)
    if run.first_invalid:
        yield f"The first invalid event: {run.first_invalid}."
    if run.backward_steps > DISORDER * run.events:
        yield "The events are not in time order and were replayed as they stand. Sort them, or use --split."


def _figures(performance: Performance) -> dict[str, Any]:
    bands = {
        name: {end: float(at) for end, at in band._asdict().items()}
        for name, band in performance.figures.items()
    }
    return {"events": performance.events, **bands}
