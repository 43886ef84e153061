"""What follows from a classifier's scores: accuracy, its p-value and power, distance, and p-value bounds."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from monitor.arrays import Flags, Floats, Ints
from monitor.comparison.runs import rows_per_independent
from monitor.comparison.stages import Stage

THRESHOLDS = (0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98, 0.995)
"""Quantiles of the scores at which the tables are set against each other; finer where a small group shows."""
BOUND_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Bounds:
    """Where the training rows alone place `accuracy_p_value`. Each holds with probability `confidence`."""

    training_accuracy: float
    slack: float
    """How far held-out accuracy can be from training accuracy."""
    p_value_at_least: float
    p_value_at_most: float
    vacuous: bool
    """The two-sided bound has `alpha` inside it, and so settles nothing."""
    training_loss: float
    """Logistic loss in bits: only in base 2 is it never below the 0-1 loss."""
    loss_p_value_at_most: float
    loss_vacuous: bool
    confidence: float = BOUND_CONFIDENCE


def balanced_mean(values: Floats | Flags, in_b: Flags) -> float:
    return float(values[in_b].mean() + values[~in_b].mean()) / 2


def balanced_accuracy(scores: Floats, in_b: Flags) -> float:
    return balanced_mean((scores > 0) == in_b, in_b)


def effective_rows(in_b: Flags) -> float:
    """n = 4 / (1/n_a + 1/n_b): a balanced mean varies like a plain mean of this many rows."""
    return float(4 / (1 / np.bincount(in_b)).sum())


def p_value(accuracy: float, in_b: Flags) -> float:
    """For tables that are alike, held-out accuracy is about Normal(1/2, 1 / (4 n))."""
    return float(stats.norm.sf(accuracy, 0.5, 0.5 / effective_rows(in_b) ** 0.5))


def power(accuracy: float, in_b: Flags, alpha: float) -> float:
    """For a true accuracy p, held-out accuracy is about Normal(p, p (1 - p) / n)."""
    n = effective_rows(in_b)
    critical = stats.norm.isf(alpha, 0.5, 0.5 / n**0.5)
    spread = max(np.sqrt(accuracy * (1 - accuracy) / n), np.finfo(float).eps)
    return float(stats.norm.sf(critical, accuracy, spread))


def distance(scores: Floats, in_b: Flags, runs: Ints, alpha: float) -> tuple[float, float]:
    """max over t of P_b(score > t) - P_a(score > t): its estimate, and a Clopper-Pearson lower bound."""
    above = scores > np.append(np.quantile(scores, THRESHOLDS), 0)[:, None]
    risk = alpha / (2 * len(above))
    weight = 1 / rows_per_independent(scores, in_b, runs)
    size_a, size_b = np.bincount(in_b) * weight
    count_a, count_b = (above[:, side].sum(axis=1) * weight for side in (~in_b, in_b))
    surely = _least_share(count_b, size_b, risk) + _least_share(size_a - count_a, size_a, risk) - 1
    return max(0.0, float((count_b / size_b - count_a / size_a).max())), max(0.0, float(surely.max()))


def _least_share(count: Floats, size: float, risk: float) -> Floats:
    return np.where(count > 0, stats.beta.ppf(risk, np.maximum(count, 1e-9), size - count + 1), 0.0)


def bounds(stage: Stage, in_b: Flags, width: int, alpha: float) -> Bounds:
    """For a linear classifier on `width` columns, whose intercept makes its VC dimension d = width + 1.

    slack = sqrt(2 d ln(n) / n) + 1 / sqrt(n) + sqrt(ln(1/delta) / (2 n)) + sqrt(ln(2/delta) / (2 n_test))
    """
    scores, labels, held_out = stage.scores[stage.trained], in_b[stage.trained], in_b[~stage.trained]
    n, delta = effective_rows(labels), (1 - BOUND_CONFIDENCE) / 2
    training = (np.sqrt(2 * (width + 1) * np.log(len(labels))) + 1 + np.sqrt(np.log(1 / delta) / 2)) / n**0.5
    slack = float(training + np.sqrt(np.log(2 / delta) / (2 * effective_rows(held_out))))
    accuracy = balanced_accuracy(scores, labels)
    loss = balanced_mean(np.logaddexp(0, np.where(labels, -scores, scores)) / np.log(2), labels)
    least, most = p_value(min(1, accuracy + slack), held_out), p_value(max(0, accuracy - slack), held_out)
    by_loss = p_value(max(0, 1 - loss - slack), held_out)
    return Bounds(accuracy, slack, least, most, least <= alpha < most, loss, by_loss, by_loss > alpha)
