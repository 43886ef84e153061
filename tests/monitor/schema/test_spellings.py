"""Times, truth values and lists, as each warehouse writes them."""

from dataclasses import replace

import numpy as np
import pytest

from monitor import InputError
from monitor.inference.inference import infer_schema, read_times
from monitor.schema.columns import objects
from monitor.schema.events import UNSEEN
from monitor.schema.schema import Feature, Kind, Schema

MOMENT = 1_738_332_300
"""2025-01-31 14:05:00 UTC."""


@pytest.mark.parametrize(
    "text",
    [
        "2025-01-31 07:05:00.000 -0700",
        "2025-01-31 14:05:00.000 Z",
        "2025-01-31 14:05:00+00",
        "2025-01-31 15:05:00.0000000 +01:00",
        "2025-01-31 14:05:00.000000000 +0000 UTC",
        "2025-01-31 09:05:00.000 America/New_York",
        "2025-01-31T15:05+01:00[Europe/Paris]",
        "2025-01-31 06:05:00 PST",
        "2025-01-31 15:05:00 GMT+1",
        "2025-01-31-14.05.00.000000",
        "2025/01/31 14:05:00",
        "2025/1/31 2:05 PM",
        "2025.01.31 14:05:00",
        "31-JAN-25 02.05.00.000000 PM",
        "31-JAN-25 03.05.00.000000 PM +01:00",
        "31-JAN-25 09.05.00.000000 AM AMERICA/NEW_YORK",
        "2025-01-31T14:05:00Z[UTC]",
        "2025-Jan-31 14:05:00",
        "2025年1月31日 14:05",
        "1/31/25 14:05",
        "202501311405",
        "31JAN25:14:05:00",
        "31JAN2025:14:05:00",
        "31/Jan/2025:15:05:00 +0100",
        "Jan 31 2025  2:05:00:000PM",
        "January 31, 2025 2:05 PM",
        "Fri, 31 Jan 2025 14:05:00 GMT",
        "Fri Jan 31 14:05:00 UTC 2025",
        "Fri Jan 31 2025 15:05:00 GMT+0100 (Central European Standard Time)",
        "31/01/2025 14:05",
        "1/31/2025 2:05:00 PM",
        "31.01.2025 14:05:00",
        "20250131140500",
        "1.7383323E9",
    ],
)
def test_every_unambiguous_time(text):
    table = {"x": [0.5, 1.5], "t": [text, text]}
    assert infer_schema(table, time="t")[0].coerce_one({"x": 1, "t": text}).times.item() == MOMENT


@pytest.mark.parametrize(
    "value",
    [
        *(
            "01/02/2025",
            "01/02/25",
            "31/01/25",
            "2025-31-01",
            "14:05",
            "Jan 31",
            "May",
            "2025-01-31 14:05 CST",
        ),
        *("2025-01-31 14:05 Mars/Olympus", 45688.5, 20119, 2025, 17, -1, 3e10),
    ],
)
def test_what_is_ambiguous_or_implausible_is_no_time(value):
    with pytest.raises(InputError, match="time column"):
        read_times({"t": objects([value] * 5)}, "t")


def test_hours_as_digits_do_not_pass_for_seconds_since_1970():
    with pytest.raises(InputError, match="hours"):
        read_times({"t": 2025013100 + np.arange(24)}, "t")
    assert read_times({"t": 2025013100 + np.arange(30)}, "t")[0] == 2025013100


def test_probabilities_are_their_likeliest_class_only_in_a_models_answer():
    answer = Feature("y", Kind.CATEGORICAL, categories=("0", "1", "2"), output=True)
    lists = [[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]]
    for column in lists, np.array(lists):
        assert Schema((answer,)).coerce({"y": column}).codes.tolist() == [[2, 0]]
        assert not Schema((replace(answer, output=False),)).coerce({"y": column}).valid.any()


def test_the_reference_settles_whether_the_day_comes_first():
    schema = infer_schema({"x": [0.5, 1.5], "t": ["01/01/2025", "31/01/2025"]}, time="t")[0]
    assert schema.coerce_one({"x": 1, "t": "01/02/2025"}).times.item() == MOMENT // 86400 * 86400 + 86400


def test_a_live_number_must_be_plausible_unless_the_reference_counts_from_zero():
    live = {"x": [1] * 3, "t": [5, 20250131, "1960-01-01"]}
    dated, elapsed = (infer_schema({"x": [0.5, 1.5], "t": [t, t + 9]}, time="t")[0] for t in (MOMENT, 0))
    np.testing.assert_equal(dated.coerce(live).times, [np.nan, MOMENT // 86400 * 86400, -315_619_200])
    assert elapsed.coerce(live).times[0] == 5


@pytest.mark.parametrize("fitted", [["t", "f"], ["T", "F"], [True, False], [1, 0], ["t", False, True, "f"]])
def test_t_and_f_are_true_and_false(fitted):
    schema = infer_schema({"x": fitted * 5})[0]
    true, false = schema.coerce({"x": fitted[:2]}).codes[0]
    codes = schema.coerce({"x": ["t", True, "true", 1, "f", False, "F", 0, "x"]}).codes[0]
    assert (codes.tolist(), len(schema.features[0].categories)) == ([true] * 4 + [false] * 4 + [UNSEEN], 2)


def test_among_other_letters_they_are_letters():
    schema = infer_schema({"x": ["F", "M"] * 5})[0]
    assert schema.coerce({"x": [False, "f"]}).codes.tolist() == [[UNSEEN, UNSEEN]]


ENTRIES = Schema(
    (
        Feature("x[0]", Kind.CATEGORICAL, categories=("DE", "PT"), entry=(0, 3)),
        Feature("x[2]", Kind.NUMERIC, entry=(2, 3)),
    )
)


@pytest.mark.parametrize("value", [["PT", 0, 2.5], '["PT", 0, 2.5]', "['PT', 0, 2.5]", "{PT,0,2.5}"])
def test_a_lists_entries_however_written(value):
    for events in (ENTRIES.coerce({"x": [value]}), ENTRIES.coerce_one({"x": value})):
        assert (events.codes.item(), events.numbers.item(), events.valid.item()) == (1, 2.5, True)


def test_a_list_of_another_length_is_invalid_and_a_gap_is_missing():
    events = ENTRIES.coerce([{"x": x} for x in (["PT", 0, None], None, ["PT", 0], [], 7, ["PT", 0, "a"])])
    assert events.valid.tolist() == [True, True, False, False, False, False]
    assert np.isnan(events.numbers[0, :2]).all()


def test_sparks_sparse_and_dense_vectors_are_lists():
    sparse = {"type": 0, "size": 3, "indices": [2], "values": [4.5]}
    rows = [{"x": sparse}, {"x": {"type": 1, "values": [900.5, 0.5, 1.5]}}] * 5
    schema = infer_schema(rows)[0]
    assert schema.coerce(rows).numbers[:, :2].T.tolist() == [[0, 0, 4.5], [900.5, 0.5, 1.5]]


def test_a_column_that_is_only_named_like_an_entry_is_a_column():
    schema = Schema((replace(ENTRIES.features[1], entry=None),))
    assert schema.coerce_one({"x[2]": 4, "x": [0, 0, 1]}).numbers.item() == 4
