"""The wander that the live stream is allowed right now: the reference's, adjusted to how events arrive."""

import math

import numpy as np

from monitor.arrays import Flags, Ints
from monitor.calibration import Calibration
from monitor.persistence import Runs, more_correlated, widened
from monitor.wander import Wander

MAX_DENSITY = 1e6


class Allowance:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration, self.wander = calibration, calibration.wander
        numeric = len(calibration.longest_runs)
        # A steady feature that sticks shows in its cells at once; only a restless one can hide.
        restless = (calibration.wander.size[:numeric] > 0) & calibration.views.watched[:numeric]
        self.runs = Runs(np.flatnonzero(restless), calibration.longest_runs)
        self.density = 1.0
        """Live events in the time of one reference row."""
        self.correlated: Flags = np.zeros(len(calibration.views), bool)
        """The views that are more correlated live than in the reference."""

    @property
    def stuck(self) -> Ints:
        return self.runs.features[self.runs.stuck(self.density)]

    def in_force(self) -> Wander:
        """A stuck value is no wander, however typical it is."""
        return self.wander.without(stuck) if len(stuck := self.stuck) else self.wander

    def follow_rate(self, rate: float) -> None:
        if self._calibration.rate is not None and not math.isnan(rate):
            # A slower stream wanders no further than the reference does over as many rows.
            self.density = min(max(rate / self._calibration.rate, 1.0), MAX_DENSITY)

    def follow_correlation(self, cells: Ints, *, starting: bool) -> None:
        """Correlation from the very start is the stream's nature. Correlation that sets in later is drift."""
        if starting or self.correlated.any():
            known = self._calibration
            self.correlated = more_correlated(cells, known.roughness) & (known.cell_variance > 0)
            self.wander = known.wander
            if self.correlated.any():
                self.wander = widened(known.wander, self.correlated, cells, known.cell_variance)
