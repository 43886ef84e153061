"""The features of a stream, and the one step that turns raw values into `Events`."""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import starmap
from operator import itemgetter
from typing import Any

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.coercion import Codebook, numbers_of, times_of, vectors_of
from monitor.columns import Column, columns_of, is_rows, objects
from monitor.errors import InputError
from monitor.events import UNSEEN, Events
from monitor.names import ABSENT, Picker, match
from monitor.values import UNREADABLE, category_of


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    EMBEDDING = "embedding"


@dataclass(frozen=True)
class Feature:
    name: str
    """A dotted path where events are nested."""
    kind: Kind
    width: int = 1
    categories: tuple[str, ...] = ()
    """The reference's values in canonical spelling, most frequent first."""
    novelty: float = 0.0
    """Good-Turing: the share of fresh reference-like events expected to hold none of `categories`."""
    blanks: tuple[str, ...] = ()
    """The words, such as "unknown", that stand among a numeric feature's numbers. They count as missing."""
    optional: bool = False
    """Whether it is ever missing in the reference, so that events may well leave it out."""


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    time: str | None = None

    def of_kind(self, kind: Kind) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.kind is kind)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """What is read from an event: the numeric features, the categorical, the embeddings, the time."""
        names = tuple(feature.name for kind in Kind for feature in self.of_kind(kind))
        return names if self.time is None else (*names, self.time)

    def coerce(self, table: Any, valid: Flags | None = None) -> Events:
        """A pandas, polars or Arrow table, a dict of columns or a list of dicts as events.

        `valid` marks rows already known to be bad. A column that the table lacks is missing in every row.
        """
        if is_rows(table):
            return self.coerce_rows([self.row_of(event) for event in table], valid)
        given = columns_of(table, self.fields)
        size = len(next(iter(given.values()), ()))
        columns = [given[key] if key in given else np.full(size, np.nan) for key in match(self.fields, given)]
        valid = np.ones(size, np.bool_) if valid is None else valid.copy()
        return self._events(self._numbers(columns, valid), columns[len(self._numeric) :], valid)

    def coerce_one(self, event: Mapping[str, Any]) -> Events:
        return self.coerce_rows([self.row_of(event)])

    def row_of(self, event: Any) -> Sequence[Any] | None:
        """An event's raw values in the order of `fields`, or None for what is no event of this stream."""
        if type(event) is dict:
            try:
                return self._exact(event)
            except KeyError:
                pass
        elif not isinstance(event, Mapping):
            return None
        values = self._pick(event)
        if len(self._required) > 1 and all(value is ABSENT for value in values):
            return None
        return [None if value is ABSENT else value for value in values]

    def coerce_rows(self, rows: Sequence[Sequence[Any] | None], valid: Flags | None = None) -> Events:
        """Results of `row_of` as events."""
        readable = np.array([row is not None for row in rows], np.bool_)
        valid = readable if valid is None else readable & valid
        blank, split = (np.nan,) * len(self.fields), len(self._numeric)
        filled = [row or blank for row in rows]
        heads = filled if split == len(blank) else [row[:split] for row in filled]
        try:
            packed = bytearray().join(starmap(self._pack, heads))
            numbers: Floats = np.ndarray((split, len(rows)), np.float64, packed, order="F")
        except (struct.error, *UNREADABLE):
            numbers = self._numbers([objects(values) for values in zip(*heads, strict=True)], valid)
        others = [objects([row[at] for row in filled]) for at in range(split, len(blank))]
        return self._events(numbers, others, valid)

    def absent_from(self, table: Any) -> tuple[str, ...]:
        """The features that the reference always has and that no row of `table` even names."""
        if is_rows(table):
            picked = [self._pick(event) for event in table if self.row_of(event) is not None]
        else:
            picked = [match(self.fields, columns_of(table, self.fields))]
        places = [at for at in self._required if picked and all(row[at] is ABSENT for row in picked)]
        return tuple(self.fields[at] for at in places)

    def require(self, table: Any) -> None:
        """Refuse the first events of a stream if they lack a feature, which would abstain on them all."""
        if absent := self.absent_from(table):
            raise never_carried(absent)

    def _numbers(self, columns: Sequence[Column], valid: Flags) -> Floats:
        numbers = np.empty((len(self._numeric), len(valid)))
        for at, feature in enumerate(self._numeric):
            numbers[at] = numbers_of(columns[at], valid, feature.blanks)
        return numbers

    def _events(self, numbers: Floats, others: Sequence[Column], valid: Flags) -> Events:
        codes = np.empty((len(self._codebooks), len(valid)), np.int32)
        unseen = None
        for at, codebook in enumerate(self._codebooks):
            codes[at] = codebook.codes_of(others[at], valid)
            if len(new := (codes[at] == UNSEEN).nonzero()[0]):
                unseen = np.full(codes.shape, None) if unseen is None else unseen
                unseen[at, new] = [category_of(value) for value in others[at][new].tolist()]
        vectors: Floats = np.empty((0, len(valid)), np.float32)
        if self._widths:
            pairs = zip(others[len(codes) :], self._widths, strict=False)
            vectors = np.vstack([vectors_of(column, valid, width) for column, width in pairs])
        times = None if self.time is None else times_of(others[-1])
        return Events(numbers, codes, vectors, valid, times, unseen)

    @cached_property
    def _numeric(self) -> tuple[Feature, ...]:
        return self.of_kind(Kind.NUMERIC)

    @cached_property
    def _codebooks(self) -> tuple[Codebook, ...]:
        return tuple(Codebook(feature.categories) for feature in self.of_kind(Kind.CATEGORICAL))

    @cached_property
    def _widths(self) -> tuple[int, ...]:
        return tuple(feature.width for feature in self.of_kind(Kind.EMBEDDING))

    @cached_property
    def _required(self) -> tuple[int, ...]:
        names = {feature.name for feature in self.features if not feature.optional}
        return tuple(at for at, name in enumerate(self.fields) if name in names)

    @cached_property
    def _pick(self) -> Picker:
        return Picker(self.fields)

    @cached_property
    def _exact(self) -> Callable[[Any], Sequence[Any]]:
        first = self.fields[0]
        return itemgetter(*self.fields) if len(self.fields) > 1 else lambda event: (event[first],)

    @cached_property
    def _pack(self) -> Callable[..., bytes]:
        return struct.Struct(f"{len(self._numeric)}d").pack

    def __getstate__(self) -> dict[str, Any]:
        return {"features": self.features, "time": self.time}


def never_carried(names: Sequence[str]) -> InputError:
    listed = ", ".join(map(repr, names[:10])) + (" and others" if len(names) > 10 else "")
    return InputError(
        f"The reference has {listed}, which the events do not carry. If that is the label, or is not "
        f"sent to the model, fit the reference without it: --ignore {names[0]}, or ignore=[{names[0]!r}]."
    )
