"""A snapshot in words, for the page and the terminal."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from connectors.pipeline import Snapshot
from connectors.vitals import Vitals
from monitor.alerts.wording import percent

NAMED_FEATURES = 4
_EPOCH = datetime.fromtimestamp(0, UTC)
_FARTHEST = 5e10
"""Seconds either side of the epoch that stay within the calendar."""


def verdict(snapshot: Snapshot, vitals: Vitals | None = None) -> str:
    outcomes, inputs = snapshot.outcomes, _drift_verdict(snapshot)
    if outcomes and outcomes.alert_active:
        return (
            f"Accepted events cost {times(outcomes.accepted_cost)} what they did on the reference. {inputs}"
        )
    return inputs


def _drift_verdict(snapshot: Snapshot) -> str:
    status = snapshot.status
    if status.alert:
        place = ("" if snapshot.live else " at the end") + _place(status.alert.features)
        return f"Drifting{place}: at least {percent(status.magnitude)} of traffic differs from the reference."
    if not snapshot.decided:
        return "No events yet."
    if snapshot.peaks or snapshot.alerts_fired:
        place = _place([feature.name for feature in snapshot.peaks])
        return f"No drift {'now' if snapshot.live else 'at the end'}, but there was earlier{place}."
    if snapshot.decisions[-1] > snapshot.decided / 2:
        return "Most events are invalid, so little can be said about drift."
    return f"No drift found in {snapshot.decided:,} event{'s' * (snapshot.decided != 1)}."


def times(cost: float) -> str:
    return "\N{EN DASH}" if math.isnan(cost) else f"{cost:,.2f}\N{MULTIPLICATION SIGN}"


def moment(seconds: float) -> str:
    """In UTC. Events bring their own times, so any number may arrive."""
    if not abs(seconds) < _FARTHEST:
        return f"{seconds:g}"
    return f"{_EPOCH + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"


def _place(features: Sequence[str]) -> str:
    names = list(features if len(features) <= NAMED_FEATURES else features[: NAMED_FEATURES - 1])
    if len(features) > len(names):
        names.append(f"{len(features) - len(names)} more")
    if len(names) > 1:
        names = [", ".join(names[:-1]), names[-1]]
    return f" in {' and '.join(names)}" if names else ""
