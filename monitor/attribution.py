"""Which features are behind a drift."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.forecast import Forecast
from monitor.policy import cell_totals
from monitor.views import Role, Views

LINKED = 0.08
"""From this partial correlation on, a drift in one feature shows in the other's residual."""
MAX_SUSPECTS = 4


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

    def drifted(self, forecast: Forecast) -> dict[str, float]:
        """The features with evidence of their own and their magnitudes, strongest first.

        A changed residual names its feature only if no stronger neighbour explains it.
        """
        own, residual = self._best(forecast.strength)
        own_active, residual_active = self._best(forecast.active) > 0
        magnitudes = self._best(forecast.magnitude)
        named: list[int] = []
        drifted = {}
        for feature in np.argsort(-np.hypot(own, residual), kind="stable"):
            explained = self._linked[feature, named].any() if residual_active[feature] else True
            if own_active[feature] or not explained:
                named.append(int(feature))
                drifted[self.names[feature]] = float(magnitudes[: 1 if explained else 2, feature].max())
        return dict(sorted(drifted.items(), key=lambda item: -item[1]))

    def suspects(self, cells: Ints, ratios: Floats, expected: Floats) -> tuple[str, ...]:
        """For a drift that no feature shows by itself: those in which the surplus events are least typical."""
        surplus = cell_totals(cells[self._single], (1 - 1 / ratios).clip(0) ** 2)
        shares = surplus / (surplus.sum(axis=1, keepdims=True) + 1e-12)
        oddness = np.zeros(len(self._views))
        oddness[self._single] = np.sum((np.sqrt(shares) - np.sqrt(expected[self._single])) ** 2, axis=1)
        own, residual = self._best(oddness * self._views.watched)
        total = 2 * own + residual
        return tuple(
            self.names[at] for at in np.argsort(-total)[:MAX_SUSPECTS] if total[at] >= 0.6 * total.max()
        )

    def _best(self, values: np.ndarray) -> Floats:
        """(2, features). The largest value among each feature's own views, and that of its residual."""
        best = np.zeros((2, len(self.names)))
        np.maximum.at(best, ((~self._own).astype(int), self._feature), values[self._single].astype(float))
        return best
