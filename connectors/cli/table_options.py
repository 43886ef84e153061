"""The options that settle how a delimited file is read."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter


@dataclass(frozen=True, kw_only=True)
class Dialect:
    delimiter: str | None = None
    """The character between fields, or 'tab'. By default a comma, semicolon, tab or bar is recognised."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers have commas in them. The other mark then groups thousands."""


DEFAULT_DIALECT = Dialect()

DialectOptions = Annotated[Dialect, Parameter(name="*", group="Files")]
