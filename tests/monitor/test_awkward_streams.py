"""Ordinary but awkward data, through the public API: no alarm without a change, and the right one with."""

import numpy as np
import pytest

from monitor import InputError, Monitor, Reference
from tests.support.samples import merchant_visits

ROWS, CALM, CHANGED = 5000, 4000, 2500
QUIET_ABSTENTION = 0.005
STATES = [f"s{number}" for number in range(20)]


def with_share(share, value, draw):
    return lambda r, n: np.where(r.random(n) < share, value, draw(r, n))


def normal(r, n):
    return r.normal(size=n)


def choice(*values):
    return lambda r, n: np.array(values, object)[r.integers(0, len(values), n)]


def merchants(r, n):
    return np.array([f"m{i}" for i in r.zipf(1.3, n)], object)


def visits(r, n):
    return merchant_visits(n, r)


def surge(r, n):
    return np.where(r.random(n) < 0.25, choice("new-a", "new-b")(r, n), merchants(r, n))


def topics(width, shares):
    """Unit vectors around topic centres, with most of their variance in a few directions, as text has."""
    fixed = np.random.default_rng(width)
    centres, basis = fixed.normal(size=(len(shares), width)), fixed.normal(size=(30, width)) / 4

    def draw(r, n):
        vectors = centres[r.choice(len(shares), n, p=shares)] + r.normal(size=(n, 30)) @ basis
        vectors += r.normal(size=(n, width))
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    return draw


def tied(r, n):
    return r.choice([0.1, 0.2, 0.3, 0.7, 1 / 3], n)


def stream(draw, rows, seed):
    random = np.random.default_rng(seed)
    return {"x": draw(random, rows), "other": normal(random, rows)}


def assert_quiet(decisions):
    assert decisions.alerts == ()
    assert np.mean(~decisions.accepted) <= QUIET_ABSTENTION


def assert_names_x(decisions):
    assert decisions.alerts, "no alert"
    assert (decisions.alerts[0].state, decisions.alerts[0].features[0]) == ("firing", "x")


CHANGES = {
    "more missing": (with_share(0.05, np.nan, normal), with_share(0.3, np.nan, normal), "missing"),
    "newly missing": (normal, with_share(0.2, np.nan, normal), "missing"),
    "fewer missing": (with_share(0.5, np.nan, normal), normal, "missing"),
    "missing category": (choice("a", "b", "c", None), choice("a", "b", "c", None, None, None), "missing"),
    "more infinities": (with_share(0.02, np.inf, normal), with_share(0.3, np.inf, normal), ""),
    "constant wakes": (choice(0.25), normal, ""),
    "zero becomes a small rate": (choice(0), choice(0.003), "0.003"),
    "small codes become rates": (choice(0, 0, 1), choice(0.03, 0.03, 1), "0.03"),
    "all-null wakes": (choice(None), normal, ""),
    "all-null becomes an object": (choice(None), choice(None, {"amount": 1}), "missing"),
    "fewer zeros": (with_share(0.95, 0, normal), with_share(0.75, 0, normal), ""),
    "new code": (choice(1, 2, 3), choice(1, 2, 3, 4), "4"),
    "one of many": (choice(*STATES), with_share(0.15, "s7", choice(*STATES)), "s7"),
    "lost leading zero": (choice("01234", "10115"), choice(1234, 10115), "1234"),
    "mixed column": (choice(1, 2.0, "3", "4+"), choice(1, "4+", "4+"), ""),
    "surge of new values": (merchants, surge, "new-"),
    "surge among repeat visits": (visits, with_share(0.5, "new-a", visits), "new-a"),
    "topic at 384": (topics(384, [0.5, 0.5, 0]), topics(384, [0.35, 0.35, 0.3]), ""),
    "topic at 768": (topics(768, [0.5, 0.5, 0]), topics(768, [0.35, 0.35, 0.3]), ""),
}


@pytest.mark.parametrize(("usual", "changed", "words"), CHANGES.values(), ids=CHANGES)
def test_quiet_until_it_changes_and_then_named(usual, changed, words):
    gate = Monitor(Reference.fit(stream(usual, ROWS, 0)))
    assert_quiet(gate.decide(stream(usual, CALM, 1)))
    decisions = gate.decide(stream(changed, CHANGED, 2))
    assert_names_x(decisions)
    assert words in decisions.alerts[0].changes[0]


