"""Requests for decisions go before the process's other work, which shares one interpreter with them."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

LULL = 0.0005
"""Seconds without a request after which other work goes on. The next may be waiting in its socket."""
LONGEST_DELAY, LEAST_RUN = 0.02, 0.005
"""Seconds. Other work that has waited for the first then runs for the second, however many requests come."""

_Item = TypeVar("_Item")


class Precedence:
    """The server's thread says when it is answering, and any other may give way."""

    def __init__(self) -> None:
        self._busy_until = self._free_until = -math.inf

    @contextmanager
    def answering(self) -> Iterator[None]:
        self._busy_until = math.inf
        try:
            yield
        finally:
            self._busy_until = time.monotonic() + LULL

    def give_way(self) -> None:
        began = now = time.monotonic()
        while self._free_until <= now < self._busy_until:
            if now - began >= LONGEST_DELAY:
                self._free_until = now + LEAST_RUN
                return
            time.sleep(LULL)
            now = time.monotonic()

    def giving_way(self, items: Iterable[_Item]) -> Iterator[_Item]:
        for item in items:
            self.give_way()
            yield item
