"""Incidents on streams: one for each feature and kind, with a start, an end and an onset."""

from types import SimpleNamespace

import numpy as np
import pytest

from monitor import InputError, Monitor, Reference
from monitor.alerts.incidents import Incidents
from monitor.drift import Change, ChangeKind
from monitor.settings import BLOCK


def table(count, seed, width=3):
    random = np.random.default_rng(seed)
    region = random.choice(4, count, p=(0.4, 0.3, 0.2, 0.1))
    columns = {f"x{at}": random.normal(size=count) for at in range(width)}
    return columns | {
        "price": 3 * region + random.normal(size=count),
        "region": np.array(list("NESW"), object)[region],
    }


@pytest.fixture(scope="module")
def fitted():
    return Reference.fit(table(8000, 0))


def every(gate):
    return sorted([*gate.incidents.ended, *gate.incidents.open], key=lambda incident: incident.index)


def test_a_fault_during_another_has_its_own_start_end_and_record(fitted):
    live = table(12_000, 1)
    live["region"][1000::8] = "Mars"
    live["x1"][5000:7000] = np.nan
    gate = Monitor(fitted)
    alerts = gate.observe(live)
    first, second = every(gate)
    assert [(each.feature, each.kind) for each in (first, second)] == [
        ("region", "new_value"),
        ("x1", "missing"),
    ]
    assert first.onset != second.onset
    assert first.ended_index is None
    assert abs(second.began_index - 5000) <= 64
    assert 7000 <= second.ended_index < 8500
    assert [(alert.state, len(alert.incidents)) for alert in alerts] == [("firing", 1), ("changed", 2)]
    assert gate.status().incidents == (first,)


def test_a_second_kind_of_change_in_one_feature_is_announced(fitted):
    live = table(8000, 2)
    live["x0"][1000:] += 1
    live["x0"][5000:] = np.nan
    gate = Monitor(fitted)
    alerts = gate.observe(live)
    assert [each.kind for each in every(gate) if each.feature == "x0"] == ["shift", "missing"]
    assert any(5000 < alert.index < 5300 and alert.state == "changed" for alert in alerts)


def test_a_fault_in_twenty_columns_is_one_onset():
    live = table(6000, 3, width=24)
    for at in range(20):
        live[f"x{at}"][3000:] = np.nan if at % 2 else live[f"x{at}"][3000:] + 0.5 + at / 10
    gate = Monitor(Reference.fit(table(6000, 0, width=24)))
    gate.observe(live)
    found = {(each.feature, each.onset) for each in every(gate)}
    broken = {f"x{at}" for at in range(20)}
    assert {pair for pair in found if pair[0] in broken} == {(name, 1) for name in broken}


def onsets_of(*found):
    """Each is a feature, a kind, a magnitude, and the blocks at which it began, was found and was gone."""

    def latest(age):
        return SimpleNamespace(index=np.array([BLOCK * block - age]), times=np.array([np.nan]))

    incidents = Incidents(0.03, SimpleNamespace(latest=latest), lambda *_: "")
    for block in range(1, 400):
        changes = [
            Change(feature, ChangeKind(kind), magnitude, BLOCK * (block - began))
            for feature, kind, magnitude, began, first, gone in (("a", "missing", 0.9, 0, 1, 400), *found)
            if first <= block < gone
        ]
        incidents.step(block, changes, alert_is_on=True)
    return [each.onset for each in every(SimpleNamespace(incidents=incidents))[1:]]


FLAPPING = [("b", "stuck", 0.5, at - 1, at, at + 4) for at in range(20, 200, 30)]


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        pytest.param(FLAPPING, [2, 2], id="comes and goes"),
        pytest.param([FLAPPING[0], FLAPPING[-1]], [2, 3], id="comes back much later"),
        pytest.param([*FLAPPING, ("c", "missing", 0.5, 49, 51, 60)], [2, 2, 3], id="new, as another returns"),
        pytest.param([FLAPPING[0], ("b", "shift", 0.5, 23, 24, 90)], [2, 2], id="goes on as a shift"),
        pytest.param([("b", "shift", 0.5, 19, 20, 50), ("b", "jump", 0.5, 49, 50, 60)], [2, 3], id="breaks"),
        pytest.param(
            [("b", "shift", 0.5, 0, 40, 400), ("c", "shift", 0.5, 30, 80, 400)], [1, 1], id="join one by one"
        ),
        pytest.param([("b", "shift", 0.06, 1, 20, 400)], [1], id="slight, from the same start"),
        pytest.param([("b", "shift", 0.06, 100, 160, 220)], [], id="slight, and later"),
        pytest.param(
            [("b", "shift", 0.06, 100, 110, 120), ("b", "shift", 0.2, 100, 120, 400)], [2], id="grows"
        ),
        pytest.param([("b", "missing", 0.06, 100, 110, 400)], [2], id="slight, but broken"),
    ],
)
def test_during_a_long_fault_only_what_is_new_gets_an_onset(found, expected):
    assert onsets_of(*found) == expected


def with_new_region(share, seed):
    live = table(12_000, seed)
    live["region"][np.random.default_rng(seed + 100).random(12_000) < share] = "Mars"
    return live


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_an_allowed_value_is_accepted_and_raises_nothing(fitted, share):
    live = with_new_region(share, 4)
    assert Monitor(fitted).observe(live)
    decisions = Monitor(fitted, allow="region=Mars").decide(live)
    assert not decisions.alerts
    assert decisions.accepted.mean() > 0.999


@pytest.mark.parametrize(("value", "kind"), [("Venus", "new_value"), (None, "missing"), ("W", "shift")])
def test_the_rest_of_an_allowed_column_is_watched_however_it_is_batched(fitted, value, kind):
    live = with_new_region(0.2, 5)
    live["region"][6000::4] = value
    whole, pieces = (Monitor(fitted, allow=["region=Mars"]) for _ in range(2))
    alerts = whole.observe(live)
    assert alerts[0].index > 6000
    assert ("region", kind) in [(each.feature, each.kind) for each in every(whole)]
    parts = [
        {name: values[rows] for name, values in live.items()} for rows in np.array_split(range(12_000), 7)
    ]
    assert sum(map(pieces.observe, parts), ()) == alerts


@pytest.mark.parametrize("pair", ["region", "price=3", "nothing=N", "region="])
def test_what_cannot_be_allowed_is_named(fitted, pair):
    with pytest.raises(InputError, match=repr(pair)):
        Monitor(fitted, allow=[pair])
