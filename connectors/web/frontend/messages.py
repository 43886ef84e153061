"""What the main process and the frontend send each other, as pickles on the frontend's standard streams."""

import pickle
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

FINISH_WITHIN = 2.0
"""Seconds that open requests get at a stop."""
DURATION_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 1.0)
CODES = (200, 400, 401, 403, 408, 413, 503)


@dataclass(slots=True)
class Requests:
    """What one stream's POST /decide has answered."""

    codes: Counter[int] = field(default_factory=Counter)
    accepted: int = 0
    abstained: int = 0
    durations: list[int] = field(default_factory=lambda: [0] * (len(DURATION_BOUNDS) + 1))
    seconds: float = 0.0


class Query(NamedTuple):
    """A request for a page, for metrics or for a probe."""

    page: str
    """The last part of the path: metrics, a probe's name, or nothing."""
    stream: str | None
    is_local: bool
    requests: Mapping[str, Requests]


class Reply(NamedTuple):
    """The answer to a `Query`."""

    status: int
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class Logged(NamedTuple):
    """A line for the main process's log."""

    logger: str
    level: int
    message: str


def write(pipe: IO[bytes], message: bytes) -> None:
    """A reader that has gone is no error here: the other pipe's end reports that."""
    with suppress(OSError):
        pipe.write(message)
        pipe.flush()


def read(pipe: IO[bytes]) -> Iterator[Any]:
    """Until the other process closes the pipe or dies, perhaps in the middle of a message."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
