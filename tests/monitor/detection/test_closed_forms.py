"""Each statistic by itself, against a formula or another library's answer."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.detection.dependent import autoregressive
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.counts import tally_blocks
from monitor.detection.distance import FOREIGN, KINDS, LOCATION, MISSING, SHAPE
from monitor.detection.forecast import least_distance
from monitor.detection.variance import (
    DEVIATIONS,
    allowance_for_error,
    autoregressive_dispersion,
    haar_variances,
    mean_dispersion,
)
from monitor.detection.wander import FALSE_EVIDENCE, LENGTHS, Wander
from monitor.views.cells import CELLS, FOREIGN_CELL, MISSING_CELL, QUANTILES, VALUE_CELLS

EDGES = stats.norm.ppf(QUANTILES)


def fitted(cells):
    segment = np.zeros(cells.shape[1], int)
    baselines = SegmentBaselines.fit(cells, segment, 1, np.ones(len(cells), bool))
    return baselines, Wander.fit(cells, segment, baselines, cells.shape[1], 1)


def cells_of(x):
    return np.digitize(x.T, EDGES) + 1


@pytest.fixture(scope="module")
def independent():
    """One normal view with 5% of nulls and 1% of foreign values."""
    rng = np.random.default_rng(0)
    cells, other = cells_of(rng.normal(size=(60_000, 1))), rng.random((1, 60_000))
    return fitted(np.select([other < 0.05, other < 0.06], [MISSING_CELL, FOREIGN_CELL], cells))


def windows(rng, shares, events, count):
    counts = rng.multinomial(events, shares / shares.sum(dtype=float) * (1 - 1e-6), (count, 1))
    return counts.astype(np.float32), np.full((count, 1), events, np.float32)


def test_the_three_g_statistics_add_up_to_scipys(rng, independent):
    baseline = independent[0].pooled
    counts, events = windows(rng, rng.dirichlet(np.ones(CELLS)), 1000, 1)
    g = baseline.distances(counts, events)[:, 0, 0] ** 2 / baseline.noise(events).item()
    table = [counts[0, 0], baseline.shares[0] * baseline.size[0]]
    expected = stats.chi2_contingency(table, lambda_="log-likelihood").statistic
    assert g[SHAPE] + g[MISSING] + g[FOREIGN] == pytest.approx(expected, rel=1e-3)


def test_the_location_distance_reads_as_a_shift_in_standard_deviations(rng):
    baselines, _ = fitted(cells_of(rng.normal(size=(60_000, 1))))
    tally = tally_blocks(cells_of(rng.normal(0.2, size=(64_000, 1))), np.zeros(64_000, int), 1, 64_000)
    counts, events, baseline = baselines.split(tally)
    assert baseline.distances(counts, events)[LOCATION].item() == pytest.approx(0.2, abs=0.02)


def test_limits_are_the_chi_square_quantiles_of_the_budget(independent):
    wander = independent[1]
    limits = wander.limits(np.ones((1, 1)), np.full((1, 1), 32.0))
    chances = stats.chi2.sf(limits.ravel() ** 2, [1, 1, VALUE_CELLS - 1, 1, 1])
    assert chances == pytest.approx(FALSE_EVIDENCE, rel=1e-3)


@pytest.mark.parametrize("events", [32, 128, 1024])
def test_each_distance_has_no_heavier_a_tail_than_its_chi_square(rng, independent, events):
    baseline = independent[0].pooled
    counts, sizes = windows(rng, baseline.shares[0], events, 400_000)
    statistics = baseline.distances(counts, sizes)[..., 0] ** 2 * events
    passed = np.mean(statistics > stats.chi2.isf(1e-4, baseline.freedom), axis=1)
    assert passed.shape == (KINDS,)
    assert (passed < 2e-4).all()
    assert passed[LOCATION] > 2e-5


def test_the_quick_scan_finds_the_crossings_that_exact_distances_do(rng, independent):
    (baselines, wander), found = independent, 0
    baseline = baselines.pooled
    for events in (32, 256, 4096):
        parts = [
            windows(rng, rng.dirichlet(baseline.shares[0] * events / 3 + 0.01), events, 10)
            for _ in range(300)
        ]
        counts, sizes = map(np.concatenate, zip(*parts, strict=True))
        limits = wander.limits(baseline.noise(sizes), sizes)
        exact = baseline.distances(counts, sizes) > limits
        assert (baseline.exceeded(counts, sizes, limits) == exact).all()
        found += exact.any(axis=0).sum()
    assert 500 < found < 8000


def test_autoregressive_dispersion_is_the_sum_of_the_autocorrelations():
    lags = np.abs(np.subtract.outer(np.arange(32), np.arange(32)))
    for r in (0, 0.3, 0.99):
        assert autoregressive_dispersion(r, 32) == pytest.approx(np.sum(r**lags) / 32)


def test_haar_variances_are_those_of_an_autoregressive_series(rng):
    variances, _ = haar_variances(autoregressive(rng, 100_000, 0.9))
    lengths = 2.0 ** np.arange(7)
    expected = 2 * autoregressive_dispersion(0.9, lengths) - autoregressive_dispersion(0.9, 2 * lengths)
    assert variances[:7].mean(axis=1) == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize("memory", [0.5, 0.95])
def test_the_fitted_dispersion_is_a_close_upper_bound(rng, memory):
    x = np.hstack([autoregressive(rng, 10_240, memory) for _ in range(4)])
    variances, freedom = haar_variances(x.reshape(-1, 16, 20).sum(axis=1))
    found = mean_dispersion(variances.T / 16, freedom, np.inf, 1)[:, :6]
    ratios = found / autoregressive_dispersion(memory, 16 * 2.0 ** np.arange(6))
    assert ratios.min() > 0.8
    assert 1 <= np.median(ratios) < 1.3


def test_independent_rows_get_no_allowance_and_a_smooth_neighbour_changes_that_for_no_other(rng):
    x = rng.normal(size=(10_000, 10))
    assert fitted(cells_of(x))[1].is_nil
    x[:, 0] = autoregressive(rng, 10_000, 0.99)[:, 0]
    wander = fitted(cells_of(x))[1]
    assert not wander.variance[..., 1:].any()
    assert wander.variance[LOCATION, 0, 0] > autoregressive_dispersion(0.99, LENGTHS[0]) / LENGTHS[0] / 2


@pytest.mark.parametrize("freedom", [30, 100, 1000])
def test_the_allowance_for_error_is_about_students(freedom):
    students = stats.t.isf(stats.norm.sf(DEVIATIONS), freedom) / DEVIATIONS
    assert np.sqrt(allowance_for_error(2 / freedom)) == pytest.approx(students, rel=0.08)


def test_the_magnitude_without_noise_is_the_total_variation_distance(rng):
    live, expected = rng.dirichlet(np.ones(CELLS), (2, 50))
    found = least_distance(live, expected, np.zeros(50), np.zeros(50))
    assert found == pytest.approx(np.abs(live - expected).sum(axis=1) / 2)
