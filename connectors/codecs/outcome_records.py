"""Outcome records, and the decision records that they are joined to, keyed by the event's position."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import msgspec
import numpy as np

from connectors.codecs.basis import Recalled, recalled_rows
from connectors.codecs.event_ids import id_of, position_at, position_of_item, positions_of
from connectors.codecs.parsing import parse
from monitor.arrays import Ints
from monitor.feedback.matching import Rows
from monitor.reference.reference import Reference
from monitor.schema.names import ABSENT, Picker
from monitor.schema.values import UNREADABLE, number_of

_decode_decision = msgspec.json.Decoder(Recalled).decode

Name = tuple[Any, int, int]
"""An event's own id or None, the position of its message, and its item there."""


@dataclass(frozen=True)
class OutcomeBatch:
    """One entry for each record. One that cannot be read has neither a cost nor a label."""

    keys: Ints
    costs: list[float]
    labels: list[Any] | None
    decisions: tuple[Ints, Rows]
    """Those that came back with their outcomes."""


class OutcomeReader:
    """Reads the records about one topic's events."""

    def __init__(self, reference: Reference, topic: str, id_field: str | None) -> None:
        self._reference, self._model, self._by_id = reference.id, reference.cost_model, bool(id_field)
        self._first_position = lru_cache(4096)(partial(position_at, topic))
        # The record's own "id" may be the outcome's, so the events' name for theirs comes first.
        self._pick = Picker(
            ["cost", "label", "decision", "partition", "offset", "item", id_field or "id", "id"]
        )

    def outcomes(self, messages: Sequence[bytes]) -> OutcomeBatch:
        names, costs, labels, returned = [], [], [], {}
        for record in map(parse, messages):
            cost, label, decision, partition, offset, item, *ids = self._pick(
                record if type(record) is dict else {}
            )
            own = next((own for own in map(id_of, ids) if own is not None), None)
            name = self._name(own, partition, offset, item)
            costs.append(_cost(cost) if name else math.nan)
            labels.append(label if name and label is not ABSENT else None)
            names.append(name or (None, 0, 0))
            if name and decision in ("accept", "abstain"):
                returned[len(names) - 1] = Recalled(decision)
                with suppress(msgspec.ValidationError):
                    returned[len(names) - 1] = msgspec.convert(record, Recalled)
        keys = _keys(names)
        decisions = keys[list(returned)], self._rows(list(returned.values()))
        return OutcomeBatch(keys, costs, labels if self._model else None, decisions)

    def decisions(self, messages: Sequence[bytes | None]) -> tuple[Ints, Rows]:
        names, records = [], []
        for message in messages:
            try:
                record = _decode_decision(message or b"")
            except (ValueError, msgspec.DecodeError, RecursionError):
                continue
            # A row with an id of its own needs no item, and the record does not say whether it has one.
            for item in (record.item, 0) if record.item and record.id is not None else (record.item,):
                if name := self._name(id_of(record.id), record.partition, record.offset, item):
                    names.append(name)
                    records.append(record)
        return _keys(names), self._rows(records)

    def _name(self, own: Any, partition: Any, offset: Any, item: Any) -> Name | None:
        item = item if _is_count(item) else 0
        if own is not None and self._by_id:
            return own, 0, item
        return (
            (None, self._first_position(partition) + offset, item)
            if _is_count(partition) and _is_count(offset)
            else None
        )

    def _rows(self, records: Sequence[Recalled]) -> Rows:
        return recalled_rows(records, self._reference, len(self._model.outputs.classes) if self._model else 0)


def _keys(names: Sequence[Name]) -> Ints:
    ids, places, items = zip(*names, strict=True) if names else ((), (), ())
    return position_of_item(positions_of(ids, np.array(places, np.uint64)), np.array(items, np.uint64))


def _is_count(number: Any) -> bool:
    return type(number) is int and 0 <= number < 2**63


def _cost(value: Any) -> float:
    try:
        return math.nan if value is ABSENT else number_of(value)
    except UNREADABLE:
        return math.nan
