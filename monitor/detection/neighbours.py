"""How far each row of a reference resembles the next, and the dispersion that follows.

Stretches of a short reference are too few to show a mild correlation. Its pairs of neighbours are many.
"""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.detection.distance import LOCATION, SCALE
from monitor.views.cells import CELLS

CLEAR = 5.0
"""Standard errors, in one view or pooled over them all, at which the rows are taken to be correlated."""
LIKELY = 1.5
"""Once they are, this many will do for any other view."""


def correlations(cells: Ints, segment: Ints, contrasts: Floats) -> Floats:
    """(3, views). At lag one and within segments: of the location, of the scale, and of the cell itself."""
    rows, segments = len(segment), int(segment.max()) + 1
    counts = np.array([_pairs(segment, row, segments, CELLS) for row in cells])
    shares = counts / counts.sum(axis=2, keepdims=True).clip(1)
    by_chance = shares.swapaxes(1, 2) @ _pairs(segment[:-1], segment[1:], segments, segments) @ shares
    # Covariances of the cells' indicators, (views, CELLS, CELLS): with the next row's, and with their own.
    lagged = np.array([_pairs(row[:-1], row[1:], CELLS, CELLS) for row in cells]) - by_chance
    own = counts.sum(axis=1)[:, :, None] * np.eye(CELLS) - shares.swapaxes(1, 2) @ counts
    covariance, variance = (
        np.vstack([np.einsum("vck,vck->kv", contrasts, each @ contrasts), np.einsum("vcc->v", each)])
        for each in (lagged, own)
    )
    # Where nearly all rows are alike, two odd ones that happen to meet look like correlation.
    error = rows**-0.5 + 2 / (variance[-1] + 1)
    found: Floats = covariance / (variance + 1)
    errors = found / error
    if max(errors.max(), errors[LOCATION].sum() / np.sqrt(2 * len(cells))) < CLEAR:
        return np.zeros_like(found)
    # The views measured too low are the ones at risk.
    found = np.where(errors > LIKELY, found + error * np.sqrt(1 - np.minimum(found, 1) ** 2), 0)
    found[SCALE] = np.maximum(found[SCALE], found[LOCATION] ** 2)
    return found.clip(0, 1 - 1 / rows)


def implied_dispersion(correlation: Floats, rows: Floats) -> Floats:
    """The variance of the mean of `rows` of an AR(1) series, over that of independent ones."""
    r = correlation
    dispersion: Floats = (1 + r) / (1 - r) - 2 * r * (1 - r**rows) / (rows * (1 - r) ** 2)
    return dispersion


def _pairs(first: Ints, second: Ints, height: int, width: int) -> Ints:
    return np.bincount(first.astype(np.intp) * width + second, minlength=height * width).reshape(-1, width)
