"""How soon a new topic is caught among real sentence embeddings.

    python -m benchmarks.topic_change USUAL.npy NEW.npy

Each file is a matrix with one sentence's embedding a row. No sentence is used twice in a run.
"""

import sys

import numpy as np

from monitor import Monitor, Reference

SEEDS = 5
REFERENCE_ROWS, CALM_EVENTS, CHANGED_EVENTS = 1500, 1000, 500


def run(usual, new, share, seed):
    random = np.random.default_rng(seed)
    reference, calm, changed = np.split(random.permutation(usual), np.cumsum([REFERENCE_ROWS, CALM_EVENTS]))
    is_new = random.random((CHANGED_EVENTS, 1)) < share
    changed = np.where(is_new, random.permutation(new)[:CHANGED_EVENTS], changed[:CHANGED_EVENTS])
    gate = Monitor(Reference.fit({"text": reference}))
    before, after = gate.decide({"text": calm}), gate.decide({"text": changed})
    delay = after.alerts[0].index - CALM_EVENTS if after.alerts else np.inf
    return len(before.alerts), np.mean(~before.accepted), delay


if __name__ == "__main__":
    usual, new = map(np.load, sys.argv[1:3])
    for share in (1, 0.3):
        alerts, abstention, delays = zip(
            *(run(usual, new, share, seed) for seed in range(SEEDS)), strict=True
        )
        print(
            f"{usual.shape[1]} dimensions, {share:.0%} new: delays {sorted(delays)}; before it, "
            f"{sum(alerts)} alerts and {np.mean(abstention):.2%} abstention"
        )
