"""The TOML file named by `--config`: settings below flags and variables, and a table for each stream."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from inspect import BoundArguments
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App, ArgumentCollection, CycloptsError
from cyclopts.config import Dict

from monitor.errors import InputError

if TYPE_CHECKING:
    from connectors.cli.kafka_options import SidecarOptions

STREAM_COMMANDS = {("run",), ("check",)}

BuildApp = Callable[["ConfigSource"], App]


def words_of(error: Exception) -> str:
    if isinstance(error, CycloptsError):
        error.verbose = False
    return str(error)


@dataclass
class ConfigSource:
    """Fills the arguments that are still unset, for one stream. A key that the command lacks is an error."""

    stream: str | None = None
    """Whose table is laid over the keys at the top. The first, unless given."""
    keys: dict[str, Any] | None = None
    """The file's content, once it is read."""
    given: set[str] = field(default_factory=set)
    """The options that have a value from anywhere but their default."""

    @property
    def tables(self) -> dict[str, Any]:
        return dict((self.keys or {}).get("streams", {}))

    def parse(
        self, build: BuildApp, arguments: Sequence[str] | None
    ) -> tuple[Callable[..., Any], BoundArguments, dict[str, Any]]:
        """As `App.parse_args`. An error names the stream."""
        try:
            return build(self).parse_args(arguments)
        except (CycloptsError, InputError) as error:
            raise self.error(words_of(error)) from None

    def error(self, words: str) -> InputError:
        return InputError(words if self.stream is None else f"Stream {self.stream}: {words}")

    def __call__(self, app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
        named = [token.value for each in arguments if each.name == "--config" for token in each.tokens]
        if named:
            path = Path(named[0])
            keys = self.keys = _read(path) if self.keys is None else self.keys
            layers = [keys]
            if "streams" in keys and commands in STREAM_COMMANDS:
                _check_tables(keys["streams"], path)
                self.stream = self.stream or next(iter(self.tables))
                layers = [self.tables[self.stream], {key: keys[key] for key in keys if key != "streams"}]
                # Not left to the order of the layers, in which an empty list would count as unset.
                layers[1] = {key: value for key, value in layers[1].items() if key not in layers[0]}
            for layer in layers:
                Dict(layer, source=str(path), use_commands_as_keys=False)(app, commands, arguments)
        self.given = {argument.name for argument in arguments if argument.tokens}


def read_streams(build: BuildApp, arguments: Sequence[str] | None) -> dict[str, SidecarOptions]:
    """Each stream's options, by its name. A file without tables, or no file, gives one stream."""
    first = ConfigSource()
    options = _options(first, build, arguments)
    if first.stream is None:
        return {options.reporting.stream or options.job.group: options}
    if options.reporting.stream:
        raise InputError("Each table's name is its stream's name, so leave out --stream.")
    streams = {name: _options(ConfigSource(name, first.keys), build, arguments) for name in first.tables}
    readers: dict[tuple[str, ...], str] = {}
    for name, each in streams.items():
        reading = each.connection.bootstrap_servers, each.job.group, each.job.input_topic
        if (other := readers.setdefault(reading, name)) != name:
            raise InputError(
                f"Streams {other} and {name} both read {each.job.input_topic} in group {each.job.group}, so "
                "each would decide only a part of it. Give each its own group."
            )
    return streams


def _options(source: ConfigSource, build: BuildApp, arguments: Sequence[str] | None) -> SidecarOptions:
    options: SidecarOptions = source.parse(build, arguments)[1].kwargs["options"]
    if options.job.routes and "--abstain-cost" not in source.given:
        raise source.error(
            "Routing acts on traffic, so give --abstain-cost: what one abstention costs, as a multiple "
            "of the model's mean cost per event."
        )
    return options


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def _check_tables(tables: Any, path: Path) -> None:
    from connectors.cli.kafka_options import Reporting

    if not (isinstance(tables, dict) and tables and all(isinstance(each, dict) for each in tables.values())):
        raise InputError(f"In {path}, give each stream a table of its own, such as [streams.payments].")
    shared = {"config", *(each.name for each in fields(Reporting))}
    for name, table in tables.items():
        if not name.strip(".") or not name.isprintable():
            raise InputError(f"In {path}, {name!r} cannot be a stream's name, which is part of its URL.")
        for key, value in table.items():
            if isinstance(value, dict):
                raise InputError(f'In {path}, a name with a dot needs quotes: [streams."{name}.{key}"].')
            if key == "stream":
                raise InputError(
                    f"In {path}, [streams.{name}] names its stream, so leave out the key stream."
                )
            if key.replace("-", "_") in shared:
                raise InputError(f"In {path}, {key} is for all streams. Move it above the first table.")
