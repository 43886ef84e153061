"""Any table as named columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.limits import MAX_COLUMNS, MAX_NESTING, MAX_VALUE_LENGTH
from monitor.names import loose

Column = NDArray[Any]
"""One entry per row: numbers, datetimes or objects. Two-dimensional for a matrix of embeddings."""


def objects(values: Sequence[Any]) -> Column:
    """One entry per value, where numpy would make a matrix of lists or text of numbers."""
    return np.fromiter(values, object, len(values))


def is_rows(table: Any) -> bool:
    return isinstance(table, list | tuple)


def columns_of(table: Any, wanted: Sequence[str] | None = None) -> dict[str, Column]:
    """A data frame, a dict of columns or a list of dicts as columns, nested ones under dotted names.

    Columns that cannot hold any of `wanted` may be left out.
    """
    raw = _transpose(table) if is_rows(table) else table if isinstance(table, Mapping) else _series(table)
    if wanted is not None and all(name in raw for name in wanted):
        raw = {name: raw[name] for name in wanted}
    elif wanted is not None:
        roots = {loose(name.partition(".")[0]) for name in wanted}
        raw = {name: raw[name] for name in raw if loose(str(name).partition(".")[0]) in roots} or raw
    columns: dict[str, Column] = {}
    for name, values in raw.items():
        _flatten(str(name).strip(), _array(name, values), columns, depth=0)
    if len({len(column) for column in columns.values()}) > 1:
        lengths = {len(column): name for name, column in columns.items()}
        found = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise InputError(f"The columns must have the same number of rows, but {found}.")
    return columns


def _series(frame: Any) -> dict[str, Any]:
    import narwhals as nw

    try:
        table = nw.from_native(frame, eager_only=True)
    except TypeError:
        raise InputError(
            "A table is a pandas, polars or Arrow table, a dict of columns or a list of dicts, "
            f"not {type(frame).__name__}."
        ) from None
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Two columns have the same name. {error}") from None
    return {series.name: series for series in table.iter_columns()}


def _array(name: Any, values: Any) -> Column:
    if isinstance(values, np.ndarray):
        if np.ma.is_masked(values):
            return objects(values.tolist())
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        if values.ndim:
            return np.asarray(values) if values.dtype.kind in "fiubMO" else values.astype(object)
    if isinstance(values, list | tuple | range):
        return objects(values)
    import narwhals as nw

    try:
        series = nw.from_native(values, series_only=True)
    except TypeError:
        raise InputError(
            f"Column {name!r} must be a list or an array, not {type(values).__name__}. "
            "For a single event, use decide_one."
        ) from None
    kind = series.dtype
    # Nulls would turn integers into floats, which cannot hold a long code exactly.
    if kind.is_float() or (kind.is_integer() and not series.null_count()) or kind == nw.Datetime:
        return _array(name, series.to_numpy())
    return series.to_numpy() if kind == nw.Array and not series.null_count() else objects(series.to_list())


def _transpose(rows: Sequence[Any]) -> dict[Any, Column]:
    events = [row if isinstance(row, Mapping) else {} for row in rows]
    names: dict[Any, Any] = {}
    for event in events:
        names.update(event)
        check_width(len(names))
    return {name: objects([event.get(name) for event in events]) for name in names}


def _flatten(name: str, column: Column, into: dict[str, Column], depth: int) -> None:
    if depth > MAX_NESTING or len(name) > MAX_VALUE_LENGTH:
        raise InputError(
            f"Column {name[:60]!r} is past the limit of {MAX_NESTING} levels of nesting "
            f"or {MAX_VALUE_LENGTH} characters in a name."
        )
    if column.dtype == object and dict in (types := set(map(type, column))):
        for key, values in _transpose(column.tolist()).items():
            _flatten(f"{name}.{key}", values, into, depth + 1)
        if types <= {dict, type(None)}:
            return
    if name in into:
        raise InputError(f"Two columns are named {name!r}. Rename one.")
    into[name] = column
    check_width(len(into))


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has more than {MAX_COLUMNS} columns, which is the limit.")
