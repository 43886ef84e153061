"""Normal wander: how far stretches of the reference stray from the whole, and the limits that follow.

Correlated and seasonal streams stray further than independent rows would. A backtest in the reference's own
order measures by how much, for each view, kind of distance and length of stretch.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from monitor.arrays import Floats, Ints
from monitor.distance import KINDS, SHAPE, SUPPORT, Expectation
from monitor.settings import BLOCK

EVIDENCE = 5.75
"""Standard deviations that make evidence. With some forty views this is crossed once in millions of events."""
SHAPE_P_VALUE = 1e-9
"""The same for the shape distance, whose tail depends on the number of cells."""
GROWTH_P_VALUE = 1e-3
"""Dispersion is believed at this level; below it, independent views would lose sensitivity to chance."""
MIN_STRETCHES = 6
"""The longest stretch measured must fit this many times into the reference."""
HEADROOM = 1.5
"""However restless a view, it is not allowed more than this times the furthest that the reference went."""
CONFIDENCE = 2.0
"""Standard deviations taken off a magnitude, which makes it a lower bound at about 97.5%."""
RESTLESS = 0.1
"""A view that wanders by more standard deviations than this over a thousand rows is restless."""
LEVELS = 14
"""Stretches of 1, 2, 4 ... blocks, up to the longest horizon."""


@dataclass(frozen=True)
class Wander:
    variance: Floats
    """(LEVELS, views, KINDS). A distance's variance beyond that of independent rows."""
    bulk: Floats
    """(LEVELS, views). The shape distance's mean square beyond that of independent rows."""
    furthest: Floats
    """(views, KINDS). The largest distance of any stretch, less its noise."""
    freedom: Floats
    """(views,). Degrees of freedom of the shape distance."""
    shape_evidence: Floats
    """(views,). How far above sqrt(freedom) the root of G makes evidence."""

    @staticmethod
    def fit(tallies: Ints, expectation: Expectation, longest: int) -> "Wander":
        """`tallies` are the reference's blocks in order, unbroken over stretches of up to `longest` blocks."""
        freedom = (np.count_nonzero(expectation.pooled.shares, axis=1) - 1).clip(1).astype(np.float32)
        totals = np.concatenate([np.zeros_like(tallies[:1]), np.cumsum(tallies, axis=0)])
        blocks, views = tallies.shape[:2]
        # Dispersion is variance over that of independent rows. Its last column holds the bulk's.
        dispersion, growth = np.ones((LEVELS + 1, views, KINDS)), np.ones((views, KINDS))
        furthest = np.zeros((views, KINDS))
        degrees = np.column_stack([np.ones((views, 3)), freedom])
        for level in range(LEVELS):
            length, known = 2**level, dispersion[level]
            if level and (length * MIN_STRETCHES > blocks or length > longest):
                dispersion[level + 1] = known * growth
                growth = np.sqrt(growth)
                continue
            starts = np.arange(0, blocks - length + 1, max(1, length // 2))
            counts, events, baseline = expectation.split(totals[starts + length] - totals[starts])
            noise = ((1 - length / blocks) / events)[..., None]
            distances = baseline.distances(counts, events)
            furthest = np.maximum(
                furthest, (distances - np.sqrt(noise * degrees[:, [0, 1, 3, 2]])).max(axis=0)
            )
            measured = _dispersion(distances**2 / noise, freedom)
            stretches = blocks / length
            chance = chdtri(stretches * degrees, GROWTH_P_VALUE) / (stretches * degrees)
            grown = measured > known * chance * 1.05
            grown[:, SHAPE] = grown[:, SUPPORT]
            trust = np.where(grown, 1, (known > 1) * stretches / (stretches + 40))
            dispersion[level + 1] = known + trust * (measured - known).clip(0)
            growth = np.where(known > 1, dispersion[level + 1] / known, 1).clip(1, 2)
        rows = BLOCK * 2.0 ** np.arange(LEVELS)[:, None, None]
        whole = min(int(np.log2(blocks)) + 1, LEVELS)
        excess = ((dispersion[1:] - 1) / rows + (dispersion[whole] - 1) / (blocks * BLOCK)).astype(np.float32)
        bulk = excess[..., SUPPORT] * freedom
        excess[..., SUPPORT] = furthest[:, SUPPORT] = 0
        shape_evidence = np.sqrt(chdtri(freedom, SHAPE_P_VALUE)) - np.sqrt(freedom)
        return Wander(excess, bulk, furthest.astype(np.float32), freedom, shape_evidence.astype(np.float32))

    def at_least(self, other: "Wander", views: Ints) -> "Wander":
        """For a view made from other `views`, which may wander as far as any of them."""
        return replace(
            self,
            variance=np.maximum(self.variance, other.variance[:, views].max(axis=1, keepdims=True)),
            bulk=np.maximum(self.bulk, other.bulk[:, views].max(axis=1, keepdims=True)),
            furthest=np.maximum(self.furthest, other.furthest[views].max(axis=0, keepdims=True)),
        )

    def without(self, views: Ints) -> "Wander":
        """With no allowance for some views."""
        furthest = self.furthest.copy()
        furthest[views] = 0
        return replace(self, furthest=furthest)

    def over(self, rows: Floats) -> tuple[Floats, Floats]:
        """`variance` and `bulk` for stretches of `rows` reference rows, (..., views)."""
        if not self.variance[0].any() and not self.variance[-1].any():
            return self.variance[0], self.bulk[0]
        position = np.log2(rows / BLOCK).clip(0, LEVELS - 1.001)
        level, views = position.astype(int), np.arange(rows.shape[-1])
        part = position - level
        variance = (
            self.variance[level, views] * (1 - part[..., None])
            + self.variance[level + 1, views] * part[..., None]
        )
        return variance, self.bulk[level, views] * (1 - part) + self.bulk[level + 1, views] * part

    def limits(self, noise: Floats, rows: Floats) -> Floats:
        """The distances (..., views, KINDS) beyond which a window as long as `rows` is evidence of drift."""
        variance, bulk = self.over(rows)
        deviation = np.sqrt(noise)
        limits = EVIDENCE * np.sqrt(noise[..., None] + variance)
        steady = np.repeat(EVIDENCE * deviation[..., None], KINDS, axis=-1)
        limits[..., SHAPE] = np.sqrt(self.freedom * noise + bulk) + self.shape_evidence * np.sqrt(
            noise + variance[..., SHAPE]
        )
        steady[..., SHAPE] = (np.sqrt(self.freedom) + self.shape_evidence) * deviation
        return np.minimum(limits, steady + HEADROOM * self.furthest)

    def slack(self, noise: Floats, rows: Floats) -> Floats:
        """How far noise and wander may move any one share, on the scale of `distance.angle`, (..., views)."""
        variance = self.over(rows)[0].max(axis=-1)
        return np.minimum(
            CONFIDENCE * np.sqrt(noise + variance), CONFIDENCE * np.sqrt(noise) + self.furthest.max(axis=-1)
        )

    @property
    def size(self) -> Floats:
        """(views,). The standard deviation of normal wander over a thousand rows."""
        return np.sqrt(self.variance[5].max(axis=1))


def _dispersion(squares: Floats, freedom: Floats) -> Floats:
    """From squared distances over their noise, (stretches, views, KINDS).

    G behaves as a multiple of a chi-square with fewer degrees of freedom. Its variance over twice its mean gives
    that multiple (Satterthwaite), and its mean gives the bulk.
    """
    mean = squares.mean(axis=0)
    bulk = mean[:, SHAPE] / freedom
    multiple = squares[..., SHAPE].var(axis=0) / (2 * mean[:, SHAPE] + 1e-9)
    return np.column_stack([mean[:, :SHAPE], np.maximum(multiple, bulk), bulk])
