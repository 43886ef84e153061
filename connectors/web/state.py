"""The one word for how a stream is doing, for the status page and for ranking streams."""

import time
from enum import StrEnum

from connectors.pipeline import Snapshot
from connectors.vitals import Vitals
from monitor.performance import Harm

STALLED_AFTER = 10.0
"""Seconds without a turn of the loop. A call to a dead broker blocks for longer before it fails."""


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
    WAITING = "waiting"
    HARMLESS = "harmless"
    RECOVERED = "recovered"
    STEADY = "steady"

    @property
    def rank(self) -> int:
        """0 for the worst."""
        return list(State).index(self)


def state_of(snapshot: Snapshot, vitals: Vitals | None = None) -> State:
    """Without `vitals`, only what the events show."""
    holds = {
        State.HARMFUL: snapshot.status.harm is Harm.HARMFUL,
        State.DRIFTING: snapshot.status.drift_active,
        State.WAITING: not snapshot.decided,
        State.RECOVERED: bool(snapshot.alerts_fired),
    }
    if vitals:
        holds |= {
            State.FAILED: vitals.failure is not None,
            State.UNREACHABLE: vitals.trouble is not None,
            State.STALLED: time.time() - vitals.heartbeat > STALLED_AFTER,
        }
    return next((state for state in State if holds.get(state)), State.STEADY)
