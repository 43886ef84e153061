"""The one pipeline of `run`, `replay` and `demo`: a monitor, and the record of what it did."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from connectors.history import History
from connectors.pauses import Pauses
from connectors.peaks import peaks_of
from connectors.recent import Recent
from connectors.snapshot import Snapshot
from connectors.timeline import Span, Timeline
from connectors.vitals import Vitals
from monitor.drift import Alert, AlertState
from monitor.results import REASONS, Decisions
from monitor.schema.schema import Kind

if TYPE_CHECKING:
    from monitor import Monitor
    from monitor.arrays import Flags, Floats, Ints
    from monitor.feedback.outcomes import Outcomes
    from monitor.schema.events import Events

PUBLISH_EVERY = 0.25
"""Seconds. A status takes milliseconds on wide data, too long for every batch."""
WIDEST_LIVE_SPAN = 256.0
"""Seconds. The status page then reaches back about 17 hours."""
FIRST_REPLAY_SPAN = 128
KEPT_ALERTS = 50


class Pipeline:
    """Feeds a monitor and keeps its record. One thread calls it; any may read `snapshot` and `vitals`.

    A live pipeline publishes as the clock moves and a replay as the count of events does.
    """

    def __init__(self, monitor: Monitor, stream: str, *, live: bool = True) -> None:
        self.monitor = monitor
        self.vitals = Vitals()
        self.outcomes: Outcomes | None = None
        """Set and fed by whatever reads real costs."""
        self.publish_every = PUBLISH_EVERY
        """Seconds, when live. A process with many streams sets more."""
        self.charted = True
        """Whether a replay publishes often enough to chart the stream, and each incident at its height."""
        self.history = History(monitor.settings.window, live=live)
        self.pauses = Pauses(monitor.reference)
        self._timeline = (
            Timeline(PUBLISH_EVERY, WIDEST_LIVE_SPAN) if live else Timeline(FIRST_REPLAY_SPAN, math.inf)
        )
        self._counts, self._recent = np.zeros(len(REASONS), np.int64), Recent()
        self._over_capacity = self._fired = self._tombstones = 0
        self._alerts: deque[Alert] = deque(maxlen=KEPT_ALERTS)
        self._times: list[float] = []
        self._changed = self._alerted = self._rejoining = False
        self._published_at = time.time() if live else 0.0
        self._span_start: float | None = None
        self.snapshot = Snapshot(stream, live, monitor.settings, monitor.status(), time.time())
        self.publish()

    def adopt(self, monitor: Monitor) -> None:
        """Go on with another monitor, after a rebalance or with a new reference. The record carries on."""
        self.monitor = monitor
        self.rejoin()

    def rejoin(self) -> None:
        """Before its next use, have the monitor take over the history's open incidents."""
        self._rejoining = self._changed = True

    def remember(self, alerts: int, last_drift_time: float) -> None:
        """Take over what earlier processes counted."""
        self.snapshot = replace(self.snapshot, earlier_alerts=alerts, last_drift_time=last_drift_time)

    @property
    def all_alerts(self) -> int:
        return self.snapshot.earlier_alerts + self._fired

    @property
    def span_events(self) -> int:
        """A replay that wants its charts at full resolution decides at most this many events at once."""
        return min(int(self._timeline.step), self.monitor.settings.window)

    def decide(
        self,
        events: Events,
        timestamps: Floats | None = None,
        positions: Ints | None = None,
        mine: Flags | None = None,
        tombstones: Flags | None = None,
    ) -> Decisions:
        """Learn from all the events. Count only those that are `mine`: other replicas answer the rest."""
        self._catch_up()
        decisions = self.monitor.decide(events, timestamps, positions)
        self._note_arrival(timestamps)
        self._announce(decisions.alerts)
        return self._count(decisions, events, mine, tombstones)

    def score(
        self,
        events: Events,
        positions: Ints,
        timestamps: Floats | None = None,
        tombstones: Flags | None = None,
    ) -> Decisions:
        """Decide without learning."""
        self._note_arrival(timestamps)
        return self._count(self.monitor.score(events, positions, timestamps), events, None, tombstones)

    def observe(self, events: Events, timestamps: Floats | None = None) -> tuple[Alert, ...]:
        """Learn without deciding."""
        self._catch_up()
        alerts = self.monitor.observe(events, timestamps)
        self._note_arrival(timestamps)
        self._announce(alerts)
        return alerts

    def warm_up(self, events: Events, timestamps: Floats | None = None) -> None:
        """Learn from events that were decided before a restart. What they raise is no news."""
        self.monitor.observe(events, timestamps)
        self._note_arrival(timestamps)
        self.rejoin()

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
        self._follow()
        before, status, history = self.snapshot, self.monitor.status(), self.history
        decided, abstained = int(self._counts.sum()), int(self._counts[1:].sum())
        now = time.time() if before.live else decided
        alerting = status.drift_active or self._alerted
        if self._span_start is not None:
            counts = decided - before.decided, abstained - self._tombstones - sum(before.with_inputs[1:])
            self._timeline.add(Span(self._span_start, now, *counts, status.magnitude, alerting, *self._times))
        reference = self.monitor.reference
        self.snapshot = replace(
            before,
            settings=self.monitor.settings,
            status=status,
            categorical=frozenset(feature.name for feature in reference.schema.of_kind(Kind.CATEGORICAL)),
            outputs=frozenset(feature.name for feature in reference.schema.features if feature.output),
            segment=reference.segment,
            timed=reference.schema.time is not None,
            incidents=history.entries,
            was_harmful=history.was_harmful,
            lingering=history.lingering,
            dropped_incidents=history.dropped,
            peaks=peaks_of(before.peaks if status.reference == before.status.reference else (), status),
            decisions=tuple(self._counts.tolist()),
            recent=self._recent.counts(),
            tombstones=self._tombstones,
            over_capacity=self._over_capacity,
            alerts_fired=self._fired,
            alerts=tuple(self._alerts),
            last_drift_time=time.time() if alerting else before.last_drift_time,
            timeline=tuple(self._timeline.spans),
            outcomes=self.outcomes.status() if self.outcomes else None,
        )
        self.vitals.usual_pause = self.pauses.usual
        self._times, self._span_start = [], None
        self._published_at, self._changed, self._alerted = now, False, False
        return self.snapshot

    def _due(self) -> bool:
        if self.snapshot.live:
            return self._alerted or abs(time.time() - self._published_at) >= self.publish_every
        step = self.span_events if self.history.open else self._timeline.step
        return self._alerted or (self.charted and int(self._counts.sum()) - self._published_at >= step)

    def _catch_up(self) -> None:
        """Before a batch: since the last, there may have been a new monitor, or outcomes."""
        if self._rejoining or self.monitor.outcomes is not None:
            self._follow()

    def _follow(self) -> None:
        """Bring the history up to date."""
        monitor, index = self.monitor, max(self.monitor.events - 1, 0)
        if self._rejoining:
            self._rejoining = False
            self.history.rejoin(monitor.incidents, index, alert_is_on=monitor.status().drift_active)
        self.history.update(monitor.incidents, monitor.harm, index)

    def _note_arrival(self, timestamps: Floats | None) -> None:
        if timestamps is not None and self.snapshot.live:
            self.pauses.add(np.minimum(timestamps, time.time()))
            self.vitals.last_event = max(self.vitals.last_event, self.pauses.latest)

    def _announce(self, alerts: tuple[Alert, ...]) -> None:
        news = [alert for alert in alerts if not self.history.is_repeat(alert.time)]
        self._alerts.extend(news)
        self._fired += sum(alert.state is AlertState.FIRING for alert in news)
        self._alerted |= bool(news)
        self._changed = True
        self._follow()

    def _count(
        self, decisions: Decisions, events: Events, mine: Flags | None, tombstones: Flags | None
    ) -> Decisions:
        rows = slice(None) if mine is None else mine
        if len(reasons := decisions.reason_code[rows]):
            now = self.vitals.last_event = time.time()
            if self._span_start is None:
                # A live span leaves out a wait for events, so that an outage shows as a gap.
                waited_until = now - self.publish_every if self.snapshot.live else 0
                self._span_start = max(self._published_at, waited_until)
            with_inputs = reasons if tombstones is None else reasons[~tombstones[rows]]
            self._tombstones += len(reasons) - len(with_inputs)
            self._recent.add(now if self.snapshot.live else 0.0, with_inputs)
        self._counts += np.bincount(reasons, minlength=len(REASONS))
        self._over_capacity += int(np.count_nonzero(decisions.over_capacity[rows]))
        if events.times is not None and len(known := events.times[np.isfinite(events.times)]):
            self._times = [self._times[0] if self._times else float(known[0]), float(known[-1])]
        self._changed = True
        if self._due():
            self.publish()
        return decisions
