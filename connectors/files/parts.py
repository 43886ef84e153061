"""Files, folders and patterns as one stream of rows."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from connectors.files.batch import Batch, Reading
from connectors.files.formats import read_file
from monitor.errors import InputError
from monitor.schema.names import ABSENT, match
from monitor.schema.schema import Schema

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

_MARKER = re.compile(
    r"[._][^=]*|.*(_\$folder\$|\.crc|\.metadata|\.md|manifest|[0-9a-f]{12}-manifest\.csv)"
    r"|manifest\.\w+|schema\.json|README(\.txt)?|Thumbs\.db"
)
"""What Spark, Hive, Athena, Redshift and file managers leave beside the parts."""
_LOGGED_TABLES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}

Partition = dict[str, str | None]


def read_batches(
    paths: Path | Sequence[Path],
    delimiter: str | None = None,
    decimal: str | None = None,
    schema: Schema | None = None,
) -> Iterator[Batch]:
    """The rows, a batch at a time, in bounded memory. `schema` is that of the reference that will judge them.

    A name that matches nothing is refused at once, before any row is asked for.
    """
    paths = [paths] if isinstance(paths, Path) else paths
    return read_parts(parts_of(paths), Reading.of(delimiter, decimal, schema), paths)


def parts_of(paths: Sequence[Path]) -> list[tuple[Path, Partition]]:
    """Each file in order, with the columns that its folders give it, as country=PT does."""
    named = [path for path in paths if path.is_dir() or not _MARKER.fullmatch(path.name)]
    # A shell that expands folder/* names the markers too.
    paths = named if "_SUCCESS" in {path.name for path in paths} else paths
    # It also names each partition's folders, which are columns as they would be under a quoted pattern.
    shared = len(Path(os.path.commonpath([path.absolute() for path in paths] or [Path()])).parts)
    return [
        (file, _partition(file.absolute().parts[shared:-1]) | partition)
        for path in paths
        for file, partition in _parts(path)
    ]


def read_parts(
    parts: Sequence[tuple[Path, Partition]], reading: Reading, named: Sequence[Path]
) -> Iterator[Batch]:
    first: tuple[Path, list[str]] | None = None
    rows = 0
    for done, (path, partition) in enumerate(parts):
        if reading.schema:  # one partition of the reference's table may be replayed alone
            outer = _partition(path.absolute().parts[:-1])
            partition = {name: outer[name] for name in outer if name in reading.schema.fields} | partition
        for number, batch in enumerate(read_file(path, reading)):
            batch = _with_partition(batch, partition)
            if not number and isinstance(batch.table, dict):
                _check_same_columns(first := first or (path, [*batch.table]), (path, [*batch.table]))
            rows += batch.rows
            place = f"in {path}, " if reading.schema is None or len(parts) > 1 else ""
            yield replace(
                batch,
                problems={row: place + why for row, why in batch.problems.items()},
                part=done,
                progress=batch.progress and (done + batch.progress) / len(parts),
            )
    if not rows:
        raise InputError(f"{', '.join(map(str, named[:3]))} {'have' if len(named) > 1 else 'has'} no rows.")


def _parts(path: Path) -> list[tuple[Path, Partition]]:
    if path.is_dir():
        root, found = path, [path]
    elif not path.exists() and glob.has_magic(str(path)):
        root = next(parent for parent in path.parents if not glob.has_magic(str(parent)))
        found = list(root.glob(str(path.relative_to(root))))
    else:
        path.stat()
        return [(path, {})]
    for folder in {root, *filter(Path.is_dir, found)}:
        if kind := next((kind for log, kind in _LOGGED_TABLES.items() if any(folder.glob(log))), None):
            raise InputError(
                f"{folder} is a {kind} table, whose files include deleted rows. Export it as plain Parquet."
            )
    files = {file for each in found for file in (each, *each.rglob("*")) if file.is_file()}
    steps = {file: file.relative_to(root).parts for file in sorted(files, key=_natural_order)}
    if not (kept := [file for file in steps if not any(map(_MARKER.fullmatch, steps[file]))]):
        raise InputError(f"{path} {'holds' if root == path else 'matches'} no data files.")
    return [(file, _partition(steps[file][:-1])) for file in kept]


def _natural_order(path: Path) -> list[str | int]:
    """Part 10 follows part 9."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"([0-9]+)", str(path)))]


def _partition(folders: Sequence[str]) -> Partition:
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
    return {unquote(name): None if value == HIVE_NULL else unquote(value) for name, value in pairs}


def _with_partition(batch: Batch, partition: Partition) -> Batch:
    if not partition:
        return batch
    if isinstance(batch.table, list):
        return replace(batch, table=[row and partition | row for row in batch.table])
    added = {name: value for name, value in partition.items() if name not in batch.table}
    columns = {name: np.full(batch.rows, value, object) for name, value in added.items()}
    return replace(batch, table=batch.table | columns)


def _check_same_columns(*files: tuple[Path, list[str]]) -> None:
    """A column that one file lacks would pass for a stretch of missing values."""
    for (one, names), (other, others) in (files, files[::-1]):
        for name, found in zip(names, match(names, others), strict=True):
            if found is ABSENT and not name.startswith("Unnamed: "):
                raise InputError(f"{one} has a column {name!r} that {other} lacks. The tables must match.")
