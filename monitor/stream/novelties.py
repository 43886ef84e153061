"""Naming the commonest new categories, in bounded memory."""

from collections import Counter, defaultdict, deque
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.settings import BLOCK

COMMON = 0.2
"""The share of all new values from which one is worth naming."""


class Novelties:
    """Each categorical feature's latest new values."""

    def __init__(self) -> None:
        self._latest: dict[int, deque[str]] = defaultdict(partial(deque, maxlen=2 * BLOCK))

    def update(self, unseen: NDArray[Any], is_new: NDArray[np.bool_]) -> None:
        """Both are (categorical features, n). `unseen` holds a new value's text, or None."""
        for feature in np.flatnonzero(is_new.any(axis=1)).tolist():
            self._latest[feature].extend(filter(None, unseen[feature, is_new[feature]].tolist()))

    def commonest(self, feature: int, latest: int) -> tuple[str, float] | None:
        """A value and its share of the feature's `latest` new values, if one stands out."""
        values = list(self._latest[feature])[-latest:]
        for value, count in Counter(values).most_common(1):
            if count > 1 and count >= COMMON * len(values):
                return value, count / len(values)
        return None
