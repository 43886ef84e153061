"""Joining outcomes to decisions by key, in whichever order they come, in bounded memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Ints
from monitor.errors import InputError
from monitor.feedback.keyed_rows import KeyedRows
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
_NOTHING = np.dtype((np.void, 0))


def decided_rows(count: int) -> Rows:
    """For decisions of which nothing is known yet."""
    return np.array((False, 1, 0, np.nan, -1, np.nan, np.nan, np.nan, np.nan), DECIDED).repeat(count)


class Matcher:
    """Pairs each key's first outcome with its first decision, among the latest `capacity` of each.

    A row is kept only while it waits for the other. Of a pair the key is left, to tell a repeated outcome by.
    """

    def __init__(self, capacity: int) -> None:
        self._decided, self._early = KeyedRows(DECIDED, capacity), KeyedRows(OUTCOME, capacity)
        self._seen = KeyedRows(_NOTHING, capacity)

    def add_decisions(self, keys: Ints, decided: Rows) -> tuple[Rows, Rows]:
        """The pairs that these complete."""
        new = self._decided.new(keys)
        matched, outcomes = self._early.take(keys[new])
        self._decided.insert(keys[new[~matched]], decided[new[~matched]])
        return decided[new[matched]], outcomes

    def add_outcomes(self, keys: Ints, outcomes: Rows) -> tuple[Rows, Rows, int]:
        """The pairs that these complete, and how many of them are no repeats."""
        new = self._seen.new(keys)
        self._seen.insert(keys[new], np.zeros(len(new), _NOTHING))
        matched, decided = self._decided.take(keys[new])
        # One that waits is forgotten later than its key, if others have been matched since.
        early = new[~matched][self._early.new(keys[new[~matched]])]
        self._early.insert(keys[early], outcomes[early])
        return decided, outcomes[new[matched]], len(new)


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
