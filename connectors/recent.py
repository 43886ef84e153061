"""What became of the latest events: the figures that a page calls "now"."""

from collections import deque

import numpy as np

from monitor.arrays import Ints
from monitor.results import REASONS

MOST_EVENTS, FEWEST_EVENTS = 1024, 20
SECONDS = 300.0
"""Events from before this are left out, down to the fewest. The alert rules take shares over as long."""


class Recent:
    """The reasons of the latest decisions."""

    def __init__(self) -> None:
        self._batches: deque[tuple[float, Ints]] = deque()
        self._events = 0

    def add(self, now: float, reasons: Ints) -> None:
        if not len(reasons := reasons[-MOST_EVENTS:]):
            return
        self._batches.append((now, reasons.copy()))
        self._events += len(reasons)
        while True:
            then, oldest = self._batches[0]
            if self._events - len(oldest) < (FEWEST_EVENTS if now - then > SECONDS else MOST_EVENTS):
                break
            self._events -= len(self._batches.popleft()[1])

    def counts(self) -> tuple[int, ...]:
        """One for each of REASONS."""
        reasons = np.concatenate([np.zeros(0, int), *(batch for _, batch in self._batches)])
        return tuple(np.bincount(reasons[-MOST_EVENTS:], minlength=len(REASONS)).tolist())
