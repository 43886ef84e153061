"""What a model's score is the probability of, worked out from its predictions."""

import numpy as np

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.risk.model import ROUNDING, Outputs

PREDICTED = "predicted"
OVERRIDDEN = 0.02
"""The share of each class's predictions that may disagree with their score, as where a rule overrides it."""
_POSITIVES = ("1", "true", "yes", "y", "t", "positive")


def positive_class(classes: tuple[str, ...]) -> int | None:
    """Of two classes, commonest first: the one that is conventionally positive, or else the rarer."""
    return None if len(classes) != 2 else int(classes[0].lower() not in _POSITIVES)


def score_class(outputs: Outputs, prediction: Floats, score: Floats, stated: str | None) -> int | None:
    """The code of the class whose probability `score` is, or None for the predicted class's."""
    classes, name = outputs.classes, outputs.columns.score
    if stated is not None:
        code = outputs.answers([stated])[0]
        if stated != PREDICTED and (not code >= 0 or len(classes) > 2):
            raise InputError(f"`score_of` is {PREDICTED!r} or, of two classes, one of them; not {stated!r}.")
        return None if stated == PREDICTED else int(code)
    if len(classes) != 2:
        if np.median(score) < 1 / len(classes) - ROUNDING:
            raise InputError(
                f"{name!r} is too low to be the predicted class's probability. With {len(classes)} classes, "
                "give that, or a list with one probability for each class."
            )
        return None
    likeliest = np.mean(score < 0.5 - ROUNDING) <= OVERRIDDEN
    # A model that seldom predicts one class does so with low confidence, which can pass for a threshold.
    slack = 0.0 if likeliest else OVERRIDDEN
    fitting = [code for code in (0, 1) if _is_cut_at_a_threshold(prediction == code, score, slack)]
    if likeliest and outputs.columns.positive not in fitting and score.min() >= 0.5 - ROUNDING:
        return None
    if len(fitting) == 1 and score.min() < 0.5 - ROUNDING:
        return fitting[0]
    if likeliest and not fitting:
        return None
    positive = classes[outputs.columns.positive or 0]
    raise InputError(
        f"The predictions do not show whether {name!r} is the probability of the predicted class or of one "
        f"class. Say which, with `score_of={PREDICTED!r}` or `score_of={positive!r}`."
    )


def _is_cut_at_a_threshold(predicted: np.ndarray, score: Floats, slack: float) -> bool:
    """Whether a class is predicted just where the score is high."""
    if predicted.all() or not predicted.any():
        return bool((np.median(score) > 0.5) == predicted.all())
    return bool(np.quantile(score[predicted], slack) >= np.quantile(score[~predicted], 1 - slack))
