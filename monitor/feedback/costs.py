"""Outcomes as costs, in units of the model's mean cost on the reference."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.feedback.matching import OUTCOME, Rows
from monitor.risk.cost_model import CostModel

LARGEST_COST = 1e9
"""Times the mean. Anything larger is a placeholder, and would overflow a variance."""
PLAUSIBLE = 2.0
"""An outcome teaches as if it cost at most this times the reference's dearest, or twice its own estimate."""


def scale(costs: ArrayLike, mean_cost: float) -> Floats:
    """NaN for what is no cost: the bound holds only where none is negative."""
    try:
        given = np.asarray(costs, float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"Costs must be numbers: {error}") from None
    return np.where((given >= 0) & (given <= LARGEST_COST * mean_cost), given, np.nan) / mean_cost


def cost_per_event(accepted_cost: float, abstention: float, abstain_cost: float) -> float:
    """(1 - a) * c + a * k, which needs no c where everything is refused."""
    return abstain_cost if abstention == 1 else (1 - abstention) * accepted_cost + abstention * abstain_cost


def read_outcomes(costs: ArrayLike | None, labels: Any, mean_cost: float, model: CostModel | None) -> Rows:
    """NaN for a cost or a label that is absent or cannot be one."""
    given = {} if costs is None else {"cost": scale(costs, mean_cost)}
    if labels is not None:
        if model is None:
            raise InputError("Labels need a reference that was fitted with `prediction` and `label`.")
        given["label"] = model.outputs.answers(labels)
    if len(lengths := set(map(len, given.values()))) != 1:
        raise InputError("Give costs, labels, or as many of each.")
    outcomes = np.full(lengths.pop(), np.nan, OUTCOME)
    for name, values in given.items():
        outcomes[name] = values
    return outcomes


def costs_of(decided: Rows, outcomes: Rows, model: CostModel | None) -> Floats:
    """Each outcome's own cost, or else that of its label."""
    costs: Floats = outcomes["cost"]
    if model is None:
        return costs
    implied = model.outputs.losses(decided["prediction"], outcomes["label"]) * decided["unit"]
    return np.where(np.isnan(costs), np.where(implied <= LARGEST_COST, implied, np.nan), costs)


def bounded(costs: Floats, priors: Floats, model: CostModel | None) -> Floats:
    """With absurd costs cut down, so that a few of them cannot swing the gate."""
    return costs if model is None else np.minimum(costs, PLAUSIBLE * np.fmax(model.largest_cost, 2 * priors))
