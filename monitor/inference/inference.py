"""A reference table's schema: the columns that the user named, and a type for each of the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.inference.bookkeeping import MOST
from monitor.inference.column_types import MAX_CODES, Choice, choose, example
from monitor.inference.copies import originals
from monitor.inference.profile import Profile
from monitor.schema.coercion import times_of
from monitor.schema.columns import Column, columns_of
from monitor.schema.names import ABSENT, match
from monitor.schema.schema import Kind, Schema


@dataclass(frozen=True)
class Finding:
    name: str
    kind: Kind | None
    """None for a column that is left out."""
    why: str


def infer_schema(
    table: Any,
    *,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    time: str | None = None,
) -> tuple[Schema, tuple[Finding, ...]]:
    columns = columns_of(table)
    if not len(next(iter(columns.values()), ())):
        raise InputError("The reference table has no rows.")
    asked: dict[str, str] = {}
    options = {"ignore": ignore, "categorical": categorical, "numeric": numeric, "time": time or ()}
    for option, names in options.items():
        for name in _named(columns, option, [names] if isinstance(names, str) else names):
            if asked.setdefault(name, option) != option and (asked[name], option) != ("ignore", "time"):
                raise InputError(f"Column {name!r} is given as both {asked[name]} and {option}. Choose one.")
            asked[name] = option
    if time and (np.diff(times := read_times(columns, time)) < 0).any():
        # Counters and bursts show only in time order.
        order = np.argsort(times, kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
    choices = {
        name: choose(name, column, asked.get(name), timed=bool(time)) for name, column in columns.items()
    }
    choices |= _without_copies(choices, columns, asked)
    features = tuple(feature for feature, _ in choices.values() if feature)
    if not features:
        reasons = "; ".join(f"{name[:60]!r}: {why}" for name, (_, why) in list(choices.items())[:10])
        raise InputError(f"No column is left to watch ({reasons}). Keep one with `numeric` or `categorical`.")
    findings = (Finding(name, f.kind if f else None, why) for name, (f, why) in choices.items())
    return Schema(features, match([time], columns)[0] if time else None), tuple(findings)


def _without_copies(
    choices: dict[str, Choice], columns: dict[str, Column], asked: dict[str, str]
) -> dict[str, Choice]:
    """Copied rows make an id or a long tail look like a closed set of values, so look again without them."""
    features = tuple(feature for feature, _ in choices.values() if feature)
    varied = [feature.name for feature in features if len(feature.categories) > MAX_CODES]
    rows = originals(Schema(features), columns) if varied else None
    if rows is None:
        return {}
    timed = "time" in asked.values()
    return {name: choose(name, columns[name][rows], asked.get(name), timed=timed) for name in varied}


def _named(columns: dict[str, Column], option: str, names: Iterable[str]) -> Iterable[str]:
    """The columns meant by `names`. The name of a nested object means everything in it."""
    for name in map(str, names):
        inside = [column for column in columns if column.startswith(f"{name}.") and option != "time"]
        if (found := match([name], columns)[0]) is not ABSENT:
            yield found
        elif inside:
            yield from inside
        else:
            near = get_close_matches(name, columns, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(list(columns)[:30])[:600]}."
            raise InputError(f"The table has no column {name!r}, given as {option}. {hint}")


def read_times(columns: dict[str, Column], time: str) -> Floats:
    """The time column in seconds since the epoch, refused unless it is mostly readable."""
    [name] = _named(columns, "time", [time])
    column = columns[name]
    times = times_of(column)
    unreadable = Profile.of(column[np.isnan(times)])
    if np.isnan(times).all() or unreadable.rows - unreadable.missing > (1 - MOST) * len(column):
        raise InputError(
            f"The time column {name!r} holds {example([*unreadable.glance, ''][0])}. Write times as "
            "ISO 8601 (2025-01-31 14:05:00), or as seconds or milliseconds since 1970."
        )
    return times
