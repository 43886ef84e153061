"""What a user of the library sees: reasons, alerts in words, settings."""

import re

import numpy as np
import pandas as pd
import pytest

from monitor import InputError, Monitor, Reason, Reference
from tests.support.streams import joined, payments, rows_of, states

NORMAL = {"amount": 40.0, "items": 3.7, "age": 40.0, "country": "PT"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"age": None}, None),
        ({"amount": 500.0}, None),
        ({"amount": 1e6}, Reason.OUTSIDE_REFERENCE),
        ({"amount": None}, Reason.OUTSIDE_REFERENCE),
        ({"age": np.inf}, Reason.OUTSIDE_REFERENCE),
        ({"country": "XK"}, Reason.OUTSIDE_REFERENCE),
        ({"amount": "a lot"}, Reason.INVALID_EVENT),
    ],
)
def test_the_first_event_is_judged_by_the_references_support(reference, change, reason):
    decision = Monitor(reference).decide_one(NORMAL | change)
    assert (decision.reason, decision.accepted) == (reason, reason is None)
    assert decision.features == (tuple(change) if reason is Reason.OUTSIDE_REFERENCE else ())


def test_an_alert_says_what_changed_and_when(rng, reference):
    table = payments(rng, 2000)
    table["amount"][1000:] *= 100
    (alert, *_) = Monitor(reference).decide(table, 5000 + np.arange(2000.0)).alerts
    assert alert.features[0] == "amount"
    before, after = re.fullmatch(
        r"amount: median ([\d.]+) -> ([\d,]+), beyond the reference's range", alert.changes[0]
    ).groups()
    assert float(before) == pytest.approx(np.exp(3.7), rel=0.05)
    assert float(after.replace(",", "")) == pytest.approx(100 * np.exp(3.7), rel=0.4)
    assert 950 <= alert.began_index <= alert.index <= 1064
    assert (alert.time, alert.began_time) == (5000 + alert.index, 5000 + alert.began_index)


def test_timestamps_may_be_zoned_dates_or_infinite(rng, reference):
    table = payments(rng, 400)
    table["amount"][200:] *= 100
    zoned = pd.Series(pd.date_range("2024-01-01 01:00", periods=400, freq="s", tz="Europe/Paris"))
    (alert, *_) = Monitor(reference).decide(table, zoned).alerts
    assert alert.time == 1_704_067_200 + alert.index
    assert Monitor(reference).decide(table, np.full(400, np.inf)).alerts[0].time is None


def test_a_second_incident_is_announced_and_both_resolve(rng, reference):
    table = payments(rng, 9000)
    table["age"][1000:6000] += 10
    table["country"][4000:6000][rng.random(2000) < 0.3] = "XK"
    decisions = Monitor(reference).decide(table)
    assert states(decisions) == ["firing", "changed", "resolved"]
    first, second, resolved = decisions.alerts
    assert first.features == ("age",)
    assert 4000 < second.index < 4200
    assert any(re.fullmatch(r"country: new value XK in \d\d% of events", change) for change in second.changes)
    assert resolved.index < 8000
    assert decisions.accepted[8000:].all()


def test_events_like_the_reference_get_through_a_heavy_drift(rng, reference):
    table, hit = payments(rng, 4000), rng.random(4000) < 0.9
    table["age"][hit] = rng.normal(75, 2, hit.sum())
    accepted = Monitor(reference).decide(table).accepted[1000:]
    assert accepted[~hit[1000:]].mean() > 0.8
    assert accepted[hit[1000:]].mean() < 0.01


def test_abstentions_name_the_feature_and_follow_their_probability(rng, reference):
    table = payments(rng, 5000)
    table["age"] += 10
    decisions = Monitor(reference).decide(table)
    refused = [decision for decision in decisions if not decision.accepted]
    assert np.mean([decision.features == ("age",) for decision in refused]) > 0.95
    probability = decisions.accept_probability
    assert probability == pytest.approx(np.minimum(1, decisions.d / decisions.density_ratio))
    assert abs(decisions.accepted.sum() - probability.sum()) < 4 * np.sqrt(
        np.sum(probability * (1 - probability))
    )


