import numpy as np
import pytest

from connectors.replay.paging import PagingLog
from monitor.drift import Alert, AlertState
from monitor.results import REASONS, Decisions, Reason

DAY = 24 * 60


def estimate(drifts=(), refused=(), invalid=(), batch=5000, times=None):
    """A day of one event a second. Stretches are in minutes."""
    times = 1.8e9 + np.arange(DAY * 60.0) if times is None else times
    codes = np.zeros(len(times), int)
    for reason, stretches in ((Reason.OVER_REPRESENTED, refused), (Reason.INVALID_EVENT, invalid)):
        for start, end in stretches:
            codes[start * 60 : end * 60 : 2] = REASONS.index(reason)
    alerts = [
        Alert(minute * 60, state, 0.2, (), 0)
        for stretch in drifts
        for minute, state in zip(stretch, (AlertState.FIRING, AlertState.RESOLVED), strict=True)
    ]
    log = PagingLog()
    for first in range(0, len(times), batch):
        part = codes[first : first + batch]
        inside = tuple(alert for alert in alerts if first <= alert.index < first + len(part))
        log.add(times[first : first + batch], Decisions(first, part == 0, *[part] * 5, (), part, inside))
    return log.estimate()


@pytest.mark.parametrize("batch", [77, 10**6])
@pytest.mark.parametrize(
    ("checkpoint", "pages"),
    [
        ({}, 0),
        ({"drifts": [(100, 109), (110, 119)]}, 0),
        ({"drifts": [(100, 111)]}, 1),
        ({"drifts": [(100, 111), (125, 126), (140, 160)]}, 1),
        ({"drifts": [(100, 111), (127, 140)]}, 2),
        ({"drifts": [(DAY - 20, DAY + 1)]}, 1),
        ({"refused": [(100, 103)]}, 0),
        ({"refused": [(100, 130)]}, 1),
        ({"drifts": [(100, 130)], "refused": [(100, 130)]}, 1),
        ({"drifts": [(100, 130)], "invalid": [(100, 130)]}, 2),
    ],
)
def test_pages_follow_the_rules(checkpoint, pages, batch):
    paging = estimate(**checkpoint, batch=batch)
    assert paging.pages == pages
    assert paging.pages_per_week == pytest.approx(7 * pages, rel=0.01)


def test_the_peak_is_over_any_sixty_minutes():
    assert estimate(refused=[(100, 140), (900, 910)]).peak_abstentions_per_hour == 40 * 30


def test_wild_and_unreadable_times_do_not_stretch_the_stream():
    times = 1.8e9 + np.arange(DAY * 60.0)
    times[[5, 700, 9000]] = 0, np.nan, 4e12
    assert estimate(times=times).days == pytest.approx(1, rel=0.01)


def test_there_is_no_estimate_without_times():
    assert estimate(times=np.full(100, np.nan)) is None
