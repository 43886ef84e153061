"""Looking up the reference where traffic has gone.

A model can be confidently wrong in a region too rare to shape the estimates. Once traffic surges there, the
density ratio picks out the reference's own rows of that region, and their real cost is known.
"""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.detection.forecast import SURELY
from monitor.risk.cost_model import CostModel

EDGES = 2.0 ** np.arange(1, 9)
"""The ratios from which rows are pooled."""
ROWS = 2048
"""Of the reference's costly rows, and as many of its others. Each has to be scored by every new witness."""


@dataclass(frozen=True)
class Lookup:
    """By default, nothing found."""

    excess: Floats = field(default_factory=lambda: np.zeros(len(EDGES) + 1))
    """Real less estimated cost, below the first edge and from each."""

    def excess_at(self, ratios: Floats) -> Floats:
        return self.excess[EDGES.searchsorted(ratios, side="right")]


class ReferenceCosts:
    """A weighted sample of the reference's rows, and how far each one's cost was from its estimate."""

    def __init__(self, model: CostModel) -> None:
        estimate, costly = model.sample.cost, model.costs > 1
        groups = [np.flatnonzero(costly), np.flatnonzero(~costly)]
        steps = [-(-len(group) // ROWS) or 1 for group in groups]
        kept = [group[::step] for group, step in zip(groups, steps, strict=True)]
        self.rows: Ints = np.concatenate(kept)
        weights = np.repeat(steps, list(map(len, kept)))
        errors = (model.costs - estimate)[self.rows]
        variance = (model.mean_square(estimate, model.sample.unit) - estimate**2)[self.rows]
        # The variance that was expected, or that which came: one lone error must not be sure.
        self._sums = weights * np.array([np.ones(len(errors)), errors, variance, weights * errors**2])

    def look_up(self, ratios: Floats) -> Lookup:
        """`ratios` are those of `rows`."""
        pool = EDGES.searchsorted(ratios, side="right")
        counts = np.array([np.bincount(pool, each, len(EDGES) + 1) for each in self._sums])
        rows, errors, expected, seen = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        sure = errors > SURELY * np.sqrt(np.maximum(expected, seen / 2))
        sure[0] = False
        return Lookup(np.maximum.accumulate(np.where(sure, errors / rows.clip(1), 0)))
