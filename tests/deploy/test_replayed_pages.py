"""`replay --json` against Prometheus's own engine, run on the shipped rules and a live pipeline's metrics."""

import json
import subprocess
from collections import defaultdict
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import yaml

from connectors import reference_file
from connectors.cli import main
from connectors.pipeline import Pipeline
from connectors.web.metrics import registry_of
from monitor import Monitor, Reference
from tests.support.programs import DEPLOY, program

INTERVAL, SLACK = 15, 90
RULES = DEPLOY / "prometheus/rules.yml"
FIRING = 'group by (concern, onset) (ALERTS{alertstate="firing", concern!="sidecar", severity=~"%s"})'
# What Alertmanager makes of the alerts. A group that is critical within its group_wait sends no warning.
NOTIFICATIONS = {
    "any": FIRING % "warning|critical",
    "critical": FIRING % "critical",
    "sent_critical": "critical unless critical offset 15s",
    "sent_warning": "any offset 30s unless any offset 45s unless critical",
    "ended_critical": "critical offset 15s unless critical",
    "ended_warning": "any offset 15s unless any",
}


def table(count, seed):
    random = np.random.default_rng(seed)
    columns = {name: random.normal(size=count).round(3) for name in "abcd"}
    label = random.random(count) < 1 / (1 + np.exp(-6 * columns["a"]))
    return answered(
        pd.DataFrame(columns | {"kind": random.choice(["x", "y", "z"], count), "label": 1 * label})
    )


def answered(rows):
    score = (1 / (1 + np.exp(-6 * rows["a"]))).round(4)
    return rows.assign(prediction=1 * (score > 0.5), score=score)


def overlapping_faults():
    """Four events a second. The columns b, c and d break together while a new category is still there."""
    rows = table(28_800, 1)
    rows.loc[2400:20_000:20, "kind"] = "new"
    rows.loc[9600:14_400, ["b", "c", "d"]] = np.nan
    rows.loc[24_000:24_600, "a"] += 3
    expected = [("warning", {"kind"}), ("critical", {"b", "c", "d"})]
    return rows, np.arange(len(rows)) / 4, {}, expected


def a_slow_stream():
    """One event a minute: unreadable for 20 minutes, silent for an hour, then all outside the reference."""
    rows = table(260, 2).astype({"a": object})
    rows.loc[40:59, "a"] = "unreadable"
    rows.loc[200:225, "kind"] = "new"
    times = 60.0 * np.arange(len(rows))
    times[120:] += 3600
    return rows, times, {}, None


def answers_that_change():
    """One event a second. The inputs stay as they were, and the right answers turn over for a while."""
    rows = table(7200, 3)
    rows.loc[1800:3600, "label"] = 1 - rows["label"]
    model = {"prediction": "prediction", "score": "score", "label": "label"}
    return rows, np.arange(len(rows), dtype=float), model, [("critical", set())]


def scraped(reference, rows, times, monkeypatch):
    """Each series' values, one for each interval, from a live pipeline on a clock that follows the events."""
    clock, series = [0.0], defaultdict(dict)
    monkeypatch.setattr("time.time", lambda: clock[0])
    pipeline = Pipeline(Monitor(reference), "pay")
    pipeline.vitals.ready, pipeline.vitals.event_age = True, 0
    registry, ticks = registry_of(pipeline), np.ceil(times / INTERVAL).astype(int)
    events, wanted, samples = pipeline.monitor.encode(rows), RULES.read_text(), []
    for tick in range(ticks[-1] + 1):
        clock[0] = float(tick * INTERVAL)
        if len(due := np.flatnonzero(ticks == tick)) or not samples:
            if len(due):
                decisions = pipeline.decide(events[due], times[due])
                if outcomes := pipeline.monitor.outcomes:
                    outcomes.add(decisions, (rows["prediction"] != rows["label"]).to_numpy(float)[due])
            pipeline.publish()
            samples = [
                each for family in registry.collect() if family.name in wanted for each in family.samples
            ]
        for name, labels, value, *_ in samples:
            pairs = ",".join(f'{label}="{text}"' for label, text in labels.items())
            series[f"{name}{{{pairs}}}"][tick] = value
    monkeypatch.undo()
    return [
        {"series": name, "values": " ".join(spelled(values.get(at)) for at in range(ticks[-1] + 1))}
        for name, values in series.items()
    ]


