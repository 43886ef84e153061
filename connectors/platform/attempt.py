"""One attempt to run a sidecar."""

import contextvars
import threading
import time

from connectors.kafka.sidecar.sidecar import Sidecar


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
