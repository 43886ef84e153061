"""Inference logs and change events give the rows that the model saw."""

import base64
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.codecs.envelopes import rows_of
from connectors.codecs.event_ids import positions_of
from connectors.codecs.json_events import JsonDecoder
from monitor.inference.inference import infer_schema
from monitor.limits import MAX_MESSAGE_ROWS
from monitor.schema.columns import columns_of
from tests.support import logs
from tests.support.logs import NAMED, NAMES, UNNAMED, captured, change_event, tensor, unscaled
from tests.support.samples import assert_same_events

ROWS = logs.applicants(120, 0)
PLAIN = infer_schema(logs.objects(ROWS))[0]


def fitted(messages, **options):
    return infer_schema([row for each in messages for row in rows_of(each, marked=True)], **options)


def decoded(schema, messages, id_field=None):
    return JsonDecoder(schema, id_field).decode([json.dumps(each).encode() for each in messages])


@pytest.mark.parametrize("name", NAMED | UNNAMED)
def test_every_log_gives_the_plain_rows(name):
    messages = logs.messages((NAMED | UNNAMED)[name], ROWS)
    schema = fitted(messages)[0]
    names = NAMES if name in NAMED else [f"input[{at}]" for at in range(4)]
    assert [feature.name for feature in schema.features] == names
    for reference in (schema, PLAIN) if name in NAMED else (schema,):
        result = decoded(reference, messages)
        assert_same_events(result.events, PLAIN.coerce(logs.objects(ROWS)))
        assert result.items[:7].tolist() == [-1, 0, 1, 2, 0, 1, -1]
        assert result.spread(np.arange(len(messages)))[:7].tolist() == [0, 1, 1, 1, 2, 2, 3]


@pytest.mark.parametrize("name", ["inputs", "data", "instances", "payload"])
@pytest.mark.parametrize("others", [{}, {"id": "r"}])
def test_an_input_may_be_named_like_a_part_of_the_envelope(name, others):
    messages = [{"inputs": [tensor(name, [1, 4], row)]} | others for row in ROWS]
    schema = fitted(messages)[0]
    assert schema.features[0].name == f"{name}[0]"
    assert_same_events(decoded(schema, messages).events, PLAIN.coerce(logs.objects(ROWS)))


def test_a_lone_axis_is_one_row_unless_a_content_type_makes_it_a_column():
    vector = tensor("x", [2], [1, 2])
    assert rows_of({"inputs": [vector]}) == [{"x": [1, 2]}]
    assert rows_of({"inputs": [vector | {"parameters": {"content_type": "np"}}]}) == [{"x": 1}, {"x": 2}]


@pytest.mark.parametrize(
    ("message", "inputs"),
    [
        ({"data": {"ndarray": [1, 2]}}, [[1, 2]]),
        ({"data": {"ndarray": [[1], [2]]}}, [1, 2]),
        ({"data": {"ndarray": ["a", "b"]}}, ["a", "b"]),
        ({"data": {"names": ["input"], "ndarray": [1, 2]}}, [1, 2]),
        ({"data": {"tensor": {"shape": [2, 1], "values": [1, 2]}}}, [1, 2]),
        (captured("red,NA\nblue,3", "CSV"), [["red", "NA"], ["blue", "3"]]),
        (captured("red,s\nblue,2xl", "CSV"), [["red", "s"], ["blue", "2xl"]]),
    ],
)
def test_where_rows_begin_and_end(message, inputs):
    assert [row["input"] for row in rows_of(message)] == inputs


TWO = {"instances": [[1, 2], [3, 4]]}
SPLIT = {"columns": ["a", "b"], "data": TWO["instances"]}


@pytest.mark.parametrize(
    ("message", "column"),
    [
        ({"inputs": TWO["instances"], "cluster": "eu", "status": 200}, "input"),
        ({"body": TWO}, "input"),
        ({"request_body": json.dumps(TWO)}, "input"),
        ({"specversion": "1.0", "data_base64": base64.b64encode(json.dumps(TWO).encode()).decode()}, "input"),
        (captured(json.dumps({"features": TWO["instances"]}), "JSON"), "features"),
        ({"jsonData": {"data": TWO["instances"]}}, "data"),
    ],
)
def test_a_batch_is_found_however_it_is_wrapped(message, column):
    assert [row[column] for row in rows_of(message)] == TWO["instances"]


@pytest.mark.parametrize(
    "body", [SPLIT, {"dataframe_split": SPLIT}, {"dataframe_records": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]}]
)
def test_a_data_frame_in_a_body_names_its_inputs(body):
    assert [(row["a"], row["b"]) for row in rows_of(captured(json.dumps(body), "JSON"))] == [(1, 2), (3, 4)]


