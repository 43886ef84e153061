"""Incidents in words: what changed, since when, and whether it hurts."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from connectors.history import Entry
from connectors.snapshot import Snapshot
from connectors.web.page.words import duration, moment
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
    ordered = sorted(snapshot.incidents, key=lambda entry: (-entry.incident.onset, -entry.incident.magnitude))
    groups = groupby(ordered, key=lambda entry: entry.incident.onset)
    return [[_line(entry, places) for entry in group] for _, group in groups]


def foremost(snapshot: Snapshot, places: Places) -> list[Line]:
    """What a reader should see first: on a live stream what is open, and of that what hurts or is new."""

    def urgency(entry: Entry) -> tuple[object, ...]:
        own = entry.incident
        if snapshot.live:
            return entry.harm is Harm.HARMFUL and entry.is_open, own.onset, own.magnitude
        length = (snapshot.status.events if own.ended_index is None else own.ended_index) - own.began_index
        return entry.was_harmful, own.magnitude * length

    entries = (snapshot.live and snapshot.open_incidents) or snapshot.incidents
    return [_line(entry, places) for entry in sorted(entries, key=urgency, reverse=True)]


def harm_sentences(snapshot: Snapshot) -> Iterator[str]:
    """The first is the answer."""
    model, outcomes = snapshot.status.model, snapshot.outcomes
    when = "" if snapshot.live else " at the end"
    if snapshot.status.harm is Harm.HARMFUL:
        yield f"Yes{when}."
        yield "Outcomes, or else the estimate, put the cost surely above its usual range."
    elif snapshot.status.harm is Harm.UNKNOWN:
        yield f"Not known{when}."
        if outcomes or (model and model.realised.events):
            yield "The outcomes since the drift began do not settle it. Label some of the review sample."
        elif model:
            yield "The estimate shows no sure rise, but only outcomes can clear a drift."
        else:
            yield "Fit with --prediction and --label, and supply outcomes, to find out."
    elif snapshot.status.drift_active:
        yield f"No{when}."
        yield "Outcomes since the drift began put cost within its usual range."
    elif not snapshot.live and any(entry.harm is Harm.UNKNOWN for entry in snapshot.incidents):
        yield "Not known."
        yield "Too few outcomes came during the drift to tell."
    else:
        yield f"No sign of it{when}."
    if not snapshot.live and (harmful := sum(entry.was_harmful for entry in snapshot.incidents)):
        yield f"Judged harmful: {harmful:,} of the file's {len(snapshot.incidents):,} incidents."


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
    )
