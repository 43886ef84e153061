"""The frame around every command, seen through `demur compare`: settings, exit statuses and help."""

import json
import subprocess
import sys

import numpy as np
import pytest

from connectors.cli import main


@pytest.fixture
def tables(tmp_path):
    rng = np.random.default_rng(0)
    for name, shift in (("a", 0), ("b", 2)):
        rows = np.c_[rng.normal(shift, size=200), rng.normal(size=200)]
        np.savetxt(tmp_path / f"{name}.csv", rows, delimiter=",", header="amount,age", comments="")
    return [str(tmp_path / "a.csv"), str(tmp_path / "b.csv")]


@pytest.fixture
def config(tmp_path):
    return tmp_path / "demur.toml"


def test_drift_fails_only_when_asked(tables, capsys):
    assert main(["compare", *tables]) == 0
    assert capsys.readouterr().out.startswith("Drift: the tables differ in amount.")
    assert main(["compare", *tables, "--fail-on-drift"]) == 3
    assert main(["compare", *tables, "--fail-on-drift", "--ignore", "amount"]) == 0


def test_json_is_one_object(tables, capsys):
    main(["compare", *tables, "--json", "--classifier", "logistic"])
    result = json.loads(capsys.readouterr().out)
    assert (result["drift"], result["features"]) == (True, ["amount"])
    assert result["p_value"] < 0.001 < result["magnitude"] < result["accuracy"]


def test_a_flag_beats_a_variable_which_beats_the_file(tables, config, capsys, monkeypatch):
    def alpha(*flags):
        main(["compare", *tables, "--config", str(config), *flags])
        return json.loads(capsys.readouterr().out)["alpha"]

    config.write_text("alpha = 0.1\njson = true")
    assert alpha() == 0.1
    monkeypatch.setenv("DEMUR_ALPHA", "0.2")
    assert alpha() == 0.2
    assert alpha("--alpha", "0.3") == 0.3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("alhpa = 0.1", "alhpa"),
        ("alpha = ", "not valid TOML"),
        ("seed = 'x'", "seed"),
        ("alpha = 7", "alpha"),
    ],
)
def test_a_bad_setting_exits_2_with_its_cause(tables, config, capsys, monkeypatch, text, cause):
    config.write_text(text)
    monkeypatch.setenv("DEMUR_CONFIG", str(config))
    assert main(["compare", *tables]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out


@pytest.mark.parametrize("arguments", [["compare", "nowhere.csv", "nowhere.csv"], ["nowhere"]])
def test_a_missing_file_or_command_exits_2(arguments, capsys):
    assert main(arguments) == 2
    assert "nowhere" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    script = """
import sys
from connectors.cli import COMMANDS, main
for command in ["", *COMMANDS]:
    assert main([*command.split(), "--help"]) == 0
heavy = {"numpy", "scipy", "duckdb", "kafka", "confluent_kafka"} & set(sys.modules)
assert not heavy, heavy
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
