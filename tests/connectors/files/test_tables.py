"""A file as people save it reads like a clean one, or is refused with the cause."""

import csv
import gzip
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from connectors.files import read_batches, read_table
from monitor.errors import InputError
from monitor.inference.inference import infer_schema
from monitor.limits import MAX_COLUMNS, MAX_MESSAGE_BYTES
from monitor.schema.schema import Feature, Kind, Schema
from tests.support.samples import as_csv, assert_same_events, payments, rows_of

TABLE = payments(200)
SCHEMA = infer_schema(TABLE)[0]
CLEAN = as_csv(TABLE)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
JSON_LINES = "".join(json.dumps(row) + "\n" for row in rows_of(TABLE))
COMMAS = as_csv(TABLE, delimiter=";").replace(".", ",")

SAVED = {
    "clean.csv": CLEAN,
    "semicolons.csv": as_csv(TABLE, delimiter=";"),
    "tabs.tsv": as_csv(TABLE, delimiter="\t"),
    "bars.txt": as_csv(TABLE, delimiter="|"),
    "quoted.csv": as_csv(TABLE, quoting=csv.QUOTE_ALL),
    "spaced.csv": CLEAN.replace(",", ", "),
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.rstrip(),
    "empty-rows.csv": "\n" + HEADER + ",,,\n" + "\n".join(LINES) + ",,,\n \n",
    "title.csv": 'Payments\n"Exported 1 March, 2025"\n\n' + CLEAN,
    "mixed-endings.csv": CLEAN.replace("\n", "\r\n", 50),
    "semicolon-title.csv": "Payments;;;\n" + as_csv(TABLE, delimiter=";"),
    "tab-title.tsv": "Report\n" + as_csv(TABLE, delimiter="\t"),
    "joined-boms.csv": "\ufeff" + HEADER + "".join(LINES[:100]) + "\ufeff" + HEADER + "".join(LINES[100:]),
    "padded-title.csv": "Payments,,,\n,,,\n" + CLEAN,
    "trailing-comma.csv": CLEAN.replace("\n", ",\n"),
    "joined.csv": HEADER + "".join(LINES[:100]) + HEADER + "".join(LINES[100:]),
    "pandas-index.csv": pd.DataFrame(TABLE).to_csv(),
    "r-row-names.txt": HEADER + "".join(f'"{row}",{line}' for row, line in enumerate(LINES)),
    "a[1]*.csv.gz": gzip.compress(CLEAN.encode()),
    "events.jsonl": JSON_LINES,
    "windows.JSONL": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "events.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "a[1]*.parquet": pd.DataFrame(TABLE).to_parquet(),
    "events.parquet.gz": gzip.compress(pd.DataFrame(TABLE).to_parquet()),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def streamed(path, **dialect):
    batches = list(read_batches(path, **dialect, schema=SCHEMA))
    events = [SCHEMA.coerce(batch.table, batch.valid) for batch in batches]
    return events[0].join(events), [why for batch in batches for why in batch.problems.values()]


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(saved, name):
    path = saved(SAVED[name], name)
    assert infer_schema(read_table([path]).readable())[0] == SCHEMA
    assert_same_events(streamed(path)[0], SCHEMA.coerce(TABLE))


def test_header_case_spaces_and_order(saved):
    renamed = {f" {name.title()} ": TABLE[name] for name in reversed(TABLE)}
    assert_same_events(streamed(saved(as_csv(renamed)))[0], SCHEMA.coerce(TABLE))


def test_decimal_commas_are_asked_about_and_then_read(saved):
    with pytest.raises(InputError, match="decimal=','"):
        infer_schema(read_table([saved(COMMAS)]).readable())
    assert_same_events(streamed(saved(COMMAS), decimal=",")[0], SCHEMA.coerce(TABLE))
    assert_same_events(streamed(saved("Payments\n" + COMMAS), decimal=",")[0], SCHEMA.coerce(TABLE))


@pytest.mark.parametrize(("decimal", "text"), [(",", "1.234,5;1.234\n0,5;7"), (".", "1,234.5;1,234\n0.5;7")])
def test_thousands_follow_the_decimal_mark(saved, decimal, text):
    columns = read_table([saved("a;b\n" + text)], decimal=decimal).columns
    assert (columns["a"].tolist(), columns["b"].tolist()) == ([1234.5, 0.5], [1234, 7])


@pytest.mark.parametrize("row", [0, 3, 150, 199])
@pytest.mark.parametrize(
    ("bad", "why"),
    [
        (b"1,2\n", "2 fields"),
        (b"1,2,PT,01234,9\n", "5 fields"),
        (b'1,2,"P"T,01234\n', "quotation mark"),
        (b'1,2,"PT,01234\n', "quotation mark"),
        (b"1,2,P\xe9,01234\n", "UTF-8"),
        (b"1" * (MAX_MESSAGE_BYTES + 9) + b"\n", "limit"),
    ],
    ids=["short", "long", "quote", "open quote", "bytes", "huge"],
)
def test_one_bad_row_is_one_invalid_event(saved, row, bad, why):
    lines = [line.encode() for line in LINES]
    lines[row] = bad
    events, problems = streamed(saved(HEADER.encode() + b"".join(lines)))
    assert_same_events(events, SCHEMA.coerce(TABLE, np.arange(200) != row))
    assert re.match(f"line {row + 2} .*{why}", problems[0])


@pytest.mark.parametrize(
    ("later", "invalid"),
    [(LINES[50], [5]), ('1",2,PT,01234\n', [5, 50]), ('1,2,PT",01234\n', [5]), ('1,2,"PT",01234\n', [5])],
)
def test_an_open_quote_never_swallows_the_rows_below_it(saved, later, invalid):
    lines = [*LINES]
    lines[5], lines[50] = '1,2,"PT,01234\n', later
    events, _ = streamed(saved(HEADER + "".join(lines)))
    assert (len(events), np.flatnonzero(~events.valid).tolist()) == (200, invalid)


def test_a_small_semicolon_file_is_not_split_on_its_decimal_commas(saved):
    columns = read_table([saved("a;b\n1,5;2,5\n3,5;4,5\n")], decimal=",").columns
    assert {name: column.tolist() for name, column in columns.items()} == {"a": [1.5, 3.5], "b": [2.5, 4.5]}


def test_a_decimal_comma_that_the_file_contradicts_is_refused(saved):
    with pytest.raises(InputError, match=r"1\.234 is a whole number, but its column also holds 0\.123"):
        read_table([saved("a;b\n1.234;x\n0.123;y\n")], decimal=",")


def test_whole_numbers_are_names_only_where_they_look_it(saved):
    with pytest.raises(InputError, match="holds numbers, not names"):
        read_table([saved("506,DE\n12,PT\n40,PT\n")])
    for header in ("0,1", "2019,2020", "count,2019"):
        assert list(read_table([saved(header + "\n5,6\n7,8\n")]).columns) == header.split(",")


def test_rows_of_nothing_are_counted(saved):
    table = read_table([saved(CLEAN + ",,,\n" * 5000)])
    assert len(table.valid) == 200
    assert table.notes[0].startswith("Passed over 5,000 rows")


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_durations_are_seconds_in_every_kind_of_file(saved, unit):
    seconds = [90061, -30, np.nan, 5]
    frame = pd.DataFrame({"wait": pd.to_timedelta(seconds, unit="s").as_unit(unit), "n": [1.5] * 4})
    lines = frame.to_json(orient="records", lines=True, date_format="iso")
    schema = Schema((Feature("wait", Kind.NUMERIC),))
    for name, content in {"a.parquet": frame.to_parquet(), "a.csv": frame.to_csv(), "a.jsonl": lines}.items():
        events = schema.coerce(read_table([saved(content, name)]).columns)
        np.testing.assert_array_equal(events.numbers[0], seconds, name)


@pytest.mark.parametrize(
    ("objects", "kept"), [(1, ["x", "meta"]), (100, ["x", "meta.a"]), (199, ["x", "meta.a"])]
)
def test_a_field_that_is_only_sometimes_an_object(saved, objects, kept):
    rows = [{"x": row / 7 % 1, "meta": {"a": 1} if row < objects else "none"} for row in range(200)]
    columns = read_table([saved("\n".join(map(json.dumps, rows)), "a.jsonl")]).columns
    schema = infer_schema(columns)[0]
    assert [feature.name for feature in schema.features] == kept
    assert np.count_nonzero(~schema.coerce(rows).valid) == (objects == 1)


def test_a_pipe_is_read_once():
    read, write = os.pipe()
    os.write(write, CLEAN.encode())
    os.close(write)
    assert_same_events(streamed(Path(f"/dev/fd/{read}"))[0], SCHEMA.coerce(TABLE))
    os.close(read)


def test_a_quoted_line_break_is_part_of_its_row(saved):
    table = TABLE | {"note": ["one,\ntwo"] * 200}
    assert_same_events(streamed(saved(as_csv(table)))[0], SCHEMA.coerce(TABLE))


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_an_embeddings_commas_are_not_delimiters(saved, delimiter):
    vectors = np.random.default_rng(0).normal(size=(40, 768)).astype(np.float32)
    columns = read_table([saved(as_csv({"n": vectors[:, 0], "e": vectors}, delimiter=delimiter))]).columns
    np.testing.assert_array_equal(infer_schema(columns)[0].coerce(columns).vectors, vectors.T)


def test_late_values_are_not_bent_to_the_early_ones(saved):
    table = read_table([saved("n,code,long\n" + "1,7,1\n" * 9000 + f"1.4,007,{2**60 + 1}\nNA,,1\n")])
    schema = infer_schema(table.columns, categorical=["code", "long"])[0]
    np.testing.assert_equal(schema.coerce(table.columns).numbers[0, -2:], [1.4, np.nan])
    assert [feature.categories for feature in schema.features[1:]] == [("7", "007"), ("1", str(2**60 + 1))]


@pytest.mark.parametrize(
    "odd", ["007", " -01", "+351", "12e3", "1_0", "true", str(2**53 + 1), "[1]", ".5", "NA"]
)
def test_a_table_held_in_memory_reads_as_its_text_does(saved, odd):
    text = {"n": ["1.5"] * 3, "code": ["7", odd, ""]}
    held = read_table([saved(as_csv(text, quoting=csv.QUOTE_ALL))]).columns
    assert held["n"].dtype == float
    assert infer_schema(held, categorical=["code"])[0] == infer_schema(text, categorical=["code"])[0]


def test_parquet_with_nesting_embeddings_and_zoned_times(saved):
    frame = pd.DataFrame(
        {
            "user": [{"age": 30.5}, None],
            "e": [[1.0, 2.0], [3.0, 4.0]],
            "at": pd.to_datetime(["1970-01-01T02:00+01:00", None]),
        }
    )
    columns = read_table([saved(frame.to_parquet(), "t.parquet")]).columns
    events = infer_schema(columns, time="at")[0].coerce(columns)
    np.testing.assert_equal([events.numbers[0], events.times], [[30.5, np.nan], [3600, np.nan]])
    assert events.vectors.tolist() == [[1, 3], [2, 4]]


def test_several_tables_are_one(saved):
    first = saved(HEADER.upper() + "".join(LINES[:80]))
    second = saved("".join(JSON_LINES.splitlines(keepends=True)[80:]), "more.jsonl")
    assert_same_events(SCHEMA.coerce(read_table([first, second]).columns), SCHEMA.coerce(TABLE))
    with pytest.raises(InputError, match=r"'SCORE' that .*other\.csv lacks"):
        read_table([first, saved("amount,country,zip\n1,PT,1\n", "other.csv")])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", "", "no rows"),
        ("header.csv", HEADER, "no rows"),
        ("headless.csv", "".join(LINES), "Add a header"),
        ("twice.csv", "a,a\n1,2\n", "two columns are named 'a'"),
        ("utf16.csv", CLEAN.encode("utf-16"), "UTF-8"),
        ("latin.csv", CLEAN.encode("latin-1"), "UTF-8"),
        ("ragged.csv", "a;b\n" + "1;2\n1\n1;2;3;4\n1;2\n" * 2, "line 3 has 1 fields"),
        ("long-title.csv", "Payments, March, final\n" + CLEAN, "line 1 has 3 names.*title"),
        ("units.csv", "price, EUR;n\n1;2\n3;4\n", "--delimiter ';'"),
        ("wide.csv", ",".join(f"c{i}" for i in range(MAX_COLUMNS + 1)), "limit"),
        ("cut.csv.gz", gzip.compress(CLEAN.encode())[:-20], "gzip"),
        ("cut.parquet", SAVED["a[1]*.parquet"][:-20], "Parquet"),
        ("array.json", json.dumps(rows_of(TABLE)), "one JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_refusals_name_the_file_and_the_cause(saved, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_table([saved(content, name)])
    assert name in str(refusal.value)
