"""The join of outcomes to decisions, against dictionaries, and what it forgets and holds."""

import tracemalloc

import numpy as np
import pytest

from monitor.feedback.matching import OUTCOME, Matcher, decided_rows


def decisions_of(stamps):
    rows = decided_rows(len(stamps))
    rows["stamp"] = stamps
    return rows


def outcomes_of(costs):
    rows = np.zeros(len(costs), OUTCOME)
    rows["cost"] = costs
    return rows


def keys_from(start, count):
    """Scattered over all 64 bits, as hashes are."""
    return np.arange(start, start + count).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)


@pytest.mark.parametrize("seed", range(4))
def test_it_pairs_the_first_outcome_of_each_key_with_its_first_decision(seed):
    random, matcher, firsts = np.random.default_rng(seed), Matcher(8000), ({}, {})
    for _ in range(200):
        count, side = random.choice([0, 1, 5, 30, 700], p=[0.1, 0.3, 0.3, 0.25, 0.05]), random.integers(2)
        keys, values = random.choice(keys_from(0, 4000), count), random.random(count)
        new = [
            key
            for key, value in zip(keys, values, strict=True)
            if firsts[side].setdefault(key, value) == value
        ]
        if side:
            decided, outcomes, unrepeated = matcher.add_outcomes(keys, outcomes_of(values))
            assert unrepeated == len(new)
        else:
            decided, outcomes = matcher.add_decisions(keys, decisions_of(values))
        pairs = [(firsts[0][key], firsts[1][key]) for key in new if key in firsts[not side]]
        assert list(zip(decided["stamp"], outcomes["cost"], strict=True)) == pairs


@pytest.mark.parametrize("count", [5000, 4800, 4801])
def test_the_latest_decisions_are_all_kept_and_the_oldest_forgotten(count):
    matcher, keys = Matcher(1600), keys_from(0, count)
    for some in np.array_split(np.arange(count), 70):
        matcher.add_decisions(keys[some], decisions_of(some))
    found = matcher.add_outcomes(keys, outcomes_of(np.ones(count)))[0]["stamp"]
    assert 1600 <= len(found) <= 1700
    assert found.tolist() == list(range(count - len(found), count))


def test_an_outcome_that_outwaits_its_key_is_still_paired_once():
    matcher, key = Matcher(160), keys_from(1000, 1)
    matcher.add_outcomes(key, outcomes_of([1]))
    for start in range(0, 400, 50):
        matcher.add_decisions(keys_from(start, 50), decided_rows(50))
        matcher.add_outcomes(keys_from(start, 50), outcomes_of(np.ones(50)))
    matcher.add_outcomes(key, outcomes_of([2]))
    assert [matcher.add_decisions(key, decided_rows(1))[1]["cost"].tolist() for _ in range(2)] == [[1], []]


def test_a_pair_leaves_little_more_than_its_key():
    tracemalloc.start()
    matcher = Matcher(100_000)
    for start in range(1000, 250_000, 1000):
        matcher.add_decisions(keys_from(start, 1000), decided_rows(1000))
        matcher.add_outcomes(keys_from(start - 1000, 1000), outcomes_of(np.ones(1000)))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 12 * 100_000
