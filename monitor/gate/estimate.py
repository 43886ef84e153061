"""Each event's expected cost and its interval: the reference's estimate, what drift adds, and outcomes."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.feedback.corrections import Corrections
from monitor.gate.suspects import Suspicion
from monitor.results import Estimates
from monitor.risk.cost_model import Appraisal, CostModel
from monitor.risk.strata import stratum_of

MARGIN = 0.1
"""An estimate may be off by this share either way. So E_ref[low] = 1 - MARGIN, and MARGIN is the budget."""
UNTRIED, TRIED = 0.35, 0.1
"""How much higher still it may be for an event that the reference lacks: before outcomes, and after many."""


def estimate(
    model: CostModel, appraisal: Appraisal, ratios: Floats, suspicion: Suspicion, corrections: Corrections
) -> Estimates:
    """An event that the model's columns say nothing of costs the mean, with no bounds."""
    added, culprit = _added(model, appraisal, suspicion)
    prior = np.minimum(appraisal.cost + np.maximum(added, suspicion.excess), model.dearest)
    stratum = stratum_of(appraisal.cost, prior - appraisal.cost, appraisal.price, model.price_edges, ratios)
    expected = np.minimum(corrections.apply(prior, stratum), model.dearest)
    novel = (TRIED + (UNTRIED - TRIED) * corrections.doubt[stratum]) * (1 - 1 / np.maximum(ratios, 1))
    high = np.minimum(expected * (1 + MARGIN + novel), model.dearest)
    added = np.minimum(added, prior - appraisal.cost)
    known = expected, expected * (1 - MARGIN), high, added, culprit, stratum, prior
    if not appraisal.usable.all():
        unknown = 1, 0, np.inf, 0, -1, -1, 1
        known = tuple(np.where(appraisal.usable, *pair) for pair in zip(known, unknown, strict=True))  # type: ignore[assignment]
    return Estimates(*known, appraisal.unit, appraisal.prediction, appraisal.confidence)


def _added(model: CostModel, appraisal: Appraisal, suspicion: Suspicion) -> tuple[Floats, Ints]:
    """What suspect values add to each event's cost, and the input that is most likely to blame, or -1.

    An embedding is never hidden: it drifts as a whole, and hiding all of it would leave nothing to judge by.
    """
    added, culprit = np.zeros(len(appraisal.cost)), np.full(len(appraisal.cost), -1)
    inputs = [
        at for at, name in enumerate(model.inputs.features[: model.inputs.plain]) if name in suspicion.chances
    ]
    if inputs:
        chances = np.array([suspicion.chances[model.inputs.features[at]] for at in inputs])
        rows = np.flatnonzero(chances.any(axis=0) & appraisal.usable)
        if not len(rows):
            return added, culprit
        chances = chances[:, rows]
        hidden = np.zeros((len(appraisal.bins), len(rows)), bool)
        hidden[inputs] = chances > 0
        added[rows] = chances.max(axis=0) * model.added(appraisal, rows, hidden)
        culprit[rows] = np.take(inputs, (chances * model.importance[inputs, None]).argmax(axis=0))
    return added, np.where(added > 0, culprit, -1)
