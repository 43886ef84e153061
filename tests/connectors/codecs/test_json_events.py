import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.codecs.event_ids import positions_of
from connectors.codecs.json_events import JsonDecoder
from connectors.codecs.parsing import parse
from monitor.limits import MAX_MESSAGE_BYTES
from monitor.schema.events import Events
from monitor.schema.schema import Feature, Kind, Schema
from tests.support.samples import assert_same_events

SCHEMA = Schema(
    (
        Feature("x", Kind.NUMERIC),
        Feature("a.b", Kind.NUMERIC),
        Feature("c", Kind.CATEGORICAL, categories=("1", "c")),
        Feature("e", Kind.EMBEDDING, 2),
    ),
    time="t",
)
GOOD = b'{"x": 1.5, "a": {"b": 2}, "c": "c", "e": [3, 4], "t": 5, "id": "k"}'

keys = st.sampled_from(["x", "X", "a", "b", "a.b", "c", "e", "t", "id", ""])
words = st.sampled_from(
    ["1", "NA", "true", "[1, 2]", "[", "2025-01-01", "1e999", "\ud800", "1_0", "²", "NaN"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | words
values = st.recursive(scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v), max_leaves=4)
events = st.dictionaries(keys, values).map(lambda event: json.dumps(event).encode())
damaged = st.builds(
    lambda at, junk: GOOD[:at] + junk + GOOD[at + 1 :], st.integers(0, len(GOOD)), st.binary(max_size=3)
)


@given(st.lists(events | damaged | st.binary(max_size=20) | st.none(), max_size=6))
def test_any_message_is_one_event_and_leaves_its_neighbours_alone(messages):
    together = JsonDecoder(SCHEMA, "id").decode([*messages, GOOD])
    apart = [
        JsonDecoder(Schema(SCHEMA.features, "t"), "id").decode([message]) for message in [*messages, GOOD]
    ]
    assert_same_events(together.events, Events.join([one.events for one in apart]))
    assert together.ids == [one.ids[0] for one in apart]
    assert together.events.numbers[:, -1].tolist() == [1.5, 2]
    assert len(positions_of(together.ids, np.arange(len(apart), dtype=np.uint64))) == len(messages) + 1


FLAT = b'{"x": 1.5, "a.b": 2, "c": "c", "e": [3, 4], "t": 5, "id": "k", "more": {"of": ["it"]}}'
whole = st.fixed_dictionaries(dict.fromkeys(json.loads(FLAT), values)).map(lambda e: json.dumps(e).encode())
dented = st.builds(
    lambda at, junk: FLAT[:at] + junk + FLAT[at + 1 :], st.integers(0, len(FLAT)), st.binary(max_size=3)
)


@given(st.lists(whole | dented | events | st.none(), max_size=6), st.sampled_from([None, "id", "c", ""]))
def test_reading_only_the_named_keys_changes_nothing(messages, id_field):
    decoder, messages = JsonDecoder(SCHEMA, id_field), [FLAT, *messages]
    named, parsed = decoder.decode(messages), decoder.from_objects(map(parse, messages))
    assert_same_events(named.events, parsed.events)
    assert named.ids == parsed.ids


def test_a_long_batch_is_read_in_parts_that_join_up():
    messages = [
        json.dumps(json.loads(FLAT) | {"x": at, "c": f"new-{at}", "id": at}).encode() for at in range(8000)
    ]
    messages[5000] = None
    decoder = JsonDecoder(SCHEMA, "id")
    named, parsed = decoder.decode(messages), decoder.from_objects(map(parse, messages))
    assert_same_events(named.events, parsed.events)
    assert named.ids == parsed.ids == [*range(5000), None, *range(5001, 8000)]


@pytest.mark.parametrize("name", ['say "a"', "back\\slash", "tab\there", "pa\u00eds", "class"])
def test_any_name_can_be_a_feature(name):
    decoder = JsonDecoder(Schema((Feature(name, Kind.NUMERIC),)))
    assert decoder.decode([json.dumps({name: 3}).encode()]).events.numbers.tolist() == [[3]]


@pytest.mark.parametrize(
    "message",
    [
        None,
        b"",
        b"[1]",
        GOOD[:-1],
        b'{"c": "\xff"}',
        b'{"c": "\\ud800"}',
        b'{"x": 1, "deep": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        b'{"x": ' + b"9" * 100_000 + b"}",
        GOOD + b" " * MAX_MESSAGE_BYTES,
    ],
    ids=["tombstone", "empty", "list", "cut", "not UTF-8", "surrogate", "deep", "long number", "large"],
)
def test_a_malformed_message_is_invalid(message):
    assert JsonDecoder(SCHEMA).decode([GOOD, message, GOOD]).events.valid.tolist() == [True, False, True]


def test_nan_and_infinity_as_python_writes_them():
    decoded = JsonDecoder(SCHEMA).decode([b'{"x": NaN, "a.b": -Infinity}']).events
    assert decoded.valid.item()
    np.testing.assert_equal(decoded.numbers.ravel(), [np.nan, -np.inf])


@pytest.mark.parametrize("text", ["NaN", "BaNaNa", '": NaN, "', "\\NaN", "S\u00e3o NaN"])
def test_nan_is_a_missing_value_and_text_that_spells_it_is_left_alone(text):
    events = [json.loads(FLAT) | {"x": np.nan} | more for more in ({}, {"id": text}, {"more": text})]
    decoded = JsonDecoder(SCHEMA, "id").decode([json.dumps(e, ensure_ascii=False).encode() for e in events])
    assert decoded.events.valid.all()
    np.testing.assert_equal(decoded.events.numbers, [[np.nan] * 3, [2] * 3])
    assert decoded.ids == ["k", None if text == "NaN" else text, "k"]


def test_a_decoder_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(JsonDecoder(SCHEMA, "id"))).decode([FLAT]).ids == ["k"]


def test_envelopes_and_a_nested_id():
    schema = Schema((Feature("payload.after.amount", Kind.NUMERIC),))
    message = {"schema": {}, "payload": {"before": {"amount": 1}, "after": {"amount": 2, "id": 7}}}
    decoded = JsonDecoder(schema, "payload.after.id").decode([json.dumps(message).encode(), b"{}"])
    assert (decoded.events.numbers[0, 0], decoded.ids) == (2, [7, None])


def test_an_id_fixes_the_position_however_it_is_typed():
    ids = (
        JsonDecoder(SCHEMA, "id")
        .decode([b'{"id": 7}', b'{"id": "7"}', b'{"id": 7.0}', b'{"id": 8}', b"{}"])
        .ids
    )
    first, second, third, other, none = positions_of(ids, np.arange(5, dtype=np.uint64))
    assert first == second == third != other
    assert none == 4
