"""What the Kafka loop knows about itself. The loop writes; probes and scrapes read."""

import time
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints

STUCK_AFTER = 300.0
"""Seconds without a turn of the loop. Kafka's default max.poll.interval.ms gives a consumer as long."""
LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 600.0)


@dataclass(frozen=True, slots=True)
class Latencies:
    """A histogram of the seconds from event to decision."""

    counts: Ints = field(default_factory=lambda: np.zeros(len(LATENCY_BOUNDS) + 1, np.int64))
    """Events up to each of LATENCY_BOUNDS and above the one before; the last has no upper bound."""
    seconds: float = 0.0


@dataclass(slots=True)
class Vitals:
    """The state of a stream's loop. Each field is replaced whole, so readers need no lock."""

    ready: bool = False
    """Partitions are assigned and the monitor is warm."""
    trouble: str | None = None
    """Why Kafka cannot be reached or written to, while the loop keeps trying."""
    failure: str | None = None
    """Why the loop has stopped."""
    shadow: bool = False
    """Whether refusals are only recorded."""
    lag: int = 0
    """Events in this replica's partitions that have no decision yet."""
    tombstones: int = 0
    reviewed: int = 0
    """Events picked for the review topic."""
    heartbeat: float = field(default_factory=time.time)
    event_age: float = np.nan
    """Seconds from event to decision, as the median of the latest batch; NaN before the first."""
    last_event: float = 0.0
    """When the latest event came, in seconds since the epoch; 0 before the first."""
    usual_pause: float = np.nan
    """The longest pause between events that is usual for the stream, in seconds."""
    latencies: Latencies = field(default_factory=Latencies)
    _turned: float = field(default_factory=time.monotonic)

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._turned < STUCK_AFTER

    def beat(self) -> None:
        self.heartbeat, self._turned = time.time(), time.monotonic()

    def delivered(self, timestamps: Floats) -> None:
        """Note that the events with these Kafka timestamps, in seconds, have their decisions."""
        # A record without a timestamp has NaN or a negative one, and a producer's clock may be ahead.
        ages = np.sort(np.maximum(time.time() - timestamps[timestamps > 0], 0))
        if len(ages):
            counts = np.diff(np.searchsorted(ages, (-np.inf, *LATENCY_BOUNDS, np.inf), side="right"))
            before = self.latencies
            self.latencies = Latencies(before.counts + counts, before.seconds + float(ages.sum()))
            self.event_age = float(ages[len(ages) // 2])
