"""What outcomes have shown of the estimates' errors, stratum by stratum.

Real less estimated cost is a Gaussian process over the strata, so that a thin stratum borrows from its
neighbours. With n outcomes and a total error g in each, and prior covariance K over an outcome's variance:

    shift = K (diag(n) K + I)^-1 g
"""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.risk.strata import SHAPE, STRATA

PRIOR_OUTCOMES = 20
"""The reference's estimate for a stratum counts as so many outcomes."""
NEIGHBOURS = (0.5, 0.3, 0.7)
"""The correlation between neighbouring strata's errors, along each axis."""
MEMORY = 2000
"""Outcomes over which old evidence fades to a third."""
EVENTS_AN_OUTCOME = 20
"""So many decisions fade it as much as one outcome, so that distrust ends where refusals stop outcomes."""
WAIT_STEP = 1024
NEWS = 1 / 64
"""The share of the evidence that must change before it is worth solving again."""

_PLACES = np.indices(SHAPE).reshape(len(SHAPE), -1)
_COVARIANCE = np.prod(
    [r ** np.abs(at[:, None] - at) for r, at in zip(NEIGHBOURS, _PLACES, strict=True)], axis=0
)


@dataclass(frozen=True)
class Corrections:
    """By default, none. Both arrays have shape (STRATA,)."""

    shift: Floats = field(default_factory=lambda: np.zeros(STRATA))
    """To add to an estimate."""
    doubt: Floats = field(default_factory=lambda: np.ones(STRATA))
    """The share of the prior variance that is left."""


class CorrectionLearner:
    """Fading sums of the estimates' errors."""

    def __init__(self) -> None:
        self._outcomes, self._errors = np.zeros((2, STRATA))
        self._news, self._waited = 0.0, 0
        self._corrections = Corrections()

    def learn(self, stratum: Ints, errors: Floats, weights: Floats) -> None:
        self._fade(len(errors))
        weights = weights * np.exp(-np.arange(len(errors))[::-1] / MEMORY)
        self._outcomes += np.bincount(stratum, weights, STRATA)
        # No single outcome may move an estimate by more than the mean cost.
        limit = self._outcomes[stratum] + PRIOR_OUTCOMES
        self._errors += np.bincount(stratum, np.minimum(weights * errors, limit), STRATA)
        self._news += len(errors)

    def wait(self, events: int) -> None:
        # In whole steps, so that the result does not depend on batching.
        steps, self._waited = divmod(self._waited + events, WAIT_STEP)
        for _ in range(steps):
            self._fade(WAIT_STEP / EVENTS_AN_OUTCOME)

    @property
    def corrections(self) -> Corrections:
        if self._news > NEWS * self._outcomes.sum() > 0:
            seen = np.flatnonzero(self._outcomes > NEWS)
            near = _COVARIANCE[seen]
            gain = np.linalg.solve(near[:, seen] + np.diag(PRIOR_OUTCOMES / self._outcomes[seen]), near)
            means = self._errors[seen] / self._outcomes[seen]
            self._corrections, self._news = Corrections(means @ gain, 1 - np.sum(gain * near, axis=0)), 0.0
        return self._corrections

    def _fade(self, outcomes: float) -> None:
        kept = np.exp(-outcomes / MEMORY)
        self._news += (1 - kept) * self._outcomes.sum()
        self._outcomes *= kept
        self._errors *= kept
