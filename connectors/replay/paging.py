"""What the alert rules in deploy/prometheus would have sent, had a replayed stream been live."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.drift import AlertState
from monitor.results import REASONS, Decisions, Reason

# The rules' own thresholds. A test keeps the two in step.
SUSTAINED_MINUTES = 10
QUIET_MINUTES = 15
RATE_MINUTES = 5
FEWEST_EVENTS = 20
HIGH_ABSTENTION = 0.1
HIGH_INVALID = 0.01

WEEK_MINUTES = 7 * 24 * 60
WILD_SHARE = 0.001
"""The stream's length is measured without this share of events at each end, whose clocks may be wrong."""

Stretch = tuple[float, float]
"""From and to, in minutes since the epoch."""


@dataclass(frozen=True, slots=True)
class Paging:
    pages: int
    days: float
    pages_per_week: float
    peak_abstentions_per_hour: int

    @property
    def sentence(self) -> str:
        length = f"{self.days:,.1f} days" if self.days >= 2 else f"{self.days * 24:.1f} hours"
        return (
            f"The shipped alert rules would have sent {self.pages:,} page{'' if self.pages == 1 else 's'} "
            f"in {length}, or {self.pages_per_week:,.2f} a week. "
            f"Abstentions peaked at {self.peak_abstentions_per_hour:,} an hour."
        )


class PagingLog:
    """Keeps three counts for each minute of event time that has events, and when the alert was on."""

    def __init__(self) -> None:
        self._minutes: list[Ints] = []
        self._counts: list[Ints] = []
        self._switches: list[float] = []
        self._latest = np.nan

    def add(self, times: Floats | None, decisions: Decisions) -> None:
        if times is None:
            return
        known = np.flatnonzero(np.isfinite(times))
        for alert in decisions.alerts:
            if alert.state is not AlertState.CHANGED:
                row = int(np.searchsorted(known, alert.index - decisions.first_index, side="right")) - 1
                self._switches.append(times[known[max(row, 0)]] / 60 if len(known) else self._latest)
        if len(known):
            self._latest = times[known[-1]] / 60
            invalid = decisions.reason_code == REASONS.index(Reason.INVALID_EVENT)
            # An invalid event has no readable time: it happened when the one before it did.
            dated = known[np.maximum(np.searchsorted(known, np.arange(len(times)), side="right") - 1, 0)]
            tallies = np.stack([np.ones(len(times)), ~decisions.accepted & ~invalid, invalid])
            minutes, counts = _per_minute(times[dated] // 60, tallies)
            self._minutes.append(minutes)
            self._counts.append(counts)

    def estimate(self) -> Paging | None:
        """None without event times."""
        if not self._minutes:
            return None
        minutes, counts = _per_minute(np.concatenate(self._minutes), np.hstack(self._counts))
        events, refused, invalid = _trailing(minutes, counts, RATE_MINUTES)
        busy = events >= FEWEST_EVENTS
        switches = [*self._switches, self._latest]
        drifts = firings(list(zip(switches[::2], switches[1::2], strict=False)))
        abstentions = firings(_stretches(minutes, busy & (refused > HIGH_ABSTENTION * events)))
        junk = firings(_stretches(minutes, busy & (invalid > HIGH_INVALID * events)))
        # Alertmanager makes one incident of drift and abstention alerts that overlap.
        pages = len(_merged(sorted(drifts + abstentions))) + len(junk)
        first, last = np.quantile(
            minutes, (WILD_SHARE, 1 - WILD_SHARE), weights=counts[0], method="inverted_cdf"
        )
        length = float(last - first + 1) / (1 - 2 * WILD_SHARE)
        peak = int(_trailing(minutes, counts[1:], 60).sum(axis=0).max())
        return Paging(pages, length / (24 * 60), pages * WEEK_MINUTES / length, peak)


def firings(stretches: list[Stretch]) -> list[Stretch]:
    """When a rule fires, given when its condition holds: Prometheus's `for` and `keep_firing_for`."""
    fired: list[Stretch] = []
    for start, end in stretches:
        if fired and start < fired[-1][1]:
            fired[-1] = (fired[-1][0], end + QUIET_MINUTES)
        elif end - start >= SUSTAINED_MINUTES:
            fired.append((start + SUSTAINED_MINUTES, end + QUIET_MINUTES))
    return fired


def _per_minute(minutes: Floats | Ints, tallies: Floats | Ints) -> tuple[Ints, Ints]:
    distinct, which = np.unique(minutes, return_inverse=True)
    return distinct.astype(np.int64), np.stack([np.bincount(which, row) for row in tallies]).astype(np.int64)


def _trailing(minutes: Ints, counts: Ints, width: int) -> Ints:
    """Each row's sum over the `width` minutes that end with each of `minutes`."""
    totals: Ints = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    return totals[:, 1:] - totals[:, np.searchsorted(minutes, minutes - width, side="right")]


def _stretches(minutes: Ints, holds: Flags) -> list[Stretch]:
    """A rate stands until the next minute with events, or until they have all left its window."""
    ends = np.minimum(np.append(minutes[1:], minutes[-1] + 1), minutes + RATE_MINUTES)
    return _merged(zip(minutes[holds].tolist(), ends[holds].tolist(), strict=True))


def _merged(ordered: Iterable[Stretch]) -> list[Stretch]:
    merged: list[Stretch] = []
    for start, end in ordered:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
