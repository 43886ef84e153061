"""Which features are behind a drift."""

from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.detection.distance import FOREIGN, MISSING
from monitor.detection.faults import FAULT_KINDS, Found
from monitor.detection.forecast import Forecast
from monitor.drift import Change, ChangeKind
from monitor.views.cells import FOREIGN_CELL, MISSING_CELL
from monitor.views.memory import Stretch
from monitor.views.views import Views

LINKED = 0.08
"""From this sum of partial correlations on, a drift in some features shows in another's residual."""
NEARLY = 0.8
"""With this strength in the feature itself, its residual is no mere echo of a neighbour."""
MAX_SUSPECTS = 4
"""Features named for a joint drift: few enough for a person to check."""


class Attribution:
    """Turns the views' evidence into features and kinds of change."""

    def __init__(self, views: Views) -> None:
        self._views = views
        self.names = tuple(dict.fromkeys(name for name in views.features if name is not None))
        self._single = np.flatnonzero([name is not None for name in views.features])
        self._feature = np.array([self.names.index(str(views.features[view])) for view in self._single])
        self._own = views.own[self._single]
        self._past_range = [[0, np.isfinite(edges).sum(), FOREIGN_CELL] for edges in views.edges]
        self._linked = np.zeros((len(self.names), len(self.names)))
        if views.projection is not None:
            self._linked[np.ix_(views.joined, views.joined)] = views.projection.links()

    def drifted(self, forecast: Forecast) -> dict[str, float]:
        """The features with evidence of their own and their magnitudes, strongest first.

        A changed residual names its feature only if no stronger neighbour explains it.
        """
        if not forecast.active.any():
            return {}
        own, residual = self._best(forecast.strength)
        own_active, residual_active = self._best(forecast.active) > 0
        magnitudes = self._best(forecast.magnitude)
        evidence = np.hypot(own, residual)
        named: list[int] = []
        drifted = {}
        for feature in np.argsort(-evidence, kind="stable"):
            explained = self._linked[feature, named].sum() > LINKED if residual_active[feature] else True
            explained &= not (residual_active[feature] and own[feature] > NEARLY)
            if own_active[feature] or not explained:
                named.append(int(feature))
                drifted[self.names[feature]] = float(magnitudes[: 1 if explained else 2, feature].max())
        return dict(sorted(drifted.items(), key=lambda item: -item[1]))

    def changes(
        self, forecast: Forecast, faults: Found, features: dict[str, float], latest: Stretch
    ) -> tuple[Change, ...]:
        """The kinds of change in each of the drifted `features`. `latest` is the last block."""
        changes = []
        for name, magnitude in features.items():
            views = self.groups[self.names.index(name)]
            age = int(forecast.events[views[forecast.strength[views].argmax()]])
            kinds = self._broken(views[0], forecast, faults, latest) or {ChangeKind.SHIFT: age}
            changes += [Change(name, kind, magnitude, events) for kind, events in kinds.items()]
        return tuple(sorted(changes, key=lambda change: change.kind is ChangeKind.SHIFT))

    def _broken(self, view: int, forecast: Forecast, faults: Found, latest: Stretch) -> dict[ChangeKind, int]:
        """The kinds of breakage in a feature's own view, and their ages."""
        if not forecast.active[view]:
            return {}
        gains, age = forecast.shares[view] - forecast.expected[view], int(forecast.events[view])
        is_number, (cell, *_) = view < len(latest.numbers), latest.encoded.cells[view]
        values = latest.numbers[view] if is_number else latest.encoded.cells[view]
        # A steady feature has no records to pass: its cells show a fault at once.
        is_stuck = (values == values[0]).all() and forecast.expected[view, cell] < 0.5
        extremes = gains[self._past_range[view]].sum() if is_number else 0
        found = {
            ChangeKind.MISSING: forecast.evident[view, MISSING] and gains[MISSING_CELL] > 0,
            ChangeKind.STUCK: is_stuck and (is_number or cell < MISSING_CELL),
            ChangeKind.OUT_OF_RANGE: extremes > gains.clip(0).sum() / 2,
            ChangeKind.NEW_VALUE: not is_number
            and forecast.evident[view, FOREIGN]
            and gains[FOREIGN_CELL] > 0,
        }
        recorded = zip(FAULT_KINDS, faults.events[:, view].astype(int).tolist(), strict=True)
        return {kind: age for kind, is_on in found.items() if is_on} | {
            k: events for k, events in recorded if events
        }

    def suspects(self, strength: Floats, reliance: Floats | None) -> tuple[str, ...]:
        """For a drift that no feature shows alone: those the witness relies on, or else the nearest."""
        if reliance is None or reliance.max() <= 0:
            reliance = np.sum(self._best(strength) ** 2, axis=0)
        likeliest = np.argsort(-reliance)[:MAX_SUSPECTS]
        return tuple(self.names[at] for at in likeliest if reliance[at] > reliance.max() / 2)

    @cached_property
    def groups(self) -> list[Ints]:
        """Each feature's views."""
        return [self._single[self._feature == feature] for feature in range(len(self.names))]

    def _best(self, values: np.ndarray) -> Floats:
        """(2, features). The largest value among each feature's own views, and that of its residual."""
        best = np.zeros((2, len(self.names)))
        np.maximum.at(best, ((~self._own).astype(int), self._feature), values[self._single].astype(float))
        return best
