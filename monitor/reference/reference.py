"""The data that a model is known to be good on."""

import hashlib
from collections.abc import Collection
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.inference.adequacy import Finding, require_usable
from monitor.inference.sorting import sorting_feature
from monitor.reference.calibration import Calibration
from monitor.reference.insight import Insight
from monitor.reference.joining import scattered
from monitor.risk.cost_model import CostModel
from monitor.risk.inference import infer_with_model, name_columns
from monitor.risk.model import ModelColumns, Outputs
from monitor.schema.columns import columns_of
from monitor.schema.events import Events
from monitor.schema.names import ABSENT, match
from monitor.schema.schema import Schema
from monitor.settings import BLOCK
from monitor.views.segments import CLOCK_SEGMENTS

MIN_ROWS = 8 * BLOCK
"""Fewer cannot place the tail cells, nor show how the data wanders."""
MAX_ROWS = 2**16
"""More would sharpen shares that are already known far better than the tolerance."""
MAX_VALUES = 4_000_000
"""Wide references keep fewer rows, to bound the sidecar's memory."""
RUNS = 32
"""A larger table is kept as this many unbroken runs, which preserves how neighbouring rows correlate."""


@dataclass(frozen=True, eq=False)
class Reference:
    """A schema and a sample of rows in time order. All else is derived from them.

    >>> reference = Reference.fit({"amount": np.random.default_rng(0).normal(40, 5, 2000)})
    >>> [(feature.name, feature.kind.value) for feature in reference.schema.features]
    [('amount', 'numeric')]
    """

    schema: Schema
    sample: Events
    rows: int
    """How many rows the sample was taken from."""
    segment: str | None = None
    model: ModelColumns = field(default_factory=ModelColumns)
    labels: Floats | None = None
    costs: Floats | None = None
    """Those of the sample's rows, where the model's predictions are known too."""
    findings: tuple[Finding, ...] = field(default=(), repr=False)
    """Why `fit` gave each column its kind. Not stored."""
    sorted_by: str | None = field(default=None, repr=False)
    """The feature by which `fit` found the table sorted, so that it shuffled the rows. Not stored."""

    @staticmethod
    def fit(
        table: Any,
        *,
        ignore: Collection[str] = (),
        categorical: Collection[str] = (),
        numeric: Collection[str] = (),
        time: str | None = None,
        segment: str | None = None,
        prediction: str | None = None,
        score: str | None = None,
        score_of: str | None = None,
        label: str | None = None,
        cost: str | None = None,
        reviewed: int = 0,
    ) -> "Reference":
        """Learn from a pandas, polars or Arrow table, a dict of columns or a list of dicts.

        Rows are taken to be in time order unless the column `time` orders them. `segment` names a column,
        or "hour" or "weekday" of the event time, whose mix may change freely. The last `reviewed` rows
        were picked for review, and so are no stretch of the stream.

        `prediction`, `score`, `label` and `cost` name the model's columns. `score_of` says what the
        score is the probability of, where the predictions do not show it: "predicted", or a class.
        """
        columns = columns_of(table)
        if segment is not None:
            (column,) = match((segment,), columns)
            if column is not ABSENT and column in columns:
                segment = column
                categorical = [*([categorical] if isinstance(categorical, str) else categorical), column]
            elif segment not in CLOCK_SEGMENTS or time is None:
                raise InputError(
                    f"The segment {segment!r} is not a column. Name one, or use 'hour' or 'weekday' together "
                    "with a time column."
                )
        names = name_columns(columns, prediction=prediction, score=score, label=label, cost=cost)
        options = {"ignore": ignore, "categorical": categorical, "numeric": numeric}
        schema, findings, model = infer_with_model(columns, names, score_of, time, **options)
        events = schema.coerce(columns)
        require_usable(schema, findings, columns, events)
        usable = np.flatnonzero(events.valid)
        order, picked = np.split(usable, [np.searchsorted(usable, len(events) - reviewed)])
        if len(order) < MIN_ROWS:
            raise InputError(f"The reference has {len(order)} usable rows and needs at least {MIN_ROWS}.")
        sorted_by = None
        if events.times is not None:
            order = order[np.argsort(events.times[order], kind="stable")]
        elif sorted_by := sorting_feature(schema, events, order):
            order = np.random.default_rng(0).permutation(order)
        room = min(MAX_ROWS, MAX_VALUES // sum(feature.width for feature in schema.features))
        kept = order[_runs(len(order), max(room, 4 * RUNS * BLOCK))]
        kept = scattered(kept, picked, in_place=len(kept) < len(order))
        sample = replace(events[kept], unseen=None)
        labels, costs = (None if each is None else each[kept] for each in (model.labels, model.costs))
        if model.costs is not None:
            # Reviewed rows were picked for their risk, so they would raise the unit of all costs.
            model = replace(
                model, columns=replace(model.columns, mean_cost=float(model.costs[order].mean()) or None)
            )
        reference = Reference(
            schema, sample, len(usable), segment, model.columns, labels, costs, findings, sorted_by
        )
        distinct = round(reference.calibration().distinct * len(sample))
        if distinct < min(MIN_ROWS, len(sample) // 2):
            raise InputError(
                f"The reference is copies of {distinct} rows and needs at least {MIN_ROWS} distinct ones."
            )
        return reference

    @cached_property
    def id(self) -> str:
        """Eight hex digits that change whenever the content does."""
        features = [(f.name, f.kind.value, f.width, f.categories) for f in self.schema.features]
        digest = hashlib.sha256(repr((features, self.schema.time, self.rows, self.segment)).encode())
        # Only what is set, so that a file keeps its id as the format grows.
        entries = [feature.entry for feature in self.schema.features]
        if any(later := (*astuple(self.model), self.schema.unwraps, self.schema.day_first, *entries)):
            digest.update(repr(later).encode())
        sample = self.sample
        for values in (sample.numbers, sample.codes, sample.vectors, sample.times, self.labels, self.costs):
            if values is not None:
                digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()[:8]

    @cached_property
    def cost_model(self) -> CostModel | None:
        """None without the model's predictions, or without any error of its to learn from."""
        if self.costs is None or not self.costs.any() or not self.model.mean_cost:
            return None
        return CostModel(
            Outputs(self.schema, self.model), self.sample, self.labels, self.costs / self.model.mean_cost
        )

    @cached_property
    def insight(self) -> Insight:
        return Insight.of(self.calibration(), self.sorted_by)

    def calibration(self, mute: Collection[str] = ()) -> Calibration:
        """The views and their limits, without the `mute`d features."""
        return self._calibrate(mute) if mute else self._whole

    @cached_property
    def _whole(self) -> Calibration:
        return self._calibrate(())

    def _calibrate(self, mute: Collection[str]) -> Calibration:
        unbroken = len(self.sample) // (RUNS if len(self.sample) < self.rows else 1)
        return Calibration(self.schema, self.sample, self.rows, unbroken, self.segment, mute)


def _runs(rows: int, room: int) -> Any:
    """The rows to keep. Runs start at irregular places, so as not to echo a daily cycle."""
    if rows <= room:
        return slice(None)
    length, stretch = room // RUNS // BLOCK * BLOCK, rows // RUNS
    offsets = (np.arange(RUNS) * (5**0.5 - 1) / 2 % 1 * (stretch - length)).astype(int)
    return ((np.arange(RUNS) * stretch + offsets)[:, None] + np.arange(length)).ravel()
