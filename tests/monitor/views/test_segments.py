import numpy as np
import pytest

from monitor import InputError, Monitor, Reason, Reference

REGIONS = np.array(["north", "south", "east"], object)


def traffic(rng, rows, mix):
    """Regions that differ strongly, in level, spread and categories."""
    region = rng.choice(3, rows, p=mix)
    amount = rng.normal(np.array([0, 3, -4])[region], np.array([1, 2, 0.5])[region])
    return {
        "region": REGIONS[region],
        "amount": amount,
        "fee": amount * np.array([1, -1, 0])[region] + rng.normal(size=rows),
        "card": np.where(rng.random(rows) < np.array([0.9, 0.5, 0.1])[region], "debit", "credit"),
    }


@pytest.fixture(scope="module")
def segmented():
    table = traffic(np.random.default_rng(1), 10_000, [0.5, 0.3, 0.2])
    table["region"][:20] = "west"
    return Reference.fit(table, segment="region")


def test_a_change_of_mix_is_no_drift(rng, segmented):
    gate = Monitor(segmented)
    for mix in ([0.5, 0.3, 0.2], [0.05, 0.05, 0.9], [0, 1, 0]):
        decisions = gate.decide(traffic(rng, 10_000, mix))
        assert not decisions.alerts
        assert 1 - decisions.accept_probability.mean() <= 0.005


def test_the_same_change_is_drift_without_segments(rng):
    gate = Monitor(Reference.fit(traffic(rng, 10_000, [0.5, 0.3, 0.2])))
    assert gate.decide(traffic(rng, 200, [0.05, 0.05, 0.9])).alerts


@pytest.mark.parametrize("mix", [[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]])
def test_a_drift_inside_one_segment_is_caught_and_names_it(rng, segmented, mix):
    table = traffic(rng, 8000, mix)
    south = table["region"] == "south"
    table["amount"][south] += 3
    gate = Monitor(segmented)
    decisions = gate.decide(table)
    assert decisions.alerts[0].index < 2000
    assert decisions.alerts[0].segments == ("south",)
    assert gate.status().segment_magnitudes[0][0] == "south"
    refused = 1 - decisions.accept_probability[4000:]
    assert refused[south[4000:]].mean() > 0.3
    assert refused[~south[4000:]].mean() < 0.05


@pytest.mark.parametrize("region", ["west", "moon", None])
def test_a_thin_or_unknown_segment_is_outside_the_reference(segmented, region):
    decision = Monitor(segmented).decide_one({"region": region, "amount": 0, "fee": 0, "card": "debit"})
    assert (decision.reason, decision.features) == (Reason.OUTSIDE_REFERENCE, ("region",))
    assert any("west" in note for note in segmented.insight.notes)


def test_the_hour_of_the_event_time_can_be_the_segment(rng):
    def load(seconds):
        return rng.normal(3 * (seconds % 86_400 >= 43_200), 1)

    seconds = rng.uniform(0, 7 * 86_400, 20_000)
    reference = Reference.fit(
        {"time": 1.7e9 // 86_400 * 86_400 + seconds, "load": load(seconds)}, time="time", segment="hour"
    )
    live = 43_200 - 400 + np.arange(8000) / 10
    assert not Monitor(reference).decide({"load": load(live)}, live).alerts
    # The afternoon's load at three in the morning is ordinary overall, and drift for its hour.
    alerts = Monitor(reference).decide({"load": load(live[-500:])}, 3 * 3600 + np.arange(500) / 10).alerts
    assert alerts[0].segments == ("03:00 UTC",)
    assert alerts[0].changes[0].startswith(("load: median 0.", "load: median -0."))
    with pytest.raises(InputError, match="need timestamps"):
        Monitor(reference).decide({"load": [0.0]})
