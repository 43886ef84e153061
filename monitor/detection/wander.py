"""Normal wander: how far stretches of the reference stray from the whole, and the limits that follow.

Correlated and seasonal streams stray further than independent rows would. A live window is allowed the
noise of its own size, plus the wander of a reference stretch that lasts as long.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from monitor.arrays import Floats, Ints
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.counts import tally_blocks
from monitor.detection.distance import KINDS, LOCATION, SCALE, SHAPE, VALUE_KINDS
from monitor.detection.variance import OCTAVES, haar_variances, mean_dispersion
from monitor.settings import BLOCK, MAX_HORIZON, Settings

FALSE_EVIDENCE = 2e-6
"""The chance that one kind of distance passes its limit in one window, shared among the views.

A million events hold about 100,000 distinct windows, and most tails are lighter than is allowed for,
so this is under one false alert in them.
"""
UNITS = 1024
"""The reference is measured in up to this many pieces, so that a short one shows its short scales."""
RESTLESS = 0.1
"""A view that wanders by more standard deviations than this over a window is restless."""
LENGTHS = BLOCK * 2 ** np.arange(0, np.log2(MAX_HORIZON / BLOCK) + 0.5, 0.5)
"""The stretches, in rows, for which wander is tabulated."""


@dataclass(frozen=True)
class Wander:
    """Each view's variance at each time scale, beyond that of independent rows."""

    variance: Floats
    """(KINDS, LENGTHS, views). For the shape, that of each degree of freedom."""
    freedom: Floats
    """(KINDS, 1, views). Each distance's degrees of freedom."""

    @staticmethod
    def fit(
        cells: Ints, segment: Ints, baselines: SegmentBaselines, unbroken: int, thinning: float
    ) -> "Wander":
        """`cells` are the reference's in order. It kept runs of `unbroken` rows, one in `thinning`."""
        rows, segments = len(segment), len(baselines.shares)
        unit = min(2 ** (rows // UNITS).bit_length(), BLOCK)
        counts, _, expected = baselines.split(tally_blocks(cells, segment, segments, unit))
        haar, freedom = haar_variances(baselines.pooled.residuals(counts, expected.shares))
        dispersion = [
            mean_dispersion(each.T, freedom, unbroken / unit, thinning)
            for each in baselines.pooled.by_kind(haar / unit)
        ]
        # The reference as a whole is one more stretch, with an error of its own.
        variance = _excess(np.array(dispersion), unit, np.append(LENGTHS, rows * thinning))
        variance = (variance[:, :-1] + variance[:, -1:]).astype(np.float32)
        # Wander in the mean is the easiest to measure. As in AR(1), half as much comes with it in the mean
        # square, and both move the cells.
        degrees = baselines.pooled.freedom[:, None]
        variance[SCALE] = np.maximum(variance[SCALE], variance[LOCATION] / 2)
        variance[SHAPE] = np.maximum(variance[SHAPE], variance[:SHAPE].sum(axis=0) / degrees[SHAPE])
        return Wander(variance, degrees)

    def largest(self, views: Ints, freedom: Floats) -> "Wander":
        """That of one more view, with `freedom`, whose values wander as much as any of `views` do."""
        variance = np.zeros((*self.variance.shape[:2], 1), np.float32)
        variance[VALUE_KINDS] = self.variance[VALUE_KINDS, :, views].max(axis=(0, 2))[:, None]
        return Wander(variance, freedom[:, None])

    def at_least(self, variance: Floats) -> "Wander":
        """With no less than `variance`, (LENGTHS, views), in any kind of change to the values."""
        raised = self.variance.copy()
        raised[VALUE_KINDS] = np.maximum(raised[VALUE_KINDS], variance)
        return replace(self, variance=raised)

    def limits(self, noise: Floats, rows: Floats) -> Floats:
        """The distances beyond which a window is evidence of drift, (KINDS, windows, views).

        `noise` and `rows`, the reference rows that last as long as the window, are (windows, views).
        The shape's wander is taken to lie all in one direction, which has the longest tail.
        """
        if self.is_nil:
            return self.steady_limits(noise)
        limits = self._at(self._spread, rows)
        limits += noise
        np.sqrt(limits, out=limits)
        limits *= self._deviations
        limits[SHAPE] += self._centre[SHAPE] * np.sqrt(noise)
        return limits

    def steady_limits(self, noise: Floats) -> Floats:
        """Those for independent rows."""
        limits: Floats = (self._centre + self._deviations) * np.sqrt(noise)
        return limits

    def over(self, rows: Floats) -> Floats:
        """The variance of stretches of `rows` (..., views), as (KINDS, ..., views)."""
        return self._at(self.variance, rows)

    @staticmethod
    def _at(table: Floats, rows: Floats) -> Floats:
        views = table.shape[-1]
        nearest = np.minimum(np.maximum(2 * np.log2(rows / BLOCK) + 0.5, 0), len(LENGTHS) - 1).astype(np.intp)
        variance: Floats = table.reshape(KINDS, -1).take(nearest * views + np.arange(views), axis=1)
        return variance

    @cached_property
    def _spread(self) -> Floats:
        return self.freedom * self.variance

    @cached_property
    def is_nil(self) -> bool:
        return not self.variance.any()

    @cached_property
    def size(self) -> Floats:
        """(views,). The standard deviation of the values' wander over the default window."""
        size: Floats = np.sqrt(self.over(np.array(float(Settings.window)))[VALUE_KINDS].max(axis=0))
        return size

    @cached_property
    def _centre(self) -> Floats:
        """Where a distance of several degrees of freedom lies with no drift, in standard deviations."""
        centre: Floats = np.sqrt(self.freedom - 1)
        return centre

    @cached_property
    def _deviations(self) -> Floats:
        chance = FALSE_EVIDENCE / self.variance.shape[-1]
        deviations: Floats = np.sqrt(chdtri(self.freedom, chance)).astype(np.float32) - self._centre
        return deviations


def _excess(dispersion: Floats, unit: int, lengths: Floats) -> Floats:
    """(KINDS, lengths, views), from the dispersion (KINDS, views, OCTAVES) of means of 1, 2, 4 ... units."""
    octave = np.log2(lengths / unit).clip(0, OCTAVES - 2)
    below, above = (dispersion[..., octave.astype(int) + step] for step in (0, 1))
    excess: Floats = ((below * (above / below) ** (octave % 1) - 1) / lengths).swapaxes(1, 2)
    return excess
