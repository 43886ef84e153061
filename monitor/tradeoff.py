"""Abstention and real cost at several values of `abstain_cost`, for choosing one from one's own data."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Flags, Floats, Ints
from monitor.feedback.costs import cost_per_event, scale
from monitor.monitor import Monitor
from monitor.results import Decisions
from monitor.schema.events import Events

ABSTAIN_COSTS = (1.5, 3.0, 10.0, 30.0, 100.0)
BATCH = 4096
"""Large batches are far quicker, and give the same results unless outcomes come in between."""


@dataclass(frozen=True, slots=True)
class TradeoffPoint:
    """One setting over a whole stream's valid events. Costs are in units of the stated mean cost."""

    abstain_cost: float
    """The setting tried; infinite for no gate at all."""
    abstention: float
    accepted_cost: float
    """The mean over the accepted events that have a cost; NaN if none has."""
    cost: float
    """Per event, with abstentions at the price that the user's own monitor puts on them."""


class Tradeoff:
    """Runs a monitor for each setting beside the user's own, since the setting shapes the ratios too."""

    def __init__(
        self, monitor: Monitor, mean_cost: float, abstain_costs: tuple[float, ...] = ABSTAIN_COSTS
    ) -> None:
        self._price, self._mean_cost = monitor.settings.abstain_cost, mean_cost
        self._others = {
            cost: Monitor(
                monitor.reference,
                outcomes=monitor.outcomes,
                **asdict(replace(monitor.settings, abstain_cost=cost)),
            )
            for cost in abstain_costs
            if cost != self._price
        }
        self._encode, self._outcomes, self._events = monitor.encode, monitor.outcomes, 0
        self._waiting: list[tuple[Events, Flags, Floats, Ints]] = []
        self._totals = {cost: np.zeros(3) for cost in sorted({*self._others, self._price, math.inf})}

    def add(self, batch: Any, decisions: Decisions, costs: ArrayLike, positions: Ints | None = None) -> None:
        """What the user's monitor was given and what it decided, with each event's cost or NaN."""
        if positions is None:
            positions = decisions.first_index + np.arange(len(decisions), dtype=np.uint64)
        self._waiting.append(
            (self._encode(batch), decisions.accepted, scale(costs, self._mean_cost), positions)
        )
        waiting = sum(len(each[0]) for each in self._waiting)
        if waiting >= BATCH or (self._outcomes and self._outcomes.teaches):
            self._decide()

    def _decide(self) -> None:
        if not self._waiting:
            return
        (batches, *columns), self._waiting = zip(*self._waiting, strict=True), []
        events, (own, scaled, positions) = Events.join(batches), map(np.concatenate, columns)
        accepted = {
            cost: gate.decide(events, None, positions).accepted for cost, gate in self._others.items()
        }
        accepted |= {self._price: own, math.inf: events.valid}
        self._events += int(np.count_nonzero(events.valid))
        for cost, flags in accepted.items():
            known = scaled[flags & ~np.isnan(scaled)]
            self._totals[cost] += np.array([np.count_nonzero(flags), len(known), known.sum()])

    def trials(self) -> tuple[TradeoffPoint, ...]:
        """By rising `abstain_cost`."""
        self._decide()
        trials = []
        for cost, totals in self._totals.items():
            accepted, known, spent = totals.tolist()
            abstention, mean = 1 - accepted / max(self._events, 1), spent / known if known else math.nan
            trials.append(
                TradeoffPoint(cost, abstention, mean, cost_per_event(mean, abstention, self._price))
            )
        return tuple(trials)
