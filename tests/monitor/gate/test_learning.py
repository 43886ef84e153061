"""Late outcomes move the gate as far as they should, and no further."""

import numpy as np
import pytest

from monitor import Harm, InputError, Monitor, Outcomes, Settings
from tests.support.models import classified, costs_of, fitted, in_part, regressed, three_way

STEP = 500


def play(gate, stream, steps, outcomes=lambda live, decisions: {"labels": live["label"]}):
    """Outcomes come two steps late. Returns the last step's decisions."""
    late = []
    for _ in range(steps):
        ids, live = gate.events + np.arange(STEP), stream(STEP, gate.events + 1)
        decisions = gate.decide(live)
        gate.outcomes.expect(ids, decisions)
        late.append((ids, outcomes(live, decisions)))
        if len(late) > 2:
            ids, given = late.pop(0)
            gate.outcomes.record(ids, **given)
    return decisions


def noisier(count, seed):
    """The same inputs and answers, and errors that are five times as large."""
    table = regressed(count, seed)
    return table | {"label": table["prediction"] + 5 * (table["label"] - table["prediction"])}


def accepted_only(live, decisions):
    return {"labels": np.where(decisions.accepted, live["label"], np.nan)}


def test_a_region_loses_trust_though_no_input_shows_it_and_wins_it_back(regressor):
    gate = Monitor(regressor, abstain_cost=6)
    assert play(gate, noisier, 1).accepted.all()
    decisions = play(gate, noisier, 8)
    west = noisier(STEP, gate.events - STEP + 1)["region"] == "west"
    assert decisions.accepted[west].mean() < 0.05 < 0.95 < decisions.accepted[~west].mean()
    assert (gate.harm, gate.status().drift_active) == (Harm.HARMFUL, False)
    assert play(gate, regressed, 14).accepted.mean() > 0.99
    assert gate.harm is Harm.HARMLESS


def test_a_drifted_region_earns_trust_from_the_outcomes_of_refused_events(classifier):
    def widened(count, seed):
        """Values far out of range that are right all the same."""
        table = classified(count, seed)
        return table | {"signal": np.where(table["signal"] > 1, 30 * table["signal"], table["signal"])}

    gate = Monitor(classifier, abstain_cost=4)
    before, after = (play(gate, widened, steps) for steps in (1, 10))
    assert before.accepted[np.isinf(before.density_ratio)].mean() < 0.1
    assert after.accepted[np.isinf(after.density_ratio)].mean() > 0.95


def test_a_drifted_region_loses_trust_though_its_feature_never_mattered(classifier):
    region = np.arange(STEP) % 4 == 0

    def changed(count, seed):
        table = classified(count, seed, in_part("noise", 0.25, lambda values: values + 50))
        return table | {"label": np.where(region, 1 - table["label"], table["label"])}

    gate = Monitor(classifier, abstain_cost=8)
    play(gate, classified, 10)
    assert play(gate, changed, 1).accepted[region].mean() > 0.85
    decisions = play(gate, changed, 6)
    assert decisions.accepted[region].mean() < 0.1 < 0.95 < decisions.accepted[~region].mean()


def test_a_drift_is_cleared_only_by_outcomes_since_it_began(regressor):
    gate, fault = Monitor(regressor), in_part("noise", 0.25, lambda values: values + 50)
    play(gate, regressed, 5)
    gate.decide(regressed(500, 99, fault))
    assert gate.harm is Harm.UNKNOWN
    play(gate, lambda count, seed: regressed(count, seed, fault), 4)
    assert (gate.harm, gate.status().drift_active) == (Harm.HARMLESS, True)


def test_distrust_fades_where_refusals_stop_the_outcomes(regressor):
    gate = Monitor(regressor, abstain_cost=6)
    assert play(gate, noisier, 6, accepted_only).accepted.mean() < 0.72, "the west is a third of the events"
    assert play(gate, regressed, 30, accepted_only).accepted.mean() > 0.95


