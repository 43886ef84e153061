"""The latest outcomes, beside their decisions."""

import math
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.feedback.matching import DECIDED, Rows
from monitor.performance import Band, Performance
from monitor.risk.figures import Scorecard, Tally, mean_band

FEWEST = 64
"""Outcomes before their mean is believed."""


class RecentOutcomes:
    """The latest `size` outcomes. Costs are in units of the mean cost."""

    def __init__(self, size: int, abstain_cost: float) -> None:
        self._size, self._abstain_cost = size, abstain_cost
        self._decided: Rows = np.zeros(0, DECIDED)
        self._costs = self._bounded = self._labels = np.zeros(0)

    def add(self, decided: Rows, costs: Floats, bounded: Floats, labels: Floats) -> None:
        """`bounded` are the costs with absurd ones cut down."""
        self._decided = self._followed(self._decided, decided)
        self._costs = self._followed(self._costs, costs)
        self._bounded = self._followed(self._bounded, bounded)
        self._labels = self._followed(self._labels, labels)

    @property
    def cover_abstentions(self) -> bool:
        """Whether refused events get outcomes too, as in shadow, and not only a few of them."""
        refused, expected = ~self._decided["accepted"], self._decided["abstention"].sum(dtype=float)
        return bool(np.count_nonzero(refused) >= expected / 2 - 1)

    @property
    def cost_without_gate(self) -> float:
        return (
            float(self._costs.mean()) if len(self._costs) >= FEWEST and self.cover_abstentions else math.nan
        )

    def cost_since(self, stamp: float) -> Band | None:
        """Over events from that time or index on, if there are enough."""
        costs = self._bounded[~(self._decided["stamp"] < stamp)]
        return mean_band(len(costs), costs.sum(), float(costs @ costs)) if len(costs) >= FEWEST else None

    def performance(self, scorecard: Scorecard) -> Performance:
        decided, k = self._decided, self._abstain_cost
        if self.cover_abstentions:
            return scorecard.performance(
                self._tally(scorecard, np.where(decided["accepted"], self._costs, k))
            )
        refused = decided["abstention"].astype(float)
        gated = np.where(decided["accepted"], (1 - refused) * self._costs + refused * k, np.nan)
        performance = scorecard.performance(self._tally(scorecard, gated))
        performance.figures.pop("cost_without_gate", None)
        return performance

    def _followed(self, held: Any, rows: Any) -> Any:
        return np.concatenate([held, rows[-self._size :]])[-self._size :]

    def _tally(self, scorecard: Scorecard, gated: Floats) -> Tally:
        prediction, confidence = self._decided["prediction"], self._decided["confidence"]
        return scorecard.realised(prediction, confidence, self._labels, self._costs, gated)
