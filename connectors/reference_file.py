"""The reference file: a preamble, a JSON header, raw little-endian arrays and a SHA-256 of it all.

Nothing in it is executed or decompressed, so loading one costs no more than its size.
"""

import hashlib
import math
import os
import struct
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from connectors.atomic import replacing
from monitor.errors import InputError
from monitor.limits import MAX_CATEGORIES, MAX_COLUMNS, MAX_EMBEDDING_WIDTH, MAX_VALUE_LENGTH
from monitor.reference.reference import Reference
from monitor.risk.model import ModelColumns, Outputs
from monitor.schema.events import UNSEEN, Events
from monitor.schema.schema import Feature, Kind, Schema
from monitor.views.segments import CLOCK_SEGMENTS

MAGIC = b"\x89demur\r\n"
FORMAT = 2
"""Format 1 is the same without the model's columns, so the defaults below read it whole."""
PREAMBLE = struct.Struct("<8sII")
"""The magic bytes, the format and the header's length."""
DIGEST_BYTES = hashlib.sha256().digest_size


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    schema: Schema
    rows: Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
    segment: str | None
    sample_rows: Annotated[int, msgspec.Meta(gt=0)]
    timed: bool
    model: ModelColumns = ModelColumns()
    extras: tuple[Literal["labels", "costs"], ...] = ()
    """The arrays that follow the sample's."""


def save(reference: Reference, path: str | os.PathLike[str]) -> None:
    """Write the file atomically. The same reference always gives the same bytes."""
    sample = reference.sample
    timed = sample.times is not None
    extras = tuple(name for name in ("labels", "costs") if getattr(reference, name) is not None)
    rows = int(reference.rows)
    header = _Header(reference.schema, rows, reference.segment, len(sample), timed, reference.model, extras)  # type: ignore[arg-type]
    text = msgspec.json.encode(header)
    parts = [PREAMBLE.pack(MAGIC, FORMAT, len(text)), text]
    for name, (kind, _) in _layout(header).items():
        parts.append(getattr(reference if name in extras else sample, name).astype(kind).tobytes())
    digest = hashlib.sha256()
    with replacing(Path(path)) as file:
        for part in parts:
            digest.update(part)
            file.write(part)
        file.write(digest.digest())


def load(path: str | os.PathLike[str]) -> Reference:
    """Raises InputError for a file that is not a reference, is damaged, or is from a newer demur."""
    with Path(path).open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path} is not a reference file. Make one with `demur fit`.")
        content = MAGIC + file.read()
    if len(content) < PREAMBLE.size + DIGEST_BYTES:
        raise _damaged(path, "it is truncated")
    _, version, length = PREAMBLE.unpack_from(content)
    if version > FORMAT:
        raise InputError(
            f"{path} is in reference format {version}, newer than this demur reads ({FORMAT}). "
            "Upgrade demur, or fit the reference again with this one."
        )
    body = memoryview(content)[:-DIGEST_BYTES]
    if hashlib.sha256(body).digest() != content[-DIGEST_BYTES:]:
        raise _damaged(path, "its checksum is wrong, so it was truncated or altered")
    try:
        header = msgspec.json.decode(body[PREAMBLE.size : PREAMBLE.size + length], type=_Header)
        arrays = _arrays(header, body[PREAMBLE.size + length :])
        labels, costs = arrays.pop("labels", None), arrays.pop("costs", None)
        sample = Events(valid=np.ones(header.sample_rows, np.bool_), **arrays)
        _check(header, sample)
        reference = Reference(header.schema, sample, header.rows, header.segment, header.model, labels, costs)
        if not _model_is_sound(reference):
            raise ValueError("its model's columns cannot have come from a fit")
        return reference
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise _damaged(path, str(error).rstrip(".")) from None


