"""Speed on the real streams, which drift most of the time: in the library, in `replay` and in `run`."""

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.datasets import REAL_STREAMS, past_and_live, real_stream
from benchmarks.figures import Figure
from benchmarks.gate.served import serve
from benchmarks.speed import workloads
from benchmarks.speed.library import BATCH, BUSY, adwin_rate, decide_rate
from benchmarks.speed.processes import run_demur
from benchmarks.speed.sidecar import pass_through, running_sidecar
from connectors import reference_file
from monitor import Monitor, Reference

WARM_UP = 1000
"""Events that a process is given before it is timed, so that its start does not count."""


def _arrays(table):
    return {name: table[name].to_numpy() for name in table if name != "label"}


def _as_numbers(table):
    """ADWIN takes no text, so it gets a category's code."""
    return {
        name: np.nan_to_num(column) if column.dtype != object else pd.factorize(column)[0]
        for name, column in table.items()
    }


def _with_means(rows, targets):
    """The rows as they come, and then each column's geometric mean beside its target."""
    seen = []
    for row in rows:
        seen.append(row)
        yield row
    means = (
        pd.DataFrame(seen).drop(columns="Stream").map(lambda cell: getattr(cell, "value", cell)).apply(gmean)
    )
    yield {"Stream": "Geometric mean"} | {
        name: Figure(means[name], at_least=targets.get(name)) for name in means.index
    }


def _library_row(folder, name, rounds):
    table = real_stream(folder, name)
    past, live = map(_arrays, past_and_live(table))
    served = serve(table, "trees")
    plain, knowing = Reference.fit(past), served.fit()
    blind = Reference.fit(served.reference[list(past)])
    answered = _arrays(served.live["natural"])
    Monitor(knowing)  # its cost model belongs to the fit
    cases = (plain, live), (knowing, answered), (blind, live), (plain, live, BATCH, None)
    rates = [[adwin_rate(_as_numbers(live)), *(decide_rate(*case) for case in cases)] for _ in range(rounds)]
    adwin, ours, with_model, without, untimed = np.median(rates, axis=0)
    return {
        "Stream": name,
        "`decide`": ours,
        "ADWIN": adwin,
        "Ratio": Figure(ours / adwin, at_least=0.2),
        "With the model's columns": with_model,
        "Over that without": with_model / without,
        "With no timestamps": untimed,
    }


def library_rows(folder, names, rounds):
    rows = (_library_row(folder, name, rounds) for name in names or REAL_STREAMS)
    return _with_means(rows, {"Ratio": 0.5, "Over that without": 0.5})


def _command_row(broker, scratch, folder, name):
    served = serve(real_stream(folder, name), "trees")
    live = served.live["natural"].drop(columns="label")
    file = workloads.write(live, scratch / "live.parquet")
    messages, row = workloads.messages(_arrays(live)), {"Stream": name}

    def rate(subject):
        subject.rate(messages[:WARM_UP], BUSY)
        return subject.rate(messages[WARM_UP:], BUSY)

    with pass_through(broker, scratch, "confluent") as subject:
        row["Quix Streams"] = rate(subject)
    blind = Reference.fit(served.reference.drop(columns=["label", "prediction", "score"], errors="ignore"))
    for kind, reference in (("", blind), (" with the model", served.fit())):
        with running_sidecar(broker, scratch, "confluent", reference) as subject:
            row[f"`run`{kind}"] = rate(subject)
        reference_file.save(reference, scratch / "real.demur")
        # With start-up: on files this short, subtracting it would leave mostly noise.
        row[f"`replay`{kind}"] = len(live) / run_demur("replay", scratch / "real.demur", file).cpu
    return row | {"`run` with the model, over Quix": row["`run` with the model"] / row["Quix Streams"]}


def command_rows(broker, scratch, folder, names):
    rows = (_command_row(broker, scratch, folder, name) for name in names or REAL_STREAMS)
    return _with_means(rows, {"`run` with the model, over Quix": 1})
