"""The wander that the live stream is allowed right now: the reference's, adjusted to how events arrive.

It depends only on the events within the horizon, so a restarted monitor arrives at the same.
"""

import math

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.detection.autocorrelation import Steps
from monitor.detection.variance import autoregressive_dispersion
from monitor.detection.wander import LENGTHS
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, MAX_HORIZON
from monitor.views.views import Encoded


class LiveThresholds:
    """The reference's wander, for the live rate of events and their live correlation."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration, self.wander = calibration, calibration.wander
        self.rate_ratio = 1.0 if calibration.rate is None else MAX_HORIZON / BLOCK
        """Live events in the time of one reference row. Without their times, every window is an instant."""
        self._measured_ratio = 1.0
        """The same for faults, which must not be excused for want of times."""
        self.correlated: Flags = np.zeros(len(calibration.views), bool)
        """The views that are more correlated live than in the reference."""
        self._measured = 0

    @property
    def spell_ratios(self) -> Floats:
        """(views,). How many times longer than in the reference a spell may last. Shuffled rows show none."""
        return np.where(self.correlated, np.inf, self._measured_ratio)

    def follow_rate(self, rate: float) -> None:
        if self._calibration.rate is not None and math.isfinite(rate):
            # A slower stream wanders no further than the reference does over as many rows.
            self.rate_ratio = self._measured_ratio = max(rate / self._calibration.rate, 1.0)

    def follow_correlation(self, block: int, horizon: Encoded, *, matters: bool) -> None:
        """Measured afresh when an eighth of the `horizon`'s events are new, if it `matters` to a drift.

        Otherwise it is only reported, and waits until most of them are.
        """
        new = (block - self._measured) * BLOCK / horizon.cells.shape[1]
        if new < 1 / 8 or (new <= 1 / 2 and not matters):
            return
        variance, known, self._measured = self.hidden_variance(horizon), self._calibration, block
        self.correlated, self.wander = variance[0] > 0, known.wander
        if self.correlated.any():
            self.wander = known.wander.at_least(known.views.with_mixtures(variance))

    def hidden_variance(self, events: Encoded) -> Floats:
        """(LENGTHS, views). The wander implied by correlation in `events` that the reference lacks."""
        correlation, rows = Steps.of(events).hidden_correlation(self._calibration.steps), LENGTHS[:, None]
        variance: Floats = (autoregressive_dispersion(correlation, rows) - 1) / rows
        return variance
