"""One table as a reference and the events that follow it."""

import math
from collections.abc import Iterator

import numpy as np

from connectors.files.batch import BATCH_ROWS, Batch
from connectors.files.whole import Table
from monitor.arrays import Ints
from monitor.errors import InputError
from monitor.inference.inference import read_times
from monitor.schema.coercion import times_of
from monitor.schema.columns import objects


def split_rows(table: Table, at: str, time: str | None) -> tuple[Ints, Ints]:
    """The readable rows before the split and all the rows after it, in time order.

    `at` is a share of the rows, such as 0.3 or 30%, or the time at which the second part starts.
    """
    order, times = np.arange(len(table.valid)), None
    if time is not None:
        times = read_times(table.columns, time)
        # A row without a time stays behind the one above it.
        known = np.isfinite(times)
        times = times[np.maximum.accumulate(np.where(known, order, np.argmax(known)))]
        order = np.argsort(times, kind="stable")
    share, moment = _share(at), times_of(objects([at]), calendar=True)[0]
    if 0 < share < 1:
        cut = round(share * len(order))
    elif times is not None and math.isfinite(moment):
        cut = int(np.count_nonzero(times < moment))
    else:
        raise InputError(
            f"--split is a share between 0 and 1, such as 0.3, or with --time a time, such as 2025-03-01; "
            f"not {at!r}."
        )
    if not 0 < cut < len(order):
        raise InputError(f"--split {at} leaves no rows to {'replay' if cut else 'fit on'}.")
    return order[:cut][table.valid[order[:cut]]], order[cut:]


def batches_of(table: Table, rows: Ints) -> Iterator[Batch]:
    for start in range(0, len(rows), BATCH_ROWS):
        some = rows[start : start + BATCH_ROWS]
        problems = {
            at: f"row {some[at]} could not be read" for at in np.flatnonzero(~table.valid[some]).tolist()
        }
        yield Batch(table.take(some), len(some), problems, (start + len(some)) / len(rows))


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan
