"""Tables of several shapes, and the same rows as messages and files."""

import json

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.scenarios import base, columns
from monitor import Reference

DIGITS = 5
EMBEDDING_WIDTH = 384


def numeric(rng, rows, features=20):
    return columns(base(rng, rows, features).round(DIGITS))


def drifting(rng, rows, features=20):
    table = numeric(rng, rows, features)
    return table | {"x7": (table["x7"] + 1).round(DIGITS)}


def skewed(rng, rows):
    return {name: np.exp(values).round(DIGITS) for name, values in numeric(rng, rows).items()}


def answered(rng, rows):
    """With a calibrated classifier's prediction and score, and the label."""
    table = numeric(rng, rows)
    chance = expit(sum(table[f"x{at}"] * (2 - at / 4) for at in range(8)))
    answers = {"prediction": (chance > 0.5).astype(int), "score": chance.round(DIGITS)}
    return table | answers | {"label": (rng.random(rows) < chance).astype(int)}


def categorical(rng, rows):
    words = np.array([f"value-{code}" for code in range(200)], dtype=object)
    return numeric(rng, rows, 4) | {f"c{at}": words[rng.zipf(1.5, rows) % len(words)] for at in range(16)}


def with_gaps(rng, rows):
    table, gap = numeric(rng, rows), rng.integers(20, size=rows)
    return {name: np.where(gap == at, np.nan, values) for at, (name, values) in enumerate(table.items())}


def with_region(rng, rows):
    return numeric(rng, rows) | {
        "region": np.array(list("abcdefgh"), dtype=object)[rng.integers(8, size=rows)]
    }


def with_embedding(rng, rows):
    return numeric(rng, rows, 4) | {"text": rng.standard_normal((rows, EMBEDDING_WIDTH)).round(DIGITS)}


def fitted(table):
    model = {role: role for role in ("prediction", "score", "label") if role in table}
    return Reference.fit(table, segment="region" if "region" in table else None, **model)


def rows_of(table):
    return [
        dict(zip(table, row, strict=True)) for row in zip(*(c.tolist() for c in table.values()), strict=True)
    ]


def messages(table):
    return [json.dumps(row).encode() for row in rows_of(table)]


def write(table, path):
    if path.suffix == ".jsonl":
        path.write_bytes(b"\n".join(messages(table)))
    elif path.suffix == ".parquet":
        pd.DataFrame(table).to_parquet(path)
    else:
        pd.DataFrame(table).to_csv(path, index=False)
    return path
