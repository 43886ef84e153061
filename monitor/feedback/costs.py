"""Outcomes as costs, in units of the model's mean cost on the reference."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.feedback.matching import OUTCOME, Rows
from monitor.feedback.recent import FEWEST
from monitor.risk.cost_model import LARGEST_COST, CostModel

PLAUSIBLE = 2.0
"""An outcome teaches as if it cost at most this times the reference's dearest, or twice its own estimate."""
ABSURD = 20.0
"""One that is this many times dearer still is a placeholder, unless such ones are the rule."""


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


class Screen:
    """Keeps odd outcomes from swinging the gate, by how common such ones have lately been."""

    def __init__(self, model: CostModel | None, memory: int) -> None:
        self._model, self._memory = model, memory
        self._counts = np.zeros(3)
        """Fading counts: of outcomes, of absurd costs, and of labels of a new class."""

    def apply(self, costs: Floats, decided: Rows, outcomes: Rows) -> tuple[Floats, Floats]:
        """The costs, NaN where they are not believed; and the same cut down to what is plausible."""
        if self._model is None:
            return costs, costs
        ceiling = PLAUSIBLE * np.fmax(self._model.largest_cost, 2 * decided["prior"].astype(float))
        absurd = costs > ABSURD * ceiling
        new_class = (outcomes["label"] < 0) & bool(self._model.outputs.classes) & np.isnan(outcomes["cost"])
        self._counts *= np.exp(-len(costs) / self._memory)
        self._counts += np.array([len(costs), absurd.sum(), new_class.sum()])
        seen, absurd_ones, new_ones = self._counts
        # Labels that are nearly all new are the old classes in another spelling.
        doubted = (absurd & (absurd_ones < max(seen / 4, FEWEST))) | (new_class & (new_ones > 0.9 * seen))
        believed = np.where(doubted, np.nan, costs)
        return believed, np.minimum(believed, ceiling)
