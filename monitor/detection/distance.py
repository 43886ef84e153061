"""How far a window's counts are from a baseline, on one scale for four kinds of change.

Each distance is about |Z| / sqrt(n) for n independent events, so it reads as a shift in standard deviations.
Shapes: counts and shares (..., views, CELLS), sizes (..., views), distances (KINDS, ..., views).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Flags, Floats

LOCATION, SCALE, SHAPE, SUPPORT = range(KINDS := 4)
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
    unsupported: Flags

    def noise(self, events: Floats) -> Floats:
        """The variance of a distance on independent rows: both samples' errors count."""
        return 1 / events + 1 / self.size

    def distances(self, counts: Floats, events: Floats) -> Floats:
        """For counts (windows, views, CELLS) of `events` (windows, views)."""
        result = np.empty((KINDS, *events.shape), np.float32)
        means = np.divide(np.matmul(counts.swapaxes(0, 1), self._linear).T, events, order="C")

        # The cube root makes a skewed mean's tail normal (Wilson and Hilferty).
        mean, per_deviation, skew, heaviness = self._moments
        shift = (means[:SHAPE] - mean) * per_deviation
        skew = np.copysign(1, shift) * skew + heaviness
        skew = np.copysign(np.maximum(np.abs(skew), 0.01), skew)
        result[:SHAPE] = 6 / skew * (np.cbrt(np.maximum(1 + skew / 2 * np.abs(shift), 0.1)) - 1)

        # The two-sample G statistic, per effective row.
        rows, own = self._rows
        cells = _x_log_x(counts + _TINY)
        cells -= _x_log_x(counts + rows)
        cells += own
        totals = events * np.log1p(self.size / events) + self.size * np.log1p(events / self.size)
        np.sqrt(
            np.maximum(2 * (np.einsum("...c->...", cells) + totals) * self.noise(events), 0),
            out=result[SHAPE],
        )

        result[SUPPORT] = angle(means[-1]) if means[-1].any() else 0
        return result

    @cached_property
    def _linear(self) -> Floats:
        return np.concatenate([self.contrasts, self.unsupported[:, :, None]], axis=2, dtype=np.float32)

    @cached_property
    def _rows(self) -> tuple[Floats, Floats]:
        rows = self.shares * self.size[..., None] + _TINY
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
