"""Costs and the model's performance, for the page and the terminal. Each figure says what it covers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from connectors.snapshot import Snapshot
from connectors.web.page.words import counted, times
from monitor.alerts.wording import numbers
from monitor.feedback.outcomes import OutcomeStatus
from monitor.performance import Band, ModelStatus
from monitor.tradeoff import TradeoffPoint

TITLES = {
    "cost_without_gate": "Cost without the gate",
    "cost_with_gate": "Cost with the gate",
    "roc_auc": "ROC AUC",
    "mae": "MAE",
    "rmse": "RMSE",
}
SHARES = ("accuracy", "precision", "recall")


@dataclass(frozen=True, slots=True)
class PerformanceTable:
    """A model's figures as text."""

    columns: tuple[tuple[str, str], ...]
    """Each source, and the events that it covers."""
    rows: tuple[tuple[str, tuple[tuple[str, str], ...]], ...]
    """Each figure's title, and its value and band from each source."""


@dataclass(frozen=True, slots=True)
class Setting:
    """One value of `abstain_cost`, and how the replay went with it."""

    label: str
    trial: TradeoffPoint
    width: float
    """Of its bar, from 0 to 100."""
    is_own: bool
    is_cheapest: bool


def performance_table(model: ModelStatus, *, live: bool) -> PerformanceTable:
    latest = "latest " * live
    sources = [
        (model.reference, "Reference", counted(model.reference.events, "row")),
        (model.estimated, "Estimated", latest + counted(model.estimated.events, "event")),
        (model.realised, "Realised", latest + counted(model.realised.events, "outcome")),
    ]
    names = dict.fromkeys(name for source, *_ in sources for name in source.figures)
    rows = [
        (
            TITLES.get(name, name.capitalize()),
            tuple(_texts(name, each.figures.get(name)) for each, *_ in sources),
        )
        for name in names
    ]
    return PerformanceTable(tuple((title, period) for _, title, period in sources), tuple(rows))


def gate_costs(model: ModelStatus | None, *, live: bool) -> tuple[float, float, str] | None:
    """The cost with the gate and without it, and what they rest on: outcomes where there are any."""
    for source, basis, noun in (("realised", "realised", "outcome"), ("estimated", "estimated", "event")):
        if (
            model
            and {"cost_with_gate", "cost_without_gate"} <= (own := getattr(model, source)).figures.keys()
        ):
            period = f"{basis}, over {'the latest ' * live}{counted(own.events, noun)}"
            return own.figures["cost_with_gate"].value, own.figures["cost_without_gate"].value, period
    return None


def settings_tried(trials: Sequence[TradeoffPoint], price: float) -> list[Setting]:
    known = [trial for trial in trials if math.isfinite(trial.cost)]
    cheapest = min(known, key=lambda trial: (trial.cost, trial.abstain_cost != price), default=None)
    dearest = max((trial.cost for trial in known), default=0) or 1
    return [
        Setting(
            f"{trial.abstain_cost:g}" if math.isfinite(trial.abstain_cost) else "no gate",
            trial,
            100 * trial.cost / dearest if math.isfinite(trial.cost) else 0,
            trial.abstain_cost == price,
            trial is cheapest,
        )
        for trial in trials
    ]


def cost_sentences(snapshot: Snapshot, trials: Sequence[TradeoffPoint]) -> Iterator[str]:
    if not (outcomes := snapshot.outcomes):
        return
    if trials:
        own = next(trial for trial in trials if trial.abstain_cost == snapshot.settings.abstain_cost)
        yield (
            f"Over all events, the realised cost was {times(own.cost)} the reference's, abstentions "
            f"included, against {times(trials[-1].cost)} with no gate."
        )
    # With a model, its own figures and the verdict on harm say this better.
    if not snapshot.status.model:
        yield from _latest_costs(snapshot, outcomes)
    if outcomes.invalid:
        yield f"Outcomes left out as unreadable or negative: {outcomes.invalid:,}."


def _latest_costs(snapshot: Snapshot, outcomes: OutcomeStatus) -> Iterator[str]:
    if math.isnan(outcomes.realised_cost):
        yield "Too few accepted events have an outcome to tell the latest cost."
    else:
        yield (
            f"Over the {'latest' if snapshot.live else 'last'} outcomes, since their mean last changed, "
            f"accepted events cost {times(outcomes.accepted_cost)}. With abstentions that is "
            f"{times(outcomes.realised_cost)}, beside a bound of {times(snapshot.status.worst_case_cost)}."
        )
    if outcomes.alerts:
        last, verb = outcomes.alerts[-1], "fired" if outcomes.alert_active else "ended"
        yield (
            f"Cost alerts: {outcomes.alerts_fired:,}. The latest {verb} at outcome {last.outcomes:,} of "
            f"{outcomes.counted:,} from accepted events, when they cost {times(last.cost)}."
        )


def _texts(name: str, band: Band | None) -> tuple[str, str]:
    if band is None:
        return "\N{EN DASH}", ""
    if name.startswith("cost"):
        return times(band.value), f"{band.low:,.2f} to {band.high:,.2f}"
    value, low, high = [f"{each:.1%}" for each in band] if name in SHARES else numbers(*band)
    return value, f"{low} to {high}"
