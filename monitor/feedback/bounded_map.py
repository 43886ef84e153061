"""A map from 64-bit keys to numbers that forgets its oldest entries, so that its memory is bounded."""

from collections import deque

import numpy as np

from monitor.arrays import Floats, Ints

RUNS = 16
"""Entries are kept in this many sorted runs, and forgotten a run at a time."""


class BoundedMap:
    """Remembers at least the latest `capacity` entries, in 16 bytes each."""

    def __init__(self, capacity: int) -> None:
        self._run_length = -(-capacity // RUNS)
        self._runs: deque[tuple[Ints, Floats]] = deque(maxlen=RUNS + 1)
        self.most = (RUNS + 1) * self._run_length
        """It never holds more entries."""

    def get(self, keys: Ints) -> Floats:
        """NaN for a key that was never added, or has been forgotten."""
        order = np.argsort(keys)  # a search in order stays in cache
        wanted, found = keys[order], np.full(len(keys), np.nan)
        for known, values in self._runs:
            at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
            hits = known[at] == wanted
            found[order[hits]] = values[at[hits]]
        return found

    def new(self, keys: Ints) -> Ints:
        """The place of the first of each key that it does not hold, in order."""
        rows = np.sort(np.unique(keys, return_index=True)[1])
        return rows[np.isnan(self.get(keys[rows]))]

    def insert(self, keys: Ints, values: Floats) -> None:
        """The keys must be `new`."""
        rest: Ints = np.arange(len(keys))
        while len(rest):
            has_room = self._runs and len(self._runs[-1][0]) < self._run_length
            known, held = self._runs.pop() if has_room else (keys[:0], np.empty(0))
            some, rest = np.split(rest, [self._run_length - len(known)])
            some = some[np.argsort(keys[some])]
            at = np.searchsorted(known, keys[some])
            self._runs.append((np.insert(known, at, keys[some]), np.insert(held, at, values[some])))
