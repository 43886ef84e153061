"""Faults that a seasonal feature's wander would excuse: stuck values, values beyond the range, and jumps.

Each is measured by one number that grows while the fault lasts. The reference is measured in the same way,
and a live feature has the fault while it is well past the reference's record.
"""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.variance import DEVIATIONS, allowance_for_error
from monitor.detection.wander import record_margin
from monitor.drift import ChangeKind
from monitor.settings import BLOCK
from monitor.views.cells import CELLS, HUGE, QUANTILES, VALUE_CELLS

RUN, MODE, RANGE, JUMP = range(4)
FAULT_KINDS = (ChangeKind.STUCK, ChangeKind.STUCK, ChangeKind.OUT_OF_RANGE, ChangeKind.JUMP)
"""One value in every event; one value in many events; values beyond the range; a step in the median."""
FEWEST_EVENTS = BLOCK * np.array([0.5, 0.5, 2])
"""Added to each record, since a reference that happened to have no such spell proves little."""
FEW = BLOCK // 8
"""So many events of a block may share a value, or be extreme, without a spell going on."""
FAR = 2
"""So many tail lengths beyond the range, or 5 deviations if normal, a value counts as one faulty event."""


@dataclass(frozen=True)
class Spells:
    """Each measure after each block. Shapes (measures, features, blocks), and (features, blocks)."""

    size: Floats
    age: Floats
    """In events."""
    last: Floats
    mode: Floats
    mode_cell: Ints
    median: Floats

    @staticmethod
    def none(features: int) -> "Spells":
        zeros, unknown = np.zeros((JUMP, features, 1)), np.full((features, 1), np.nan)
        return Spells(zeros, zeros, unknown, unknown, np.zeros((features, 1), int), unknown)

    def after(self, blocks: int) -> "Spells":
        return Spells(*(each[..., blocks - 1 : blocks] for each in vars(self).values()))


