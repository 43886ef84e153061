"""The yardsticks themselves: true density ratios, the oracle, and the baselines."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.figures import Figure
from benchmarks.oracle import oracle_policy, worst_case_cost
from benchmarks.peers.per_feature import kolmogorov_smirnov
from benchmarks.scenarios import DRIFTS, base, covariance


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", DRIFTS)
def test_the_ratio_is_that_of_what_is_drawn(rng, name):
    # E_live[1 / (1 + w)] = E_ref[w / (1 + w)] for the true ratio, and both are bounded.
    drift = DRIFTS[name]
    live, reference = drift.ratio(drift.draw(rng, 40_000)), drift.ratio(base(rng, 40_000))
    assert np.mean(1 / (1 + live)) == pytest.approx(np.mean(reference / (1 + reference)), abs=0.005)


def test_memory_keeps_the_marginal_distribution(rng):
    x = base(rng, 100_000, features=4, memory=0.8)
    assert np.cov(x.T) == pytest.approx(covariance(4), abs=0.04)
    assert np.corrcoef(x[1:, 2], x[:-1, 2])[0, 1] == pytest.approx(0.8, abs=0.01)


def test_the_oracles_cost_matches_its_closed_form(rng):
    # A shift of one feature by 1 is a shift of sqrt(5/3) standard deviations given the others.
    shift, cut = (5 / 3) ** 0.5, stats.norm.ppf(0.9)
    d = np.exp(shift * cut - shift**2 / 2)
    expected = d + 10 * (stats.norm.sf(cut - shift) - 0.1 * d)
    x = DRIFTS["mean-1"].draw(rng, 50_000)
    cost = worst_case_cost(oracle_policy(DRIFTS["mean-1"], x), DRIFTS["mean-1"].ratio(x))
    assert cost == pytest.approx(expected, rel=0.02)


def test_the_ks_baseline_is_scipys(rng):
    reference, live = base(rng, 500, 3), base(rng, 50, 3) + 0.3
    expected = stats.ks_2samp(reference, live).statistic.max()
    assert list(kolmogorov_smirnov(reference, 50)(live)) == [(49, pytest.approx(expected))]


def test_a_missed_target_is_bold():
    assert str(Figure(3, at_most=4)) == "3 (≤ 4)"
    assert str(Figure(np.inf, at_most=4)) == "**never** (≤ 4)"
    assert str(Figure(0.5, at_least=0.95, share=True)) == "**50%** (≥ 95%)"
