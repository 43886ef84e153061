"""A time limit for the library calls that have none of their own."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TypeVar

from connectors.kafka.clients.client import Admin, Consumer, KafkaTrouble, Producer
from connectors.kafka.clients.connection import TIMEOUT

T = TypeVar("T")
Client = TypeVar("Client", bound=Admin | Consumer | Producer)

CLOSE_WAIT = 3.0
"""Seconds. Leaving the group in good order only saves the others a wait."""


def within_timeout(call: Callable[[], T], seconds: float = TIMEOUT) -> T:
    """A call that overruns is left to its thread, so its client must not be used again."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    # Not a pool: the interpreter waits for a pool's threads at exit.
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise KafkaTrouble(f"The cluster gave no answer within {seconds:.0f} s.")
    return outcome.result()


@contextmanager
def closing(client: Client) -> Iterator[Client]:
    """All that matters is confirmed before a close, so a broken client may neither hang nor raise here."""
    try:
        yield client
    finally:
        with suppress(Exception):
            within_timeout(client.close, CLOSE_WAIT)
