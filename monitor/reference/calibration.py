"""Everything that a monitor derives from a reference before the first event."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.detection.autocorrelation import Steps
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.distance import LOCATION
from monitor.detection.screen import Products
from monitor.detection.spells import Records
from monitor.detection.wander import Wander
from monitor.errors import InputError
from monitor.inference.copies import numbered_by_original
from monitor.schema.events import Events
from monitor.schema.schema import Schema
from monitor.settings import BLOCK, MIN_WINDOW
from monitor.views.embedding import component_rows
from monitor.views.glitches import without_glitches
from monitor.views.segments import Segments
from monitor.views.views import Encoded, Views

HALF_RUNS = 32
"""The reference is dealt into halves in such runs: both see every season, few neighbours are parted."""
ENOUGH_ROWS = 8192
"""Reference rows for any work that is repeated live, such as training a witness or testing it."""


class Calibration:
    """A reference's views, baselines, wander and records."""

    def __init__(
        self,
        schema: Schema,
        sample: Events,
        rows: int,
        unbroken: int,
        segment: str | None,
        mute: Collection[str],
    ) -> None:
        """`sample` is taken from `rows` rows, in runs of `unbroken`."""
        names = [feature.name for feature in schema.features]
        if unknown := [name for name in mute if name not in names]:
            raise InputError(
                f"Cannot mute {unknown[0]!r}: the reference's features are {', '.join(names[:50])}."
            )
        if all(feature.name in mute for feature in schema.features if not feature.output):
            raise InputError("Every input is muted, which leaves nothing to watch.")
        self.muted = frozenset(mute)
        fitting = component_rows(len(sample)) & bool(len(sample.vectors))
        fitting_vectors, kept = sample.vectors[:, fitting], 1 - fitting.mean()
        if fitting.any():
            sample, rows, unbroken = sample[~fitting], round(rows * kept), round(unbroken * kept)
        self.rate = _rate(sample.times, rows)
        """Reference rows a second, where it has times."""

        self.segments = Segments(schema, sample, segment)
        self.schema = self.segments.schema
        self.sample, self.segment = self.segments.apply(sample)
        if self.sample.unseen is not None:
            known = np.equal(self.sample.unseen, None).all(axis=0)  # type: ignore[call-overload]
            self.sample, self.segment = self.sample[known], self.segment[known]
        numbers, self.glitches = without_glitches(self.sample.numbers)
        """The wild values that were left out, by the row of their numeric feature."""
        self.sample = replace(self.sample, numbers=numbers)
        self.views = views = Views(self.schema, self.sample, fitting_vectors, mute)

        originals = numbered_by_original(self.sample.numbers)
        self.distinct = float(originals.max() + 1) / len(originals)
        """The share of rows that are not copies of another."""
        runs = min(HALF_RUNS, 2 * -(-len(originals) // (2 * MIN_WINDOW)))
        self.first_half = originals * runs // (originals.max() + 1) % 2 == 0
        """The rows that a witness trains on. Copies stay together, or its test would leak."""
        ordered = np.arange(len(views)) < views.ordered
        cells = views.sample.cells
        baselines = SegmentBaselines.fit(cells, self.segment, len(self.segments), ordered)
        self.baselines = replace(baselines, sizes=baselines.sizes * np.float32(self.distinct))
        self.wander = Wander.fit(cells, self.segment, baselines, unbroken, max(rows / len(sample), 1))
        self.steps = Steps.of(views.sample)
        # A fault in a steady feature shows in its cells at once; only wander can hide one.
        single = (np.arange(len(views)) < len(numbers)) | ~ordered
        wandering = np.flatnonzero(single & views.watched & (self.wander.size > 0))
        # A jump is news only where most of a level carries over from one block to the next.
        smooth = self.wander.variance[LOCATION, 0, wandering] > 0.5**2
        self.records = Records(wandering, smooth, numbers, cells, self.segment, baselines)

    @cached_property
    def products(self) -> Products:
        return Products.fit(self.views, self.wander)

    @cached_property
    def held_out(self) -> tuple[Encoded, Ints]:
        """The rows that a witness is tested on, in evenly spread blocks, and their segments."""
        rows = np.flatnonzero(~self.first_half)
        blocks = rows[: len(rows) // BLOCK * BLOCK].reshape(-1, BLOCK)
        rows = blocks[:: -(-len(rows) // ENOUGH_ROWS)].ravel()
        return self.views.sample.take(rows), self.segment[rows]


def _rate(times: Floats | None, rows: int) -> float | None:
    if times is None or not len(known := times[np.isfinite(times)]):
        return None
    # The middle of the span, so that a few wild times do not stretch it.
    first, last = np.quantile(known, [0.05, 0.95])
    return float(0.9 * rows / (last - first)) if last > first else None
