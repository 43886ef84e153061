"""Folders of parts, files under any name, and the rows that reports add."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from connectors.files import parquet, read_batches, read_table
from connectors.files.summaries import summary_rows
from monitor import InputError
from monitor.inference.inference import infer_schema
from tests.support import logs
from tests.support.samples import as_csv, assert_same_events, payments

TABLE = payments(240)
FRAME = pd.DataFrame(TABLE)
SCHEMA = infer_schema(TABLE)[0]
WRITERS = {
    "parquet": lambda frame: frame.to_parquet(),
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "json": lambda frame: frame.to_json(orient="records", lines=True).encode(),
}
CSV = WRITERS["csv"](FRAME)
HEADER, *LINES = as_csv(TABLE).splitlines(keepends=True)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_is_the_table(*paths):
    table = read_table(paths).readable()
    assert infer_schema(table)[0] == SCHEMA
    assert_same_events(SCHEMA.coerce(table), SCHEMA.coerce(TABLE))


@pytest.mark.parametrize("kind", WRITERS)
def test_parts_are_one_table_in_their_numbers_order(tmp_path, kind):
    for part in range(13):
        write(tmp_path / f"part-{part}", WRITERS[kind](FRAME[part * 20 : part * 20 + 20]))
    for marker in ("_SUCCESS", ".part-0.crc", "_temporary/0/part-1", "manifest", "a_$folder$"):
        write(tmp_path / marker, "junk")
    write(tmp_path / "part-99", "")
    assert_is_the_table(tmp_path)
    assert_is_the_table(tmp_path / "part-*")
    assert_is_the_table(tmp_path / "_SUCCESS", *(tmp_path / f"part-{part}" for part in range(13)))
    progress = [batch.progress for batch in read_batches(tmp_path, schema=SCHEMA)]
    assert (len(progress), progress) == (12, sorted(progress))


@pytest.mark.parametrize("kind", WRITERS)
def test_hive_partitions_are_columns(tmp_path, kind):
    for folder in ("shop=a%2Fb", "shop=__HIVE_DEFAULT_PARTITION__"):
        write(tmp_path / "year=2025" / folder / "000000_0", WRITERS[kind](FRAME[:2]))
    schema = infer_schema(columns := read_table([tmp_path]).columns)[0]
    shop = next(feature for feature in schema.features if feature.name == "shop")
    assert (shop.categories, shop.optional, columns["year"].tolist()) == (("a/b",), True, [2025] * 4)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"_SUCCESS": ""}, "no data files"),
        ({"a.csv": HEADER, "b.csv": ""}, "no rows"),
        ({"a.csv": CSV, "b.csv": "amount\n1\n"}, r"'score' that .*b\.csv lacks"),
        ({"a.csv": CSV, "_delta_log/0.json": "{}"}, "Delta Lake"),
    ],
)
def test_a_folder_that_is_no_table_is_refused(tmp_path, files, message):
    for name, content in files.items():
        write(tmp_path / name, content)
    with pytest.raises(InputError, match=message):
        read_table([tmp_path])


def two_frames(data):
    return zstandard.compress(data[:999]) + zstandard.compress(data[999:])


PACKERS = [gzip.compress, bz2.compress, lzma.compress, two_frames, lambda data: zipped(a=data)]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_the_content_decides_the_format(tmp_path, kind, pack):
    misnamed = "table.parquet" if kind != "parquet" else "table.json.gz"
    assert_is_the_table(write(tmp_path / misnamed, pack(WRITERS[kind](FRAME))))


@pytest.mark.parametrize("pack", PACKERS)
def test_a_truncated_archive_is_never_taken_for_whole(tmp_path, pack):
    with pytest.raises(InputError, match="not a whole"):
        read_table([write(tmp_path / "a", pack(CSV)[:-30])])


def made_by(save):
    save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (made_by(FRAME.to_feather), "Feather"),
        (made_by(lambda file: np.save(file, np.ones(3))), "NumPy"),
        (pickle.dumps(TABLE), "pickle"),
        (zipped(**{"[Content_Types].xml": "", "xl/workbook.xml": ""}), "Excel"),
        (zipped(a=CSV, b=CSV), "zip archive of 2"),
        ("<!DOCTYPE html><p>Sign in", "HTML"),
        (FRAME.to_json(orient="records"), "JSON array"),
        *((FRAME.to_json(orient=o), "whole table") for o in ("columns", "split", "index", "table")),
        (json.dumps({"a": 1}, indent=2), "indented"),
        (made_by(lambda file: pq.write_table(pa.table({"t": [1], "T": [2]}), file)), "'t' and 'T'"),
        (made_by(lambda file: pq.write_table(pa.table({"s": [{"a": 1, "A": 2}]}), file)), "'a' and 'A'"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_what_is_not_read_is_named(tmp_path, content, what):
    with pytest.raises(InputError, match=what):
        read_table([write(tmp_path / "file", content)])


def test_a_file_of_one_nested_event_is_read(tmp_path):
    event = {"user": {"age": 3, "plan": "a"}, "items": [{"n": 1}, {"n": 2}]}
    assert next(read_batches(write(tmp_path / "a", json.dumps(event)))).table == [event]


def test_parquet_types_keep_their_values_across_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "WINDOW_CELLS", 1)
    kinds = {
        "long": pa.array([2**60 + 1, None, 3]),
        "code": pa.array([Decimal(10**20 + 1), None, Decimal(1)], pa.decimal128(38, 0)),
        "price": pa.array([Decimal("4.99"), None, Decimal("1.00")]),
        "flag": pa.array([True, None, False]),
        "day": pa.array([date(2025, 1, 1), None, date(2025, 1, 2)]),
    }
    table = pa.concat_tables([pa.table(kinds)] * 3000).append_column("it's", pa.array(range(9000)))
    pq.write_table(table, path := tmp_path / "it's.parquet", row_group_size=2500)
    columns = read_table([path]).columns
    assert columns["it's"].tolist() == list(range(9000))
    schema = infer_schema(columns, categorical=["long", "code", "day"])[0]
    assert [set(feature.categories) for feature in schema.features] == [
        {str(2**60 + 1), "3"},
        {str(10**20 + 1), "1"},
        set(),
        {"true", "false"},
        {"2025-01-01", "2025-01-02"},
    ]
    np.testing.assert_equal(columns["price"][-3:], [4.99, np.nan, 1])


@pytest.mark.parametrize("odd", [[5.5, 0.5], None, [None, 0.5], [5.5]])
def test_parquet_lists_read_as_the_same_lists_in_memory(tmp_path, odd):
    lists = {"features": [[at * 100.5, at % 7 / 2] for at in range(5000)] + [odd]}
    pq.write_table(pa.table(lists), tmp_path / "a")
    schema = infer_schema(lists, numeric=["features"])[0]
    assert_same_events(schema.coerce(read_table([tmp_path / "a"]).columns), schema.coerce(lists))


def test_deletes_are_passed_over_by_a_fit_and_keep_their_place_in_a_replay(tmp_path):
    changes = [logs.change_event(*(({"amount": at}, "c") if at % 2 else (None, "d"))) for at in range(10)]
    path = write(tmp_path / "a", "\n".join(map(json.dumps, changes)))
    table = read_table([path])
    assert (table.columns["amount"].tolist(), "5 messages" in table.notes[0]) == (
        [0.01, 0.03, 0.05, 0.07, 0.09],
        True,
    )
    [batch] = read_batches(path, schema=infer_schema(table.columns)[0])
    assert batch.rowless_rows == np.flatnonzero(~batch.valid).tolist() == [0, 2, 4, 6, 8]


def test_a_log_reads_the_same_from_parquet(tmp_path):
    messages = logs.messages(logs.UNNAMED["v2 flat"], rows := logs.applicants(60, 0))
    pq.write_table(pa.Table.from_pylist(messages), tmp_path / "a")
    assert read_table([tmp_path / "a"]).columns["input"].tolist() == rows


@pytest.mark.parametrize(
    "top",
    [
        "Order,,Place,\n" + HEADER,
        "Order,Order,Place,Place\n" + HEADER,
        "amount,Risk,Place,\n,score,country,zip\n",
    ],
)
def test_under_group_names_the_second_row_names_the_columns(tmp_path, top):
    assert_is_the_table(write(tmp_path / "a.csv", top + "".join(LINES)))


@pytest.mark.parametrize("at", range(4))
def test_data_under_no_name_is_watched(tmp_path, at):
    names = ["" if place == at else name for place, name in enumerate(TABLE)]
    table = read_table([write(tmp_path / "a.csv", ",".join(names) + "\n" + "".join(LINES))]).columns
    schema = infer_schema(table)[0]
    assert schema.features[at].name == f"Unnamed: {at}"
    assert_same_events(schema.coerce(table), SCHEMA.coerce(TABLE))


def total(rows, label="Total"):
    return f"{TABLE['amount'][rows].sum():.2f},,{label},\n"


ALL = "".join(LINES)
REPORTS = {
    "total": ALL + total(slice(None)),
    "bare sum": ALL + total(slice(None), ""),
    "label among numbers": ALL + "Grand Total,1.5,,\n",
    "average and note": ALL + "33.1,0.01,Average,\n,,Source: the ledger,\n",
    "subtotals": "".join(
        "".join(LINES[at : at + 60]) + total(slice(at, at + 60), "PT Total") for at in range(0, 240, 60)
    ),
    "sum, then a bare average": ALL + total(slice(None), "") + "33.1,0.01,,\n",
    "total on top": total(slice(None)) + ALL,
    "rollup": "".join(
        "".join(LINES[at : at + 80]) + total(slice(at, at + 80), "PT") for at in range(0, 240, 80)
    ),
    "dashes": "".join(LINES[:100]) + "-,-,-,-\n" + "".join(LINES[100:]),
    "padding": ALL + "0,0,#N/A,\n" * 30,
    "units": "EUR,points,name,code\n" + ALL,
    "rule": "------,-----,-------,---\n" + ALL + "...,...,...,...\n",
    "heading": "".join(LINES[:100]) + "February,,,\n" + "".join(LINES[100:]),
}


@pytest.mark.parametrize("name", REPORTS)
def test_filler_and_summary_rows_are_left_out_with_a_note(tmp_path, name):
    assert_is_the_table(path := write(tmp_path / "a.csv", HEADER + REPORTS[name]))
    assert read_table([path]).notes


def test_events_that_only_resemble_summaries_are_kept(tmp_path):
    random = np.random.default_rng(0)
    table = TABLE | {
        "rating": random.choice(["good", "average", "total loss"], 240),
        "n": random.integers(0, 4, 240),
    }
    table["score"] = np.where(random.random(240) < 0.2, np.nan, TABLE["score"])
    assert read_table([write(tmp_path / "a.csv", as_csv(table))]).valid.all()


@pytest.mark.parametrize("row", [0, 100, -3, -1])
@pytest.mark.parametrize(
    "cells",
    [
        {"shop": "Total Wine & More"},
        {"shop": "Max"},
        {"shop": "TOTAL"},
        {"amount": "unknown", "score": "unknown"},
        {"id": "", "amount": "", "score": ""},
    ],
    ids=str,
)
def test_an_event_is_kept_wherever_it_stands(tmp_path, row, cells):
    rows = [
        {"id": f"e{at}", "shop": f"s{at % 9}", "amount": amount, "score": score}
        for at, (amount, score) in enumerate(zip(TABLE["amount"], TABLE["score"], strict=True))
    ]
    rows[row] |= cells
    assert read_table([write(tmp_path / "a", WRITERS["csv"](pd.DataFrame(rows)))]).valid.all()


def test_chance_makes_no_summaries():
    random = np.random.default_rng(0)
    for size in random.integers(25, 300, 200):
        columns = {
            "halves": random.integers(-4, 5, size) / 2,
            "count": random.integers(0, 3, size).astype(float),
            "plan": random.choice(["basic", "all", "max"], size, p=[0.98, 0.01, 0.01]).astype(object),
        }
        columns["count"][random.random(size) < 0.01] = np.nan
        assert not len(summary_rows(columns, np.ones(size, bool), np.array([0, size])))


def test_a_full_row_of_averages_is_left_out(tmp_path):
    frame = FRAME[["country", "amount"]]
    text = frame.to_csv(index=False) + f"Average amount,{frame['amount'].mean():.1f}\n"
    assert np.flatnonzero(~read_table([write(tmp_path / "a", text)]).valid).tolist() == [240]


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ([("Order", "amount"), ("Order", "score")], ["amount", "score"]),
        ([("price", "mean"), ("risk", "mean")], ["price.mean", "risk.mean"]),
        ([("Sales", "2023"), ("Sales", "2024")], ["2023", "2024"]),
    ],
)
def test_two_levels_of_names_as_pandas_writes_them(tmp_path, columns, names):
    frame = FRAME[["amount", "score", "amount"]].set_axis(
        pd.MultiIndex.from_tuples([*columns, (columns[1][0], "other")]), axis=1
    )
    table = read_table([write(tmp_path / "a", frame.to_csv())])
    assert (list(table.columns), len(table.valid)) == (["Unnamed: 0", *names, "other"], 240)


def test_partitions_are_columns_however_the_parts_are_named(tmp_path):
    parts = [write(tmp_path / f"shop={shop}" / "part-0", CSV) for shop in "ab"]
    for paths in parts, [part.parent for part in parts]:
        columns = read_table(paths).columns
        assert columns["shop"].tolist() == ["a"] * 240 + ["b"] * 240
    [batch] = read_batches(parts[1], schema=infer_schema(columns)[0])
    assert set(batch.table["shop"]) == {"b"}
    assert "shop" not in read_table(parts[:1]).columns


def test_a_part_that_is_named_like_a_marker_is_read(tmp_path):
    write(tmp_path / "shipping_manifest.csv", CSV)
    for marker in ("README.md", "schema.json", "5c1e8f0a-7b1d-4e0c-9a57-0c2f4d6e8a1b-manifest.csv"):
        write(tmp_path / marker, "junk")
    assert_is_the_table(tmp_path)


def test_printed_tombstones_are_no_bad_rows(tmp_path):
    change = json.dumps(logs.change_event({"amount": 1}))
    table = read_table([write(tmp_path / "a", f'{change}\nnull\n{{"schema":null,"payload":null}}\n' * 10)])
    assert (table.valid.tolist(), "20 messages" in table.notes[0]) == ([True] * 10, True)


def test_the_decimal_option_is_advised_only_where_it_would_help(tmp_path):
    rows = [{"x": f"{value:.2f}".replace(".", ",")} for value in TABLE["amount"]]
    as_text = write(tmp_path / "a", "x;y\n" + "".join(f"{row['x']};1\n" for row in rows))
    as_json = write(tmp_path / "b", "\n".join(map(json.dumps, rows)))
    for path, decimal, advised in (as_text, None, True), (as_text, ".", False), (as_json, None, False):
        with pytest.raises(InputError, match="comma") as refusal:
            infer_schema(read_table([path], decimal=decimal).columns)
        assert ("decimal=" in str(refusal.value)) == advised
