"""How the input topic's messages are encoded."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from monitor.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """The messages' format, and where their schemas are."""

    format: Literal["json", "avro", "protobuf", "json-schema"] = "json"
    """All but json are framed for a Schema Registry, and need the registry extra."""
    registry_url: str | None = field(default=None, repr=False)
    """The Schema Registry. Its password, if any, is DEMUR_REGISTRY_PASSWORD."""
    registry_username: str | None = None
    """For the registry's basic authentication."""
    registry_property: tuple[str, ...] = field(default=(), repr=False)
    """NAME=VALUE for the registry client, such as ssl.ca.location. May be repeated."""
    protobuf_descriptor: Path | None = None
    """A file from protoc --include_imports --descriptor_set_out."""
    protobuf_message: str | None = None
    """The full name of the events' message, such as shop.Payment."""

    def __post_init__(self) -> None:
        if self.format in ("avro", "json-schema") and not self.registry_url:
            raise InputError(f"--format {self.format} needs --registry-url.")
        if self.format == "json" and self.registry_url:
            raise InputError("--registry-url needs --format avro, protobuf or json-schema.")
        if self.format == "protobuf" and not (self.protobuf_descriptor and self.protobuf_message):
            raise InputError("--format protobuf needs --protobuf-descriptor and --protobuf-message.")


JSON = Encoding()
