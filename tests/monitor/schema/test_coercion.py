"""The same value reads the same, from every source."""

import json
import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from connectors.codecs.json_events import JsonDecoder
from monitor.errors import InputError
from monitor.limits import MAX_VALUE_LENGTH
from monitor.schema.events import MISSING, UNSEEN, Events
from monitor.schema.schema import Feature, Kind, Schema
from tests.support.samples import assert_same_events

AMOUNT = Schema((Feature("x", Kind.NUMERIC, blanks=("unknown",)),))
CODE = Schema(
    (Feature("x", Kind.CATEGORICAL, categories=("true", "2", "01234", "0.1", "PT", str(2**60 + 1))),)
)
VECTOR = Schema((Feature("x", Kind.EMBEDDING, 3),))
MIXED = Schema(
    (
        Feature("country", Kind.CATEGORICAL, categories=("PT", "DE")),
        Feature("order.unit_price", Kind.NUMERIC),
        Feature("order.items", Kind.NUMERIC),
        Feature("text", Kind.EMBEDDING, 2),
    ),
    time="at",
)


def read(schema, value):
    """Through every route at once, which must agree."""
    routes = [schema.coerce_one({"x": value}), schema.coerce({"x": [value]})]
    routes.append(schema.coerce([{"x": object()}, {"x": value}, {"x": {}}])[1:2])
    if isinstance(value, str | int | float | list | dict | None):
        routes.append(JsonDecoder(schema).decode([json.dumps({"x": value}).encode()]).events)
    for route in routes[1:]:
        assert_same_events(route, routes[0])
    return routes[0]


@pytest.mark.parametrize("value", [1, 1.0, "1", " 1.0 ", "1e0", True, "true", "True", Decimal(1), np.int8(1)])
def test_one_is_one(value):
    assert read(AMOUNT, value).numbers.item() == 1
    assert read(CODE, "1" if value == "1e0" else value).codes.item() == 0


@pytest.mark.parametrize("value", [None, np.nan, "", " ", "NA", "NaN", "null", "N/A", pd.NA, pd.NaT])
def test_missing_is_missing_and_valid(value):
    assert np.isnan(read(AMOUNT, value).numbers.item())
    assert read(CODE, value).codes.item() == MISSING
    assert np.isnan(read(VECTOR, value).vectors).all()
    assert all(read(schema, value).valid.all() for schema in (AMOUNT, CODE, VECTOR))


@pytest.mark.parametrize(("value", "number"), [(np.inf, np.inf), ("-Infinity", -np.inf), ("unknown", np.nan)])
def test_infinities_and_the_references_own_blanks(value, number):
    events = read(AMOUNT, value)
    np.testing.assert_equal((events.numbers.item(), events.valid.item()), (number, True))


@pytest.mark.parametrize("value", ["abc", "1,5", [1], {"a": 1}, 10**400])
def test_what_is_no_number_is_invalid(value):
    assert not AMOUNT.coerce({"x": [value]}).valid.item()
    assert AMOUNT.coerce([{"x": 1}, {"x": value}, {"x": 2}]).valid.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("01234", 2),
        (1234, UNSEEN),
        ("1234", UNSEEN),
        (np.float32(0.1), 3),
        (float(np.float32(0.1)), 3),
        ("0.10", 3),
        (" PT", 4),
        (2.001, 1),
        (2.5, UNSEEN),
        (3, UNSEEN),
        (2**60 + 1, 5),
        (2**60, UNSEEN),
    ],
)
def test_categories(value, code):
    assert read(CODE, value).codes.item() == code


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_duration_is_its_seconds(table):
    numbers = AMOUNT.coerce(table({"x": [timedelta(minutes=1.5), None]})).numbers
    np.testing.assert_equal(numbers, [[90, np.nan]])


def test_a_new_category_keeps_its_text():
    assert CODE.coerce({"x": ["PT", 7.0, "ES"]}).unseen.tolist() == [[None, "7", "ES"]]


def test_an_overlong_category_is_invalid():
    assert read(CODE, "a" * MAX_VALUE_LENGTH).valid.item()
    assert not read(CODE, "a" * (MAX_VALUE_LENGTH + 1)).valid.item()


def test_a_flood_of_new_values_is_not_remembered():
    schema = Schema(CODE.features)
    schema.coerce({"x": [f"new-{i}" for i in range(20_000)]})
    assert len(schema._codebooks[0]) < 5000
    assert schema.coerce_one({"x": "PT"}).codes.item() == 4


@pytest.mark.parametrize(
    "value", [[1, 2, 3], "[1.0, 2.0, 3.0]", "[1. 2. 3.]", np.arange(1, 4), ["1", "2", "3"]]
)
def test_an_embedding_however_written(value):
    assert read(VECTOR, value).vectors.ravel().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "value", [[1, 2], [1], [], [1, 2, 3, 4], [[1, 2, 3]], [1, None, 3], [1, 2, 1e60], 5, "a"]
)
def test_a_misshapen_embedding_is_invalid(value):
    assert not read(VECTOR, value).valid.item()


