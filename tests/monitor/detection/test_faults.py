"""Broken pipelines in seasonal features, whose wander would excuse any shift of that size."""

import numpy as np
import pytest

from benchmarks.detection.dependent import autoregressive
from benchmarks.scenarios import columns
from monitor import Monitor, Reference
from tests.support.streams import rows_of, states

ROWS, ONSET, END, LIVE = 12_000, 1010, 1810, 3000


def weather(rng, start, rows):
    hour = np.arange(start, start + rows)
    cycles = 14 * np.sin(2 * np.pi * hour / 8760) + 4 * np.sin(2 * np.pi * hour / 24)
    return {
        "temp": (281 + cycles + 3 * autoregressive(rng, rows, 0.98)[:, 0]).round(2),
        "x": rng.normal(size=rows),
    }


@pytest.fixture(scope="module")
def past():
    table = weather(np.random.default_rng(1), 0, ROWS)
    table["temp"][5000:5010] = np.nan
    return table


@pytest.fixture(scope="module")
def seasonal(past):
    return Reference.fit(past)


def in_some(share, broken):
    return lambda temp, rng: np.where(rng.random(len(temp)) < share, broken(temp, rng), temp)


FAULTS = {
    "null": (lambda temp, rng: np.nan, "missing", "missing in", 64),
    "some null": (in_some(0.3, lambda temp, rng: np.nan), "missing", "missing in", 320),
    "frozen": (lambda temp, rng: temp[0], "stuck", "stuck at 2", 64),
    "dead sensor": (lambda temp, rng: -200, "stuck", "stuck at -200", 64),
    "default": (in_some(0.4, lambda temp, rng: 275), "stuck", "stuck at 275 in", 256),
    "Celsius": (lambda temp, rng: temp - 273.15, "out_of_range", "range", 64),
    "some Celsius": (in_some(0.4, lambda temp, rng: temp - 273.15), "out_of_range", "range", 64),
    "offset": (lambda temp, rng: temp + 25 * np.sign(281 - temp[0]), "jump", "jumped from", 64),
}


