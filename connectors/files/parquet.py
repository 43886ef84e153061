"""Parquet, through DuckDB."""

import base64
import re
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from connectors.codecs.envelopes import rows_of
from connectors.files.batch import BATCH_ROWS, FEWEST_ROWS, Batch, Reading, batch_rows, columns_from
from connectors.files.duck import database, literal
from connectors.files.json_lines import message_batches
from monitor.errors import InputError
from monitor.schema.columns import Column, check_width, objects

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

ARROW_SCHEMA = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'ARROW:schema'"
SOURCE = "SELECT * FROM read_parquet('{}', hive_partitioning = false)"
FIELDS = "SELECT name, num_children FROM parquet_schema(?)"
GROUP_CELLS = "SELECT sum(num_values) FROM parquet_metadata(?) GROUP BY row_group_id"
TICKS_A_SECOND = 1, 10**3, 10**6, 10**9
"""By Arrow's time unit."""
WINDOW_CELLS = 8_000_000
"""Cells that are fetched as arrays at once. Each fetch decodes its row group's dictionaries again."""
MOST_WINDOWS = 6
"""To a row group with lists, whose earlier rows each fetch also decodes again."""

_AS_ARRAY = re.compile(
    r"U?(TINY|SMALL|BIG)?INT(EGER)?|FLOAT|DOUBLE|BOOLEAN|VARCHAR|TIMESTAMP[\w ]*|DECIMAL.*\)"
)
_VECTOR = re.compile(r"(FLOAT|DOUBLE)\[\]")
_AS_TEXT = re.compile(r"DATE|TIME|UUID|DECIMAL\((1[6-9]|[23]\d),0\)")
"""An array would add midnight to a date, and round a long id."""


def read_parquet(path: Path, reading: Reading) -> Iterator[Batch]:
    with database("it is not readable as Parquet ({}).") as duck:
        _check_names(iter(duck.execute(FIELDS, [literal(path)]).fetchall()))
        durations = _durations(duck, path)
        table = duck.sql(SOURCE.format(literal(path).replace("'", "''")))
        check_width(len(table.columns))
        [(total,)] = table.count("*").fetchall()
        first = [dict(zip(table.columns, row, strict=True)) for row in table.limit(1).fetchall()]
        if first and rows_of(first[0])[:1] != first and (reading.schema is None or reading.schema.unwraps):
            rows = enumerate(chain.from_iterable(_fetched(duck.execute(table.sql_query()))), 1)
            messages = ((at, 0, dict(zip(first[0], row, strict=True))) for at, row in rows)
            yield from message_batches(messages, reading, "row")
            return
        groups = [cells for (cells,) in duck.execute(GROUP_CELLS, [literal(path)]).fetchall()]
        forms = [_AS_ARRAY, _AS_TEXT] + [_VECTOR] * (max(groups, default=0) < MOST_WINDOWS * WINDOW_CELLS)
        flat = all(any(form.fullmatch(str(kind)) for form in forms) for kind in table.types)
        done = 0
        for columns in _flat_batches(table, total, sum(groups)) if flat else _nested_batches(duck, table):
            for name in durations.keys() & columns.keys():
                columns[name] = columns[name].astype(float) / durations[name]
            done += (size := len(next(iter(columns.values()))))
            yield Batch(columns, size, progress=done / total)


def _flat_batches(table: "DuckDBPyRelation", total: int, cells: int) -> Iterator[dict[str, Column]]:
    casts = ["::VARCHAR" if _AS_TEXT.fullmatch(str(kind)) else "" for kind in table.types]
    selected = table.project(", ".join(f"#{at}{cast} AS c{at}" for at, cast in enumerate(casts, 1)))
    size = max(WINDOW_CELLS * total // max(cells, 1), FEWEST_ROWS)
    for offset in range(0, total, size):
        window = list(selected.limit(size, offset).fetchnumpy().values())
        for start in range(0, len(window[0]), BATCH_ROWS):
            parts = (_plain(column[start : start + BATCH_ROWS]) for column in window)
            yield dict(zip(table.columns, parts, strict=True))
        del window


def _plain(column: Any) -> Column:
    """A copy without a mask. Lists of one length become a matrix."""
    if column.dtype.kind in "fM":
        return np.array(np.ma.filled(column, np.array(None, column.dtype).flat[0]))
    if column.dtype != object and not np.ma.is_masked(column):
        return np.array(column)
    values = column.tolist()
    kinds = set(map(type, values))
    if kinds == {np.ndarray} and len(set(map(len, values))) == 1 and len(values[0]):
        return np.array(values)
    if not kinds.isdisjoint((np.ndarray, np.ma.MaskedArray)):
        values = [None if value is None else value.tolist() for value in values]
    return objects(values)


def _nested_batches(duck: "DuckDBPyConnection", table: "DuckDBPyRelation") -> Iterator[dict[str, Column]]:
    for rows in _fetched(duck.execute(table.sql_query())):
        yield columns_from(table.columns, chain.from_iterable(rows), len(rows))


def _fetched(cursor: "DuckDBPyConnection") -> Iterator[list[Any]]:
    size = FEWEST_ROWS
    while rows := cursor.fetchmany(size):
        yield rows
        size = batch_rows(sum(len(value) if isinstance(value, list | tuple) else 1 for value in rows[0]))


def _check_names(fields: Iterator[tuple[str, int | None]]) -> str:
    """Walks the next field, whose children follow it. DuckDB would rename one of two that differ in case."""
    name, children = next(fields)
    seen: dict[str, str] = {}
    for child in (_check_names(fields) for _ in range(children or 0)):
        if child.lower() in seen:
            raise InputError(
                f"the columns {seen[child.lower()]!r} and {child!r} differ at most in case. Rename one."
            )
        seen[child.lower()] = child
    return name


def _durations(duck: "DuckDBPyConnection", path: Path) -> dict[str, int]:
    """Ticks a second for each column of durations. To Parquet, and so to DuckDB, they are plain integers."""
    import nanoarrow

    found = duck.execute(ARROW_SCHEMA, [literal(path)]).fetchall()
    try:
        streams = [nanoarrow.ArrayStream.from_readable(BytesIO(base64.b64decode(text))) for (text,) in found]
        fields = [field for stream in streams for field in stream.schema.fields]
    except (ValueError, RuntimeError) as error:
        raise InputError(f"its Arrow schema is not readable ({error}).") from None
    return {f.name: TICKS_A_SECOND[f.unit.value] for f in fields if f.type is nanoarrow.Type.DURATION}
