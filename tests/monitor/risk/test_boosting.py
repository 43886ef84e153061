import numpy as np
from sklearn.tree import DecisionTreeRegressor

from monitor.risk import boosting
from monitor.risk.boosting import HIDDEN, BoostedTrees


def sample(seed, count):
    random = np.random.default_rng(seed)
    bins = random.integers(0, 40, (5, count)).astype(np.uint8)
    target = np.column_stack([(bins[0] > 20) ^ (bins[1] > 10), bins[2] / 40]).astype(float)
    bins[random.random(bins.shape) < 0.1] = HIDDEN
    return bins, target


def fit(bins, target, trees):
    return BoostedTrees.fit(bins, np.zeros(2), lambda raw: (target - raw, np.ones_like(raw)), trees)


def test_masks_send_each_event_to_the_leaf_that_scikit_learn_does(monkeypatch):
    grown = []

    class Recording(DecisionTreeRegressor):
        def fit(self, *arguments):
            grown.append(self)
            return super().fit(*arguments)

    monkeypatch.setattr("sklearn.tree.DecisionTreeRegressor", Recording)
    model, (fresh, _) = fit(*sample(0, 3000), trees=1), sample(1, 5000)
    leaves = grown[0].apply(np.where(fresh == HIDDEN, np.nan, fresh).T)
    scores = model.score(fresh)
    assert len(set(leaves)) == boosting.LEAVES
    assert (
        len(set(zip(leaves, map(tuple, scores), strict=True)))
        == len(set(map(tuple, scores)))
        == boosting.LEAVES
    )


def test_an_interaction_is_learned_and_scored_alike_in_any_batch():
    model, (fresh, target) = fit(*sample(0, 6000), trees=40), sample(1, 3000)
    scores, whole = model.score(fresh), (fresh != HIDDEN).all(axis=0)
    assert np.abs(scores - target)[whole].mean() < 0.03
    assert np.array_equal(scores[:50], np.vstack([model.score(fresh[:, [at]]) for at in range(50)]))
