"""Why a row of a replayed file is an invalid event."""

import numpy as np

from connectors.files.batch import Batch
from monitor.errors import InputError
from monitor.feedback.review import row_at
from monitor.inference.bookkeeping import BASE64_ADVICE, is_base64_number
from monitor.inference.column_types import comma_advice, is_comma_number
from monitor.inference.profile import Profile, example
from monitor.schema.columns import is_rows, objects
from monitor.schema.events import Events
from monitor.schema.names import ABSENT, Picker
from monitor.schema.schema import Kind, Schema

STRAY_SHARE = 0.02
"""Up to this share of rows with a comma in a number are bad rows. More are the file's way of writing."""


def why_invalid(schema: Schema, batch: Batch, events: Events, first_index: int) -> str:
    """For the batch's first invalid event. Refuses a file that opens with commas in its numbers."""
    # A delete says nothing of what is wrong with the other rows.
    faulty = np.setdiff1d(np.flatnonzero(~events.valid), batch.rowless_rows)
    row = int(faulty[0] if len(faulty) else np.argmin(events.valid))
    if row in batch.problems:
        return batch.problems[row]
    event = row_at(batch.table, row)
    for feature in schema.features:
        [value] = Picker([feature.source])(event)
        if value is ABSENT or Schema((feature,)).coerce_one({feature.source: value}).valid[0]:
            continue
        why = f"event {first_index + row} has {example(value)} for {feature.source!r}"
        unsuited = np.count_nonzero(~events.valid) - len(batch.problems)
        habit = not first_index and unsuited > max(1, STRAY_SHARE * len(events))
        if habit and not is_rows(batch.table) and is_comma_number(str(value)):
            raise InputError(f"In the events, {why}, {comma_advice(next(iter(batch.table)))}.")
        if (
            feature.kind is Kind.NUMERIC
            and type(value) is str
            and is_base64_number(_profile(batch, feature.source))
        ):
            return f"{why}, which is {BASE64_ADVICE}"
        if feature.entry:
            return f"{why}, which is no list of {feature.entry[1]} with a {feature.kind} {feature.name}"
        width = f" of {feature.width} numbers" if feature.width > 1 else ""
        return f"{why}, which is no {feature.kind} value{width}"
    return f"event {first_index + row} has none of the reference's features"


def _profile(batch: Batch, name: str) -> Profile:
    pick, rows = Picker([name]), np.flatnonzero(batch.valid).tolist()
    return Profile.of(objects([pick(row_at(batch.table, row), None)[0] for row in rows]))
