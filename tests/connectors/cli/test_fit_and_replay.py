"""The two commands, as a user runs them."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from connectors import reference_file
from connectors.cli import main
from monitor import Monitor
from tests.support.samples import as_csv, payments, rows_of

NORMAL = payments(3000) | {"request": [f"r{i}" for i in range(3000)], "label": np.arange(3000) * 7 % 5 // 4}
LIVE = payments(2500, seed=1) | {"request": [f"s{i}" for i in range(2500)]}
LIVE["score"][1500:] += 2


@pytest.fixture
def demur(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("normal.csv").write_text(as_csv(NORMAL))
    Path("live.csv").write_text(as_csv(LIVE))

    def run(line, status=0):
        actual, (out, err) = main(line.split()), capfd.readouterr()
        assert actual == status, err
        return err if status == 2 else out

    run.fitted = run("fit normal.csv -o model.demur --ignore label")
    return run


def records(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_fit_prints_each_column_with_its_type_and_why(demur):
    for row in (
        "amount +numeric +numbers",
        "zip +categorical +codes",
        "request +left out +an id",
        "label +left",
    ):
        assert re.search(row, demur.fitted)
    assert reference_file.load("model.demur").id in demur.fitted


def test_fit_takes_several_tables(demur):
    header, *lines = as_csv(NORMAL).splitlines(keepends=True)
    Path("a.csv").write_text(header + "".join(lines[:1000]))
    Path("b.jsonl").write_text("\n".join(map(json.dumps, rows_of(NORMAL)[1000:])))
    demur("fit a.csv b.jsonl -o two.demur --ignore label")
    assert Path("two.demur").read_bytes() == Path("model.demur").read_bytes()


def test_replay_agrees_with_the_library(demur):
    summary = demur("replay model.demur live.csv -o out --alerts alerts --report page --fail-on-drift", 3)
    expected = Monitor(reference_file.load("model.demur")).decide(LIVE)
    decisions, [alert, *_] = records("out"), records("alerts")
    assert [record["index"] for record in decisions] == list(range(2500))
    assert [record["decision"] == "accept" for record in decisions] == expected.accepted.tolist()
    assert [record["accept_probability"] for record in decisions] == expected.accept_probability.tolist()
    assert (alert["state"], alert["features"][0]) == ("firing", "score")
    assert 1500 < alert["index"] == expected.alerts[0].index < 1700
    assert re.match("Drifting.* in score", summary)
    assert re.search(f"Abstained +{np.count_nonzero(~expected.accepted):,}", summary)
    assert summary.splitlines()[0] in Path("page").read_text()


def test_every_format_and_a_table_as_reference_decide_alike(demur):
    pd.DataFrame(LIVE).to_parquet("live.parquet")
    Path("live.jsonl").write_text("\n".join(map(json.dumps, rows_of(LIVE))))
    expected = demur("replay model.demur live.csv -o -")
    assert len(expected.splitlines()) == 2500
    assert demur("replay model.demur live.parquet -o -") == expected
    assert demur("replay normal.csv live.jsonl --ignore label -o -") == expected


def test_eight_events_raise_no_alert(demur):
    Path("few.csv").write_text(as_csv(payments(8, seed=5)))
    assert demur("replay model.demur few.csv --fail-on-drift").startswith("No drift found in 8 events")


def test_bad_rows_are_invalid_events_and_the_rest_stay_aligned(demur):
    lines = as_csv(LIVE).splitlines(keepends=True)
    lines[11], lines[21] = "1,2\n", "oops,0.5,PT,01234,s20\n"
    Path("bad.csv").write_text("".join(lines))
    summary = demur("replay model.demur bad.csv -o out --id-field request")
    assert [r["index"] for r in records("out") if r["reason"] == "invalid_event"] == [10, 20]
    assert [r["id"] for r in records("out")] == [None if i == 10 else f"s{i}" for i in range(2500)]
    assert "line 12 has 2 fields" in summary


def test_a_first_event_without_its_id_is_no_reason_to_refuse(demur):
    pd.DataFrame(payments(3) | {"request": [None, "b", "c"]}).to_parquet("few.parquet")
    demur("replay model.demur few.parquet -o out --id-field request")
    assert [record["id"] for record in records("out")] == [None, "b", "c"]


def test_a_retried_id_gets_no_second_chance(demur):
    Path("retry.csv").write_text(as_csv(LIVE | {"request": [f"s{i % 3}" for i in range(2500)]}))
    demur("replay model.demur retry.csv -o out --id-field request")
    for own in ("s0", "s1", "s2"):
        tries = [
            (r["accept_probability"], r["decision"] == "accept") for r in records("out") if r["id"] == own
        ]
        outcomes = [accepted for _, accepted in sorted(tries)]
        assert outcomes == sorted(outcomes)
        assert not all(outcomes)


@pytest.mark.parametrize("at", ["0.5", "50%", "2025-01-03T02:00:00"])
def test_split_orders_by_time_fits_on_the_first_part_and_counts_pages(demur, at):
    frame = pd.DataFrame(payments(6000)).assign(at=pd.date_range("2025-01-01", periods=6000, freq="min"))
    frame.loc[4500:, "score"] += 2
    frame[::-1].to_csv("export.csv", index=False)
    summary = demur(f"replay export.csv --split {at} --time at -o out --alerts alerts")
    assert [record["row"] for record in records("out")] == list(range(2999, -1, -1))
    assert records("alerts")[0]["time"].startswith("2025-01-04T0")
    # A warning, and its escalation once the refusals add up.
    assert re.search(r"sent 2 pages \(1 critical\) in 2\.1 days, or 6\.\d+ a week.*an hour", summary)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("replay normal.csv live.csv", "--ignore label"),
        ("replay model.demur commas.csv", "--decimal"),
        ("replay model.demur cut.csv.gz", "gzip"),
        ("replay model.demur array.json", "one JSON object"),
        ("replay model.demur nowhere.csv", "nowhere.csv"),
        ("replay model.demur live.csv --id-field nothing", "'nothing'"),
        ("replay model.demur live.csv --ignore score", "not fitted with --ignore score"),
        ("replay model.demur live.csv --alerts live.csv", "already an input"),
        ("replay model.demur live.csv --report no/folder", "Cannot write no/folder"),
        ("replay model.demur", "--split"),
        ("replay normal.csv --split 2025-01-01", "with --time"),
        ("fit commas.csv", "--decimal"),
        ("fit normal.csv --ignore lable", "Did you mean 'label'"),
    ],
)
def test_a_refusal_names_its_cause_and_damages_nothing(demur, line, message):
    Path("commas.csv").write_text(as_csv(LIVE, delimiter=";").replace(".", ","))
    Path("cut.csv.gz").write_bytes(gzip.compress(as_csv(payments(6000)).encode())[:-50])
    Path("array.json").write_text(json.dumps(rows_of(LIVE)))
    Path("out").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in demur(f"{line} -o out", 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_names_are_printed_as_text(demur):
    name = "[red]x[/blue]\x1b[2J"
    Path("odd.csv").write_text(as_csv({name: NORMAL["score"]}))
    assert "[red]x[/blue]\\x1b[2J" in demur("fit odd.csv -o odd.demur")
