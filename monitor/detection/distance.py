"""How far a window's counts are from a baseline, on one scale for five kinds of change.

Each distance is about |Z| / sqrt(n) for n independent events, so it reads as a shift in standard deviations.
Shapes: counts and shares (..., views, CELLS), sizes (..., views), distances (KINDS, ..., views).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.views.cells import CELLS, FOREIGN_CELL, MISSING_CELL, VALUE_CELLS

LOCATION, SCALE, SHAPE, MISSING, FOREIGN = range(KINDS := 5)
VALUE_KINDS = slice(MISSING)
"""These compare the values alone. So a season in them excuses no nulls, and nulls excuse no shift."""
_TINY = np.float32(1e-20)


@dataclass(frozen=True)
class Baseline:
    """What a window should look like, and how many rows that belief rests on."""

    shares: Floats
    moments: Floats
    """The contrasts' moments under `shares`, from `moments_of`."""
    size: Floats
    contrasts: Floats
    """(views, CELLS, 2). The weights of the location and of the scale."""

    def noise(self, events: Floats) -> Floats:
        """The variance of a distance on independent rows: both samples' errors count."""
        return 1 / events + 1 / self.size

    def distances(self, counts: Floats, events: Floats) -> Floats:
        """For counts (windows, views, CELLS) of `events` (windows, views)."""
        result = np.empty((KINDS, *events.shape), np.float32)
        means = np.divide(np.matmul(counts.swapaxes(0, 1), self.contrasts).T, events, order="C")

        # The cube root makes a skewed mean's tail normal (Wilson and Hilferty).
        mean, per_deviation, skew, heaviness = self._moments
        shift = (means - mean) * per_deviation
        # A window that is more spread than the baseline has a noisier mean, as in Welch's test.
        spread = (means[SCALE] - mean[SCALE] + mean[LOCATION] ** 2 - means[LOCATION] ** 2) * per_deviation[
            LOCATION
        ] ** 2
        shift[LOCATION] /= np.sqrt(1 + np.maximum(spread, 0))
        skew = np.copysign(1, shift) * skew + heaviness
        skew = np.copysign(np.maximum(np.abs(skew), 0.01), skew)
        result[:SHAPE] = 6 / skew * (np.cbrt(np.maximum(1 + skew / 2 * np.abs(shift), 0.1)) - 1)

        # The two-sample G statistic splits exactly into that of nulls, of foreign values and of the rest.
        rows, own = self._rows
        pooled = _with_pools(counts)
        terms = _x_log_x(pooled)
        terms -= _x_log_x(pooled + rows)
        terms += own
        missing, foreign, values, present, everything = np.moveaxis(terms[..., MISSING_CELL:], -1, 0)
        result[SHAPE] = np.einsum("...c->...", terms[..., :VALUE_CELLS]) - values
        result[MISSING], result[FOREIGN] = missing + present - everything, foreign + values - present
        # Williams's correction, as G runs high where cells hold few events.
        result[SHAPE] /= 1 + VALUE_CELLS / (6 * events)
        np.sqrt(np.maximum(2 * result[SHAPE:] * self.noise(events), 0), out=result[SHAPE:])
        return result

    def exceeded(self, counts: Floats, events: Floats, limits: Floats) -> Flags:
        """`distances > limits`, worked out only for the few windows whose plain deviations come near.

        G is at most twice Pearson's statistic, and a corrected mean hardly more than the plain one.
        """
        gaps = self.shares * events[..., None]
        np.subtract(counts, gaps, out=gaps)
        weights, precisions = self._plain
        squares = np.empty_like(limits)
        squares[[LOCATION, SCALE, MISSING, FOREIGN]] = (
            np.matmul(gaps.swapaxes(0, 1), self._linear).T ** 2 * weights
        )
        gaps *= gaps
        squares[SHAPE] = np.einsum("...c,...c->...", gaps, precisions)
        window, view = near = np.nonzero((2 * squares > (limits * events) ** 2).any(axis=0))
        exceeded = np.zeros(limits.shape, bool)
        if len(view):
            shares, moments, size = (
                each[near] if each.ndim > axes else each[view]
                for each, axes in ((self.shares, 2), (self.moments, 2), (self.size, 1))
            )
            exact = Baseline(shares, moments, size, self.contrasts[view]).distances(
                counts[near][None], events[near][None]
            )
            exceeded[:, window, view] = exact[:, 0] > limits[:, window, view]
        return exceeded

    @cached_property
    def _linear(self) -> Floats:
        others = np.broadcast_to(np.eye(CELLS)[:, VALUE_CELLS:], self.contrasts.shape)
        return np.concatenate([self.contrasts, others], axis=2, dtype=np.float32)

    @cached_property
    def _plain(self) -> tuple[Floats, Floats]:
        """One over the variances of one event: in the four sums of `_linear`, and in each cell."""
        shares = self.shares + 1 / self.size[..., None] / CELLS
        others = np.moveaxis(1 / (shares * (1 + shares - 2 * self.shares))[..., VALUE_CELLS:], -1, 0)
        weights = np.concatenate(
            [self._moments[1] ** 2, others.reshape(self._moments[1].shape)], dtype=np.float32
        )
        return weights, (1 / shares).astype(np.float32)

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
        contrasts = np.matmul(gaps.swapaxes(0, 1), self.contrasts).swapaxes(0, 1) * self._moments[1][:, 0].T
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

    @cached_property
    def _rows(self) -> tuple[Floats, Floats]:
        rows = _with_pools(self.shares * self.size[..., None])
        return rows, _x_log_x(rows)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each contrast's mean, reciprocal deviation and skew, and the skew that heavy tails add."""
        by_power = np.moveaxis(self.moments, -1, 0).reshape(4, 2, -1, len(self.contrasts))
        mean, second, third, fourth = np.ascontiguousarray(by_power)
        square = mean * mean
        variance = np.maximum(second - square, 0)
        # A contrast that barely varies in the baseline has no scale; the shape distance covers it.
        precision = (variance > 0.01) / (variance + 1e-6)
        per_deviation = np.sqrt(precision)
        skew = (third - mean * (3 * second - 2 * square)) * precision * per_deviation
        kurtosis = (fourth - 4 * mean * third + square * (6 * second - 3 * square)) * precision**2 - 3
        return mean, per_deviation, skew, np.sqrt(np.maximum(kurtosis / 1.5 - skew**2, 0))


