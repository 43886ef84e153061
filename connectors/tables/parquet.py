"""Parquet, through DuckDB."""

import glob
from collections.abc import Iterator
from pathlib import Path

from connectors.tables.batch import BATCH_ROWS, Batch
from monitor.columns import objects
from monitor.errors import InputError

BATCH_VALUES = 200_000
"""Each becomes a Python object on its way out of DuckDB."""
SOURCE = "read_parquet(?, hive_partitioning = false)"
LOCAL_ONLY: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
}


def read_parquet(path: Path) -> Iterator[Batch]:
    import duckdb

    literal = glob.escape(str(path.resolve()))
    try:
        with duckdb.connect(config=LOCAL_ONLY) as database:
            database.execute("SET enable_progress_bar = false")
            [(total,)] = database.execute(f"SELECT count(*) FROM {SOURCE}", [literal]).fetchall()
            cursor = database.execute(f"SELECT * FROM {SOURCE}", [literal])
            names, done, size = [column[0] for column in cursor.description or ()], 0, 1
            while rows := cursor.fetchmany(size):
                done += len(rows)
                columns = dict(zip(names, map(objects, zip(*rows, strict=True)), strict=True))
                yield Batch(columns, len(rows), progress=done / total)
                width = sum(len(value) if isinstance(value, list | tuple) else 1 for value in rows[0])
                size = min(BATCH_ROWS, 64 * size, 1 + BATCH_VALUES // max(1, width))
    except duckdb.Error as error:
        raise InputError(f"it is not readable as Parquet ({str(error).splitlines()[0]}).") from None
