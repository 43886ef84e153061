"""Putting categories into cells."""

import zlib

import numpy as np

from monitor.arrays import Ints
from monitor.bursts import comes_once
from monitor.cells import FOREIGN_CELL, MISSING_CELL, VALUE_CELLS
from monitor.events import MISSING, UNSEEN

OWN_CELLS, OWN_CELL_ROWS = 12, 50
"""Where categories outnumber the cells, at most this many keep their own, if they have this many rows."""
SHARERS = 5
"""Recurring categories to a shared cell. With fewer, the reference may show nothing of what falls in one."""


def category_cells(codes: Ints, categories: tuple[str, ...]) -> Ints:
    """A table from one feature's codes to cells. Categories come most frequent first.

    Rare ones share cells by a hash: grouped by their counts, they would regress to the mean in live traffic.
    """
    table = np.arange(len(categories) + 2)
    if len(categories) > VALUE_CELLS:
        counts = np.bincount(codes[codes >= 0], minlength=len(categories))
        own = np.flatnonzero(counts >= OWN_CELL_ROWS)[:OWN_CELLS]
        shared = np.clip((np.count_nonzero(counts) - len(own)) // SHARERS, 1, VALUE_CELLS - len(own))
        hashes = np.array([zlib.crc32(name.encode(errors="replace")) for name in categories])
        table[:-2] = len(own) + hashes % shared
        table[own] = np.arange(len(own))
    table[MISSING], table[UNSEEN] = MISSING_CELL, FOREIGN_CELL
    return table.astype(np.uint8)


def with_singletons_unseen(codes: Ints, novelty: float) -> Ints:
    """A reference's codes as fresh events would have them: a value that came once would have been new."""
    wanted = round(novelty * len(codes)) - np.count_nonzero(codes == UNSEEN)
    rarest = np.flatnonzero(comes_once(codes))[::-1]
    passing = rarest[np.cumsum(np.bincount(codes[codes >= 0])[rarest]) <= wanted]
    return np.where(np.isin(codes, passing), UNSEEN, codes)
