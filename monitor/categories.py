"""Putting categories into cells."""

import zlib

import numpy as np

from monitor.arrays import Ints
from monitor.bursts import comes_once
from monitor.cells import FOREIGN_CELL, MISSING_CELL, VALUE_CELLS
from monitor.events import MISSING, UNSEEN

OWN_CELLS, OWN_CELL_ROWS = 12, 50
"""Where categories outnumber the cells, at most this many keep their own, if they have this many rows."""


def category_cells(codes: Ints, categories: tuple[str, ...]) -> Ints:
    """A table from one feature's codes to cells. Categories come most frequent first.

    Rare ones share cells by a hash: grouped by their counts, they would regress to the mean in live traffic.
    """
    table = np.arange(len(categories) + 2)
    if len(categories) > VALUE_CELLS:
        own = np.count_nonzero(np.bincount(codes[codes >= 0])[:OWN_CELLS] >= OWN_CELL_ROWS)
        hashes = np.array([zlib.crc32(name.encode(errors="replace")) for name in categories[own:]])
        table[own:-2] = own + hashes % (VALUE_CELLS - own)
    table[MISSING], table[UNSEEN] = MISSING_CELL, FOREIGN_CELL
    return table.astype(np.uint8)


def with_singletons_unseen(codes: Ints, novelty: float) -> Ints:
    """A reference's codes as fresh events would have them: a value that came once would have been new."""
    wanted = round(novelty * len(codes)) - np.count_nonzero(codes == UNSEEN)
    rarest = np.flatnonzero(comes_once(codes))[::-1]
    passing = rarest[np.cumsum(np.bincount(codes[codes >= 0])[rarest]) <= wanted]
    return np.where(np.isin(codes, passing), UNSEEN, codes)
