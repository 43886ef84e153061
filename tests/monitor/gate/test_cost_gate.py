"""The gate that knows the model, on streams whose true costs are known."""

import numpy as np
import pytest

from monitor import Harm, Monitor, Reason, Reference, Review
from monitor.results import REASONS
from tests.support.models import classified, costs_of, fitted, in_part, inputs, regressed

HIGH_RISK = REASONS.index(Reason.HIGH_RISK)


def cost_per_event(accepted, table, reference, k):
    return np.where(accepted, costs_of(table, reference), k).mean()


def test_expected_costs_are_calibrated_and_a_quiet_stream_refuses_only_its_dear_events(classifier):
    live = classified(20_000, 1)
    decisions = Monitor(classifier, abstain_cost=3).decide(live)
    true = (1 - live["score"]) / classifier.model.mean_cost
    assert np.abs(decisions.expected_cost - true).mean() < 0.1
    assert not decisions.accepted[true > 4].any()
    assert decisions.accepted[true < 2].all()
    assert set(decisions.reason_code) == {0, HIGH_RISK}
    best = np.minimum(true, 3).mean()
    assert np.where(decisions.accepted, true, 3).mean() < 1.01 * best
    low, high = decisions[0].cost_interval
    assert low < decisions[0].expected_cost < high


@pytest.mark.parametrize(("stream", "reference"), [(classified, "classifier"), (regressed, "regressor")])
@pytest.mark.parametrize(
    "change", [lambda values: values + 50, lambda values: 0 * values - 2.5], ids=["unit", "default"]
)
def test_a_fault_is_stopped_only_in_a_feature_that_the_model_uses(stream, reference, change, request):
    reference, late = request.getfixturevalue(reference), slice(1000, None)
    faulty = np.arange(4000) % 4 == 0
    harmless, harmful = (stream(4000, 1, in_part(name, 0.25, change)) for name in ("noise", "signal"))
    usual = Monitor(reference, abstain_cost=4).decide(stream(4000, 1)).expected_cost
    gate = Monitor(reference, abstain_cost=4)
    decisions = gate.decide(harmless)
    assert decisions.expected_cost.mean() == pytest.approx(usual.mean(), rel=0.1)
    assert decisions.accepted[faulty & (usual < 2)].mean() > 0.97
    assert (gate.status().drift_active, gate.harm) == (True, Harm.UNKNOWN)

    gate = Monitor(reference, abstain_cost=4)
    decisions = gate.decide(harmful)
    assert decisions.accepted[late][faulty[late]].mean() < 0.15
    assert (decisions[3996].reason, decisions[3996].features) == (Reason.HIGH_RISK, ("signal",))
    real = costs_of(harmful, reference)[late].mean()
    assert decisions.expected_cost[late].mean() == pytest.approx(real, rel=0.25)
    assert gate.harm is Harm.HARMFUL


def test_features_are_ranked_by_the_cost_that_they_add(classifier):
    gate = Monitor(classifier)
    gate.decide(
        classified(
            2000, 1, lambda x: {"noise": x["noise"] + 50} | in_part("signal", 0.25, lambda v: v + 50)(x)
        )
    )
    (first, most), *others = gate.status().model.added_costs
    assert first == "signal"
    assert all(added < most / 5 for _, added in others)


def test_d_binds_under_a_surge_into_doubtful_events(classifier):
    """Half of the traffic moves to where an answer is expected to cost a little less than an abstention."""
    random, k = np.random.default_rng(1), 4
    x, surge = inputs(random, 8000), np.arange(8000) % 2 == 0
    x["signal"][surge] = (random.uniform(1.0, 1.3, 4000) - 2 * x["helper"][surge]) / 7
    gate = Monitor(classifier, abstain_cost=k)
    decisions = gate.decide(classified(8000, 1, x=x)).only(slice(4000, None))
    low, high, w = decisions.estimates.low, decisions.estimates.high, decisions.density_ratio
    bound = (low < k) & (high > k) & (w > decisions.d) & (decisions.d > 0)
    assert bound.mean() > 0.15
    assert decisions.accept_probability[bound] == pytest.approx(decisions.d[bound] / w[bound])
    plain_cut = decisions.expected_cost[bound] <= k
    assert decisions.accepted[bound].mean() < plain_cut.mean() - 0.1
    assert Reason.OVER_REPRESENTED in {REASONS[code] for code in decisions.reason_code[bound]}


