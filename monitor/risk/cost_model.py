"""What the model's answer to an event is expected to cost, from the reference alone.

The cost is the chance that there is one, times its size. The chance is a logistic regression on the model's
own confidence and on a second model's price for its answer. The size comes from trees on the inputs too.
All costs are in units of the reference's mean.
"""

import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from monitor.arrays import Flags, Floats, Ints
from monitor.fitting.boosting import HIDDEN, BoostedTrees
from monitor.fitting.regression import logistic_regression
from monitor.risk.inputs import Binner, Inputs
from monitor.risk.model import ROUNDING, Outputs
from monitor.risk.second_model import MAX_CLASSES, SecondModel
from monitor.schema.events import Events

FEWEST_ERRORS = 10
"""With fewer, the mean cost itself is uncertain by more than a third."""
RUNS = 16
"""The reference is dealt into halves in this many runs, so that neighbours are held out together."""
SIZE_TREES, ERRORS_A_TREE = 32, 50
"""At most so many trees for a cost's size, and one for each so many errors that there are to learn from."""
SIZE_LEVELS, SIZE_RATE = 4, 0.2
"""Smaller than the second model's, since sizes are mostly noise."""
SIZE_STEP = 2.5
"""The most that one tree adds to a log size, as XGBoost's `max_delta_step`.

A leaf that is s times too low needs log s, but gets SIZE_RATE * (s - 1): too much from about here on.
"""
USUAL_PRICE = 0.9
"""The quantile of the reference's prices up to which a price is the second model's own weakness."""
LEAST_CHANCE = 1e-4
LARGEST_COST = 1e9
"""Times the mean. Anything larger is a placeholder, and would overflow a variance."""
IMPORTANCE_ROWS = 512


@dataclass(frozen=True, slots=True)
class Appraisal:
    """What the reference says of some events, one entry each."""

    usable: Flags
    """Whether the prediction and the score can be used. If not, the costs mean nothing."""
    prediction: Floats
    confidence: Floats
    bins: Ints
    price: Floats
    """The second model's, with nothing hidden."""
    cost: Floats
    unit: Floats
    """The cost of a wrong class, or of an error of 1."""