ANSWER = {
    "model_name": "m",
    "outputs": [tensor("p", [2, 2], [0.1, 0.9, 0.8, 0.2]), tensor("y", [2, 1], [1, 0])],
}


@pytest.mark.parametrize(
    ("message", "column", "expected"),
    [
        (TWO | {"predictions": [[0.5], [0.7]]}, "predictions", [0.5, 0.7]),
        (TWO | {"predictions": [{"y": "a"}, {"y": "b"}]}, "predictions.y", ["a", "b"]),
        (TWO | ANSWER, "outputs.p", [[0.1, 0.9], [0.8, 0.2]]),
        ({"request": TWO, "response": ANSWER}, "response.outputs.y", [1, 0]),
        ({"request": TWO, "response": '{"predictions": [1, 0]}'}, "response.predictions", [1, 0]),
        (
            {"request": TWO, "response": {"data": {"ndarray": [[0.2, 0.8], [1, 0]]}}},
            "response",
            [[0.2, 0.8], [1, 0]],
        ),
        (
            {"request": TWO, "response": {"data": {"names": ["y", "p"], "ndarray": [[1, 0.8], [0, 0.3]]}}},
            "response.p",
            [0.8, 0.3],
        ),
        (captured("1,2\n3,4", "CSV", "0.5\n0.7\n"), "response", [0.5, 0.7]),
        (captured("1,2\n3,4", "CSV", "0.5,0.7"), "response", [0.5, 0.7]),
        (captured("1,2\n3,4", "CSV", "yes,0.9\nno,0.6"), "response[0]", ["yes", "no"]),
        (captured("1,2", "CSV", "0.1,0.9"), "response", [[0.1, 0.9]]),
        (captured("1,2", "CSV", '{"predictions": [{"score": 0.3}]}'), "response.predictions.score", [0.3]),
    ],
)
def test_each_row_has_its_part_of_the_response(message, column, expected):
    assert columns_of(rows_of(message))[column].tolist() == expected


@pytest.mark.parametrize(
    "message",
    [
        {"instances": []},
        {"instances": [[1]] * (MAX_MESSAGE_ROWS + 1)},
        {"inputs": [tensor("x", [2, 3], [1, 2, 3, 4])]},
        {"inputs": [tensor("x", [10**12, 0], [])]},
        {"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP32"}]},
        {"data": {"names": ["a", "b"], "ndarray": [[1, 2, 3]]}},
        captured("", "CSV"),
        captured('{"a": ', "JSON"),
        {"captureData": {"endpointInput": {"data": "???", "encoding": "BASE64"}}},
    ],
)
def test_a_request_that_breaks_its_format_is_one_invalid_event(message):
    result = decoded(PLAIN, [message])
    assert (result.events.valid.tolist(), result.rowless) == ([False], None)


@pytest.mark.parametrize(
    "message",
    [
        {"instances": 3, "cpu": 0.5},
        {"instances": ["a", "b"], "cpu": 0.5},
        {"inputs": [0.1, 0.2]},
        {"inputs": [{"value": 1}, {"value": 2}], "fee": 0.1},
        {"inputs": {"text": [0.1, 0.2]}},
        {"data": {"x": 1}, "payload": {"y": 2}, "request": "{", "op": "c"},
        {"predictions": [0.1, 0.9], "amount": 3},
        {"instances": [{"cpu": 1}, {"cpu": 2}], "amount": 3, "rate": 0.1},
        {"jsonData": '{"page": 1}', "amount": 3},
        {"body": "{}", "data_base64": "?"},
    ],
)
def test_a_plain_event_with_such_a_field_stays_whole(message):
    assert rows_of(message) == [message]


KEYS = "instances inputs outputs data ndarray tensor shape values names name datatype schema payload op after"
JSON = st.recursive(
    st.sampled_from([None, -1, 0, 2, 1.5, "c", "struct", "{", "1,2"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*KEYS.split(), "captureData", "endpointInput", "jsonData"]), inner)
    ),
    max_leaves=12,
)


@given(st.lists(JSON, min_size=1, max_size=4))
def test_every_message_gets_an_event_whatever_it_holds(messages):
    result = decoded(PLAIN, messages, "id")
    assert set(result.spread(np.arange(len(messages))).tolist()) == set(range(len(messages)))
    assert len(result.ids) == len(result.events) == len(result.spread(np.arange(len(messages))))


