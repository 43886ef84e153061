"""A time limit for the library calls that have none of their own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from connectors.kafka.client import KafkaTrouble
from connectors.kafka.connection import TIMEOUT

T = TypeVar("T")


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
