"""Keeps the alert's records in the order firing, changed, resolved, from one process to the next.

A warm-up cannot tell what was announced before it, so that is committed as a note beside the offsets.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import msgspec

from monitor import Monitor
from monitor.events import Events
from monitor.results import Alert, AlertState


class _Told(msgspec.Struct, frozen=True):
    """The latest record."""

    demur: Literal[1]
    """The version of this format."""
    on: bool
    time: float | None
    began_time: float | None
    reference: str


_NOTHING = _Told(1, False, None, None, "")


class Story:
    def __init__(self, note: str, reference: str) -> None:
        self._reference = reference
        try:
            self._told = msgspec.json.decode(note, type=_Told)
        except msgspec.DecodeError:
            # The group is new, or another program set its offsets.
            self._told = _NOTHING
        self._settled = False

    @property
    def note(self) -> str:
        return "" if self._told is _NOTHING else msgspec.json.encode(self._told).decode()

    def still_relevant(self, history: Events) -> Events:
        """Without the events of a drift that is known to be over.

        A warm-up reviews at other moments than the last process did, and might not yet see its end.
        """
        told = self._told
        if told.on or told.reference != self._reference or told.time is None or history.times is None:
            return history
        return history[~(history.times < told.time)]

    def resume(self, monitor: Monitor) -> None:
        """An alert that was left on stays on until it resolves, however weak the drift now looks."""
        if self._told.on and not self._settled:
            monitor.resume_alert(self._told.began_time)

    def settle(self, monitor: Monitor) -> list[Alert]:
        """Call once all that was decided before is learned again. Gives an alert that no one announced."""
        if self._settled:
            return []
        self.resume(monitor)
        self._settled = True
        alert = None if self._told.on else monitor.status().alert
        return self.news([alert] if alert else [])

    def news(self, alerts: Iterable[Alert]) -> list[Alert]:
        """Those that carry the story on. They count as told from now."""
        news = []
        for alert in alerts:
            on = alert.state is not AlertState.RESOLVED
            if self._is_repeat(alert):
                continue
            news.append(replace(alert, state=AlertState.FIRING) if on and not self._told.on else alert)
            self._told = _Told(1, on, alert.time, alert.began_time, self._reference)
        return news

    def _is_repeat(self, alert: Alert) -> bool:
        told = self._told
        if alert.state is (AlertState.FIRING if told.on else AlertState.RESOLVED):
            return True
        if self._settled or told.time is None or alert.time is None:
            return False
        return alert.time <= told.time