class CostModel:
    """Estimates the cost of the model's answers. It never changes, so threads may share it."""

    def __init__(self, outputs: Outputs, sample: Events, labels: Floats | None, costs: Floats) -> None:
        """`costs` are the sample's, in units of the mean."""
        self.outputs, self.labels, self.costs = outputs, labels, costs
        prediction, classes = outputs.predictions(sample), len(outputs.classes)
        confidence = outputs.confidences(sample, prediction)
        self._least_confidence = min(confidence.min(), 1 / max(classes, 1)) - ROUNDING
        self.inputs = Inputs(outputs.schema, sample, prediction)
        bins = self.inputs.bins(sample)
        # Without labels, the model's usual answers stand for the right ones.
        answers = prediction if labels is None else labels
        self._second = SecondModel.fit(bins, answers, classes)
        price, odd = np.empty(len(costs)), np.arange(len(costs)) * RUNS // len(costs) % 2 == 1
        for half in (odd, ~odd):
            price[half] = SecondModel.fit(bins[:, ~half], answers[~half], classes).price(
                bins[:, half], prediction[half]
            )
        self.price_edges = np.quantile(price, [0.5, USUAL_PRICE])
        self._largest_price = float(price.max())
        self._weights = self._fit_chance(prediction, confidence, price)
        # A constant confidence tells nothing, so this regression does without the score.
        self._unscored = self._fit_chance(prediction, np.full(len(price), 0.5), price)
        self._binner = Binner(np.array([prediction, confidence, price]))
        self._fit_size(self._size_bins(bins, prediction, confidence, price))
        self._unit = 0.0 if classes else 1 / _typical_error(prediction, labels)
        self.is_reliable = bool(np.count_nonzero(costs) >= FEWEST_ERRORS)
        """Whether a gate may act on the estimates."""
        self._floor = 0.5 / np.count_nonzero(costs)
        """Half an error more than was seen: no estimate is 0."""
        self.largest_cost = float(self.costs.max())
        self.dearest = self.largest_cost if classes and self._size is None else LARGEST_COST
        """What no answer can cost more than."""
        every = np.ones(len(costs), bool)
        self.sample = self._appraisal(every, every, prediction, confidence, bins, price)
        """The reference's own rows, priced by second models that had not seen them."""
        self._spread = float(
            np.mean(self.costs**2) / np.mean(self._square(self.sample.cost, self.sample.unit))
        )
        self.importance = self._importance()
        """How much hiding each input raises the second model's price. Above 0, so that any may be blamed."""

    def without_rows(self) -> "CostModel":
        """A small copy that can appraise events, and lacks the reference's own."""
        model = copy.copy(self)
        del model.labels, model.costs, model.sample
        return model

    def mean_square(self, cost: Floats, unit: Floats) -> Floats:
        """The expected square of a cost, given its expectation."""
        return np.asarray(np.maximum(self._spread * self._square(cost, unit), cost**2))

    def appraise(self, events: Events, stale: Flags | bool = False) -> Appraisal:
        """A score is not used where it is `stale`, nor where it is lower than the reference's can be."""
        prediction = self.outputs.predictions(events)
        confidence = self.outputs.confidences(events, prediction)
        usable = events.valid & ~np.isnan(prediction + confidence)
        scored = (confidence >= self._least_confidence) & np.logical_not(stale)
        answer, sureness = np.where(usable, prediction, 0), np.where(usable, confidence, 1)
        bins = self.inputs.bins(events)
        appraisal = self._appraisal(usable, scored, answer, sureness, bins, self._second.price(bins, answer))
        return replace(appraisal, prediction=prediction, confidence=confidence)

    def added(self, appraisal: Appraisal, rows: Ints, hidden: Flags) -> Floats:
        """What some events cost beyond their appraisal if the `hidden` values (inputs, rows) are wrong.

        Taking off the price with nothing hidden cancels the second model's own weakness, so a fault in an
        input that the model ignores adds nothing. No more is taken off than is usual, or than the
        appraisal has counted already, or wrong answers would cancel too.
        """
        bins = np.where(hidden, np.uint8(HIDDEN), appraisal.bins[:, rows])
        price = self._second.price(bins, appraisal.prediction[rows])
        counted = appraisal.cost[rows] / appraisal.unit[rows]
        usual = np.minimum(appraisal.price[rows], np.maximum(self.price_edges[-1], counted))
        added: Floats = np.clip(price - usual, 0, LARGEST_COST / appraisal.unit[rows]) * appraisal.unit[rows]
        return added

    def _appraisal(
        self, usable: Flags, scored: Flags, prediction: Floats, confidence: Floats, bins: Ints, price: Floats
    ) -> Appraisal:
        log_size = np.full(len(price), self._log_size)
        if self._size is not None:
            log_size = self._size.score(self._size_bins(bins, prediction, confidence, price))[0]
        cost = size = np.exp(log_size)
        if self._weights is not None and self._unscored is not None:
            terms = self._terms(prediction, confidence, price)
            chance = _chance(self._weights, *terms)
            cost = size * (
                chance if scored.all() else np.where(scored, chance, _chance(self._unscored, *terms))
            )
        unit = size
        if not self.outputs.classes:
            # Trees cannot see how wild a prediction is. Its distance from the second model's can.
            unit = np.full(len(price), self._unit)
            cost = np.maximum(cost, np.minimum(price - self._largest_price, LARGEST_COST / unit) * unit)
        return Appraisal(usable, prediction, confidence, bins, price, np.maximum(cost, self._floor), unit)

    def _square(self, cost: Floats, unit: Floats) -> Floats:
        return cost * (unit if self.outputs.classes else cost)

    def _importance(self) -> Floats:
        rows = np.arange(0, len(self.costs), -(-len(self.costs) // IMPORTANCE_ROWS))
        inputs = np.arange(len(self.sample.bins))[:, None]
        added = [self.added(self.sample, rows, inputs == at).mean() for at in (-1, *inputs)]
        return np.asarray(np.maximum(np.subtract(added[1:], added[0]), 0) + self._floor)

    def _terms(self, prediction: Floats, confidence: Floats, price: Floats) -> tuple[Floats, Floats, Ints]:
        if not self.outputs.classes:
            return 0 * price, np.log1p(price / (self.price_edges[-1] or 1)), np.zeros(len(price), np.intp)
        own = 0 * price if self.outputs.columns.score is None else _log_odds(1 - confidence)
        return own, _log_odds(price), prediction.clip(max=MAX_CLASSES - 1).astype(np.intp)

    def _fit_chance(self, prediction: Floats, confidence: Floats, price: Floats) -> Floats | None:
        """The two slopes, then an intercept for each class. None where nearly every answer has a cost."""
        if np.count_nonzero(self.costs == 0) < FEWEST_ERRORS:
            return None
        own, second, by_class = self._terms(prediction, confidence, price)
        table = np.vstack([np.ones(len(own)), own, second, (by_class == np.arange(MAX_CLASSES)[:, None]) / 2])
        intercept, slopes, offsets = np.split(logistic_regression(table, self.costs > 0), [1, 3])
        return np.concatenate([slopes, offsets / 2 + intercept])

    def _fit_size(self, bins: Ints) -> None:
        rows = np.flatnonzero((self.costs > 0) | (self._weights is None))
        sizes = self.costs[rows]
        self._log_size, self._size = float(np.log(sizes.mean())), None

        def poisson(raw: Floats) -> tuple[Floats, Floats]:
            return (sizes - np.exp(raw)) / sizes.mean(), np.exp(raw) / sizes.mean()

        if np.ptp(sizes):
            trees = int(np.clip(len(rows) // ERRORS_A_TREE, 1, SIZE_TREES))
            boost = partial(BoostedTrees.fit, levels=SIZE_LEVELS, rate=SIZE_RATE, largest_value=SIZE_STEP)
            self._size = boost(bins[:, rows], np.array([self._log_size]), poisson, trees=trees)

    def _size_bins(self, bins: Ints, prediction: Floats, confidence: Floats, price: Floats) -> Ints:
        return np.concatenate([bins, self._binner.bins(np.array([prediction, confidence, price]))])


def _chance(weights: Floats, own: Floats, second: Floats, by_class: Ints) -> Floats:
    chance: Floats = expit(weights[0] * own + weights[1] * second + weights[2:][by_class])
    return chance


def _log_odds(chance: Floats) -> Floats:
    chance = chance.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    return np.log(chance / (1 - chance))


def _typical_error(prediction: Floats, labels: Floats | None) -> float:
    """Without labels, that of a model which explains four fifths of the variance."""
    errors = (prediction - prediction.mean()) / 2 if labels is None else prediction - labels
    return float(np.abs(errors).mean()) or 1.0
