"""The policy that knows the true density ratio, and what an adversary can make any policy cost."""

import numpy as np

from benchmarks.scenarios import base

ABSTAIN_COST = 10
ADVERSARY_MASS = 0.01
"""The share of the reference on which the adversary puts all of the model's cost."""


def oracle_policy(drift, x):
    """pi = min(1, d / w), where d is the 1 - 1/k quantile of w under the reference."""
    d = np.quantile(drift.ratio(base(np.random.default_rng(0), 100_000)), 1 - 1 / ABSTAIN_COST)
    return np.minimum(1, d / drift.ratio(x))


def worst_case_cost(accept_probability, ratio):
    """Cost per event when all of the model's cost sits where pi * w is highest."""
    order = np.argsort(-accept_probability * ratio, kind="stable")
    reference_mass = np.cumsum(1 / (len(ratio) * ratio[order]))
    exploited = accept_probability[order][reference_mass <= ADVERSARY_MASS].sum() / len(ratio)
    return ABSTAIN_COST * np.mean(1 - accept_probability) + exploited / ADVERSARY_MASS
