"""Whether a stream costs more than the reference did."""

import numpy as np

from monitor.arrays import Floats
from monitor.feedback.cost_alarm import ALLOWED
from monitor.performance import Band

STRETCH = 1024
"""Rows over which the reference's cost is averaged to see how far it wanders."""
WANDER_DEVIATIONS = 2.0
MOST_ALLOWED = 1.5
"""However much the reference's cost wanders, half as much again is harm."""


def usual_cost(costs: Floats | None) -> float:
    """The top of the usual range of mean cost, from the reference's `costs` in their order."""
    if costs is None or len(costs) < 2 * STRETCH:
        return ALLOWED
    means = [part.mean() for part in np.array_split(costs, len(costs) // STRETCH)]
    return float(np.clip(1 + WANDER_DEVIATIONS * np.std(means), ALLOWED, MOST_ALLOWED))


def is_harmful(usual: float, estimated: Band | None, realised: Band | None, taught: bool) -> bool:
    """`realised` is the cost of the events since an incident last began or ended.

    Outcomes are late, so dear ones are past harm where an estimate that they have `taught` is back in range.
    """
    past = taught and estimated is not None and estimated.value <= usual
    return bool((estimated and estimated.low > usual) or (realised and realised.low > usual and not past))


def is_cleared(realised: Band | None) -> bool:
    """By the cost of the events since a drift began. An estimate misses too much to clear one."""
    return realised is not None and realised.high <= MOST_ALLOWED
