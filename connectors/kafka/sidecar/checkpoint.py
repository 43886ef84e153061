"""Keeps the alert's records in the order firing, changed, resolved, from one process to the next.

A warm-up cannot tell what was announced before it, so that is committed as a note beside the offsets.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import msgspec

from connectors.codecs.incidents import incident_fields
from connectors.kafka.clients.batch import Batch, Offsets
from connectors.kafka.sidecar.note import NOTHING, Note, Past, read_note
from connectors.kafka.sidecar.offset_log import OffsetLog
from connectors.pipeline import Pipeline
from monitor import Monitor
from monitor.drift import Alert, AlertState, Incident
from monitor.schema.events import Events

LOGGED_HORIZONS = 4
"""An incident's start lies within a horizon of valid events. The rest is room for invalid ones."""


class AlertCheckpoint:
    """What has been announced, between two rebalances."""

    def __init__(self, note: str, reference: str) -> None:
        self._reference, self._text = reference, note
        self._announced, self._past = read_note(note)
        self._began_offsets = self._past.began_offsets
        self._pipeline: Pipeline | None = None
        self._noted: tuple[object, ...] = ()
        self._located: dict[object, Offsets | None] = {}
        self._settled = False

    def follow(self, pipeline: Pipeline, starts: Offsets) -> None:
        """Keep this pipeline's history in the note, and give it the note's if it has none of its own.

        `starts` has the offset from which each partition is about to be read.
        """
        self._pipeline, history, past, announced = pipeline, pipeline.history, self._past, self._announced
        self._partitions = len(starts)
        self._offsets = OffsetLog(starts, LOGGED_HORIZONS * pipeline.monitor.settings.horizon)
        if not pipeline.all_alerts and not history.entries:
            history.restore(past.entries, past.dropped)
            pipeline.remember(past.alerts, min(announced.time or 0.0, pipeline.snapshot.started))
        if not pipeline.pauses.longest:
            pipeline.pauses.restore(past.pauses, past.pauses_until)
        self._inherited = [_identity(entry.incident) for entry in history.open.values()]
        moments = [at for entry in history.entries for at in (entry.incident.time, entry.incident.ended_time)]
        history.known_until = max(filter(None, (announced.time, *moments)), default=-math.inf)
        pipeline.rejoin()

    @property
    def note(self) -> str:
        if not (pipeline := self._pipeline):
            return self._text if self._announced is NOTHING else msgspec.json.encode(self._announced).decode()
        history, pauses = pipeline.history, pipeline.pauses
        if self._noted != (noted := (self._announced, history.version, pauses.longest)):
            counts = pipeline.all_alerts, history.dropped
            past = Past(1, *counts, pauses.longest, pauses.counted_until, self._began_offsets)
            note = msgspec.structs.replace(
                self._announced, history=past.packed(history.entries, self._partitions)
            )
            self._noted, self._text = noted, msgspec.json.encode(note).decode()
        return self._text

    def track(self, batch: Batch) -> None:
        """Call with each batch that the monitor learns from, in its warm-up too."""
        self._offsets.add(batch)

    def details(self, alert: Alert) -> dict[str, Any]:
        """The record's fields that say where in Kafka the alert and each of its incidents began."""
        assert self._pipeline
        events = self._pipeline.monitor.events
        if alert.state is AlertState.FIRING:
            self._began_offsets, self._noted = self._offsets.since(events - alert.began_index), ()
        # One that was opened before a restart or a rebalance began no sooner than its alert.
        located = dict.fromkeys(self._inherited, self._began_offsets) | self._located
        self._located = {
            key: located[key] if key in located else self._offsets.since(events - incident.began_index)
            for incident in alert.incidents
            for key in [_identity(incident)]
        }
        incidents = [
            incident_fields(incident) | {"began_offsets": self._located[_identity(incident)]}
            for incident in alert.incidents
        ]
        return {"began_offsets": self._began_offsets, "incidents": incidents}

    def still_relevant(self, history: Events) -> Events:
        """Without the events of a drift that is known to be over.

        A warm-up reviews at other moments than the last process did, and might not yet see its end.
        """
        announced = self._announced
        if (
            announced.on
            or announced.reference != self._reference
            or announced.time is None
            or history.times is None
        ):
            return history
        return history[~(history.times < announced.time)]

    def resume(self, monitor: Monitor) -> None:
        """An alert that was left on stays on until it resolves, however weak the drift now looks."""
        if self._announced.on and not self._settled:
            monitor.resume_alert(self._announced.began_time)

    def settle(self, monitor: Monitor) -> list[Alert]:
        """Call once all that was decided before is learned again. Gives an alert that no one announced."""
        if self._settled:
            return []
        self.resume(monitor)
        self._settled = True
        if self._pipeline:
            self._pipeline.history.known_until = -math.inf
            self._pipeline.rejoin()
        alert = None if self._announced.on else monitor.status().alert
        return self.news([alert] if alert else [])

    def news(self, alerts: Iterable[Alert]) -> list[Alert]:
        """Those not yet announced. They count as announced from now."""
        news = []
        for alert in alerts:
            on = alert.state is not AlertState.RESOLVED
            if self._is_repeat(alert):
                continue
            news.append(replace(alert, state=AlertState.FIRING) if on and not self._announced.on else alert)
            self._announced = Note(1, on, alert.time, alert.began_time, self._reference)
        return news

    def _is_repeat(self, alert: Alert) -> bool:
        announced = self._announced
        if alert.state is (AlertState.FIRING if announced.on else AlertState.RESOLVED):
            return True
        if self._settled or announced.time is None or alert.time is None:
            return False
        return alert.time <= announced.time


def _identity(incident: Incident) -> object:
    return incident.feature, incident.kind, incident.time
