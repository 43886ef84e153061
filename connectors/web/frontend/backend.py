"""The main process, as the frontend sees it."""

import asyncio
import itertools
import logging
import pickle
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import IO

from connectors.web.frontend.messages import Logged, Query, Reply, write
from connectors.web.frontend.policies import Policies, Update

STOPPING = Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"stopping\n")


class Backend:
    """Holds the latest policies and passes on queries. Any thread may `send`; the rest is the loop's."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.policies = Policies()
        self.gone = asyncio.Event()
        # On a thread, so that decisions go on while the main process is too busy to read.
        self._pipe, self._writer = pipe, ThreadPoolExecutor(1)
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Reply]] = {}

    def send(self, message: object) -> None:
        self._writer.submit(write, self._pipe, pickle.dumps(message))

    async def ask(self, query: Query) -> Reply:
        if self.gone.is_set():
            return STOPPING
        number = next(self._numbers)
        reply = self._waiting[number] = asyncio.Future()
        self.send((number, query))
        return await asyncio.shield(reply)

    def receive(self, message: Update | tuple[int, Reply]) -> None:
        if isinstance(message, Update):
            self.policies = self.policies.updated(message)
        else:
            number, reply = message
            self._waiting.pop(number).set_result(reply)

    def close(self) -> None:
        self.gone.set()
        for number in list(self._waiting):
            self.receive((number, STOPPING))


class LogRelay(logging.Handler):
    """Logs through the main process, which knows the format and the secrets to hide."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend

    def emit(self, record: logging.LogRecord) -> None:
        self._backend.send(Logged(record.name, record.levelno, record.getMessage()))
