"""Messages as columns, so that merging and routing cost no Python per message."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats, Ints

Objects = NDArray[np.object_]
Offsets = dict[int, int]
"""An offset for each partition of one topic."""
MESSAGE_OVERHEAD = 200
"""Bytes that Python keeps around a message."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Messages of one topic. Those of a partition are in the order of their offsets."""

    partitions: Ints
    offsets: Ints
    milliseconds: Ints
    """Kafka's timestamps; -1 where there is none."""
    keys: Objects
    values: Objects
    headers: Objects
    """A list of (name, value) pairs for each message, or None."""

    @staticmethod
    def of(count: int, *columns: Iterable[Any]) -> "Batch":
        """From one iterable for each field, in their order."""
        partitions, offsets, milliseconds = (np.fromiter(column, np.int64, count) for column in columns[:3])
        return Batch(
            partitions, offsets, milliseconds, *(np.fromiter(column, object, count) for column in columns[3:])
        )

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        parts = [part for part in parts if len(part)] or [EMPTY]
        if len(parts) == 1:
            return parts[0]
        return Batch(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, which: slice | Ints | Flags) -> "Batch":
        return Batch(*(getattr(self, name)[which] for name in _COLUMNS))

    @property
    def seconds(self) -> Floats:
        return np.where(self.milliseconds < 0, np.nan, self.milliseconds / 1000)

    def advance(self, next_offsets: Ints) -> None:
        """Move each partition's entry in `next_offsets` past these messages."""
        np.maximum.at(next_offsets, self.partitions, self.offsets + 1)


_COLUMNS = tuple(column.name for column in fields(Batch))
EMPTY = Batch.of(0, *[()] * len(_COLUMNS))


@dataclass(frozen=True, slots=True)
class Outgoing:
    """Records for one topic."""

    topic: str
    partitions: Sequence[int]
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Sequence[Any]
    milliseconds: Sequence[int]
    """0 stands for the time of sending."""


def sizes_of(batch: Batch) -> Ints:
    """About how many bytes each message takes in memory. Keys and headers are judged from a sample."""
    keys, headers = batch.keys[::32].tolist(), batch.headers[::32].tolist()
    extras = sum(map(length_hint, chain(keys, *chain(*filter(None, headers))))) // max(len(keys), 1)
    values = np.fromiter(map(length_hint, batch.values.tolist()), np.int64, len(batch))
    return values + (extras + MESSAGE_OVERHEAD)
