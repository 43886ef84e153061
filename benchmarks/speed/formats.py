"""CPU time and peak memory of `fit` and `replay` on the same rows in each kind of file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.inputs import MEMORY_CAP
from benchmarks.speed.processes import run_demur
from tests.support import logs

ROWS, COLUMNS = 200_000, 20
LOGS = {
    "KServe v1, 8 rows a message": (logs.UNNAMED["v1"], 8),
    "KServe v2": (lambda rows: {"inputs": [logs.tensor("input", [1, COLUMNS], rows[0])]}, 1),
    "SageMaker": (lambda rows: logs.captured(logs.as_lines(rows), "CSV", "0.5"), 1),
}


def format_rows(folder: Path):
    table, model = folder / "table", folder / "model.demur"
    values = np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).round(6)
    for kind in _written(table, values):
        for command, *arguments in (("fit", table, "-o", model), ("replay", model, table)):
            cost = run_demur(command, *arguments, memory_cap=MEMORY_CAP)
            name = f"`{command}`, {ROWS:,} rows of {COLUMNS}: {kind}"
            yield {"Run": name, "CPU seconds": cost.cpu, "Peak MB": cost.peak_megabytes}


def _written(path, values):
    """Each kind of file takes the place of the last."""
    pd.DataFrame(values).add_prefix("x").to_parquet(path)
    yield "Parquet"
    for kind, (form, size) in LOGS.items():
        path.write_text("\n".join(map(json.dumps, logs.messages(form, values.tolist(), [size]))))
        yield kind
