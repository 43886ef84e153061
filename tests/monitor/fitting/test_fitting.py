import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

from monitor.fitting.boosting import HIDDEN, BoostedTrees
from monitor.fitting.regression import logistic_regression


def sample(seed, count):
    random = np.random.default_rng(seed)
    bins = random.integers(0, 40, (5, count)).astype(np.uint8)
    target = np.array([(bins[0] > 20) ^ (bins[1] > 10), bins[2] / 40], float)
    bins[random.random(bins.shape) < 0.1] = HIDDEN
    return bins, target


def fit(bins, target, **size):
    size = {"trees": 32, "levels": 5, "rate": 0.3} | size
    return BoostedTrees.fit(
        bins, np.zeros(len(target)), lambda raw: (target - raw, np.ones_like(raw)), **size
    )


def test_an_interaction_is_learned_about_as_well_as_scikit_learn_does():
    (bins, target), (fresh, truth) = sample(0, 6000), sample(1, 3000)
    known, unknown = (np.where(each == HIDDEN, np.nan, each).T for each in (bins, fresh))
    theirs = [HistGradientBoostingRegressor().fit(known, each).predict(unknown) for each in target]
    errors = (np.mean((each - truth) ** 2, axis=1) for each in (fit(bins, target).score(fresh), theirs))
    assert (np.divide(*errors) < 1.1).all()


def test_events_are_scored_alike_in_any_batch():
    model, (fresh, _) = fit(*sample(0, 2000)), sample(1, 5000)
    singly = np.hstack([model.score(fresh[:, [at]]) for at in range(0, 5000, 100)])
    assert np.array_equal(model.score(fresh)[:, ::100], singly)


@pytest.mark.parametrize("high", [(HIDDEN,), (0, 1, HIDDEN), (3, 4, HIDDEN), (0, 1), (3, 4)])
def test_one_split_puts_hidden_values_on_either_side_or_alone(high):
    bins = np.tile(np.array([[0, 1, 2, 3, 4, HIDDEN]], np.uint8), 1000)
    target = np.isin(bins, high).astype(float)
    assert fit(bins, target, trees=1, levels=1, rate=1).score(bins) == pytest.approx(target, abs=0.01)


def test_trees_stop_once_they_gain_no_more_than_chance(rng):
    bins, target = sample(0, 3000)
    assert len(fit(bins, rng.normal(size=(1, 3000)), levels=3, least_gain=50)) == 1
    assert 3 < len(fit(bins, target, levels=3, least_gain=50)) < 32


def test_the_regression_is_scikit_learns(rng):
    table, weights = rng.normal(size=(3, 500)), rng.uniform(0.5, 1, 500)
    labels = rng.random(500) < expit(np.array([2, -1, 0]) @ table - 1)
    theirs = LogisticRegression(tol=1e-8).fit(table.T, labels, weights)
    ours = logistic_regression(np.vstack([np.ones(500), table]), labels, weights)
    assert ours == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=0.02)


LIVE_RUN = """
import sys
import numpy as np
from monitor import Monitor, Reference

x, y, noise = np.random.default_rng(0).normal(size=(3, 3000))
table = {"x": x, "y": y, "answer": x > 0, "truth": x + noise > 0}
gate = Monitor(Reference.fit(table, prediction="answer", label="truth"))
gate.decide(table | {"y": y + 1})
assert gate.status().c2st_accuracy > 0.6
assert not {"sklearn", "scipy.stats"} & set(sys.modules)
"""


def test_a_monitor_never_loads_the_libraries_that_would_take_a_hundred_megabytes():
    run = subprocess.run([sys.executable, "-c", LIVE_RUN], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
