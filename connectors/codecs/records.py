"""Decisions and alerts as JSON records."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import repeat
from operator import add, mod
from typing import Any

import msgspec
import numpy as np

from connectors.codecs.basis import DIGITS, Basis, bases_of
from connectors.codecs.event_ids import EventId
from monitor.drift import Alert
from monitor.results import REASONS, Decisions
from monitor.schema.columns import objects

_encode = msgspec.json.Encoder().encode
_REASONS = [reason and reason.value for reason in REASONS]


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


class _EstimatedVerdict(_Verdict, omit_defaults=True, gc=False):
    expected_cost: float | None = None
    cost_interval: tuple[float, float] | None = None
    basis: Basis | None = None


def by_index(decisions: Decisions) -> list[bytes]:
    """Places for `decision_records`, each the start of a record: the event's number in the stream."""
    first = decisions.first_index
    return [b'{"index":%d,' % index for index in range(first, first + len(decisions))]


def by_offset(topic: str, partitions: Sequence[int], offsets: Iterable[int]) -> list[bytes]:
    """Places for `decision_records`: where each event lies in Kafka."""
    name = _encode(topic).replace(b"%", b"%%")
    starts = {at: b'{"topic":%b,"partition":%d,"offset":%%d,' % (name, at) for at in set(partitions)}
    return list(map(mod, map(starts.__getitem__, partitions), offsets))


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
        places = [b'%b"id":%b,' % pair for pair in zip(places, map(_encode, ids), strict=True)]
    return list(map(add, places, _verdicts(decisions, reference, shadow)))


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
    kind, starts, extras = _Verdict, np.ones(len(decisions), np.bool_), []
    if (estimates := decisions.estimates) is None:
        starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    else:
        expected, low, high = np.round(
            [decisions.expected_cost, estimates.low, estimates.high], DIGITS
        ).tolist()
        kind, extras = _EstimatedVerdict, [expected, zip(low, high, strict=True), bases_of(decisions)]
    accepted, probability, ratio, d, reason, cause, over = (column[starts].tolist() for column in columns)
    verdicts = map(
        kind,
        map(("abstain", "accept").__getitem__, accepted),
        probability,
        ratio,
        d,
        map(_REASONS.__getitem__, reason),
        map(decisions.causes.__getitem__, cause),
        repeat(reference),
        over,
        repeat(shadow),
        *extras,
    )
    encoded = objects([record[1:] for record in map(_encode, verdicts)])
    ends: list[bytes] = encoded[np.cumsum(starts) - 1].tolist()
    return ends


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
