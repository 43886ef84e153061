"""The one word for how a stream is doing, for the status page and for ranking streams."""

import math
import time
from enum import StrEnum

from connectors.pauses import SILENT_FACTOR
from connectors.snapshot import HIGH_RISK, INVALID, Snapshot
from connectors.vitals import Vitals
from monitor.performance import Harm

STALLED_AFTER = 10.0
"""Seconds without a turn of the loop. A call to a dead broker blocks for longer before it fails."""
IDLE_AFTER = 30.0
"""Seconds without an event, unless the stream usually pauses for a third as long or more."""


class State(StrEnum):
    """How a stream is doing, worst first."""

    FAILED = "failed"
    UNREACHABLE = "unreachable"
    STALLED = "stalled"
    INVALID = "invalid"
    HARMFUL = "harmful"
    REFUSING = "refusing"
    DRIFTING = "drifting"
    IDLE = "idle"
    STARTING = "starting"
    HARMLESS = "harmless"
    WAITING = "waiting"
    RECOVERED = "recovered"
    STEADY = "steady"

    @property
    def rank(self) -> int:
        """0 for the worst."""
        return list(State).index(self)


def state_of(snapshot: Snapshot, vitals: Vitals | None = None) -> State:
    return states_of(snapshot, vitals)[0]


def states_of(snapshot: Snapshot, vitals: Vitals | None = None) -> list[State]:
    """All that hold, worst first. Without `vitals`, only what the events show."""
    recent, drifting = snapshot.recent, snapshot.status.drift_active
    events, opened = sum(recent), snapshot.open_incidents
    usual = min(snapshot.usual_high_risk * (events - recent[INVALID]), recent[HIGH_RISK])
    harmless = bool(opened) and not any(entry.needs_a_person for entry in opened)
    holds = {
        State.INVALID: any(2 * counts[INVALID] > sum(counts) for counts in judged_counts(snapshot)),
        State.HARMFUL: snapshot.status.harm is Harm.HARMFUL,
        State.REFUSING: 2 * (events - recent[0] - recent[INVALID] - usual) > events,
        State.DRIFTING: drifting and not harmless,
        State.HARMLESS: drifting and harmless,
        State.WAITING: not snapshot.decided,
        State.RECOVERED: not drifting and bool(snapshot.incidents or snapshot.all_alerts),
    }
    if vitals:
        now, stopped = time.time(), vitals.failure is not None or vitals.trouble is not None
        pause = 0 if math.isnan(vitals.usual_pause) else vitals.usual_pause
        stalled = not stopped and now - vitals.heartbeat > STALLED_AFTER
        silent = now - (vitals.last_event or snapshot.started) > max(SILENT_FACTOR * pause, IDLE_AFTER)
        holds |= {
            State.FAILED: vitals.failure is not None,
            State.UNREACHABLE: vitals.trouble is not None,
            State.STALLED: stalled,
            State.IDLE: vitals.ready and silent and not stalled,
            State.STARTING: not vitals.ready and not stopped and not stalled,
        }
    return [state for state in State if holds.get(state)] or [State.STEADY]


def judged_counts(snapshot: Snapshot) -> tuple[tuple[int, ...], ...]:
    """A live stream is judged by its latest events, and a file also as a whole."""
    return (snapshot.recent,) if snapshot.live else (snapshot.recent, snapshot.with_inputs)
