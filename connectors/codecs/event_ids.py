"""The user's own event ids: copied into decisions, and the seed of each event's draw."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from monitor.arrays import Ints
from monitor.policy.draw import position_of
from monitor.schema.names import ABSENT, Picker
from monitor.schema.values import UNREADABLE, text_of

EventId = str | int | None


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
    pick = Picker([field])

    def read(event: Any) -> EventId:
        if type(event) is dict and field in event:
            return id_of(event[field])
        return id_of(pick(event)[0]) if isinstance(event, Mapping) else None

    return read


def position_at(topic: str, partition: int) -> int:
    """The position of a partition's offset 0, for events without an id."""
    return position_of(f"{topic}/{partition}".encode())


def positions_of(ids: Sequence[EventId] | None, otherwise: Ints) -> Ints:
    """A position for each event's draw: from its id, so that a retry gets no second chance."""
    if ids is None:
        return otherwise
    pairs = zip(ids, otherwise.tolist(), strict=True)
    return np.array([at if own is None else position_of(str(own).encode()) for own, at in pairs], np.uint64)
