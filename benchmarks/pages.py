"""Bring the docs' tables and plots up to date from the saved results."""

import json
import re

import numpy as np
from matplotlib.figure import Figure

from benchmarks.environments import ROOT
from benchmarks.figures import RESULTS
from benchmarks.peers.trial import PATIENCE
from benchmarks.scenarios import DRIFTS

DOCS = ROOT / "docs"
TABLE = re.compile(r"(<!-- benchmark: ([a-z-]+) -->\n\n)(?:\|.*\n)*")
OURS = "#d1495b"


def _delays(axes, rows):
    places = np.arange(len(DRIFTS))
    for at, (row, marker) in enumerate(zip(rows, "Dos^v<>P", strict=False)):
        delays = [min(row[name], 2 * PATIENCE) for name in DRIFTS]
        style = {"color": OURS, "s": 70, "zorder": 3} if at == 0 else {"s": 28, "alpha": 0.8}
        axes.scatter(places + at / 14 - 0.25, delays, marker=marker, label=row["Detector"], **style)
    axes.set(yscale="log", ylabel="Median events to the first alarm")
    axes.set_xticks(places, DRIFTS)
    axes.set_yticks([10, 100, 1000, 2 * PATIENCE], ["10", "100", "1,000", "missed"])
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _costs(axes, saved):
    rows = [row for row in saved if row["Drift"] in DRIFTS]
    for at, (policy, colour) in enumerate(
        {"Accept all": "#b8b8b8", "demur": OURS, "Oracle": "#30638e"}.items()
    ):
        axes.bar(
            np.arange(len(rows)) + (at - 1) / 4,
            [row[policy] for row in rows],
            1 / 4,
            color=colour,
            label=policy,
        )
    axes.set(yscale="log", ylim=(1, None), ylabel="Worst-case cost per event")
    axes.set_xticks(range(len(rows)), [row["Drift"] for row in rows])
    axes.set_yticks([1, 3, 10, 30], ["1", "3", "10", "30"])
    axes.legend(frameon=False)


def _fresh_table(match):
    saved = RESULTS / f"{match[2]}.md"
    return match[1] + saved.read_text(encoding="utf-8") if saved.exists() else match[0]


def write_pages():
    for page in DOCS.glob("*.md"):
        text = page.read_text(encoding="utf-8")
        if TABLE.search(text):
            page.write_text(TABLE.sub(_fresh_table, text), encoding="utf-8")
    (DOCS / "images").mkdir(exist_ok=True)
    for name, source, draw in (("delay", "peers", _delays), ("cost", "cost", _costs)):
        if not (RESULTS / f"{source}.json").exists():
            continue
        figure = Figure(figsize=(9, 3.6), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, json.loads((RESULTS / f"{source}.json").read_text()))
        figure.savefig(DOCS / f"images/{name}.png", dpi=110)
