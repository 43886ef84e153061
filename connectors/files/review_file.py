"""Picked events as a table with the events' own columns, so that `demur fit` can read it back."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from connectors.files.formats import JSON_LINES
from monitor.errors import InputError
from monitor.feedback.review import Pick, row_at
from monitor.schema.columns import columns_of

DELIMITERS = {".csv": ",", ".tsv": "\t"}

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A spreadsheet set to another separator starts a cell in the middle of ours.
_FORMULA = re.compile(rf"""(^|[,;|\t\r\n])(?=[ "]*+[=+\-@＝＋－＠])(?! *+(?>{_NUMBER})(?:\Z|[,;\]]))""")  # noqa: RUF001
_DECIMAL = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")


def check_name(path: Path) -> None:
    if path.suffix.lower() not in {*DELIMITERS, *JSON_LINES}:
        raise InputError(f"--review writes .csv, .tsv or .jsonl, so it cannot write {path.name}.")


def review_table(picks: Sequence[Pick], path: Path, delimiter: str | None, decimal: str | None) -> bytes:
    """In the format that `path` names, and the dialect that the events were read in."""
    events, suffix = [pick.event for pick in picks], path.suffix.lower()
    if not events or suffix in JSON_LINES:
        return msgspec.json.Encoder(enc_hook=_plain).encode_lines(map(_encodable, events))
    columns, text = columns_of(events), io.StringIO()
    writer = csv.writer(text, delimiter=DELIMITERS[suffix] if len(delimiter or "") != 1 else str(delimiter))
    writer.writerow(map(inert, columns))
    for row in range(len(events)):
        writer.writerow(_cell(value, decimal) for value in row_at(columns, row).values())
    return text.getvalue().encode(errors="replace")


def inert(text: str) -> str:
    """With an apostrophe wherever a spreadsheet would begin a formula. Signed numbers stay numbers."""
    return _FORMULA.sub(r"\1'", text)


def _cell(value: Any, decimal: str | None) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # a table holds whole numbers as floats
    text = str(value.tolist() if isinstance(value, np.ndarray) else value)
    return inert(text.replace(".", ",") if decimal == "," and _DECIMAL.fullmatch(text) else text)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _encodable(value: Any) -> Any:
    """JSON can bring in an infinity or half a surrogate pair. The one would turn null, and the other fail."""
    if isinstance(value, dict):
        return {_encodable(name): _encodable(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_encodable, value))
    if isinstance(value, str) or (isinstance(value, float) and math.isinf(value)):
        return str(value).encode(errors="replace").decode()
    return value
