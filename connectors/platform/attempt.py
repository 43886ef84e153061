"""One attempt to run a sidecar, and the words for how it failed."""

import contextvars
import threading
import time
import traceback

from connectors import logs
from connectors.flags import as_flags
from connectors.kafka.sidecar.sidecar import Sidecar
from monitor.errors import InputError


def explain(error: BaseException) -> str:
    """An unexpected error's own words are left out, since they may quote an event."""
    if isinstance(error, InputError | OSError):
        return logs.redact(as_flags(str(error)))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"Unexpected {type(error).__name__} at {place.filename}:{place.lineno}."


class Attempt(threading.Thread):
    """A sidecar on its thread, until it is stopped or fails."""

    def __init__(self, sidecar: Sidecar) -> None:
        super().__init__(daemon=True)
        self.sidecar, self.began = sidecar, time.monotonic()
        self.error: Exception | None = None
        self._stopping, self._variables = threading.Event(), contextvars.copy_context()

    def run(self) -> None:
        try:
            self._variables.run(self.sidecar.run, self._stopping)
        except Exception as error:
            self.error = error

    def stop(self) -> None:
        self._stopping.set()
        self.join()
