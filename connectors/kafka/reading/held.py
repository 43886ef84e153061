"""The messages that wait to be merged, of all partitions in one table: a turn costs no Python for each."""

import numpy as np

from connectors.kafka.clients.batch import EMPTY, Batch, sizes_of
from monitor.arrays import Floats, Ints


class Held:
    """Columns by partition and then by offset. Keys, values and headers stay in slots, and are not moved."""

    partitions: Ints
    offsets: Ints
    milliseconds: Ints
    sizes: Ints
    """Bytes in memory."""
    arrived: Floats

    def __init__(self) -> None:
        self._objects = np.empty((3, 0), object)
        self._free: Ints = np.zeros(0, np.int64)
        self._set(np.zeros((5, 0), np.int64), np.zeros(0))

    def __len__(self) -> int:
        return len(self.offsets)

    def add(self, batch: Batch, now: float) -> None:
        if (missing := len(batch) - len(self._free)) > 0:
            slots = self._objects.shape[1]
            self._objects = np.hstack([self._objects, np.empty((3, max(missing, slots // 2)), object)])
            self._free = np.append(self._free, np.arange(slots, self._objects.shape[1]))
        used, self._free = self._free[: len(batch)], self._free[len(batch) :]
        for kept, column in zip(self._objects, (batch.keys, batch.values, batch.headers), strict=True):
            kept[used] = column
        new = np.array([batch.partitions, batch.offsets, batch.milliseconds, sizes_of(batch), used])
        table = np.concatenate([self._table, new], axis=1)
        order = table[0].argsort(kind="stable")
        self._set(table.take(order, axis=1), np.concatenate([self.arrived, np.full(len(batch), now)])[order])

    def peek(self, rows: Ints) -> Batch:
        if not len(rows):
            return EMPTY
        partitions, offsets, milliseconds, _, slots = self._table.take(rows, axis=1)
        return Batch(partitions, offsets, milliseconds, *(kept[slots] for kept in self._objects))

    def remove(self, rows: Ints) -> None:
        slots, stays = self._table[-1][rows], np.ones(len(self), np.bool_)
        stays[rows] = False
        for kept in self._objects:
            kept[slots] = None
        self._free = np.concatenate([slots, self._free])
        self._set(self._table.compress(stays, axis=1), self.arrived[stays])

    def _set(self, table: Ints, arrived: Floats) -> None:
        self._table, self.arrived = table, arrived
        self.partitions, self.offsets, self.milliseconds, self.sizes, _ = table