def is_reference(path: Path) -> bool:
    """Whether a path is meant as a fitted reference, and not as a table."""
    if path.suffix == ".demur" or not path.is_file():
        return path.suffix == ".demur"
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _layout(header: _Header) -> dict[str, tuple[str, tuple[int, ...]]]:
    """Each array, in file order, with its type and shape."""
    rows = header.sample_rows
    height = {kind: sum(feature.width for feature in header.schema.of_kind(kind)) for kind in Kind}
    return {
        "numbers": ("<f8", (height[Kind.NUMERIC], rows)),
        "codes": ("<i4", (height[Kind.CATEGORICAL], rows)),
        "vectors": ("<f4", (height[Kind.EMBEDDING], rows)),
        **({"times": ("<f8", (rows,))} if header.timed else {}),
        **dict.fromkeys(header.extras, ("<f8", (rows,))),
    }


def _arrays(header: _Header, data: memoryview) -> dict[str, NDArray[Any]]:
    features = header.schema.features
    if not 0 < len({feature.name for feature in features}) == len(features) <= MAX_COLUMNS:
        raise ValueError("its features are missing, repeated or too many")
    lists = {(feature.source, feature.entry and feature.entry[1]) for feature in features}
    if not all(map(_is_sound, features)) or len(dict(lists)) < len(lists):
        raise ValueError("a feature's description is out of range")
    layout = _layout(header)
    if sum(np.dtype(kind).itemsize * math.prod(shape) for kind, shape in layout.values()) != len(data):
        raise ValueError("its arrays do not have the size that its header states")
    arrays: dict[str, NDArray[Any]] = {}
    for name, (kind, shape) in layout.items():
        arrays[name] = np.frombuffer(data, kind, math.prod(shape)).reshape(shape).copy()
        data = data[arrays[name].nbytes :]
    return arrays


def _is_sound(feature: Feature) -> bool:
    widest = MAX_EMBEDDING_WIDTH if feature.kind is Kind.EMBEDDING else 1
    sized = 1 <= feature.width <= widest and len(feature.categories) <= MAX_CATEGORIES
    return (
        sized
        and (feature.entry is None or 0 <= feature.entry[0] < feature.entry[1] <= MAX_EMBEDDING_WIDTH)
        and all(len(text) <= MAX_VALUE_LENGTH for text in feature.categories)
        and 0 <= feature.novelty <= 1
    )


def _check(header: _Header, sample: Events) -> None:
    categorical = header.schema.of_kind(Kind.CATEGORICAL)
    for feature, codes in zip(categorical, sample.codes, strict=True):
        if codes.min() < UNSEEN or codes.max() >= len(feature.categories):
            raise ValueError(f"the sample has a category that {feature.name!r} lacks")
    clocks = () if header.schema.time is None else CLOCK_SEGMENTS
    if header.segment not in (None, *clocks, *(feature.name for feature in categorical)):
        raise ValueError("its segment is neither a categorical feature nor part of its time")
    if np.isinf(sample.vectors).any() or header.rows < header.sample_rows:
        raise ValueError("its sample cannot have come from a fit")


def _model_is_sound(reference: Reference) -> bool:
    model, labels, costs = reference.model, reference.labels, reference.costs
    named = {model.prediction, model.score} - {None}
    if (
        named != {f.name for f in reference.schema.features if f.output}
        or not 0 < (model.mean_cost or 1) < math.inf
    ):
        return False
    if model.prediction is None or costs is None:
        return labels is None and costs is None
    outputs = Outputs(reference.schema, model)
    prediction = outputs.predictions(reference.sample)
    numbers = [costs, prediction, outputs.confidences(reference.sample, prediction)]
    codes = [code for code in (model.score_of, model.positive) if code is not None]
    if labels is not None:
        numbers.append(labels)
        codes += np.unique(labels).tolist() if outputs.classes else []
    return bool(
        np.isfinite(numbers).all() and costs.min() >= 0 and set(codes) <= set(range(len(outputs.classes)))
    )


def _damaged(path: str | os.PathLike[str], why: str) -> InputError:
    return InputError(f"The reference file {path} is damaged: {why}. Copy it again, or run `demur fit`.")