SAME = {
    "few floats nudged": (choice(1.0, 2.0), choice(1.001, 2.001)),
    "zero and one nudged": (choice(0.0, 1.0), choice(0.001, 1.001)),
    "zero after arithmetic": (choice(0), choice(0.1 + 0.2 - 0.3)),
    "few fractions nudged": (choice(0.5, 1.5), choice(0.501, 1.501)),
    "retyped codes": (choice(1, 2, 3), choice(1.0, "2", "3.0")),
    "retyped truths": (choice(True, False), choice("true", "False", "True", False)),
    "float32 ties": (tied, lambda r, n: tied(r, n).astype(np.float32)),
    "rounded ties": (tied, lambda r, n: np.char.mod("%.4f", tied(r, n))),
    "float32 constant": (choice(0.003467), choice(np.float32(0.003467))),
    "rounded constant": (choice(1 / 3), choice("0.333333")),
    "rounded floats": (normal, lambda r, n: normal(r, n).round(2)),
}


@pytest.mark.parametrize(("usual", "live"), SAME.values(), ids=SAME)
def test_the_same_values_written_differently_are_no_drift(usual, live):
    assert_quiet(Monitor(Reference.fit(stream(usual, ROWS, 0))).decide(stream(live, CALM, 1)))


def test_bookkeeping_columns_do_not_make_events_look_new():
    def booked(rows, start):
        row = np.arange(start, start + rows)
        books = {"n": row, "at": 1.7e9 + row, "id": [f"e{i}" for i in row]}
        return stream(normal, rows, start) | books | {"note": [f"call {i} was put on hold" for i in row]}

    assert_quiet(Monitor(Reference.fit(booked(ROWS, 0))).decide(booked(CALM, ROWS)))


def test_a_label_that_events_lack_is_named_at_once_but_a_vanishing_feature_is_drift():
    reference = Reference.fit(stream(normal, ROWS, 0))
    without = {"other": stream(normal, CHANGED, 2)["other"]}
    with pytest.raises(InputError, match="'x'"):
        Monitor(reference).decide(without)
    with pytest.raises(InputError, match="'x'"):
        Monitor(reference).decide_one({"other": 0.5})
    gate = Monitor(reference)
    assert_quiet(gate.decide(stream(normal, 500, 1)))
    assert_names_x(gate.decide(without))


def test_an_embedding_of_the_wrong_length_is_an_invalid_event():
    draw = topics(16, [1])
    gate = Monitor(Reference.fit(stream(draw, ROWS, 0)))
    [vector] = draw(np.random.default_rng(1), 1).tolist()
    decisions = gate.decide([{"x": x, "other": 0} for x in (vector, vector[:-1], vector)])
    assert [decision.reason for decision in decisions] == [None, "invalid_event", None]


ORDERS = {
    "sorted by the feature": lambda table, r: np.argsort(table["x"]),
    "sorted by a label": lambda table, r: np.argsort(table["x"] + normal(r, ROWS) / 2 > 0, kind="stable"),
    "each row ten times": lambda table, r: np.repeat(np.arange(ROWS // 5), 10),
    "resampled": lambda table, r: r.integers(0, ROWS // 5, 2 * ROWS),
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_a_sorted_or_duplicated_reference_is_neither_deaf_nor_noisy(order):
    table = stream(normal, ROWS, 0)
    rows = order(table, np.random.default_rng(3))
    reference = Reference.fit({name: column[rows] for name, column in table.items()})
    gate = Monitor(reference)
    assert_quiet(gate.decide(stream(normal, CALM, 1)))
    heard = gate.decide(stream(lambda r, n: normal(r, n) + 1, CHANGED, 2)).alerts
    assert heard or any("sorted" in note for note in reference.insight.notes)


def test_a_reference_sorted_by_a_long_tailed_category_still_hears_it():
    table = stream(merchants, ROWS, 0)
    gate = Monitor(Reference.fit({name: column[np.argsort(table["x"])] for name, column in table.items()}))
    assert_quiet(gate.decide(stream(merchants, CALM, 1)))
    assert_names_x(gate.decide(stream(with_share(0.2, "m3", merchants), CHANGED, 2)))


def test_eight_events_raise_no_alert_by_chance():
    reference = Reference.fit(stream(merchants, 1000, 0))
    assert not any(Monitor(reference).decide(stream(merchants, 8, seed)).alerts for seed in range(1, 51))
