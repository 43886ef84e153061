"""CPU time and peak memory of `fit` and `replay` as input grows, and of refusing input past a limit.

python -m benchmarks.inputs
"""

import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MEMORY_CAP = 3 * 2**30
"""Of address space, for every run."""
WRITE_TABLE = """
import sys, numpy as np
path, rows, columns = sys.argv[1], *map(int, sys.argv[2:])
values = np.random.default_rng(rows).normal(size=(rows, columns))
np.savetxt(path, values, "%.6f", ",", header=",".join(f"x{i}" for i in range(columns)), comments="")
"""


def table(rows, columns):
    # In another process: a child's peak memory starts from its parent's.
    path = f"{rows}x{columns}.csv"
    if not Path(path).exists():
        subprocess.run([sys.executable, "-c", WRITE_TABLE, path, str(rows), str(columns)], check=True)
    return path


def measure(label, *arguments):
    child = subprocess.Popen(
        [sys.executable, "-m", "connectors.cli", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
    )
    message = child.stderr.read().decode().strip()[-150:]
    _, status, used = os.wait4(child.pid, 0)
    seconds, code = used.ru_utime + used.ru_stime, os.waitstatus_to_exitcode(status)
    print(f"| {label} | {seconds:.1f} | {used.ru_maxrss // 1024} | {code} | {message} |", flush=True)


def repeated(path, start, piece, times):
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(start)
        for _ in range(times):
            file.write(piece)
    return path


def main():
    print("| Run | CPU seconds | Peak MB | Exit status | Message |\n|---|---|---|---|---|")
    for rows, columns in ((10_000, 200), (10_000, 20), (100_000, 20), (100_000, 50), (1_000_000, 50)):
        measure(f"fit, {rows:,} x {columns}", "fit", table(rows, columns), "-o", f"{rows}x{columns}.demur")
    for rows, columns in ((30_000, 20), (300_000, 20), (30_000, 200)):
        reference = f"10000x{columns}.demur"
        measure(f"replay, {rows:,} x {columns}", "replay", reference, table(rows, columns), "-o", "out")
    event = {f"x{i}": 0.0 for i in range(20)}
    for size in (100_000, 1_000_000):
        line = json.dumps(event | {"extra": "a" * size}).encode() + b"\n"
        events = repeated("large.jsonl.gz", b"", line, 500)
        measure(f"replay, 500 events of {size // 1000:,} kB", "replay", "10000x20.demur", events)
    past_limits = {
        "a 1 GB line": repeated("line.csv.gz", b"", b"a" * 10**6, 1000),
        "500,000 columns": repeated("wide.csv.gz", b"a", b",a" * 1000, 500),
        "a million levels of nesting": repeated("deep.jsonl.gz", b'{"a":', b"[" * 1000, 1000),
    }
    for label, path in past_limits.items():
        measure(f"fit, {label}", "fit", path, "-o", "refused.demur")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
