"""Train on the first part of the shuffled rows and score the next, then add that part and go on.

No row is scored by a classifier that has seen it, nor trains one that scores earlier rows. So if the tables
are alike, each stage's statistic has mean zero whatever came before, and their sum has a known variance.
Cross-fitting tests on as many rows but lacks this: its folds are correlated.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special, stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from monitor.arrays import Flags, Floats
from monitor.comparison.pool import Design, Pool
from monitor.comparison.runs import run_means
from monitor.settings import Classifier

HALF = 0.5
CUTS = (0.2, 0.35, HALF, 0.65, 0.8, 1.0)
"""The share of each table that successive stages train on."""
PLENTY = 10_000
"""With this many independent rows in each table, one stage has power to spare."""
ROUNDING = 1e-9
ROWS_TO_GROUP_CATEGORIES = 500
"""The trees group only categories that have ten rows. With fewer rows than this, they cut the codes."""


@dataclass(frozen=True)
class Stage:
    """A classifier, the rows that trained it, and those that test it."""

    model: Any
    trained: Flags
    tested: Flags
    scores: Floats
    """The log-odds, for every row, that it is from the second table, were the tables equally long."""


def train_stages(
    design: Design, pool: Pool, classifier: Classifier, rng: np.random.Generator
) -> dict[float, Stage]:
    """Each stage by the share of rows that it trains on."""
    in_b, runs = pool.in_b, pool.runs
    sizes = np.bincount(run_means(in_b, runs) > 0)
    place = np.concatenate([rng.permutation(size) / size for size in sizes])[runs]
    stages = {}
    for start, stop in pairwise((HALF, 1.0) if sizes.min() >= PLENTY else CUTS):
        trained = place < start
        model = _model(classifier, design, int(trained.sum()), int(rng.integers(2**32)))
        model.fit(design.matrix[trained], in_b[trained])
        scores = model.decision_function(design.matrix)
        stages[start] = Stage(model, trained, ~trained & (place < stop), scores)
    return stages


def _model(classifier: Classifier, design: Design, rows: int, seed: int) -> Any:
    if classifier == "logistic":
        return LogisticRegression(class_weight="balanced", max_iter=1000)
    # Trees and leaves grow with the square root of the rows, so that a few dozen can be learned from.
    return HistGradientBoostingClassifier(
        max_iter=int(np.clip(rows**0.5, 25, 100)),
        max_leaf_nodes=8,
        min_samples_leaf=max(3, int(rows**0.5 / 2)),
        categorical_features=design.categorical if rows >= ROWS_TO_GROUP_CATEGORIES else None,
        class_weight="balanced",
        early_stopping=False,
        random_state=seed,
    )


def staged_p_value(stages: dict[float, Stage], pool: Pool) -> float:
    """How often shuffled labels would give the second table's held-out rows so high a total score.

    Each stage's total is that of m scores drawn from n without replacement, whose moments are exact.
    """
    total = variance = third = 0.0
    for share, stage in stages.items():
        # Later stages know more, so they weigh more.
        runs = pool.runs[stage.tested]
        scores = np.sqrt(share) * run_means(special.expit(stage.scores[stage.tested]), runs)
        in_b = run_means(pool.in_b[stage.tested], runs) > 0
        if np.ptp(scores) < ROUNDING:
            continue
        scores -= scores.mean()
        n, m = len(scores), int(in_b.sum())
        total += scores[in_b].sum()
        variance += np.mean(scores**2) * m * (n - m) / (n - 1)
        third += np.mean(scores**3) * m * (n - m) * (n - 2 * m) / ((n - 1) * (n - 2))
    if not variance:
        return 1.0
    # Unequal tables skew the total. A skew to the left is not credited.
    return float(stats.pearson3.sf(total / variance**0.5, max(0.0, third / variance**1.5)))
