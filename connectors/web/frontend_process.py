"""The main process's side of one frontend: starts it, sends it policies and answers its queries."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

from connectors.explanation import explain
from connectors.web import frontend
from connectors.web.frontend.messages import FINISH_WITHIN, Logged, Query, Reply, read, write
from connectors.web.frontend.policies import Policies, Update
from connectors.web.replies import PROBES, Replies
from connectors.web.views import PlatformView
from monitor.errors import InputError

log = logging.getLogger(__name__)

SEND_EVERY = 0.02
"""Seconds between looks for new policies."""
END_WITHIN = 2 * FINISH_WITHIN


class FrontendProcess:
    """A running `connectors.web.frontend`. It is asked to end once `stopping` is set."""

    def __init__(
        self,
        view: Callable[[], PlatformView],
        replies: Replies,
        stopping: threading.Event,
        host: str,
        port: int,
    ) -> None:
        self._view, self._replies, self._stopping = view, replies, stopping
        self._address = f"{host}, port {port}"
        self._process = subprocess.Popen(
            # With this process's modules, whatever the working directory holds.
            [sys.executable, "-P", "-m", frontend.__name__, host, str(port)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the main process.
        )
        self._outbox: SimpleQueue[tuple[int, Reply]] = SimpleQueue()
        self._inbox = self._receive(cast(IO[bytes], self._process.stdout))
        threading.Thread(target=self._send, args=(self._process.stdin,), daemon=True).start()

    def wait_until_listening(self) -> int:
        """The port."""
        match next(self._inbox, None):
            case int(port):
                return port
            case str(error):
                advice = "Change --metrics-port or --metrics-host."
                raise InputError(f"Cannot serve metrics on {self._address}: {error}. {advice}")
        raise OSError(f"The process that serves the port ended with status {self.end()} as it started.")

    def answer(self) -> int:
        """Answer its queries until it ends, and give its exit status."""
        with ThreadPoolExecutor() as pool:
            for number, query in self._inbox:
                if query.page in PROBES:
                    self._reply(number, query)  # Here, so that it never waits behind pages.
                else:
                    pool.submit(self._reply, number, query)
        return self.end()

    def end(self) -> int:
        """Its exit status. It is killed if it does not end soon by itself."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(END_WITHIN)
        self._process.kill()
        return self._process.wait()

    def _reply(self, number: int, query: Query) -> None:
        try:
            reply = self._replies.to(query)
        except Exception as error:
            log.error("Cannot answer /%s. %s", query.page, explain(error))
            reply = Reply(HTTPStatus.INTERNAL_SERVER_ERROR, b"failed; see the log\n")
        self._outbox.put((number, reply))

    @staticmethod
    def _receive(pipe: IO[bytes]) -> Iterator[Any]:
        with pipe:
            for message in read(pipe):
                if isinstance(message, Logged):
                    logging.getLogger(message.logger).log(message.level, "%s", message.message)
                else:
                    yield message

    def _send(self, pipe: IO[bytes]) -> None:
        # The frontend ends with the pipe, and so never goes on with stale policies after an error here.
        with suppress(OSError), pipe:
            try:
                for message in self._messages():
                    write(pipe, pickle.dumps(message))
            except Exception as error:
                log.error("Cannot send the policies to the process that serves the port. %s", explain(error))

    def _messages(self) -> Iterator[Update | tuple[int, Reply]]:
        """Policies go ahead of each reply, so that /decide answers for a stream that a probe calls ready."""
        sent, reply = Policies(), None
        while not self._stopping.is_set() and self._process.poll() is None:
            platform = self._view()
            policies = Policies(
                {name: each.decider for name, each in platform.streams.items()}, platform.token
            )
            yield from filter(None, (sent.update_to(policies), reply))
            sent, reply = policies, None
            with suppress(Empty):
                reply = self._outbox.get(timeout=SEND_EVERY)
