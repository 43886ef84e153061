"""The variance of a series' mean over stretches of any length, from one sample of the series.

A series' dispersion at a scale L is the variance of the difference between neighbouring stretches of L
rows (its Haar wavelet variance), over that of independent rows. The variance of a mean is the sum of
dispersion / 2L over its own length and each doubling of it. The longest scales matter most and are measured
worst, so a family of curves is fitted to all scales at once, and each curve counts by its likelihood.
"""

from functools import cache, lru_cache

import numpy as np
from scipy.special import softmax

from monitor.arrays import Floats

OCTAVES = 24
"""Scales in the sum, and doublings by which dispersion may rise: beyond any reference or horizon."""
MAX_FREEDOM = 100
"""No curve fits a real series exactly, so no scale counts for more than this many differences."""
INDEPENDENT = 0.9
"""The prior chance that a series is independent, and the posterior one from which it is taken to be."""
DEVIATIONS = 5.5
"""About how far out a limit lies. The further, the more an error in the variance matters."""


def haar_variances(sums: Floats) -> tuple[Floats, Floats]:
    """For stretches of 1, 2, 4 ... units: the variance for each unit, (scales, ...), and its freedom.

    `sums` are (units, ...). If they are independent, this is their own variance at every scale.
    """
    totals = np.concatenate([np.zeros_like(sums[:1]), np.cumsum(sums, axis=0)])
    lengths = 2 ** np.arange((len(sums) // 2).bit_length())
    variances = []
    for length in lengths.tolist():
        starts = np.arange(0, len(totals) - 2 * length, max(length // 4, 1))
        differences = totals[starts + 2 * length] - 2 * totals[starts + length] + totals[starts]
        variances.append(np.mean(differences**2, axis=0) / (2 * length))
    return np.array(variances), len(sums) / (2 * lengths)


def mean_dispersion(dispersion: Floats, freedom: Floats, unbroken: float, thinning: float) -> Floats:
    """An upper bound on the variance of a mean over that of independent rows, (series, OCTAVES).

    `dispersion` (series, scales) is from `haar_variances`, and 0 for a series that never varies. Series of
    one stream tend to wander alike, so each takes the others' posteriors as its prior. A sample that keeps
    runs of `unbroken` units, one in `thinning`, has slow swings that really last so many times as long.
    """
    if not dispersion.any():
        return np.ones((len(dispersion), OCTAVES))
    curves, _ = _curves(len(freedom))
    freedom = 1 / (1 / freedom + 1 / MAX_FREEDOM)
    measured, total = curves[:, : len(freedom)], freedom.sum()
    varies = dispersion.any(axis=1, keepdims=True)
    dispersion = np.where(varies, dispersion, 1)

    # Whittle's likelihood. Each curve's height is fitted; the first, flat at 1, stands for independence.
    height = (dispersion * freedom) @ (1 / measured.T) / total
    likelihood = -total / 2 * (np.log(height) + 1) - np.log(measured) @ freedom / 2 - np.log(total) / 2
    likelihood[:, 0], height[:, 0] = -dispersion @ freedom / 2, 1
    prior = np.append(INDEPENDENT, np.full(len(curves) - 1, (1 - INDEPENDENT) / (len(curves) - 1)))
    likelihood, weights = softmax(likelihood, axis=1), np.zeros_like(likelihood)
    for _ in range(len(freedom) if len(dispersion) > 1 else 1):
        # A series does not vouch for itself, nor through its near copy, as a feature's residual is.
        weights = likelihood * (prior + (weights.sum(axis=0) - 2 * weights).clip(0))
        weights /= weights.sum(axis=1, keepdims=True)

    shapes, heights = _log_of_mean(len(freedom), unbroken, thinning), np.log(height)
    mean = weights @ shapes + np.sum(weights * heights, axis=1, keepdims=True)
    square = weights @ shapes**2 + 2 * (weights * heights) @ shapes
    square += np.sum(weights * heights**2, axis=1, keepdims=True) + 2 / total
    bound = np.exp(mean) * allowance_for_error(square - mean**2)
    # Where most series wander, one that seems not to may have been lucky, and keeps its bound.
    is_independent = weights[:, :1] > INDEPENDENT
    return np.where(~varies | (is_independent & (is_independent.mean() > 0.5)), 1, bound.clip(1))


def allowance_for_error(log_variance: Floats) -> Floats:
    """The factor on an estimated variance that keeps a limit's tail probability, as Student's t does.

    `log_variance` is that of the estimate's logarithm. The tail is taken at its saddle point.
    """
    error = np.sqrt(1 + DEVIATIONS**2 * log_variance) - 1
    factor: Floats = np.exp(error) / (1 + error / 2)
    return factor


def autoregressive_dispersion(correlation: Floats, rows: Floats) -> Floats:
    """The variance of the mean of `rows` of an AR(1) series, over that of independent ones."""
    r = correlation
    dispersion: Floats = (1 + r) / (1 - r) - 2 * r * (1 - r**rows) / (rows * (1 - r) ** 2)
    return dispersion


@cache
def _curves(scales: int) -> tuple[Floats, Floats]:
    """Dispersion by scale, (curves, OCTAVES), and each curve's knee. The first two are flat.

    A curve climbs from 1 to a plateau, around its knee: as an AR(1) part makes it, or as L for long memory.
    """
    rise, knee = np.meshgrid(2.0 ** np.arange(OCTAVES), 2.0 ** np.arange(-1, scales, 0.5))
    x = 2.0 ** np.arange(OCTAVES) / knee.reshape(-1, 1)
    climbs = 1 + (4 * np.expm1(-x) - np.expm1(-2 * x)) / (2 * x), x / (x + 2)
    curves = np.vstack([np.zeros((2, OCTAVES)), *(rise.reshape(-1, 1) * each for each in climbs)])
    return 1 + curves, np.concatenate([[0, 0], knee.ravel(), knee.ravel()])


@lru_cache(maxsize=4)
def _log_of_mean(measured: int, unbroken: float, thinning: float) -> Floats:
    """The log dispersion of a mean under each curve. Swings longer than a run are slowed by `thinning`."""
    curves, knees = _curves(measured)
    lengths = 2.0 ** np.arange(OCTAVES)
    parts = (curves - 1) / (2 * lengths)
    variances = np.cumsum(parts[:, ::-1], axis=1)[:, ::-1] + parts[:, -1:]
    scales = (np.arange(OCTAVES) - round(np.log2(thinning)) * (knees > unbroken / 2)[:, None]).clip(0)
    dispersion: Floats = np.log1p(np.take_along_axis(variances, scales, axis=1) * lengths)
    return dispersion
