"""What demur does when the stream drifts: delay, attribution, cost and recovery."""

import numpy as np
from scipy import stats

from benchmarks.figures import Figure, share
from benchmarks.oracle import oracle_policy, worst_case_cost
from benchmarks.scenarios import DRIFTED, DRIFTS, base, columns, drifting_stream, live_generator, random_onset
from benchmarks.watch import base_reference, watch

DELAY_TARGETS = {
    "mean": 112,
    "mean-1": 48,
    "spread": 96,
    "flip": 48,
    "cluster": 880,
    "tails": 192,
    "all-0.3": 96,
    "all-1": 40,
    "xor": 940,
}
UNTUNED_SEEDS = range(100, 180)
"""No constant was chosen by looking at these."""
PATIENCE = 6144
"""A drift that is not announced within this many events counts as missed."""
SETTLED = slice(6144, 12_288)
"""The events of a drift over which its cost is taken."""
ONSET = 256
"""The events of a drift over which its leak is taken."""
RECOVERY = 2000
STRONG = dict.fromkeys(("mean-1", "flip", "all-1"), 200)
"""Drifts that must resolve within so many events of their end."""
RAMP_ROWS = 20_000


def _first_alerts(name, seeds):
    """For each seed, the delay and whether the drifted feature led the alert."""
    for seed in seeds:
        x, onset = drifting_stream(name, seed, PATIENCE)
        seen = watch(base_reference(seed), columns(x), until_alert_after=onset)
        alert = seen.first_alert(onset)
        yield seen.delay(onset), alert is not None and alert.features[:1] == (DRIFTS[name].feature,)


def delays(seeds, names):
    for name in names:
        found, blamed = np.transpose([*_first_alerts(name, [*range(seeds), *UNTUNED_SEEDS])])
        yield {
            "Drift": name,
            "Median delay": Figure(np.median(found[:seeds]), at_most=DELAY_TARGETS[name]),
            f"On {len(UNTUNED_SEEDS)} other seeds": Figure(
                np.median(found[seeds:]), at_most=DELAY_TARGETS[name]
            ),
            "Longest": Figure(max(found)),
            "Named first": share(np.mean(blamed), at_least=0.95) if DRIFTS[name].feature else "",
        }


def _costs(name, seed):
    x, onset = drifting_stream(name, seed, SETTLED.stop)
    policy = watch(base_reference(seed), columns(x)).accept_probability[onset:]
    settled = x[onset:][SETTLED]
    ratio = DRIFTS[name].ratio(settled)
    policies = policy[SETTLED], oracle_policy(DRIFTS[name], settled), np.ones(len(settled))
    accepted = policy[SETTLED].mean()
    leak = policy[:ONSET].sum() - ONSET * accepted
    return *(worst_case_cost(each, ratio) for each in policies), accepted, leak


def costs(seeds, names):
    ratios = []
    for name in names:
        ours, oracle, ungated, accepted, leak = np.median([_costs(name, s) for s in range(seeds)], axis=0)
        ratios.append(ours / oracle)
        row = {
            "Drift": name,
            "demur": ours,
            "Oracle": oracle,
            "Accept all": ungated,
            "demur / oracle": Figure(ratios[-1], at_most=1.45),
            "Accepted": share(accepted, at_least=0.05 if name == "all-1" else None),
            f"Extra accepted in first {ONSET}": round(leak),
        }
        yield row
    overall = {"Drift": "geometric mean", "demur / oracle": Figure(stats.gmean(ratios), at_most=1.25)}
    yield dict.fromkeys(row, "") | overall


def _passing_drift(name, seed):
    """Returns the stream and the event at which its drift is over."""
    if name != "ramp":
        x, onset = drifting_stream(name, seed, PATIENCE, calm_after=2 * RECOVERY)
        return x, onset + PATIENCE
    rng = live_generator(seed)
    onset = random_onset(rng)
    x = base(rng, onset + RAMP_ROWS + 2 * RECOVERY)
    x[onset : onset + RAMP_ROWS, DRIFTED] += np.linspace(0, 0.5, RAMP_ROWS)
    return x, onset + RAMP_ROWS


def recoveries(seeds, names):
    for name in names:
        alerts, lags, abstentions = [], [], []
        for seed in range(seeds):
            x, end = _passing_drift(name, seed)
            seen = watch(base_reference(seed), columns(x))
            alerts.append(len(seen.firings))
            resolved = seen.alerts and seen.alerts[-1].state == "resolved"
            lags.append(seen.alerts[-1].index - end if resolved else np.inf)
            abstentions.append(seen.abstention(end + RECOVERY))
        yield {
            "Drift": name,
            "Runs with exactly one alert": share(np.mean(np.equal(alerts, 1)), at_least=1),
            "Resolved after, median": Figure(np.median(lags)),
            "Longest": Figure(max(lags), at_most=STRONG.get(name, RECOVERY)),
            "Abstention afterwards, worst": share(max(abstentions), at_most=0.005),
        }
