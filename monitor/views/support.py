"""Where the reference has no support, so that events are refused from the first."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.schema.events import MISSING, UNSEEN, Events
from monitor.schema.schema import Kind, Schema
from monitor.views.cells import CELLS, FOREIGN_CELL, MISSING_CELL, ROUNDING, flat_cells


@dataclass(frozen=True)
class Bounds:
    """The interval beyond which a number is far outside the reference. Both ends have shape (rows, 1)."""

    low: Floats
    high: Floats

    @staticmethod
    def fit(numbers: Floats) -> "Bounds":
        ends = np.array([(-_upper_bound(-values), _upper_bound(values)) for values in numbers]).reshape(-1, 2)
        return Bounds(ends[:, :1], ends[:, 1:])

    def excludes(self, numbers: Floats) -> Flags:
        return (numbers < self.low) | (numbers > self.high)


def _upper_bound(values: Floats) -> float:
    """Past the maximum by three times the last percentile's length, so heavy tails get more room."""
    finite = values[np.isfinite(values)]
    if np.isposinf(values).any():
        return np.inf
    if not len(finite):
        return -np.inf
    lowest, low, high, highest = np.quantile(finite, [0, 0.01, 0.99, 1], method="nearest").tolist()
    body = high - low or highest - lowest
    margin = max(3 * (highest - high), body / 2) or ROUNDING * abs(highest)
    return float(highest + margin)


class Support:
    """The values that are outside the reference."""

    def __init__(
        self, schema: Schema, bounds: Bounds, features: list[str | None], gating: Flags, cells: Ints
    ) -> None:
        """`features` and `gating` describe the views, and `cells` are the reference's."""
        numeric, categorical, embedded = map(schema.of_kind, (Kind.NUMERIC, Kind.CATEGORICAL, Kind.EMBEDDING))
        self.features = [feature.name for feature in (*numeric, *categorical, *embedded)]
        """The rows of `outside`."""
        self.lacking = np.zeros((len(features), CELLS), bool)
        """(views, CELLS). Cells where the reference has no mass and none is to be expected."""
        expected = {
            MISSING_CELL: {feature.name for feature in schema.features if feature.optional},
            FOREIGN_CELL: {feature.name for feature in categorical if feature.novelty},
        }
        for cell, names in expected.items():
            self.lacking[:, cell] = (
                gating & ~(cells == cell).any(axis=1) & [name not in names for name in features]
            )

        own = self.lacking[[features.index(name) for name in self.features], :, None]
        numbers, self._codes, self._vectors = np.split(own, [len(numeric), len(numeric) + len(categorical)])
        self._nullable = np.flatnonzero(~numbers[:, MISSING_CELL])
        self._low = np.where(numbers[:, FOREIGN_CELL], bounds.low, -np.inf)
        self._high = np.where(numbers[:, FOREIGN_CELL], bounds.high, np.inf)
        self._vector_starts = np.cumsum([0, *(feature.width for feature in embedded)])[:-1]

    def outside(self, events: Events) -> Flags:
        """(features, n). Which values have no support. Far cheaper than encoding them."""
        numbers, codes = events.numbers, events.codes
        # NaN fails every comparison, so it is outside unless the reference has nulls too.
        rows = [~((numbers >= self._low) & (numbers <= self._high))]
        if len(self._nullable):
            rows[0][self._nullable] &= ~np.isnan(numbers[self._nullable])
        if len(codes):
            unseen = (codes == UNSEEN) & self._codes[:, FOREIGN_CELL]
            rows.append(unseen | ((codes == MISSING) & self._codes[:, MISSING_CELL]))
        if len(self._vectors):
            rows.append(np.isnan(events.vectors[self._vector_starts]) & self._vectors[:, MISSING_CELL])
        return np.vstack(rows) if len(rows) > 1 else rows[0]

    def refuses(self, cells: Ints) -> Flags:
        """(n,). The same for whole events that are already encoded."""
        if cells.max(initial=0) < MISSING_CELL:
            return np.zeros(cells.shape[1], bool)
        refused: Flags = np.count_nonzero(self.lacking.take(flat_cells(cells)), axis=0) > 0
        return refused
