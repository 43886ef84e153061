"""The user's own event ids: copied into decisions, and the seed of each event's draw."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from monitor.arrays import Ints
from monitor.policy.draw import position_of
from monitor.schema.names import ABSENT, Picker, unwrapped
from monitor.schema.values import UNREADABLE, text_of

EventId = str | int | None
_ITEM_STEP = np.uint64(0xD1B54A32D192ED03)
"""Large and odd, so that a row's position is far from those of the neighbouring offsets."""


def id_of(value: Any) -> EventId:
    """A raw value as an id that can be written as JSON; None where it is missing or no single value."""
    try:
        if value is ABSENT or text_of(value) is None:
            return None
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return value if type(value) is int else str(value)
    except UNREADABLE:
        return None


def id_reader(field: str) -> Callable[[Any], EventId]:
    """From an event, or from what was no event, to its id."""
    pick = Picker(list(dict.fromkeys([field, unwrapped(field)])))

    def read(event: Any) -> EventId:
        if type(event) is dict and field in event:
            return id_of(event[field])
        if not isinstance(event, Mapping):
            return None
        found = pick(event)
        # Only where the envelope is gone: beside it, a field of the same name is another field.
        return id_of(found[-1] if found[0] is ABSENT and field.partition(".")[0] not in event else found[0])

    return read


def position_at(topic: str, partition: int) -> int:
    """The position of a partition's offset 0, for events without an id."""
    return position_of(f"{topic}/{partition}".encode())


def positions_of(ids: Sequence[EventId] | None, otherwise: Ints, items: Ints | None = None) -> Ints:
    """A position for each event's draw: from its id, so that a retry gets no second chance.

    Rows that would share the position of their message's first are told apart by `position_of_item`.
    """
    positions = otherwise
    if ids is not None:
        pairs = zip(ids, otherwise.tolist(), strict=True)
        own = [at if name is None else position_of(str(name).encode()) for name, at in pairs]
        positions = np.array(own, np.uint64)
    if items is None:
        return positions
    later = np.maximum(items, 0)
    shared = positions == positions[np.maximum(np.arange(len(items)) - later, 0)]
    return position_of_item(positions, later * shared)


def position_of_item(positions: Ints, items: Ints) -> Ints:
    """From the positions of messages to those of their rows. The first row keeps its message's."""
    return positions.astype(np.uint64) ^ (items.astype(np.uint64) * _ITEM_STEP >> np.uint64(1))