@pytest.mark.parametrize(
    "value",
    [
        1_735_689_600,
        "1735689600.0",
        1_735_689_600_000,
        1_735_689_600_000_000_000,
        "2025-01-01",
        "2025-01-01T01:00:00+01:00",
        "2025-01-01 00:00:00 UTC",
        date(2025, 1, 1),
        datetime(2025, 1, 1, tzinfo=UTC),
        pd.Timestamp("2025-01-01"),
        np.datetime64("2025-01-01T00:00:00.000000000"),
    ],
)
def test_times(value):
    assert MIXED.coerce_one({"at": value}).times.item() == 1_735_689_600


ROWS = [
    {
        "country": "DE",
        "order": {"unit_price": 1.5, "items": 2},
        "text": [1.0, 0.0],
        "at": datetime(2025, 1, 1),
    },
    {"country": None, "order": {"unit_price": None, "items": None}, "text": None, "at": None},
    {"country": "ES", "order": None, "text": [0.5, 2.0], "at": datetime(2025, 1, 2)},
]


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        pd.DataFrame(ROWS),
        pd.json_normalize(ROWS),
        pd.DataFrame(ROWS).convert_dtypes().astype({"country": "category"}),
        pl.DataFrame(ROWS),
        pl.DataFrame(ROWS).with_columns(
            pl.col("text").cast(pl.Array(pl.Float32, 2)),
            pl.col("at").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        ),
        pa.Table.from_pylist(ROWS),
        {name.upper(): [row[name] for row in ROWS] for name in reversed(ROWS[0])} | {"extra": [{}, [], 0]},
        [
            {" Country": row["country"], "ORDER": row["order"], "Text": row["text"], "at": row["at"]}
            for row in ROWS
        ],
    ],
)
def test_every_kind_of_table_gives_the_same_events(table):
    nan = np.nan
    expected = Events(
        np.array([[1.5, nan, nan], [2, nan, nan]]),
        np.array([[1, MISSING, UNSEEN]]),
        np.array([[1, nan, 0.5], [0, nan, 2]]),
        np.ones(3, bool),
        np.array([1_735_689_600, nan, 1_735_776_000]),
    )
    assert_same_events(MIXED.coerce(table), expected)
    assert MIXED.absent_from(table) == ()


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame,
        lambda table: pd.DataFrame(table).convert_dtypes(),
        lambda table: pd.DataFrame(table).rename(columns=int),
        pl.DataFrame,
        pa.table,
    ],
)
def test_floats_taken_out_together_keep_their_names_and_nulls(frame):
    table = {"9": ["a", "b"]} | {str(at): [at + 0.5, None] for at in reversed(range(7))}
    schema = Schema(tuple(Feature(str(at), Kind.NUMERIC) for at in range(6)))
    assert_same_events(schema.coerce(frame(table)), schema.coerce(table))


def test_a_path_is_found_under_whichever_parent_holds_it():
    schema = Schema((Feature("a.b.c", Kind.NUMERIC), Feature("a.b.d", Kind.NUMERIC)))
    assert schema.coerce_one({"a": {"b": {"c": 1}}, "a.b": {"d": 2}}).numbers.ravel().tolist() == [1, 2]


def test_names_that_differ_only_in_case_stay_apart():
    schema = Schema((Feature("t", Kind.NUMERIC), Feature("T", Kind.NUMERIC)))
    for table in ([{"T": 2}], {"T": [2]}):
        np.testing.assert_equal(schema.coerce(table).numbers.ravel(), [np.nan, 2])


@pytest.mark.parametrize("table", [[{"a": 1}, None, {"a": 2, "b": None}], {"a": [1], "b": [None]}])
def test_a_column_that_events_never_carry_is_named(table):
    features = [Feature(name, Kind.NUMERIC) for name in ("a", "b", "label")]
    schema = Schema((*features, Feature("coupon", Kind.NUMERIC, optional=True)))
    assert schema.absent_from(table) == ("label",)
    with pytest.raises(InputError, match="ignore='label'"):
        schema.require(table)


def test_an_event_with_none_of_the_features_is_invalid():
    assert MIXED.coerce([{"other": 1}, {}, 7, {"country": "PT"}]).valid.tolist() == [
        False,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [({"x": [1], "at": [1, 2]}, "same number of rows"), ({"x": 1.5}, "decide_one"), ("a.csv", "not str")],
)
def test_what_is_no_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        Schema(AMOUNT.features, "at").coerce(table)


def test_a_used_schema_can_go_to_another_process():
    AMOUNT.coerce_one({"x": 1})
    assert pickle.loads(pickle.dumps(AMOUNT)).coerce_one({"x": 2}).numbers.item() == 2
