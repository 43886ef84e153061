"""How far a window's counts are from a baseline, on one scale for four kinds of change.

Each distance is about |Z| / sqrt(n) for n independent events, so it reads as a shift in standard deviations.
Shapes: counts and shares (..., views, CELLS), sizes (..., views), distances (..., views, KINDS).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Flags, Floats, Ints
from monitor.cells import CELLS, VALUE_CELLS

LOCATION, SCALE, SHAPE, SUPPORT = range(KINDS := 4)
_TINY = np.float32(1e-20)


def contrasts_of(shares: Floats, ordered: Flags) -> Floats:
    """(views, 2, CELLS). Each ordered cell's normal score and its square; 0 in all other cells."""
    mass = shares[:, :VALUE_CELLS] / (shares[:, :VALUE_CELLS].sum(axis=1, keepdims=True) + _TINY)
    scores = ndtri((np.cumsum(mass, axis=1) - mass / 2).clip(1e-4, 1 - 1e-4)) * ordered[:, None]
    contrasts = np.zeros((len(shares), 2, CELLS), np.float32)
    contrasts[:, 0, :VALUE_CELLS] = scores
    contrasts[:, 1, :VALUE_CELLS] = scores**2 - np.sum(mass * scores**2, axis=1, keepdims=True)
    return contrasts


@dataclass(frozen=True)
class Baseline:
    """What a window should look like, and how many rows that belief rests on."""

    shares: Floats
    size: Floats
    contrasts: Floats
    unsupported: Flags

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """The contrasts' means, reciprocal deviations and skews, each (..., views, 2)."""
        mean, second, third = (
            np.einsum("...vc,vkc->...vk", self.shares, self.contrasts**power) for power in (1, 2, 3)
        )
        variance = (second - mean**2).clip(0)
        # A contrast that barely varies in the baseline has no scale; the shape distance covers it.
        per_deviation = (variance > 0.01) / np.sqrt(variance + 1e-6)
        skew = (third - 3 * mean * second + 2 * mean**3) * per_deviation**3
        return mean, per_deviation, np.copysign(np.abs(skew).clip(0.01), skew)

    def noise(self, events: Floats) -> Floats:
        """The variance of a distance on independent rows: both samples' errors count."""
        return 1 / events + 1 / self.size

    def distances(self, counts: Floats, events: Floats) -> Floats:
        live = counts / events[..., None]
        result = np.empty((*live.shape[:-1], KINDS), np.float32)

        # The cube root makes a skewed mean's tail normal (Wilson and Hilferty).
        mean, per_deviation, skew = self._moments
        shift = (np.einsum("...vc,vkc->...vk", live, self.contrasts) - mean) * per_deviation
        result[..., :SHAPE] = np.abs(6 / skew * (np.cbrt(np.maximum(1 + skew / 2 * shift, 0.1)) - 1))

        # The two-sample G statistic, per effective row.
        weight = (events / (events + self.size))[..., None]
        pooled = self.shares + weight * (live - self.shares) + _TINY
        own = np.einsum("...c,...c->...", live, np.log(live / pooled + _TINY))
        other = np.einsum("...c,...c->...", self.shares, np.log(self.shares / pooled + _TINY))
        result[..., SHAPE] = np.sqrt(
            np.maximum(2 * (events * own + self.size * other) * self.noise(events), 0)
        )

        result[..., SUPPORT] = angle(
            np.einsum("...vc,vc->...v", live[..., VALUE_CELLS:], self.unsupported[:, VALUE_CELLS:])
        )
        return result


def angle(share: Floats) -> Floats:
    """2 asin(sqrt(share)): the scale on which a share of n events has variance 1 / n."""
    return 2 * np.arcsin(np.sqrt(share.clip(0, 1)))


def share_at(angles: Floats) -> Floats:
    return np.sin(angles.clip(0, np.pi) / 2) ** 2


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
        contrasts = contrasts_of(counts.sum(axis=0), ordered)
        return Expectation(counts / sizes[:, :, None], sizes, contrasts, unsupported)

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
