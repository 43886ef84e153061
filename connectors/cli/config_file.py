"""The TOML file named by `--config`, as a source of settings below flags and variables."""

import tomllib
from pathlib import Path

from cyclopts import App, ArgumentCollection, CycloptsError
from cyclopts.config import Dict


def read_config_file(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Fill the arguments that are still unset. A key that the command does not know is an error."""
    named = [
        token.value for argument in arguments if argument.name == "--config" for token in argument.tokens
    ]
    if not named:
        return
    path = Path(named[0])
    try:
        with path.open("rb") as file:
            keys = tomllib.load(file)
    except ValueError as error:
        raise CycloptsError(msg=f"{path} is not valid TOML: {error}") from error
    Dict(keys, source=str(path), use_commands_as_keys=False)(app, commands, arguments)
