"""The sidecars of one process take turns to compute, and share the memory for fetching ahead.

Python runs one thread at a time anyway. Left to compete, many busy threads spend their time on switching,
and each holds a decoded batch.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from connectors.kafka.clients.connection import Connection

LONGEST_TURN = 0.25
"""Seconds, after which the next goes ahead too. The turn may be waiting for a Schema Registry."""
LEAST_GATHER, MOST_GATHER = 0.01, 0.02
"""Seconds between turns on live topics. A turn costs milliseconds however few events it has."""
SHARE = 0.2
"""Of a core. Within those bounds turns are spaced to take this much, which leaves room for POST /decide."""
AVERAGED_TURNS = 64
SHARED_PREFETCH_KB, LEAST_PREFETCH_KB = 4096, 512
"""What confluent's readers may fetch ahead: all streams together, and each at least."""


class Turns:
    """A first-come, first-served lock that no holder can keep for long."""

    def __init__(self) -> None:
        self.streams = 1
        self._queue: deque[threading.Event] = deque()
        self._mutex, self._began = threading.Lock(), 0.0
        self._cost = 0.0
        """CPU seconds of a turn, as a moving average."""

    @property
    def gather(self) -> float:
        """Seconds between one stream's turns: with more or dearer streams, each takes fewer, larger ones."""
        return min(max(self._cost / SHARE, LEAST_GATHER), MOST_GATHER) * self.streams

    def with_share(self, connection: Connection) -> Connection:
        """With one stream's share of the prefetch, since after an outage all have a backlog at once."""
        if self.streams <= 1 or connection.client != "confluent":
            return connection
        share = f"queued.max.messages.kbytes={max(SHARED_PREFETCH_KB // self.streams, LEAST_PREFETCH_KB)}"
        # First, so that the user's own value wins.
        return replace(connection, kafka_property=(share, *connection.kafka_property))

    @contextmanager
    def take(self) -> Iterator[None]:
        ticket = threading.Event()
        with self._mutex:
            self._queue.append(ticket)
            self._call_next()
        while not ticket.wait(self._began + LONGEST_TURN - time.monotonic()):
            with self._mutex:
                if not ticket.is_set() and time.monotonic() - self._began >= LONGEST_TURN:
                    self._queue.popleft()
                    self._call_next()
        began = time.thread_time()
        try:
            yield
        finally:
            with self._mutex:
                self._cost += (time.thread_time() - began - self._cost) / AVERAGED_TURNS
                if self._queue and self._queue[0] is ticket:
                    self._queue.popleft()
                    self._call_next()

    def _call_next(self) -> None:
        if self._queue and not self._queue[0].is_set():
            self._began = time.monotonic()
            self._queue[0].set()
