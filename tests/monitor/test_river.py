import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from river import anomaly, checks, compose, dummy, linear_model

from monitor import AbstainingClassifier, Monitor, Reference, RiverGate
from tests.support.sales import sales


@pytest.fixture(scope="session")
def reference():
    return Reference.fit(sales(6000, 0), ignore=["loss"])


def rows(*arguments, **options):
    return pd.DataFrame(sales(*arguments, **options)).drop(columns="loss").to_dict("records")


def test_the_wrapper_passes_the_checks_of_river():
    checks.check_estimator(AbstainingClassifier(linear_model.LogisticRegression()))


def test_the_wrapper_passes_them_with_a_warm_gate(monkeypatch):
    met_warm, learn_one = [], RiverGate.learn_one
    monkeypatch.setattr(
        RiverGate, "learn_one", lambda gate, x: learn_one(gate, x) or met_warm.append(gate.monitor)
    )
    checks.check_estimator(AbstainingClassifier(linear_model.LogisticRegression(), RiverGate(warm_up=256)))
    assert sum(monitor is not None for monitor in met_warm) > 1000


def test_a_warm_up_in_which_nothing_varies_begins_again():
    gate, events = RiverGate(warm_up=256), rows(256, 1)
    for event in [events[0]] * 256 + events[:-1]:
        gate.learn_one(event)
    assert gate.monitor is None
    gate.learn_one(events[-1])
    assert gate.monitor is not None


def test_the_first_event_may_lack_a_key_as_any_other_may(reference):
    (event,), gate = rows(1, 1), RiverGate(reference)
    lacking = {name: value for name, value in event.items() if name != "score"}
    assert gate.score_one(lacking) == gate.score_one(event | {"score": None})
    gate.learn_one(lacking)
    assert gate.monitor.status().events == 1


def test_a_gate_in_a_pipeline_scores_and_alerts_as_the_monitor_does(reference):
    events, gate = rows(600, 1, shift=4), RiverGate(reference, abstain_cost=5)
    pipeline, scores, detected = compose.Discard("other") | gate, [], []
    for event in events:
        scores.append(pipeline.score_one(event))
        pipeline.learn_one(event)
        detected.append(gate.drift_detected)
    decisions = Monitor(reference, abstain_cost=5).decide(events)
    assert scores == pytest.approx(1 - decisions.accept_probability)
    assert np.flatnonzero(detected).tolist() == [decisions.alerts[0].index]
    assert pickle.loads(pickle.dumps(gate)).score_one(events[0]) == gate.score_one(events[0])
    fresh = gate.clone().monitor
    assert (fresh.status().events, fresh.settings.abstain_cost) == (0, 5)


def test_predictions_abstain_at_the_rate_of_the_score_even_between_labels(reference):
    model = AbstainingClassifier(dummy.PriorClassifier(), RiverGate(reference))
    for event in rows(500, 1, shift=3):
        model.learn_one(event, True)
    events = rows(800, 2, shift=3)
    refused = [model.predict_one(event) is None for event in events]
    assert refused == [model.predict_proba_one(event) == {} for event in events]
    assert 0.1 < np.mean(refused) == pytest.approx(np.mean(list(map(model.gate.score_one, events))), abs=0.03)


def test_a_gate_can_keep_outliers_from_a_learner(reference):
    learner = dummy.PriorClassifier()
    pipeline = anomaly.ThresholdFilter(RiverGate(reference), 0.5, protect_anomaly_detector=False) | learner
    pipeline.learn_one({"region": "eu", "amount": 50, "score": 0}, "usual")
    pipeline.learn_one({"region": "mars", "amount": 50, "score": 0}, "odd")
    assert learner.predict_proba_one({}) == {"usual": 1}


def shares_in(example, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / example)
    printed = capsys.readouterr().out
    return printed, [float(share) for share in re.findall(r"(\d+\.\d)%", printed)]


def test_the_scikit_learn_example(capsys):
    printed, (calm, _, _, refused, wrong_on_accepted, wrong) = shares_in("scikit_learn.py", capsys)
    assert calm < 1 < 20 < refused
    assert wrong_on_accepted < wrong / 4
    assert "alert firing" in printed


def test_the_river_example(capsys):
    printed, (*_, before, after, accuracy) = shares_in("river_pipeline.py", capsys)
    assert before < 2 < 40 < after < 60
    assert accuracy > 95
    assert re.search(r"drift at event 40\d\d: f1", printed)
