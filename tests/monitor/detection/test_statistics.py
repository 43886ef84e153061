"""Quick, seeded versions of the benchmarks: rates and bounds against the generators' known truth."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.detection import dependent
from benchmarks.detection.calm import thin_week
from benchmarks.oracle import oracle_policy, worst_case_cost
from benchmarks.scenarios import DAY, DRIFTS, base, columns, day_and_night, drifting_stream, live_generator
from benchmarks.watch import base_reference, watch
from monitor import Monitor, Reference
from tests.support.streams import states


@pytest.mark.parametrize(
    ("rows", "shape"),
    [
        (10_000, {}),
        (1000, {}),
        (1000, {"features": 200}),
        (10_000, {"memory": 0.5}),
        (10_000, {"memory": 0.95}),
        (2000, {"memory": 0.95}),
    ],
)
def test_an_undrifted_stream_is_quiet(rows, shape):
    seen = watch(base_reference(0, rows=rows, **shape), columns(base(live_generator(0), 16_000, **shape)))
    assert not seen.alerts
    assert seen.abstention() < 0.001


@pytest.mark.parametrize(("rows", "memory"), [(300, 0.5), (1000, 0.25), (1000, 0.5), (1000, 0.8)])
def test_a_short_reference_shows_a_mild_correlation(rows, memory):
    reference = base_reference(1, rows=rows, memory=memory)
    assert reference.insight.effective_rows < rows * (1 - memory) / (1 + memory) * 1.3
    x = columns(base(live_generator(1), 100_000, memory=memory))
    assert Monitor(reference).decide(x).accept_probability.mean() > 0.9999


def test_dependent_streams_are_quiet():
    # At 5 alerts a million, more than 7 in these 600,000 events has a chance of 1%; at 30, one of 99.7%.
    runs = [dependent.run(name, seed, 50_000) for name in dependent.DEPENDENT for seed in range(3)]
    assert sum(len(run.firings) for run in runs) <= 7
    assert np.mean([run.alert_share for run in runs]) <= 0.02


def test_a_column_that_is_constant_but_for_a_row_or_two_is_quiet():
    for seed in range(4):
        rng = np.random.default_rng([seed, 7])
        x, other = rng.exponential(1, 4300) * (rng.random(4300) < 0.005), rng.normal(size=4300)
        seen = watch(Reference.fit({"x": x[:300], "o": other[:300]}), {"x": x[300:], "o": other[300:]})
        assert not seen.alerts


@pytest.mark.parametrize("rows", [300, 1000])
def test_a_short_reference_of_categories_in_bursts_is_quiet(rows):
    for seed in range(4):
        rng = np.random.default_rng([seed, 7])
        shops = np.repeat(np.char.add("m", rng.zipf(1.3, 5000).astype(str)), rng.geometric(1 / 4, 5000))
        assert not watch(Reference.fit({"shop": shops[:rows]}), {"shop": shops[rows:6000]}).alerts


def sparse(rng, rows):
    """Mostly zeros, so that many rows are exactly alike."""
    spend = rng.lognormal(0, 1, rows) * (rng.random(rows) < 0.1)
    rare = {f"z{at}": rng.exponential(1, rows) * (rng.random(rows) < 0.03) for at in range(4)}
    return {
        "spend": spend,
        "refund": spend * rng.random(rows),
        "price": rng.choice([9.9, 19.9, 49.5], rows),
    } | rare


def unrelated(rng, rows):
    """Heavy tails, ties and no correlation, so that no principal component means anything."""
    heavy = {"pareto": rng.pareto(1.2, rows), "cauchy": rng.standard_cauchy(rows), "flat": rng.random(rows)}
    return heavy | {"count": rng.zipf(1.5, rows), "fee": rng.exponential(1, rows) * (rng.random(rows) < 0.02)}


@pytest.mark.parametrize("draw", [sparse, unrelated])
@pytest.mark.parametrize("rows", [1000, 10_000])
def test_tied_and_heavy_tailed_streams_are_quiet(draw, rows):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        seen = watch(Reference.fit(draw(rng, rows)), draw(rng, 6000))
        assert not seen.alerts
        assert seen.abstention() < 0.003


@pytest.mark.parametrize("width", [2, 10, 40])
def test_short_and_low_rank_vectors_are_quiet_and_still_watched(rng, width):
    def probabilities(rows, favour=1):
        return {
            "classes": rng.dirichlet([0.5 * favour] + [0.5] * (min(width, 10) - 1), rows).repeat(
                -(-width // 10), 1
            )
        }

    gate = Monitor(Reference.fit(probabilities(4000)))
    calm = gate.decide(probabilities(4000))
    assert not calm.alerts
    assert calm.accepted.all()
    assert gate.decide(probabilities(500, favour=4)).alerts


def test_a_reference_of_few_rows_copied_many_times_is_quiet():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        reference = Reference.fit(columns(rng.choice(base(rng, 300, features=5), 3000)))
        assert not watch(reference, columns(base(rng, 8000, features=5))).alerts


@pytest.mark.parametrize("classes", [10, 30, 150])
def test_confident_class_probabilities_are_quiet(rng, classes):
    reference, live = ({"classes": rng.dirichlet(np.full(classes, 0.05), 4000)} for _ in range(2))
    assert Monitor(Reference.fit(reference)).decide(live).accepted.all()


def test_day_and_night_is_quiet_and_a_steady_feature_is_still_watched(rng):
    reference = Reference.fit(thin_week(rng), time="time")
    assert set(reference.insight.restless) == {"x0", "x1", "x2", "x3", "x4"}
    seconds = 0.22 * DAY + np.arange(17_000) / 10
    x = day_and_night(rng, seconds)
    x[16_000:, 7] += 1
    seen = watch(reference, columns(x) | {"time": seconds})
    assert 16_000 < seen.alerts[0].index <= 16_200
    assert seen.alerts[0].features == ("x7",)


@pytest.mark.parametrize(
    ("name", "limit"), [("mean", 160), ("spread", 128), ("flip", 64), ("all-1", 64), ("xor", 940)]
)
def test_drifts_are_caught_in_time_and_named(name, limit):
    delays = []
    for seed in range(3):
        x, onset = drifting_stream(name, seed, 2048)
        seen = watch(base_reference(seed), columns(x), until_alert_after=onset)
        delays.append(seen.delay(onset))
        assert seen.alerts[0].index >= onset
        if DRIFTS[name].feature:
            assert seen.alerts[0].features[0] == DRIFTS[name].feature
        if name == "xor":
            assert set(seen.alerts[0].features) == {"x0", "x19"}
    assert np.median(delays) <= limit


@pytest.mark.parametrize("name", ["mean-1", "flip", "all-1"])
def test_cost_is_near_the_oracles_and_the_drift_is_one_alert(name):
    x, onset = drifting_stream(name, 1, 8192, calm_after=3000)
    seen, settled = watch(base_reference(1), columns(x)), slice(onset + 4096, onset + 8192)
    ratio = DRIFTS[name].ratio(x[settled])
    best = worst_case_cost(oracle_policy(DRIFTS[name], x[settled]), ratio)
    assert worst_case_cost(seen.accept_probability[settled], ratio) < 1.3 * best
    assert seen.accept_probability[settled].mean() > 0.05
    ((_, resolved),) = seen.spells
    assert resolved - (onset + 8192) <= 200
    assert seen.abstention(onset + 8192 + 2000) < 0.005


@pytest.mark.parametrize("shift", [0.25, 0.5, 2])
def test_the_magnitude_is_a_tight_lower_bound_on_total_variation(shift):
    truth, magnitudes = 2 * stats.norm.cdf(shift / 2) - 1, []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        gate = Monitor(Reference.fit({"x": rng.normal(size=10_000)}), classifier="logistic")
        gate.observe({"x": rng.normal(shift, size=5000)})
        magnitudes.append(gate.status().magnitude)
    assert np.mean(np.array(magnitudes) <= truth) >= 7 / 8
    assert np.median(magnitudes) > truth - 0.04


@pytest.mark.parametrize("classifier", ["trees", "logistic"])
def test_c2st_p_values_are_not_too_small_without_drift(classifier):
    p_values, accuracies = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        gate = Monitor(Reference.fit(columns(base(rng, 4000, features=4))), classifier=classifier, window=256)
        gate.observe(columns(base(rng, 256, features=4)))
        for _ in range(8):
            gate.observe(columns(base(rng, 256, features=4)))
            status = gate.status()
            p_values.append(status.c2st_p_value)
            accuracies.append(status.c2st_accuracy)
    assert (
        stats.binomtest(int(np.sum(np.array(p_values) < 0.1)), 80, 0.1, alternative="greater").pvalue > 0.01
    )
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.01)
    assert np.std(accuracies) > 0.005


def test_c2st_accuracy_approaches_the_bayes_classifiers(rng):
    gate = Monitor(Reference.fit({"x": rng.normal(size=10_000), "y": rng.normal(size=10_000)}))
    gate.observe({"x": rng.normal(1, size=8000), "y": rng.normal(size=8000)})
    assert gate.status().c2st_accuracy == pytest.approx(stats.norm.cdf(0.5), abs=0.025)
    assert gate.status().c2st_p_value < 1e-12


def test_the_effective_size_follows_the_autocorrelation():
    assert base_reference(0).insight.effective_rows == 10_000
    assert base_reference(0, rows=10_000, memory=0.95).insight.effective_rows == pytest.approx(
        10_000 / 39, rel=0.35
    )


def test_the_typical_feature_is_one_of_the_models_inputs(rng):
    inputs = columns(rng.normal(size=(6000, 3)))
    inputs["x0"][4000:5000] += 10
    chance = stats.logistic.cdf(inputs["x0"])
    model = {"answer": chance > 0.5, "chance": chance, "truth": rng.random(6000) < chance}
    insight = Reference.fit(inputs | model, prediction="answer", score="chance", label="truth").insight
    assert insight.effective_rows == pytest.approx(Reference.fit(inputs).insight.effective_rows, rel=0.1)
    assert insight.smallest_shift == pytest.approx(Reference.fit(inputs).insight.smallest_shift, rel=0.1)


def test_correlation_that_the_reference_hid_is_reported_and_is_not_drift(rng):
    gate = Monitor(Reference.fit(columns(rng.permutation(base(rng, 20_000, features=5, memory=0.95)))))
    decisions = gate.decide(columns(base(rng, 12_000, features=5, memory=0.95)))
    assert not decisions.alerts
    assert len(gate.status().correlated_features) == 5


def test_a_seasonal_stream_is_not_refused_in_silence(rng):
    def demand(hours, growth):
        season = 1.2 + np.sin(2 * np.pi * hours / 8760)
        return {"rides": growth * season * rng.gamma(2, 50, len(hours)), "noise": rng.normal(size=len(hours))}

    reference, refusing = Reference.fit(demand(np.arange(8760), 1)), 0
    for growth in (1.5, 2, 3, 4):
        seen = watch(reference, demand(np.arange(8760), growth))
        silent = seen.accept_probability.copy()
        for first, last in seen.spells:
            silent[first:last] = 1
        refusing += seen.abstention() > 0.02
        assert 1 - silent.mean() < 0.01
    assert refusing


def test_a_sensor_stuck_at_a_typical_value_is_named(rng):
    x = base(rng, 12_000, features=3, memory=0.99)
    x[11_000:, 1] = 0.1
    decisions = Monitor(Reference.fit(columns(x[:10_000]))).decide(columns(x[10_000:]))
    assert states(decisions)[0] == "firing"
    assert 1000 < decisions.alerts[0].index < 1300
    assert decisions.alerts[0].changes[0] == "x1: stuck at 0.1"
