"""How far a window's counts are from a baseline, on one scale for five kinds of change.

Each distance is about |Z| / sqrt(n) for n independent events, so it reads as a shift in standard deviations.
Shapes: counts and shares (..., views, CELLS), sizes (..., views), distances (KINDS, ..., views).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.views.cells import CELLS, FOREIGN_CELL, IS_VALUE, MISSING_CELL, VALUE_CELLS

LOCATION, SCALE, SHAPE, MISSING, FOREIGN = range(KINDS := 5)
VALUE_KINDS = slice(MISSING)
"""These compare the values alone. So a season in them excuses no nulls, and nulls excuse no shift."""
LEAST_VARIANCE = 0.01
"""A weight that varies less in the baseline has no scale to measure by. The shape covers it."""
_TINY = np.float32(1e-20)

_OTHERS = (MISSING, MISSING_CELL), (FOREIGN, FOREIGN_CELL)
_CELL = np.arange(CELLS)
_IS_MISSING, _IS_FOREIGN = _CELL == MISSING_CELL, _CELL == FOREIGN_CELL
_POOLS = np.column_stack([np.eye(CELLS), IS_VALUE, ~_IS_MISSING, _CELL >= 0]).astype(np.float32)
"""From counts to themselves, then their sums over the values, over all that is present, and over all."""
_PARTS = np.array([[*IS_VALUE, -1, 0, 0], [*_IS_MISSING, 0, 1, -1], [*_IS_FOREIGN, 1, -1, 0]], np.float32).T
"""From the pools' terms to the G statistic of the shape, of nulls and of foreign values."""


@dataclass(frozen=True)
class Baseline:
    """What a window should look like, and how many rows that belief rests on."""

    shares: Floats
    moments: Floats
    """The contrasts' moments under `shares`, from `standardised`."""
    size: Floats
    contrasts: Floats
    """(views, CELLS, 2). The weights of the location and of the scale."""

    def noise(self, events: Floats) -> Floats:
        """The variance of a distance on independent rows: both samples' errors count."""
        return 1 / events + 1 / self.size

    def distances(self, counts: Floats, events: Floats) -> Floats:
        """For counts (windows, views, CELLS) of `events` (windows, views)."""
        result = self._means(counts, events)
        mean, per_deviation, skew, heaviness = self.moments
        shift = (result[:SHAPE] - mean) * per_deviation
        # A window that is more spread than the baseline has a noisier mean, as in Welch's test.
        spread = result[SCALE] - result[LOCATION] ** 2 - (mean[SCALE] - mean[LOCATION] ** 2)
        shift[LOCATION] /= np.sqrt(1 + np.maximum(spread * per_deviation[LOCATION] ** 2, 0))
        # The cube root makes a skewed mean's tail normal (Wilson and Hilferty). This form holds at no skew.
        skew, shift = np.copysign(1, shift) * skew + heaviness, np.abs(shift)
        root = np.maximum(np.cbrt(1 + skew / 2 * shift), 2 / 3)  # the floor keeps the bound in `exceeded`
        result[:SHAPE] = 3 * shift / (1 + root * (1 + root))

        # The two-sample G statistic splits exactly into that of nulls, of foreign values and of the rest.
        pooled, rows = _with_pools(counts), _with_pools(self.shares * self.size[..., None])
        terms = _x_log_x(pooled)
        terms += _x_log_x(rows)
        pooled += rows
        terms -= _x_log_x(pooled)
        parts = (terms.reshape(-1, len(_PARTS)) @ _PARTS).T.reshape(-1, *events.shape)
        np.sqrt(np.maximum(parts * (2 * self.noise(events)), 0), out=result[SHAPE:])
        return result

    def exceeded(self, counts: Floats, events: Floats, limits: Floats) -> Flags:
        """`distances > limits`, worked out only for the few windows whose plain deviations come near.

        Each squared distance is at most twice its plain form: Pearson's statistic, or the uncorrected mean.
        """
        centres, scales, precisions = self._plain
        plain, squares = self._means(counts, events), np.square(counts)
        for kind, cell in _OTHERS:
            np.divide(counts[..., cell], events, out=plain[kind])
        if precisions.ndim < squares.ndim:
            pearson = np.matmul(squares.swapaxes(0, 1), precisions[..., None])[..., 0].T
        else:
            pearson = np.vecdot(squares, precisions)
        shape = np.divide(pearson, events * events, out=plain[SHAPE])
        shape -= 1 - 1 / self.size
        np.sqrt(np.abs(shape, out=shape), out=shape)
        plain -= centres
        plain *= scales
        exceeded: Flags = np.abs(plain, out=plain) > limits
        window, view = np.logical_or.reduce(exceeded).nonzero()
        if len(view):
            shares, size = (
                each[window, view] if each.ndim > axes else each.take(view, axis=0)
                for each, axes in ((self.shares, 2), (self.size, 1))
            )
            moments = self.moments[:, :, window % self.moments.shape[2], view][:, :, None]
            near = Baseline(shares, moments, size, self.contrasts.take(view, axis=0))
            exact = near.distances(counts[window, view][None], events[window, view][None])
            exceeded[:, window, view] = exact[:, 0] > limits[:, window, view]
        return exceeded

    def _means(self, counts: Floats, events: Floats) -> Floats:
        """(KINDS, windows, views), of which only the location and the scale are filled in."""
        means = np.empty((KINDS, *events.shape), np.float32)
        np.divide(np.matmul(counts.swapaxes(0, 1), self.contrasts).T.copy(), events, out=means[:SHAPE])
        return means

    @cached_property
    def _plain(self) -> tuple[Floats, Floats, Floats]:
        """Each plain statistic's centre and scale, and one over each cell's share, which is never 0."""
        shares = self.shares + 1 / (CELLS * self.size[..., None])
        centres, scales = np.zeros((2, KINDS, *self.moments.shape[2:]), np.float32)
        centres[:SHAPE], scales[:SHAPE], scales[SHAPE] = self.moments[0], self.moments[1], 1
        for kind, cell in _OTHERS:
            centres[kind], share = self.shares[..., cell], shares[..., cell]
            scales[kind] = (share * (1 + share - 2 * centres[kind])) ** -0.5
        return centres, scales * np.float32(2**0.5), np.reciprocal(shares, dtype=np.float32)

    @cached_property
    def freedom(self) -> Floats:
        """(KINDS, views). Each distance's degrees of freedom."""
        freedom = np.ones((KINDS, len(self.contrasts)), np.float32)
        freedom[SHAPE] = (np.count_nonzero(self.shares[:, :VALUE_CELLS], axis=1) - 1).clip(1)
        return freedom

    def residuals(self, counts: Floats, expected: Floats) -> Floats:
        """Counts less their `expected` shares, (stretches, views, 2 + CELLS): each contrast, then each cell.

        They are scaled so that one independent event adds 1 to the variance of each kind in `by_kind`.
        """
        gaps = counts - expected * counts.sum(axis=-1, keepdims=True)
        contrasts = np.matmul(gaps.swapaxes(0, 1), self.contrasts).swapaxes(0, 1)
        contrasts *= self.moments[1, :, 0].T
        values = self.shares[:, :VALUE_CELLS]
        valued = values.sum(axis=1, keepdims=True) + _TINY
        gaps[..., :VALUE_CELLS] -= values / valued * gaps[..., :VALUE_CELLS].sum(axis=-1, keepdims=True)
        others = self.shares[:, VALUE_CELLS:]
        variances = np.hstack([values * self.freedom[SHAPE, :, None], others * (1 - others)])
        return np.concatenate([contrasts, gaps * (variances > 0) / np.sqrt(variances + _TINY)], axis=-1)

    @staticmethod
    def by_kind(variances: Floats) -> Floats:
        """The variances of `residuals`, (..., 2 + CELLS), as (KINDS, ...)."""
        return np.moveaxis(
            np.add.reduceat(variances, [0, 1, 2, 2 + MISSING_CELL, 2 + FOREIGN_CELL], axis=-1), -1, 0
        )


