"""Naming the commonest new categories, in bounded memory."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

PERIOD = 256
"""New values after which a sketch starts afresh, so that an old favourite gives way."""
COMMON = 0.2
"""The share of all new values from which one is worth naming."""


class Novelties:
    def __init__(self) -> None:
        self._sketches: dict[int, Any] = {}
        self._seen: dict[int, int] = defaultdict(int)
        self._previous: dict[int, tuple[str, float] | None] = {}

    def update(self, unseen: NDArray[Any]) -> None:
        """`unseen` is (categorical features, n): a new value's text, or None."""
        # river takes a moment to import, and most streams never get here.
        from river.sketch import HeavyHitters

        for feature, event in zip(*np.nonzero(np.not_equal(unseen, None)), strict=True):  # type: ignore[call-overload]
            if self._seen[feature] % PERIOD == 0:
                self._previous[feature] = self.commonest(feature)
                self._sketches[feature], self._seen[feature] = HeavyHitters(0.02, 0.02, fading_factor=1), 0
            self._sketches[feature].update(unseen[feature, event])
            self._seen[feature] += 1

    def commonest(self, feature: int) -> tuple[str, float] | None:
        """A value and its share of the feature's new values, if one stands out."""
        if self._seen[feature] < PERIOD // 8 and self._previous.get(feature):
            return self._previous[feature]
        for value, count in self._sketches[feature].most_common(1) if feature in self._sketches else ():
            if count > 1 and count >= COMMON * self._seen[feature]:
                return value, count / self._seen[feature]
        return None
