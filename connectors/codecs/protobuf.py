"""Protobuf messages as events. `json_format` alone would cost more than all the rest of a decision."""

from base64 import b64encode
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, json_format, message_factory, wrappers_pb2
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from connectors.codecs.framing import Unreadable
from monitor.errors import InputError

Converter = Callable[[Any], Any]


def message_class(path: Path, name: str) -> Any:
    try:
        files = descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file
        classes = message_factory.GetMessages(files)
    except (DecodeError, TypeError):
        raise InputError(
            f"{path} is no complete descriptor set. Use protoc --include_imports --descriptor_set_out."
        ) from None
    kinds: list[Any] = [kind.DESCRIPTOR for kind in classes.values()]
    for kind in kinds:
        kinds += kind.nested_types
        classes[kind.full_name] = message_factory.GetMessageClass(kind)
    if name not in classes:
        raise InputError(f"{path} has no message {name}. It has: {', '.join(sorted(classes))}.")
    return classes[name]


def protobuf_reader(kind: Any) -> Callable[[bytes], Any]:
    """Reads what follows the schema's id: the indexes of the message's type in its file, then the message."""
    wanted = kind.DESCRIPTOR
    types = _types_by_indexes(wanted.file)
    own = [indexes for indexes, name in types.items() if name == wanted.full_name]

    def read(body: bytes) -> Any:
        for indexes in own:
            if body.startswith(indexes):
                return fields_of(kind.FromString(body[len(indexes) :]))
        other = next((name for indexes, name in types.items() if body.startswith(indexes)), "an unknown type")
        raise Unreadable(
            f"A message is of {other}, not {wanted.full_name}. Check --protobuf-message, and that "
            "--protobuf-descriptor has the producer's order of messages."
        )

    return read


def _types_by_indexes(file: Any) -> dict[bytes, str]:
    """Serialisers differ in whether they count a map's entry type, so a place that is free means either."""
    types: dict[bytes, str] = {}
    outermost = [file.message_types_by_name[each.name] for each in _file_proto(file).message_type]
    for counts_maps in (True, False):
        found: list[tuple[tuple[int, ...], Any]] = [((at,), kind) for at, kind in enumerate(outermost)]
        for path, kind in found:
            nested = [each for each in kind.nested_types if counts_maps or not each.GetOptions().map_entry]
            found += [((*path, at), each) for at, each in enumerate(nested)]
            if not kind.GetOptions().map_entry:
                types.setdefault(b"".join(map(_zigzag, (len(path), *path))), kind.full_name)
    # The first type has a short form.
    return {b"\0": outermost[0].full_name} | types


def _file_proto(file: Any) -> Any:
    file.CopyToProto(proto := descriptor_pb2.FileDescriptorProto())
    return proto


def _zigzag(number: int) -> bytes:
    """Protobuf's own encoding of a signed number, less the field's tag."""
    return b"\0" if not number else wrappers_pb2.UInt32Value(value=2 * number).SerializeToString()[1:]


def fields_of(message: Any) -> Any:
    """As in Protobuf's JSON mapping, but numbers stay numbers and a field that is not set is None."""
    return _converter(message.DESCRIPTOR)(message)


@cache
def _converter(descriptor: Any) -> Converter:
    if descriptor.full_name == "google.protobuf.Duration":
        return lambda duration: duration.seconds + duration.nanos / 1e9
    # What an Any holds need not be in the descriptor set, so it stays a type name and bytes.
    if descriptor.file.package == "google.protobuf" and descriptor.name != "Any":
        # Timestamps, wrappers and the like each stand for one value.
        return json_format.MessageToDict
    names = [field.name for field in descriptor.fields]
    converted = [(field.name, how) for field in descriptor.fields if (how := _field_converter(field))]
    optional = [field.name for field in descriptor.fields if field.has_presence]

    def convert(message: Any) -> dict[str, Any]:
        # Each by name: proto3 leaves zeros off the wire, and they must not look missing.
        fields = {name: getattr(message, name) for name in names}
        for name in optional:
            if not message.HasField(name):
                fields[name] = None
        for name, how in converted:
            if fields[name] is not None:
                fields[name] = how(fields[name])
        return fields

    return convert


def _field_converter(field: Any) -> Converter | None:
    if field.message_type and field.message_type.GetOptions().map_entry:
        each = _value_converter(field.message_type.fields_by_name["value"]) or (lambda value: value)
        return lambda entries: {str(key): each(value) for key, value in entries.items()}
    how = _value_converter(field)
    if field.is_repeated:
        # Repeated floats are an embedding, for which no last digit matters.
        return (lambda values: list(map(how, values))) if how and how is not _shortest else list
    return how


def _value_converter(field: Any) -> Converter | None:
    if field.message_type:
        return fields_of
    if field.enum_type:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        return lambda number: names.get(number, number)
    if field.type == FieldDescriptor.TYPE_BYTES:
        return lambda value: b64encode(value).decode()
    return _shortest if field.type == FieldDescriptor.TYPE_FLOAT else None


def _shortest(value: float) -> float:
    """0.1 and not 0.10000000149, as a table that was exported from the same events has it."""
    return float(str(np.float32(value)))
