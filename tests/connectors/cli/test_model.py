"""The model's columns through `fit` and `replay`, as a user runs them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from connectors.cli import main
from tests.support.models import classified, in_part, regressed

MODEL = "--prediction prediction --score score --label label"


@pytest.fixture
def demur(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(classified(4000, 0)).to_csv("normal.csv", index=False)

    def run(line, status=0):
        actual, (out, err) = main(line.split()), capfd.readouterr()
        assert actual == status, err
        return " ".join((err if status == 2 else out).split())

    return run


def records(name):
    return pd.DataFrame(map(json.loads, Path(name).read_text().splitlines()))


def test_fit_says_what_it_learned_and_what_more_would_buy(demur):
    table = pd.read_csv("normal.csv")
    said = demur(f"fit normal.csv -o m.demur {MODEL}")
    assert "score is the probability of the predicted class" in said
    assert f"mean cost is {(table.label != table.prediction).mean():.3g}" in said
    assert "held-out rows" in said
    assert "With the model's --prediction and the --label" in demur(
        "fit normal.csv -o m.demur --ignore label"
    )
    assert "With the --label or a --cost" in demur("fit normal.csv -o m.demur --prediction prediction")
    assert "--score too" in demur("fit normal.csv -o m.demur --prediction prediction --label label")
    table.assign(prediction=1).to_csv("odd.csv", index=False)
    assert "--score-of predicted" in demur(f"fit odd.csv -o m.demur {MODEL}", status=2)


def test_replay_reports_the_real_costs_and_live_labels_change_no_decision(demur):
    live = pd.DataFrame(classified(3000, 1, in_part("signal", 0.2, lambda values: values + 50)))
    live.to_csv("live.csv", index=False)
    live.drop(columns="label").to_parquet("blind.parquet")
    demur(f"fit normal.csv -o m.demur {MODEL}")
    summary = json.loads(demur("replay m.demur live.csv --abstain-cost 3 --json -o seen.jsonl"))
    blind = json.loads(demur("replay m.demur blind.parquet --abstain-cost 3 --json -o blind.jsonl"))
    decisions, normal = records("seen.jsonl"), pd.read_csv("normal.csv")
    assert decisions["decision"].equals(records("blind.jsonl")["decision"])
    costs = (live.label != live.prediction) / (normal.label != normal.prediction).mean()
    assert summary["cost_without_gate"] == pytest.approx(costs.mean())
    assert summary["cost_with_gate"] == pytest.approx(
        costs.where(decisions["decision"] == "accept", 3).mean()
    )
    assert summary["cost_with_gate"] < 0.7 * summary["cost_without_gate"]
    assert (blind["cost_with_gate"], blind["cost_without_gate"]) == (None, None)
    assert np.isfinite(decisions["expected_cost"]).all()
    assert "high_risk" in set(decisions["reason"])


@pytest.mark.parametrize("delay", ["1000", "1000m"])
def test_outcomes_teach_the_gate_only_after_their_delay(demur, delay):
    table = pd.DataFrame(regressed(9000, 0)).assign(at=pd.date_range("2026-01-01", periods=9000, freq="min"))
    table.loc[4500:, "label"] += 30
    table.to_csv("all.csv", index=False)
    line = "replay all.csv --split 0.5 --time at --prediction prediction --label label -o d.jsonl"
    demur(line)
    assert (records("d.jsonl")["decision"] == "accept").all()
    demur(f"{line} --outcome-delay {delay}")
    refused = records("d.jsonl")["decision"] == "abstain"
    assert not refused[:1000].any()
    assert refused[1600:].mean() > 0.95
    first = Path("d.jsonl").read_bytes()
    demur(f"{line} --outcome-delay {delay} --report r.html")
    assert Path("d.jsonl").read_bytes() == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{MODEL} --outcome-delay soon", "a duration such as 6h"),
        (f"{MODEL} --outcome-delay 6h", "need times"),
        ("--ignore label --outcome-delay 10", "needs outcomes"),
        ("--prediction answer", "no column 'answer', given as --prediction"),
    ],
)
def test_options_that_cannot_work_are_refused(demur, options, message):
    assert message in demur(f"replay normal.csv normal.csv {options}", status=2)
