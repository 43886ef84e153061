"""What the gate is measured against: a calibrated confidence cut, and NannyML's estimates."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.isotonic import IsotonicRegression

from benchmarks.environments import call
from benchmarks.gate.served import losses

STRETCH = 500
"""Events over which an estimate is compared with the real mean."""


def calibrated_risks(served):
    """By scenario, each event's risk over the mean: isotonic in the score, or trees for numbers."""
    reference = served.reference
    costs = losses(reference) / losses(reference).mean()
    if "score" in reference:
        curve = IsotonicRegression(increasing=False, out_of_bounds="clip").fit(reference["score"], costs)
        return {scenario: curve.predict(live["score"]) for scenario, live in served.live.items()}
    known = reference.drop(columns="label")
    texts = {name: known[name].value_counts().index[:250] for name in known.select_dtypes(exclude="number")}

    def coded(table):
        return table[list(known)].assign(
            **{name: seen.get_indexer(table[name]) for name, seen in texts.items()}
        )

    trees = HistGradientBoostingRegressor(max_iter=60, max_leaf_nodes=15, early_stopping=False)
    trees.fit(coded(known), costs)
    return {scenario: trees.predict(coded(live)) for scenario, live in served.live.items()}


def nannyml_costs(served):
    """By scenario, CBPE's or DLE's estimate for each stretch, over the reference's mean."""
    with TemporaryDirectory() as folder:
        files = []
        for name, table in {"reference": served.reference, **served.live}.items():
            files.append(str(Path(folder, f"{name}.csv")))
            _for_nannyml(table, served.chances.get(name)).to_csv(files[-1], index=False)
        estimates = call(
            "nannyml", "benchmarks.peers.nanny_cost:estimated_losses", files[0], files[1:], STRETCH
        )
    return dict(zip(served.live, np.array(estimates) / losses(served.reference).mean(), strict=True))


def _for_nannyml(table, chances):
    """CBPE takes the probability of every class, where demur is given only the predicted one's."""
    if chances is None:
        return table
    codes = {name: chances.columns.get_indexer(table[name]) for name in ("label", "prediction")}
    return pd.DataFrame(codes | {f"chance {code}": row for code, row in enumerate(chances.to_numpy().T)})
