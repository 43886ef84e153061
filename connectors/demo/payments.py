"""Made-up card payments, and three things that go wrong with them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

REFERENCE_ROWS = 10_000
COUNTRIES = {"DE": 0.32, "FR": 0.24, "ES": 0.16, "IT": 0.13, "NL": 0.09, "PT": 0.06}
CHANNELS = {"app": 0.5, "web": 0.35, "terminal": 0.15}

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Incident:
    """A fault in one feature."""

    description: str
    share: float
    """Of events that it touches."""
    feature: str
    damage: Callable[[NDArray[Any]], Any]


INCIDENTS = (
    Incident("an app release sends amounts in cents", 0.3, "amount", lambda amounts: (amounts * 100).round()),
    Incident("payments arrive from a country that the model never saw", 0.15, "country", lambda _: "XK"),
    Incident(
        "a wave of freshly opened accounts starts paying",
        0.3,
        "account_age_days",
        lambda ages: (ages / 25).round(1),
    ),
)


def payments(random: np.random.Generator, count: int, incident: Incident | None = None) -> Columns:
    items = 1 + random.poisson(1.5, count)
    age = random.gamma(2.0, 300.0, count).round(1)
    columns: Columns = {
        "amount": (items * random.lognormal(2.7, 0.6, count)).round(2),
        "items": items,
        "country": random.choice(list(COUNTRIES), count, p=list(COUNTRIES.values())),
        "channel": random.choice(list(CHANNELS), count, p=list(CHANNELS.values())),
        "account_age_days": age,
        "device_score": random.beta(2 + age / 300, 2).round(3),
    }
    return damaged(random, columns, incident)


def damaged(random: np.random.Generator, columns: Columns, incident: Incident | None) -> Columns:
    if incident is None:
        return columns
    healthy = columns[incident.feature]
    touched = random.random(len(healthy)) < incident.share
    return columns | {incident.feature: np.where(touched, incident.damage(healthy), healthy)}


def rows_of(columns: Columns) -> list[dict[str, Any]]:
    values = (column.tolist() for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
