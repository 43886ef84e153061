"""Incidents in words: what changed, since when, and whether it hurts."""

import math
import time
from dataclasses import dataclass
from itertools import groupby

from connectors.history import Entry
from connectors.snapshot import Snapshot
from connectors.web.page.words import duration, listed, moment
from monitor.arrays import Ints
from monitor.performance import Harm


@dataclass(frozen=True, slots=True)
class Line:
    """One incident, ready to print."""

    feature: str
    kind: str
    change: str
    magnitude: float
    harm: Harm
    """The worst verdict that it has had."""
    is_open: bool
    began: str
    opened: str
    ended: str
    events: tuple[int, float]
    """Where it began and ended; infinity while it is open."""


@dataclass(frozen=True, slots=True)
class Places:
    """Says where in its stream something happened."""

    live: bool
    rows: Ints | None = None
    """Each event's row in the table that it was split from."""

    def of(self, index: int, seconds: float | None) -> str:
        """A live stream's indices start again with each process, so it gets only the time."""
        when = [] if seconds is None else [f"{moment(seconds)} UTC"]
        if self.live and seconds is not None:
            return f"{when[0]}, {duration(time.time() - seconds)} ago"
        row = [] if self.rows is None else [f"row {self.rows.item(index):,}"]
        return ", ".join((f"event {index:,}", *row, *when))


def onsets(snapshot: Snapshot, places: Places) -> list[list[Line]]:
    """Those that began together, newest first, and within each the largest first."""
    ordered = sorted(snapshot.incidents, key=lambda entry: (entry.incident.onset, snapshot.weight(entry)))[
        ::-1
    ]
    groups = groupby(ordered, key=lambda entry: entry.incident.onset)
    return [[_line(entry, places) for entry in group] for _, group in groups]


def foremost(snapshot: Snapshot, places: Places) -> list[Line]:
    """One for each feature, in the order to be read: on a live stream those open, harmful or new first."""

    def urgency(entry: Entry) -> tuple[object, ...]:
        own = entry.incident
        if snapshot.live:
            return entry.harm is Harm.HARMFUL and entry.is_open, own.onset, snapshot.weight(entry)
        length = (snapshot.status.events if own.ended_index is None else own.ended_index) - own.began_index
        return entry.was_harmful, own.feature not in snapshot.outputs, own.magnitude * length

    entries = (snapshot.live and snapshot.open_incidents) or snapshot.incidents
    firsts: dict[str, Entry] = {}
    for entry in sorted(entries, key=urgency, reverse=True):
        firsts.setdefault(entry.incident.feature, entry)
    return [_line(entry, places) for entry in firsts.values()]


def does_it_hurt(snapshot: Snapshot) -> tuple[str, str]:
    """The answer, and its ground."""
    status, when = snapshot.status, "" if snapshot.live else ", at the end"
    if status.harm is Harm.HARMFUL:
        return f"Yes{when}.", "Outcomes, or else the estimate, put the cost surely above its usual range."
    if not snapshot.live and snapshot.was_harmful:
        harmful = listed(entry.incident.feature for entry in snapshot.incidents if entry.was_harmful)
        return (
            "Yes, for a time.",
            f"The cost rose surely above its usual range{f', with {harmful}' * bool(harmful)}.",
        )
    if snapshot.live and not status.drift_active:
        return "Not now.", "The drift is over."
    if status.harm is Harm.HARMLESS and (
        snapshot.live or all(e.harm is Harm.HARMLESS for e in snapshot.incidents)
    ):
        return "No.", "Outcomes since the drift began put the cost within its usual range."
    if snapshot.outcomes and snapshot.outcomes.counted:
        return (
            "Not known.",
            "The outcomes since the drift began do not settle it. Label some of the review sample.",
        )
    if status.model:
        return "Not known.", "The estimate shows no sure rise, but only outcomes can clear a drift."
    return "Not known.", "Fit with --prediction and --label, and supply outcomes, to find out."


def _line(entry: Entry, places: Places) -> Line:
    own = entry.incident
    return Line(
        own.feature,
        own.kind.replace("_", " "),
        own.change,
        own.magnitude,
        Harm.HARMFUL if entry.was_harmful and not (places.live and entry.is_open) else entry.harm,
        entry.is_open,
        places.of(own.began_index, own.began_time),
        places.of(own.index, own.time),
        "" if own.ended_index is None else places.of(own.ended_index, own.ended_time),
        (own.began_index, math.inf if own.ended_index is None else own.ended_index),
    )
