"""The demo's payments as a table, as a reference, or as the Compose stack's traffic."""

import csv
import itertools
from pathlib import Path

import numpy as np
from cyclopts import App

from connectors import reference_file
from connectors.codecs.records import iso_time
from connectors.demo.fraud_model import model_reference, served
from connectors.demo.payments import INCIDENTS, rows_of
from connectors.demo.producer import Act, Traffic

START = 1_767_225_600
"""2026-01-01."""
RATE = 200
MINUTE = 60 * RATE

app = App(name="python -m connectors.demo")


@app.command
def table(path: Path) -> None:
    """Write two days of labelled payments as CSV, with amounts in cents for a few hours of the second."""
    random, times = np.random.default_rng(0), itertools.count(START, 10)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for at, act in enumerate((Act(13_000), Act(1500, INCIDENTS[0]), Act(2780))):
            seen, later = served(random, act.events, act.incident)
            writer.writerows([["time", *seen, *later]] if not at else [])
            writer.writerows([iso_time(next(times)), *row.values()] for row in rows_of(seen | later))


@app.command
def reference(path: Path) -> None:
    """Write the reference of the generated payments."""
    reference_file.save(model_reference(), path)


@app.command
def produce(servers: str, topic: str) -> None:
    """Produce for ever. Each incident lasts long enough to page, and each calm to resolve the page."""
    cycle = [act for incident in INCIDENTS for act in (Act(13 * MINUTE, incident), Act(22 * MINUTE))]
    traffic = Traffic(servers, topic, RATE)
    for act in itertools.chain([Act(2 * MINUTE)], itertools.cycle(cycle)):
        print(act.description, flush=True)
        for _ in traffic.perform(act):
            pass


if __name__ == "__main__":
    app()
