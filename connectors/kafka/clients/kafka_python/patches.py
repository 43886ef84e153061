"""Faults of kafka-python 3.0 that no setting avoids. pyproject.toml holds the library to that series."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from kafka.net.selector import NetworkSelector
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.record.default_records import DefaultRecordBatch

MOST_PAUSED_FETCHES = 16


def drop_excess_paused(consumer: Any) -> None:
    """The library keeps a decompressed batch for each paused partition, without limit. It can fetch again."""
    parsed, unparsed = (
        consumer._fetcher._paused_partition_records,
        consumer._fetcher._paused_completed_fetches,
    )
    while len(parsed) > MOST_PAUSED_FETCHES:
        # Or its generator would keep the batch until the garbage collector ran.
        parsed.popitem()[1].drain()
    while len(unparsed) > MOST_PAUSED_FETCHES:
        unparsed.popitem()


def patch_library() -> None:
    # It would warn of a "blocked event loop" whenever the monitor holds the interpreter for 0.1 s.
    NetworkSelector.DEFAULT_CONFIG["slow_task_threshold_secs"] = 0
    for owner, method, patched in (
        (KafkaTCPTransport, "_sock_recv", _keeping_last_words),
        (KafkaSSLTransport, "_sock_recv", _keeping_last_words),
        (DefaultRecordBatch, "_read_msg", _reading_any_header_name),
    ):
        setattr(owner, method, patched(vars(owner)[method]))


def _keeping_last_words(receive: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A broker refuses a login and hangs up. If one read meets both, the library drops the refusal."""

    @wraps(receive)
    def patched(transport: Any) -> Any:
        received, error = receive(transport)
        # The next read meets the closed socket again.
        return received, None if received else error

    return patched


def _reading_any_header_name(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The library takes a header name that is not UTF-8 for corruption, and never reads past it."""

    @wraps(read)
    def patched(batch: Any) -> Any:
        try:
            return read(batch)
        except UnicodeDecodeError:
            batch._buffer = _Lenient(batch._buffer)
            return read(batch)

    return patched


class _Lenient(bytearray):
    def __getitem__(self, which: Any) -> Any:
        found = super().__getitem__(which)
        return _Lenient(found) if isinstance(which, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
