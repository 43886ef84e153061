"""What abstaining buys on real labelled streams, beside the usual ways to decline an event."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks import datasets
from benchmarks.figures import share
from benchmarks.watch import watch

CUT = 0.05
"""The share of the reference that each cut would decline."""
FOLDS = 5
COSTS = (10, 2)
"""The default cost of an abstention, and one low enough to pay for a model that is often wrong."""


def _dead_light(folder):
    """A planted fault: the model's main input reads 0 through the second half of the live rows."""
    stream = datasets.occupancy(folder)
    stream.features.loc[(stream.reference_rows + len(stream.features)) // 2 :, "Light"] = 0
    return stream


STREAMS = {
    "Elec2": datasets.electricity,
    "Bank": datasets.bank,
    "Occupancy": datasets.occupancy,
    "Bikes": datasets.bikes,
    "Beijing": datasets.beijing,
    "Occupancy, light sensor dead": _dead_light,
}


def _gates(stream):
    """Each gate's accept probabilities, the model's errors, and its error rate on the reference."""
    x, split = pd.get_dummies(stream.features).to_numpy(float), stream.reference_rows
    known = stream.label.notna().to_numpy()
    # A count or a concentration becomes "above the reference's median", so that every model has a confidence.
    y = (
        stream.label if stream.label.dtype == bool else stream.label > stream.label[:split].median()
    ).to_numpy()
    train, live = np.flatnonzero(known[:split]), known[split:]
    model = HistGradientBoostingClassifier(random_state=0)
    held_out = cross_val_predict(model, x[train], y[train], cv=KFold(FOLDS), method="predict_proba")
    chances = model.fit(x[train], y[train]).predict_proba(x[split:])
    forest = IsolationForest(contamination=CUT, random_state=0).fit(x[:split])
    gates = {
        "accept all": np.ones(len(chances)),
        "IsolationForest": forest.predict(x[split:]) == 1,
        "confidence": chances.max(axis=1) >= np.quantile(held_out.max(axis=1), CUT),
    }
    reference = stream.reference()
    gates |= {
        f"demur, k = {k}": watch(reference, stream.live(), abstain_cost=k).accept_probability for k in COSTS
    }
    wrong = chances.argmax(axis=1) != y[split:]
    usual = np.mean(held_out.argmax(axis=1) != y[train])
    return {name: gate[live] for name, gate in gates.items()}, wrong[live], usual


def abstention_rows(folder):
    for name, load in STREAMS.items():
        gates, wrong, usual = _gates(load(folder))
        title = f"{name} ({share(usual)})"
        for gate, accepted in gates.items():
            coverage, errors = accepted.mean(), np.mean(accepted * wrong)
            yield {
                "Stream (error on the reference)": title,
                "Gate": gate,
                "Coverage": share(coverage),
                "Error on accepted": share(errors / coverage) if coverage else "",
            } | {f"Cost at k = {k}": errors / usual + k * (1 - coverage) for k in COSTS}
            title = ""
