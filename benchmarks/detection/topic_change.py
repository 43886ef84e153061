"""How soon a new topic is caught among real sentence embeddings. No sentence is used twice in a run."""

import numpy as np

from benchmarks.figures import number, share
from monitor import Monitor, Reference

SEEDS = 5
REFERENCE_ROWS, CALM_EVENTS, CHANGED_EVENTS = 1500, 1000, 500


def _run(usual, new, new_share, seed):
    random = np.random.default_rng(seed)
    reference, calm, changed = np.split(random.permutation(usual), np.cumsum([REFERENCE_ROWS, CALM_EVENTS]))
    is_new = random.random((CHANGED_EVENTS, 1)) < new_share
    changed = np.where(is_new, random.permutation(new)[:CHANGED_EVENTS], changed[:CHANGED_EVENTS])
    gate = Monitor(Reference.fit({"text": reference}))
    before, after = gate.decide({"text": calm}), gate.decide({"text": changed})
    delay = after.alerts[0].index - CALM_EVENTS if after.alerts else np.inf
    return len(before.alerts), np.mean(~before.accepted), delay


def topic_rows(pairs):
    """Each pair is two files of embeddings, one a row: the usual topic's and the new one's."""
    for usual, new in (map(np.load, pair) for pair in pairs):
        for new_share in (1, 0.3):
            alerts, abstention, delays = np.transpose([_run(usual, new, new_share, s) for s in range(SEEDS)])
            yield {
                "Dimensions": usual.shape[1],
                "On the new topic": share(new_share),
                "Events until the alert": f"{number(delays.min())} to {number(delays.max())}",
                "Alerts before it": int(alerts.sum()),
                "Abstention before it": share(abstention.mean()),
            }
