"""NannyML's estimates of a model's error without labels: CBPE for classes, and DLE for numbers."""

import nannyml
import pandas as pd

_COLUMNS = {"y_true": "label", "y_pred": "prediction"}


def _estimator(reference, stretch):
    chunker = nannyml.chunk.SizeBasedChunker(stretch, incomplete="drop")
    chances = {name.removeprefix("chance "): name for name in reference if name.startswith("chance ")}
    if not chances:
        features = list(reference.columns.drop(list(_COLUMNS.values())))
        return nannyml.DLE(feature_column_names=features, metrics=["mae"], chunker=chunker, **_COLUMNS)
    binary = len(chances) == 2
    return nannyml.CBPE(
        y_pred_proba=chances["1"] if binary else {int(code): name for code, name in chances.items()},
        problem_type="classification_binary" if binary else "classification_multiclass",
        metrics=["accuracy"],
        chunker=chunker,
        **_COLUMNS,
    )


def estimated_losses(reference_file, live_files, stretch):
    """For each live file, the error rate or the mean absolute error of each whole stretch."""
    reference = pd.read_csv(reference_file)
    estimates = []
    for file in live_files:
        # An estimator keeps the results of its earlier calls, so each file gets its own.
        results = (
            _estimator(reference, stretch).fit(reference).estimate(pd.read_csv(file).drop(columns="label"))
        )
        table = results.filter(period="analysis").to_df()
        estimates.append(
            (table["mae", "value"] if "mae" in table else 1 - table["accuracy", "value"]).tolist()
        )
    return estimates
