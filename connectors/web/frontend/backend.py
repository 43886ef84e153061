"""The main process, as the frontend sees it."""

import asyncio
import itertools
import logging
import pickle
import threading
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import IO

from connectors.web.frontend.messages import Logged, Query, Reply, write
from connectors.web.frontend.policies import Policies, Update

REPLY_WAIT = 30.0
"""Seconds. Longer than a scrape or a probe usually waits."""
MOST_ASKED = 4
"""Unanswered queries for each kind of page. Probes then never wait behind scrapes, and a main process that
was stuck does not go on to answer thousands of callers who have left."""
MOST_UNSENT = 1000
"""Log lines. Later ones are dropped until the main process reads again."""

STOPPING = Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"stopping\n")
SILENT = Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"the main process does not answer\n")


class Backend:
    """Holds the latest policies and passes on queries. Any thread may `send`; only the loop may `ask`."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.policies = Policies()
        self.gone = asyncio.Event()
        # On a thread, so that decisions go on while the main process is too busy to read.
        self._pipe, self._writer = pipe, ThreadPoolExecutor(1)
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Reply]] = {}
        self._room: defaultdict[str, asyncio.Semaphore] = defaultdict(partial(asyncio.Semaphore, MOST_ASKED))

    def send(self, message: object) -> Future[None]:
        return self._writer.submit(write, self._pipe, pickle.dumps(message))

    async def ask(self, query: Query) -> Reply:
        room = self._room[query.page]
        try:
            async with asyncio.timeout(REPLY_WAIT):
                await room.acquire()
                reply: asyncio.Future[Reply] = asyncio.Future()
                reply.add_done_callback(lambda _: room.release())
                if self.gone.is_set():
                    reply.set_result(STOPPING)
                else:
                    self._waiting[number := next(self._numbers)] = reply
                    self.send((number, query))
                return await asyncio.shield(reply)
        except TimeoutError:
            return SILENT

    def update(self, update: Update) -> None:
        self.policies = self.policies.updated(update)

    def follow(self, messages: Iterable[Update | tuple[int, Reply]], loop: asyncio.AbstractEventLoop) -> None:
        """On a thread of its own. Updates never queue for a busy loop, and a failed one ends the process."""
        try:
            for message in messages:
                if isinstance(message, Update):
                    self.update(message)
                else:
                    loop.call_soon_threadsafe(self._settle, *message)
        finally:
            loop.call_soon_threadsafe(self._close)

    def _settle(self, number: int, reply: Reply) -> None:
        self._waiting.pop(number).set_result(reply)

    def _close(self) -> None:
        self.gone.set()
        for number in list(self._waiting):
            self._settle(number, STOPPING)


class LogRelay(logging.Handler):
    """Logs through the main process, which knows the format and the secrets to hide."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._room = backend, threading.Semaphore(MOST_UNSENT)

    def emit(self, record: logging.LogRecord) -> None:
        line = Logged(record.name, record.levelno, record.getMessage())
        if self._room.acquire(blocking=False):
            self._backend.send(line).add_done_callback(lambda _: self._room.release())
