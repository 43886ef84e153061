"""How much each event resembles the last: stuck values, and correlation that a reference did not show."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.backtest import STRETCHES
from monitor.distance import SUPPORT
from monitor.settings import BLOCK
from monitor.wander import Wander

STUCK_FACTOR = 3
"""A value is stuck once it has lasted this many times the reference's longest run."""


def values_of(views: Ints, numbers: Floats, cells: Ints) -> Floats:
    """A numeric feature's numbers, and any other view's cells. `views` ascend."""
    return np.vstack([numbers[views[views < len(numbers)]], cells[views[views >= len(numbers)]]])


def longest_runs(numbers: Floats) -> Floats:
    """(rows,). The most equal values in a row."""
    ends = [np.flatnonzero(row[1:] != row[:-1]) for row in numbers]
    return np.array([np.diff(each, prepend=-1, append=numbers.shape[1] - 1).max() for each in ends], float)


class Runs:
    """For how many blocks each of some features has held one value."""

    def __init__(self, views: Ints, longest: Floats) -> None:
        self.views = views
        self._longest = longest
        self._value = np.full(len(views), np.nan)
        self._blocks = np.zeros(len(views), int)

    def scan(self, numbers: Floats, cells: Ints, density: float) -> tuple[int, int] | None:
        """As `Watch.scan`, where the surprise is a feature that sticks or comes unstuck."""
        if not len(self.views):
            return None
        values = values_of(self.views, numbers, cells).reshape(len(self.views), -1, BLOCK)
        self._staged_values = first = values[:, :, 0]
        constant = (values == first[:, :, None]).all(axis=2)
        continues = constant & (first == np.column_stack([self._value, first[:, :-1]]))
        steps = np.arange(1, first.shape[1] + 1)
        restart = np.maximum.accumulate(np.where(continues, -self._blocks[:, None], steps - constant), axis=1)
        self._staged_blocks = steps - restart
        changed = (self._too_long(self._staged_blocks.T, density) != self.stuck(density)).any(axis=1)
        return (int(changed.argmax()) + 1, 1) if changed.any() else None

    def advance(self, blocks: int) -> None:
        if len(self.views):
            self._value, self._blocks = self._staged_values[:, blocks - 1], self._staged_blocks[:, blocks - 1]

    def stuck(self, density: float) -> Flags:
        return self._too_long(self._blocks, density)

    def _too_long(self, blocks: Ints, density: float) -> Flags:
        return (blocks - 2) * BLOCK > STUCK_FACTOR * self._longest * max(density, 1)


def _steps(cells: Ints, lag: int) -> Floats:
    """(views, blocks). The mean squared difference of cells `lag` events apart."""
    blocks = cells[:, : cells.shape[1] // BLOCK * BLOCK].reshape(len(cells), -1, BLOCK).astype(np.float32)
    steps: Floats = np.mean((blocks[:, :, lag:] - blocks[:, :, :-lag]) ** 2, axis=2)
    return steps


def roughness(cells: Ints) -> Floats:
    """(views,). Neighbours' differences over those half a block apart: 1 if independent, near 0 if smooth.

    The median over blocks ignores the one in which a drift began.
    """
    ratio: Floats = np.median((_steps(cells, 1) + 0.01) / (_steps(cells, BLOCK // 2) + 0.01), axis=1)
    return ratio


def more_correlated(cells: Ints, reference_roughness: Floats) -> Flags:
    """The views that are smoother live than in the reference: clearly, or at all once another clearly is."""
    relative = roughness(cells) / reference_roughness
    clearly = relative < 0.85 - 0.75 / np.sqrt(cells.shape[1] / BLOCK)
    # A view that seldom moves has not shown itself to be independent.
    still = np.median(_steps(cells, 1), axis=1) == 0
    suspect: Flags = ((relative < 0.9) | still) & (clearly & (reference_roughness > 0.6)).any()
    return suspect


def widened(wander: Wander, views: Flags, cells: Ints, cell_variance: Floats) -> Wander:
    """Wander as the live stream's own correlation implies it, for views whose reference hid theirs.

    An AR(1) series has dispersion (1 + r) / (1 - r). Seasons outlast their first lag, hence the power.
    """
    steps = _steps(cells, 1).mean(axis=1)
    # Whatever drives the smoothest view may drive the others too, behind their noise.
    correlation = (
        np.max(1 - steps / (2 * cell_variance + 1e-6), where=views & (steps > 0), initial=0).clip(max=0.999)
        * views
    )
    dispersion = ((1 + correlation) / (1 - correlation)) ** 1.5
    excess = np.minimum((dispersion - 1) / STRETCHES, 1).astype(np.float32)
    variance, furthest = np.maximum(wander.variance, excess), wander.furthest.copy()
    furthest[:SUPPORT, :, views] = np.inf
    variance[SUPPORT] = 0
    return replace(wander, variance=variance, bulk=np.maximum(wander.bulk, 3 * excess), furthest=furthest)
