"""How much of the time a critical page is open, where the model suffers and where it does not."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import REAL_STREAMS, real_stream
from benchmarks.figures import share
from benchmarks.gate.served import MODELS, losses, serve
from connectors import reference_file
from connectors.cli import main

STRETCH = OUTCOME_DELAY = 1000
COSTLY, CHEAP = 2.0, 1.1
"""A stretch's cost over the reference's, from which it should page and up to which it should not."""
SETTLED_AFTER = 2
"""Stretches. Outcomes are one late, and the verdict covers about one more."""
TARGETS = {
    "costly": ("Twice the reference or more", {"at_least": 0.8}),
    "cheap": ("At most 1.1 times the reference", {"at_most": 0.15}),
    "settled": (
        "The same, as did the two before it, so that late outcomes have caught up",
        {"at_most": 0.05},
    ),
}


def pages_of(served):
    """From `demur replay --json`, without event times."""
    with tempfile.TemporaryDirectory() as folder, io.TextIOWrapper(io.BytesIO()) as printed:
        reference, events = Path(folder, "model.demur"), Path(folder, "events.parquet")
        reference_file.save(served.fit(), reference)
        served.live["natural"].to_parquet(events, index=False)
        with contextlib.redirect_stdout(printed):
            main(["replay", str(reference), str(events), "--json", f"--outcome-delay={OUTCOME_DELAY}"])
        return json.loads(printed.buffer.getvalue())["pages"]


def measure(served):
    pages, costs = pages_of(served), losses(served.live["natural"]) / losses(served.reference).mean()
    critical, is_open = [page for page in pages if page["severity"] == "critical"], np.zeros(len(costs))
    for page in critical:
        is_open[page["index"] : page["ended_index"]] = 1
    whole = len(costs) // STRETCH * STRETCH
    cost, paged = (values[:whole].reshape(-1, STRETCH).mean(axis=1) for values in (costs, is_open))
    cheap = cost <= CHEAP
    # Where cost holds its level, a page cannot be excused by outcomes that are still on their way.
    settled = pd.Series(cheap).rolling(SETTLED_AFTER + 1, min_periods=1).min().to_numpy(bool)
    return {
        "costly": np.count_nonzero(cost >= COSTLY),
        "paged in costly": paged[cost >= COSTLY].sum(),
        "cheap": np.count_nonzero(cheap),
        "paged in cheap": paged[cheap].sum(),
        "settled": np.count_nonzero(settled),
        "paged in settled": paged[settled].sum(),
        "critical pages": len(critical),
        "warnings": len(pages) - len(critical),
    }


def paging_tables(folder):
    """The share of each kind of stretch that a critical page was open for, and the pages sent."""
    tables = {name: real_stream(folder, name) for name in REAL_STREAMS}
    cases = pd.DataFrame(measure(serve(table, kind)) for table in tables.values() for kind in MODELS)
    total = cases.sum()
    shares = [
        {
            "The stretch costs": words,
            "Stretches": int(total[kind]),
            "A critical page is open": share(total[f"paged in {kind}"] / total[kind], **target),
        }
        for kind, (words, target) in TARGETS.items()
    ]
    pages = {"Critical pages": int(total["critical pages"]), "Warnings": int(total["warnings"])}
    most = int((cases["critical pages"] + cases["warnings"]).max())
    return shares, [{"Replays": len(cases)} | pages | {"Most of both in one replay": most}]
