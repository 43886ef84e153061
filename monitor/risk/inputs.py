"""A model's inputs as bins, for the trees that estimate its cost."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.fitting.boosting import HIDDEN
from monitor.schema.events import Events
from monitor.schema.schema import Kind, Schema
from monitor.views.embedding import EmbeddingChannels

CATEGORY_ROWS = 5
"""A category with fewer reference rows says nothing that trees could use."""
_DISTANCES = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)


class Binner:
    """Quantile bins for rows of numbers. NaN is HIDDEN.

    A number's distance from the median, cut to the top half of a float32, indexes a table. That keeps two
    digits of the distance, and is twenty times as fast as a search among the edges.
    """

    def __init__(self, numbers: Floats) -> None:
        finite = [row[np.isfinite(row)] for row in numbers]
        self._centres = np.array([np.median(row) if len(row) else 0 for row in finite]).reshape(-1, 1)
        self._table = np.empty((len(numbers), len(_DISTANCES)), np.uint8)
        for table, keys in zip(self._table, self._keys(numbers), strict=True):
            distances = _DISTANCES[keys]
            table[:] = _edges(distances[np.isfinite(distances)]).searchsorted(_DISTANCES)
        self._table[:, np.isnan(_DISTANCES)] = HIDDEN

    def bins(self, numbers: Floats) -> Ints:
        rows = np.arange(len(numbers))[:, None] * len(_DISTANCES)
        bins: Ints = self._table.take(self._keys(numbers) + rows)
        return bins

    @np.errstate(over="ignore")
    def _keys(self, numbers: Floats) -> Ints:
        keys: Ints = (numbers - self._centres).astype(np.float32).view(np.uint32) >> 16
        return keys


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
        self.plain = len(self.features)
        """How many rows come before those of the embeddings."""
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
