"""A second opinion on each event: trees that predict the right answer, even with some inputs hidden."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from monitor.arrays import Floats, Ints
from monitor.fitting.boosting import HIDDEN, BoostedTrees

HIDDEN_SHARES = (0.0, 0.1, 0.3)
"""The reference is learned three times over, with these shares of its values hidden."""
MAX_ROWS = 24_576
MAX_CLASSES = 12
"""Rarer classes are pooled with the last of these, which bounds the time that an event takes."""
TREES, LEVELS, RATE = 32, 6, 0.3


@dataclass(frozen=True)
class SecondModel:
    """Prices a model's answers: by the chance that a class is wrong, or by a number's likely error."""

    trees: BoostedTrees
    classes: int
    """0 for numbers."""
    scale: float

    @staticmethod
    def fit(bins: Ints, answers: Floats, classes: int) -> "SecondModel":
        """`answers` are numbers, or the codes of `classes`, commonest first."""
        count = min(len(HIDDEN_SHARES) * len(answers), MAX_ROWS)
        rows, shares = np.arange(count) * len(answers) // count, np.resize(HIDDEN_SHARES, count)
        hidden = np.random.default_rng(0).random((len(bins), count), np.float32) < shares
        bins, answers = np.where(hidden, np.uint8(HIDDEN), bins[:, rows]), answers[rows]
        boost = partial(BoostedTrees.fit, bins, trees=TREES, levels=LEVELS, rate=RATE)
        if not classes:
            scale = float(answers.std()) or 1.0
            target = answers[None] / scale
            trees = boost(target.mean(axis=1), lambda raw: (target - raw, 0 * raw + 1))
            return SecondModel(trees, 0, scale)
        classes = min(classes, MAX_CLASSES)
        # Two classes need only the log odds of the second.
        is_class = (answers.clip(max=classes - 1) == np.arange(classes)[:, None])[classes == 2 :]
        share = (is_class.sum(axis=1) + 1) / (count + classes)

        def loss(raw: Floats) -> tuple[Floats, Floats]:
            chance = _chances(raw)
            return is_class - chance, chance * (1 - chance)

        start = np.log(share / (1 - share) if classes == 2 else share)
        return SecondModel(boost(start, loss), classes, 1.0)

    def price(self, bins: Ints, prediction: Floats) -> Floats:
        raw = self.trees.score(bins)
        if not self.classes:
            return np.asarray(np.abs(raw[0] * self.scale - prediction))
        predicted, chances = prediction.clip(max=self.classes - 1), _chances(raw)
        if self.classes == 2:
            return np.asarray(np.abs(predicted - chances[0]))
        wrong: Floats = 1 - chances[predicted.astype(np.intp), np.arange(len(predicted))]
        return wrong


def _chances(raw: Floats) -> Floats:
    """Of each class, or of the second of two."""
    chances: Floats = softmax(raw, axis=0) if len(raw) > 1 else 1 / (1 + np.exp(-raw))
    return chances