@pytest.mark.parametrize("seed", range(3))
def test_a_surge_into_a_rare_region_where_a_confident_model_fails_is_stopped(seed):
    def stream(count, seed, share):
        random = np.random.default_rng(seed)
        x = inputs(random, count)
        moved = random.random(count) < share
        x["signal"][moved], x["noise"][moved] = 1.5 + random.exponential(0.4, (2, moved.sum()))
        table = classified(count, seed + 100, x=x)
        return table | {"label": np.where((x["signal"] > 1.5) & (x["noise"] > 1.5), 0, table["label"])}

    reference, live = fitted(stream(8000, seed, 0)), stream(8000, seed + 10, 0.4)
    own, worst = (
        Monitor(reference, abstain_cost=5, gate=gate).decide(live) for gate in ("expected-cost", "worst-case")
    )
    costs = [
        cost_per_event(accepted, live, reference, 5) for accepted in (own.accepted, worst.accepted, True)
    ]
    assert costs[0] < 1.1 * costs[1] < 0.7 * costs[2]


def test_the_worst_case_gate_decides_as_if_it_knew_no_model_and_still_estimates(classifier):
    table, live = classified(8000, 0), classified(1500, 1, in_part("noise", 0.1, lambda values: values + 50))
    blind = Monitor(Reference.fit(table, ignore=["prediction", "score", "label"])).decide(live)
    decisions = Monitor(classifier, gate="worst-case").decide(live)
    assert np.array_equal(decisions.accepted, blind.accepted)
    assert np.array_equal(decisions.reason_code, blind.reason_code)
    assert decisions.expected_cost.std() > 1
    assert (blind.expected_cost == 1).all()


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_capacity_covers_high_risk_and_releases_the_cheapest(classifier, rate):
    decisions = Monitor(classifier, abstain_cost=2, max_abstain_rate=rate).decide(classified(20_000, 1))
    assert 1 - decisions.accepted.mean() == pytest.approx(rate, rel=0.15)
    refused, released = (
        decisions.expected_cost[~decisions.accepted],
        decisions.expected_cost[decisions.over_capacity],
    )
    assert np.quantile(released, 0.9) < np.quantile(refused, 0.1)


@pytest.mark.parametrize(
    "junk",
    [
        {"score": None},
        {"score": "high"},
        {"score": 7},
        {"score": {"a": 1}},
        {"prediction": None},
        {"prediction": "eel"},
        {"prediction": [1]},
    ],
)
def test_a_bad_prediction_or_score_falls_back_to_the_worst_case_rule(classifier, junk):
    gate = Monitor(classifier)
    event = {"signal": 1.0, "helper": 0.5, "noise": 0.0, "region": "west", "prediction": 1, "score": 0.9997}
    inside, outside = gate.decide([event | junk, event | junk | {"noise": 99}])
    assert (inside.accepted, inside.expected_cost, inside.cost_interval) == (True, 1, (0, np.inf))
    assert outside.reason is Reason.OUTSIDE_REFERENCE
    assert gate.decide_one(event | {"noise": 99}).accepted
    assert gate.status().model.fallbacks == 2


def test_a_retrained_model_is_named_and_its_scores_are_no_longer_trusted(classifier):
    live, gate = classified(4000, 1), Monitor(classifier, abstain_cost=2)
    decisions = gate.decide(live | {"score": 0.5 + (live["score"] - 0.5) * 0.6})
    assert {alert.features for alert in decisions.alerts} == {("score",)}
    assert gate.status().model.retrained
    costs = costs_of(live, classifier)[500:]
    assert np.where(decisions.accepted[500:], costs, 2).mean() < 0.75 * costs.mean()


