"""Small models on generated streams, whose true chance of error is known."""

import numpy as np
from scipy.special import expit

from monitor import Reference

COLUMNS = {"prediction": "prediction", "score": "score", "label": "label"}


def inputs(random, count):
    return {
        "signal": random.normal(size=count),
        "helper": random.normal(size=count),
        "noise": random.normal(size=count),
        "region": random.choice(["north", "south", "west"], count),
    }


def _chance(x):
    return expit(7 * x["signal"] + 2 * x["helper"])


def classified(count, seed, fault=None, *, x=None):
    """A calibrated classifier that is wrong about 7.5% of the time. `fault` changes what it sees."""
    random = np.random.default_rng(seed)
    true = inputs(random, count) if x is None else x
    seen = true | (fault(true) if fault else {})
    chance, label = _chance(seen), random.random(count) < _chance(true)
    answers = {"prediction": (chance > 0.5).astype(int), "score": np.maximum(chance, 1 - chance)}
    return seen | answers | {"label": label.astype(int)}


def regressed(count, seed, fault=None):
    """A regression whose error is three times as large in the west."""
    random = np.random.default_rng(seed)
    true = inputs(random, count)
    seen = true | (fault(true) if fault else {})
    label = 10 * true["signal"] + random.normal(size=count) * np.where(true["region"] == "west", 3, 1)
    return seen | {"prediction": 10 * seen["signal"], "label": label}


def three_way(count, seed):
    """A calibrated classifier of three classes, with every class's probability in `scores`."""
    random = np.random.default_rng(seed)
    x, names = inputs(random, count), np.array(["cat", "dog", "eel"])
    odds = np.exp(3 * np.column_stack([x["signal"], x["helper"], np.zeros(count)]))
    chances = odds / odds.sum(axis=1, keepdims=True)
    label = (random.random((count, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    scores = {"score": chances.max(axis=1), "scores": chances}
    return x | scores | {"prediction": names[chances.argmax(axis=1)], "label": names[label]}


def fitted(table, **options):
    return Reference.fit(table, **{role: name for role, name in COLUMNS.items() if name in table} | options)


def costs_of(table, reference):
    """In units of the reference's mean."""
    wrong = (
        table["prediction"] != table["label"] if "score" in table else table["prediction"] - table["label"]
    )
    return np.abs(wrong) / reference.model.mean_cost


def in_part(name, share, change):
    """A fault in every so many events."""

    def fault(x):
        return {name: np.where(np.arange(len(x[name])) % round(1 / share) == 0, change(x[name]), x[name])}

    return fault
