"""Cutting batches of any size into whole blocks of valid events."""

import numpy as np

from monitor.arrays import Ints
from monitor.schema.events import Events
from monitor.settings import BLOCK
from monitor.views.memory import Stretch
from monitor.views.views import Views

Part = tuple[Events, Ints, Ints]
"""Valid events, their segments, and their indices in the stream."""


class Blocks:
    """For each batch: `add` it, `take` blocks while they are `ready`, then `hold` the rest."""

    def __init__(self) -> None:
        self._held: list[Part] = []
        self._waiting = 0

    def add(self, events: Events, segment: Ints, first_index: int) -> None:
        self._batch: Part = events, segment, np.arange(first_index, first_index + len(events))
        if np.count_nonzero(events.valid) < len(events):
            self._batch = _cut(self._batch, events.valid)

    @property
    def ready(self) -> int:
        return (self._waiting + len(self._batch[1])) // BLOCK

    def take(self, most: int, views: Views) -> tuple[Events, Stretch, int]:
        """Up to `most` blocks, and how many of their events are from earlier batches."""
        earlier, wanted = self._waiting, min(self.ready, most) * BLOCK - self._waiting
        batches, segments, indices = zip(*self._held, _cut(self._batch, slice(wanted)), strict=True)
        self._held, self._waiting, self._batch = [], 0, _cut(self._batch, slice(wanted, None))
        events = Events.join(batches)
        times = np.full(len(events), np.nan) if events.times is None else events.times
        segment, index = np.concatenate(segments), np.concatenate(indices)
        return events, Stretch(views.encode(events), events.numbers, segment, index, times), earlier

    def hold(self) -> Events:
        """Keep the rest of the batch until its block is full, and return it."""
        if size := len(self._batch[1]):
            self._held.append(self._batch)
            self._waiting += size
        return self._batch[0]


def _cut(part: Part, which: slice | np.ndarray) -> Part:
    events, segment, index = part
    return events[which], segment[which], index[which]
