"""Cutting values into cells. Every view has the same number of cells, so that their counts form one array."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Flags, Floats, Ints
from monitor.events import MISSING, UNSEEN

_LOWER_HALF = (0.001, 0.004, 0.016, 0.05, 0.125, 0.25, 0.375)
QUANTILES = np.array([*_LOWER_HALF, 0.5, *(1 - share for share in reversed(_LOWER_HALF))])
"""Finer in the tails, where density ratios are largest."""

VALUE_CELLS = len(QUANTILES) + 3
"""The cells between quantiles, and one just past each end of the range."""
MISSING_CELL = VALUE_CELLS
FOREIGN_CELL = VALUE_CELLS + 1
"""A number far outside the range, or a new category."""
CELLS = VALUE_CELLS + 2

ROUNDING = 1e-4
"""Numbers this close, relatively, are the same value stored at another precision."""
OWN_CELLS, OWN_CELL_ROWS = 12, 50
"""Where categories outnumber the cells, at most this many keep their own, if they have this many rows."""
NEAR, CROWD = 0.05, 0.1
"""A crowd is this share of rows within this many standard deviations. A normal has 4% there at most."""
MAX_SCORE = 4.0
HUGE = 1e100
"""Larger numbers, such as sentinels at the limit of a float, would overflow when squared."""


@dataclass(frozen=True)
class Ruler:
    """Quantile cells for rows of numbers, shape (rows, n)."""

    edges: Floats
    """(rows, VALUE_CELLS - 1), ascending, padded with infinity. A cell holds edge < value <= next edge."""

    @staticmethod
    def fit(numbers: Floats) -> "Ruler":
        edges = np.full((len(numbers), VALUE_CELLS - 1), np.inf, dtype=numbers.dtype)
        for row, values in zip(edges, numbers, strict=True):
            found = _edges(np.sort(values[np.abs(values, dtype=float) < HUGE]))
            row[: len(found)] = found
        return Ruler(edges)

    @staticmethod
    def fit_estimates(numbers: Floats) -> "Ruler":
        """For a model's outputs, which the model's own error moves a little: no edge cuts through a crowd."""
        edges = Ruler.fit(numbers).edges
        for row, values in zip(edges, np.sort(numbers, axis=1), strict=True):
            values, cuts = values[np.isfinite(values)], row[np.isfinite(row)]
            if len(cuts):
                near = NEAR * values.std()
                cuts[[0, -1]] += (-2 * near, 2 * near)
                crowd = np.searchsorted(values, cuts + near) - np.searchsorted(values, cuts - near)
                kept = cuts[crowd <= CROWD * len(values)]
                row[:], row[: len(kept)] = np.inf, kept
        return Ruler(edges)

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
        after = np.searchsorted(steps, QUANTILES * len(ordered)).clip(1, len(steps) - 1)
        nearest = after - (
            QUANTILES * len(ordered) - steps[after - 1] < steps[after] - QUANTILES * len(ordered)
        )
        steps = steps[np.unique(nearest)]
    inner = ordered[steps] / 2 + ordered[steps + 1] / 2
    if len(inner):
        # A tied end value gets as much room outward as inward.
        pad = (
            np.array(
                [
                    ordered[ordered > ordered[0]][0] - ordered[0],
                    ordered[-1] - ordered[ordered < ordered[-1]][-1],
                ]
            )
            / 2
        )
    return np.concatenate([[ordered[0] - pad[0]], inner, [ordered[-1] + pad[1]]])


@dataclass(frozen=True)
class Support:
    """The interval beyond which a number is far outside the reference. Both ends have shape (rows, 1)."""

    low: Floats
    high: Floats

    @staticmethod
    def fit(numbers: Floats) -> "Support":
        ends = np.array([(-_reach(-values), _reach(values)) for values in numbers]).reshape(-1, 2)
        return Support(ends[:, :1], ends[:, 1:])

    def excludes(self, numbers: Floats) -> Flags:
        return (numbers < self.low) | (numbers > self.high)


def _reach(values: Floats) -> float:
    """Past the maximum by three times the last percentile's length, so heavy tails get more room."""
    finite = values[np.isfinite(values)]
    if np.isposinf(values).any():
        return np.inf
    if not len(finite):
        return -np.inf
    lowest, low, high, highest = np.quantile(finite, [0, 0.01, 0.99, 1], method="nearest").tolist()
    body = high - low or highest - lowest
    margin = max(3 * (highest - high), body / 2) or ROUNDING * abs(highest)
    return float(highest + margin)


