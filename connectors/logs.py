"""Logs on standard error, as text or JSON, with no secrets and no event payloads."""

import json
import logging
import re
import time
from collections import deque
from contextvars import ContextVar
from typing import Literal

LogFormat = Literal["text", "json"]

HUSH_SECONDS = 30
STREAM: ContextVar[str | None] = ContextVar("stream", default=None)
"""The stream that a thread works for, where a process has several. Its log lines name it."""

_secrets: deque[str] = deque(maxlen=256)
"""Bounded, since tokens rotate for as long as the process lives."""


def secret(text: str) -> str:
    """Have `redact` hide this text from now on."""
    if text and text not in _secrets:
        _secrets.append(text)
    return text


def redact(text: str) -> str:
    for hidden in sorted(_secrets, key=len, reverse=True):
        text = text.replace(hidden, "***")
    return text


class _Formatter(logging.Formatter):
    def __init__(self, style: LogFormat) -> None:
        super().__init__()
        self._as_json = style == "json"

    def format(self, record: logging.LogRecord) -> str:
        # Tracebacks are left out: a library's exception can quote the message that it failed on.
        line = {
            "time": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
            + f".{record.msecs:03.0f}Z",
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),
        }
        if stream := STREAM.get():
            line["stream"] = stream
        if self._as_json:
            return json.dumps(line)
        return f"{line['time']} {line['level']} {f'[{stream}] ' if stream else ''}{line['message']}"


class _Hush(logging.Filter):
    """While a broker is down, the clients repeat themselves many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()
        self._period = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("connectors"):
            return True
        if (period := record.created // HUSH_SECONDS) != self._period:
            self._said, self._period = set(), period
        gist = re.sub(r"\d+", "", record.getMessage())
        is_new = gist not in self._said
        self._said.add(gist)
        return is_new


def start_logging(style: LogFormat, least: int = logging.INFO) -> None:
    """Libraries log warnings and worse only: kafka-python's debug lines hold payloads."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style))
    handler.setLevel(least)
    handler.addFilter(_Hush())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("connectors").setLevel(logging.INFO)