class Records:
    """The worst that some features did in the reference, and how it is measured."""

    def __init__(
        self,
        views: Ints,
        smooth: Flags,
        numbers: Floats,
        cells: Ints,
        segment: Ints,
        baselines: SegmentBaselines,
    ) -> None:
        """`views` ascend, and are of numeric or categorical features. Only the `smooth` ones can jump.

        The rest is the reference's.
        """
        self.views, self._numeric = views, np.count_nonzero(views < len(numbers))
        self._rarity = 1 - baselines.shares[:, views]
        self.tails: Flags = baselines.pooled.shares[views] < QUANTILES[1]
        """(features, CELLS). Where values beyond the range fall."""
        values = self._values(numbers, cells)
        shares = QUANTILES[[0, 2, -3, -1]]
        ends = [np.quantile(row[row == row], shares) if (row == row).any() else shares for row in values]
        lowest, low, high, highest = np.reshape(ends, (-1, len(shares))).T[:, :, None]
        # A tail of tied values has no length, and anything past it counts in full.
        least = np.maximum((highest - lowest) / 1000, 1 / HUGE)
        self._tails = (lowest, -np.maximum(low - lowest, least)), (highest, np.maximum(highest - high, least))

        whole = len(segment) // BLOCK * BLOCK
        spells, runs = self._measure(
            values[:, :whole], cells[views, :whole], segment[:whole], Spells.none(len(views))
        )
        features = np.arange(len(views))[:, None]
        self._sizes = np.zeros((JUMP, len(views), CELLS))
        np.maximum.at(self._sizes[RUN], (features, cells[views, :whole]), runs)
        np.maximum.at(self._sizes[MODE], (features, spells.mode_cell), spells.size[MODE])
        # A value in most rows, such as 0 at night, has a record of its own, which excuses no other value.
        others = np.max(
            self._sizes, axis=2, keepdims=True, where=baselines.pooled.shares[views] < 0.5, initial=0
        )
        self._sizes = np.maximum(self._sizes, others)
        self._sizes[RANGE] = spells.size[RANGE].max(axis=1, keepdims=True)
        steps = np.abs(np.nan_to_num(np.diff(spells.median)))
        moves = np.count_nonzero(steps, axis=1).clip(1)
        usual = np.sqrt(np.sum(steps**2, axis=1) / moves * allowance_for_error(2 / moves))
        self._margin = record_margin(len(segment))
        self.step = np.maximum(self._margin * steps.max(axis=1, initial=0), DEVIATIONS * usual)
        """(features,). The step between two blocks' medians beyond which it is a jump."""
        self.step[~smooth | (np.arange(len(views)) >= self._numeric) | (self.step == 0)] = np.inf

    def measure(self, numbers: Floats, cells: Ints, segment: Ints, before: Spells) -> Spells:
        """The spells in some whole blocks that follow those `before`."""
        return self._measure(self._values(numbers, cells), cells[self.views], segment, before)[0]

    def excess(self, spells: Spells, rate_ratio: float) -> Floats:
        """Each spell's size over its limit, on a stream with `rate_ratio` events to a reference row."""
        records = self._sizes[:, np.arange(len(self.views))[:, None], spells.mode_cell]
        excess: Floats = spells.size / (
            (self._margin * records + 1) * rate_ratio + FEWEST_EVENTS[:, None, None]
        )
        return excess

    def beyond(self, values: Floats) -> Floats:
        """How far `values` (features, n) lie past the outer 0.1%, in lengths of the 1.5% next to it."""
        distances: Floats = np.fmax(np.fmax(*((values - end) / length for end, length in self._tails)), 0)
        return distances

    def _values(self, numbers: Floats, cells: Ints) -> Floats:
        categories = cells[self.views[self._numeric :]]
        known = np.where(categories < VALUE_CELLS, categories, np.nan)
        return np.vstack([numbers[self.views[: self._numeric]].clip(-HUGE, HUGE), known])

    def _measure(self, values: Floats, cells: Ints, segment: Ints, before: Spells) -> tuple[Spells, Floats]:
        """Also the run's size after every event. An event counts for less, the commoner its value is."""
        shape = len(values), len(segment) // BLOCK, BLOCK
        rarity = self._rarity[segment, np.arange(len(values))[:, None], cells]
        repeats = values == np.hstack([before.last, values[:, :-1]])
        runs, run_ages = _spell(rarity, repeats, before.size[RUN], before.age[RUN], 1)

        blocks = values.reshape(shape)
        ordered = np.sort(blocks)
        middle = (np.count_nonzero(ordered == ordered, axis=2) - 1) // 2
        median = np.where(middle >= FEW, _pick(ordered, middle), np.nan)
        mode = _commonest(ordered)
        is_mode = blocks == mode[..., None]
        first = is_mode.argmax(axis=2)
        mode_cell, expected = (
            _pick(cells.reshape(shape), first),
            BLOCK * (1 - _pick(rarity.reshape(shape), first)),
        )
        ties = np.count_nonzero(is_mode, axis=2) - expected
        same = mode == np.hstack([before.mode, mode[:, :-1]])

        extremes = (self.beyond(values) / FAR).clip(max=FEW).reshape(shape).sum(axis=2)
        ties[self._numeric :] = extremes[self._numeric :] = 0
        gains, goes_on = (
            (np.stack([ties, extremes]) - FEW).clip(0),
            np.stack([same & (ties > FEW), extremes > 1]),
        )
        sizes, ages = _spell(gains, goes_on, before.size[MODE:], before.age[MODE:], BLOCK)
        ends = slice(BLOCK - 1, None, BLOCK)
        size, age = np.vstack([runs[None, :, ends], sizes]), np.vstack([run_ages[None, :, ends], ages])
        return Spells(size, age, values[:, ends], mode, mode_cell, median), runs


@dataclass(frozen=True)
class Found:
    """The faults that are on, for every view."""

    strength: Floats
    """(FAULT_KINDS, views). 0, or from 2 up: past a record, there is no chance to allow for."""
    events: Floats
    """(FAULT_KINDS, views). Their ages."""
    cells: Flags
    """(views, CELLS). Where the faulty values fall."""


