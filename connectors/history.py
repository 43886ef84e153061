"""A stream's incidents, each with its verdict on harm. It outlives the monitors that find them."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from monitor.alerts.incidents import Incidents, Key, key_of
from monitor.drift import Incident
from monitor.performance import Harm

BROKEN = ("missing", "stuck", "jump")
"""The kinds that mean a broken pipeline, and reach a person even where they do no harm."""
LINGERING_WINDOWS = 4
KEPT_INCIDENTS = 1000
"""Ended ones, on a live stream. A replay keeps them all."""


@dataclass(frozen=True, slots=True)
class Entry:
    """An incident, and what is known of its harm."""

    incident: Incident
    onset_time: float
    """When the first incident of its onset was opened. It names their one notification."""
    harm: Harm = Harm.UNKNOWN
    was_harmful: bool = False
    suspect: bool = False
    """Whether the stream's harm and abstentions are put down to it."""
    harmless_since: int | None = None
    """The event since which it has been judged harmless."""

    @property
    def is_open(self) -> bool:
        return self.incident.ended_index is None

    @property
    def needs_a_person(self) -> bool:
        return self.harm is not Harm.HARMLESS or self.incident.kind in BROKEN


class Situation(NamedTuple):
    """What the sidecar's metrics would say from one event on."""

    event: int
    harm: Harm
    entries: tuple[Entry, ...]


