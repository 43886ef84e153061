"""Keeps the alert's records in the order firing, changed, resolved, from one process to the next.

A warm-up cannot tell what was announced before it, so that is committed as a note beside the offsets.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import msgspec

from monitor import Monitor
from monitor.drift import Alert, AlertState
from monitor.schema.events import Events


class _Note(msgspec.Struct, frozen=True):
    """The latest record."""

    demur: Literal[1]
    """The version of this format."""
    on: bool
    time: float | None
    began_time: float | None
    reference: str


_NOTHING = _Note(1, False, None, None, "")


class AlertCheckpoint:
    def __init__(self, note: str, reference: str) -> None:
        self._reference = reference
        try:
            self._announced = msgspec.json.decode(note, type=_Note)
        except msgspec.DecodeError:
            # The group is new, or another program set its offsets.
            self._announced = _NOTHING
        self._settled = False

    @property
    def note(self) -> str:
        return "" if self._announced is _NOTHING else msgspec.json.encode(self._announced).decode()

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
            self._announced = _Note(1, on, alert.time, alert.began_time, self._reference)
        return news

    def _is_repeat(self, alert: Alert) -> bool:
        announced = self._announced
        if alert.state is (AlertState.FIRING if announced.on else AlertState.RESOLVED):
            return True
        if self._settled or announced.time is None or alert.time is None:
            return False
        return alert.time <= announced.time
