"""The classifier two-sample test (C2ST) between two tables."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from monitor.comparison import accuracy
from monitor.comparison.accuracy import Bounds
from monitor.comparison.blame import FeatureComparison, compare_features, responsible
from monitor.comparison.pool import Pool
from monitor.comparison.stages import HALF, staged_p_value, train_stages
from monitor.errors import InputError
from monitor.inference.adequacy import warnings_of
from monitor.inference.inference import infer_schema
from monitor.settings import Classifier, Settings

DEFAULTS = Settings()
ALPHA = 0.05


@dataclass(frozen=True)
class Comparison:
    """The result of a two-sample test."""

    drift: bool
    """The p-value is at most `alpha`, and `distance` is above the tolerance."""
    p_value: float
    """From the held-out scores of every stage."""
    accuracy: float
    """Balanced accuracy on one half of the rows, after training on the other."""
    accuracy_p_value: float
    """The textbook C2ST p-value, from `accuracy` alone."""
    power: float
    """The chance that the textbook test rejects, were `accuracy` the true accuracy."""
    distance: float
    """An estimate of the share of rows that differ: the total variation distance."""
    magnitude: float
    """A lower bound on that share, with confidence 1 - `alpha`."""
    features: tuple[str, ...]
    """The features responsible, strongest first; empty without drift."""
    t_test_p_value: float | None
    """The least p-value of Welch's t-test on the numeric features, times their number."""
    bounds: Bounds | None
    """For the logistic classifier."""
    by_feature: tuple[FeatureComparison, ...]
    """Every feature, strongest first."""
    classifier: Classifier
    alpha: float
    rows: tuple[int, int]
    """How many rows of each table were used."""
    notes: tuple[str, ...]


def compare(
    a: Any,
    b: Any,
    *,
    classifier: Classifier = DEFAULTS.classifier,
    alpha: float = ALPHA,
    tolerance: float = DEFAULTS.tolerance,
    seed: int = DEFAULTS.seed,
    ignore: Collection[str] = (),
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    time: str | None = None,
) -> Comparison:
    """Test whether the rows of two tables come from one distribution. Column types are taken from `a`.

    >>> rng = np.random.default_rng(0)
    >>> compare({"x": rng.normal(0, 1, 500)}, {"x": rng.normal(0, 2, 300)}).features
    ('x',)
    """
    settings = Settings(classifier=classifier, tolerance=tolerance, seed=seed)
    if not 0 < alpha < 1:
        raise InputError(f"alpha is a probability between 0 and 1, not {alpha}.")
    schema, findings = infer_schema(a, ignore=ignore, categorical=categorical, numeric=numeric, time=time)
    rng = np.random.default_rng(settings.seed)
    with threadpool_limits(1):
        pool = Pool.of(schema, a, b, rng)
        design = pool.design(linear=classifier == "logistic")
        stages = train_stages(design, pool, classifier, rng)
        half = stages[HALF]
        by_feature = compare_features(pool, design, half, rng)
    scores, in_b = half.scores[~half.trained], pool.in_b[~half.trained]
    held_out = accuracy.balanced_accuracy(scores, in_b)
    distance, magnitude = accuracy.distance(scores, in_b, pool.runs[~half.trained], alpha)
    p_value = staged_p_value(stages, pool)
    drift = p_value <= alpha and distance > tolerance
    t_tests = [each.t_test_p_value for each in by_feature if each.t_test_p_value is not None]
    left_out = [
        f"{f.name} is left out: {f.why}." for f in findings if f.kind is None and f.name not in ignore
    ]
    return Comparison(
        drift=drift,
        p_value=p_value,
        accuracy=held_out,
        accuracy_p_value=accuracy.p_value(held_out, in_b),
        power=accuracy.power(held_out, in_b, alpha),
        distance=distance,
        magnitude=magnitude,
        features=responsible(by_feature) if drift else (),
        t_test_p_value=min(1.0, min(t_tests) * len(t_tests)) if t_tests else None,
        bounds=accuracy.bounds(half, pool.in_b, design.width, alpha) if classifier == "logistic" else None,
        by_feature=by_feature,
        classifier=classifier,
        alpha=alpha,
        rows=(int((~pool.in_b).sum()), int(pool.in_b.sum())),
        notes=(*left_out, *pool.notes, *warnings_of(findings)),
    )
