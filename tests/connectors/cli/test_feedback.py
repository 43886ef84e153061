"""Segments, costs and review through `fit` and `replay`, as a user runs them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from connectors.cli import main
from tests.support.sales import sales


def write(name, *tables):
    pd.concat(map(pd.DataFrame, tables)).to_csv(name, index=False)


def records(name):
    return pd.DataFrame(map(json.loads, Path(name).read_text().splitlines()))


@pytest.fixture
def demur(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write("normal.csv", sales(6000, 0))

    def run(line, status=0):
        actual, (out, err) = main(line.split()), capfd.readouterr()
        assert actual == status, err
        return " ".join((err if status == 2 else out).split())

    return run


def test_a_new_mix_is_quiet_and_a_drift_names_its_segment(demur):
    write("normal.csv", sales(6000, 0), sales(20, 1) | {"region": ["moon"] * 20})
    write("live.csv", sales(4000, 1, mix=(0.05, 0.05, 0.9)), sales(2000, 2, shift=2))
    fitted = demur("fit normal.csv -o m.demur --segment region --ignore loss")
    assert "among: eu, us, apac." in fitted
    assert "will be refused: moon." in fitted
    demur("replay m.demur live.csv -o d.jsonl --alerts a.jsonl --report r.html")
    first = records("a.jsonl").iloc[0]
    assert (first["index"] > 4000, first["features"], first["segments"]) == (True, ["score"], ["us"])
    assert (records("d.jsonl")["decision"][:4000] == "abstain").mean() <= 0.005
    assert re.search(r'us\s+<small class="tag critical">', Path("r.html").read_text())


def test_the_hour_survives_the_reference_file(demur):
    random = np.random.default_rng(0)

    def by_hour(times):
        return {"at": times, "load": random.normal(size=len(times)) + times // 3600 % 24}

    write("normal.csv", by_hour(np.arange(0, 5 * 86400, 60) + 1_700_006_400))
    write("live.csv", by_hour(np.arange(4000) + 1_701_006_400))
    demur("fit normal.csv -o m.demur --time at --segment hour")
    assert "No drift found" in demur("replay m.demur live.csv --fail-on-drift")


def test_new_right_answers_raise_the_cost_alert_alone(demur):
    write("live.csv", sales(2000, 1), sales(3000, 2, error_rate=0.4))
    said = demur("replay normal.csv live.csv --cost loss --fail-on-drift", status=3)
    assert "The model costs more than it did" in said
    assert "Drift alerts 0" in said
    assert "1 page (1 critical)" in said
    assert "Cost alerts: 1." in said
    assert float(re.search(r"With abstentions that is ([\d.]+)", said)[1]) == pytest.approx(4, rel=0.15)


def test_the_summary_and_report_give_the_cost_of_the_decisions(demur):
    live = pd.DataFrame(sales(3000, 1, shift=2)).astype({"loss": object})
    live.loc[::3, "loss"], live.loc[1, "loss"] = None, "lost"
    write("live.csv", live)
    said = demur("replay normal.csv live.csv --cost loss --mean-cost 4 -o d.jsonl --report r.html")
    accepted = records("d.jsonl")["decision"] == "accept"
    spent = pd.to_numeric(live["loss"], errors="coerce")[accepted].mean() / 4
    cost = f"{accepted.mean() * spent + 10 * (1 - accepted.mean()):.2f}"
    assert f"the realised cost was {cost}" in said
    assert "unreadable or negative: 1." in said
    plots = Path("r.html").read_text().partition('id="tradeoff"')[2].partition("</section>")[0]
    assert f"<b>{cost}" in plots
    assert plots.count('<i class="reference" style') == 5
    assert plots.count("cheapest") == 1


def test_reviewed_rows_join_the_reference_and_lower_abstention(demur):
    write("live.csv", sales(4000, 1, shift=6))
    assert "Picked 600" in demur(
        "replay normal.csv live.csv --ignore loss -o before.jsonl --review r.csv --review-rows 600"
    )
    picked = pd.read_csv("r.csv")
    assert len(picked.merge(pd.read_csv("live.csv"))) == len(picked) == 600
    write("live.csv", sales(4000, 2, shift=6))
    demur("fit normal.csv --reviewed r.csv --ignore loss -o m.demur")
    demur("replay m.demur live.csv -o after.jsonl --alerts a.jsonl")
    before, after = (
        (records(f"{name}.jsonl")["decision"] == "abstain").mean() for name in ("before", "after")
    )
    assert after < before - 0.03
    assert records("a.jsonl")["index"][0] < 200, "the picked rows must not pass for normal wander"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("m.demur live.csv --cost loss", "needs --mean-cost"),
        ("m.demur live.csv --cost amount --mean-cost 1", "--ignore amount"),
        ("m.demur live.csv --cost los --mean-cost 1", "no 'los'"),
        ("m.demur live.csv --mean-cost 1", "with --cost"),
        ("m.demur live.csv --review r.xlsx", "cannot write r.xlsx"),
        ("m.demur live.csv --review live.csv", "already an input"),
        ("m.demur live.csv --review r.csv --review-rows 0", "1 to 10,000"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(demur, options, complaint):
    write("live.csv", sales(300, 1))
    demur("fit live.csv -o m.demur --ignore loss")
    assert complaint in demur(f"replay {options}", status=2)
    assert {path.name for path in Path().iterdir()} == {"live.csv", "m.demur", "normal.csv"}
