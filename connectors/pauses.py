"""How long a stream usually pauses, to tell a silence from a quiet night."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from monitor import Reference
    from monitor.arrays import Floats

WEEK = 7 * 86400
KEPT_WEEKS = 3
"""With the week under way, enough to hold two whole weekends."""
FEWEST_EVENTS = 20
SHORTEST = 1.0
"""Seconds. Anything shorter is no pause."""
SILENT_FACTOR = 3
"""A silence this many times the usual pause is unusual. The alert rule has the same factor."""


class Pauses:
    """The longest pauses between events' timestamps.

    A pause is usual once it has come twice, so that one outage does not excuse the next.
    """

    def __init__(self, reference: Reference) -> None:
        self.longest: dict[int, list[float]] = {}
        """The two longest, in seconds, by the week in which they ended. Week 0 began with the epoch."""
        self.counted_until = -math.inf
        """When `longest` last changed."""
        self.latest = -math.inf
        """The latest timestamp."""
        self._events = 0
        times = reference.sample.times if len(reference.sample) == reference.rows else None
        steps = np.sort(np.diff(np.sort(times[np.isfinite(times)]))) if times is not None else np.zeros(0)
        self._in_reference = float(steps[-2]) if len(steps) > 1 else 0.0

    @property
    def usual(self) -> float:
        """In seconds; NaN until there have been a few events. The reference's counts for the first weeks."""
        if self._events < FEWEST_EVENTS:
            return math.nan
        pauses = sorted(pause for week in self.longest.values() for pause in week)
        return max(0.0, *pauses[-2:-1], self._in_reference if len(self.longest) < KEPT_WEEKS else 0)

    def restore(self, longest: dict[int, list[float]], counted_until: float) -> None:
        """Take over an earlier process's record."""
        self.longest, self.counted_until = longest, counted_until

    def add(self, times: Floats) -> None:
        """Events that are late, or are read again, make no pause."""
        if not len(times := times[times >= self.latest]):
            return
        ends = np.maximum.accumulate(times)
        steps = ends - np.append(self.latest if self._events else ends[0], ends[:-1])
        self.latest, self._events = ends.item(-1), self._events + len(times)
        week = int(self.latest // WEEK)
        known = self.longest.get(week, [0.0, 0.0])
        if len(longer := steps[(steps > max(known[0], SHORTEST)) & (ends > self.counted_until)]):
            known, self.counted_until = np.sort(np.append(known, longer))[-2:].tolist(), self.latest
        if known != self.longest.get(week):
            kept = {at: pauses for at, pauses in self.longest.items() if week - at < KEPT_WEEKS}
            self.longest = kept | {week: known}
