"""Rolling cell counts: the incremental density estimates.

A tally has shape (..., views, CELLS + segments - 1): each cell's count, then each segment's but the first.
"""

import numpy as np

from monitor.arrays import Flags, Ints
from monitor.settings import BLOCK
from monitor.views.cells import CELLS

MAX_STAGED = 128
"""Blocks that can be counted ahead."""


def tally_blocks(cells: Ints, segment: Ints, segments: int, size: int = BLOCK) -> Ints:
    """One tally for each whole block of cells (views, n) and segment numbers (n,)."""
    views, blocks, width = len(cells), cells.shape[1] // size, CELLS + segments - 1
    index = cells[:, : blocks * size].astype(np.intp)
    index += np.arange(0, blocks * views * width, views * width).repeat(size)
    index += np.arange(0, views * width, width)[:, None]
    tally = np.bincount(index.ravel(), minlength=blocks * views * width).reshape(blocks, views, width)
    if segments > 1:
        members = segment[: blocks * size].reshape(blocks, 1, size, 1) == np.arange(1, segments)
        tally[:, :, CELLS:] = members.sum(axis=2)
    return tally


def window_lengths(horizon: int) -> Ints:
    """1, 2, 3, 4, 6, 8, 12 ... blocks: the short ones react, the long ones see small shifts."""
    powers = 2 ** np.arange(horizon.bit_length())
    lengths = np.concatenate([powers, 3 * powers, [horizon]])
    return np.unique(lengths[lengths <= horizon])


class RollingCounts:
    """A ring of running totals, so that any window's tally is one subtraction."""

    def __init__(self, views: int, segments: int, horizon: int) -> None:
        # Totals wrap around in 32 bits; their differences stay right.
        self._totals = np.zeros((horizon + MAX_STAGED + 1, views, CELLS + segments - 1), np.int32)
        self._horizon, self.blocks = horizon, 0

    def stage(self, tallies: Ints) -> None:
        """Write the next blocks' tallies. They are part of the past once `blocks` is moved over them."""
        totals, size = self._totals, len(self._totals)
        total = totals[self.blocks % size]
        # Row by row is faster than a cumulative sum down the first axis.
        for block, tally in enumerate(tallies.astype(np.int32), self.blocks + 1):
            total = np.add(total, tally, totals[block % size])

    def windows(self, ends: Ints | int, lengths: Ints | int) -> Ints:
        """Tallies of the `lengths` blocks before `ends`, cut short at the stream's start."""
        size = len(self._totals)
        tallies: Ints = self._totals.take(np.maximum(ends - lengths, 0) % size, axis=0)
        np.subtract(self._totals.take(ends % size, axis=0), tallies, out=tallies)
        return tallies

    def forget(self, views: Flags, keep: int) -> None:
        """Discard all but the latest `keep` blocks of some views."""
        if not views.any():
            return
        size, start = len(self._totals), max(self.blocks - keep, 0)
        older = np.arange(max(self.blocks - self._horizon, 0), start) % size
        self._totals[np.ix_(older, views)] = self._totals[start % size, views]