def moments_of(shares: Floats, contrasts: Floats) -> Floats:
    """(..., views, 8). The means of the location's and the scale's weights, then of their next powers."""
    squares = contrasts * contrasts
    powers = np.concatenate([contrasts, squares, squares * contrasts, squares * squares], axis=-1)
    moments: Floats = np.matmul(shares[..., None, :], powers)[..., 0, :]
    return moments


def standardised(moments: Floats) -> Floats:
    """(4, 2, windows, views). From `moments_of`: the mean, 1 / deviation, skew, and what heavy tails add."""
    by_power = moments.reshape(-1, moments.shape[-1]).T.reshape(4, 2, -1, moments.shape[-2])
    mean, second, third, fourth = np.ascontiguousarray(by_power, np.float32)
    square = mean * mean
    variance = np.maximum(second - square, 0)
    precision = (variance > LEAST_VARIANCE) / (variance + 1e-6)
    per_deviation = np.sqrt(precision)
    skew = (third - mean * (3 * second - 2 * square)) * precision * per_deviation
    kurtosis = (fourth - 4 * mean * third + square * (6 * second - 3 * square)) * precision**2 - 3
    # A gamma's excess kurtosis is 3/2 of its squared skew. Any more is treated as skew on both sides.
    return np.array([mean, per_deviation, skew, np.sqrt(np.maximum(2 / 3 * kurtosis - skew**2, 0))])


def _with_pools(counts: Floats) -> Floats:
    pooled: Floats = (counts.reshape(-1, CELLS) @ _POOLS).reshape(*counts.shape[:-1], -1)
    pooled += _TINY
    return pooled


def _x_log_x(values: Floats) -> Floats:
    result = np.log(values)
    result *= values
    return result


def angle(share: Floats) -> Floats:
    """2 asin(sqrt(share)): the scale on which a share of n events has variance 1 / n."""
    angles: Floats = 2 * np.arcsin(np.sqrt(np.minimum(np.maximum(share, 0), 1)))
    return angles


def share_at(angles: Floats) -> Floats:
    shares: Floats = np.sin(np.minimum(np.maximum(angles, 0), np.pi) / 2) ** 2
    return shares
