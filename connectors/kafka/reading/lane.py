"""One partition's messages while they wait to be merged."""

import numpy as np

from connectors.kafka.clients.batch import EMPTY, Batch, sizes_of
from connectors.kafka.reading.timing import BLUR_MS, timing_of
from monitor.arrays import Floats, Ints

MOST_RECALLED = 16_384


class Lane:
    """A partition's held messages. The first have a place in the merged order, and the rest wait for one."""

    def __init__(self, heard_at: int) -> None:
        self.heard_at = heard_at
        """The count of all messages when this partition last had one."""
        self.dormant_from = np.inf
        self.batch = EMPTY
        self.times: Floats = np.zeros(0)
        """Of the waiting messages, as are the next three."""
        self._runs: Ints = np.zeros(0, np.int64)
        self._arrived: Floats = np.zeros(0)
        self._bytes_through: Ints = np.zeros(0, np.int64)
        self._bytes_placed = 0
        self._recalled_stamps: Ints = np.zeros(0, np.int64)
        """Of the messages that were placed last, whose batches may overlap those to come. So is the next."""
        self._recalled_times: Floats = np.zeros(0)
        self._settled = -np.inf

    @property
    def placed(self) -> int:
        return len(self.batch) - len(self.times)

    @property
    def waiting_bytes(self) -> int:
        return self._bytes_through.item(-1) - self._bytes_placed if len(self.times) else 0

    def add(self, batch: Batch, now: float) -> None:
        """`batch` becomes this lane's own, to overwrite."""
        placed, through = self.placed, self._bytes_placed + self.waiting_bytes
        self.batch = Batch.join([self.batch, batch])
        recalled = len(self._recalled_times)
        stamps = np.append(self._recalled_stamps, self.batch.milliseconds[placed:])
        floor = self._recalled_times[0] - BLUR_MS if recalled else -np.inf
        times, runs, self._settled = timing_of(stamps, floor)
        self.times, self._runs = times[recalled:], runs[recalled:]
        self._arrived = np.append(self._arrived, np.full(len(batch), now))
        self._bytes_through = np.append(self._bytes_through, through + sizes_of(batch).cumsum())

    def frontier(self, most_bytes: float) -> float:
        """The time up to which this partition need not be waited for, given that it may hold `most_bytes`."""
        if self.waiting_bytes <= most_bytes:
            return self._settled
        excess = self._bytes_through.searchsorted(self._bytes_through[-1] - most_bytes)
        return max(self._settled, self.times.item(excess))

    def latest_arrived_by(self, moment: float) -> float:
        count = self._arrived.searchsorted(moment, side="right")
        return float(self.times[count - 1]) if count else -np.inf

    def place_through(self, limit: float) -> tuple[Floats, Ints]:
        """The times and runs of the messages up to `limit`, of which there must be some."""
        count = self.times.searchsorted(limit, side="right")
        times, runs = self.times[:count], self._runs[:count]
        self._recall(self.batch.milliseconds[self.placed :][:count], times, int(runs.max()))
        self._bytes_placed = self._bytes_through.item(count - 1)
        self.times, self._runs = self.times[count:], self._runs[count:]
        self._arrived, self._bytes_through = self._arrived[count:], self._bytes_through[count:]
        return times, runs

    def take(self, count: int) -> Batch:
        front, self.batch = self.batch[:count], self.batch[count:]
        taken = front[np.arange(count)]
        # The rest is a view of the same arrays, which would keep these in memory.
        front.keys[:] = front.values[:] = front.headers[:] = None
        return taken

    def _recall(self, stamps: Ints, times: Floats, longest_run: int) -> None:
        stamps, times = np.append(self._recalled_stamps, stamps), np.append(self._recalled_times, times)
        is_blurred = longest_run > 1 or (np.diff(stamps) < 0).any()
        overlapping = int(np.count_nonzero(times >= times[-1] - 2 * BLUR_MS)) if is_blurred else 1
        kept = slice(-min(overlapping, MOST_RECALLED), None)
        self._recalled_stamps, self._recalled_times = stamps[kept], times[kept]
