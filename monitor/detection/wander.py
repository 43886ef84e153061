"""Normal wander: how far stretches of the reference stray from the whole, and the limits that follow.

Correlated and seasonal streams stray further than independent rows would. A live window is allowed the
noise of its own size, plus the wander of a reference stretch that lasts as long.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtri

from monitor.arrays import Floats, Ints
from monitor.detection.backtest import LEVELS, STRETCHES, run_backtest
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.counts import tally_blocks
from monitor.detection.distance import KINDS, LOCATION, SCALE, SHAPE, SUPPORT
from monitor.detection.neighbours import correlations, implied_dispersion
from monitor.settings import BLOCK

LOCATION_P_VALUE, SCALE_P_VALUE, SHAPE_P_VALUE = 5e-7, 3e-6, 3e-8
"""The chance of false evidence in one window, shared among the views: under one alert in a million events.

Cells cut off the scale's tail, so it is passed less often than its figure says, and G's more often.
"""
FEWEST_VIEWS = 16
"""Fewer views, and the witness alone, get no larger share than one of this many."""
FEW_ROWS = 45
"""Wander measured on a reference worth this many independent rows, or fewer, is doubled."""
MARGIN = 1.3
"""A correlated view is allowed at least this times the furthest that the reference went in as many rows."""
HEADROOM = 1.5
"""However restless a view, it is not allowed more than this times the furthest that the reference went."""
USUAL_PEAK, MODEST_PEAK = 3.0, 1.4
"""The furthest block is taken to be so many of its own deviations out, up to so many of a single row's."""
CONFIDENCE = 2.0
"""Standard deviations taken off a magnitude, which makes it a lower bound at about 97.5%."""
RESTLESS = 0.1
"""A view that wanders by more standard deviations than this over a thousand rows is restless."""


@dataclass(frozen=True)
class Wander:
    evidence: Floats
    """(KINDS, 1, views). How many standard deviations make evidence; for the shape, above sqrt(freedom)."""
    variance: Floats
    """(KINDS, LEVELS, views). A distance's variance beyond that of independent rows."""
    bulk: Floats
    """(LEVELS, views). The shape distance's mean square beyond that of independent rows."""
    furthest: Floats
    """(KINDS, 1, views). The largest distance of any stretch, less its noise."""
    freedom: Floats
    """(views,). Degrees of freedom of the shape distance."""

    @staticmethod
    def fit(cells: Ints, segment: Ints, baselines: SegmentBaselines, longest: int) -> "Wander":
        """`cells` are the reference's in order, in unbroken runs of `longest` blocks."""
        tallies = tally_blocks(cells, segment, len(baselines.shares))
        freedom = (np.count_nonzero(baselines.pooled.shares, axis=1) - 1).clip(1)
        evidence = _evidence(freedom)
        backtest = run_backtest(tallies, baselines, freedom, longest)
        implied = implied_dispersion(correlations(cells, segment, baselines.contrasts)[:, None], STRETCHES)
        variance = (backtest.dispersion - 1) / STRETCHES
        variance[:SUPPORT] = np.maximum(variance[:SUPPORT], (implied - 1) / STRETCHES)
        bulk = (np.maximum(backtest.bulk, implied[SHAPE]) - 1) * freedom / STRETCHES

        # Few independent rows make the measurement itself uncertain, as in Student's t. The views measured
        # too low are the ones at risk, so none is taken to be surer than the median.
        effective_rows = len(tallies) * BLOCK / backtest.dispersion.max(axis=(0, 1))
        doubt = 1 + np.minimum(FEW_ROWS / effective_rows, 1) ** 1.5
        doubt = np.maximum(doubt, np.median(doubt))
        variance, bulk = variance * doubt**2, bulk * doubt**2
        # The tail of G follows its slowest component, which is usually a contrast.
        variance[SHAPE] = np.maximum(variance[SHAPE], 0.8 * variance[:SHAPE].max(axis=0))

        # Rare episodes, such as snow, reach further than their variance says.
        reach = MARGIN * backtest.peaks
        reach[SHAPE] -= np.sqrt(freedom / STRETCHES + bulk)
        reach /= evidence
        variance = np.maximum(variance, (reach.clip(0) ** 2 - 1 / STRETCHES) * variance.any(axis=(0, 1)))

        sizes, bulk_sizes = _as_sizes(variance, len(tallies)), _as_sizes(bulk, len(tallies))
        # A mean that wanders also moves the mean square, by too little for the backtest to be sure of.
        sizes[SCALE] = np.maximum(sizes[SCALE], np.minimum(sizes[LOCATION], 0.5) ** 2)
        furthest = _furthest(backtest.peaks, implied, freedom) * np.median(doubt)
        return Wander(*(each.astype(np.float32) for each in (evidence, sizes, bulk_sizes, furthest, freedom)))

    def at_least(self, other: "Wander", views: Ints) -> "Wander":
        """For a view fitted to the live stream from other `views`.

        It may wander as much as any of them does in any way, and is not bound by how far the reference went.
        """
        variance = np.maximum(self.variance, other.variance[..., views].max(axis=(0, -1), keepdims=True))
        bulk = np.maximum(self.bulk, other.bulk[..., views].max(axis=-1, keepdims=True))
        return replace(self, variance=variance, bulk=bulk, furthest=np.full_like(self.furthest, np.inf))

    def without(self, views: Ints) -> "Wander":
        """With no allowance for some views."""
        furthest = self.furthest.copy()
        furthest[..., views] = 0
        return replace(self, furthest=furthest)

    def limits(self, noise: Floats, rows: Floats) -> Floats:
        """The distances beyond which a window is evidence of drift, (KINDS, windows, views).

        `noise` and `rows`, the reference rows that last as long as the window, are (windows, views).
        """
        steady = self._in_deviations * np.sqrt(noise)
        if self.is_nil:
            return steady
        limits = self.evidence * np.sqrt(noise + _over(self.variance, rows))
        limits[SHAPE] += np.sqrt(self.freedom * noise + _over(self.bulk, rows))
        return np.minimum(limits, steady + HEADROOM * self.furthest)

    def largest_variance(self, rows: Floats) -> Floats:
        """What wander adds to the variance of any one share, on the scale of `distance.angle`."""
        return _over(self.variance.max(axis=0), rows)

    def slack(self, noise: Floats, rows: Floats) -> Floats:
        """How far noise and wander may move any one share, on the same scale."""
        steady = CONFIDENCE * np.sqrt(noise)
        if self.is_nil:
            return steady
        wandering = CONFIDENCE * np.sqrt(noise + self.largest_variance(rows))
        capped: Floats = np.minimum(wandering, steady + self.furthest.max(axis=0))
        return capped

    @cached_property
    def is_nil(self) -> bool:
        return not self.variance.any()

    @cached_property
    def size(self) -> Floats:
        """(views,). The standard deviation of normal wander over a thousand rows."""
        return np.sqrt(np.abs(self.largest_variance(np.full(len(self.freedom), 1000.0))))

    @cached_property
    def _in_deviations(self) -> Floats:
        limits = self.evidence.copy()
        limits[SHAPE] += np.sqrt(self.freedom)
        return limits


