"""Every other way in, on inputs of several shapes and sizes."""

from functools import partial

import numpy as np
from prometheus_client import generate_latest

from benchmarks.environments import installed
from benchmarks.figures import Figure
from benchmarks.scenarios import REFERENCE_ROWS
from benchmarks.speed import workloads
from benchmarks.speed.library import decide_rate
from benchmarks.speed.processes import MEGABYTE, run_demur
from benchmarks.timing import cpu_seconds
from connectors.pipeline import Pipeline
from connectors.web.metrics import registry_of
from connectors.web.page import status_page
from monitor import Monitor, Reference

EVENTS = 100_000
SHAPES = {
    "3 features": partial(workloads.numeric, features=3),
    "20 features": workloads.numeric,
    "200 features": partial(workloads.numeric, features=200),
    "16 of 20 categorical": workloads.categorical,
    "NaN in every event": workloads.with_gaps,
    "8 segments": workloads.with_region,
    "an embedding of 384": workloads.with_embedding,
}


def shape_rows():
    for name, shape in SHAPES.items():
        rng = np.random.default_rng(0)
        table, events = shape(rng, REFERENCE_ROWS), shape(rng, EVENTS)
        reference = workloads.fitted(table)
        pipeline = Pipeline(Monitor(reference), "bench")
        pipeline.decide(pipeline.monitor.encode(table))
        pipeline.publish()
        shifted = events | {"x0": events["x0"] + 1}
        yield {
            "Input": name,
            "`decide`": decide_rate(reference, events),
            "Under drift": decide_rate(reference, shifted),
            "At 10 events a second": decide_rate(reference, events, events_a_second=10),
            "Page, ms": 1000 * cpu_seconds(partial(status_page, pipeline, show_values=True)),
            "Scrape, ms": 1000 * cpu_seconds(generate_latest, registry_of(pipeline)),
        }


def batch_rows():
    rng = np.random.default_rng(0)
    reference = Reference.fit(workloads.numeric(rng, REFERENCE_ROWS))
    yield {"Batch size": "`decide`"} | {
        f"{batch:,}": decide_rate(reference, workloads.numeric(rng, min(2 * EVENTS, 5000 * batch)), batch)
        for batch in (1, 10, 100, 1000, 10_000, 100_000)
    }


def command_rows(folder):
    rng = np.random.default_rng(0)

    def table(name, rows):
        return workloads.write(workloads.numeric(rng, rows), folder / name)

    def row(name, *arguments, seconds=None, repeats=1):
        cost = sorted((run_demur(*arguments) for _ in range(repeats)), key=lambda cost: cost.wall)[
            repeats // 2
        ]
        return {
            "Command": name,
            "Seconds": Figure(cost.wall, at_most=seconds),
            "CPU seconds": cost.cpu,
            "Peak MB": cost.peak_megabytes,
        }

    small, model = table("small.csv", REFERENCE_ROWS), folder / "model.demur"
    yield row("`--help`", "--help", seconds=0.4, repeats=9)
    yield row("`fit`, CSV of 10,000 by 20", "fit", small, "-o", model)
    yield row("`replay`, 100 events", "replay", model, table("few.csv", 100))
    for kind in ("parquet", "jsonl", "csv"):
        replay = "replay", model, table(f"events.{kind}", 2 * EVENTS), "-o", folder / "decisions.jsonl"
        yield row(f"`replay`, 200,000 events as .{kind}", *replay)
    yield row("the same with `--report`", *replay, "--report", folder / "report.html")
    yield row("`compare`, 10,000 against 200,000 rows", "compare", small, folder / "events.csv")
    roles = [f"--{role}={role}" for role in ("prediction", "score", "label", "time")]
    for rows in (REFERENCE_ROWS, 10 * REFERENCE_ROWS):
        past = workloads.write(_history(rng, rows), folder / "past.parquet")
        yield row(f"`fit` with the model's columns, {rows:,} rows", "fit", past, "-o", model, *roles)
    for rows in (EVENTS, 10 * EVENTS):
        live = _history(rng, rows)
        live["x7"][rows // 3 :] += 1
        replay = "replay", model, workloads.write(live, folder / "live.parquet")
        yield row(f"`replay` with them, {rows:,} events a second apart, two thirds drifted", *replay)
        yield row("the same with `--outcome-delay`", *replay, "--outcome-delay=1000")
        yield row("the same with `--report`", *replay, "--report", folder / "report.html")


def _history(rng, rows):
    return workloads.answered(rng, rows) | {"time": 1.8e9 + np.arange(rows)}


def size_rows():
    files = [path for path in installed("").rglob("*") if path.is_file() and not path.is_symlink()]
    size = sum(path.stat().st_size for path in files if path.suffix != ".pyc") / MEGABYTE
    yield {"Environment": "without extras, pip or bytecode", "MB": Figure(size, at_most=400)}
