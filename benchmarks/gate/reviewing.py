"""How abstention falls as labelled rows join the reference: demur's picks against picks at random.

Rows are picked from every second live row, and abstention is measured on the others.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from river.datasets import Shuttle

from benchmarks import datasets
from monitor import Monitor, Reference, Review

SEEDS = 3
SIZES = (50, 200, 800)
SHUTTLE_REFERENCE = 10_000


def shuttle(_):
    """The reference has only normal readings. Live traffic has its real 7% of anomalies."""
    features, labels = zip(*Shuttle(), strict=True)
    table, odd = pd.DataFrame(features), pd.Series(labels, dtype=bool)
    kept = ~odd | (table.index >= SHUTTLE_REFERENCE)
    return datasets.Stream(table[kept], odd[kept], int(kept[:SHUTTLE_REFERENCE].sum()))


def bikes_from_winter(folder):
    """The reference is the first 120 days, which have no summer."""
    return replace(datasets.bikes(folder), reference_rows=120 * 24)


STREAMS = {
    "Shuttle": shuttle,
    "Bikes": bikes_from_winter,
    "Elec2": datasets.electricity,
    "Bank": datasets.bank,
}


def abstention(normal, added, events):
    reference = Reference.fit(pd.concat([normal, added]), reviewed=len(added))
    return np.mean(~Monitor(reference).decide(events).accepted)


def _rows(name, stream):
    normal, live, reference = stream.features[: stream.reference_rows], stream.live(), stream.reference()
    offered, held_out = live[::2], live[1::2]
    decisions = Monitor(reference).decide(offered)

    def reviewed(size, seed):
        review = Review(reference, size, seed)
        review.add(offered, decisions)
        return offered.iloc[[pick.decision.index for pick in review.take()]]

    def at_random(size, seed):
        return offered.sample(size, random_state=seed)

    before = abstention(normal, offered[:0], held_out)
    for label, picker in (("demur", reviewed), ("at random", at_random)):
        after = [[abstention(normal, picker(n, seed), held_out) for seed in range(SEEDS)] for n in SIZES]
        cells = [f"{np.mean(shares):.1%} ± {100 * np.std(shares, ddof=1):.1f}" for shares in after]
        row = {"Stream": name, "Rows": label, "None": f"{before:.1%}"}
        yield row | dict(zip(map(str, SIZES), cells, strict=True))


def review_rows(folder):
    for name, load in STREAMS.items():
        yield from _rows(name, load(folder))
