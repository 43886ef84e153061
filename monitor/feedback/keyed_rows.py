"""Rows by 64-bit key, in bounded memory: the oldest are forgotten, and one that is taken frees its bytes."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Ints

_Bytes = NDArray[np.uint8]

RUNS = 16
"""Rows are kept in this many sorted runs, and forgotten a run at a time."""
GROWTH = 8
"""The newest run is in parts, each this many times the next, so that a small batch moves few rows."""
MOST_TAKEN = 1 / 8
"""The share of a run that may have been taken before the rest is copied without it."""


class _Run:
    """Rows in the order of their keys, as bytes of shape (rows, bytes in one)."""

    def __init__(self, keys: Ints, rows: _Bytes) -> None:
        self.keys, self._rows = keys, rows
        self._packing: tuple[_Bytes, Flags] | None = None
        self._held, self._taken = np.ones(len(keys), bool), 0

    def merged(self, other: "_Run") -> "_Run":
        held = np.concatenate([self._held, other._held])
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")
        order = order[held[order]]
        return _Run(keys[order], np.concatenate([self._rows, other._rows]).take(order, 0))

    def packed(self) -> "_Run":
        """Keeps only once the bytes that all rows share, as of an unused field. It merges no more."""
        varying = (self._rows != self._rows[0]).any(axis=0)
        self._packing, self._rows = (self._rows[:1].copy(), varying), self._rows.compress(varying, 1)
        return self

    def rows(self, at: Ints) -> _Bytes:
        if self._packing is None:
            return self._rows.take(at, 0)
        first, varying = self._packing
        rows = first.repeat(len(at), 0)
        rows[:, varying] = self._rows.take(at, 0)
        return rows

    def find(self, wanted: Ints) -> tuple[Ints, Ints]:
        """The places in `wanted` of the keys that it holds, and their places here."""
        at = np.searchsorted(self.keys[:-1], wanted)
        hits = np.flatnonzero(self.keys[at] == wanted)
        hits = hits[self._held[at[hits]]]
        return hits, at[hits]

    def drop(self, at: Ints) -> None:
        self._held[at] = False
        self._taken += len(at)
        if self._taken > MOST_TAKEN * len(self.keys):
            self.keys, self._rows = self.keys[self._held], self._rows.compress(self._held, 0)
            self._held, self._taken = np.ones(len(self.keys), bool), 0


class KeyedRows:
    """Keeps each of the latest `capacity` rows until it is taken, in at most 9 bytes beyond its own."""

    def __init__(self, dtype: np.dtype[np.void], capacity: int) -> None:
        self._dtype = dtype
        self._run_length = self._room = -(-capacity // RUNS)
        self._full: deque[_Run] = deque(maxlen=RUNS)
        self._parts: list[_Run] = []

    def new(self, keys: Ints) -> Ints:
        """The place of the first of each key that it does not hold, in order."""
        wanted, places = np.unique(keys, return_index=True)
        is_new = np.ones(len(wanted), bool)
        for _, hits, _ in self._find(wanted):
            is_new[hits] = False
        return np.sort(places[is_new])

    def insert(self, keys: Ints, rows: NDArray[np.void]) -> None:
        """The keys must be `new`."""
        table = np.frombuffer(rows.tobytes(), np.uint8).reshape(len(rows), self._dtype.itemsize)
        while len(keys):
            order = np.argsort(keys[: self._room])
            run, keys, table = (
                _Run(keys[order], table.take(order, 0)),
                keys[len(order) :],
                table[len(order) :],
            )
            self._room -= len(order)
            while self._parts and (not self._room or len(self._parts[-1].keys) < GROWTH * len(run.keys)):
                run = self._parts.pop().merged(run)
            if self._room:
                self._parts.append(run)
            else:
                self._full.append(run.packed())
                self._room = self._run_length

    def take(self, keys: Ints) -> tuple[Flags, NDArray[np.void]]:
        """Which of these distinct keys it held, and their rows."""
        order = np.argsort(keys)  # a search in order stays in cache
        known, rows = np.zeros(len(keys), bool), np.empty((len(keys), self._dtype.itemsize), np.uint8)
        for run, hits, at in self._find(keys[order]):
            known[order[hits]], rows[order[hits]] = True, run.rows(at)
            run.drop(at)
        return known, rows[known].view(self._dtype)[:, 0]

    def _find(self, wanted: Ints) -> Iterator[tuple[_Run, Ints, Ints]]:
        for run in (*self._full, *self._parts):
            if len(run.keys) and len((found := run.find(wanted))[0]):
                yield run, *found
