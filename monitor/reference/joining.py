"""How reviewed rows join a reference.

They are a selection, not a stretch of the stream. Side by side they would pass for a large, normal wander,
and the monitor would go deaf to the very features that they were picked for.
"""

import numpy as np

from monitor.arrays import Ints


def scattered(rows: Ints, reviewed: Ints, *, in_place: bool) -> Ints:
    """`rows` with `reviewed` spread evenly among them, in no order.

    `in_place` makes them replace rows, for a sample whose runs must keep their length.
    """
    reviewed = np.random.default_rng(0).permutation(reviewed)[: len(rows) // 2 if in_place else None]
    places = (2 * np.arange(len(reviewed)) + 1) * len(rows) // max(2 * len(reviewed), 1)
    if not in_place:
        return np.insert(rows, places, reviewed)
    rows = rows.copy()
    rows[places] = reviewed
    return rows
