"""Bounds a read in decompressed bytes, where both libraries can only count messages."""

from collections.abc import Callable
from typing import Any

from connectors.kafka.clients.client import READ_AT_MOST, READ_BYTES, partition_bytes

MOST_AT_ONCE = 256
"""Messages taken before their size is looked at, which bounds a read on which they suddenly grow."""


class ReadLimit:
    """Takes a library's messages a few at a time, judging the next ones' size by the last ones'."""

    def __init__(self, bytes_of: Callable[[Any], int], partition_of: Callable[[Any], Any]) -> None:
        self._bytes_of, self._partition_of = bytes_of, partition_of
        self.message_bytes = READ_BYTES
        """The mean of the last ones."""

    def read(self, take: Callable[[int], list[Any]], partitions: int) -> list[Any]:
        """`take` gives up to that many messages. No partition gets much more than may be held of it."""
        share = partition_bytes(partitions)
        messages: list[Any] = []
        by_partition: dict[int, int] = {}
        room = share
        while room > 0 and len(messages) < READ_AT_MOST:
            wanted = min(room // self.message_bytes + 1, MOST_AT_ONCE, READ_AT_MOST - len(messages))
            if not (taken := take(wanted)):
                break
            messages += taken
            if (size := sum(map(self._bytes_of, taken))) > 0:
                self.message_bytes = -(-size // len(taken))
            if len(taken) < wanted:
                break
            last = self._partition_of(taken[-1])
            by_partition[last] = by_partition.get(last, 0) + size
            room = min(share - by_partition[last], READ_BYTES - sum(by_partition.values()))
        return messages