def moments_of(shares: Floats, contrasts: Floats) -> Floats:
    """(..., views, 8). The means of the two contrasts, then of their squares, cubes and fourth powers."""
    squares = contrasts * contrasts
    powers = np.concatenate([contrasts, squares, squares * contrasts, squares * squares], axis=-1)
    moments: Floats = np.matmul(shares[..., None, :], powers)[..., 0, :]
    return moments


def _with_pools(counts: Floats) -> Floats:
    """Counts, then their sums over the values, over all that is not missing, and over everything."""
    pooled = np.empty((*counts.shape[:-1], CELLS + 3), np.float32)
    np.add(counts, _TINY, out=pooled[..., :CELLS])
    pooled[..., -3] = np.einsum("...c->...", pooled[..., :VALUE_CELLS])
    np.add(pooled[..., -3], counts[..., FOREIGN_CELL], out=pooled[..., -2])
    np.add(pooled[..., -2], counts[..., MISSING_CELL], out=pooled[..., -1])
    return pooled


def _x_log_x(values: Floats) -> Floats:
    result = np.log(values)
    result *= values
    return result


def angle(share: Floats) -> Floats:
    """2 asin(sqrt(share)): the scale on which a share of n events has variance 1 / n."""
    angles: Floats = 2 * np.arcsin(np.sqrt(share.clip(0, 1)))
    return angles


def share_at(angles: Floats) -> Floats:
    shares: Floats = np.sin(angles.clip(0, np.pi) / 2) ** 2
    return shares
