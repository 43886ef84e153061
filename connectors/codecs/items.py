"""An event's item is its place, from 0, among the rows of its message."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Ints

ALONE = -1
"""The item of an event that is its message's only one."""


def items_of(counts: Sequence[int]) -> Ints | None:
    """From each message's number of rows; one without rows has one event. None if every event is alone."""
    sizes = np.maximum(counts, 1)
    if sizes.max(initial=1) == 1:
        return None
    items = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.where(np.repeat(sizes, sizes) == 1, ALONE, items)


def messages_of(items: Ints) -> Ints:
    """The number of each event's message."""
    return np.cumsum(items <= 0) - 1


def with_items(places: list[bytes], items: Ints | None) -> list[bytes]:
    """The starts of decision records, with `item` wherever a message has several rows."""
    if items is None:
        return places
    pairs = zip(places, items.tolist(), strict=True)
    return [place if item == ALONE else b'%b"item":%d,' % (place, item) for place, item in pairs]
