"""Measuring stuck values, values beyond the range and jumps, alike in the reference and in the live stream.

A spell is a row of blocks that show one fault, and its size is about the number of faulty events in it.
Shapes: values (features, n), anything of each block (features, blocks).
"""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints, on_grid
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.variance import DEVIATIONS, allowance_for_error
from monitor.settings import BLOCK
from monitor.views.cells import CELLS, HUGE, QUANTILES, VALUE_CELLS

RUN, MODE, RANGE = range(MEASURES := 3)
"""One value in every event; one value in many events; values beyond the range."""
FEWEST_EVENTS = BLOCK * np.array([0.5, 0.5, 2])[:, None, None]
"""Added to each record, which may be small by chance. Weather leaves its range for a block or two."""
FEW = BLOCK // 8
"""So many events of a block may share a value, or be extreme, without adding to a spell."""
FAR = 2
"""So many tail lengths beyond the range, or 5 deviations if normal, a value counts as one faulty event."""


@dataclass(frozen=True)
class Spells:
    """How things stand after each block."""

    size: Floats
    """(MEASURES, features, blocks)."""
    age: Floats
    """The same in events."""
    last: Floats
    mode: Floats
    mode_cell: Ints
    median: Floats

    @staticmethod
    def none(features: int) -> "Spells":
        zeros, unknown = np.zeros((MEASURES, features, 1)), np.full((features, 1), np.nan)
        return Spells(zeros, zeros, unknown, unknown, np.zeros((features, 1), int), unknown)

    def __getitem__(self, blocks: slice) -> "Spells":
        return Spells(*(each[..., blocks] for each in vars(self).values()))


