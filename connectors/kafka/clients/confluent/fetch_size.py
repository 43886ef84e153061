"""How much confluent-kafka may fetch at once.

It decompresses all of a fetch before it hands over any, and has no setting that bounds the result. So only a
small fetch is safe on every backlog, and fetches grow only as far as round trips make necessary.
"""

import math

import msgspec

SMALL = 32 * 1024
"""From all brokers together. zstd can expand it 5,000 times."""
MOST_SHARES = 4
"""Among more brokers it is not divided further, or a fetch would hold only a few events."""
LARGEST = 1024 * 1024
BYTES_A_SECOND = 10_000_000
"""Fetches grow until round trips allow this much, which takes no more than SMALL up to 3 ms."""
ONE_BATCH = 1000
"""The smallest fetch that the library allows. A broker always gives one whole batch."""
LARGE_MESSAGE = 8 * 1024
"""A backlog of messages this large is fetched by the batch, or each pause would waste most of a fetch."""
LITTLE_COMPRESSION, MUCH_COMPRESSION = 8, 16
"""Ratios below which fetches grow and above which they shrink. Apart, since a change needs a reconnect."""
REPORT_MS = 250


class _RoundTrips(msgspec.Struct):
    min: int
    cnt: int


class _Broker(msgspec.Struct):
    rtt: _RoundTrips


class _Report(msgspec.Struct):
    rx_bytes: int
    rxmsg_bytes: int
    brokers: dict[str, _Broker]


class FetchSize:
    """Fetches are small, but for a backlog on distant brokers that has shown that it expands little."""

    def __init__(self, brokers: int = 1) -> None:
        self._shares = min(brokers, MOST_SHARES)
        self.bytes = SMALL // self._shares
        """From each broker."""
        self._reports: list[_Report] = []
        self._round_trip_us = math.inf
        """The shortest so far, since a busy broker or a fetch that waits for events takes longer."""

    def report(self, statistics: str) -> None:
        """Takes the library's statistics, every REPORT_MS."""
        report = msgspec.json.decode(statistics, type=_Report)
        self._reports = [*self._reports[-1:], report]
        times = [broker.rtt.min for broker in report.brokers.values() if broker.rtt.cnt]
        self._round_trip_us = min([self._round_trip_us, *times])

    def update(self, message_bytes: int, *, is_behind: bool, has_paused: bool) -> bool:
        """Whether the size has changed. Reports must then come from a new connection."""
        wanted, small = self.bytes, SMALL // self._shares
        if has_paused and message_bytes >= LARGE_MESSAGE:
            wanted = ONE_BATCH
        elif (is_behind or self.bytes > small) and (ratio := self._compression()):
            if self.bytes == ONE_BATCH and message_bytes >= LARGE_MESSAGE:
                wanted = ONE_BATCH
            elif ratio < LITTLE_COMPRESSION:
                wanted = self._needed() // self._shares
            elif ratio > MUCH_COMPRESSION or self.bytes == ONE_BATCH:
                wanted = small
        if wanted == self.bytes:
            return False
        self.bytes, self._reports = wanted, []
        return True

    def _needed(self) -> int:
        """A power of two, so that it seldom changes."""
        size = SMALL
        while size < min(BYTES_A_SECOND * self._round_trip_us / 1e6, LARGEST):
            size *= 2
        return size

    def _compression(self) -> float | None:
        """Between the last two reports, once. None where most bytes may be empty answers and metadata."""
        if len(self._reports) < 2:
            return None
        before, after = self._reports.pop(0), self._reports[0]
        expanded = after.rxmsg_bytes - before.rxmsg_bytes
        return expanded / max(after.rx_bytes - before.rx_bytes, 1) if expanded >= 2 * SMALL else None
