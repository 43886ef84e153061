"""The one pipeline of `run`, `replay` and `demo`: a monitor, and the record of what it did."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from connectors.peaks import peaks_of
from connectors.timeline import Span, Timeline
from connectors.vitals import Vitals
from monitor.drift import Alert, AlertState
from monitor.results import REASONS, Decisions
from monitor.schema.schema import Kind

if TYPE_CHECKING:
    from monitor import Monitor
    from monitor.arrays import Flags, Floats, Ints
    from monitor.feedback.outcomes import Outcomes, OutcomeStatus
    from monitor.schema.events import Events
    from monitor.settings import Settings
    from monitor.status import FeatureStatus, Status

PUBLISH_EVERY = 0.25
"""Seconds. A status takes milliseconds on wide data, too long for every batch."""
WIDEST_LIVE_SPAN = 256.0
"""Seconds. The status page then reaches back about 17 hours."""
FIRST_REPLAY_SPAN = 128
KEPT_ALERTS = 50


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Everything that metrics, the page and a summary show. Safe to read from any thread."""

    stream: str
    live: bool
    settings: Settings
    status: Status
    categorical: frozenset[str] = frozenset()
    """The features whose values are text from the data."""
    peaks: tuple[FeatureStatus, ...] = ()
    """Each feature that an alert has named, at the height of its drift, strongest first."""
    decisions: tuple[int, ...] = (0,) * len(REASONS)
    """A count for each of REASONS; the first is of accepted events."""
    over_capacity: int = 0
    alerts_fired: int = 0
    alerts: tuple[Alert, ...] = ()
    """The latest records, oldest first."""
    last_drift_time: float = 0.0
    """When the alert was last seen on, in seconds since the epoch; 0 if never."""
    timeline: tuple[Span, ...] = ()
    outcomes: OutcomeStatus | None = None

    @property
    def decided(self) -> int:
        return sum(self.decisions)

    @property
    def abstained(self) -> int:
        return sum(self.decisions[1:])


class Pipeline:
    """One thread calls the methods. Any thread may read `snapshot` and `vitals`.

    A live pipeline publishes as the clock moves and a replay as the count of events does.
    """

    def __init__(self, monitor: Monitor, stream: str, *, live: bool = True) -> None:
        self.monitor = monitor
        self.vitals = Vitals()
        self.outcomes: Outcomes | None = None
        """Set and fed by whatever reads real costs."""
        self._timeline = (
            Timeline(PUBLISH_EVERY, WIDEST_LIVE_SPAN) if live else Timeline(FIRST_REPLAY_SPAN, math.inf)
        )
        self._counts = np.zeros(len(REASONS), np.int64)
        self._over_capacity = self._fired = 0
        self._alerts: deque[Alert] = deque(maxlen=KEPT_ALERTS)
        self._last_drift_time = 0.0
        self._times: list[float] = []
        self._changed = self._alerted = False
        self._published_at = time.time() if live else 0.0
        status = monitor.status()
        self.snapshot = Snapshot(stream, live, monitor.settings, status, _categorical(monitor))

    def adopt(self, monitor: Monitor) -> None:
        """Go on with another monitor, after a rebalance or with a new reference. The counts carry on."""
        self.monitor = monitor

    @property
    def span_events(self) -> int:
        """A replay that wants a timeline at full resolution decides at most this many events at once."""
        return int(self._timeline.step)

    def decide(
        self,
        events: Events,
        timestamps: Floats | None = None,
        positions: Ints | None = None,
        mine: Flags | None = None,
    ) -> Decisions:
        """Learn from all the events. Count only those that are `mine`: other replicas answer the rest."""
        decisions = self.monitor.decide(events, timestamps, positions)
        self._announce(decisions.alerts)
        return self._count(decisions, events, mine)

    def score(self, events: Events, positions: Ints, timestamps: Floats | None = None) -> Decisions:
        """Decide without learning."""
        return self._count(self.monitor.score(events, positions, timestamps), events)

    def observe(self, events: Events, timestamps: Floats | None = None) -> tuple[Alert, ...]:
        """Learn without deciding."""
        alerts = self.monitor.observe(events, timestamps)
        self._announce(alerts)
        self._changed = True
        return alerts

    def warm_up(self, events: Events, timestamps: Floats | None = None) -> None:
        """Learn from events that were decided before a restart. Their alerts are not counted again."""
        for alert in self.monitor.observe(events, timestamps):
            # After a rebalance these are repeats. After a restart they mark a blip that no scrape saw.
            happened = min(alert.time or 0.0, time.time())
            if not self._alerts or happened > self._last_drift_time:
                self._alerts.append(alert)
                self._last_drift_time = happened
        self._changed = True

    def touch(self) -> None:
        """Outcomes have come in, so there is news though no event was decided."""
        self._changed = True

    def beat(self) -> None:
        """Call on each turn of the loop, with or without events."""
        self.vitals.beat()
        if self._changed and self._due():
            self.publish()

    def publish(self) -> Snapshot:
        """Bring `snapshot` up to date now."""
        before, status = self.snapshot, self.monitor.status()
        decided, abstained = int(self._counts.sum()), int(self._counts[1:].sum())
        now = time.time() if before.live else decided
        alerting = status.drift_active or self._alerted
        if alerting:
            self._last_drift_time = time.time()
        if decided > before.decided:
            counts = decided - before.decided, abstained - before.abstained
            self._timeline.add(
                Span(self._published_at, now, *counts, status.magnitude, alerting, *self._times)
            )
        # A report covers the whole file, and the status page only the latest alert.
        is_new_alert = before.live and self._fired > before.alerts_fired
        self.snapshot = replace(
            before,
            settings=self.monitor.settings,
            status=status,
            categorical=_categorical(self.monitor),
            peaks=peaks_of(() if is_new_alert else before.peaks, status),
            decisions=tuple(self._counts.tolist()),
            over_capacity=self._over_capacity,
            alerts_fired=self._fired,
            alerts=tuple(self._alerts),
            last_drift_time=self._last_drift_time,
            timeline=tuple(self._timeline.spans),
            outcomes=self.outcomes.status() if self.outcomes else None,
        )
        self._times = []
        self._published_at, self._changed, self._alerted = now, False, False
        return self.snapshot

    def _due(self) -> bool:
        if self.snapshot.live:
            return self._alerted or abs(time.time() - self._published_at) >= PUBLISH_EVERY
        return self._alerted or int(self._counts.sum()) - self._published_at >= self._timeline.step

    def _announce(self, alerts: tuple[Alert, ...]) -> None:
        self._alerts.extend(alerts)
        self._fired += sum(alert.state is AlertState.FIRING for alert in alerts)
        self._alerted |= bool(alerts)

    def _count(self, decisions: Decisions, events: Events, mine: Flags | None = None) -> Decisions:
        rows = slice(None) if mine is None else mine
        self._counts += np.bincount(decisions.reason_code[rows], minlength=len(REASONS))
        self._over_capacity += int(np.count_nonzero(decisions.over_capacity[rows]))
        if events.times is not None and len(known := events.times[np.isfinite(events.times)]):
            self._times = [self._times[0] if self._times else float(known[0]), float(known[-1])]
        self._changed = True
        if self._due():
            self.publish()
        return decisions


def _categorical(monitor: Monitor) -> frozenset[str]:
    return frozenset(feature.name for feature in monitor.reference.schema.of_kind(Kind.CATEGORICAL))
