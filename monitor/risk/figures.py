"""Accuracy, precision, recall, ROC AUC, MAE, RMSE and cost, from real losses or from expected ones."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.performance import Band, Performance
from monitor.results import Estimates
from monitor.risk.cost_model import CostModel

Z = 2.0
"""Standard errors on each side of a band."""
CONFIDENCE_BINS = 512
"""For all classes together. They make a ROC AUC of two classes right to about a thousandth."""


@dataclass(frozen=True)
class Tally:
    """Sums over some events, so that tallies add up."""

    moments: Floats
    """(4, 3). The count, sum and sum of squares of: cost, cost with the gate, loss, and squared loss."""
    answers: Floats
    """(classes, bins, 2). Right and wrong answers, by predicted class and confidence."""
    missed: Floats
    """(classes,). Wrong answers, by the class that was right."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.moments + other.moments, self.answers + other.answers, self.missed + other.missed)


class Scorecard:
    """Tallies one model's events, and turns tallies into figures."""

    def __init__(self, model: CostModel, abstain_cost: float) -> None:
        self._model, self.abstain_cost, sample = model, abstain_cost, model.sample
        self._classes = classes = len(model.outputs.classes)
        bins = max(CONFIDENCE_BINS // max(classes, 1), 8)
        self._edges = np.quantile(sample.confidence, np.arange(1, bins) / bins)
        self._error_shares, self._loss_spread = np.ones(classes) / max(classes, 1), 1.0
        if model.labels is not None:
            losses = model.outputs.losses(sample.prediction, model.labels)
            self._loss_spread = float(np.mean(losses**2) / np.mean((sample.cost / sample.unit) ** 2))
            if classes:
                missed = np.bincount(model.labels.astype(np.intp), losses, classes) + 0.5
                self._error_shares = missed / missed.sum()

    def realised(
        self, prediction: Floats, confidence: Floats, label: Floats, cost: Floats, gated: Floats
    ) -> Tally:
        """NaN is unknown. `gated` is the cost, or that of an abstention."""
        loss = self._model.outputs.losses(prediction, label)
        moments = np.array([_moments(each, each**2) for each in (cost, gated, loss, loss**2)])
        known = ~np.isnan(loss) & bool(self._classes)
        named = known & (label >= 0)
        missed = np.bincount(label[named].astype(np.intp), loss[named], self._classes).astype(float)
        return Tally(moments, self._answers(prediction[known], confidence[known], loss[known]), missed)

    def estimated(self, estimates: Estimates, accepted: Floats) -> list[Tally]:
        """At the expected costs, then at the low and the high ends of their intervals."""
        known = estimates.stratum >= 0
        some = estimates.take(known)
        return [self._expected(some, cost, accepted[known]) for cost in (some.expected, some.low, some.high)]

    def performance(self, *tallies: Tally) -> Performance:
        """The first tally's figures, with bands that cover those of the others too."""
        first, *others = map(self._figures, tallies)
        for name, (value, *_) in first.items():
            ends = [end for figures in (first, *others) for end in figures.get(name, ())]
            first[name] = Band(value, min(ends), max(ends))
        return Performance(round(tallies[0].moments[:, 0].max()), first)

    def _expected(self, estimates: Estimates, cost: Floats, accepted: Floats) -> Tally:
        square, k = self._model.mean_square(cost, estimates.unit), self.abstain_cost
        loss = np.minimum(cost / estimates.unit, 1 if self._classes else np.inf)
        squared = self._loss_spread * loss**2
        pairs = [
            (cost, square),
            (accepted * cost + (1 - accepted) * k, accepted * square + (1 - accepted) * k**2),
            (loss, loss if self._classes else squared),
            # The fourth moment of a normal error.
            (squared, 3 * squared**2),
        ]
        moments = np.array([_moments(*pair) for pair in pairs])
        if self._model.labels is None:
            moments[2:] = 0
        rows = slice(None if self._classes else 0)
        answers = self._answers(estimates.prediction[rows], estimates.confidence[rows], loss[rows])
        # A wrong answer's right class is any other, as often as in the reference's errors.
        spread = answers[:, :, 1].sum(axis=1) / (1 - self._error_shares).clip(1e-9)
        return Tally(moments, answers, self._error_shares * (spread.sum() - spread))

    def _answers(self, prediction: Floats, confidence: Floats, loss: Floats) -> Floats:
        bins = len(self._edges) + 1
        index = prediction.astype(np.intp) * bins + self._edges.searchsorted(confidence).clip(max=bins - 1)
        counts = [np.bincount(index, each, self._classes * bins) for each in (1 - loss, loss)]
        return np.stack(counts, axis=1, dtype=float).reshape(self._classes, bins, 2)

    def _figures(self, tally: Tally) -> dict[str, Band]:
        names = "cost_without_gate", "cost_with_gate", "mae", "rmse"
        figures = {name: mean_band(*sums) for name, sums in zip(names, tally.moments, strict=True) if sums[0]}
        if "rmse" in figures:
            figures["rmse"] = Band(*map(math.sqrt, figures["rmse"]))
        if self._classes and "mae" in figures:
            del figures["mae"], figures["rmse"]
            figures |= _class_figures(tally, self._model)
        return figures


def _class_figures(tally: Tally, model: CostModel) -> dict[str, Band]:
    """Precision and recall are the positive class's, or with more than two, the mean over classes."""
    columns = model.outputs.columns
    right, wrong = tally.answers.sum(axis=1).T
    figures = {"accuracy": _share(right.sum() / (right + wrong).sum(), (right + wrong).sum())}
    chosen = slice(None) if columns.positive is None else [columns.positive]
    for name, total in (("precision", right + wrong), ("recall", right + tally.missed)):
        if (seen := total[chosen] >= 1).any():
            hits, counts = right[chosen][seen], total[chosen][seen]
            figures[name] = _share(np.mean(hits / counts), len(counts) ** 2 / np.sum(1 / counts))
    if columns.score is not None:
        if columns.positive is None:
            # Each class against the rest. An event that was predicted to be another class ranks lowest.
            others = (right + wrong).sum() - right - wrong - tally.missed
            lowest = np.stack([tally.missed, others], axis=1)[:, None]
            ranked = np.concatenate([lowest, tally.answers], axis=1)
        else:
            negative = tally.answers[1 - columns.positive, ::-1, ::-1]
            ranked = np.concatenate([negative, tally.answers[columns.positive]])[None]
        totals = ranked.sum(axis=1)
        if (seen := (totals >= 1).all(axis=1)).any():
            positives, negatives = ranked[seen].transpose(2, 0, 1)
            wins = np.sum(positives * (negatives.cumsum(axis=1) - negatives / 2), axis=1)
            # An AUC's variance is at most that of a share of the smaller class (Birnbaum and Klose, 1957).
            events = seen.sum() ** 2 / np.sum(1 / totals[seen].min(axis=1))
            figures["roc_auc"] = _share(np.mean(wins / totals[seen].prod(axis=1)), events)
    return figures


def _moments(values: Floats, squares: Floats) -> list[float]:
    known = ~np.isnan(values)
    return [known.sum(dtype=float), values[known].sum(), squares[known].sum()]


def mean_band(count: float, total: float, squares: float) -> Band:
    mean = float(total / count)
    margin = Z * math.sqrt(max(squares / count - mean**2, 0) / count)
    return Band(mean, max(mean - margin, 0.0), mean + margin)


def _share(share: float, events: float) -> Band:
    """With Wilson's interval."""
    centre = (share * events + Z**2 / 2) / (events + Z**2)
    margin = Z * math.sqrt(max(share * (1 - share), 0) * events + Z**2 / 4) / (events + Z**2)
    return Band(float(share), max(float(centre - margin), 0.0), min(float(centre + margin), 1.0))
