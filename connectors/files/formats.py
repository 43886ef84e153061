"""Streaming one file through the reader that its content calls for."""

import io
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from connectors.files.batch import Batch, Reading
from connectors.files.compression import COMPRESSIONS, DAMAGE
from connectors.files.delimited import read_delimited
from connectors.files.json_lines import read_json_lines
from connectors.files.parquet import read_parquet
from monitor.errors import InputError

JSON_LINES = {".jsonl", ".ndjson", ".json"}
HEAD_BYTES = 2**16

_EXPORT = "Export it as Parquet, CSV or JSON Lines"
_UNREAD = {
    rb"ARROW1|FEA1|\xff\xff\xff\xff": f"an Arrow (Feather) file. {_EXPORT}",
    rb"ORC[\x00-\x1f]": f"an ORC file. {_EXPORT}",
    rb"Obj\x01": f"an Avro container file. {_EXPORT}",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook or another Office file. Save the sheet as CSV",
    rb"SQLite format 3|.{8}DUCK.\x00": f"a database. {_EXPORT}",
    rb"\x80[\x02-\x05]": f"a Python pickle, which is never opened. {_EXPORT}",
    rb"\x93NUMPY": f"a NumPy array. {_EXPORT}",
    rb"\x89HDF": f"an HDF5 file. {_EXPORT}",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a PDF or an image, not a table",
    rb"\x04\x22\x4d\x18|\xff\x06\x00\x00sNaPpY|7z\xbc\xaf|Rar!": "LZ4, Snappy, 7z or RAR data. Unpack it",
    rb".{257}ustar[\x00 ]": "a tar archive. Unpack it, and name the folder",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text. Save it as UTF-8",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!(?i:doctype)|html)": f"XML or HTML. {_EXPORT}",
    rb"(\xef\xbb\xbf)?\s*\[\s*[{\[\]]": (
        "a JSON array. Write one JSON object a line, as jq -c '.[]' does, "
        "or pandas with orient='records', lines=True"
    ),
}
"""By how the file begins."""
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]|[^\n]*\n\{"')
"""The first line may be cut short, as in the tail of a log."""


def read_file(path: Path, reading: Reading) -> Iterator[Batch]:
    with path.open("rb", buffering=HEAD_BYTES) as raw:
        size = path.stat().st_size if raw.seekable() else 0
        compression, unpack = _by_start(COMPRESSIONS, raw) or (None, None)
        try:
            file = io.BufferedReader(unpack(raw), HEAD_BYTES) if unpack else raw
            for batch in _read(path, file, reading, in_place=bool(size and not unpack)):
                known = size and batch.progress is None
                yield replace(batch, progress=raw.tell() / size) if known else batch
        except InputError as error:
            raise InputError(f"Cannot read {path}: {error}") from None
        except DAMAGE as error:
            if not compression:
                raise
            raise InputError(f"Cannot read {path}: it is not a whole {compression} file ({error}).") from None


def _by_start(kinds: dict[bytes, Any], file: Any) -> Any:
    head = file.peek(HEAD_BYTES)
    return next((kind for start, kind in kinds.items() if re.match(start, head, re.DOTALL)), None)


def _read(path: Path, file: Any, reading: Reading, *, in_place: bool) -> Iterator[Batch]:
    head = file.peek(HEAD_BYTES)
    if what := _by_start(_UNREAD, file):
        raise InputError(f"it is {what}.")
    if _JSON.match(head) or (not JSON_LINES.isdisjoint(map(str.lower, path.suffixes)) and b"\n{" in head):
        yield from read_json_lines(file, reading)
    elif not re.match(rb"PAR[1E][^ -~]", head):
        yield from read_delimited(file, reading.delimiter, reading.decimal)
    elif in_place:
        yield from read_parquet(path, reading)
    else:
        with TemporaryDirectory() as folder:  # Parquet is read from its end, which a stream cannot do
            with (whole := Path(folder, "table.parquet")).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            yield from read_parquet(whole, reading)
