"""Everything that a monitor derives from a reference before the first event."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.copies import numbered_by_original
from monitor.embedding import teaching_rows
from monitor.errors import InputError
from monitor.events import Events
from monitor.expectation import Expectation
from monitor.persistence import roughness
from monitor.schema import Schema
from monitor.segments import Segments
from monitor.settings import BLOCK
from monitor.views import Encoded, Views
from monitor.wander import Wander

HALF_RUNS, MIN_RUN = 32, 256
"""The reference is dealt into halves in such runs: both see every season, few neighbours are parted."""
WITNESS_ROWS = 8192
"""Reference rows that a witness trains on, and as many to test it, which bounds the time that it takes."""


class Calibration:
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
        if set(names) <= set(mute):
            raise InputError("Every feature is muted, which leaves nothing to watch.")
        self.muted = frozenset(mute)
        teaching = teaching_rows(len(sample)) & bool(len(sample.vectors))
        teaching_vectors, kept = sample.vectors[:, teaching], 1 - teaching.mean()
        if teaching.any():
            sample, rows, unbroken = sample[~teaching], round(rows * kept), round(unbroken * kept)
        self.rate = _rate(sample.times, rows)
        """Reference rows a second, where it has times."""

        self.segments = Segments(schema, sample, segment)
        self.schema = self.segments.schema
        self.sample, self.segment = self.segments.apply(sample)
        if self.sample.unseen is not None:
            known = np.equal(self.sample.unseen, None).all(axis=0)  # type: ignore[call-overload]
            self.sample, self.segment = self.sample[known], self.segment[known]
        self.views = views = Views(self.schema, self.sample, teaching_vectors, mute)

        originals = numbered_by_original(self.sample.numbers)
        self.distinct = float(originals.max() + 1) / len(originals)
        """The share of rows that are not copies of another."""
        runs = min(HALF_RUNS, 2 * -(-len(originals) // (2 * MIN_RUN)))
        self.first_half = originals * runs // (originals.max() + 1) % 2 == 0
        """The rows that a witness trains on. Copies stay together, or its test would leak."""
        ordered = np.arange(len(views)) < views.ordered
        expectation = Expectation.fit(
            views.sample.cells, self.segment, len(self.segments), ordered, views.support.lacking
        )
        self.expectation = replace(expectation, sizes=expectation.sizes * np.float32(self.distinct))
        self.unbroken_blocks = unbroken // BLOCK
        self.wander = Wander.fit(views.sample.cells, self.segment, expectation, self.unbroken_blocks)
        self.roughness = roughness(views.sample.cells[:, : 256 * BLOCK])
        self.cell_variance = views.sample.cells.var(axis=1, dtype=np.float32)

    @cached_property
    def held_out(self) -> tuple[Encoded, Ints]:
        """The rows that a witness is tested on, in evenly spread blocks, and their segments."""
        rows = np.flatnonzero(~self.first_half)
        blocks = rows[: len(rows) // BLOCK * BLOCK].reshape(-1, BLOCK)
        rows = blocks[:: -(-len(rows) // WITNESS_ROWS)].ravel()
        return self.views.sample.take(rows), self.segment[rows]


def _rate(times: Floats | None, rows: int) -> float | None:
    if times is None or not len(known := times[np.isfinite(times)]):
        return None
    # The middle of the span, so that a few wild times do not stretch it.
    first, last = np.quantile(known, [0.05, 0.95])
    return float(0.9 * rows / (last - first)) if last > first else None