def _evidence(freedom: Ints) -> Floats:
    views = max(len(freedom), FEWEST_VIEWS)
    evidence = np.full((KINDS, 1, len(freedom)), -ndtri(LOCATION_P_VALUE / views / 2))
    evidence[SCALE] = -ndtri(SCALE_P_VALUE / views / 2)
    evidence[SHAPE] = np.sqrt(chdtri(freedom, SHAPE_P_VALUE / views)) - np.sqrt(freedom)
    return evidence


def _furthest(peaks: Floats, implied: Floats, freedom: Ints) -> Floats:
    noise = np.sqrt(np.where(np.arange(KINDS)[:, None, None] == SHAPE, freedom, 1) / STRETCHES)
    furthest: Floats = (peaks - noise).max(axis=1, keepdims=True).clip(0)
    # A short reference may by chance not have gone as far as its correlation implies.
    usual = USUAL_PEAK * np.sqrt((implied[:, :1] - 1).clip(0) / BLOCK)
    usual[SHAPE] = usual.max(axis=0)
    furthest[:SUPPORT] = np.maximum(furthest[:SUPPORT], np.minimum(usual, MODEST_PEAK))
    return furthest


def _as_sizes(excess: Floats, blocks: int) -> Floats:
    """Complete a table (..., LEVELS, views) of excess variance, measured on a reference of `blocks`."""
    # Wander too slight to see in short stretches is in them all the same.
    excess = np.flip(np.maximum.accumulate(np.flip(excess, -2), axis=-2), -2)
    # The reference as a whole is one more stretch, with an error of its own.
    whole = min(int(np.log2(blocks)), LEVELS - 1)
    sizes: Floats = excess + 2**whole / blocks * excess[..., whole, None, :]
    return sizes


def _over(table: Floats, rows: Floats) -> Floats:
    """Interpolate a table (..., LEVELS, views) at stretches of `rows` (windows, views)."""
    position = np.minimum(np.log2(np.maximum(rows / BLOCK, 1)), LEVELS - 1.001)
    level, views = np.floor(position), table.shape[-1]
    flat, index = table.reshape(*table.shape[:-2], -1), level.astype(np.intp) * views + np.arange(views)
    below, above = flat.take(index, axis=-1), flat.take(index + views, axis=-1)
    between: Floats = below + (position - level) * (above - below)
    return between
