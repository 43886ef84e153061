"""When the alert fires, changes and resolves: as a table of reviews, and on streams."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.scenarios import columns
from monitor import Monitor, Reference
from monitor.alerts.rule import AlertRule
from monitor.drift import Drift
from tests.support.streams import payments, states

CALM = Drift()
FAINT, CLEAR = Drift(0.1, strength=1.05), Drift(0.1, strength=2)
FADED, TOLERATED = Drift(0.02, strength=2), Drift(0.005, strength=2)
JOINT = Drift(0.1, strength=2, leading=("a", "b"))
UNTIMED = math.nan

REVIEWS = {
    "below the tolerance": (UNTIMED, {0: FADED, 500: FADED}, []),
    "no timestamps": (UNTIMED, {0: FAINT}, [(0, "firing")]),
    "a slow stream": (0.01, {0: FAINT}, [(0, "firing")]),
    "a fluke on a fast stream": (10, {0: FAINT, 4: FAINT, 9: CALM, 70: FAINT}, []),
    "growing on a fast stream": (1e5, {0: FAINT, 1: CLEAR, 2: FAINT, 20: FAINT}, [(1, "firing")]),
    "lasting on a fast stream": (math.inf, {0: FAINT, 32: FAINT, 64: FAINT}, [(64, "firing")]),
    "fading": (UNTIMED, {0: CLEAR, 50: FADED, 52: TOLERATED, 58: CALM}, [(0, "firing"), (58, "resolved")]),
    "a dip in a drift that shows only jointly": (
        UNTIMED,
        {0: JOINT, 9: CALM, 20: JOINT, 30: CALM, 46: CALM},
        [(0, "firing"), (46, "resolved")],
    ),
    "a joint drift that a feature then shows": (
        UNTIMED,
        {0: JOINT, 1: CLEAR, 30: CALM, 32: CALM},
        [(0, "firing"), (32, "resolved")],
    ),
    "coming and going": (
        UNTIMED,
        {0: CLEAR, 9: CALM, 11: CALM, 20: CLEAR, 30: CALM, 35: CALM, 36: CLEAR},
        [(0, "firing"), (11, "resolved"), (20, "firing")],
    ),
}


@pytest.mark.parametrize(("rate", "reviews", "expected"), REVIEWS.values(), ids=REVIEWS)
def test_the_rule(rate, reviews, expected):
    rule = AlertRule(tolerance=0.03)
    steps = [(block, rule.step(block, drift, rate)) for block, drift in reviews.items()]
    assert [step for step in steps if step[1]] == expected


def test_a_resumed_alert_makes_no_record_until_it_resolves(rng, reference):
    gate = Monitor(reference)
    gate.observe(payments(rng, 2048))
    gate.resume_alert(began_time=12.0)
    assert gate.status().drift_active
    decisions = gate.decide(payments(rng, 1000))
    assert states(decisions) == ["resolved"]
    assert decisions.alerts[0].began_time == 12.0
    assert decisions.alerts[0].index < 2048 + 320


@pytest.mark.parametrize("seed", range(2))
def test_a_slow_stream_that_comes_in_bursts_is_tested_as_often_as_any(seed):
    rng = np.random.default_rng(seed)
    reference, x = Reference.fit(columns(rng.normal(size=(4000, 35)))), rng.normal(size=(12_000, 35))
    x = x[(np.arange(12_000) < 6000) | (x[:, 0] * x[:, 1] > 0)]
    row = np.arange(len(x))
    with ThreadPoolExecutor(1) as executor:
        alerts = Monitor(reference, executor=executor).observe(columns(x), row // 2000 * 3600 + row / 1e5)
    assert 6000 < alerts[0].index < 8500


def test_a_fast_stream_in_one_batch_alerts_as_it_does_in_many(rng, reference):
    table, times = payments(rng, 30_000), np.arange(30_000) / 1e5
    table["amount"][20_000:] *= 2
    whole = Monitor(reference).decide(table, times)
    assert 20_000 < whole.alerts[0].index < 20_200
    gate, alerts = Monitor(reference), ()
    for rows in np.split(np.arange(30_000), 40):
        alerts += gate.decide({name: values[rows] for name, values in table.items()}, times[rows]).alerts
    assert alerts == whole.alerts