def test_answers_that_contradict_their_scores_are_judged_by_the_second_model(classifier):
    live = classified(1000, 1)
    flipped = live | {"prediction": 1 - live["prediction"], "score": 1 - live["score"]}
    assert Monitor(classifier, abstain_cost=4).decide(flipped).accepted.mean() < 0.05


@pytest.mark.parametrize(
    "wild", [lambda values: 60 * values, lambda values: 0 * values - 9999, lambda values: values + 1e200]
)
def test_wild_predictions_are_refused_though_their_inputs_are_normal(regressor, wild):
    live = regressed(500, 1)
    live["prediction"] = wild(live["prediction"])
    gate = Monitor(regressor)
    decisions = gate.decide(live)
    assert not decisions.accepted[costs_of(live, regressor) > 30].any()
    assert np.isfinite([*decisions.expected_cost, *gate.status().model.estimated.figures["rmse"]]).all()


def test_noise_in_an_embedding_that_does_no_harm_is_let_through():
    def stream(count, seed, noise):
        table, random = classified(count, seed), np.random.default_rng(seed)
        vector = np.column_stack([table.pop("signal"), table.pop("helper")]) @ np.sin(
            np.arange(64).reshape(2, 32)
        )
        return table | {"embedding": vector + random.normal(0, noise, vector.shape)}

    gate = Monitor(fitted(stream(4000, 0, 0.3)))
    assert gate.decide(stream(3000, 1, 0.5)).accepted.mean() > 0.97
    assert gate.status().drift_active


def test_reviewed_rows_leave_the_mean_cost_as_it_was():
    table = classified(2200, 0)
    table["label"][2000:] = 1 - table["prediction"][2000:]
    assert fitted(table, reviewed=200).model.mean_cost == np.mean(
        (table["label"] != table["prediction"])[:2000]
    )


@pytest.mark.parametrize(("stream", "reference"), [(classified, "classifier"), (regressed, "regressor")])
def test_batching_changes_nothing(stream, reference, request):
    reference, settings = request.getfixturevalue(reference), {"abstain_cost": 2, "max_abstain_rate": 0.2}
    events = reference.schema.coerce(
        stream(2500, 1, in_part("signal", 0.25, lambda values: 0 * values - 2.5))
    )
    events.valid[::97] = False
    whole, gate = Monitor(reference, **settings).decide(events), Monitor(reference, **settings)
    ends = np.cumsum(np.random.default_rng(0).choice([1, 7, 100, 300], 60)).clip(max=2500)
    parts = [gate.decide(events[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    for name in ("accepted", "accept_probability", "expected_cost", "d", "reason_code", "over_capacity"):
        joined = np.concatenate([getattr(part, name) for part in parts])
        np.testing.assert_array_equal(joined, getattr(whole, name), name)


def test_scoring_gives_what_deciding_would(classifier):
    gate, fault = (
        Monitor(classifier, abstain_cost=3),
        in_part("signal", 0.25, lambda values: 0 * values - 2.5),
    )
    gate.decide(classified(2048, 1, fault))
    live = classified(31, 2, fault)
    assert list(gate.score(live)) == list(gate.decide(live))


def test_the_review_favours_drifted_events_near_the_cost_of_abstaining(classifier):
    live = classified(6000, 1, in_part("noise", 0.25, lambda values: values + 50))
    decisions, review = (
        Monitor(classifier, abstain_cost=4).decide(live),
        Review(classifier, 100, abstain_cost=4),
    )
    review.add(live, decisions)
    picks = [pick.decision for pick in review.take()]
    assert np.mean([np.isinf(pick.density_ratio) for pick in picks]) > 0.4, "they are a quarter of the events"
    assert np.mean([1 < pick.expected_cost < 8 for pick in picks]) > 0.8
    assert {pick.accepted for pick in picks} == {True, False}
