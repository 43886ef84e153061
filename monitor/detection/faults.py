"""Faults that a seasonal feature's wander would excuse: stuck values, values beyond the range, and jumps.

A live feature has one while its spell is well past the reference's record.
"""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.spells import MEASURES, MODE, RANGE, RUN, Records, Spells
from monitor.drift import ChangeKind
from monitor.settings import BLOCK
from monitor.views.cells import CELLS

JUMP = MEASURES
FAULT_KINDS = (ChangeKind.STUCK, ChangeKind.STUCK, ChangeKind.OUT_OF_RANGE, ChangeKind.JUMP)
"""Those of `RUN`, `MODE`, `RANGE` and `JUMP`."""


@dataclass(frozen=True)
class Found:
    """The faults that are on, for every view."""

    strength: Floats
    """(FAULT_KINDS, views). 0, or from 2 up: past a record, there is no chance to allow for."""
    events: Floats
    """(FAULT_KINDS, views). Their ages."""
    cells: Flags
    """(views, CELLS). Where the faulty values fall."""
    mended: bool
    """Whether some feature's last fault has ended since the report before."""


class Faults:
    """Follows the live stream's spells. A jump stands until it is undone, or for `window` events."""

    def __init__(self, records: Records, views: int, window: int) -> None:
        self._records, self._views, self._window = records, views, window
        self._spells = Spells.none(len(records.views))
        self._jumps = np.full((2, len(records.views)), np.nan)
        """The level before each open jump, and its age."""
        self._excess: Floats = np.zeros((len(FAULT_KINDS), len(records.views)))
        self._reported = self._excess >= 1

    def stage(self, numbers: Floats, cells: Ints, segment: Ints) -> None:
        """As `DriftDetector.stage`."""
        if len(self._records.views):
            self._ahead = self._records.measure(numbers, cells, segment, self._spells)

    def scan(self, blocks: int, ratios: Floats, pauses: Ints) -> tuple[int, int] | None:
        """As `DriftDetector.scan`, where the crossing is a fault that begins or ends.

        In each view, that does not count before its one of the blocks `pauses`.
        """
        if not len(self._records.views):
            return None
        spells = self._ahead[:blocks]
        excess = self._records.excess(spells, ratios)
        was_stuck = np.column_stack([self._excess[RUN], excess[RUN, :, :-1]]) >= 1
        jumps = self._follow_jumps(np.hstack([self._spells.median, spells.median]), was_stuck)
        excess = np.vstack([excess, jumps[1:] > 0])
        # A fault is on for as long as its spell, even if the rate changes.
        unbroken = np.vstack([spells.age > BLOCK * np.arange(1, jumps.shape[2] + 1), jumps[1:] > 0])
        was_on = self._excess[..., None] >= 1
        excess = np.where(was_on & unbroken, excess.clip(1), excess)
        self._scanned = jumps, excess
        heeded = np.arange(1, jumps.shape[2] + 1) >= pauses[self._records.views, None]
        changed = (((excess >= 1) != self._reported[..., None]) & heeded).any(axis=(0, 1))
        return (int(changed.argmax()) + 1, 1) if changed.any() else None

    def advance(self, blocks: int) -> None:
        """Move past some of the scanned blocks."""
        if len(self._records.views):
            self._spells, self._ahead = self._ahead[blocks - 1 : blocks], self._ahead[blocks:]
            self._jumps, self._excess = (each[..., blocks - 1] for each in self._scanned)

    def report(self) -> Found:
        """The faults as they are now. The next crossing is a change from these."""
        records, on = self._records, self._excess >= 1
        mended, self._reported = bool(np.any(self._reported.any(axis=0) & ~on.any(axis=0))), on
        strength, events = np.zeros((2, len(FAULT_KINDS), self._views))
        cells = np.zeros((self._views, CELLS), bool)
        if on.any():
            strength[:, records.views] = on * (1 + self._excess)
            events[:, records.views] = np.where(on, np.vstack([self._spells.age[..., 0], self._jumps[1]]), 0)
            stuck = (on[RUN] | on[MODE])[:, None] & (self._spells.mode_cell == np.arange(CELLS))
            cells[records.views] = stuck | (on[RANGE, :, None] & records.tails) | on[JUMP, :, None]
        return Found(strength, events, cells, mended)

    def jump_age(self, view: int) -> int:
        """How many events ago the view's open jump was, or 0. It is up to date between reports too."""
        return int(np.nansum(self._jumps[1, self._records.views == view]))

    def _follow_jumps(self, medians: Floats, was_stuck: Flags) -> Floats:
        """The open jumps after each block. A step out of a fault is a recovery, not a jump."""
        records, (level, age) = self._records, self._jumps
        was_sound = ~was_stuck & (records.beyond(medians[:, :-1]) < 1)
        begins = was_sound & (np.abs(np.diff(medians)) > records.step[:, None])
        jumps = np.full((2, *begins.shape), np.nan)
        for block in range(begins.shape[1] if begins.any() or (age > 0).any() else 0):
            stands = (np.abs(medians[:, block + 1] - level) > records.step / 2) & (age < self._window)
            fresh = np.where(
                begins[:, block] & ~(age > 0), [medians[:, block], np.full(len(age), BLOCK)], np.nan
            )
            level, age = jumps[..., block] = np.where(stands, [level, age + BLOCK], fresh)
        return jumps
