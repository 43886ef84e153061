"""Inference logs through `fit`, `replay` and `compare`."""

import json
from pathlib import Path

import numpy as np
import pytest

from connectors import reference_file
from connectors.cli import main
from tests.support import logs


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, messages):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in messages))


def records(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def demur(line):
    return main(line.split())


def test_a_table_of_training_rows_judges_a_log_that_names_its_inputs(capsys):
    Path("train.csv").write_text(logs.as_lines([logs.NAMES, *logs.applicants(1000, 0)]))
    write("log", logs.messages(logs.NAMED["seldon ndarray"], logs.applicants(600, 1, age_factor=2)))
    assert demur("replay train.csv log -o decisions --alerts alerts --id-field meta.puid") == 0
    decisions = records("decisions")
    assert [(each["index"], each.get("item"), each["id"]) for each in decisions[:3]] == [
        (0, None, "p"),
        (1, 0, "p"),
        (2, 1, "p"),
    ]
    assert (len(decisions), records("alerts")[0]["features"]) == (600, ["age"])
    capsys.readouterr()
    assert demur("compare train.csv log --json") == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["features"], result["rows"]) == (["age"], [1000, 600])
    write("unnamed", logs.messages(logs.UNNAMED["v1"], logs.applicants(600, 1)))
    assert demur("replay train.csv unnamed") == 2
    assert "--ignore" not in capsys.readouterr().err


def test_the_cells_of_a_csv_response_can_be_named():
    def capture(rows):
        answers = logs.as_lines([["yes" if row[2] > 0.5 else "no", row[2]] for row in rows])
        return logs.captured(logs.as_lines(rows), "CSV", answers)

    write("normal", logs.messages(capture, logs.applicants(600, 0)))
    assert demur("fit normal -o m.demur --prediction response[0] --score response[1]") == 0
    outputs = [f for f in reference_file.load("m.demur").schema.features if f.output]
    assert [(f.name, set(f.categories)) for f in outputs] == [
        ("response[0]", {"yes", "no"}),
        ("response[1]", set()),
    ]


def answered(rows):
    scores = [round(0.05 + 0.9 * row[2], 3) for row in rows]
    outputs = [
        logs.tensor("class", [len(rows)], [int(score > 0.5) for score in scores]),
        logs.tensor("odds", [len(rows), 2], logs.flat([[1 - score, score] for score in scores])),
    ]
    labels = [int(row[0] % 1 < score) for row, score in zip(rows, scores, strict=True)]
    return {"request": logs.UNNAMED["v2 flat"](rows), "response": {"outputs": outputs}, "labels": labels}


def test_the_response_can_be_the_prediction_and_the_score():
    write("normal", logs.messages(answered, rows := logs.applicants(1200, 0)))
    model = "--prediction response.outputs.class --score response.outputs.odds --label labels"
    assert demur(f"fit normal -o m.demur {model}") == 0
    fitted = reference_file.load("m.demur")
    assert [f.name for f in fitted.schema.features if not f.output] == [f"input[{at}]" for at in range(4)]
    np.testing.assert_allclose(fitted.sample.numbers[-1], 0.05 + 0.9 * np.array(rows)[:, 2], atol=1e-3)
    write("live", logs.messages(answered, live := logs.applicants(300, 1)))
    assert demur("replay m.demur live -o decisions") == 0
    doubt = -np.abs(np.array(live)[:, 2] - 0.5)
    assert np.corrcoef(doubt, [each["expected_cost"] for each in records("decisions")])[0, 1] > 0.7


def test_a_decimal_without_its_schema_is_named_in_a_replay(capsys):
    rows = logs.applicants(300, 0)
    Path("train.csv").write_text(logs.as_lines([["amount", "age"], *(row[:2] for row in rows)]))
    changes = [logs.change_event({"amount": round(row[0]), "age": row[1]}, with_schema=False) for row in rows]
    write("log", [logs.change_event(None, "d"), *changes])
    assert demur("replay train.csv log") == 2
    assert "decimal.handling.mode" in capsys.readouterr().err


def test_a_response_of_probabilities_can_be_the_prediction():
    def logged(rows):
        odds = [[0.2, 0.7, 0.1] if row[1] > 35 else [0.1, 0.3, 0.6] for row in rows]
        return {"request": {"data": {"ndarray": rows}}, "response": {"data": {"ndarray": odds}}}

    write("normal", logs.messages(logged, logs.applicants(600, 0)))
    assert demur("fit normal -o m.demur --prediction response") == 0
    answer = reference_file.load("m.demur").schema.features[-1]
    assert (answer.name, answer.output, set(answer.categories)) == ("response", True, {"1", "2"})
    write("live", logs.messages(logged, logs.applicants(300, 1)))
    assert demur("replay m.demur live --fail-on-drift") == 0
