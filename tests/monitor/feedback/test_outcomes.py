import math
import tracemalloc

import numpy as np
import pytest

from monitor import InputError, Monitor, Outcomes, Settings, Tradeoff
from monitor.feedback.cost_alarm import CostAlarm
from tests.support.sales import sales

COSTS = {
    "errors": lambda random, count, mean: 10.0 * (random.random(count) < 0.1 * mean),
    "squares": lambda random, count, mean: mean * random.normal(size=count) ** 2,
    "rare losses": lambda random, count, mean: (
        100 * (random.random(count) < 0.01 * mean) * random.lognormal(-0.5, 1, count)
    ),
}


@pytest.mark.parametrize(("kind", "patience"), [("errors", 2000), ("squares", 2000), ("rare losses", 40_000)])
@pytest.mark.parametrize("seed", range(3))
def test_a_doubled_cost_is_one_alert_and_a_steady_or_falling_one_is_none(kind, patience, seed):
    random, alarm = np.random.default_rng(seed), CostAlarm()
    stretches = [(60_000, 1), (patience, 2), (10_000, 2), (patience, 1), (10_000, 0.2)]
    states = [[a.state for a in alarm.update(COSTS[kind](random, *stretch))] for stretch in stretches]
    assert states == [[], ["firing"], [], ["resolved"], []]


def test_a_cost_that_is_high_from_the_start_alerts():
    [alert] = CostAlarm().update(COSTS["errors"](np.random.default_rng(0), 1000, 3))
    assert alert.cost == pytest.approx(3, abs=1)


def test_late_early_repeated_and_missing_outcomes_count_once(reference):
    random, table = np.random.default_rng(0), sales(4000, 1, shift=4)
    gate = Monitor(reference)
    decisions, outcomes = gate.decide(table), Outcomes(gate.settings, mean_cost=2)
    ids = np.array([f"sale-{number}" for number in range(4000)])
    told = random.permutation(4000)[:3000]
    outcomes.record(ids[told[:500]], table["loss"][told[:500]])
    outcomes.expect(ids, decisions)
    outcomes.record(ids[told[500:]], table["loss"][told[500:]])
    outcomes.expect(ids, decisions)
    outcomes.record(ids[told[:700]], np.full(700, 999))
    outcomes.record(["a", "b", "c", "d"], [-1, math.nan, math.inf, 1e308])
    status, used = outcomes.status(), told[decisions.accepted[told]]
    assert (status.counted, status.abstained) == (len(used), 3000 - len(used))
    assert (status.repeated, status.unmatched, status.invalid) == (700, 500, 4)
    assert status.accepted_cost == pytest.approx(table["loss"][used].mean() / 2, rel=0.03)
    truth = np.where(decisions.accepted, table["loss"] / 2, 10).mean()
    assert status.realised_cost == pytest.approx(truth, rel=0.1)
    assert not status.alerts


def test_an_outcome_that_states_its_decision_needs_no_memory_and_ids_match_across_types():
    outcomes = Outcomes(Settings(), mean_cost=1)
    outcomes.record(np.array([17, 18, 19]), [1, 1, 1], [True, False, None])
    outcomes.record(["17", 18.0, "017"], [1, 1, 1])
    status = outcomes.status()
    assert (status.counted, status.abstained, status.unmatched, status.repeated) == (1, 1, 2, 2)


def test_memory_stays_bounded(reference):
    decisions, outcomes = Monitor(reference).decide(sales(1000, 1)), Outcomes(Settings(), 1, remembered=4096)
    tracemalloc.start()
    for start in range(0, 100_000, 1000):
        outcomes.expect(np.arange(start, start + 1000), decisions)
        outcomes.record(np.arange(start + 500, start + 1500), np.ones(1000))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 400_000, "200,000 entries would take 3.2 MB"


def test_each_trial_is_what_that_setting_would_have_done(reference):
    table, gate = sales(3000, 2, shift=2), Monitor(reference, abstain_cost=7)
    tradeoff = Tradeoff(gate, mean_cost=2, abstain_costs=(2.0,))
    tradeoff.add(table, gate.decide(table), table["loss"])
    low, own, ungated = tradeoff.trials()
    accepted = Monitor(reference, abstain_cost=2).decide(table).accepted
    assert low.abstention == pytest.approx(np.mean(~accepted))
    assert low.cost == pytest.approx(np.where(accepted, table["loss"] / 2, 7).mean())
    assert low.abstention > own.abstention > ungated.abstention == 0
    assert ungated.cost == pytest.approx(table["loss"].mean() / 2)


@pytest.mark.parametrize("mean", [0, -1, math.nan, math.inf])
def test_a_mean_cost_that_scales_nothing_is_refused(mean):
    with pytest.raises(InputError, match="above 0"):
        Outcomes(Settings(), mean)
