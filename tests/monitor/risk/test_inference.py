"""What `fit` makes of a model's columns, and what it refuses."""

import numpy as np
import pytest

from monitor import InputError, Monitor, Reference
from tests.support.models import classified, fitted, regressed, three_way

TABLE = classified(1500, 0)
POSITIVE = np.where(TABLE["prediction"] == 1, TABLE["score"], 1 - TABLE["score"])


def confidences(reference):
    return reference.cost_model.sample.confidence


@pytest.mark.parametrize(
    "score",
    [TABLE["score"], POSITIVE, 1 - POSITIVE, np.column_stack([1 - POSITIVE, POSITIVE]).tolist()],
    ids=["predicted", "positive", "negative", "list"],
)
def test_every_kind_of_score_means_the_same(score):
    assert confidences(fitted(TABLE | {"score": score})) == pytest.approx(TABLE["score"], abs=1e-6)


def test_a_positive_score_is_known_at_any_threshold():
    reference = fitted(TABLE | {"score": POSITIVE, "prediction": POSITIVE > 0.2})
    assert confidences(reference) == pytest.approx(np.where(POSITIVE > 0.2, POSITIVE, 1 - POSITIVE))


@pytest.mark.parametrize(
    "change",
    [{"score": np.random.default_rng(0).random(1500)}, {"prediction": np.ones(1500, int)}],
    ids=["unrelated", "only the positive class"],
)
def test_an_ambiguous_score_is_asked_about(change):
    with pytest.raises(InputError, match=r"score_of='predicted'.*score_of='1'"):
        fitted(TABLE | change)
    assert fitted(TABLE | change, score_of="predicted").model.score_of is None


def test_a_list_of_three_scores_gives_the_predicted_one():
    table = three_way(1500, 0)
    reference = fitted(table, score="scores", ignore="score")
    assert confidences(reference) == pytest.approx(table["score"], abs=1e-6)
    assert reference.model.mean_cost == np.mean(table["prediction"] != table["label"])


def test_the_mean_cost_is_the_error_rate_the_absolute_error_or_the_cost_column():
    wrong, numbers = TABLE["prediction"] != TABLE["label"], regressed(1500, 0)
    assert fitted(TABLE).model.mean_cost == wrong.mean()
    assert fitted(numbers).model.mean_cost == np.abs(numbers["prediction"] - numbers["label"]).mean()
    assert fitted(TABLE | {"loss": 7.0 * wrong}, cost="loss").model.mean_cost == pytest.approx(
        7 * wrong.mean()
    )


def test_classes_may_be_spelled_differently_in_the_two_columns():
    respelled = {"prediction": TABLE["prediction"] == 1, "label": [f"{each}.0" for each in TABLE["label"]]}
    assert fitted(TABLE | respelled).model.mean_cost == fitted(TABLE).model.mean_cost


def test_a_label_or_a_cost_is_never_a_feature():
    reference = fitted(TABLE | {"loss": TABLE["noise"] ** 2}, cost="loss")
    assert {"label", "loss"}.isdisjoint(reference.schema.fields)


def with_one(name, value):
    return {name: [*TABLE[name][:6].tolist(), value, *TABLE[name][7:].tolist()]}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (with_one("prediction", None), {}, "'prediction'.*1 of 1,500: row 7"),
        (with_one("prediction", ["a", "b"]), {}, "'prediction'.*row 7"),
        (with_one("score", "high"), {}, "probability.*row 7 has 'high'"),
        (with_one("score", 1.5), {}, "probability.*row 7"),
        (with_one("label", ""), {}, "'label'.*row 7"),
        ({"loss": TABLE["noise"]}, {"cost": "loss"}, "0 or more"),
        ({"label": np.where(TABLE["label"], "yes", "no")}, {}, "no class in common"),
        ({}, {"label": "lable"}, "Did you mean 'label'"),
        ({}, {"label": "prediction"}, "both `prediction` and `label`"),
        ({}, {"prediction": None}, "name that too"),
        ({}, {"score_of": "maybe"}, "not 'maybe'"),
    ],
)
def test_a_bad_column_is_refused_with_its_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        fitted(TABLE | change, **options)


@pytest.mark.parametrize("errors", [0, 5])
def test_too_few_errors_keep_the_worst_case_rule(errors):
    label = TABLE["prediction"] ^ (np.arange(1500) < errors)
    live = classified(500, 1, lambda x: {"noise": x["noise"] + 100})
    assert not Monitor(fitted(TABLE | {"label": label})).decide(live).accepted.any()
    assert Monitor(fitted(TABLE)).decide(live).accepted.mean() > 0.9


def test_a_cost_without_a_prediction_gives_the_mean_and_keeps_the_gate():
    table = {name: TABLE[name] for name in ("signal", "noise")} | {"loss": np.resize([0, 4, None], 1500)}
    reference = Reference.fit(table, cost="loss")
    assert (reference.model.mean_cost, reference.cost_model) == (2, None)
