"""The model that a gate stands beside, as far as the reference shows it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.schema.codebook import Codebook
from monitor.schema.coercion import numbers_of
from monitor.schema.columns import objects
from monitor.schema.events import UNSEEN, Events
from monitor.schema.schema import Kind, Schema

ROUNDING = 0.01
"""How far a rounded probability may lie below the least that a predicted class can have."""


@dataclass(frozen=True)
class ModelColumns:
    """The names of the model's columns, and what `fit` found in them. Stored with the reference."""

    prediction: str | None = None
    score: str | None = None
    label: str | None = None
    cost: str | None = None
    mean_cost: float | None = None
    """Per event, in the user's unit. None without labels or costs."""
    score_of: int | None = None
    """The code of the class whose probability the score is. None where it is the predicted class's."""
    positive: int | None = None
    """Of two classes, the code of the one that precision and recall speak of."""


@dataclass(frozen=True)
class Outputs:
    """Reads the model's answers out of events, and compares them with labels."""

    schema: Schema
    columns: ModelColumns

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Commonest first; empty for a model that predicts numbers."""
        return next(f.categories for f in self.schema.features if f.name == self.columns.prediction)

    def predictions(self, events: Events) -> Floats:
        """Numbers, or the codes of classes. NaN where there is none."""
        if not self.classes:
            return _finite(events.numbers[self._rows[self.columns.prediction]])
        return _known(events.codes[self._rows[self.columns.prediction]])

    def confidences(self, events: Events, prediction: Floats) -> Floats:
        """The probability of the predicted class; 1 without a score, NaN for one that is no probability."""
        if self.columns.score is None:
            return np.ones(len(events))
        score = events.numbers[self._rows[self.columns.score]]
        if self.columns.score_of is not None:
            score = np.where(prediction == self.columns.score_of, score, 1 - score)
        return np.where((score >= 0) & (score <= 1), score, np.nan)

    def answers(self, values: Any) -> Floats:
        """Raw labels or predictions, on the scale of `predictions`. NaN where missing."""
        column = values if isinstance(values, np.ndarray) and values.ndim == 1 else objects(list(values))
        if not self.classes:
            return _finite(numbers_of(column, np.ones(len(column), np.bool_)))
        codes = self._codebook.read(column)
        # Beside two classes, a third is a placeholder. Among more, it is one that the reference lacked.
        return np.where((codes == UNSEEN) & (len(self.classes) > 2), UNSEEN, _known(codes))

    def losses(self, prediction: Floats, label: Floats) -> Floats:
        """1 for a wrong class, or the absolute error. NaN where either is."""
        return np.abs(np.sign(prediction - label) if self.classes else prediction - label)

    @cached_property
    def _codebook(self) -> Codebook:
        return Codebook(self.classes, lenient=True)

    @cached_property
    def _rows(self) -> dict[str | None, int]:
        return {f.name: row for kind in Kind for row, f in enumerate(self.schema.of_kind(kind))}


def _known(codes: np.ndarray) -> Floats:
    return np.where(codes >= 0, codes, np.nan)


def _finite(numbers: Floats) -> Floats:
    return np.where(np.isfinite(numbers), numbers, np.nan)
