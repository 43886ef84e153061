"""Messages as columns, so that merging and routing cost no Python per message."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats, Ints

Objects = NDArray[np.object_]
Offsets = dict[int, int]
"""An offset for each partition of one topic."""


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
