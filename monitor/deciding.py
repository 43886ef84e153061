"""From density ratios to a batch's decisions."""

from collections.abc import Collection

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.draw import uniform
from monitor.events import Events
from monitor.policy import Policy
from monitor.results import REASONS, Alert, Decisions, Reason
from monitor.views import Views

MAX_CAUSES = 3
"""Features named for an abstention that no single one explains."""
_OVER, _OUTSIDE, _INVALID = (REASONS.index(reason) for reason in Reason)


class Ledger:
    """Collects one batch's decisions, a stretch of its valid events at a time, as the policy changes under it."""

    def __init__(
        self, events: Events, first_index: int, positions: Ints | None, views: Views, seed: int, d: float
    ) -> None:
        self._valid, self._first_index, self._positions = events.valid, first_index, positions
        self._views, self._seed = views, seed
        self._rows = np.flatnonzero(events.valid)
        self._outside = views.outside(events)
        self._is_outside = self._outside.any(axis=0)
        self._ratios = np.where(self._is_outside | ~events.valid, np.inf, 1.0)
        self._probability, self._minimax = 1 / self._ratios, 1 / self._ratios
        self._d = np.full(len(events), d)
        self._cause = np.zeros(len(events), np.intp)
        self._causes: dict[tuple[str, ...], int] = {(): 0}

    def enter(
        self,
        start: int,
        policy: Policy,
        cells: Ints,
        scores: Floats,
        leading: tuple[str, ...],
        drifted: Collection[str],
    ) -> None:
        """Weigh the valid events from the `start`th on, whose cells and witness scores are given."""
        rows = self._rows[start : start + cells.shape[1]]
        if not policy.is_flat:
            ratios, sources = policy.weigh(cells, scores)
            self._ratios[rows] *= ratios
            # The witness's two forms come last.
            names = [*self._views.features, None, None]
            for source in np.unique(sources):
                cause = (str(names[source]),) if names[source] in drifted else leading[:MAX_CAUSES]
                self._cause[rows[sources == source]] = self._code(cause)
        if not policy.is_flat or policy.raised_d != 1:
            self._probability[rows], self._minimax[rows] = policy.accept_probabilities(self._ratios[rows])
        self._d[rows] = policy.raised_d

    def follow(self, start: int, d: float) -> None:
        """Give a new threshold to the invalid events after the `start`th valid one."""
        if len(self._rows) < len(self._valid):
            self._d[self._rows[start - 1] + 1 :] = d

    def close(self, alerts: tuple[Alert, ...]) -> Decisions:
        accepted, over_capacity = self._minimax == 1, np.zeros(len(self._valid), bool)
        reason = np.zeros(len(self._valid), np.int8)
        if len(doubtful := np.flatnonzero(~accepted)):
            positions = self._first_index + doubtful if self._positions is None else self._positions[doubtful]
            draws = uniform(self._seed, positions)
            accepted[doubtful] = draws < self._probability[doubtful]
            over_capacity[doubtful] = accepted[doubtful] & (draws >= self._minimax[doubtful])
            reason[doubtful] = np.where(self._valid, np.where(self._is_outside, _OUTSIDE, _OVER), _INVALID)[
                doubtful
            ]
            reason[accepted] = 0
            self._name_outside(np.flatnonzero(reason == _OUTSIDE))
        self._cause[accepted] = 0
        return Decisions(
            self._first_index,
            accepted,
            self._probability,
            self._ratios,
            self._d,
            reason,
            self._cause,
            tuple(self._causes),
            over_capacity,
            alerts,
        )

    def _name_outside(self, rows: Ints) -> None:
        if len(rows):
            packed = np.ascontiguousarray(np.packbits(self._outside[:, rows], axis=0).T)
            _, first, which = np.unique(
                packed.view(f"V{packed.shape[1]}"), return_index=True, return_inverse=True
            )
            names = self._views.supported_features
            codes = [
                self._code(tuple(names[at] for at in np.flatnonzero(self._outside[:, row])))
                for row in rows[first]
            ]
            self._cause[rows] = np.array(codes)[which.ravel()]

    def _code(self, cause: tuple[str, ...]) -> int:
        return self._causes.setdefault(cause, len(self._causes))
