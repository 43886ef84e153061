"""Which features are behind a drift."""

from collections.abc import Collection

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.detection.forecast import Forecast
from monitor.drift import Change, ChangeKind
from monitor.views.cells import FOREIGN_CELL, MISSING_CELL
from monitor.views.views import Role, Views

LINKED = 0.08
"""From this partial correlation on, a drift in one feature shows in the other's residual."""
HEAD_START = 1.3
MAX_SUSPECTS = 4
MIN_RELIANCE = 0.01
"""A witness whose score falls less than this without any one feature is reading joint channels."""


class Attribution:
    def __init__(self, views: Views) -> None:
        self._views = views
        self.names = tuple(dict.fromkeys(name for name in views.features if name is not None))
        self._single = np.flatnonzero([name is not None for name in views.features])
        self._feature = np.array([self.names.index(str(views.features[view])) for view in self._single])
        self._own = np.array([views.roles[view] is Role.OWN for view in self._single])
        self._linked = np.zeros((len(self.names), len(self.names)), bool)
        if views.projection is not None:
            self._linked[np.ix_(views.joined, views.joined)] = views.projection.links() > LINKED

    def drifted(self, forecast: Forecast, blamed: Collection[str]) -> dict[str, float]:
        """The features with evidence of their own and their magnitudes, strongest first.

        A changed residual names its feature only if no stronger neighbour explains it. Those already
        `blamed` have a head start, so that blame does not hop between near copies.
        """
        own, residual = self._best(forecast.strength)
        own_active, residual_active = self._best(forecast.active) > 0
        magnitudes = self._best(forecast.magnitude)
        evidence = np.hypot(own, residual) * np.where([name in blamed for name in self.names], HEAD_START, 1)
        named: list[int] = []
        drifted = {}
        for feature in np.argsort(-evidence, kind="stable"):
            explained = self._linked[feature, named].any() if residual_active[feature] else True
            if own_active[feature] or not explained:
                named.append(int(feature))
                drifted[self.names[feature]] = float(magnitudes[: 1 if explained else 2, feature].max())
        return dict(sorted(drifted.items(), key=lambda item: -item[1]))

    def changes(self, forecast: Forecast, features: dict[str, float], stuck: Ints) -> tuple[Change, ...]:
        """The kind of change in each of the drifted `features`, from the cells that gained most."""
        changes = []
        for name, magnitude in features.items():
            views = self._single[self._feature == self.names.index(name)]
            view = views[forecast.strength[views].argmax()]
            own = views[0]
            gains = (forecast.shares[own] - forecast.expected[own]).clip(0) * forecast.active[own]
            kind = ChangeKind.STUCK if own in stuck else ChangeKind.SHIFT
            if gains[MISSING_CELL] > gains.sum() / 2:
                kind = ChangeKind.MISSING
            elif gains[FOREIGN_CELL] > gains.sum() / 2:
                kind = ChangeKind.OUT_OF_RANGE if own < self._views.ordered else ChangeKind.NEW_VALUE
            changes.append(Change(name, kind, magnitude, int(forecast.events[view])))
        return tuple(changes)

    def suspects(self, strength: Floats, reliance: Floats | None) -> tuple[str, ...]:
        """For a drift that no feature shows alone: those the witness relies on, or else the nearest."""
        if reliance is None or reliance.max() < MIN_RELIANCE:
            reliance = np.sum(self._best(strength) ** 2, axis=0)
        likeliest = np.argsort(-reliance)[:MAX_SUSPECTS]
        return tuple(self.names[at] for at in likeliest if reliance[at] > 0.4 * reliance.max())

    @property
    def groups(self) -> list[Ints]:
        """Each feature's views."""
        return [self._single[self._feature == feature] for feature in range(len(self.names))]

    def _best(self, values: np.ndarray) -> Floats:
        """(2, features). The largest value among each feature's own views, and that of its residual."""
        best = np.zeros((2, len(self.names)))
        np.maximum.at(best, ((~self._own).astype(int), self._feature), values[self._single].astype(float))
        return best
