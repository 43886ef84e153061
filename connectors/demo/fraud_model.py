"""A small fraud model for the made-up payments, and what its mistakes cost."""

from functools import cache

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from connectors.demo.payments import REFERENCE_ROWS, Columns, Incident, damaged, payments
from monitor import Reference
from monitor.arrays import Flags, Floats

MISSED_FRAUD, BLOCKED_CUSTOMER, MANUAL_CHECK = 60.0, 25.0, 10.0
"""In euros."""


def _frauds(random: np.random.Generator, true: Columns) -> Flags:
    """Fraudsters buy dear items, from devices that score low."""
    risk = 0.16 * true["amount"] / true["items"] - 9 * true["device_score"] - 2.8
    frauds: Flags = random.random(len(risk)) < expit(risk)
    return frauds


def _inputs(columns: Columns) -> Floats:
    return np.column_stack([columns["amount"] / columns["items"], 10 * columns["device_score"]])


@cache
def _model() -> LogisticRegression:
    random = np.random.default_rng(2)
    training = payments(random, REFERENCE_ROWS)
    return LogisticRegression().fit(_inputs(training), _frauds(random, training))


def served(
    random: np.random.Generator, count: int, incident: Incident | None = None
) -> tuple[Columns, Columns]:
    """Payments as the model saw them, with its answers; and what is known only later."""
    true = payments(random, count)
    frauds, seen = _frauds(random, true), damaged(random, true, incident)
    chance = _model().predict_proba(_inputs(seen))[:, 1]
    blocked = chance > 0.5
    loss = MISSED_FRAUD * (frauds & ~blocked) + BLOCKED_CUSTOMER * (blocked & ~frauds)
    return seen | {"blocked": blocked, "fraud_score": chance.round(4)}, {"fraud": frauds, "loss": loss}


def model_reference() -> Reference:
    seen, later = served(np.random.default_rng(0), REFERENCE_ROWS)
    return Reference.fit(seen | later, prediction="blocked", score="fraud_score", label="fraud", cost="loss")
