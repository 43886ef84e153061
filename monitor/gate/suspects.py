"""What a drift says against single events: which of their values may be wrong, and where they have gone."""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.forecast import Forecast
from monitor.drift import Drift
from monitor.gate.lookup import Lookup
from monitor.views.cells import CELLS
from monitor.views.views import Views

SUSPECT = 0.6
"""A value that is wrong with more than this chance is hidden from the second model."""


@dataclass(frozen=True)
class Suspects:
    """Of the events in a cell with ratio w, a share 1 - 1 / w is in excess, and so may be wrong."""

    views: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """The active views of single features."""
    features: tuple[str, ...] = ()
    chances: Floats = field(default_factory=lambda: np.empty((0, CELLS)))
    lookup: Lookup = field(default_factory=Lookup)

    stale_scores: bool = False
    """Whether the model's scores have drifted while no input has, as when it is retrained."""

    @staticmethod
    def of(
        views: Views, forecast: Forecast | None, drift: Drift, lookup: Lookup, score: str | None
    ) -> "Suspects":
        if forecast is None:
            return Suspects(lookup=lookup)
        active = np.flatnonzero(forecast.active & views.gating)
        chances = 1 - 1 / forecast.ratios[active].clip(1)
        single = np.array([views.features[view] is not None for view in active], bool)
        kept = single & (chances.max(axis=1) > SUSPECT)
        stale = score in drift.features and not len(active)
        names = tuple(str(views.features[view]) for view in active[kept])
        return Suspects(active[kept], names, np.where(chances > SUSPECT, chances, 0)[kept], lookup, stale)


class Suspicion:
    """Collects that for one batch, a stretch at a time, as the forecast changes under it."""

    def __init__(self, events: int) -> None:
        self._events = events
        self.chances: dict[str, Floats] = {}
        """For each feature with a suspect value, the chance that each event's is wrong."""
        self.excess = np.zeros(events)
        """What the reference cost, beyond its estimates, where each event lies."""
        self.stale_scores = np.zeros(events, bool)

    def add(self, suspects: Suspects, cells: Ints, rows: Ints, ratios: Floats | None) -> None:
        """`ratios` are None where they are all 1."""
        self.stale_scores[rows] = suspects.stale_scores
        for view, feature, chances in zip(suspects.views, suspects.features, suspects.chances, strict=True):
            self._raise(feature, rows, chances.take(cells[view]))
        if ratios is not None and suspects.lookup.excess.any():
            self.excess[rows] = suspects.lookup.excess_at(ratios)

    def add_outside(self, features: list[str], outside: Flags) -> None:
        """`outside` is (features, n)."""
        for row in np.flatnonzero(outside.any(axis=1)):
            self._raise(features[row], np.flatnonzero(outside[row]), 1.0)

    def _raise(self, feature: str, rows: Ints, chances: Floats | float) -> None:
        if feature not in self.chances:
            self.chances[feature] = np.zeros(self._events, np.float32)
        self.chances[feature][rows] = np.maximum(self.chances[feature][rows], chances)
