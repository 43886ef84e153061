"""A request's body to its decision records."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from connectors.codecs.event_ids import positions_of
from connectors.codecs.items import with_items
from connectors.codecs.json_events import JsonDecoder
from connectors.codecs.parsing import parse
from connectors.codecs.records import decision_records
from monitor import Scorer
from monitor.errors import InputError

MOST_EVENTS = 10_000
"""In one request. A body of empty objects would otherwise ask for a hundred times its size."""

_random = np.random.default_rng()


class TooMany(InputError):
    """A request with more than MOST_EVENTS."""


@dataclass(frozen=True, slots=True)
class Answer:
    """A response's body, and its counts."""

    body: bytes
    accepted: int
    abstained: int


@dataclass(frozen=True, slots=True)
class Question:
    """A request's body, parsed and within the limits."""

    messages: list[Any]
    is_one_event: bool
    """Then the answer is one record, and otherwise a list of them."""


@dataclass(frozen=True, slots=True, eq=False)
class Decider:
    """Decides by the policy of one moment, and learns nothing. Safe on any thread."""

    scorer: Scorer
    decoder: JsonDecoder
    shadow: bool

    def read(self, body: bytes) -> Question:
        parsed = parse(body)
        if not isinstance(parsed, dict | list):
            raise InputError("The body must be valid JSON: one event as an object, or a list of events.")
        messages = parsed if isinstance(parsed, list) else [parsed]
        count = len(messages)
        if (
            count > MOST_EVENTS
            or (count := sum(map(len, map(self.decoder.events_in, messages)))) > MOST_EVENTS
        ):
            raise TooMany(f"A request may hold {MOST_EVENTS:,} events.")
        return Question(messages, isinstance(parsed, dict) and count <= 1)

    def answer(self, question: Question) -> Answer:
        records, accepted = self._decide(question.messages) if question.messages else ([], [])
        body = records[0] if question.is_one_event else b"[%b]" % b",".join(records)
        return Answer(body, sum(accepted), accepted.count(False))

    def answer_each(self, questions: Sequence[Question]) -> list[Answer]:
        """For questions of one event each, in little more time than one of them takes."""
        decided = self._decide([question.messages[0] for question in questions])
        return [Answer(record, accepted, not accepted) for record, accepted in zip(*decided, strict=True)]

    def _decide(self, messages: list[Any]) -> tuple[list[bytes], list[bool]]:
        decoded = self.decoder.from_objects(messages)
        count = len(decoded.events)
        # Without an id each request has a draw of its own, as each message of the topic has.
        positions = positions_of(decoded.ids, _random.bit_generator.random_raw(count), decoded.items)
        decisions = self.scorer.score(decoded.events, positions, np.full(count, time.time()))
        reference, places = self.scorer.reference_id, with_items([b"{"] * count, decoded.items)
        records = decision_records(decisions, reference, places, decoded.ids, shadow=self.shadow)
        return records, decisions.accepted.tolist()