def test_plain_events_and_logs_may_share_a_batch():
    plain = logs.objects(ROWS[:3])
    result = decoded(PLAIN, [plain[0], {"instances": plain[1:]}, {"predictions": [1, 0]}])
    assert_same_events(result.events[:3], PLAIN.coerce(plain))
    assert (result.rowless.tolist(), result.events.valid[3]) == ([False, False, False, True], False)


def test_seldons_responses_among_its_requests_are_no_inputs():
    answer = {"data": {"names": ["t:0", "t:1"], "ndarray": [[0.2, 0.8]]}, "meta": {}}
    messages = [each for row in ROWS for each in (NAMED["seldon ndarray"]([row]), answer)]
    assert fitted(messages)[0].features == PLAIN.features


def test_rows_draw_apart_unless_they_have_ids_of_their_own():
    rows = logs.objects(ROWS[:2])
    messages = [
        {"id": "r", "instances": rows},
        {"instances": [row | {"id": at} for at, row in enumerate(rows)]},
    ]
    result = decoded(PLAIN, messages, "id")
    positions = positions_of(result.ids, np.zeros(4, np.uint64), result.items)
    assert (result.ids, len(set(positions.tolist()))) == (["r", "r", 0, 1], 4)
    assert positions[3] == positions_of([1], np.zeros(1, np.uint64))[0]


@pytest.mark.parametrize(
    ("name", "written", "read"),
    [
        ("org.apache.kafka.connect.data.Decimal", unscaled(-12345), -123.45),
        ("org.apache.kafka.connect.data.Decimal", "AIA=", 1.28),
        ("org.apache.kafka.connect.data.Decimal", 123.45, 123.45),
        ("org.apache.kafka.connect.data.Decimal", None, None),
        ("io.debezium.data.VariableScaleDecimal", {"scale": 3, "value": unscaled(1500)}, 1.5),
        ("org.apache.kafka.connect.data.Date", 20089, "2025-01-01"),
        ("io.debezium.time.Date", -1, "1969-12-31"),
        ("org.apache.kafka.connect.data.Timestamp", 1735689600_000, "2025-01-01T00:00:00+00:00"),
        ("io.debezium.time.MicroTimestamp", 1735689600_500000, "2025-01-01T00:00:00.500000+00:00"),
        ("io.debezium.time.NanoTimestamp", 1735689600 * 10**9, "2025-01-01T00:00:00+00:00"),
        ("io.debezium.time.MicroTime", 3600 * 10**6, 3600),
    ],
)
def test_connects_logical_types(name, written, read):
    schema = {"type": "struct", "fields": [{"field": "x", "name": name, "parameters": {"scale": "2"}}]}
    assert rows_of({"schema": schema, "payload": {"x": written}}) == [{"x": read}]


def changes(**options):
    rows = [
        {"id": at, "amount": round(row[0]), "day": 20089 + at % 7, "source": "web"}
        for at, row in enumerate(ROWS)
    ]
    return [change_event(row, "cu"[at % 2], **options) for at, row in enumerate(rows)]


def test_only_the_row_of_a_change_event_is_watched():
    schema, _ = fitted([*changes(), change_event(None, "d")])
    assert [feature.name for feature in schema.features] == ["amount", "source"]
    result = decoded(schema, [changes()[5], change_event(None, "d")], "payload.after.id")
    assert (result.events.numbers[0, 0], result.ids[0]) == (round(ROWS[5][0]) / 100, 5)
    assert result.rowless.tolist() == [False, True]


def test_options_may_name_a_path_through_the_envelope():
    ignored = ["payload.after.source", "payload.before", "schema"]
    schema, _ = fitted(changes(), ignore=ignored, categorical=["payload.op"], time="payload.ts_ms")
    assert ([feature.name for feature in schema.features], schema.time) == (["amount", "op"], "ts_ms")
    assert decoded(schema, changes()).events.valid.all()


def test_a_decimal_without_its_schema_is_named():
    rows = [change_event({"amount": round(row[0]), "age": row[1]}, with_schema=False) for row in ROWS]
    assert "decimal.handling.mode" in fitted(rows)[1][0].why


def test_a_reference_of_paths_reads_the_message_as_it_stands():
    messages = [change_event({"amount": 1, "age": row[1]}) for row in ROWS]
    schema = infer_schema(messages, ignore=["schema"])[0]
    assert schema.fields[0] == "payload.after.age"
    np.testing.assert_array_equal(decoded(schema, messages).events.numbers[0], np.array(ROWS)[:, 1])
    assert len(decoded(replace(PLAIN, unwraps=False), [NAMED["v1 objects"](ROWS)]).events) == 1
