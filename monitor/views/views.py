"""A reference's views, and the encoding of events into their cells.

Views come in this order: numeric features, joint channels, embeddings' channels, categorical features.
All but the last kind are ordered, and have a channel: a number on a roughly standard normal scale.
"""

import copy
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.schema.events import Events
from monitor.schema.schema import Kind, Schema
from monitor.views.categories import category_cells, with_singletons_unseen
from monitor.views.cells import FOREIGN_CELL, MISSING_CELL, QuantileBinner
from monitor.views.embedding import EmbeddingChannels
from monitor.views.joint import Projection
from monitor.views.normal_scores import NormalScores
from monitor.views.support import Bounds, Support

COMPONENTS = 4
"""Principal components of the numeric features: enough for shifts that many features share."""


class Role(Enum):
    """What a view looks at."""

    OWN = auto()
    """One feature by itself."""
    RESIDUAL = auto()
    """One feature given the others."""
    JOINT = auto()


@dataclass(frozen=True, slots=True)
class Encoded:
    """Events as the views see them."""

    cells: Ints
    """uint8 (views, n)."""
    channels: Floats
    """float32 (ordered views, n)."""

    def __getitem__(self, which: slice) -> "Encoded":
        return Encoded(self.cells[:, which], self.channels[:, which])

    def take(self, rows: Ints) -> "Encoded":
        return Encoded(self.cells.take(rows, axis=1), self.channels.take(rows, axis=1))

    def followed_by(self, other: "Encoded") -> "Encoded":
        return Encoded(np.hstack([self.cells, other.cells]), np.hstack([self.channels, other.channels]))


class Views:
    """The views of one reference."""

    def __init__(self, schema: Schema, sample: Events, fitting: Floats, unwatched: Collection[str]) -> None:
        """`fitting` holds embeddings from rows that are not in `sample`.

        `unwatched` features keep their own view, for display, but enter no other.
        """
        numeric, embedded, categorical = map(schema.of_kind, (Kind.NUMERIC, Kind.EMBEDDING, Kind.CATEGORICAL))
        apart = {*unwatched, *(feature.name for feature in schema.features if feature.output)}
        self._binner, self._bounds = QuantileBinner.fit(sample.numbers), Bounds.fit(sample.numbers)
        cells = self._numeric_cells(sample.numbers)
        self._scores = NormalScores.fit(sample.numbers, cells)
        scores = self._scores.of(sample.numbers, cells)
        self.features: list[str | None] = [feature.name for feature in numeric]
        """The feature that each view speaks for, if it is one."""
        self.roles = [Role.OWN] * len(numeric)

        derived = [np.empty((0, len(sample)), np.float32)]
        self.joined = np.flatnonzero(
            [f.name not in apart and row.any() for f, row in zip(numeric, scores, strict=True)]
        )
        """The numeric features that the joint channels are made from."""
        self.projection = None
        if len(self.joined) > 1:
            self.projection, channels = Projection.fit(scores[self.joined], COMPONENTS)
            derived.append(channels)
            joint = len(channels) - len(self.joined)
            self.features += [numeric[row].name for row in self.joined] + [None] * joint
            self.roles += [Role.RESIDUAL] * len(self.joined) + [Role.JOINT] * joint

        self._embeddings: list[tuple[slice, EmbeddingChannels]] = []
        for feature, stop in zip(embedded, np.cumsum([feature.width for feature in embedded]), strict=True):
            rows = slice(stop - feature.width, stop)
            embedding = EmbeddingChannels.fit(fitting[rows], sample.vectors[rows])
            channels = embedding.channels(sample.vectors[rows])
            self._embeddings.append((rows, embedding))
            derived.append(channels)
            self.features += [feature.name] * len(channels)
        self._derived_binner = QuantileBinner.fit_estimates(np.vstack(derived))
        self.ordered = len(self.features)
        """How many views are ordered."""

        pairs = zip(categorical, sample.codes, strict=True)
        fresh = [with_singletons_unseen(codes, feature.novelty) for feature, codes in pairs]
        names = (feature.categories for feature in categorical)
        self.category_cells = list(map(category_cells, sample.codes, fresh, names))
        self.features += [feature.name for feature in categorical]
        self.roles += [Role.OWN] * (len(self.features) - len(self.roles))
        self.own = np.array([role is Role.OWN for role in self.roles])
        self.watched = np.array([name not in unwatched for name in self.features])
        self.gating = np.array([name not in apart for name in self.features])
        """The watched views of the model's inputs. Only these enter the witness and the density ratio."""
        self.sample = self._assemble(cells, scores, derived, np.array(fresh, int).reshape(sample.codes.shape))
        """The reference's rows, encoded as fresh events like them would be."""
        self.support = Support(schema, self._bounds, self.features, self.gating, self.sample.cells)

    def __len__(self) -> int:
        return len(self.features)

    def without_rows(self) -> "Views":
        """A small copy that can encode events, and lacks `sample`."""
        views = copy.copy(self)
        del views.sample
        return views

    @property
    def edges(self) -> Floats:
        """The ordered views' edges, (ordered, VALUE_CELLS - 1)."""
        return np.vstack([self._binner.edges, self._derived_binner.edges])

    def with_mixtures(self, variance: Floats) -> Floats:
        """A `variance` (n, views) of the features' means, with what it adds to the joint channels."""
        if self.projection is None:
            return variance
        result, inputs, first = variance.copy(), variance[..., self.joined], len(self._binner.edges)
        mixed = np.hstack([inputs @ self.projection.matrix.T**2, inputs.max(axis=1, keepdims=True)])
        joint = result[..., first : first + mixed.shape[-1]]
        np.maximum(joint, mixed, out=joint)
        return result

    def encode(self, events: Events) -> Encoded:
        numbers = np.ascontiguousarray(events.numbers)
        cells = self._numeric_cells(numbers)
        scores = self._scores.of(numbers, cells)
        derived = [np.empty((0, len(events)), np.float32)]
        if self.projection is not None:
            derived.append(self.projection.channels(scores.take(self.joined, axis=0)))
        derived += [embedding.channels(events.vectors[rows]) for rows, embedding in self._embeddings]
        return self._assemble(cells, scores, derived, events.codes)

    def _numeric_cells(self, numbers: Floats) -> Ints:
        cells = self._binner.cells(numbers)
        for cell, found in (
            (FOREIGN_CELL, self._bounds.excludes(numbers)),
            (MISSING_CELL, np.isnan(numbers)),
        ):
            if found.any():
                cells[found] = cell
        return cells

    def _assemble(self, cells: Ints, scores: Floats, derived: list[Floats], codes: Ints) -> Encoded:
        channels = np.concatenate([scores, *derived], dtype=np.float32)
        joint = channels[len(scores) :]
        joint_cells = self._derived_binner.cells(joint)
        if self._embeddings:
            absent = np.isnan(joint)
            joint_cells[absent], joint[absent] = MISSING_CELL, 0
        categories = [table[row][None] for table, row in zip(self.category_cells, codes, strict=True)]
        return Encoded(np.concatenate([cells, joint_cells, *categories]), channels)
