"""The same ordered events give the same results, however they are batched."""

import gc
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.scenarios import base, columns
from monitor import Monitor, Reference
from tests.support.streams import payments, rows_of

ROWS = 4500


def eventful(rng):
    """Two incidents, a recovery and some invalid events."""
    table = payments(rng, ROWS)
    first, second = sorted(rng.integers(200, 2200, 2))
    table["amount"][first:2600] *= rng.uniform(1.5, 3)
    table["country"][second:2600][rng.random(2600 - second) < 0.2] = "XK"
    table["items"] = table["items"].astype(object)
    table["items"][rng.random(ROWS) < 0.02] = "oops"
    return table


@pytest.mark.parametrize("seed", range(6))
def test_results_do_not_depend_on_batches(seed, reference):
    rng = np.random.default_rng(seed)
    table = eventful(rng)
    times = np.cumsum(rng.exponential(10.0 ** rng.integers(-4, 2), ROWS))
    settings = {"classifier": ["trees", "logistic"][seed % 2], "max_abstain_rate": [1, 1, 0.05][seed % 3]}
    if seed >= 4:
        reference = Reference.fit(
            payments(rng, 4000) | {"shop": rng.choice(["a", "b"], 4000)}, segment="shop"
        )
        table["shop"] = rng.choice(["a", "b", "new"], ROWS, p=[0.2, 0.79, 0.01])
    whole = Monitor(reference, **settings).decide(table, times)
    assert len(whole.alerts) >= 2
    assert not whole.accepted.all()

    cuts = np.unique(np.cumsum(rng.choice([1, 1, 2, 7, 31, 32, 33, 100, 700], 400)).clip(max=ROWS))
    gate, pieces = Monitor(reference, **settings), []
    for start, stop in zip([0, *cuts], cuts, strict=False):
        pieces += gate.decide(rows_of(table, start, stop), times[start:stop])
    assert pieces == list(whole)


def test_wide_data_trains_aside_and_decides_as_well_whatever_the_timing(rng):
    class Slow(ThreadPoolExecutor):
        trainings = 0

        def submit(self, train):
            self.trainings += 1
            return super().submit(lambda: time.sleep(0.05) or train())

    reference, x = Reference.fit(columns(base(rng, 4000, features=40))), base(rng, 6000, features=40)
    x[1500:, 7] += 1
    times = np.arange(6000) / 1000
    with ThreadPoolExecutor(1) as quick, Slow(1) as slow:
        whole = Monitor(reference, executor=quick).decide(columns(x), times)
        gate, pieces = Monitor(reference, executor=slow), []
        for rows in np.split(np.arange(6000), 60):
            pieces += gate.decide(columns(x[rows]), times[rows])
    assert slow.trainings >= 3
    assert pieces == list(whole)
    inline = Monitor(reference).decide(columns(x), times)
    assert whole.alerts[0] == inline.alerts[0]
    assert np.corrcoef(whole.accept_probability[4000:], inline.accept_probability[4000:])[0, 1] > 0.9


def test_one_event_at_a_time_equals_a_batch(rng, reference):
    table = rows_of(eventful(rng), 0, 2000)
    gate = Monitor(reference)
    singles = [
        gate.decide_one(dict(zip(table, values, strict=True))) for values in zip(*table.values(), strict=True)
    ]
    assert singles == list(Monitor(reference).decide(table))


def test_scoring_then_observing_each_block_equals_deciding(rng, reference):
    table = payments(rng, 1024)
    table["amount"][300:] *= 2
    gate, probabilities = Monitor(reference), []
    for start in range(0, 1024, 32):
        block = rows_of(table, start, start + 32)
        probabilities += gate.score(block).accept_probability.tolist()
        gate.observe(block)
    assert probabilities == Monitor(reference).decide(table).accept_probability.tolist()
    assert min(probabilities) < 0.5


def test_the_callers_arrays_may_be_reused(rng, reference):
    table = payments(rng, 200)
    gate, buffer = Monitor(reference), rows_of(payments(rng, 10), 0, 10)
    for start in range(0, 200, 10):
        for name, values in buffer.items():
            values[:] = table[name][start : start + 10]
        gate.decide(buffer)
        buffer["amount"][:] = 1e9
    other = Monitor(reference)
    other.decide(table)
    assert gate.status() == other.status()


def test_memory_stays_flat(rng, reference):
    gate = Monitor(reference, horizon=2048)

    def run(batches):
        for _ in range(batches):
            table = payments(rng, 1000)
            table["country"][::10] = [f"new-{number}" for number in rng.integers(0, 300, 100)]
            gate.decide(table, np.zeros(1000))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = run(20), run(50)
    finally:
        tracemalloc.stop()
    assert after - before < 50_000
