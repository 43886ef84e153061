"""When the drift alert fires, changes and resolves."""

import math
from collections.abc import Iterable
from itertools import product

from monitor.detection.variance import DEVIATIONS
from monitor.drift import AlertState, ChangeKind, Drift
from monitor.settings import BLOCK, MIN_WINDOW

HYSTERESIS = 1 / 3
"""An alert stays on down to this share of the tolerance, so that a slow ramp is one alert."""
QUIET_BLOCKS = 2
"""How long the evidence must be gone before an alert resolves.

That is four times as long whenever it returns soon, so that a drift which comes and goes is one alert.
"""
REJOIN_BLOCKS = 64
"""A state that has stood this long is no fluke: neither weak evidence, nor a return to normal."""
SLOW_RATE, FASTEST_RATE = 0.1, 1e6
"""Events a second. At the first, the million events between two false alarms last four months."""


def needed_strength(rate: float) -> float:
    """A faster stream has more chances to fluke in a month, so needs more evidence for the same quiet.

    A normal tail beyond z falls as exp(-z^2 / 2). A `rate` of NaN, for no timestamps, counts as slow.
    """
    chances = min(rate, FASTEST_RATE) / SLOW_RATE
    return math.sqrt(1 + 2 * math.log(chances) / DEVIATIONS**2) if chances > 1 else 0.0


class AlertRule:
    """The drift alert's state, stepped at each new forecast."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._is_on = self._is_evident = self._is_joint = False
        self._last_evidence, self._quiet = 0, QUIET_BLOCKS
        self._first_evidence: int | None = None
        self._announced: dict[tuple[str, ChangeKind], int] = {}

    def resume(self, block: int, features: Iterable[str]) -> None:
        """Take the alert to be on, with `features` already announced."""
        # A warm-up may have ended just short of the evidence, so it gets longer to return.
        self._is_on, self._last_evidence, self._quiet = True, block, 4 * QUIET_BLOCKS
        self._announced = dict.fromkeys(product(features, ChangeKind), block)

    def step(self, block: int, drift: Drift, rate: float) -> AlertState | None:
        """What changes at `block`, on a stream of `rate` events a second."""
        magnitude, features = drift.magnitude, drift.features
        if not magnitude or self._first_evidence is None:
            self._first_evidence = block if magnitude else None
        if magnitude <= self._tolerance * (HYSTERESIS if self._is_on else 1):
            if self._is_evident:
                self._is_evident, self._last_evidence = False, block
            # Where there are only suspects, the witness's evidence is slow to return after a chance dip.
            quiet = max(self._quiet, self._is_joint * QUIET_BLOCKS * MIN_WINDOW // BLOCK)
            if not self._is_on or block - self._last_evidence < quiet:
                return None
            self._is_on, self._announced = False, {}
            return AlertState.RESOLVED
        lasting = self._first_evidence is not None and block - self._first_evidence >= REJOIN_BLOCKS
        if not (self._is_on or lasting or drift.strength >= needed_strength(rate)):
            return None
        if not self._is_on and (not self._last_evidence or block - self._last_evidence > REJOIN_BLOCKS):
            self._quiet = QUIET_BLOCKS
        elif not self._is_on:
            self._quiet = min(4 * self._quiet, REJOIN_BLOCKS)
        self._is_evident, self._last_evidence = True, block
        self._is_joint = bool(drift.leading) and not features
        # A feature that is already named is announced again if it breaks, or breaks in another way.
        present = {(name, ChangeKind.SHIFT): own for name, own in features.items()}
        present |= {
            (each.feature, each.kind): each.magnitude for each in drift.changes if each.feature in features
        }
        known = {change: block if change in present else seen for change, seen in self._announced.items()}
        known = {change: seen for change, seen in known.items() if block - seen < REJOIN_BLOCKS}
        joining = [
            change
            for change, own in present.items()
            if change not in known and (own > self._tolerance or not self._is_on)
        ]
        self._announced = known | dict.fromkeys(joining, block)
        was_on, self._is_on = self._is_on, True
        return AlertState.FIRING if not was_on else AlertState.CHANGED if joining else None
