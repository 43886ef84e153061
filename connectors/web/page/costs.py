"""Real costs on the page and in the terminal: in words, and as a chart against `abstain_cost`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from connectors.pipeline import Snapshot
from connectors.web.page.words import times
from monitor.alerts.wording import percent
from monitor.tradeoff import TradeoffPoint


@dataclass(frozen=True)
class Bar:
    label: str
    height: float
    """From 0 to 100."""
    is_own: bool


@dataclass(frozen=True)
class Plot:
    title: str
    meaning: str
    bars: tuple[Bar, ...]


def setting_of(trial: TradeoffPoint) -> str:
    return f"{trial.abstain_cost:g}" if math.isfinite(trial.abstain_cost) else "no gate"


def tradeoff_plots(trials: Sequence[TradeoffPoint], price: float) -> Iterator[Plot]:
    for title, meaning, field, label in (
        ("Abstention", "of valid events", "abstention", percent),
        ("Cost per accepted event", "1 on the reference", "accepted_cost", times),
        ("Cost per event", f"each abstention at {price:g}", "cost", times),
    ):
        values = [getattr(trial, field) for trial in trials]
        top = max(filter(math.isfinite, values), default=0) or 1
        heights = (0 if math.isnan(value) else 100 * value / top for value in values)
        owns = (trial.abstain_cost == price for trial in trials)
        yield Plot(title, meaning, tuple(map(Bar, map(label, values), heights, owns)))


def cost_sentences(snapshot: Snapshot, trials: Sequence[TradeoffPoint]) -> Iterator[str]:
    if not (outcomes := snapshot.outcomes):
        return
    if trials:
        own = next(trial for trial in trials if trial.abstain_cost == snapshot.settings.abstain_cost)
        yield (
            f"Over all events, the realised cost was {times(own.cost)} the reference's, abstentions "
            f"included, against {times(trials[-1].cost)} with no gate."
        )
    if math.isnan(outcomes.realised_cost):
        yield "Too few accepted events have an outcome to tell the latest cost."
    else:
        yield (
            f"{'Lately' if snapshot.live else 'At the end'} the realised cost is "
            f"{times(outcomes.realised_cost)}, beside a bound of {times(snapshot.status.worst_case_cost)}."
        )
    if outcomes.alerts:
        last, verb = outcomes.alerts[-1], "fired" if outcomes.alert_active else "ended"
        yield (
            f"Cost alerts: {outcomes.alerts_fired:,}. The latest {verb} "
            f"at outcome {last.outcomes:,} of {outcomes.counted:,} from accepted events."
        )
    if outcomes.invalid:
        yield f"Outcomes left out as unreadable or negative: {outcomes.invalid:,}."
