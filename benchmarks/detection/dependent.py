"""Stationary streams whose events depend on each other in ways that AR(1) does not cover."""

import numpy as np
from scipy import signal

from benchmarks.figures import Figure, share
from benchmarks.scenarios import REFERENCE_ROWS, columns
from benchmarks.watch import watch
from monitor import Reference

FEATURES = 5
OPEN_SESSIONS, SESSION_EVENTS = 50, 20


def autoregressive(rng, rows, memory):
    """AR(1) of unit variance from its first row on, (rows, FEATURES)."""
    noise = rng.standard_normal((rows, FEATURES))
    noise[1:] *= np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], noise, axis=0)


def sessions(rng, rows):
    """Each event is from one of the open sessions, and shares half its variance with it."""
    slot, opens = rng.integers(OPEN_SESSIONS, size=rows), rng.random(rows) < 1 / SESSION_EVENTS
    shared = np.empty((rows, FEATURES))
    for each in range(OPEN_SESSIONS):
        session = np.cumsum(opens[slot == each])
        shared[slot == each] = rng.standard_normal((len(session) + 1, FEATURES))[session]
    return (shared + autoregressive(rng, rows, 0)) / np.sqrt(2)


def weak_wander(rng, rows):
    return autoregressive(rng, rows, 0) + 0.15 * autoregressive(rng, rows, 0.999)


def long_memory(rng, rows):
    return sum(autoregressive(rng, rows, memory) for memory in (0, 0.9, 0.99, 0.999))


def clustered_volatility(rng, rows):
    return autoregressive(rng, rows, 0) * np.exp(0.5 * autoregressive(rng, rows, 0.99))


DEPENDENT = {draw.__name__: draw for draw in (sessions, weak_wander, long_memory, clustered_volatility)}


def run(name, seed, events):
    x = DEPENDENT[name](np.random.default_rng([seed, 2]), REFERENCE_ROWS + events)
    return watch(Reference.fit(columns(x[:REFERENCE_ROWS])), columns(x[REFERENCE_ROWS:]))


def _row(name, runs, alerts_a_million=None, alert_share=None):
    events = sum(len(each.accept_probability) for each in runs)
    alerts = sum(len(each.firings) for each in runs)
    return {
        "Stream": name.replace("_", " "),
        "Events": events,
        "False alerts a million": Figure(1e6 * alerts / events, at_most=alerts_a_million),
        "Alert on": share(np.mean([each.alert_share for each in runs]), at_most=alert_share),
        "Abstention": share(np.mean([each.abstention() for each in runs])),
    }


def dependent_rows(seeds, events):
    runs = []
    for name in DEPENDENT:
        runs += [run(name, seed, events) for seed in seeds]
        yield _row(name, runs[-len(seeds) :])
    yield _row("all four", runs, alerts_a_million=5, alert_share=0.02)
