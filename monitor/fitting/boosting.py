"""Gradient-boosted trees on binned inputs, quick to fit and to score for one event or for thousands.

The trees are oblivious, as in CatBoost (Prokhorenkova et al., 2018): all nodes of a level ask the same
question, so an event's answers are the bits of its leaf's number, and all trees are scored at once.
A library's ensemble takes a millisecond a call, and its import a hundred megabytes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints, on_grid

BINS = 64
"""A power of 2, so that `HIDDEN` is also a mask. The search for a split takes time in proportion."""
HIDDEN = BINS - 1
"""The bin of a value that is missing, new or withheld."""
LEAF_PRIOR = 3.0
"""Each leaf is shrunk as if by so much more curvature."""
TREE_ROWS = 4096
"""A tree's shape comes from so many rows, which bounds a fit's time."""
SPLIT_INPUTS = 4
"""Each split picks among so many random inputs. Trees that differ disagree on unfamiliar data."""
CHUNK = 2048
"""Events scored at once: few enough to stay in cache."""

Loss = Callable[[Floats], tuple[Floats, Floats]]
"""From raw scores (outputs, n) to the loss's negative gradient and its curvature, shaped alike."""


@dataclass(frozen=True)
class BoostedTrees:
    """Maps bins, uint8 (inputs, n), to raw scores (outputs, n)."""

    start: Floats
    """(outputs, 1)."""
    splits: Ints
    """uint8 (2, levels, trees, 1). The first of the bins for which it answers yes, and how many they are."""
    inputs: Ints
    """(levels, trees). Which input each split reads."""
    values: Floats
    """(outputs, trees * leaves)."""

    @staticmethod
    def fit(
        bins: Ints,
        start: Floats,
        loss: Loss,
        *,
        trees: int,
        levels: int,
        rate: float,
        least_gain: float = 0,
        largest_value: float = np.inf,
    ) -> "BoostedTrees":
        """`rate` is the learning rate. A tree whose chi-square is under `least_gain` is the last.

        No leaf adds more than `largest_value`, for a loss on which Newton's step can overshoot.
        """
        random, raw = np.random.default_rng(0), np.repeat(start[:, None], bins.shape[1], axis=1)
        grown, values = [], []
        for _ in range(trees):
            gradient, curvature = loss(raw)
            rows = random.permutation(bins.shape[1])[:TREE_ROWS]
            weights = np.vstack([gradient.take(rows, 1), curvature.take(rows, 1).mean(axis=0)])
            found = _grow(bins.take(rows, 1), weights, levels, random)
            leaf = _leaves(bins[found[0]], found[1:, :, None].astype(np.uint8)).astype(np.intp)
            pull, mass = (
                np.array([np.bincount(leaf, row, 2**levels) for row in each])
                for each in (gradient, curvature)
            )
            steps = pull / (mass + LEAF_PRIOR)
            grown.append(found)
            values.append(on_grid(np.minimum(rate * steps, largest_value), 16))
            if np.vdot(steps, pull) < least_gain:
                break
            raw += values[-1].take(leaf, axis=1)
        table = np.stack(grown, axis=2)
        splits = table[1:, ..., None].astype(np.uint8)
        return BoostedTrees(start[:, None], splits, table[0], np.hstack(values, dtype=np.float32))

    def __len__(self) -> int:
        return int(self.inputs.shape[1])

    def score(self, bins: Ints) -> Floats:
        firsts = np.arange(len(self))[:, None] << len(self.inputs)
        scores = np.empty((len(self.start), bins.shape[1]))
        for first in range(0, bins.shape[1], CHUNK):
            leaves = _leaves(bins[:, first : first + CHUNK].take(self.inputs, axis=0), self.splits) + firsts
            # The values lie on a grid, so this sum is exact and does not depend on the batch.
            scores[:, first : first + CHUNK] = np.add.reduce(self.values.take(leaves, axis=1), axis=1)
        return scores + self.start


def _leaves(bins: Ints, splits: Ints) -> Ints:
    """Leaf numbers from the `bins` that each level reads, (levels, ..., n), which are overwritten."""
    bins -= splits[0]  # wraps around below the first bin
    answers = (bins < splits[1]).view(np.uint8)
    leaves: Ints = answers[0]
    for answer in answers[1:]:
        leaves += leaves
        leaves += answer
    return leaves


def _grow(bins: Ints, weights: Floats, levels: int, random: np.random.Generator) -> Ints:
    """(3, levels). Each level's input, first bin and number of bins. `weights` are as `_gain`'s sums."""
    width = int(((bins + 1) & HIDDEN).max(initial=1)) + 1  # the bins that occur, at least one, then HIDDEN
    places, node = np.minimum(bins, width - 1), np.zeros(bins.shape[1], np.intp)
    # Inputs that promise more are offered more often, or a few good ones would be lost among hundreds.
    promise = np.sqrt(_gains(places, node, weights, 1, width).max(axis=(0, 2)))
    found = np.empty((3, levels), np.intp)
    for level in range(levels):
        offered = np.argsort(-promise / random.exponential(size=len(bins)))[:SPLIT_INPUTS]
        gains = _gains(places[offered], node, weights, 2**level, width)
        above, at, cut = map(int, np.unravel_index(gains.argmax(), gains.shape))
        # Bins that did not occur go with the highest that did.
        row, end = offered[at], cut + 1 if cut < width - 2 else HIDDEN
        found[:, level] = _, first, count = (row, end, HIDDEN - end) if above else (row, 0, end)
        node += (bins[row] - first < count) << level
    return found


def _gains(places: Ints, node: Ints, weights: Floats, nodes: int, width: int) -> Floats:
    """(sides, inputs, cuts). What it gains to part the bins below each cut, or those above, from the rest.

    The last place, that of `HIDDEN`, is always among the rest.
    """
    inputs = len(places)
    index = (places + (node * inputs + np.arange(inputs)[:, None]) * width).ravel()
    sums = [np.bincount(index, each, nodes * inputs * width) for each in np.tile(weights, inputs)]
    below = np.array(sums, np.float32).reshape(len(weights), nodes, inputs, width).cumsum(axis=3)
    parts, known, every = [below[..., :-1]], below[..., -2:-1], below[..., -1:]
    if (every != known).any():
        parts.append(known - parts[0])
    return np.array([_gain(part) + _gain(every - part) for part in parts])


def _gain(sums: Floats) -> Floats:
    """G^2 / (H + prior), summed over outputs and nodes. `sums` are each output's G, and then H."""
    gain: Floats = np.add.reduce(np.add.reduce(sums[:-1] ** 2) / (sums[-1] + LEAF_PRIOR))
    return gain
