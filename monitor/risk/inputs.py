"""A model's inputs as bins, for the trees that estimate its cost."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.risk.boosting import HIDDEN
from monitor.schema.events import Events
from monitor.schema.schema import Kind, Schema
from monitor.views.embedding import EmbeddingChannels

CATEGORY_ROWS = 5
"""A category with fewer reference rows says nothing that trees could use."""


class Binner:
    """Quantile bins for rows of numbers. NaN is HIDDEN."""

    def __init__(self, numbers: Floats) -> None:
        self._edges = [_edges(row[np.isfinite(row)]) for row in numbers]

    def bins(self, numbers: Floats) -> Ints:
        bins = np.empty(numbers.shape, np.uint8)
        for row, edges in enumerate(self._edges):
            bins[row] = edges.searchsorted(numbers[row])
        bins[np.isnan(numbers)] = HIDDEN
        return bins


def _edges(values: Floats) -> Floats:
    """Midway between distinct values, so that rounding never moves a tied one across."""
    distinct, counts = np.unique(values, return_counts=True)
    cuts = np.arange(len(distinct) - 1)
    if len(distinct) > HIDDEN:
        wanted = np.arange(1, HIDDEN) * len(values) / HIDDEN
        cuts = np.unique(np.cumsum(counts).searchsorted(wanted).clip(max=len(distinct) - 2))
    return distinct[cuts] / 2 + distinct[cuts + 1] / 2


class Inputs:
    """Turns events into bins (rows, n). A feature has one row, or several if it is an embedding."""

    def __init__(self, schema: Schema, sample: Events, prediction: Floats) -> None:
        """Categories are ordered by their mean `prediction`, so that a split groups like ones."""
        numeric, categorical, embedded = map(schema.of_kind, (Kind.NUMERIC, Kind.CATEGORICAL, Kind.EMBEDDING))
        self._numeric = [row for row, feature in enumerate(numeric) if not feature.output]
        self._ranks = {
            row: _ranks(sample.codes[row], len(feature.categories), prediction)
            for row, feature in enumerate(categorical)
            if not feature.output
        }
        self.features = [numeric[row].name for row in self._numeric]
        """The feature of each row."""
        self.features += [categorical[row].name for row in self._ranks]
        self._embeddings = []
        for feature, stop in zip(embedded, np.cumsum([feature.width for feature in embedded]), strict=True):
            rows = slice(stop - feature.width, stop)
            embedding = EmbeddingChannels.fit(sample.vectors[rows], sample.vectors[rows])
            self._embeddings.append((rows, embedding))
            self.features += [feature.name] * len(embedding.channels(sample.vectors[rows, :1]))
        self._binner = Binner(self._numbers(sample))

    def bins(self, events: Events) -> Ints:
        return self._binner.bins(self._numbers(events))

    def _numbers(self, events: Events) -> Floats:
        return np.concatenate(
            [
                events.numbers[self._numeric],
                *(ranks[events.codes[row]][None] for row, ranks in self._ranks.items()),
                *(embedding.channels(events.vectors[rows]) for rows, embedding in self._embeddings),
            ]
        )


def _ranks(codes: Ints, categories: int, prediction: Floats) -> Floats:
    """A number for each code. The last two places are those of new and missing values."""
    known = codes >= 0
    rows, sums = (np.bincount(codes[known], each, categories + 2) for each in (None, prediction[known]))
    ranks = np.argsort(np.argsort(sums / rows.clip(1), kind="stable"))
    return np.where(rows >= CATEGORY_ROWS, ranks, np.nan)
