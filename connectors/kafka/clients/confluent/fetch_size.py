"""How much confluent-kafka may fetch at once. It decompresses all of a fetch before it hands over any."""

import json

SMALL = 32 * 1024
"""From each broker. zstd can expand it 5,000 times."""
LARGE = 1024 * 1024
"""Small fetches cost CPU, and limit a reader to 32 kB for each round trip."""
ONE_BATCH = 1000
"""The smallest fetch that the library allows. A broker always gives one whole batch."""
LARGE_MESSAGE = 8 * 1024
"""A backlog of messages this large is fetched by the batch, or each pause would waste most of a fetch."""
LITTLE_COMPRESSION, MUCH_COMPRESSION = 2, 4
"""Ratios below which fetches grow and above which they shrink. Apart, since a change needs a reconnect."""
REPORT_MS = 250


class FetchSize:
    """Fetches are small until a backlog has shown that it hardly expands."""

    def __init__(self) -> None:
        self.bytes = SMALL
        self._reports: list[str] = []

    def report(self, statistics: str) -> None:
        """Takes the library's statistics, every REPORT_MS."""
        self._reports = [*self._reports[-1:], statistics]

    def update(self, message_bytes: int, *, is_behind: bool, has_paused: bool) -> bool:
        """Whether the size has changed. Reports must then come from a new connection."""
        wanted = self.bytes
        if has_paused and message_bytes >= LARGE_MESSAGE:
            wanted = ONE_BATCH
        elif (is_behind or self.bytes == LARGE) and (ratio := self._compression()):
            if self.bytes == ONE_BATCH and message_bytes >= LARGE_MESSAGE:
                wanted = ONE_BATCH
            elif ratio < LITTLE_COMPRESSION:
                wanted = LARGE
            elif ratio > MUCH_COMPRESSION or self.bytes == ONE_BATCH:
                wanted = SMALL
        if wanted == self.bytes:
            return False
        self.bytes, self._reports = wanted, []
        return True

    def _compression(self) -> float | None:
        """Between the last two reports, once. None where most bytes may be empty answers and metadata."""
        if len(self._reports) < 2:
            return None
        before, after = map(json.loads, self._reports)
        del self._reports[0]
        received, expanded = (after[name] - before[name] for name in ("rx_bytes", "rxmsg_bytes"))
        return float(expanded / max(received, 1)) if expanded >= 2 * SMALL else None
