import csv
import io
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from connectors.files.review_file import inert, review_table
from monitor import Monitor, Reference, Review
from monitor.feedback.review import Pick
from tests.support.sales import sales


def two_faults():
    """15% of events come from a new region, and 5% have an amount far out of range."""
    table = pd.DataFrame(sales(6000, 1))
    table.loc[table.index % 20 < 3, "region"] = "mars"
    table.loc[table.index % 20 == 3, "amount"] += 1e5
    return table


def picks_of(reference, table, size, step):
    gate, review = Monitor(reference), Review(reference, size)
    for start in range(0, len(table), step):
        batch = table[start : start + step]
        review.add(batch, gate.decide(batch))
    return review.take()


def test_regions_get_their_share_of_the_picks_however_events_are_batched(reference):
    table = two_faults()
    picks = picks_of(reference, table, 80, step=6000)
    regions = Counter(pick.decision.features for pick in picks)
    assert len(picks) == 80
    assert regions["region",] == pytest.approx(60, abs=6)
    assert regions["amount",] == pytest.approx(20, abs=6)
    assert not any(pick.decision.accepted for pick in picks)
    assert [pick.event for pick in picks] == table.iloc[[p.decision.index for p in picks]].to_dict("records")
    assert np.median([pick.decision.index for pick in picks]) == pytest.approx(3000, abs=1000)
    assert picks_of(reference, table, 80, step=700) == picks


def test_a_stuck_record_is_picked_once_and_an_invalid_one_never(reference):
    stuck, broken = {"region": "mars", "amount": 1, "score": 0}, {"region": "eu", "amount": "x", "score": 0}
    events = [stuck, broken] * 30 + [stuck | {"region": "venus"}]
    gate, review = Monitor(reference), Review(reference, 10)
    review.add(events, gate.decide(events))
    assert [pick.event["region"] for pick in review.take()] == ["mars", "venus"]
    review.add(events, gate.decide(events))
    assert review.take() == ()


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\t=1", "\r=1", "a;=1", 'a,"=1', "a\n-A1", "\uff1d1"]
)
def test_text_never_starts_a_formula_under_any_separator(text):
    table = review_table([Pick(None, {text: text, "n": -1.5})], Path("r.csv"), None, None).decode()
    for separator in ",;\t":
        cells = [c for row in csv.reader(io.StringIO(table, newline=""), delimiter=separator) for c in row]
        assert not [c for c in cells if c != "-1.5" and c.strip().startswith((*"=+-@", "\uff1d"))]
    assert table.endswith(",-1.5\r\n")


@pytest.mark.parametrize("text", ["-5", "+44", "-1.5e-3", "-0,5", "[-0.1, -0.2]", "a-b", "me@example.com"])
def test_numbers_and_plain_text_stay_as_they_are(text):
    assert inert(text) == text


def test_nested_events_keep_their_values_in_each_format():
    picks = [Pick(None, {"a": {"b": 1.25}, "c": "=x\ud800", "d": float("inf"), "e": None})]
    assert review_table(picks, Path("r.csv"), ";", ",") == b"a.b;c;d;e\r\n1,25;'=x?;inf;\r\n"
    written = json.loads(review_table(picks, Path("r.jsonl"), None, None))
    assert written == {"a": {"b": 1.25}, "c": "=x?", "d": "inf", "e": None}


@pytest.mark.parametrize("rows", [3000, 70_000])
def test_reviewed_rows_are_all_kept_and_spread_whatever_their_time(rows):
    values = np.append(np.random.default_rng(0).normal(size=rows), 10 + np.arange(100) / 100)
    sample = Reference.fit({"at": np.arange(rows + 100), "x": values}, time="at", reviewed=100).sample
    places = np.flatnonzero(sample.numbers[0] >= 10)
    assert len(places) == 100
    assert np.diff(places).min() >= len(sample) // 100 - 1
