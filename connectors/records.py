"""Decisions and alerts as JSON records."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from connectors.event_ids import EventId
from monitor.results import REASONS, Alert, Decisions

_encode = msgspec.json.Encoder().encode


class _Verdict(msgspec.Struct, omit_defaults=True, gc=False):
    decision: str
    accept_probability: float
    density_ratio: float
    """Written as null when infinite."""
    d: float
    reason: str | None
    features: tuple[str, ...]
    reference: str
    over_capacity: bool = False
    shadow: bool = False


def by_index(decisions: Decisions) -> list[bytes]:
    """Places for `decision_records`: each event's number in the stream."""
    return [b'"index":%d' % (decisions.first_index + row) for row in range(len(decisions))]


def by_offset(topic: str, partitions: Iterable[int], offsets: Iterable[int]) -> list[bytes]:
    """Places for `decision_records`: where each event lies in Kafka."""
    template = b'"topic":%b,"partition":%%d,"offset":%%d' % _encode(topic).replace(b"%", b"%%")
    return [template % place for place in zip(partitions, offsets, strict=True)]


def decision_records(
    decisions: Decisions,
    reference: str,
    places: Sequence[bytes],
    ids: Sequence[EventId] | None = None,
    *,
    shadow: bool = False,
) -> list[bytes]:
    """One JSON object per event, without a newline."""
    if ids is not None:
        places = [b'%b,"id":%b' % (place, _encode(own)) for place, own in zip(places, ids, strict=True)]
    return [b"{%b,%b" % pair for pair in zip(places, _verdicts(decisions, reference, shadow), strict=True)]


def _verdicts(decisions: Decisions, reference: str, shadow: bool) -> list[bytes]:
    """The end of each record. Neighbours mostly share it, so it is encoded once per run."""
    columns = (
        decisions.accepted,
        decisions.accept_probability,
        decisions.density_ratio,
        decisions.d,
        decisions.reason_code,
        decisions.cause_code,
        decisions.over_capacity,
    )
    starts = np.ones(len(decisions), np.bool_)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    encoded = [
        _encode(
            _Verdict(
                "accept" if accepted else "abstain",
                probability,
                ratio,
                d,
                REASONS[reason],
                decisions.causes[cause],
                reference,
                over_capacity,
                shadow,
            )
        )[1:]
        for accepted, probability, ratio, d, reason, cause, over_capacity in zip(
            *(column[starts].tolist() for column in columns), strict=True
        )
    ]
    return [encoded[run] for run in (np.cumsum(starts) - 1).tolist()]


def alert_record(alert: Alert, reference: str, origin: Mapping[str, Any] | None = None) -> bytes:
    """`origin` adds fields that say who raised it, such as the stream and the replica."""
    return _encode(
        {
            "index": alert.index,
            "state": alert.state,
            "magnitude": float(alert.magnitude),
            "features": alert.features,
            "changes": alert.changes,
            **({"segments": alert.segments} if alert.segments else {}),
            "began_index": alert.began_index,
            "time": iso_time(alert.time),
            "began_time": iso_time(alert.began_time),
            "reference": reference,
            **(origin or {}),
        }
    )


def iso_time(seconds: float | None) -> str | None:
    """None where there is no time, or none that a calendar can show."""
    try:
        moment = None if seconds is None else datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None
