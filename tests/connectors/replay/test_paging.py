"""`replay --json` as a user runs it. tests/deploy holds its pages to those of Prometheus."""

import json

import numpy as np
import pandas as pd
import pytest

from connectors.cli import main


def table(count, seed):
    random = np.random.default_rng(seed)
    x, country = random.normal(size=count), random.choice(["DE", "FR", "PT"], count).astype(object)
    chance = 1 / (1 + np.exp(-5 * x - 3))
    columns = {
        "x": x,
        "y": random.normal(size=count),
        "country": country,
        "label": random.random(count) < chance,
    }
    return pd.DataFrame(columns | {"prediction": chance > 0.5, "score": chance}).round(4)


@pytest.fixture
def replay(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(normal, live, options="", status=0):
        normal.to_csv("normal.csv", index=False)
        live.to_csv("live.csv", index=False)
        assert main(f"replay normal.csv live.csv --json {options}".split()) == status
        printed = capfd.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def inputs(count, seed, start=None):
    rows = table(count, seed)[["x", "y", "country"]]
    return rows if start is None else rows.assign(at=start + np.arange(count))


def test_a_model_that_breaks_during_a_harmless_drift_pages_as_critical(replay):
    live = table(20_000, 1)
    live.loc[1000::20, "country"] = "XK"
    broken = live.index[12_000:15_000]
    live.loc[broken, "score"], live.loc[broken, "prediction"] = 1 - live["score"], ~live["prediction"]
    options = "--prediction prediction --score score --label label --outcome-delay 200"
    summary = replay(table(8000, 0), live, options)
    [critical] = [page for page in summary["pages"] if page["severity"] == "critical"]
    assert 12_000 < critical["index"] < 13_000
    assert critical["ended_index"] > 15_000
    assert "score" in critical["features"]
    assert "country" not in critical["features"]
    country = summary["incidents"][0]
    assert (country["kind"], country["harm"], country["ended_index"]) == ("new_value", "harmless", None)
    wrong = [(rows["label"] != rows["prediction"]).mean() for rows in (live, table(8000, 0))]
    assert summary["cost_without_gate"] == pytest.approx(wrong[0] / wrong[1])
    realised = summary["model"]["realised"]
    assert realised["cost_with_gate"]["value"] == pytest.approx(summary["cost_with_gate"])
    assert realised["accuracy"]["value"] == pytest.approx(1 - wrong[0])


def test_a_slow_change_that_outcomes_have_cleared_by_the_time_it_is_found_pages_nobody(replay):
    normal, live = (table(6000, seed).assign(at=1.8e9 + 60 * np.arange(6000) + seed * 4e5) for seed in (0, 1))
    live.loc[500::25, "country"] = "XK"
    options = "--time at --prediction prediction --score score --label label --outcome-delay 1h"
    summary = replay(normal, live, options)
    assert [(each["feature"], each["harm"]) for each in summary["incidents"]] == [("country", "harmless")]
    assert summary["pages"] == []


def test_without_times_one_fault_is_one_incident_from_its_start_with_or_without_a_report(replay):
    live = inputs(9000, 1)
    live.loc[3000:5000, ["x", "y"]] = np.nan
    summary = replay(inputs(4000, 0), live)
    assert [(page["severity"], sorted(page["features"])) for page in summary["pages"]] == [
        ("warning", ["x", "y"]),
        ("critical", ["x", "y"]),
    ]
    assert summary["pages"][0]["index"] == summary["incidents"][0]["index"] < 3100
    assert (summary["events"], summary["cost_with_gate"], summary["model"]) == (9000, None, None)
    assert replay(inputs(4000, 0), live, "--report r.html") == summary


def test_wild_times_move_no_page(replay):
    live = inputs(9000, 1, start=1.8e9)
    live.loc[3000:5000, "x"] = np.nan
    tidy = replay(inputs(4000, 0, start=1.7e9), live, "--time at")["pages"]
    live.loc[[0, 5, 700, 8999], "at"] = 1e9, 1e9, 3e9, 3e9
    assert [page["severity"] for page in tidy] == ["critical"]
    assert replay(inputs(4000, 0, start=1.7e9), live, "--time at")["pages"] == tidy


def test_a_feature_that_comes_and_goes_pages_once_and_a_new_fault_pages_again(replay):
    live = inputs(12_000, 1)
    live.loc[500::10, "country"] = "XK"
    for start in range(3000, 11_000, 1000):
        live.loc[start : start + 150, "x"] = np.nan
    live.loc[8500:9500, "y"] = np.nan
    pages = replay(inputs(4000, 0), live)["pages"]
    sent = [(*page["features"], page["severity"]) for page in pages]
    assert list(dict.fromkeys(each[:-1] for each in sent)) == [("country",), ("x",), ("y",)]
    assert len(set(sent)) == len(sent), pages


def test_a_model_whose_scores_alone_drift_is_called_retrained(replay, tmp_path):
    live = table(4000, 1)
    live.loc[1500:, "score"] = 0.5 + (live["score"] - 0.5) / 2
    options = "--prediction prediction --score score --label label --report r.html"
    for rows, expected in ((live, True), (live.assign(y=live["y"] + 2), False)):
        summary = replay(table(4000, 0), rows, options)
        assert summary["model"]["retrained"] is expected
        assert any("probably retrained" in caveat for caveat in summary["caveats"]) is expected
        assert ("probably retrained" in (tmp_path / "r.html").read_text(encoding="utf-8")) is expected


@pytest.mark.parametrize("timed", [False, True])
def test_only_a_reference_without_times_is_told_to_fit_with_them(replay, timed):
    normal, live = inputs(4000, 0, 1.7e9 if timed else None), inputs(8000, 1, 1.8e9 if timed else None)
    live["x"] = np.repeat(live["x"].to_numpy()[::20], 20) + live["y"].to_numpy()[::-1] / 10
    [note] = [text for text in replay(normal, live, "--time at" * timed)["caveats"] if "correlated" in text]
    assert ("--time" in note) is not timed


def test_only_one_thing_goes_to_standard_output(replay):
    assert "both need standard output" in replay(inputs(500, 0), inputs(10, 1), "-o -", status=2)
