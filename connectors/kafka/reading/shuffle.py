"""A shuffle buffer for the order in which partitions take their turns."""

import numpy as np

from connectors.kafka.reading.timing import BLUR_MS
from monitor.arrays import Floats, Ints

RUNS_HELD = 32
"""A run then moves its partition's share of the buffer by about 3%, the default tolerance."""


class ShuffleBuffer:
    """Draws each turn at random from those that batching could have put in its place.

    These are the turns of the next BLUR_MS, or RUNS_HELD times the longest run if that is fewer. So exact
    timestamps are followed exactly, and a real surge of one partition is spread over about BLUR_MS.
    """

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._partitions: Ints = np.zeros(0, np.int64)
        self._times: Floats = np.zeros(0)
        """Of the places still to fill, as are the next two. Partitions are shuffled among them."""
        self._runs: Ints = np.zeros(0, np.int64)
        self._added: Floats = np.zeros(0)

    def __len__(self) -> int:
        return len(self._partitions)

    def add(self, partitions: Ints, times: Floats, runs: Ints, now: float) -> None:
        """Turns in the order of time."""
        self._partitions = np.append(self._partitions, partitions)
        self._times = np.append(
            self._times, np.maximum(times, self._times[-1]) if len(self._times) else times
        )
        self._runs = np.append(self._runs, runs)
        self._added = np.append(self._added, np.full(len(times), now))

    def remove(self, counts: dict[int, int]) -> Ints:
        """Takes out up to that many of each partition's first turns, and gives them in order."""
        if not counts:
            return self._partitions[:0]
        kept = np.ones(len(self), bool)
        for partition, count in counts.items():
            kept[np.flatnonzero(self._partitions == partition)[:count]] = False
        removed, self._partitions = self._partitions[~kept], self._partitions[kept]
        self._keep(kept)
        return removed

    def draw(self, complete_until: float, added_by: float, most_held: int) -> Ints:
        """The partitions whose turn has come. As many are drawn as were added by `added_by`, or more."""
        size = min(RUNS_HELD * (int(self._runs.max(initial=1)) - 1), most_held)
        count = max(
            len(self) - size,
            int(self._times.searchsorted(complete_until - BLUR_MS, side="right")),
            int(self._added.searchsorted(added_by, side="right")),
        )
        if count and size:
            self._partitions = self._partitions[self._order(size)]
        drawn, self._partitions = self._partitions[:count], self._partitions[count:]
        self._keep(slice(count, None))
        return drawn

    def _order(self, size: int) -> Ints:
        """All draws at once: a turn leaves when the hazard since it entered passes an exponential variate."""
        places = np.arange(len(self))
        entered = np.minimum(places + size, self._times.searchsorted(self._times + BLUR_MS, side="right"))
        hazards = -np.log1p(-1 / (entered - places + 1e-9))
        entries = (hazards.cumsum() - hazards)[entered.searchsorted(places, side="right")]
        return np.argsort(entries + self._random.exponential(size=len(self)))

    def _keep(self, which: slice | np.ndarray) -> None:
        self._times, self._runs, self._added = self._times[which], self._runs[which], self._added[which]
