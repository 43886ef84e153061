"""Stuck values: runs of one value that outlast those of the reference."""

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.settings import BLOCK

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

    def scan(self, numbers: Floats, cells: Ints, rate_ratio: float) -> tuple[int, int] | None:
        """As `DriftDetector.scan`, where the crossing is a feature that sticks or comes unstuck."""
        if not len(self.views):
            return None
        values = values_of(self.views, numbers, cells).reshape(len(self.views), -1, BLOCK)
        self._staged_values = first = values[:, :, 0]
        constant = (values == first[:, :, None]).all(axis=2)
        continues = constant & (first == np.column_stack([self._value, first[:, :-1]]))
        steps = np.arange(1, first.shape[1] + 1)
        restart = np.maximum.accumulate(np.where(continues, -self._blocks[:, None], steps - constant), axis=1)
        self._staged_blocks = steps - restart
        changed = (self._too_long(self._staged_blocks.T, rate_ratio) != self.stuck(rate_ratio)).any(axis=1)
        return (int(changed.argmax()) + 1, 1) if changed.any() else None

    def advance(self, blocks: int) -> None:
        if len(self.views):
            self._value, self._blocks = self._staged_values[:, blocks - 1], self._staged_blocks[:, blocks - 1]

    def stuck(self, rate_ratio: float) -> Flags:
        return self._too_long(self._blocks, rate_ratio)

    def _too_long(self, blocks: Ints, rate_ratio: float) -> Flags:
        return (blocks - 2) * BLOCK > STUCK_FACTOR * self._longest * max(rate_ratio, 1)
