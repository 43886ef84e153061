"""A replay's decisions, counted by the moments at which Prometheus would evaluate its rules."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from connectors.snapshot import HIGH_RISK, INVALID
from monitor.arrays import Floats, Ints
from monitor.settings import BLOCK

INTERVAL = 15.0
"""Seconds between evaluations."""
NEIGHBOURS = 4
"""A time is taken as the median of itself and this many either side, so that a wild one moves nothing."""


@dataclass(frozen=True, slots=True)
class Traffic:
    """Counts of events by moment. Without event times, a moment is an event's index."""

    timed: bool
    moments: Floats
    """Ascending. Each covers the events since the one before."""
    totals: Ints
    """(4, moments + 1). Running counts of events, of refusals for drift, of high_risk, of invalid events."""

    def within(self, moments: Floats, width: float) -> Ints:
        """The four counts over the `width` that ends at each of `moments`."""
        ends, starts = (np.searchsorted(self.moments, at, side="right") for at in (moments, moments - width))
        counts: Ints = self.totals[:, ends] - self.totals[:, starts]
        return counts

    def moments_of(self, indices: Ints) -> Floats:
        """When each of these events is first seen."""
        if not self.timed:
            return indices.astype(float)
        return self.moments[np.searchsorted(self.totals[0, 1:-1], indices, side="right")]

    def index_at(self, moment: float) -> int:
        """The latest event by then."""
        if not self.timed:
            return int(moment)
        return int(self.totals[0, np.searchsorted(self.moments, moment, side="right")]) - 1


class TrafficLog:
    """Keeps one row of counts for each run of events that share an interval, or without times a block."""

    def __init__(self) -> None:
        self._moments: list[Floats] = []
        self._counts: list[Ints] = []
        self._events = 0

    def add(self, times: Floats | None, reasons: Ints) -> None:
        if not len(reasons):
            return
        index, self._events = self._events + np.arange(len(reasons)), self._events + len(reasons)
        moments = np.full(len(index), np.nan) if times is None else np.ceil(times / INTERVAL) * INTERVAL
        starts = np.flatnonzero(np.diff(index // BLOCK if times is None else moments, prepend=np.nan) != 0)
        risky, invalid = reasons == HIGH_RISK, reasons == INVALID
        tallies = np.stack([reasons >= 0, (reasons > 0) & ~risky & ~invalid, risky, invalid])
        self._moments.append(moments[starts])
        self._counts.append(np.add.reduceat(tallies, starts, axis=1, dtype=np.int32))

    def traffic(self) -> Traffic | None:
        """None before the first event."""
        if not self._events:
            return None
        moments, totals = np.concatenate(self._moments), np.hstack(self._counts).cumsum(axis=1)
        events, known = totals[0], np.isfinite(moments)
        if timed := bool(known.any()):
            steady = np.median(sliding_window_view(_extended(moments[known]), 2 * NEIGHBOURS + 1), axis=1)
            # An unreadable event came between its neighbours.
            between = np.interp(events, events[known], np.maximum.accumulate(steady))
            moments = np.ceil(between / INTERVAL) * INTERVAL
            last = np.append(np.diff(moments) > 0, True)
        else:
            moments, last = events - 1.0, (events % BLOCK == 0) | (events == self._events)
        return Traffic(timed, moments[last], np.pad(totals[:, last], ((0, 0), (1, 0))))


def _extended(moments: Floats) -> Floats:
    """Padded with the median of three at each end, so that times in order keep their places."""
    return np.pad(moments, NEIGHBOURS, "median", stat_length=3)
