"""A model served on a real stream: its reference, and live events with and without planted faults."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from benchmarks.datasets import past_and_live
from monitor import Reference

MODELS = ("trees", "linear")
SCENARIOS = ("natural", "harmless", "harmful")
RUN = 200
"""The past is dealt to training and to the reference in runs of so many rows."""
FAULTY_SHARE, FAULT_STARTS, FAULT_LENGTH = 0.4, (0.15, 0.45, 0.75), 0.1


@dataclass(frozen=True)
class Served:
    """Tables with the features, `label`, `prediction` and, for classes, the predicted one's `score`."""

    reference: pd.DataFrame
    live: dict[str, pd.DataFrame]
    """By scenario."""
    chances: dict[str, pd.DataFrame]
    """Every class's probability, by scenario and for the "reference". Empty for numbers."""

    def fit(self):
        score = "score" if "score" in self.reference else None
        return Reference.fit(self.reference, prediction="prediction", score=score, label="label")


def losses(table):
    if "score" in table:
        return (table["prediction"] != table["label"]).to_numpy(float)
    return np.abs(table["prediction"] - table["label"]).to_numpy()


def _untrained(kind, inputs, regression):
    numbers = [name for name in inputs if is_numeric_dtype(inputs[name])]
    texts = list(inputs.columns.drop(numbers))
    if kind == "trees":
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        steps = [("texts", encoder, texts), ("numbers", "passthrough", numbers)]
        size = {"max_iter": 60, "max_leaf_nodes": 15, "min_samples_leaf": 30, "l2_regularization": 1}
        boosting = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
        return make_pipeline(ColumnTransformer(steps), boosting(early_stopping=False, **size))
    steps = [
        ("texts", OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
        ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), numbers),
    ]
    return make_pipeline(
        ColumnTransformer(steps), Ridge() if regression else LogisticRegression(max_iter=500)
    )


def _with_faults(live, name, usual, random):
    """Another unit, then a default value, then values from other rows."""
    numeric = is_numeric_dtype(usual)
    values = live[name].to_numpy(float if numeric else object, copy=True)
    faults = (
        lambda rows: 100 * values[rows] + 10 * usual.std() if numeric else "renamed",
        lambda rows: usual.min() if numeric else usual.value_counts().index[-1],
        lambda rows: random.choice(usual.to_numpy(), len(rows)),
    )
    for start, fault in zip(FAULT_STARTS, faults, strict=True):
        stretch = np.arange(int(start * len(live)), int((start + FAULT_LENGTH) * len(live)))
        rows = stretch[random.random(len(stretch)) < FAULTY_SHARE]
        values[rows] = fault(rows)
    return live.assign(**{name: values})


def serve(table, kind, seed=0):
    """`harmful` breaks the feature that the model relies on most, and `harmless` the one it uses least."""
    (past, live), random = past_and_live(table.copy()), np.random.default_rng(seed)
    names, held_out = list(table.columns.drop("label")), np.arange(len(past)) // RUN % 2 == 1
    regression = is_numeric_dtype(table["label"]) and table["label"].nunique() > 20
    training, reference = past[~held_out], past[held_out].reset_index(drop=True)
    model = _untrained(kind, training[names], regression).fit(training[names], training["label"])

    def answered(rows):
        answers = {"prediction": model.predict(rows[names])}
        if not regression:
            answers["score"] = model.predict_proba(rows[names]).max(axis=1).round(6)
        return pd.concat([rows, pd.DataFrame(answers, rows.index)], axis=1)

    few = reference[:: max(len(reference) // 2000, 1)]
    shuffled = {
        name: losses(answered(few.assign(**{name: random.permutation(few[name].to_numpy())}))).mean()
        for name in names
        if few[name].nunique() > 1
    }
    reliance = pd.Series(shuffled) - losses(answered(few)).mean()
    scenarios = {"natural": live}
    for scenario, name in (("harmful", reliance.idxmax()), ("harmless", reliance.abs().idxmin())):
        scenarios[scenario] = _with_faults(live, name, training[name], random)
    tables = {"reference": reference} | {scenario: scenarios[scenario] for scenario in SCENARIOS}
    chances = {
        name: pd.DataFrame(model.predict_proba(rows[names]), columns=model.classes_)
        for name, rows in tables.items()
        if not regression
    }
    return Served(
        answered(reference), {scenario: answered(tables[scenario]) for scenario in SCENARIOS}, chances
    )
