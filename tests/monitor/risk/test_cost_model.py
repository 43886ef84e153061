"""Expected costs from references that are hard on the trees."""

import numpy as np
import pytest

from monitor import InputError, Monitor, Reference


def payments(rng, rows, spread):
    x, amount = rng.normal(size=rows), rng.lognormal(0, spread, rows)
    return {"x": x, "amount": amount, "answer": x > 0, "loss": amount * (rng.random(rows) < 0.15)}


@pytest.mark.parametrize("spread", [2, 3])
def test_heavy_tailed_costs_are_estimated_in_proportion(rng, spread):
    past, live = payments(rng, 20_000, spread), payments(rng, 4000, spread)
    gate = Monitor(Reference.fit(past, prediction="answer", cost="loss"))
    # With such tails, only the reference's own rows are known to cost 1 on average.
    assert 0.5 < gate.score(past).expected_cost.mean() < 2
    true = 0.15 * live["amount"] / past["loss"].mean()
    assert np.mean((gate.score(live).expected_cost > 10) == (true > 10)) > 0.98


def test_one_wild_label_leaves_the_other_estimates_level(rng):
    x, noise = rng.normal(size=(2, 6000))
    past = {"x": x, "answer": 2 * x, "truth": 2 * x + noise}
    past["truth"][77] = 9999
    decisions = Monitor(Reference.fit(past, prediction="answer", label="truth")).score(past)
    usual = np.abs(noise).mean() / np.abs(past["answer"] - past["truth"]).mean()
    assert np.median(decisions.expected_cost) == pytest.approx(usual, rel=0.25)
    assert decisions.accepted.mean() > 0.99


def test_inputs_that_tell_the_trees_nothing_leave_the_mean_cost(rng):
    answer, truth = rng.choice(["a", "b"], (2, 900))
    past = {"shop": [f"s{at % 300}" for at in range(900)], "answer": answer, "truth": truth}
    reference = Reference.fit(past, prediction="answer", label="truth", categorical=["shop"])
    assert Monitor(reference).score(past).expected_cost == pytest.approx(1, abs=0.15)


def test_the_models_answers_cannot_be_all_that_is_watched(rng):
    reference = Reference.fit(payments(rng, 1000, 1), prediction="answer", cost="loss")
    with pytest.raises(InputError, match="Every input is muted"):
        Monitor(reference, mute=["x", "amount"])
