"""What outcomes have shown of the estimates' errors, stratum by stratum.

Real less estimated cost is a Gaussian process over the strata, so that a thin stratum borrows from its
neighbours. With n outcomes and a total error g in each, and prior covariance K over an outcome's variance:

    shift = K (diag(n) K + I)^-1 g

Outcomes are late, and a burst of errors may be over by the time that they come. So there is a short memory
and a long one, and an estimate moves only as far as both agree.
"""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.risk.strata import SHAPE, STRATA

PRIOR_OUTCOMES = (5, 20)
"""The reference's estimate for a stratum counts as so many outcomes, in the short memory and the long."""
NEIGHBOURS = (0.5, 0.3, 0.7, 0.7)
"""The correlation between neighbouring strata's errors, along each axis."""
MEMORIES = np.array([500, 4000])
"""Outcomes over which old evidence fades to a third."""
EVENTS_AN_OUTCOME = 20
"""So many decisions fade it as much as one outcome, so that distrust ends where refusals stop outcomes."""
LEAST_KEPT = 0.05
"""Outcomes lower an estimate to this share at most, so that none is 0."""
WAIT_STEP = 1024
NEWS = 1 / 64
"""The share of the evidence that must change before it is worth solving again."""

_PLACES = np.indices(SHAPE).reshape(len(SHAPE), -1)
_COVARIANCE = np.prod(
    [r ** np.abs(at[:, None] - at) for r, at in zip(NEIGHBOURS, _PLACES, strict=True)], axis=0
)


@dataclass(frozen=True)
class Corrections:
    """By default, none. All arrays have shape (STRATA,)."""

    shift: Floats = field(default_factory=lambda: np.zeros(STRATA))
    """Real less estimated cost."""
    doubt: Floats = field(default_factory=lambda: np.ones(STRATA))
    """The share of the prior variance that is left."""
    typical: Floats = field(default_factory=lambda: np.full(STRATA, np.nan))
    """The mean estimate of the events that had outcomes."""

    def apply(self, prior: Floats, stratum: Ints) -> Floats:
        """A rise is added. A fall is in proportion, since no cost can fall by more than itself."""
        if not self.shift.any():
            return prior
        shift, typical = self.shift[stratum], self.typical[stratum]
        fall = np.maximum(shift / np.where(np.isnan(typical), prior, typical), LEAST_KEPT - 1)
        return prior + np.where(shift > 0, shift, fall * prior)


class CorrectionLearner:
    """Fading sums of the estimates' errors."""

    def __init__(self) -> None:
        self._outcomes, self._errors, self._priors = np.zeros((3, len(MEMORIES), STRATA))
        self._news, self._waited = 0.0, 0
        self._corrections = Corrections()

    def learn(self, stratum: Ints, priors: Floats, costs: Floats, weights: Floats) -> None:
        errors = costs - priors
        self._fade(len(errors))
        for at, memory in enumerate(MEMORIES):
            outcomes, totals = self._outcomes[at], self._errors[at]
            faded = weights * np.exp(-np.arange(len(errors))[::-1] / memory)
            outcomes += np.bincount(stratum, faded, STRATA)
            self._priors[at] += np.bincount(stratum, faded * priors, STRATA)
            # No single outcome may move an estimate by more than the mean cost.
            totals += np.bincount(
                stratum, np.minimum(faded * errors, outcomes[stratum] + PRIOR_OUTCOMES[at]), STRATA
            )
        self._news += len(errors)

    def wait(self, events: int) -> None:
        # In whole steps, so that the result does not depend on batching.
        steps, self._waited = divmod(self._waited + events, WAIT_STEP)
        for _ in range(steps):
            self._fade(WAIT_STEP / EVENTS_AN_OUTCOME)

    @property
    def corrections(self) -> Corrections:
        if self._news > NEWS * self._outcomes[0].sum() > 0:
            short, long = map(_solve, self._outcomes, self._errors, PRIOR_OUTCOMES)
            agreed = np.median([short.shift, long.shift, np.zeros(STRATA)], axis=0)
            typical = self._priors[1] / np.where(self._outcomes[1] > NEWS, self._outcomes[1], np.nan)
            self._corrections, self._news = Corrections(agreed, short.doubt, typical), 0.0
        return self._corrections

    def _fade(self, outcomes: float) -> None:
        kept = np.exp(-outcomes / MEMORIES)[:, None]
        self._news += (1 - kept.item(0)) * self._outcomes[0].sum()
        self._outcomes *= kept
        self._errors *= kept
        self._priors *= kept


def _solve(outcomes: Floats, errors: Floats, prior: int) -> Corrections:
    seen = np.flatnonzero(outcomes > NEWS)
    near = _COVARIANCE[seen]
    gain = np.linalg.solve(near[:, seen] + np.diag(prior / outcomes[seen]), near)
    return Corrections(errors[seen] / outcomes[seen] @ gain, 1 - np.sum(gain * near, axis=0))
