"""Logistic regression on a few terms. At this size, a library's checks take ten times as long as the fit."""

import numpy as np
from scipy.special import expit

from monitor.arrays import Flags, Floats

MAX_STEPS = 16
"""Only a bound on time: the test below ends a fit sooner."""


def logistic_regression(table: Floats, labels: Flags, weights: Floats | float = 1.0) -> Floats:
    """The coefficients of `table` (terms, n), whose first term is 1, by Newton's method.

    The others have a standard normal prior, which keeps them finite where the labels separate completely.
    """
    coefficients, prior = np.zeros(len(table)), np.diag((np.arange(len(table)) > 0) + 1e-9)
    for _ in range(MAX_STEPS):
        chances = expit(coefficients @ table)
        gradient = table @ (weights * (labels - chances)) - prior @ coefficients
        step = np.linalg.solve((table * (weights * chances * (1 - chances))) @ table.T + prior, gradient)
        coefficients += step
        # That step was under one standard error, so the next would be negligible.
        if step @ gradient < 1:
            break
    return coefficients
