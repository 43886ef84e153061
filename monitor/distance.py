"""How far a window's counts are from a baseline, on one scale for four kinds of change.

Each distance is about |Z| / sqrt(n) for n independent events, so it reads as a shift in standard deviations.
Shapes: counts and shares (..., views, CELLS), sizes (..., views), distances (KINDS, ..., views).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Flags, Floats, Ints, on_grid
from monitor.cells import CELLS, VALUE_CELLS
from monitor.settings import BLOCK

LOCATION, SCALE, SHAPE, SUPPORT = range(KINDS := 4)
_TINY = np.float32(1e-20)


def contrasts_of(shares: Floats, ordered: Flags) -> Floats:
    """(views, CELLS, 2). Each ordered cell's normal score and its square; 0 in all other cells."""
    mass = shares[:, :VALUE_CELLS] / (shares[:, :VALUE_CELLS].sum(axis=1, keepdims=True) + _TINY)
    scores = ndtri((np.cumsum(mass, axis=1) - mass / 2).clip(1e-4, 1 - 1e-4)) * ordered[:, None]
    contrasts = np.zeros((len(shares), CELLS, 2), np.float32)
    contrasts[:, :VALUE_CELLS, 0] = scores
    contrasts[:, :VALUE_CELLS, 1] = scores**2 - np.sum(mass * scores**2, axis=1, keepdims=True)
    return on_grid(contrasts, 6)


@dataclass(frozen=True)
class Baseline:
    """What a window should look like, and how many rows that belief rests on."""

    shares: Floats
    size: Floats
    contrasts: Floats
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
        shares = self.shares.reshape(-1, *self.shares.shape[-2:])
        powers = np.cumprod(np.broadcast_to(self.contrasts.T, (4, *self.contrasts.T.shape)), axis=0)
        mean, second, third, fourth = np.einsum("tvc,pkcv->pktv", shares, powers)
        variance = np.maximum(second - mean**2, 0)
        # A contrast that barely varies in the baseline has no scale; the shape distance covers it.
        per_deviation = (variance > 0.01) / np.sqrt(variance + 1e-6)
        skew = (third - 3 * mean * second + 2 * mean**3) * per_deviation**3
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) * per_deviation**4 - 3
        return mean, per_deviation, skew, np.sqrt(np.maximum(kurtosis / 1.5 - skew**2, 0))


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


@dataclass(frozen=True)
class Expectation:
    """The reference's cell shares in each segment, from which any mix of segments gets its baseline."""

    shares: Floats
    """(segments, views, CELLS)."""
    sizes: Floats
    """(segments, views)."""
    contrasts: Floats
    unsupported: Flags

    @staticmethod
    def fit(cells: Ints, segment: Ints, segments: int, ordered: Flags, unsupported: Flags) -> "Expectation":
        counts = np.array(
            [np.bincount(segment * CELLS + row, minlength=segments * CELLS) for row in cells], np.float32
        )
        counts = counts.reshape(len(cells), segments, CELLS).transpose(1, 0, 2).copy()
        sizes = counts.sum(axis=2).clip(1)
        counts += _unseen_tails(cells, counts.sum(axis=0), ordered) * (sizes / sizes.sum(axis=0))[:, :, None]
        contrasts = contrasts_of(counts.sum(axis=0), ordered)
        return Expectation(counts / counts.sum(axis=2, keepdims=True).clip(1), sizes, contrasts, unsupported)

    @cached_property
    def pooled(self) -> Baseline:
        size = self.sizes.sum(axis=0)
        shares = np.einsum("svc,sv->vc", self.shares, self.sizes / size)
        return Baseline(shares, size, self.contrasts, self.unsupported)

    def split(self, tallies: Ints) -> tuple[Floats, Floats, Baseline]:
        """Tallies as cell counts, event counts, and the reference reweighted to their mix of segments."""
        counts, members = tallies[..., :CELLS].astype(np.float32), tallies[..., CELLS:].astype(np.float32)
        # An empty window counts as a vanishing one, which can never be evidence.
        members += np.float32(1e-6)
        events = members.sum(axis=-1)
        if len(self.shares) == 1:
            return counts, events, self.pooled
        mix = members / events[..., None]
        shares = np.einsum("...vs,svc->...vc", mix, self.shares)
        size = 1 / np.einsum("...vs,sv->...v", mix**2, 1 / self.sizes)
        return counts, events, Baseline(shares, size, self.contrasts, self.unsupported)


def _unseen_tails(cells: Ints, counts: Floats, ordered: Flags) -> Floats:
    """Rows to add just past each end of the range, (views, CELLS).

    One row in n + 1 is a new extreme. Where rows come in clumps, one clump is.
    """
    means = cells[:, : cells.shape[1] // BLOCK * BLOCK].reshape(len(cells), -1, BLOCK).mean(axis=2)
    clump = BLOCK * means.var(axis=1) / (cells.var(axis=1, dtype=np.float32) + 1e-9)
    highest = VALUE_CELLS - 1 - np.argmax(counts[:, VALUE_CELLS - 1 :: -1] > 0, axis=1)
    tails = np.zeros_like(counts)
    for end in (0, np.minimum(highest + 1, VALUE_CELLS - 1)):
        tails[np.arange(len(cells)), end] = (clump - 1).clip(1) * ordered
    return tails
