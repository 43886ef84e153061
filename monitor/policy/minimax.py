"""The minimax rule: accept with probability min(1, d / w), with the d of least worst-case cost.

`ratios` are the density ratios w of a sample of live events, shape (n,). Each is above 0, or infinite.
"""

import numpy as np

from monitor.arrays import Floats


def accept_probability(ratios: Floats, d: float | Floats) -> Floats:
    """pi = min(1, d / w)."""
    return np.minimum(1.0, d / ratios)


def worst_case_cost(ratios: Floats, d: float, abstain_cost: float) -> float:
    """J(d) = d + k * mean(1 - pi)."""
    return d + abstain_cost * float(np.mean(1.0 - accept_probability(ratios, d)))


def solve_threshold(ratios: Floats, abstain_cost: float) -> float:
    """The d that minimises J, exactly: the smallest with mean(1{w > d} / w) <= 1 / k."""
    descending = np.sort(ratios)[::-1]
    refused = np.searchsorted(np.cumsum(1.0 / descending), len(ratios) / abstain_cost, side="right")
    return float(descending[refused]) if refused < len(ratios) else 0.0


def threshold_for_rate(ratios: Floats, abstain_rate: float) -> float:
    """The smallest d with mean(1 - pi) <= abstain_rate. A smaller share than that may be infinite.

    The abstentions at d are the largest of j - d * sum(1 / w) over the j highest ratios, so each j bounds d.
    """
    descending = np.sort(ratios)[::-1]
    surplus = np.arange(1, len(ratios) + 1) - abstain_rate * len(ratios)
    binding = surplus > 0
    return float(np.max(surplus[binding] / np.cumsum(1.0 / descending)[binding], initial=0.0))
