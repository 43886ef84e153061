"""The threshold d against answers that share none of its reasoning."""

import numpy as np
import pytest
from scipy import optimize, stats

from monitor.policy.minimax import (
    accept_probability,
    accept_within,
    solve_threshold,
    threshold_for_rate,
    worst_case_cost,
)


def linear_programme(reference, forecasts, abstain_cost):
    """The least worst-case total cost of len(forecasts) events, with a policy of its own for each.

    The adversary's best cost function sits on one point, so the bound t must cover every point's accepted
    mass over its reference mass.
    """
    events, points = forecasts.shape
    objective = np.append(-abstain_cost * forecasts.ravel(), 1)
    exposure = np.hstack([*(np.diag(forecast / reference) for forecast in forecasts), -np.ones((points, 1))])
    bounds = [(0, 1)] * forecasts.size + [(0, None)]
    solution = optimize.linprog(objective, A_ub=exposure, b_ub=np.zeros(points), bounds=bounds)
    return events * abstain_cost + solution.fun, solution.x[-1]


@pytest.mark.parametrize("events", [1, 5])
@pytest.mark.parametrize("seed", range(25))
def test_d_and_its_cost_match_the_linear_programme(seed, events):
    rng = np.random.default_rng(seed)
    points, abstain_cost = rng.integers(2, 9), rng.uniform(1.1, 30)
    reference = rng.dirichlet(np.ones(points))
    counts = np.array([rng.multinomial(200, rng.dirichlet(np.full(points, 0.6))) for _ in range(events)])
    total_cost, total_d = linear_programme(reference, counts / 200, abstain_cost)

    # For n events the rule is that for one, on the mean forecast, with d_n = n * d.
    ratios = np.repeat(counts.mean(axis=0) / 200 / reference, counts.sum(axis=0))
    d = solve_threshold(ratios, abstain_cost)
    assert events * d == pytest.approx(total_d, abs=1e-6)
    assert events * worst_case_cost(ratios, d, abstain_cost) == pytest.approx(total_cost, abs=1e-6)


def worst_case(accept, live, reference, abstain_cost, low, high):
    """The adversary's own programme: the dearest costs within the intervals and the reference's mean."""
    bounds = list(zip(low, high, strict=True))
    dearest = optimize.linprog(-accept * live, A_ub=[reference], b_ub=[1], bounds=bounds)
    return abstain_cost * np.sum((1 - accept) * live) - dearest.fun


@pytest.mark.parametrize("seed", range(60))
def test_the_rule_for_intervals_matches_the_linear_programme(seed):
    rng = np.random.default_rng(seed)
    points, k = rng.integers(2, 9), rng.uniform(1.1, 4)
    reference, counts = (
        rng.dirichlet(np.ones(points)),
        1 + rng.multinomial(200, rng.dirichlet(np.full(points, 0.6))),
    )
    live, low = counts / counts.sum(), rng.exponential(size=points) ** 2
    low *= rng.uniform(0, 0.98) / (low @ reference)
    high, budget = low + rng.exponential(3, points), 1 - low @ reference

    # By duality, over the policy, the price d of the budget, and each point's excess over that price.
    objective = np.concatenate([(low - k) * live, [budget], high - low])
    excess = np.hstack([np.diag(live), -reference[:, None], -np.eye(points)])
    bounds = [(0, 1)] * points + [(0, None)] * (points + 1)
    least = k + optimize.linprog(objective, A_ub=excess, b_ub=np.zeros(points), bounds=bounds).fun

    ratios, *interval = (np.repeat(each, counts) for each in (live / reference, low, high))
    d = solve_threshold(ratios, k, *interval, budget)
    assert worst_case_cost(ratios, d, k, *interval, budget) == pytest.approx(least, abs=1e-7)
    accept = accept_within(live / reference, d, k, low, high)
    assert worst_case(accept, live, reference, k, low, high) == pytest.approx(least, abs=1e-7)


def test_d_is_the_reference_quantile_of_a_true_ratio():
    live = np.random.default_rng(0).normal(1, 1, 200_000)
    assert solve_threshold(np.exp(live - 0.5), 10) == pytest.approx(
        np.exp(stats.norm.ppf(0.9) - 0.5), rel=0.02
    )


def test_no_drift_accepts_everything():
    assert solve_threshold(np.ones(100), 10) == 1


def test_events_outside_the_reference_do_not_hold_the_rest_back():
    ratios = np.repeat([np.inf, 0.05], [95, 5])
    assert accept_probability(ratios, solve_threshold(ratios, 10)).tolist() == [0] * 95 + [1] * 5


@pytest.mark.parametrize("seed", range(10))
def test_threshold_for_a_rate_matches_a_root_search(seed):
    rng = np.random.default_rng(seed)
    ratios, rate = np.append(rng.lognormal(0, 2, 300), [np.inf] * 3), rng.uniform(0.02, 0.6)
    root = optimize.brentq(lambda d: np.mean(1 - accept_probability(ratios, d)) - rate, 1e-9, 1e6)
    assert threshold_for_rate(ratios, rate) == pytest.approx(root, rel=1e-6)
