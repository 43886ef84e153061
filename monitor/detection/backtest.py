"""Replaying a reference, in its own order, against itself."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from monitor.arrays import Floats, Ints
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.distance import KINDS, SHAPE, SUPPORT
from monitor.settings import BLOCK

LEVELS = 14
"""Stretches of 1, 2, 4 ... blocks, up to the longest horizon."""
STRETCHES = BLOCK * 2.0 ** np.arange(LEVELS)[:, None]
"""(LEVELS, 1). Their lengths in rows."""
MIN_STRETCHES = 6
"""The longest stretch measured must fit this many times into the reference."""
GROWTH_P_VALUE = 1e-3
"""Dispersion is believed at this level; below it, independent views would lose sensitivity to chance."""
HALF_TRUSTED = 40
"""In a view known to be correlated, an estimate from this many stretches is given half the weight."""


@dataclass(frozen=True)
class Backtest:
    """Dispersion is a variance over that of independent rows. Shapes (KINDS, LEVELS, views)."""

    dispersion: Floats
    bulk: Floats
    """(LEVELS, views). The shape distance's mean square over that of independent rows."""
    peaks: Floats
    """The largest distance of any stretch; 0 at levels too long to measure."""


def run_backtest(tallies: Ints, baselines: SegmentBaselines, freedom: Ints, longest: int) -> Backtest:
    totals = np.concatenate([np.zeros_like(tallies[:1]), np.cumsum(tallies, axis=0)])
    blocks, views = tallies.shape[:2]
    # Rows: location, scale, shape, bulk. The support distance is always 0 on the reference.
    known, growth, levels = np.ones((4, views)), np.ones((4, views)), []
    degrees = np.vstack([np.ones((2, views)), freedom, freedom])
    peaks = np.zeros((KINDS, LEVELS, views))
    for level in range(LEVELS):
        length = 2**level
        if level and (length * MIN_STRETCHES > blocks or length > longest):
            # Beyond what can be measured, dispersion that was still growing levels off.
            known, growth = known * growth, np.sqrt(growth)
        else:
            starts = np.arange(0, blocks - length + 1, max(1, length // 2))
            counts, events, baseline = baselines.split(totals[starts + length] - totals[starts])
            distances = baseline.distances(counts, events)
            peaks[:, level] = distances.max(axis=1)
            measured = _dispersion(distances**2 * events / (1 - length / blocks), freedom)
            stretches = blocks / length
            grown = measured > 1.05 * known * chdtri(stretches * degrees, GROWTH_P_VALUE) / (
                stretches * degrees
            )
            grown[SHAPE] = grown[-1]
            trust = np.where(grown, 1, (known > 1) * stretches / (stretches + HALF_TRUSTED))
            before, known = known, known + trust * (measured - known).clip(0)
            growth = np.where(before > 1, known / before, 1).clip(max=2)
        levels.append(known)
    dispersion = np.stack(levels, axis=1)
    bulk = dispersion[-1].copy()
    dispersion[SUPPORT], peaks[SUPPORT] = 1, 0
    return Backtest(dispersion, bulk, peaks)


def _dispersion(squares: Floats, freedom: Ints) -> Floats:
    """From squared distances over their noise, (KINDS, stretches, views).

    G behaves as a multiple of a chi-square with fewer degrees of freedom. Its variance over twice its mean
    gives that multiple (Satterthwaite), and its mean gives the bulk.
    """
    mean = squares.mean(axis=1)
    bulk = mean[SHAPE] / freedom
    multiple = squares[SHAPE].var(axis=0) / (2 * mean[SHAPE] + 1e-9)
    return np.vstack([mean[:SHAPE], np.maximum(multiple, bulk), bulk])
