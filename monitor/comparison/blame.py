"""Which features tell the two tables apart: to the classifier, and each on its own."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from monitor.arrays import Flags, Floats
from monitor.comparison.pool import Design, Pool, quantile_cells, standardised
from monitor.comparison.stages import Stage
from monitor.schema.schema import Kind

SHUFFLED_ROWS = 2500
"""Held-out rows of each table on which importance is measured, since it takes a prediction per feature."""
CELLS = 10
CELL_ROWS = 5
"""The chi-squared test wants this many rows of the smaller table in a cell."""
FALSE_BLAME = 0.01
"""The chance, shared among the features, that one is blamed by luck."""
MINOR = 0.1
"""On long tables everything is significant: a feature must also have this share of the largest effect."""


@dataclass(frozen=True)
class FeatureComparison:
    """How one feature differs between the tables."""

    name: str
    importance: float
    """How much of the gap between the tables' mean scores (0 to 1) goes when this feature is shuffled."""
    importance_p_value: float
    distance: float
    """The total variation distance between the tables' histograms of this feature alone."""
    distance_p_value: float
    """From the chi-squared test on those histograms."""
    t_test_p_value: float | None
    """Welch's test of equal means, for a numeric feature that varies."""


def compare_features(
    pool: Pool, design: Design, stage: Stage, rng: np.random.Generator
) -> tuple[FeatureComparison, ...]:
    sides = (np.flatnonzero(~stage.trained & (pool.in_b == side)) for side in (False, True))
    rows = np.concatenate([rng.permutation(side)[:SHUFFLED_ROWS] for side in sides])
    matrix, in_b, before = design.matrix[rows], pool.in_b[rows], special.expit(stage.scores[rows])
    results = []
    for at, (feature, values) in enumerate(zip(pool.features, pool.values, strict=True)):
        own = design.owners == at
        kept = matrix[:, own]
        matrix[:, own] = rng.permutation(kept)
        lost = before - special.expit(stage.model.decision_function(matrix))
        matrix[:, own] = kept
        importance = float(lost[in_b].mean() - lost[~in_b].mean())
        lost_p_value = _welch(lost, in_b) if importance > 0 else None
        marginal = _histogram_test(values[0], pool.in_b, feature.kind is Kind.CATEGORICAL)
        t_test = _welch(values[0], pool.in_b) if feature.kind is Kind.NUMERIC else None
        evidence = 1.0 if lost_p_value is None else lost_p_value
        results.append(FeatureComparison(feature.name, importance, evidence, *marginal, t_test))
    level = _level(len(results))
    # A feature can matter only as context for another. One that also differs on its own comes before it.
    return tuple(sorted(results, key=lambda f: -f.importance - f.distance * (f.distance_p_value <= level)))


def _level(features: int) -> float:
    return FALSE_BLAME / (2 * features)


def responsible(features: tuple[FeatureComparison, ...]) -> tuple[str, ...]:
    """The strongest, and each other feature with a clear part in the difference."""
    level, greatest = _level(len(features)), max(each.importance for each in features)
    farthest = max((each.distance for each in features if each.distance_p_value <= level), default=0.0)
    return tuple(
        feature.name
        for feature in features
        if feature is features[0]
        or (feature.importance_p_value <= level and feature.importance >= MINOR * greatest)
        or (feature.distance_p_value <= level and feature.distance >= MINOR * farthest)
    )


def _welch(values: Floats, in_b: Flags) -> float | None:
    finite = np.isfinite(values)
    a, b = (standardised(values)[finite & side] for side in (~in_b, in_b))
    if min(len(a), len(b)) < 2 or not (a.any() or b.any()):
        return None
    if np.ptp(a) == np.ptp(b) == 0:
        return 0.0
    summaries = (summary for side in (a, b) for summary in (side.mean(), side.std(ddof=1), len(side)))
    return float(stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)


def _histogram_test(values: Floats, in_b: Flags, categorical: bool) -> tuple[float, float]:
    smaller = np.bincount(in_b).min()
    if categorical:
        common = np.bincount(values.astype(np.intp)) * smaller / len(values) >= CELL_ROWS
        cells = np.minimum(values, common.sum())
    else:
        cells = quantile_cells(values, min(CELLS, smaller // CELL_ROWS))
    counts = stats.contingency.crosstab(in_b, cells).count
    shares = counts / counts.sum(axis=1, keepdims=True)
    return float(np.abs(shares[0] - shares[1]).sum() / 2), float(stats.chi2_contingency(counts).pvalue)