class Records:
    """The largest spells and steps of some features in the reference."""

    def __init__(
        self,
        views: Ints,
        smooth: Flags,
        numbers: Floats,
        cells: Ints,
        segment: Ints,
        baselines: SegmentBaselines,
    ) -> None:
        """`views` ascend, and are of numeric or categorical features. Only the `smooth` ones can jump."""
        self.views, self._numeric = views, np.count_nonzero(views < len(numbers))
        self._shares, shares = baselines.shares[:, views], baselines.pooled.shares[views]
        self.tails: Flags = shares < QUANTILES[1]
        """(features, CELLS). Where values beyond the range fall."""
        levels = QUANTILES[[0, 2, -3, -1]]
        known = (row[~np.isnan(row)] for row in self._values(numbers, cells))
        ends = [np.quantile(row, levels) if len(row) else levels for row in known]
        lowest, low, high, highest = np.reshape(ends, (-1, len(levels))).T[:, :, None]
        # A tail of tied values has no length, and anything past it is far.
        least = np.maximum((highest - lowest) * QUANTILES[0], 1 / HUGE)
        self._ends = (
            (lowest, -FAR * np.maximum(low - lowest, least)),
            (highest, FAR * np.maximum(highest - high, least)),
        )

        whole, margin = len(segment) // BLOCK * BLOCK, record_margin(len(segment))
        spells = self.measure(numbers[:, :whole], cells[:, :whole], segment[:whole], Spells.none(len(views)))
        sizes = np.zeros((MEASURES, len(views), CELLS))
        measure, feature, _ = np.indices(spells.size.shape)
        np.maximum.at(sizes, (measure, feature, spells.mode_cell), spells.size)
        # A value in most rows, such as 0 at night, has a record of its own, which excuses no other value.
        sizes = np.maximum(sizes, np.max(sizes, axis=2, keepdims=True, where=shares < 0.5, initial=0))
        sizes[RANGE] = sizes[RANGE].max(axis=1, keepdims=True)
        # A category that merely grows commoner has far longer runs, and its cell shows that.
        sizes[RUN, self._numeric :] *= margin
        self._limits = margin * sizes + 1

        steps = np.abs(np.nan_to_num(np.diff(spells.median)))
        moves = np.count_nonzero(steps, axis=1).clip(1)
        usual = np.sqrt(np.sum(steps**2, axis=1) / moves * allowance_for_error(2 / moves))
        # One deviation more than other limits, since a jump alerts at once, however fast the stream.
        self.step = np.maximum(margin * steps.max(axis=1, initial=0), (DEVIATIONS + 1) * usual)
        """(features,). The step between two blocks' medians beyond which it is a jump."""
        self.step[~smooth | (self.step == 0)] = np.inf

    def excess(self, spells: Spells, ratios: Floats) -> Floats:
        """Each spell's size over its limit, where each view's record is stretched by its one of `ratios`."""
        limits = self._limits[:, np.arange(len(self.views))[:, None], spells.mode_cell]
        excess: Floats = spells.size / (limits * ratios[self.views, None] + FEWEST_EVENTS)
        return excess

    def beyond(self, values: Floats) -> Floats:
        """How far `values` lie past the outer 0.1%, where 1 is `FAR` lengths of the 1.5% next to it."""
        distances: Floats = np.fmax(np.fmax(*((values - end) / length for end, length in self._ends)), 0)
        return distances

    def measure(self, numbers: Floats, cells: Ints, segment: Ints, before: Spells) -> Spells:
        """The spells in some whole blocks that follow those `before`."""
        values = self._values(numbers, cells)
        features, count = np.arange(len(values))[:, None], np.arange(len(segment) // BLOCK)
        blocks = values.reshape(len(values), len(count), BLOCK)
        cells, segment = cells[self.views].reshape(blocks.shape), segment.reshape(-1, BLOCK)

        # A repeat counts for less, the commoner its value is.
        last = blocks[..., -1]
        differs = blocks[..., ::-1] != last[..., None]
        run = np.where(differs.any(axis=2), differs.argmax(axis=2), BLOCK)
        rarity = 1 - self._shares[segment[:, -1], features, cells[..., -1]]

        ordered = np.sort(blocks)
        middle = (BLOCK - 1 - np.isnan(ordered).sum(axis=2, dtype=np.int8)) // 2
        median = np.where(middle >= FEW, ordered[features, count, middle], np.nan)
        repeats = _repeats(ordered)
        at = repeats.argmax(axis=2)
        mode = ordered[features, count, at]
        first = (blocks == mode[..., None]).argmax(axis=2)
        mode_cell = cells[features, count, first]
        ties = (
            repeats[features, count, at]
            + 1
            - BLOCK * self._shares[segment[count, first], features, mode_cell]
        )

        extremes = np.minimum(self.beyond(values), FEW).reshape(blocks.shape).sum(axis=2)
        ties[self._numeric :] = extremes[self._numeric :] = 0
        gains = np.array([run * rarity, ties - FEW, extremes - FEW]).clip(0)
        goes_on = np.array(
            [
                (run == BLOCK) & (last == np.hstack([before.last, last[:, :-1]])),
                (ties > 1) & (mode == np.hstack([before.mode, mode[:, :-1]])),
                extremes > 1,
            ]
        )
        # On a grid, the sums do not depend on where a batch ends.
        size = _running(on_grid(gains.astype(float), 12), goes_on, before.size)
        age = _running(BLOCK * (goes_on | (gains > 0)), goes_on, before.age)
        return Spells(size, age, last, mode, mode_cell, median)

    def _values(self, numbers: Floats, cells: Ints) -> Floats:
        categories = cells[self.views[self._numeric :]]
        known = np.where(categories < VALUE_CELLS, categories, np.nan)
        return np.vstack([numbers[self.views[: self._numeric]].clip(-HUGE, HUGE), known])


def record_margin(rows: int) -> float:
    """How far past the record of so many rows evidence must be: 1.5 times for 10,000, and twice for 1,000.

    With an exponential tail, a record grows as the logarithm of the rows, and live events are a million.
    """
    return float(np.log(1e6) / np.log(rows))


def _running(gains: np.ndarray, goes_on: Flags, before: Floats) -> Floats:
    """Running sums of `gains` from `before`, which start afresh wherever a spell does not go on."""
    totals = np.cumsum(gains, axis=-1)
    sums: Floats = totals - np.maximum.accumulate(np.where(goes_on, -before, totals - gains), axis=-1)
    return sums


def _repeats(ordered: Floats) -> Ints:
    """How many equal values come before each one in its sorted block."""
    places = np.arange(BLOCK, dtype=np.int8)
    starts = np.zeros(ordered.shape, np.int8)
    starts[..., 1:] = (ordered[..., 1:] != ordered[..., :-1]) * places[1:]
    return places - np.maximum.accumulate(starts, axis=2)
