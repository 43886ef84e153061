"""Strata: groups of events whose estimates are likely to be wrong in the same way."""

import numpy as np

from monitor.arrays import Floats, Ints

COST_EDGES = 2.0 ** np.arange(-2, 5)
ADDED_EDGES = np.array([0.01, 1, 4, 16])
DRIFTED = 2.0
"""From this density ratio on, most events of a kind are ones that the reference lacks."""
SHAPE = (len(COST_EDGES) + 1, len(ADDED_EDGES) + 1, 3, 2)
"""By the reference's estimate, by what drift adds to it, by the second model's price, and if drifted."""
STRATA = int(np.prod(SHAPE))
"""At most 256, since `stratum_of` counts in bytes."""


def stratum_of(cost: Floats, added: Floats, price: Floats, price_edges: Floats, ratios: Floats) -> Ints:
    pairs = (cost, COST_EDGES), (added, ADDED_EDGES), (price, price_edges), (ratios, np.array([DRIFTED]))
    stratum = np.zeros(len(cost), np.uint8)
    for values, edges in pairs:
        stratum *= len(edges) + 1
        stratum += np.add.reduce((values > edges[:, None]).view(np.uint8), dtype=np.uint8)
    return stratum.astype(np.intp)
