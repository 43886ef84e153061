"""CPU time and peak memory of `fit` and `replay` as input grows, and of refusing input past a limit."""

import gzip
import json
from pathlib import Path

import numpy as np

from benchmarks.speed.processes import run_demur

MEMORY_CAP = 3 * 2**30
"""Of address space, for every run."""
REFUSED = 2


def input_rows(folder: Path):
    def row(name, *arguments, expect=0):
        cost = run_demur(*arguments, expect=expect, memory_cap=MEMORY_CAP)
        return {"Run": name, "CPU seconds": cost.cpu, "Peak MB": cost.peak_megabytes}

    def model(rows, columns):
        return folder / f"{rows}x{columns}.demur"

    for rows, columns in ((10_000, 20), (100_000, 20), (10_000, 200), (100_000, 50), (1_000_000, 50)):
        table = _table(folder, rows, columns)
        yield row(f"`fit`, {rows:,} rows of {columns} columns", "fit", table, "-o", model(rows, columns))
    for rows, columns in ((30_000, 20), (300_000, 20), (30_000, 200)):
        replay = "replay", model(10_000, columns), _table(folder, rows, columns), "-o", folder / "out.jsonl"
        yield row(f"`replay`, {rows:,} events of {columns} columns", *replay)
    for size in (100_000, 1_000_000):
        line = json.dumps({f"x{at}": 0.0 for at in range(20)} | {"extra": "a" * size}).encode() + b"\n"
        events = _repeated(folder / "large.jsonl.gz", b"", line, 500)
        yield row(f"`replay`, 500 JSON events of {size // 1000:,} kB", "replay", model(10_000, 20), events)
    past_limits = {
        "a line of 1 GB": _repeated(folder / "line.csv.gz", b"", b"a" * 10**6, 1000),
        "500,000 columns": _repeated(folder / "wide.csv.gz", b"a", b",a" * 1000, 500),
        "a million levels of nesting": _repeated(folder / "deep.jsonl.gz", b'{"a":', b"[" * 1000, 1000),
    }
    for name, path in past_limits.items():
        yield row(f"Refusing {name}", "fit", path, "-o", folder / "refused.demur", expect=REFUSED)


def _table(folder, rows, columns):
    """Each takes the place of the last, as the largest is half a gigabyte."""
    path, header = folder / "table.csv", ",".join(f"x{at}" for at in range(columns))
    values = np.random.default_rng(rows).normal(size=(rows, columns))
    np.savetxt(path, values, "%.6f", ",", header=header, comments="")
    return path


def _repeated(path, start, piece, times):
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(start)
        for _ in range(times):
            file.write(piece)
    return path