def test_costs_teach_as_labels_do(regressor):
    def as_costs(live, _):
        return {"costs": np.abs(live["label"] - live["prediction"])}

    by_label, by_cost = play(Monitor(regressor), noisier, 6), play(Monitor(regressor), noisier, 6, as_costs)
    assert by_cost.expected_cost == pytest.approx(by_label.expected_cost, rel=1e-4)


@pytest.mark.parametrize("junk", [1e7, -5, np.inf, np.nan])
def test_absurd_outcomes_cannot_swing_the_gate(regressor, junk):
    def spoiled(live, _):
        return {
            "costs": np.where(np.arange(STEP) % 100 == 0, junk, np.abs(live["label"] - live["prediction"]))
        }

    gate = Monitor(regressor, abstain_cost=3)
    assert play(gate, regressed, 12, spoiled).accepted.mean() > 0.98
    assert gate.harm is Harm.HARMLESS


def test_placeholders_among_long_tailed_costs_are_not_believed():
    def stream(count, seed):
        table = classified(count, seed)
        return table | {"loss": (table["label"] != table["prediction"]) * np.exp(1.5 * table["noise"])}

    def spoiled(live, _):
        return {"costs": np.where(np.arange(STEP) % 100 == 0, 999_999, live["loss"])}

    reference = fitted(stream(6000, 0), cost="loss")
    clean, gate = Monitor(reference, abstain_cost=2), Monitor(reference, abstain_cost=2)
    usual = play(clean, stream, 8, lambda live, _: {"costs": live["loss"]}).accepted.mean()
    assert play(gate, stream, 8, spoiled).accepted.mean() == pytest.approx(usual, abs=0.01)
    assert gate.outcomes.status().invalid == 30


def test_absurd_costs_are_believed_once_they_are_the_rule(regressor):
    gate = Monitor(regressor)
    play(gate, regressed, 5, lambda live, _: {"costs": np.full(STEP, 1e6)})
    assert gate.harm is Harm.HARMFUL


def test_a_new_class_is_an_error_and_a_new_spelling_of_all_is_not():
    reference, live = fitted(three_way(2000, 0), ignore="scores"), three_way(1000, 1)
    labels = np.where(np.arange(1000) % 2, "fox", live["label"])
    gate = Monitor(reference)
    gate.outcomes.add(gate.decide(live), labels=labels)
    assert gate.status().model.realised.figures["accuracy"].value == pytest.approx(
        np.mean(labels == live["prediction"])
    )
    gate = Monitor(reference)
    gate.outcomes.add(gate.decide(live), labels=np.char.upper(live["label"]))
    assert (gate.outcomes.status().invalid, gate.harm) == (1000, Harm.HARMLESS)


def test_labels_that_cannot_be_used_are_counted_and_missing_ones_are_not(classifier):
    gate = Monitor(classifier)
    gate.outcomes.add(gate.decide(classified(4, 1)), labels=[1, "pending", None, ""])
    assert (gate.outcomes.status().counted, gate.outcomes.status().invalid) == (1, 1)


def test_one_outcome_repeated_counts_once(regressor):
    gate, live = Monitor(regressor, abstain_cost=3), regressed(STEP, 1)
    before = gate.decide(live)
    gate.outcomes.expect(np.arange(STEP), before)
    gate.outcomes.record([3] * 5000, [200] * 5000)
    assert np.abs(gate.score(live).expected_cost - before.expected_cost).max() <= 1.01
    assert gate.outcomes.status().repeated == 4999


def test_a_new_monitor_carries_on_from_the_outcomes_of_the_last(regressor):
    gate, live = Monitor(regressor), noisier(STEP, 0)
    play(gate, noisier, 6)
    expected = Monitor(regressor, outcomes=gate.outcomes).decide(live).expected_cost
    assert expected.mean() == pytest.approx(costs_of(live, regressor).mean(), rel=0.15)


def test_labels_need_a_model():
    with pytest.raises(InputError, match="`prediction` and `label`"):
        Outcomes(Settings(), 1).record([1], labels=["yes"])
