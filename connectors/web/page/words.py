"""A snapshot in words, for the page and the terminal."""

import math
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from connectors.history import Entry
from connectors.snapshot import INVALID, Snapshot
from connectors.vitals import Vitals
from connectors.web.state import State, state_of
from monitor.alerts.wording import percent

NAMED_FEATURES = 4
_EPOCH = datetime.fromtimestamp(0, UTC)
_FARTHEST = 5e10
"""Seconds either side of the epoch that stay within the calendar."""
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
_OF_THE_LOOP = {
    State.FAILED: "The stream has stopped, and no event is being decided.",
    State.UNREACHABLE: "Kafka cannot be reached or written to, so no event is being decided.",
    State.STARTING: "Starting: waiting for partitions, or learning from the latest events.",
    State.WAITING: "No events yet.",
}


def verdict(snapshot: Snapshot, vitals: Vitals | None = None) -> str:
    """One sentence, which quotes no value and no error."""
    return sentence(state_of(snapshot, vitals), snapshot, vitals or Vitals())


def sentence(state: State, snapshot: Snapshot, vitals: Vitals, *, is_headline: bool = True) -> str:
    recent, when = snapshot.recent, "" if snapshot.live else " at the end"
    latest = f"of the {'latest' if snapshot.live else 'last'} {counted(sum(recent), 'event')}"
    lead = f"{_drift(snapshot)} " if snapshot.status.alert and is_headline else ""
    also_when = "" if lead else when
    match state:
        case State.STALLED:
            waited = duration(time.time() - vitals.heartbeat)
            return f"Nothing has been read for {waited}: Kafka may be unreachable, or the loop is stuck."
        case State.IDLE:
            waited = duration(time.time() - (vitals.last_event or snapshot.started))
            return f"The topic is idle: no event for {waited}."
        case State.INVALID if 2 * recent[INVALID] > sum(recent):
            return f"Most events are invalid{when}: {percent(recent[INVALID] / sum(recent))} {latest}."
        case State.INVALID:
            return "Most events are invalid, so little can be said about drift."
        case State.HARMFUL:
            return f"{lead}The model costs more than it did on the reference{also_when}."
        case State.REFUSING:
            return (
                f"{lead}Most events are refused{also_when}: {percent(1 - recent[0] / sum(recent))} {latest}."
            )
        case State.DRIFTING:
            return _drift(snapshot)
        case State.HARMLESS:
            return f"{_drift(snapshot)} Outcomes show no harm."
        case State.RECOVERED:
            place = _place(entry.incident.feature for entry in _by_size(snapshot))
            return f"No drift {'now' if snapshot.live else 'at the end'}, but there was earlier{place}."
        case State.STEADY:
            return f"No drift found in {counted(snapshot.decided, 'event')}."
    return _OF_THE_LOOP[state]


def _drift(snapshot: Snapshot) -> str:
    status, when = snapshot.status, "" if snapshot.live else " at the end"
    place = _place(entry.incident.feature for entry in _by_size(snapshot) if entry.is_open)
    if status.magnitude < 0.001:
        return f"The drift{place} is fading{when}: the latest events no longer show it."
    return (
        f"Drifting{when}{place}: at least {percent(status.magnitude)} of traffic differs from the reference."
    )


def _by_size(snapshot: Snapshot) -> list[Entry]:
    """Those that did harm first."""
    return sorted(
        snapshot.incidents, key=lambda entry: (entry.was_harmful, snapshot.weight(entry)), reverse=True
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """In the largest unit that counts two or more."""
    unit, length = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), _UNITS[-1])
    return counted(max(round(seconds / length), 0), unit)


def times(cost: float) -> str:
    return "\N{EN DASH}" if math.isnan(cost) else f"{cost:,.2f}\N{MULTIPLICATION SIGN}"


def moment(seconds: float) -> str:
    """In UTC. Events bring their own times, so any number may arrive."""
    if not abs(seconds) < _FARTHEST:
        return f"{seconds:g}"
    return f"{_EPOCH + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"


def listed(items: Iterable[str]) -> str:
    """The first few, without repeats, and how many more there are."""
    every = list(dict.fromkeys(items))
    names = every if len(every) <= NAMED_FEATURES else every[: NAMED_FEATURES - 1]
    names = names + [f"{len(every) - len(names)} more"] * (len(every) > len(names))
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _place(features: Iterable[str]) -> str:
    return f" in {names}" if (names := listed(features)) else ""
