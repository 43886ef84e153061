"""Putting any numeric feature on a standard normal scale, for the views that join features."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Floats, Ints
from monitor.views.cells import CELLS, HUGE, VALUE_CELLS, flat_cells

MAX_SCORE = 4.0
"""A reference is too small to rank values further out."""


@dataclass(frozen=True)
class NormalScores:
    """Each number's rank on a standard normal scale, as a line in each cell. Shapes (rows * CELLS,)."""

    slope: Floats
    intercept: Floats

    @staticmethod
    def fit(numbers: Floats, cells: Ints) -> "NormalScores":
        lines = np.zeros((2, len(numbers), CELLS))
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
            lines[:, row] = slope, level - slope * centre
        return NormalScores(*lines.reshape(2, -1))

    def of(self, numbers: Floats, cells: Ints) -> Floats:
        """Missing and foreign values score 0, which disturbs other features' views least."""
        index = flat_cells(cells)
        scores = numbers.clip(-HUGE, HUGE)
        scores *= self.slope.take(index)
        scores += self.intercept.take(index)
        if (missing := np.isnan(scores)).any():
            scores[missing] = 0
        return scores.clip(-MAX_SCORE, MAX_SCORE, out=scores)
