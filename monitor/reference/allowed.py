"""`allow`: new categories that the user vouches for."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from monitor.arrays import Flags, Ints
from monitor.errors import InputError
from monitor.policy.draw import uniform
from monitor.schema.events import Events
from monitor.schema.names import ABSENT, match
from monitor.schema.schema import Kind, Schema
from monitor.schema.values import category_of

CANDIDATES = 64
"""Reference rows among which each event finds its nearest."""


class AllowedValues:
    """Replaces an allowed value with the category of a similar reference row (hot-deck imputation).

    The column's mix, and how it relates to the other columns, then stay as they were on the reference.
    """

    def __init__(self, schema: Schema, sample: Events, allow: Collection[str]) -> None:
        self._sample = sample
        self._values: dict[int, set[str]] = {}
        for pair in allow:
            row, value = _parse(schema, pair)
            self._values.setdefault(row, set()).add(value)
        self._sorted = np.sort(sample.numbers, axis=1)

    def apply(self, events: Events, first_index: int) -> Events:
        if events.unseen is None:
            return events
        allowed = np.zeros(events.codes.shape, bool)
        for row, values in self._values.items():
            allowed[row] = [value in values for value in events.unseen[row].tolist()]
        if not len(chosen := np.flatnonzero(allowed.any(axis=0))):
            return events
        donors = self._donors(events[chosen], allowed[:, chosen], first_index + chosen)
        codes = events.codes.copy()
        codes[:, chosen] = np.where(allowed[:, chosen], self._sample.codes[:, donors], codes[:, chosen])
        return replace(events, codes=codes, unseen=np.where(allowed, None, events.unseen))  # type: ignore[call-overload]

    def _donors(self, events: Events, allowed: Flags, index: Ints) -> Ints:
        """The nearest candidate by Gower's distance on ranks. The index picks them, so batching does not."""
        sample, draws = self._sample, uniform(0, index[:, None] * CANDIDATES + np.arange(CANDIDATES))
        rows = (draws * len(sample)).astype(int)
        distance = np.zeros(rows.shape)
        for ordered, known, own in zip(self._sorted, sample.numbers, events.numbers, strict=True):
            ranks = np.searchsorted(ordered, known[rows]) - np.searchsorted(ordered, own)[:, None]
            distance += np.abs(ranks) / len(sample)
        for known, own, hidden in zip(sample.codes, events.codes, allowed, strict=True):
            # A donor that lacks the value itself has nothing to give.
            distance += np.where(
                hidden[:, None], (known[rows] < 0) * len(sample), known[rows] != own[:, None]
            )
        nearest: Ints = rows[np.arange(len(rows)), distance.argmin(axis=1)]
        return nearest


def _parse(schema: Schema, pair: str) -> tuple[int, str]:
    """The feature's row in `Events.codes`, and the value in canonical spelling."""
    names = [feature.name for feature in schema.of_kind(Kind.CATEGORICAL)]
    # A column's name may hold an equals sign too.
    for at in (at for at, character in enumerate(pair) if character == "="):
        (name,) = match((pair[:at].strip(),), dict.fromkeys(names))
        if name is not ABSENT:
            if (value := category_of(pair[at + 1 :])) is None:
                raise InputError(f"`allow` needs a category, but {pair!r} gives a missing value.")
            return names.index(name), value
    listed = ", ".join(names[:50]) or "none"
    raise InputError(
        f"`allow` takes COLUMN=VALUE for a categorical feature, not {pair!r}. The reference's are: {listed}."
    )
