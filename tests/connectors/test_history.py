"""Which incident a verdict on harm is put down to, and how long a pause is usual."""

from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from connectors.history import History
from connectors.pauses import WEEK, Pauses
from monitor.drift import ChangeKind, Incident
from monitor.performance import Harm

WINDOW, DAY = 1000, 86400


def followed(*steps):
    """Each step is an event, the stream's verdict and the features with an open incident."""
    history, log = History(WINDOW, live=True), SimpleNamespace(open=(), ended=deque(), ended_count=0)
    for index, harm, features in steps:
        log.ended += [replace(own, ended_index=index) for own in log.open if own.feature not in features]
        known, log.ended_count = {own.feature: own for own in log.open}, len(log.ended)
        log.open = tuple(
            known.get(name) or Incident(name, ChangeKind.SHIFT, 0.2, "", index, index, index)
            for name in features
        )
        history.update(log, Harm(harm), index)
    return history


def verdicts(*steps):
    history = followed(*steps)
    entries = (*history.open.values(), *filter(None, [history.lingering]))
    return {entry.incident.feature: entry.harm for entry in entries}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([(0, "unknown", "a"), (500, "harmful", "a")], {"a": "harmful"}),
        (
            [(0, "unknown", "a"), (500, "unknown", "ab"), (600, "harmful", "ab")],
            {"a": "unknown", "b": "harmful"},
        ),
        ([(0, "harmless", "a"), (5000, "unknown", "ab")], {"a": "harmless", "b": "unknown"}),
        ([(0, "harmless", "a"), (500, "harmful", "a")], {"a": "harmful"}),
        ([(0, "harmless", "a"), (5000, "harmful", "a")], {"a": "harmless"}),
        ([(0, "harmful", "a"), (500, "harmless", "a"), (5000, "harmful", "a")], {"a": "harmful"}),
        ([(0, "harmful", "a"), (500, "harmful", "ab"), (900, "harmful", "b")], {"b": "harmful"}),
        ([(0, "harmful", "a"), (500, "harmful", "")], {"a": "harmful"}),
        (
            [(0, "unknown", "a"), (500, "harmful", "ab"), (900, "harmful", "a")],
            {"a": "unknown", "b": "harmful"},
        ),
        ([(0, "harmful", "a"), (500, "harmful", ""), (9000, "harmful", "")], {}),
        ([(0, "harmful", "a"), (500, "harmful", ""), (600, "harmless", "")], {}),
        ([(0, "harmful", "a"), (500, "harmless", ""), (900, "harmful", "")], {"a": "harmful"}),
    ],
)
def test_harm_is_put_down_to_the_newest_incident_that_is_not_cleared(steps, expected):
    assert verdicts(*steps) == expected


@pytest.mark.parametrize("harm", ["unknown", "harmless", "harmful"])
def test_an_incident_does_not_inherit_harm_that_ended_before_it_was_found(harm):
    history = followed((0, "harmful", "a"), (500, "harmful", ""), (900, harm, "b"))
    assert [entry.was_harmful for entry in history.open.values()] == [harm == "harmful"]
    assert history.ended[0].was_harmful


def test_a_pause_is_usual_once_it_has_come_twice_and_for_two_weeks_more(payments_reference):
    pauses, hours = Pauses(payments_reference), np.arange(0, 8 * 3600, 10.0)
    pauses.add(hours[:10])
    assert np.isnan(pauses.usual)
    seen = []
    for day in range(3):
        pauses.add(day * DAY + hours)
        seen.append(pauses.usual)
    assert seen == [10, 10, 16 * 3600 + 10]
    for times in np.array_split(np.arange(2 * DAY + 8 * 3600, 3.1 * WEEK, 10.0), 20):
        pauses.add(times)
    assert pauses.usual == 10


def test_a_pause_that_is_read_again_after_a_restart_counts_once(payments_reference):
    times, before, after = (
        np.r_[0:500:5.0, 4000:4500:5.0],
        Pauses(payments_reference),
        Pauses(payments_reference),
    )
    before.add(times)
    after.restore(before.longest, before.counted_until)
    after.add(times)
    assert after.usual == before.usual == 5