@pytest.mark.parametrize(("broken", "kind", "words", "within"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_kind_and_soon_dropped(rng, seasonal, broken, kind, words, within):
    live = weather(rng, ROWS, LIVE)
    live["temp"][ONSET:END] = broken(live["temp"][ONSET:END], rng)
    alerts = Monitor(seasonal).observe(live)
    assert ONSET < alerts[0].index < ONSET + within
    assert alerts[0].features[0] == "temp"
    assert any(each.kind == kind and words in each.change for alert in alerts for each in alert.incidents)
    assert [alert.state for alert in alerts if alert.state != "changed"] == ["firing", "resolved"]
    assert END < alerts[-1].index <= END + 200


def test_a_jump_keeps_its_two_levels_as_it_ages(rng, seasonal):
    live, gate = weather(rng, ROWS, 1920), Monitor(seasonal)
    live["temp"][1024:] += 25 * np.sign(281 - live["temp"][1024])
    gate.observe(rows_of(live, 0, 1024))
    told = set()
    for start in range(1024, 1920, 32):
        gate.observe(rows_of(live, start, start + 32))
        told |= {each.change for each in gate.status().features if "jumped" in each.change}
    before, after = (np.median(live["temp"][start : start + 32]) for start in (992, 1024))
    assert told == {f"jumped from {before:.4g} to {after:.4g}"}


@pytest.mark.filterwarnings("error")
def test_a_jump_to_the_largest_float_is_put_in_words(rng, seasonal):
    live = weather(rng, ROWS, 1500)
    live["temp"][1024:] = rng.uniform(0.9, 1, 476) * np.finfo(float).max
    alerts = Monitor(seasonal).observe(live)
    assert alerts[0].features[0] == "temp"
    assert not [each for alert in alerts for each in alert.incidents if "inf" in each.change]


def test_a_fault_in_some_events_is_refused_there_and_the_season_is_not(rng, seasonal):
    live, hit = weather(rng, ROWS, 1500), rng.random(1500) < 0.4
    live["temp"][hit] = 260
    probability = Monitor(seasonal).decide(live).accept_probability
    assert probability[500:][hit[500:]].mean() < 0.1
    assert probability[500:][~hit[500:]].mean() > 0.99


def test_the_seasons_alone_are_quiet(rng, seasonal):
    assert not Monitor(seasonal).observe(weather(rng, ROWS, 20_000))


@pytest.mark.parametrize(("rows", "value"), [(slice(9000, 9010), 0), (slice(-1, None), 3_372_000)])
def test_wild_values_in_a_reference_hide_nothing_and_are_pointed_out(rng, past, rows, value):
    table = {name: values.copy() for name, values in past.items()}
    table["temp"][rows] = value
    reference, live = Reference.fit(table), weather(rng, ROWS, 500)
    assert any(note.startswith("temp has") and "wild" in note for note in reference.insight.notes)
    live["temp"] = live["temp"] * 100 if value else live["temp"] - 273.15
    decisions = Monitor(reference).decide(live)
    assert decisions.alerts[0].index < 64
    assert not decisions.accepted.any()


def test_a_heavy_tail_is_seldom_taken_for_wild(rng):
    reference = Reference.fit(columns(rng.lognormal(0, 1.5, (5000, 20))))
    assert len(reference.calibration().glitches) <= 1


def turning_smooth(rng, rows, onset):
    x = rng.normal(size=(rows, 5))
    x[onset:, 0] = autoregressive(rng, rows - onset, 0.99)[:, 0]
    return x


@pytest.mark.parametrize("seed", range(3))
def test_a_restarted_monitor_agrees_even_if_all_its_history_is_drifted(seed):
    rng = np.random.default_rng(seed)
    reference, x = Reference.fit(columns(rng.normal(size=(10_000, 5)))), turning_smooth(rng, 20_000, 3000)
    x[3000:, 0] += 2
    running, restarted, live = Monitor(reference), Monitor(reference), columns(x)
    assert "resolved" not in [alert.state for alert in running.observe(rows_of(live, 0, 16_000))]
    restarted.observe(rows_of(live, 16_000 - 9216, 16_000))
    restarted.resume_alert()
    old, new = (gate.decide(rows_of(live, 16_000, 20_000)) for gate in (running, restarted))
    assert "resolved" not in states(old) + states(new)
    # Each solves its policy on a different window of a feature that swings, so they differ a little.
    assert max(old.accept_probability.mean(), new.accept_probability.mean()) < 0.55
    assert new.accept_probability.mean() == pytest.approx(old.accept_probability.mean(), abs=0.2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("smooth_from", [0, 10_000])
def test_a_smooth_feature_does_not_blind_its_neighbours(seed, smooth_from):
    x = turning_smooth(np.random.default_rng(seed), 24_000, smooth_from)
    x[13_000:, 1] += 2
    alerts = Monitor(Reference.fit(columns(x[:10_000]))).observe(columns(x[10_000:]))
    assert 3000 < alerts[0].index < 3064
    assert alerts[0].features[0] == "x1"
    assert "resolved" not in [alert.state for alert in alerts]


def test_one_shared_timestamp_trains_as_no_timestamps_do(rng):
    reference, live = (
        Reference.fit(columns(rng.normal(size=(5000, 4)))),
        columns(rng.normal(0.7, size=(6000, 4))),
    )
    untimed, shared = (Monitor(reference).decide(live, times) for times in (None, np.full(6000, 1.7e9)))
    assert shared.accept_probability[3000:].mean() == pytest.approx(
        untimed.accept_probability[3000:].mean(), abs=0.03
    )
    assert np.corrcoef(shared.density_ratio[3000:], untimed.density_ratio[3000:])[0, 1] > 0.9
