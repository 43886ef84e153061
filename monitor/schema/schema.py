"""A stream's features, and the one step that turns raw values into `Events`."""

import dataclasses
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
from monitor.schema.feature import Feature, Kind
from monitor.schema.lists import entries_of
from monitor.schema.names import ABSENT, Picker, getter, match
from monitor.schema.values import UNREADABLE

__all__ = ["Feature", "Kind", "Schema", "never_carried"]


@dataclass(frozen=True)
class Schema:
    """A stream's features, and how its events are read."""

    features: tuple[Feature, ...]
    time: str | None = None
    unwraps: bool = False
    """Whether the features name the rows inside an inference log or a change event, not its own fields."""
    calendar: bool = False
    """Whether a number in the time column counts only where it is plausible as a time."""
    day_first: bool | None = None
    """How the time column means 01/02/2025, if the reference settled that."""

    def of_kind(self, kind: Kind) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.kind is kind)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """What is read from an event: the numeric features, the categorical, the embeddings, the time."""
        names = tuple(dict.fromkeys(feature.source for feature in self._ordered))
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
        return self._from_fields(columns, np.ones(size, np.bool_) if valid is None else valid.copy())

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
        if self._lists:
            return self._from_fields(transposed(chain.from_iterable(filled), len(rows), len(blank)), valid)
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
            raise never_carried(absent, self)

    def _from_fields(self, columns: Sequence[Column], valid: Flags) -> Events:
        if self._lists:
            given = dict(zip(self.fields, columns, strict=True))
            # A list that holds only the model's outputs leaves its event valid.
            entries = {
                name: entries_of(given[name], valid if is_input else valid.copy(), length)
                for name, (length, is_input) in self._lists.items()
            }
            own = [entries[f.source][f.entry[0]] if f.entry else given[f.name] for f in self._ordered]
            columns = own if self.time is None else [*own, columns[-1]]
        return self._events(self._numbers(columns, valid), columns[len(self._numeric) :], valid)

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
        times = None if self.time is None else times_of(others[-1], self.calendar, self.day_first)
        return Events(numbers, codes, vectors, valid, times, unseen)

    @cached_property
    def _ordered(self) -> tuple[Feature, ...]:
        return tuple(feature for kind in Kind for feature in self.of_kind(kind))

    @cached_property
    def _lists(self) -> dict[str, tuple[int, bool]]:
        """For each list whose entries are features: its length, and whether any is an input."""
        inputs = {feature.source for feature in self.features if not feature.output}
        return {f.source: (f.entry[1], f.source in inputs) for f in self.features if f.entry}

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
        names = {feature.source for feature in self.features if not (feature.optional or feature.output)}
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
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def never_carried(names: Sequence[str], schema: Schema | None = None) -> InputError:
    listed = ", ".join(map(repr, names[:10])) + (" and others" if len(names) > 10 else "")
    opening = f"The reference has {listed}, which the events do not carry."
    if schema is not None and len(names) > max(1, len(schema.fields) / 2):
        return InputError(f"{opening} Fit it on data that names its columns as the events do.")
    return InputError(
        f"{opening} If that is the label, or is not sent to the model, fit the reference without it: "
        f"`ignore={names[0]!r}`."
    )
