"""The offline two-sample test, against distributions whose answers are known."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.detection.comparisons import cosine_and_shuffled, experiment, rejections, repeat
from benchmarks.scenarios import DRIFTS, base, columns
from monitor.comparison import accuracy, compare
from monitor.errors import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def mixed(rng, n):
    return {
        "amount": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
        "shop": [f"s{code}" for code in rng.zipf(1.7, n)],
    }


@pytest.mark.parametrize("classifier", ["trees", "logistic"])
def test_p_values_are_uniform_on_alike_tables_of_unequal_size(classifier):
    def draw(rng, n):
        return mixed(rng, n), mixed(rng, 4 * n)

    results = repeat(draw, 50, 60, classifier=classifier, categorical=["shop"])
    assert stats.kstest([result.p_value for result in results], "uniform").pvalue > 0.01
    assert sum(result.magnitude > 0 for result in results) <= 3


def test_a_dependence_is_found_in_a_hundred_rows():
    assert rejections(cosine_and_shuffled, 100, 25) >= 0.67


@pytest.mark.parametrize("name", ["N(0.8, 0.3²)", "t(4) + 1.5"])
def test_a_line_finds_a_shift(name):
    assert rejections(experiment(name), 400, 5, classifier="logistic") == 1


def test_trees_find_the_heavy_tails_that_a_line_misses():
    heavy = experiment("t(4) + 0.1")
    assert rejections(heavy, 400, 10, classifier="logistic") <= 0.5
    assert rejections(heavy, 400, 10) == 1


def test_accuracy_and_magnitude_approach_the_true_distance(rng):
    result = compare({"x": rng.normal(0, 1, 30_000)}, {"x": rng.normal(1, 1, 10_000)})
    truth = 2 * stats.norm.cdf(0.5) - 1
    assert result.accuracy == pytest.approx((1 + truth) / 2, abs=0.015)
    assert truth - 0.06 < result.magnitude < truth


def test_a_significant_difference_below_tolerance_is_no_drift(rng):
    a, b = rng.normal(size=(2, 30_000))
    b[::100] = 9
    result = compare({"x": a}, {"x": rng.permutation(b)})
    assert result.p_value < 1e-6
    assert (result.drift, result.features) == (False, ())
    assert compare({"x": a}, {"x": b}, tolerance=0.005).drift


@pytest.mark.parametrize(("name", "blamed"), [("mean", {"x7"}), ("xor", {"x0", "x19"})])
def test_only_the_features_responsible_are_named(rng, name, blamed):
    assert set(compare(columns(base(rng, 2000)), columns(DRIFTS[name].draw(rng, 2000))).features) == blamed


@pytest.mark.parametrize("classifier", ["trees", "logistic"])
@pytest.mark.parametrize(
    ("name", "value"),
    [("amount", np.nan), ("amount", np.inf), ("amount", "oops"), ("shop", "new"), ("shop", None)],
)
def test_a_new_kind_of_value_is_drift(rng, classifier, name, value):
    a, b = mixed(rng, 300), mixed(rng, 300)
    b[name] = [value if row % 2 else old for row, old in enumerate(b[name])]
    assert compare(a, b, classifier=classifier).features[:1] == (name,)


def test_an_embedding_is_one_feature(rng):
    a, b = ({"text": rng.normal(shift, size=(300, 48)), "x": rng.normal(size=300)} for shift in (0, 0.3))
    assert compare(a, b).features == ("text",)


@pytest.mark.parametrize("classifier", ["trees", "logistic"])
def test_constant_tables_are_alike(classifier):
    table = {"x": np.full(50, 0.5), "kind": ["a"] * 50}
    result = compare(table, table, classifier=classifier)
    assert (result.p_value, result.accuracy, result.t_test_p_value) == (1, 0.5, None)


def test_the_t_test_is_welchs(rng):
    # In steps that a float32 holds exactly, since `compare` takes numbers at that precision.
    a, b = (np.round(1024 * each) / 1024 for each in (rng.normal(0, 1, 300), rng.normal(0.5, 4, 80)))
    expected = stats.ttest_ind(a, b, equal_var=False).pvalue
    assert compare({"x": a}, {"x": b}).t_test_p_value == pytest.approx(expected)


def test_p_value_and_power_match_the_binomial():
    in_b = np.arange(2000) % 2 == 0
    assert accuracy.p_value(0.52, in_b) == pytest.approx(stats.binom.sf(1040, 2000, 0.5), abs=0.003)
    critical = stats.binom.isf(0.05, 2000, 0.5)
    assert accuracy.power(0.53, in_b, 0.05) == pytest.approx(stats.binom.sf(critical, 2000, 0.53), abs=0.01)


@pytest.mark.parametrize(("rows", "vacuous"), [(400, True), (20_000, False)])
def test_bounds_hold_and_say_when_they_are_vacuous(rng, rows, vacuous):
    result = compare(*experiment("N(0.8, 0.3²)")(rng, rows), classifier="logistic")
    bounds, log = result.bounds, np.log
    expected = (4 * log(rows) / rows) ** 0.5 + (1 + (log(40) / 2) ** 0.5 + (log(80) / 2) ** 0.5) / rows**0.5
    assert bounds.slack == pytest.approx(expected)
    assert bounds.training_loss >= 1 - bounds.training_accuracy
    assert bounds.p_value_at_least <= result.accuracy_p_value <= bounds.p_value_at_most
    assert bounds.p_value_at_most <= bounds.loss_p_value_at_most
    assert bounds.vacuous == vacuous


def test_wander_in_time_is_no_drift_but_a_shift_beyond_it_is(rng):
    def wandering(rng, n, shift=0):
        return columns(base(rng, n, 2, memory=0.8)), columns(base(rng, n, 2, memory=0.8) + shift)

    assert rejections(wandering, 1500, 20) <= 0.15
    assert compare(*wandering(rng, 1500, shift=1)).drift


def test_order_that_is_not_wander_costs_no_power(rng):
    a, b = rng.normal(size=(2, 2000))
    late_change = np.r_[b[:1800], b[1800:] + 3]
    assert compare({"x": a}, {"x": late_change}).p_value < 1e-6
    assert compare({"x": np.sort(a)}, {"x": np.sort(b) + 0.4}, numeric=["x"]).p_value < 1e-6


def test_bad_input_is_refused_with_its_cause(rng):
    table = mixed(rng, 100)
    with pytest.raises(InputError, match="second table has 5 rows"):
        compare(table, mixed(rng, 5))
    with pytest.raises(InputError, match="no column 'x'"):
        compare(table | {"x": rng.normal(size=100)}, table)
    with pytest.raises(InputError, match="alpha"):
        compare(table, table, alpha=5)
