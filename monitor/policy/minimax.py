"""The minimax rule: accept with probability min(1, d / w), with the d of least worst-case cost.

`ratios` are the density ratios w of a sample of live events, shape (n,). Each is above 0, or infinite.
An event's expected cost lies from `low` to `high`, and an abstention costs k. The worst case may add cost
anywhere within those intervals, up to a `budget` on the reference: 1 - E_ref[low]. The defaults know nothing.
"""

import numpy as np

from monitor.arrays import Floats


def accept_probability(ratios: Floats, d: float | Floats) -> Floats:
    """pi = min(1, d / w)."""
    return np.minimum(1.0, d / ratios)


def accept_within(ratios: Floats, d: float, abstain_cost: float, low: Floats, high: Floats) -> Floats:
    """pi = 0 where low >= k, 1 where high <= k, and min(1, d / w) between."""
    return np.where(
        low >= abstain_cost, 0.0, np.where(high <= abstain_cost, 1.0, accept_probability(ratios, d))
    )


def worst_case_cost(
    ratios: Floats,
    d: float,
    abstain_cost: float,
    low: Floats | float = 0.0,
    high: Floats | float = np.inf,
    budget: float = 1.0,
) -> float:
    """J(d) = mean(min(low, k)) + d * budget + mean(doubt * max(0, 1 - d / w))."""
    unexplained = _doubt(abstain_cost, low, high) * (1.0 - accept_probability(ratios, d))
    return float(d * budget + (np.minimum(low, abstain_cost) + unexplained).sum() / len(ratios))


def solve_threshold(
    ratios: Floats,
    abstain_cost: float,
    low: Floats | float = 0.0,
    high: Floats | float = np.inf,
    budget: float = 1.0,
) -> float:
    """The d that minimises J, exactly: the smallest with mean(doubt * 1{w > d} / w) <= budget."""
    order = ratios.argsort()[::-1]
    spent = (_doubt(abstain_cost, low, high) / abstain_cost / ratios)[order].cumsum()
    refused = spent.searchsorted(len(ratios) * budget / abstain_cost, side="right")
    return float(ratios[order[refused]]) if refused < len(ratios) else 0.0


def _doubt(abstain_cost: float, low: Floats | float, high: Floats | float) -> Floats:
    """min(high, k) - min(low, k)."""
    return np.asarray(np.minimum(high, abstain_cost) - np.minimum(low, abstain_cost))


def threshold_for_rate(ratios: Floats, abstain_rate: float) -> float:
    """The smallest d with mean(1 - pi) <= abstain_rate. A smaller share than that may be infinite.

    The abstentions at d are the largest of j - d * sum(1 / w) over the j highest ratios, so each j bounds d.
    """
    descending = np.sort(ratios)[::-1]
    surplus = np.arange(1, len(ratios) + 1) - abstain_rate * len(ratios)
    binding = surplus > 0
    return float(np.max(surplus[binding] / np.cumsum(1.0 / descending)[binding], initial=0.0))
