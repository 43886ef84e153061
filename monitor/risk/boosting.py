"""Gradient-boosted trees on binned inputs, quick to score for one event and for thousands.

scikit-learn grows each tree. Its ensembles take a millisecond a call, so the trees are scored here instead,
all at once, as in QuickScorer (Lucchese et al., 2015): each input's bin rules out some leaves of each tree,
and the leftmost leaf that is left is the event's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.arrays import Floats, Ints, on_grid

BINS = 64
HIDDEN = BINS - 1
"""The bin of a value that is missing, new or withheld."""
LEAVES = 16
"""One bit each of a 16-bit mask."""
LEARNING_RATE, LEAF_PRIOR, LEAF_ROWS = 0.2, 3.0, 15
"""Each leaf is shrunk as if by so many more rows, and holds at least so many."""
TREE_ROWS, SPLIT_INPUTS = 4096, 16
"""A tree's shape comes from so many rows, and each split tries so many inputs, which bounds a fit's time."""
CHUNK = 2**19
"""Masks gathered at once: few enough to stay in cache."""

Loss = Callable[[Floats], tuple[Floats, Floats]]
"""From raw scores (n, outputs) to the loss's negative gradient and its curvature, shaped alike."""


@dataclass(frozen=True)
class BoostedTrees:
    """Maps bins (inputs, n) to raw scores (n, outputs)."""

    start: Floats
    inputs: Ints
    """Those that some tree splits on."""
    masks: Ints
    """(inputs * BINS, trees). The leaves that each bin leaves possible."""
    values: Floats
    """(trees * LEAVES, outputs)."""

    @staticmethod
    def fit(bins: Ints, start: Floats, loss: Loss, trees: int) -> "BoostedTrees":
        from sklearn.tree import DecisionTreeRegressor  # slow to import, and a plain fit needs none

        table = np.ascontiguousarray(np.where(bins == HIDDEN, np.nan, bins).T, np.float32)
        random, raw = np.random.default_rng(0), np.tile(start, (len(table), 1))
        masks = np.full((len(bins), BINS, trees), 2**LEAVES - 1, np.uint16)
        values = np.zeros((trees, LEAVES, len(start)))
        for at in range(trees):
            gradient, curvature = loss(raw)
            rows = random.permutation(len(table))[:TREE_ROWS]
            grower = DecisionTreeRegressor(
                max_leaf_nodes=LEAVES,
                min_samples_leaf=LEAF_ROWS,
                max_features=min(SPLIT_INPUTS, len(bins)),
                random_state=at,
            )
            tree = grower.fit(table[rows], gradient[rows]).tree_
            leaf = _number_leaves(tree, masks[:, :, at])[tree.apply(table)]
            pull, mass = (
                [np.bincount(leaf, row, LEAVES) for row in each.T] for each in (gradient, curvature)
            )
            values[at] = on_grid(LEARNING_RATE * np.transpose(pull) / (np.transpose(mass) + LEAF_PRIOR), 16)
            raw += values[at][leaf]
        used = np.flatnonzero((masks != 2**LEAVES - 1).any(axis=(1, 2)))
        flat = values.reshape(-1, len(start)).astype(np.float32)
        return BoostedTrees(start, used, masks[used].reshape(-1, trees), flat)

    def score(self, bins: Ints) -> Floats:
        trees = self.masks.shape[1]
        index = bins[self.inputs] + np.arange(0, len(self.masks), BINS)[:, None]
        firsts, ones = np.arange(0, trees * LEAVES, LEAVES), np.ones(trees, np.float32)
        scores = np.empty((bins.shape[1], len(self.start)))
        step = max(CHUNK // (trees * max(len(self.inputs), LEAVES)), 1)
        for first in range(0, len(scores), step):
            left = np.bitwise_and.reduce(self.masks.take(index[:, first : first + step], axis=0), axis=0)
            leaves = np.bitwise_count(~left & (left - 1)) + firsts
            # The values lie on a grid, so this sum is exact and does not depend on the batch.
            scores[first : first + step] = (self.values.T.take(leaves, axis=1) @ ones).T
        return scores + self.start


def _number_leaves(tree: Any, masks: Ints) -> Ints:
    """Each node's leftmost leaf, counted from the left. Clears in `masks` the leaves that a bin rules out."""
    numbers = np.zeros(tree.node_count, np.intp)

    def visit(node: int, first: int) -> int:
        numbers[node] = first
        if tree.children_left[node] < 0:
            return first + 1
        middle = visit(tree.children_left[node], first)
        goes_right = np.arange(BINS) > tree.threshold[node]
        goes_right[HIDDEN] = not tree.missing_go_to_left[node]
        masks[tree.feature[node], goes_right] &= ~np.uint16(2**middle - 2**first)
        return visit(tree.children_right[node], middle)

    visit(0, 0)
    return numbers
