"""Parquet, through DuckDB."""

import base64
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path

from connectors.files.batch import FEWEST_ROWS, Batch, batch_rows, columns_from
from connectors.files.duck import database, literal
from monitor.errors import InputError
from monitor.schema.columns import check_width

SOURCE = "read_parquet(?, hive_partitioning = false)"
ARROW_SCHEMA = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'ARROW:schema'"
TICKS_A_SECOND = 1, 10**3, 10**6, 10**9
"""By Arrow's time unit."""


def read_parquet(path: Path) -> Iterator[Batch]:
    with database("it is not readable as Parquet ({}).") as duck:
        [(total,)] = duck.execute(f"SELECT count(*) FROM {SOURCE}", [literal(path)]).fetchall()
        durations = _durations(duck.execute(ARROW_SCHEMA, [literal(path)]).fetchall())
        cursor = duck.execute(f"SELECT * FROM {SOURCE}", [literal(path)])
        names, done, size = [column[0] for column in cursor.description or ()], 0, FEWEST_ROWS
        check_width(len(names))
        while rows := cursor.fetchmany(size):
            done += len(rows)
            columns = columns_from(names, chain.from_iterable(rows), len(rows))
            for name in durations.keys() & columns.keys():
                columns[name] = columns[name].astype(float) / durations[name]
            yield Batch(columns, len(rows), progress=done / total)
            size = batch_rows(sum(len(value) if isinstance(value, list | tuple) else 1 for value in rows[0]))


def _durations(found: list[tuple[bytes]]) -> dict[str, int]:
    """Ticks a second for each column of durations. To Parquet, and so to DuckDB, they are plain integers."""
    import nanoarrow

    try:
        streams = [nanoarrow.ArrayStream.from_readable(BytesIO(base64.b64decode(text))) for (text,) in found]
        fields = [field for stream in streams for field in stream.schema.fields]
    except (ValueError, RuntimeError) as error:
        raise InputError(f"its Arrow schema is not readable ({error}).") from None
    return {f.name: TICKS_A_SECOND[f.unit.value] for f in fields if f.type is nanoarrow.Type.DURATION}
