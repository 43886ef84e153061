"""Any table as named columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.limits import MAX_COLUMNS, MAX_NESTING, MAX_VALUE_LENGTH
from monitor.schema.names import DelimitedName, EnvelopeName, loose
from monitor.schema.values import is_spark_vector

Column = NDArray[Any]
"""One entry per row: numbers, datetimes or objects. Two-dimensional for a matrix of embeddings."""
STRAY_OBJECTS = 0.02
"""Up to so many objects for each plain value, they are bad values rather than the field's form."""
FEW_COLUMNS = 4
"""Selecting from a data frame costs about as much as taking out this many columns."""


def objects(values: Sequence[Any]) -> Column:
    """One entry per value, where numpy would make a matrix of lists or text of numbers."""
    return np.fromiter(values, object, len(values))


def transposed(cells: Iterable[Any], rows: int, width: int) -> list[Column]:
    """Cells that come row after row, as columns."""
    return list(np.fromiter(cells, object, rows * width).reshape(rows, width).T) if width else []


def is_rows(table: Any) -> bool:
    return isinstance(table, list | tuple)


def columns_of(table: Any, wanted: Sequence[str] | None = None) -> dict[str, Column]:
    """A data frame, a dict of columns or a list of dicts as columns, nested ones under dotted names.

    Columns that cannot hold any of `wanted` may be left out.
    """
    raw = _transpose(table) if is_rows(table) else table
    raw = raw if isinstance(raw, Mapping) else _series(raw, wanted)
    columns: dict[str, Column] = {}
    if wanted is not None and all(map(raw.__contains__, wanted)):
        columns = {name: _array(name, raw[name]) for name in wanted}
    else:
        if wanted is not None:
            roots = {loose(name.partition(".")[0]) for name in wanted}
            raw = {name: raw[name] for name in raw if loose(str(name).partition(".")[0]) in roots} or raw
        for name, values in raw.items():
            marked = isinstance(name, EnvelopeName | DelimitedName)
            kept = name if marked else str(name).strip()
            _flatten(kept, _array(name, values), columns, depth=0, both=wanted is not None)
    if len(set(map(len, columns.values()))) > 1:
        lengths = {len(column): name for name, column in columns.items()}
        found = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise InputError(f"The columns must have the same number of rows, but {found}.")
    return columns


def _series(frame: Any, wanted: Sequence[str] | None) -> dict[str, Any]:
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
    kinds = table.schema
    names = dict.fromkeys(wanted if wanted is not None and all(map(kinds.__contains__, wanted)) else kinds)
    # Taking out a column costs more than a small batch of it, so the floats come out together.
    floats = {at: name for at, name in enumerate(kinds) if kinds[name] == nw.Float64 and name in names}
    together = {}
    if len(floats) > FEW_COLUMNS:
        block = table if len(floats) == len(kinds) else table[:, list(floats)]
        together = dict(zip(floats.values(), block.to_numpy().T, strict=True))
    return {name: together[name] if name in together else table.get_column(name) for name in names}


def _array(name: Any, values: Any) -> Column:
    if type(values) is np.ndarray and values.ndim and values.dtype.kind in "fiubMO":
        return values
    if isinstance(values, np.ndarray):
        if np.ma.is_masked(values):
            return objects(values.tolist())
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        if values.ndim:
            return _array(name, np.asarray(values, object if values.dtype.kind in "cSUTV" else None))
    if isinstance(values, list | tuple | range):
        return objects(values)
    import narwhals as nw

    try:
        series = values if isinstance(values, nw.Series) else nw.from_native(values, series_only=True)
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


def _flatten(name: str, column: Column, into: dict[str, Column], depth: int, *, both: bool) -> None:
    """A field that is an object in some rows is taken as one or as a value, unless `both` may be wanted."""
    if depth > MAX_NESTING or len(name) > MAX_VALUE_LENGTH:
        raise InputError(
            f"Column {name[:60]!r} is past the limit of {MAX_NESTING} levels of nesting "
            f"or {MAX_VALUE_LENGTH} characters in a name."
        )
    if column.dtype == object and dict in set(map(type, column)):
        types = Counter(map(type, column))
        values = len(column) - types[dict] - types[type(None)]
        is_object = types[dict] > STRAY_OBJECTS * values
        is_object &= not is_spark_vector(next(value for value in column if type(value) is dict))
        for key, inner in _transpose(column.tolist()).items() if is_object or both else ():
            path = f"{name}.{key}"
            _flatten(
                EnvelopeName(path) if isinstance(name, EnvelopeName) else path,
                inner,
                into,
                depth + 1,
                both=both,
            )
        if is_object and not (both and values):
            return
    if name in into:
        raise InputError(f"Two columns are named {name!r}. Rename one.")
    into[name] = column
    check_width(len(into))


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has more than {MAX_COLUMNS} columns, which is the limit.")
