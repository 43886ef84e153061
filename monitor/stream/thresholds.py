"""The wander that the live stream is allowed right now: the reference's, adjusted to how events arrive."""

import math

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.autocorrelation import more_correlated, widened
from monitor.detection.runs import Runs, longest_runs, values_of
from monitor.reference.calibration import Calibration

MAX_RATE_RATIO = 1e6


class LiveThresholds:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration, self.wander = calibration, calibration.wander
        self.in_force = self.wander
        """The same without the views that are stuck, which is no wander however typical the value."""
        views, numbers = calibration.views, calibration.sample.numbers
        # A steady feature that sticks shows in its cells at once; only a restless one can hide.
        single = (np.arange(len(views)) < len(numbers)) | (np.arange(len(views)) >= views.ordered)
        restless = np.flatnonzero((calibration.wander.size > 0) & views.watched & single)
        self._runs = Runs(restless, longest_runs(values_of(restless, numbers, views.sample.cells)))
        self.rate_ratio = 1.0 if calibration.rate is None else MAX_RATE_RATIO
        """Live events in the time of one reference row. Without their times, assume the worst."""
        self.correlated: Flags = np.zeros(len(calibration.views), bool)
        """The views that are more correlated live than in the reference."""

    @property
    def stuck(self) -> Ints:
        return self._runs.views[self._runs.stuck(self.rate_ratio)]

    def scan(self, numbers: Floats, cells: Ints) -> tuple[int, int] | None:
        return self._runs.scan(numbers, cells, self.rate_ratio)

    def advance(self, blocks: int) -> None:
        self._runs.advance(blocks)

    def update(self, rate: float, cells: Ints, *, starting: bool) -> None:
        """From the rate and the cells of the latest window."""
        self._follow_rate(rate)
        self._follow_correlation(cells, starting=starting)
        self.in_force = self.wander.without(stuck) if len(stuck := self.stuck) else self.wander

    def _follow_rate(self, rate: float) -> None:
        if self._calibration.rate is not None and not math.isnan(rate):
            # A slower stream wanders no further than the reference does over as many rows.
            self.rate_ratio = min(max(rate / self._calibration.rate, 1.0), MAX_RATE_RATIO)

    def _follow_correlation(self, cells: Ints, *, starting: bool) -> None:
        """Correlation from the very start is the stream's nature. Correlation that sets in later is drift."""
        if starting or self.correlated.any():
            known = self._calibration
            found = more_correlated(cells, known.roughness) & (known.cell_variance > 0)
            self.correlated = found if starting or not found.any() else found | self.correlated
            self.wander = known.wander
            if self.correlated.any():
                self.wander = widened(known.wander, self.correlated, cells, known.cell_variance)
