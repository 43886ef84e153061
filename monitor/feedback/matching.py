"""Joining outcomes to decisions by key, in whichever order they come, in bounded memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Ints
from monitor.errors import InputError
from monitor.feedback.bounded_map import BoundedMap
from monitor.policy.draw import position_of

Rows = NDArray[np.void]
DECIDED = np.dtype(
    [
        ("accepted", "?"),
        ("accept_probability", "f2"),
        ("abstention", "f2"),  # the share of events refused at about that time
        ("stamp", "f8"),  # the event's time, or else its index
        ("stratum", "i2"),  # with what follows, as in `Estimates`
        ("prior", "f4"),
        ("unit", "f4"),
        ("prediction", "f8"),
        ("confidence", "f4"),
    ]
)
OUTCOME = np.dtype([("cost", "f8"), ("label", "f8")])


def decided_rows(count: int) -> Rows:
    """For decisions of which nothing is known yet."""
    return np.array((False, 1, 0, np.nan, -1, np.nan, np.nan, np.nan, np.nan), DECIDED).repeat(count)


class KeyedRows:
    """Keeps the first row of each key, for at least the latest `capacity` keys."""

    def __init__(self, dtype: np.dtype[np.void], capacity: int) -> None:
        self._slots = BoundedMap(capacity)
        # Untouched zeros take no memory.
        self._rows, self._added = np.zeros(self._slots.most, dtype), 0

    def add(self, keys: Ints, rows: Rows) -> Ints:
        """Returns the places of the keys that are new."""
        new = self._slots.new(keys)
        slots = (self._added + np.arange(len(new))) % len(self._rows)
        self._slots.insert(keys[new], slots.astype(float))
        self._rows[slots], self._added = rows[new], self._added + len(new)
        return new

    def get(self, keys: Ints) -> tuple[Flags, Rows]:
        """Which keys are known, and their rows."""
        slots = self._slots.get(keys)
        known = ~np.isnan(slots)
        return known, self._rows[slots[known].astype(np.intp)]


def keys_of(ids: Any, count: int, beside: str) -> Ints:
    if len(ids) != count:
        raise InputError(f"There are {count} {beside} but {len(ids)} ids; give one for each.")
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iu" and ids.min(initial=0) >= 0:
        return ids.astype(np.uint64)
    return np.fromiter(map(_key, ids), np.uint64, count)


def _key(own: Any) -> int:
    """17, 17.0 and "17" are one id."""
    text = str(int(own) if isinstance(own, float) and own.is_integer() else own)
    whole = len(text) <= len(str(2**64)) and text.isdecimal() and text == str(int(text)) and int(text) < 2**64
    return int(text) if whole else position_of(text.encode(errors="replace"))
