"""Parquet, through DuckDB."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from connectors.tables.batch import FEWEST_ROWS, Batch, batch_rows, columns_from
from connectors.tables.duck import database, literal
from monitor.columns import check_width

SOURCE = "read_parquet(?, hive_partitioning = false)"


def read_parquet(path: Path) -> Iterator[Batch]:
    with database("it is not readable as Parquet ({}).") as duck:
        [(total,)] = duck.execute(f"SELECT count(*) FROM {SOURCE}", [literal(path)]).fetchall()
        cursor = duck.execute(f"SELECT * FROM {SOURCE}", [literal(path)])
        names, done, size = [column[0] for column in cursor.description or ()], 0, FEWEST_ROWS
        check_width(len(names))
        while rows := cursor.fetchmany(size):
            done += len(rows)
            columns = columns_from(names, chain.from_iterable(rows), len(rows))
            yield Batch(columns, len(rows), progress=done / total)
            size = batch_rows(sum(len(value) if isinstance(value, list | tuple) else 1 for value in rows[0]))
