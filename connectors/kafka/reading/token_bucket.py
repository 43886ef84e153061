"""How much of a fast topic a replica learns from when other replicas share it."""

import numpy as np

from monitor.arrays import Ints

LEARN_RATE = 8192
"""Events a second. Above this, a replica learns from one slice in time of all partitions each second."""
BURST = 200_000
"""A burst of this many events is learned from in full."""


class TokenBucket:
    """A token bucket. It fills with event time too, so that a backlog of slow traffic is never sliced."""

    def __init__(self) -> None:
        self.millisecond = 0
        """The stream's time, as far as it has been read."""
        self._events = float(BURST)
        self._accounted_at: float | None = None

    def account(self, learned: int, milliseconds: Ints, now: float) -> None:
        elapsed = now - (self._accounted_at or now)
        if len(milliseconds):
            # The median, so that one wild timestamp does not move the clock.
            latest = int(np.median(milliseconds[-9:]))
            elapsed, self.millisecond = max(elapsed, (latest - self.millisecond) / 1000), latest
        self._events = min(self._events + elapsed * LEARN_RATE - learned, BURST)
        self._accounted_at = now

    @property
    def spent(self) -> bool:
        return self._events <= 0

    @property
    def restored(self) -> bool:
        return self._events >= LEARN_RATE
