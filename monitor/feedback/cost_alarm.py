"""The alert on what accepted events really cost, in units of the model's mean cost on the reference."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from monitor.arrays import Floats
from monitor.drift import AlertState

ALLOWED = 1.2
"""The stated mean cost is itself an estimate, so a fifth more is no news."""
DOUBT = 3.0
"""Standard errors by which the cost must pass ALLOWED. Costs skew to the right, which errs towards quiet."""
FEWEST = 64
"""Outcomes before a mean is believed."""
CHECK_EVERY = 32
"""ADWIN's own clock."""
SURE_ENOUGH = 0.25
"""The standard error at which a low mean ends the alert. A lull between rare, large costs must not."""
SPAN = 100.0
"""ADWIN expects values from 0 to 1, and takes a rare larger one for a change. So it sees cost over this.
Less is quicker on a model that is often wrong, but misses a doubling of rare, large losses."""


@dataclass(frozen=True, slots=True)
class CostAlert:
    """One change in the cost alert."""

    state: AlertState
    outcomes: int
    """How many outcomes of accepted events had been counted when it changed."""
    cost: float
    """Their recent mean, where the reference's is 1."""


class CostAlarm:
    """ADWIN keeps the outcomes since their mean last changed. The alert is on while that mean is too high.

    A detection alone would not do: it also follows a fall, and never comes if costs start high.
    """

    def __init__(self) -> None:
        self._deviation = 0.0
        self.outcomes = 0
        self.cost = math.nan
        self.is_on = False

    @cached_property
    def _window(self) -> Any:
        from river.drift import ADWIN  # takes over a second, and many monitors never get an outcome

        return ADWIN(clock=CHECK_EVERY)

    def update(self, costs: Floats) -> tuple[CostAlert, ...]:
        alerts = []
        for cost in (costs / SPAN).tolist():
            self._window.update(cost)
            self.outcomes += 1
            if self.outcomes % CHECK_EVERY == 0 and (state := self._check()):
                alerts.append(CostAlert(state, self.outcomes, self.cost))
        return tuple(alerts)

    def _check(self) -> AlertState | None:
        window, was_on = self._window, self.is_on
        if window.width < FEWEST:
            return None
        self.cost = SPAN * window.estimation
        # river's `variance` is the sum of squares.
        deviation, root = SPAN * math.sqrt(max(window.variance, 0) / window.width), math.sqrt(window.width)
        if self.cost - DOUBT * deviation / root > ALLOWED:
            self.is_on, self._deviation = True, deviation
        elif self.cost <= ALLOWED and self._deviation / root <= SURE_ENOUGH:
            self.is_on = False
        return None if self.is_on == was_on else AlertState.FIRING if self.is_on else AlertState.RESOLVED