class Faults:
    """Follows the live stream's spells. A jump stands until it is undone, or for `window` events."""

    def __init__(self, records: Records, views: int, window: int) -> None:
        self._records, self._views, self._window = records, views, window
        self._spells = Spells.none(len(records.views))
        self._jumps = np.full((2, len(records.views)), np.nan)
        """The level before each open jump, and its age."""
        self._excess: Floats = np.zeros((len(FAULT_KINDS), len(records.views)))

    def scan(self, numbers: Floats, cells: Ints, segment: Ints, rate_ratio: float) -> tuple[int, int] | None:
        """As `DriftDetector.scan`, where the crossing is a fault that begins or ends."""
        if not len(self._records.views):
            return None
        spells = self._records.measure(numbers, cells, segment, self._spells)
        excess = self._records.excess(spells, rate_ratio)
        was_stuck = np.column_stack([self._excess[RUN], excess[RUN, :, :-1]]) >= 1
        jumps = self._follow_jumps(np.hstack([self._spells.median, spells.median]), was_stuck)
        excess = np.vstack([excess, jumps[1:] > 0])
        # A fault is on for as long as its spell, even if the rate changes.
        unbroken = np.vstack([spells.age > BLOCK * np.arange(1, jumps.shape[2] + 1), jumps[1:] > 0])
        was_on = self._excess[..., None] >= 1
        excess = np.where(was_on & unbroken, excess.clip(1), excess)
        self._staged = spells, jumps, excess
        changed = ((excess >= 1) != was_on).any(axis=(0, 1))
        return (int(changed.argmax()) + 1, 1) if changed.any() else None

    def advance(self, blocks: int) -> bool:
        """Move past some of the scanned blocks. Returns whether a feature's last fault has just ended."""
        if not len(self._records.views):
            return False
        (spells, jumps, excess), before = self._staged, self._excess.max(axis=0)
        self._spells, self._jumps, self._excess = (
            spells.after(blocks),
            jumps[..., blocks - 1],
            excess[..., blocks - 1],
        )
        return bool(np.any((before >= 1) & (self._excess.max(axis=0) < 1)))

    @property
    def found(self) -> Found:
        records, on = self._records, self._excess >= 1
        strength, events = np.zeros((2, len(FAULT_KINDS), self._views))
        cells = np.zeros((self._views, CELLS), bool)
        if on.any():
            strength[:, records.views] = on * (1 + self._excess)
            events[:, records.views] = np.where(on, np.vstack([self._spells.age[..., 0], self._jumps[1]]), 0)
            stuck = (on[RUN] | on[MODE])[:, None] & (self._spells.mode_cell == np.arange(CELLS))
            cells[records.views] = stuck | (on[RANGE, :, None] & records.tails) | on[JUMP, :, None]
        return Found(strength, events, cells)

    def _follow_jumps(self, medians: Floats, was_stuck: Flags) -> Floats:
        """The open jumps after each block. A step out of a fault is a recovery, not a jump."""
        records, (level, age) = self._records, self._jumps
        was_sound = ~was_stuck & (records.beyond(medians[:, :-1]) < FAR)
        begins = was_sound & (np.abs(np.diff(medians)) > records.step[:, None])
        jumps = np.full((2, *begins.shape), np.nan)
        for block in range(begins.shape[1] if begins.any() or (age > 0).any() else 0):
            stands = (np.abs(medians[:, block + 1] - level) > records.step / 2) & (age < self._window)
            fresh = np.where(
                begins[:, block] & ~(age > 0), [medians[:, block], np.full(len(age), BLOCK)], np.nan
            )
            level, age = jumps[..., block] = np.where(stands, [level, age + BLOCK], fresh)
        return jumps


def _spell(gains: Floats, goes_on: Flags, size: Floats, age: Floats, step: int) -> tuple[Floats, Floats]:
    """Running sums of `gains`, and their ages, that start afresh wherever a spell does not go on.

    Gains are rounded to eighths of a thousandth, so that the sums do not depend on where a batch ends.
    """
    gains = np.rint(gains * 8192.0, dtype=float) / 8192
    totals, times = np.cumsum(gains, axis=-1), step * np.arange(1, gains.shape[-1] + 1)
    sizes = totals - np.maximum.accumulate(np.where(goes_on, -size, totals - gains), axis=-1)
    return sizes, times - np.maximum.accumulate(np.where(goes_on, -age, times - step), axis=-1)


def _commonest(ordered: Floats) -> Floats:
    """The mode of each sorted block."""
    places = np.arange(BLOCK, dtype=np.int8)
    starts = np.zeros(ordered.shape, np.int8)
    starts[..., 1:] = (ordered[..., 1:] != ordered[..., :-1]) * places[1:]
    return _pick(ordered, np.argmax(places - np.maximum.accumulate(starts, axis=2), axis=2))


def _pick(blocks: np.ndarray, places: Ints) -> np.ndarray:
    return np.take_along_axis(blocks, places[..., None], axis=2)[..., 0]
