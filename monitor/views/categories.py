"""Putting categories into cells."""

import zlib

import numpy as np

from monitor.arrays import Ints
from monitor.schema.bursts import comes_once
from monitor.schema.events import MISSING, UNSEEN
from monitor.views.cells import FOREIGN_CELL, MISSING_CELL, VALUE_CELLS

OWN_CELLS, OWN_CELL_ROWS = 12, 50
"""Where categories outnumber the cells, at most this many keep their own, if they have this many rows."""
BURSTY = 0.05
"""The share of rows in values that come in a single burst, from which each shared cell needs SHARERS."""
SHARERS = 5
"""Recurring categories to a cell. With fewer, the reference may show nothing of what else falls in it."""


def category_cells(codes: Ints, fresh: Ints, categories: tuple[str, ...]) -> Ints:
    """A table from one feature's codes to cells. `fresh` is from `with_singletons_unseen`.

    Rare ones are dealt out in the order of a hash: grouped by their counts, they would regress to the mean.
    """
    table = np.arange(len(categories) + 2)
    if len(categories) > VALUE_CELLS:
        seen, counts = (np.bincount(each[each >= 0], minlength=len(categories)) for each in (codes, fresh))
        own = np.flatnonzero(counts >= OWN_CELL_ROWS)[:OWN_CELLS]
        rare = np.setdiff1d(np.arange(len(categories)), own)
        sharers = SHARERS if seen[(seen > 1) & (counts == 0)].sum() > BURSTY * len(codes) else 1
        shared = np.clip(np.count_nonzero(counts[rare]) // sharers, 1, VALUE_CELLS - len(own))
        hashes = [zlib.crc32(categories[code].encode(errors="replace")) for code in rare]
        table[rare[np.lexsort((hashes, counts[rare] == 0))]] = len(own) + np.arange(len(rare)) % shared
        table[own] = np.arange(len(own))
    table[MISSING], table[UNSEEN] = MISSING_CELL, FOREIGN_CELL
    return table.astype(np.uint8)


def with_singletons_unseen(codes: Ints, novelty: float) -> Ints:
    """A reference's codes as fresh events would have them: a value that came once would have been new."""
    wanted = round(novelty * len(codes)) - np.count_nonzero(codes == UNSEEN)
    rarest = np.flatnonzero(comes_once(codes))[::-1]
    passing = rarest[np.cumsum(np.bincount(codes[codes >= 0])[rarest]) <= wanted]
    return np.where(np.isin(codes, passing), UNSEEN, codes)
