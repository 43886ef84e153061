"""The features of a stream, and the one step that turns raw values into `Events`."""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import chain, starmap
from typing import Any

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.errors import InputError
from monitor.schema.codebook import Codebook, codes_of
from monitor.schema.coercion import numbers_of, outputs_of, times_of, vectors_of
from monitor.schema.columns import Column, columns_of, is_rows, transposed
from monitor.schema.events import Events
from monitor.schema.names import ABSENT, Picker, getter, match
from monitor.schema.values import UNREADABLE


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
    output: bool = False
    """Whether it is the model's own prediction or score, rather than an input.

    An output is tested for drift and named in alerts. It enters no density ratio, and a value that cannot be
    read counts as missing and leaves the event valid.
    """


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
            return self.coerce_rows(list(map(self.row_of, table)), valid)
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
        values = self._pick(event, None)
        stranger = values[0] is None and values[-1] is None and len(self._required) > 1
        return None if stranger and all(value is ABSENT for value in self._pick(event)) else values

    def coerce_rows(self, rows: Sequence[Sequence[Any] | None], valid: Flags | None = None) -> Events:
        """Results of `row_of` as events."""
        blank, split = (np.nan,) * len(self.fields), len(self._numeric)
        valid = np.ones(len(rows), np.bool_) if valid is None else valid.copy()
        if not all(rows):
            valid &= [row is not None for row in rows]
        filled = [row or blank for row in rows]
        heads = filled if split == len(blank) else [row[:split] for row in filled]
        try:
            packed = bytearray().join(starmap(self._pack, heads))
            numbers: Floats = np.ndarray((split, len(rows)), np.float64, packed, order="F")
        except (struct.error, *UNREADABLE):
            numbers = self._numbers(transposed(chain.from_iterable(heads), len(rows), split), valid)
        tails = chain.from_iterable([row[split:] for row in filled]) if split < len(blank) else ()
        return self._events(numbers, transposed(tails, len(rows), len(blank) - split), valid)

    def absent_from(self, table: Any) -> tuple[str, ...]:
        """The features that the reference always has and that no row of `table` even names."""
        if is_rows(table):
            picked: list[Sequence[Any]] = [
                self._pick(event) for event in table if self.row_of(event) is not None
            ]
        else:
            picked = [match(self.fields, columns_of(table, self.fields))]
        places = [at for at in self._required if picked and all(row[at] is ABSENT for row in picked)]
        return tuple(self.fields[at] for at in places)

    def require(self, table: Any) -> None:
        """Refuse the first events of a stream if they lack a feature, which would abstain on them all."""
        if absent := self.absent_from(table):
            raise never_carried(absent)

    def _numbers(self, columns: Sequence[Column], valid: Flags) -> Floats:
        numbers = [
            column
            if column.ndim == 1 and column.dtype.kind == "f"
            else outputs_of(column)
            if feature.output
            else numbers_of(column, valid, feature.blanks)
            for feature, column in zip(self._numeric, columns, strict=False)
        ]
        return np.array(numbers, np.float64).reshape(len(numbers), len(valid))

    def _events(self, numbers: Floats, others: Sequence[Column], valid: Flags) -> Events:
        codes, unseen = codes_of(self._codebooks, others, valid)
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
        return tuple(
            Codebook(feature.categories, feature.output) for feature in self.of_kind(Kind.CATEGORICAL)
        )

    @cached_property
    def _widths(self) -> tuple[int, ...]:
        return tuple(feature.width for feature in self.of_kind(Kind.EMBEDDING))

    @cached_property
    def _required(self) -> tuple[int, ...]:
        names = {feature.name for feature in self.features if not (feature.optional or feature.output)}
        return tuple(at for at, name in enumerate(self.fields) if name in names)

    @cached_property
    def _pick(self) -> Picker:
        return Picker(self.fields)

    @cached_property
    def _exact(self) -> Callable[[Any], Sequence[Any]]:
        return getter(self.fields)

    @cached_property
    def _pack(self) -> Callable[..., bytes]:
        return struct.Struct(f"{len(self._numeric)}d").pack

    def __getstate__(self) -> dict[str, Any]:
        return {"features": self.features, "time": self.time}


def never_carried(names: Sequence[str]) -> InputError:
    listed = ", ".join(map(repr, names[:10])) + (" and others" if len(names) > 10 else "")
    return InputError(
        f"The reference has {listed}, which the events do not carry. If that is the label, or is not "
        f"sent to the model, fit the reference without it: `ignore={names[0]!r}`."
    )