class History:
    """Follows a monitor's incidents, and shares the stream's verdict out among them.

    The newest onset is suspect, unless outcomes have cleared it for a window of events. Harm that comes
    later is then no longer put down to it, so that a silence on its feature cannot hide that harm.
    """

    def __init__(self, window: int, *, live: bool) -> None:
        self._window, self._live = window, live
        self.open: dict[Key, Entry] = {}
        self.ended: tuple[Entry, ...] = ()
        self.lingering: Entry | None = None
        """A harmful incident that has ended, while late outcomes still show its harm and no other's."""
        self.dropped = 0
        """How many ended incidents are no longer kept."""
        self.harm = Harm.HARMLESS
        self.was_harmful = False
        self.version = 0
        """Grows whenever an incident opens or ends, or a verdict changes."""
        self.situations: list[Situation] = []
        """One for each version, in a replay."""
        self.known_until = -math.inf
        """What is dated up to here is a repeat, since those events are being learned again."""
        self._last_harmful: Entry | None = None
        self._read = 0
        self._seen: tuple[Incident, ...] = ()

    @property
    def entries(self) -> tuple[Entry, ...]:
        return (*self.ended, *self.open.values())

    def is_repeat(self, moment: float | None) -> bool:
        return moment is not None and moment <= self.known_until

    def restore(self, entries: Iterable[Entry], dropped: int) -> None:
        """Take over an earlier process's history."""
        entries = tuple(entries)
        self.open = {key_of(entry.incident): entry for entry in entries if entry.is_open}
        self.ended, self.dropped = tuple(entry for entry in entries if not entry.is_open), dropped

    def rejoin(self, incidents: Incidents, index: int, *, alert_is_on: bool) -> None:
        """Go on with a monitor that has warmed up. What it found and is already over never happened."""
        self._read, self._seen, self._last_harmful = incidents.ended_count, (), None
        onsets = max((entry.incident.onset for entry in self.entries), default=0)
        incidents.carry_on([entry.incident for entry in self.open.values() if alert_is_on], onsets)
        if not alert_is_on:
            for entry in list(self.open.values()):
                self._end(replace(entry.incident, ended_index=index, ended_time=time.time()))
                self.version += 1
        for key, entry in self.open.items():
            if entry.harm is Harm.HARMLESS:
                # This monitor counts its events afresh, and what was cleared stays so.
                self.open[key] = replace(entry, harmless_since=index - self._window)

    def update(self, incidents: Incidents, harm: Harm, index: int) -> None:
        """Follow what has happened up to the event `index`, in its order."""
        ended = list(islice(reversed(incidents.ended), incidents.ended_count - self._read))[::-1]
        self._read, current = incidents.ended_count, incidents.open
        if not ended and current == self._seen:
            return self._judge(harm, index)
        self._seen = current
        steps = [(each.index, 0, each) for each in (*ended, *current)]
        steps += [(each.ended_index or 0, 1, each) for each in ended]
        for at, is_end, incident in sorted(steps, key=lambda step: step[:2]):
            if self._end(incident) if is_end else self._put(incident):
                # Outcomes come between batches, so those that clear a drift now did so when it was found.
                is_cleared = not self.open or (bool(current) and harm is Harm.HARMLESS)
                presumed = Harm.HARMLESS if is_cleared else Harm.UNKNOWN
                is_stale = self.harm is (Harm.UNKNOWN if is_end else Harm.HARMLESS)
                # An ended incident's harm that is gone by now is not that of one which has just begun.
                is_stale |= not is_end and self.lingering is not None and harm is not Harm.HARMFUL
                self._judge(presumed if is_stale else self.harm, at, changed=True)
        return self._judge(harm, index)

    def _put(self, incident: Incident) -> bool:
        """Returns whether it is new."""
        key = key_of(incident)
        if incident.ended_index is not None:
            incident = replace(incident, ended_index=None, ended_time=None)
        if known := self.open.get(key):
            if known.incident is not incident and known.incident.time == incident.time:
                self.open[key] = replace(known, incident=incident)
            return False
        if self.is_repeat(incident.time):
            return False
        together = (
            entry.onset_time for entry in self.entries[::-1] if entry.incident.onset == incident.onset
        )
        self.open[key] = Entry(incident, next(together, incident.time or time.time()))
        return True

    def _end(self, incident: Incident) -> bool:
        if key_of(incident) not in self.open or self.is_repeat(incident.ended_time):
            return False
        entry = self.open.pop(key_of(incident))
        whole = replace(entry.incident, ended_index=incident.ended_index, ended_time=incident.ended_time)
        self.ended += (replace(entry, incident=whole, suspect=False),)
        if entry.was_harmful:
            self._last_harmful = replace(self.ended[-1], harm=Harm.HARMFUL)
        if self._live and len(self.ended) > KEPT_INCIDENTS:
            self.ended, self.dropped = self.ended[1:], self.dropped + 1
        return True

    def _judge(self, harm: Harm, index: int, *, changed: bool = False) -> None:
        changed, self.harm = changed or harm is not self.harm, harm
        self.was_harmful |= harm is Harm.HARMFUL
        # Harm that outlasts its incident does not pass to an older one, which would page for it again.
        ended = self._ended_with_harm(index)
        newest = max((entry.incident.onset for entry in (*self.open.values(), ended) if entry), default=None)
        for key, entry in self.open.items():
            since = entry.harmless_since
            cleared = since is not None and index - since >= self._window and not entry.was_harmful
            suspect = entry.incident.onset == newest and not cleared
            own = harm if suspect or harm is Harm.HARMLESS or entry.harm is Harm.HARMFUL else entry.harm
            if (own, suspect) != (entry.harm, entry.suspect):
                since = (index if since is None else since) if own is Harm.HARMLESS else None
                was_harmful, changed = entry.was_harmful or own is Harm.HARMFUL, True
                self.open[key] = Entry(entry.incident, entry.onset_time, own, was_harmful, suspect, since)
        others = any(entry.harm is Harm.HARMFUL for entry in self.open.values())
        if (lingering := None if others else ended) is not self.lingering:
            self.lingering, changed = lingering, True
        self.version += changed
        if changed and not self._live:
            latest = self.situations[-1].event if self.situations else 0
            entries = (*self.open.values(), *filter(None, [self.lingering]))
            self.situations.append(Situation(max(index, latest), harm, entries))

    def _ended_with_harm(self, index: int) -> Entry | None:
        ended = self._last_harmful
        if ended is None or self.harm is not Harm.HARMFUL or key_of(ended.incident) in self.open:
            return None
        return ended if index - (ended.incident.ended_index or 0) < LINGERING_WINDOWS * self._window else None
