"""Boosted trees for the part of log w that a logistic regression leaves unexplained."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, expit

from monitor.arrays import Flags, Floats, Ints
from monitor.c2st.logistic import P_VALUE, cell_log_ratios
from monitor.fitting.boosting import BoostedTrees
from monitor.views.cells import CELLS, flat_cells

TREES, LEVELS, RATE = 16, 4, 0.5
"""At most so many trees, of so many levels, at this learning rate: few and bold, since they train often."""


@dataclass(frozen=True)
class Trees:
    """Trees on the cells of the most promising views, so training costs the same however wide the data."""

    views: Ints
    bins: Ints
    """(views, CELLS). Ordered cells keep their order, and categories are put in that of their log ratios."""
    model: BoostedTrees

    @staticmethod
    def fit(cells: Ints, ordered: int, live: Flags, weights: Floats, score: Floats) -> "Trees":
        """The first `ordered` views are ordered. `score` is what the trees add to."""
        log_ratios, strengths = cell_log_ratios(cells, weights * (live - expit(score)))
        views = np.argsort(-strengths)[: 2 * LEVELS]  # twice what one tree can read
        ranks = log_ratios[views].argsort().argsort()
        bins = np.where(views[:, None] < ordered, np.arange(CELLS), ranks).astype(np.uint8)

        def loss(raw: Floats) -> tuple[Floats, Floats]:
            chance = expit(score + raw)
            return weights * (live - chance), weights * chance * (1 - chance)

        table, chance = bins.take(flat_cells(cells[views])), chdtri(2**LEVELS, P_VALUE)
        model = BoostedTrees.fit(
            table, np.zeros(1), loss, trees=TREES, levels=LEVELS, rate=RATE, least_gain=chance
        )
        return Trees(views, bins, model)

    @property
    def is_significant(self) -> bool:
        """Whether the first tree gained more than chance would, and so was not the last."""
        return len(self.model) > 1

    def score(self, cells: Ints) -> Floats:
        score: Floats = self.model.score(self.bins.take(flat_cells(cells[self.views])))[0]
        return score
