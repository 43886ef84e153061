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
from monitor.settings import BLOCK, MAX_HORIZON

FALSE_EVIDENCE = 1e-6
"""The chance that one kind of distance passes its limit in one window, shared among the views.

A million events hold about 100,000 distinct windows, so this is under one false alert in them.
"""
FEWEST_VIEWS = 16
"""Fewer views, and the witness alone, get no larger share than one of this many."""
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
        wander = Wander(variance, degrees)
        return wander if wander.is_nil else wander._above(tally_blocks(cells, segment, segments), baselines)

    def _above(self, tallies: Ints, baselines: SegmentBaselines) -> "Wander":
        """With limits above the reference's records. Episodes such as snow go further than variance says."""
        totals = np.concatenate([np.zeros_like(tallies[:1]), np.cumsum(tallies, axis=0)])
        needed = np.zeros_like(self.variance)
        for octave in range((len(tallies) // 2).bit_length()):
            blocks, noise = 2**octave, 1 / LENGTHS[2 * octave]
            starts = np.arange(0, len(tallies) - blocks + 1, max(blocks // 2, 1))
            counts, events, baseline = baselines.split(totals[starts + blocks] - totals[starts])
            record = baseline.distances(counts, events).max(axis=1, keepdims=True)
            beyond = (
                record_margin(len(tallies) * BLOCK)
                * (record - self._centre * np.sqrt(noise)).clip(0)
                / self._deviations
            )
            needed[:, 2 * octave, None] = (beyond**2 - noise) / self.freedom
        needed = needed.clip(0)
        needed[:, 1::2] = np.sqrt(needed[:, :-1:2] * needed[:, 2::2])
        return replace(self, variance=np.maximum(self.variance, needed * self.variance.any(axis=(0, 1))))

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
        spread = np.sqrt(noise + self.freedom * self.over(rows))
        limits: Floats = self._centre * np.sqrt(noise) + self._deviations * spread
        return limits

    def steady_limits(self, noise: Floats) -> Floats:
        """Those for independent rows."""
        limits: Floats = (self._centre + self._deviations) * np.sqrt(noise)
        return limits

    def over(self, rows: Floats) -> Floats:
        """The variance of stretches of `rows` (..., views), as (KINDS, ..., views)."""
        nearest = (2 * np.log2(rows / BLOCK) + 0.5).clip(0, len(LENGTHS) - 1).astype(np.intp)
        views = self.variance.shape[-1]
        index = nearest * views + np.arange(views)
        variance: Floats = self.variance.reshape(KINDS, -1).take(index, axis=1)
        return variance

    @cached_property
    def is_nil(self) -> bool:
        return not self.variance.any()

    @cached_property
    def size(self) -> Floats:
        """(views,). The standard deviation of the values' wander over a thousand rows."""
        size: Floats = np.sqrt(self.over(np.array(1000.0))[VALUE_KINDS].max(axis=0))
        return size

    @cached_property
    def _centre(self) -> Floats:
        """Where a distance of several degrees of freedom lies with no drift, in standard deviations."""
        centre: Floats = np.sqrt(self.freedom - 1)
        return centre

    @cached_property
    def _deviations(self) -> Floats:
        chance = FALSE_EVIDENCE / max(self.variance.shape[-1], FEWEST_VIEWS)
        deviations: Floats = np.sqrt(chdtri(self.freedom, chance)).astype(np.float32) - self._centre
        return deviations


def record_margin(rows: int) -> float:
    """How far past the record of so many rows evidence must be: 1.5 times for 10,000, and twice for 1,000.

    With an exponential tail, a record grows as the logarithm of the rows, and live events are a million.
    """
    return float(np.log(FALSE_EVIDENCE) / -np.log(rows))


def _excess(dispersion: Floats, unit: int, lengths: Floats) -> Floats:
    """(KINDS, lengths, views), from the dispersion (KINDS, views, OCTAVES) of means of 1, 2, 4 ... units."""
    octave = np.log2(lengths / unit).clip(0, OCTAVES - 2)
    below, above = (dispersion[..., octave.astype(int) + step] for step in (0, 1))
    excess: Floats = ((below * (above / below) ** (octave % 1) - 1) / lengths).swapaxes(1, 2)
    return excess
