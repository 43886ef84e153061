"""A fit watches what varies, each value on its own scale, or says that it cannot."""

import numpy as np
import pytest

from monitor import InputError, Monitor, Reference
from monitor.comparison import compare
from monitor.inference.adequacy import warnings_of
from monitor.inference.inference import infer_schema
from tests.support.logs import applicants

N = 600
random = np.random.default_rng(0)
NOISE = random.normal(size=N)
IDS = [random.bytes(8).hex() + "x" for _ in range(N)]


def kinds(table, **options):
    return {finding.name: finding.kind for finding in infer_schema(table, **options)[1]}


def test_a_small_entry_of_a_list_is_watched_and_named():
    gate = Monitor(Reference.fit({"row": applicants(1500, 1)}))
    assert not gate.decide({"row": applicants(500, 2)}).alerts
    assert gate.decide({"row": applicants(300, 3, age_factor=1.5)}).alerts[0].features == ("row[1]",)


def test_options_reach_a_list_and_its_entries():
    rows = {"row": applicants(N, 1)}
    assert list(kinds(rows).values()) == ["numeric", "numeric", "numeric", "categorical"]
    assert list(kinds(rows, ignore=["row[0]"], numeric=["row[3]"]).values()) == [None, *["numeric"] * 3]
    assert list(kinds({"e": random.normal(size=(N, 2))}, numeric=["e"])) == ["e[0]", "e[1]"]
    with pytest.raises(InputError, match=r"row\[4\]"):
        kinds(rows, ignore=["row[4]"])


def test_an_embedding_with_a_few_dead_or_loud_dimensions_stays_whole():
    vectors = random.normal(size=(N, 384))
    vectors[:, :3] *= 1e-30
    vectors[:, 3] *= 10
    assert kinds({"features": vectors}) == {"features": "embedding"}
    vectors[:, 3] *= 1000
    assert len(kinds({"features": vectors})) == 384
    assert kinds({"text_embedding": vectors}) == {"text_embedding": "embedding"}


def test_unlike_entries_that_are_watched_whole_get_the_warning():
    scales = 10.0 ** (np.arange(600) % 6)
    assert warnings_of(infer_schema({"row": random.normal(size=(100, 600)) * scales})[1])
    assert not warnings_of(infer_schema({"row": random.normal(size=(100, 600))})[1])


def test_a_few_failed_formulas_are_missing_and_many_stop_the_fit():
    assert Reference.fit({"x": ["#DIV/0!"] * 30 + [*NOISE[30:]]}).rows == N
    with pytest.raises(InputError, match="#VALUE!"):
        Reference.fit({"x": ["#VALUE!"] * 200 + [*NOISE[200:]]})


@pytest.mark.parametrize(
    ("name", "values", "watched"),
    [
        ("rss_bytes", random.normal(1.5e9, 1e6, N).round(), True),
        ("heap", random.normal(1.5e9, 1e8, N).round(), True),
        ("wait_time_ns", random.normal(1.5e9, 1e8, N).round(), True),
        ("market_cap", random.normal(1.5e12, 1e11, N), True),
        ("salary", random.integers(40_000, 50_000, N), True),
        ("spend_to_date", random.integers(15_000, 25_000, N), True),
        ("wait_time", random.integers(15_000, 25_000, N), True),
        ("lifetime_value", random.integers(40_000, 50_000, N), True),
        ("steps_day", random.integers(11_000, 25_000, N), True),
        ("uptime", random.normal(1.5e9, 1e8, N).round(), True),
        ("disk", random.normal(1.5e12, 1e9, N).round(), True),
        ("rpm", random.integers(20_000, 20_030, N), True),
        ("shipped", random.integers(20_000, 20_030, N), False),
        ("c7", 20_089 + np.arange(N) // 30 + random.integers(0, 5, N), False),
        ("price_date", random.integers(20_000, 20_030, N), False),
        ("createdAt", random.integers(1.70e9, 1.71e9, N), False),
        ("c7", np.sort(random.integers(1.70e9, 1.71e9, N)), False),
        ("c7", random.integers(1.70e12, 1.71e12, N), False),
        ("c7", 20_089 + np.arange(N) // 75, False),
        ("c7", 45_658 + np.arange(N) / 24, False),
        ("shipped_on", random.integers(20_000, 20_200, N), False),
        ("OrderDate", np.full(N, 45_658), False),
    ],
)
def test_a_number_is_a_time_only_if_its_name_or_order_agrees(name, values, watched):
    assert (kinds({name: values, "x": NOISE})[name] is not None) == watched


@pytest.mark.parametrize("others", [{}, {"blob": IDS}, {"at": ["2025-01-01"] * N}])
def test_a_fit_on_constants_is_refused(others):
    with pytest.raises(InputError, match="No column is left to watch that varies"):
        Reference.fit({"model": ["m1"] * N, "version": [1.5] * N} | others)


def test_it_is_said_when_most_of_the_data_is_left_out():
    ragged = [[1.0] * (5 + at % 9) for at in range(N)]
    [warning] = warnings_of(infer_schema({"a": NOISE, "b": -NOISE, "items": ragged})[1])
    assert "items" in warning
    assert not warnings_of(infer_schema({"a": NOISE, "id": IDS, "at": ["2025-01-01"] * N})[1])
    assert not warnings_of(infer_schema({"a": NOISE, "items": ragged}, ignore=["items"])[1])


@pytest.mark.parametrize("share", [0.06, 0.3])
def test_a_fit_with_many_unreadable_values_stops(share):
    spoiled = [IDS[at] if at < share * N else value for at, value in enumerate(NOISE)]
    with pytest.raises(InputError, match="'x' holds"):
        Reference.fit({"x": spoiled, "y": NOISE})


def test_ordering_by_time_is_advised_only_where_it_would_help():
    table = {"x": NOISE, "a": ["2025-01-01"] * N, "b": ["2025-01-02"] * N, "c": ["01/02/2025"] * N}
    advised = [
        [f.name for f in infer_schema(table, time=time)[1] if "`time`" in f.why] for time in (None, "a")
    ]
    assert advised == [["a", "b"], []]


@pytest.mark.parametrize("store", [np.float32, lambda values: np.array([float(f"{v:.6g}") for v in values])])
def test_another_precision_is_no_drift_in_a_comparison(store):
    table = {"price": random.choice([4.99, 10 / 3, 14.99], N), "rate": np.full(N, 0.1), "x": NOISE}
    result = compare(table, {name: store(values) for name, values in table.items()})
    assert (result.drift, result.magnitude) == (False, 0)


def test_a_small_real_difference_is_still_drift():
    assert compare({"x": 4070 + NOISE / 20}, {"x": 4070.1 + random.normal(size=N) / 20}).drift