@dataclass(frozen=True)
class NormalScores:
    """Each number's rank on a standard normal scale, as a line in each cell. Shapes (rows * CELLS,)."""

    centre: Floats
    slope: Floats
    level: Floats

    @staticmethod
    def fit(numbers: Floats, cells: Ints) -> "NormalScores":
        lines = np.zeros((3, len(numbers), CELLS))
        for row, (values, cell) in enumerate(zip(numbers, cells, strict=True)):
            finite = np.isfinite(values)
            values, cell = values[finite].clip(-HUGE, HUGE), cell[finite]
            if len(np.unique(cell)) < 2:
                continue
            _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
            scores = ndtri((np.cumsum(ties) - ties / 2) / len(values))[which]
            size = np.bincount(cell, minlength=CELLS).clip(1)
            centre, level = (np.bincount(cell, each, CELLS) / size for each in (values, scores))
            offset = values - centre[cell]
            spread = np.bincount(cell, offset**2, CELLS)
            slope = np.bincount(cell, offset * scores, CELLS) / np.where(
                spread > 1e-12 * size * centre**2, spread, np.inf
            )
            level[: cell.min()], level[cell.max() + 1 : VALUE_CELLS] = scores.min(), scores.max()
            lines[:, row] = centre, slope, level
        return NormalScores(*lines.reshape(3, -1))

    def of(self, numbers: Floats, cells: Ints) -> Floats:
        """Missing and foreign values score 0, which disturbs other features' views least."""
        index = flat_cells(cells)
        offset = np.fmin(np.fmax(numbers, -HUGE), HUGE)
        offset -= self.centre.take(index)
        offset *= self.slope.take(index)
        offset += self.level.take(index)
        return np.clip(offset, -MAX_SCORE, MAX_SCORE, out=offset)


def flat_cells(cells: Ints) -> Ints:
    """Turn cells (views, n) into indices of a flattened (views, CELLS) table."""
    return cells + np.arange(0, len(cells) * CELLS, CELLS)[:, None]


def category_cells(codes: Ints, categories: tuple[str, ...]) -> Ints:
    """A table from one feature's codes to cells. Categories come most frequent first.

    Rare ones share cells by a hash: grouped by their counts, they would regress to the mean in live traffic.
    """
    table = np.arange(len(categories) + 2)
    if len(categories) > VALUE_CELLS:
        own = np.count_nonzero(np.bincount(codes[codes >= 0])[:OWN_CELLS] >= OWN_CELL_ROWS)
        hashes = np.array([zlib.crc32(name.encode(errors="replace")) for name in categories[own:]])
        table[own:-2] = own + hashes % (VALUE_CELLS - own)
    table[MISSING], table[UNSEEN] = MISSING_CELL, FOREIGN_CELL
    return table.astype(np.uint8)


def with_singletons_unseen(codes: Ints, novelty: float) -> Ints:
    """A reference's codes as fresh events would have them: a value seen once would have been new."""
    wanted = round(novelty * len(codes)) - np.count_nonzero(codes == UNSEEN)
    singletons = np.flatnonzero(np.bincount(codes[codes >= 0]) == 1)[::-1][: max(wanted, 0)]
    return np.where(np.isin(codes, singletons), UNSEEN, codes)
