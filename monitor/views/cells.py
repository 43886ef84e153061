"""Cutting values into cells. Every view has the same number of cells, so that their counts form one array."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints

_LOWER_HALF = (0.001, 0.004, 0.016, 0.05, 0.125, 0.25, 0.375)
QUANTILES = np.array([*_LOWER_HALF, 0.5, *(1 - share for share in reversed(_LOWER_HALF))])
"""Finer in the tails, where density ratios are largest."""

VALUE_CELLS = len(QUANTILES) + 3
"""The cells between quantiles, and one just past each end of the range."""
MISSING_CELL = VALUE_CELLS
FOREIGN_CELL = VALUE_CELLS + 1
"""A number far outside the range, or a new category."""
CELLS = VALUE_CELLS + 2
IS_VALUE = np.arange(CELLS) < VALUE_CELLS

ROUNDING = 1e-4
"""Numbers this close, relatively, are the same value stored at another precision."""
NEAR, CROWD = 0.05, 0.1
"""A crowd is this share of rows within this many standard deviations. A normal has 4% there at most."""
HUGE = 1e100
"""Larger numbers, such as sentinels at the limit of a float, would overflow when squared."""


@dataclass(frozen=True)
class QuantileBinner:
    """Quantile cells for rows of numbers, shape (rows, n)."""

    edges: Floats
    """(rows, VALUE_CELLS - 1), ascending, padded with infinity. A cell holds edge < value <= next edge."""

    @staticmethod
    def fit(numbers: Floats) -> "QuantileBinner":
        edges = np.full((len(numbers), VALUE_CELLS - 1), np.inf, dtype=numbers.dtype)
        for row, values in zip(edges, numbers, strict=True):
            found = _edges(np.sort(values[np.abs(values, dtype=float) < HUGE]))
            row[: len(found)] = found
        return QuantileBinner(edges)

    @staticmethod
    def fit_estimates(numbers: Floats) -> "QuantileBinner":
        """For a model's outputs, which the model's own error moves a little: no edge cuts through a crowd."""
        edges = QuantileBinner.fit(numbers).edges
        for row, values in zip(edges, np.sort(numbers, axis=1), strict=True):
            values, cuts = values[np.isfinite(values)], row[np.isfinite(row)]
            if len(cuts):
                near = NEAR * values.std()
                cuts[[0, -1]] += (-2 * near, 2 * near)
                crowd = np.searchsorted(values, cuts + near) - np.searchsorted(values, cuts - near)
                kept = cuts[crowd <= CROWD * len(values)]
                row[:], row[: len(kept)] = np.inf, kept
        return QuantileBinner(edges)

    def cells(self, numbers: Floats) -> Ints:
        # Compare-and-add is many times faster than a binary search at this few edges.
        above = numbers > self.edges.T[:, :, None]
        cells: Ints = np.add.reduce(above.view(np.uint8), axis=0, dtype=np.uint8)
        return cells


def _edges(ordered: Floats) -> Floats:
    """Edges lie midway between distinct values, so that ties and rounding never straddle one."""
    if not len(ordered):
        return ordered
    pad = ROUNDING * np.abs(ordered[[0, -1]]) + np.finfo(np.float32).tiny
    steps = np.flatnonzero(np.diff(ordered) > 1e-7 * np.abs(ordered[1:]))
    if len(steps) > len(QUANTILES):
        wanted = QUANTILES * len(ordered)
        after = np.searchsorted(steps, wanted).clip(1, len(steps) - 1)
        steps = steps[np.unique(after - (wanted - steps[after - 1] < steps[after] - wanted))]
    inner = ordered[steps] / 2 + ordered[steps + 1] / 2
    if len(inner):
        # A tied end value gets as much room outward as inward.
        second, last_but_one = ordered[ordered > ordered[0]][0], ordered[ordered < ordered[-1]][-1]
        pad = np.array([second - ordered[0], ordered[-1] - last_but_one]) / 2
    edges = np.concatenate([[ordered[0] - pad[0]], inner, [ordered[-1] + pad[1]]])
    median = ordered[len(ordered) // 2]
    if len(inner) and np.mean(ordered == median) > 0.5:
        # A value in most rows, such as 0 for "none", shares its cell with no other.
        around = np.searchsorted(edges, median) + np.array([-1, 0])
        edges[around] = median + (edges[around] - median) * NEAR / 2
    return edges


def flat_cells(cells: Ints) -> Ints:
    """Turn cells (views, n) into indices of a flattened (views, CELLS) table."""
    return cells + np.arange(0, len(cells) * CELLS, CELLS)[:, None]


def cell_totals(cells: Ints, weights: Floats, size: int = CELLS) -> Floats:
    """(views, size). The total of the events' `weights` in each cell."""
    weights = weights.astype(float)
    return np.array([np.bincount(row, weights, size) for row in cells], float).reshape(len(cells), size)