def spelled(value):
    return "stale" if value is None else "NaN" if np.isnan(value) else f"{value:f}"


def check(expression, seconds, value):
    return {
        "expr": expression,
        "eval_time": f"{int(seconds)}s",
        "exp_samples": [{"labels": "{}", "value": value}],
    }


def confirm_with_prometheus(folder, series, pages, end):
    checks = []
    for severity in ("warning", "critical"):
        own = [page for page in pages if page["severity"] == severity]
        checks.append(check(f"sum(count_over_time(sent_{severity}[1y])) or vector(0)", end, len(own)))
        for page in own:
            for record, field in (("sent", "time"), ("ended", "ended_time")):
                if page[field]:
                    at = min(datetime.fromisoformat(page[field]).timestamp() + SLACK, end)
                    checks.append(check(f"group(count_over_time({record}_{severity}[{2 * SLACK}s]))", at, 1))
    rules = yaml.safe_load(RULES.read_text())
    rules["groups"][0]["rules"] += [{"record": name, "expr": expr} for name, expr in NOTIFICATIONS.items()]
    (folder / "rules.yml").write_text(yaml.safe_dump(rules))
    case = {"interval": f"{INTERVAL}s", "input_series": series, "promql_expr_test": checks}
    test = {"rule_files": ["rules.yml"], "evaluation_interval": f"{INTERVAL}s", "tests": [case]}
    (folder / "test.yml").write_text(yaml.safe_dump(test))
    return subprocess.run(
        [program("promtool"), "test", "rules", "test.yml"], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("scenario", [overlapping_faults, a_slow_stream, answers_that_change])
def test_a_replays_pages_are_those_that_prometheus_sends(scenario, tmp_path, monkeypatch, capfd):
    rows, times, model, expected = scenario()
    times += INTERVAL

    def dated(rows, seconds):
        return rows.assign(at=pd.to_datetime(seconds, unit="s").strftime("%Y-%m-%dT%H:%M:%S.%fZ"))

    if not model:
        rows = rows.drop(columns=["prediction", "score", "label"])
    past = dated(table(4000, 0)[rows.columns], np.arange(4000.0))
    reference = Reference.fit(past, time="at", **model)
    reference_file.save(reference, tmp_path / "pay.demur")
    rows = dated(rows, times)
    rows.to_csv(tmp_path / "events.csv", index=False)
    options = ["--outcome-delay", "0"] * bool(model)
    assert (
        main(["replay", str(tmp_path / "pay.demur"), str(tmp_path / "events.csv"), "--json", *options]) == 0
    )
    pages = json.loads(capfd.readouterr().out)["pages"]

    if expected is None:
        alerts = [
            name
            for page in pages
            for name in page["alerts"]
            if name not in ("DemurDrift", "DemurCostlyDrift")
        ]
        assert alerts[:3] == ["DemurInvalidEvents", "DemurAllRefused", "DemurSilent"]
        assert pages[0]["index"] < 40 + 14
        assert any(page["severity"] == "critical" and 200 < page["index"] <= 225 for page in pages)
    else:
        assert [(page["severity"], set(page["features"])) for page in pages] == expected
    series = scraped(reference, rows, times, monkeypatch)
    result = confirm_with_prometheus(tmp_path, series, pages, times[-1])
    assert result.returncode == 0, f"{pages}\n{result.stderr}"
    if not model:
        assert confirm_with_prometheus(tmp_path, series, pages[1:], times[-1]).returncode != 0
