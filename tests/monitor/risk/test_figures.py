"""Realised figures against scikit-learn's, and estimated ones against those that then come true."""

import numpy as np
import pytest
from sklearn import metrics

from monitor import Monitor
from tests.support.models import classified, costs_of, fitted, regressed, three_way


def truth(table):
    label, prediction = table["label"], table["prediction"]
    if "score" not in table:
        return {
            "mae": metrics.mean_absolute_error(label, prediction),
            "rmse": metrics.root_mean_squared_error(label, prediction),
        }
    classes = np.unique(label)
    average = "binary" if len(classes) == 2 else "macro"
    ranks = [
        np.where(prediction == each, table["score"], -table["score"] * (len(classes) == 2))
        for each in classes
    ]
    return {
        "accuracy": metrics.accuracy_score(label, prediction),
        "precision": metrics.precision_score(label, prediction, average=average),
        "recall": metrics.recall_score(label, prediction, average=average),
        "roc_auc": np.mean(
            [metrics.roc_auc_score(label == c, r) for c, r in zip(classes, ranks, strict=True)]
        ),
    }


@pytest.mark.parametrize("stream", [classified, regressed, three_way])
def test_figures_are_right_once_labels_come_and_within_their_bands_before(stream):
    table = stream(6000, 0)
    reference = fitted(table, ignore=["scores"] * ("scores" in table))
    gate, covered = Monitor(reference, abstain_cost=1.5), []
    for seed in range(1, 11):
        live = stream(1024, seed)
        decisions = gate.decide(live)
        costs = costs_of(live, reference)
        expected = truth(live) | {"cost_without_gate": costs.mean()}
        expected["cost_with_gate"] = np.where(decisions.accepted, costs, 1.5).mean()
        estimated = gate.status().model.estimated.figures
        gate.outcomes.add(decisions, labels=live["label"])
        realised = gate.status().model.realised.figures
        assert {name: band.value for name, band in realised.items()} == pytest.approx(expected, abs=0.002)
        covered += [estimated[name].low <= value <= estimated[name].high for name, value in expected.items()]
        assert {name: band.value for name, band in estimated.items()} == pytest.approx(expected, rel=0.3)
    assert np.mean(covered) >= 0.95


def test_outcomes_for_accepted_events_alone_claim_no_cost_without_the_gate():
    gate, live = Monitor(fitted(classified(6000, 0)), abstain_cost=2), classified(1024, 1)
    decisions = gate.decide(live)
    gate.outcomes.add(decisions, labels=np.where(decisions.accepted, live["label"], np.nan))
    figures = gate.status().model.realised.figures
    gated = np.where(decisions.accepted, costs_of(live, gate.reference), 2).mean()
    assert "cost_without_gate" not in figures
    assert figures["cost_with_gate"].value == pytest.approx(gated, abs=0.01)
