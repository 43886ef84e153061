"""The wander that the live stream is allowed right now: the reference's, adjusted to how events arrive."""

import math

import numpy as np

from monitor.arrays import Flags, Ints
from monitor.calibration import Calibration
from monitor.persistence import Runs, longest_runs, more_correlated, values_of, widened
from monitor.wander import Wander

MAX_DENSITY = 1e6


class Allowance:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration, self.wander = calibration, calibration.wander
        views, numbers = calibration.views, calibration.sample.numbers
        # A steady feature that sticks shows in its cells at once; only a restless one can hide.
        single = (np.arange(len(views)) < len(numbers)) | (np.arange(len(views)) >= views.ordered)
        restless = np.flatnonzero((calibration.wander.size > 0) & views.watched & single)
        self.runs = Runs(restless, longest_runs(values_of(restless, numbers, views.sample.cells)))
        self.density = 1.0 if calibration.rate is None else MAX_DENSITY
        """Live events in the time of one reference row. Without their times, assume the worst."""
        self.correlated: Flags = np.zeros(len(calibration.views), bool)
        """The views that are more correlated live than in the reference."""

    @property
    def stuck(self) -> Ints:
        return self.runs.views[self.runs.stuck(self.density)]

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
            found = more_correlated(cells, known.roughness) & (known.cell_variance > 0)
            self.correlated = found if starting or not found.any() else found | self.correlated
            self.wander = known.wander
            if self.correlated.any():
                self.wander = widened(known.wander, self.correlated, cells, known.cell_variance)