def test_the_draw_depends_on_position_and_seed_alone(rng, reference):
    table = payments(rng, 2000)
    table["age"] += 15
    gate, other = Monitor(reference), Monitor(reference, seed=1)
    gate.observe(table)
    other.observe(table)
    positions = rng.integers(0, 2**63, 2000)
    first = gate.score(table, positions).accepted
    backwards = {name: values[::-1] for name, values in table.items()}
    assert (gate.score(backwards, positions[::-1]).accepted[::-1] == first).all()
    assert (other.score(table, positions).accepted != first).mean() > 0.05


def test_a_relation_between_categories_is_watched(rng):
    def stream(rows, matched):
        country = rng.integers(0, 3, rows)
        currency = country if matched else rng.permutation(country)
        noise = {f"flag{number}": rng.choice(["y", "n"], rows) for number in range(15)}
        return {
            "country": np.array(["US", "GB", "CH"])[country],
            "currency": np.array(["$", "£", "F"])[currency],
        } | noise

    decisions = Monitor(Reference.fit(stream(5000, True))).decide(
        joined(stream(2048, True), stream(2048, False))
    )
    assert decisions.alerts[0].index > 2048
    assert set(decisions.alerts[0].features) == {"country", "currency"}


def test_a_muted_feature_neither_alerts_nor_abstains_and_others_still_do(rng, reference):
    table = payments(rng, 5000)
    table["amount"] *= 1000
    table["age"][4000:] += 10
    gate = Monitor(reference, mute="amount")
    decisions = gate.decide(table)
    assert decisions.accepted[:4000].all()
    assert [alert.features for alert in decisions.alerts] == [("age",)]
    assert [feature.name for feature in gate.status().features if feature.muted] == ["amount"]


@pytest.mark.parametrize("shift", [10, 1000])
def test_max_abstain_rate_is_spent_on_the_riskiest_and_weakens_the_bound(rng, reference, shift):
    table = payments(rng, 8000)
    table["age"][rng.random(8000) < 0.7] += shift
    free, capped = Monitor(reference), Monitor(reference, max_abstain_rate=0.05)
    wanted, decisions = free.decide(table), capped.decide(table)
    refused = ~decisions.accepted[2000:]
    assert refused.mean() == pytest.approx(0.05, abs=0.012)
    assert (decisions.over_capacity == (decisions.accepted & ~wanted.accepted))[2000:].mean() > 0.97
    assert np.median(decisions.density_ratio[2000:][refused]) >= np.sort(decisions.density_ratio[2000:])[4800]
    assert capped.status().worst_case_cost > free.status().worst_case_cost


def test_the_realised_exposure_stays_near_d(rng, reference):
    table = payments(rng, 6000)
    table["age"] += 10
    gate = Monitor(reference)
    gate.decide(table)
    status = gate.status()
    assert 1 < status.exposure < 1.1 * status.d < status.worst_case_cost < 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"abstain_cost": 1}, "abstain on everything"),
        ({"window": 10}, "window"),
        ({"mute": ["amont"]}, "amont"),
        ({"mute": list(NORMAL)}, "nothing to watch"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(reference, settings, message):
    with pytest.raises(InputError, match=message):
        Monitor(reference, **settings)


def test_a_small_reference_is_refused_with_the_size_needed(rng):
    with pytest.raises(InputError, match=r"100 usable rows and needs at least 256"):
        Reference.fit(payments(rng, 100))


def test_copies_do_not_make_a_small_reference_large(rng):
    with pytest.raises(InputError, match="copies of 100 rows"):
        Reference.fit({name: np.tile(values, 40) for name, values in payments(rng, 100).items()})


def test_a_refused_batch_leaves_the_monitor_as_it_was(rng, reference):
    gate, table = Monitor(reference), payments(rng, 100)
    with pytest.raises(InputError, match="100 events but 3 timestamps"):
        gate.decide(table, [1, 2, 3])
    assert len(gate.decide(rows_of(table, 0, 0))) == 0
    assert gate.decide(table)[0].index == 0
