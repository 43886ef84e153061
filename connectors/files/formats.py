"""Streaming a file through the reader that its name calls for."""

import gzip
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from connectors.files.batch import Batch
from connectors.files.delimited import read_delimited
from connectors.files.json_lines import read_json_lines
from connectors.files.parquet import read_parquet
from monitor.errors import InputError

PARQUET = {".parquet", ".pq"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}


def read_batches(path: Path, delimiter: str | None = None, decimal: str | None = None) -> Iterator[Batch]:
    """A file's rows, a batch at a time, in bounded memory."""
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"--delimiter is one character, or 'tab', not {delimiter!r}.")
    with path.open("rb") as raw:
        size, rows = path.stat().st_size if raw.seekable() else 0, 0
        try:
            for batch in _read(path, raw, delimiter, decimal):
                rows += batch.rows
                known = size and batch.progress is None
                yield replace(batch, progress=raw.tell() / size) if known else batch
        except InputError as error:
            raise InputError(f"Cannot read {path}: {error}") from None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"Cannot read {path}: it is not a whole gzip file ({error}).") from None
    if not rows:
        raise InputError(f"{path} has no rows.")


def _read(path: Path, raw: IO[bytes], delimiter: str | None, decimal: str | None) -> Iterator[Batch]:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    file = cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if name.endswith(".gz") else raw
    if suffix in JSON_LINES:
        yield from read_json_lines(file)
    elif suffix not in PARQUET:
        yield from read_delimited(file, delimiter, decimal)
    elif file is raw:
        yield from read_parquet(path)
    else:
        with TemporaryDirectory() as folder:  # Parquet is read from its end, which gzip cannot do
            with (unzipped := Path(folder, "table.parquet")).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            yield from read_parquet(unzipped)
