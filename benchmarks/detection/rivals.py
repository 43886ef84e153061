"""demur and its peers on the same streams, each peer at its best setting for each drift."""

import json
from dataclasses import dataclass

import numpy as np

from benchmarks.environments import call
from benchmarks.figures import RESULTS, Figure, share
from benchmarks.peers.trial import CORRELATED_EVENTS, MEMORIES, PATIENCE, STRETCH, calm_stream
from benchmarks.scenarios import DRIFTS, columns, drifting_stream
from benchmarks.watch import base_reference, watch

MATCHED = 1_000_000
"""demur's target is one false alert in this many events. Slow peers get a shorter, more lenient run."""


@dataclass(frozen=True)
class Peer:
    environment: str | None
    detector: str
    settings: tuple
    """Window sizes, or ADWIN's deltas."""
    calm_events: int = MATCHED
    seeds: int = 20


PEERS = {
    "river ADWIN": Peer(None, "per_feature:adwin", (2e-3, 1e-4, 1e-6, 1e-8, 1e-11)),
    "KS per feature": Peer(None, "per_feature:kolmogorov_smirnov", (16, 32, 64, 125, 250, 500, 1000)),
    "alibi-detect online MMD": Peer("alibi", "alibi:online_mmd", (25, 100), 50_000, 5),
    "alibi-detect ClassifierDrift": Peer("alibi", "alibi:classifier_drift", (250, 1000), 30_000, 5),
    "NannyML univariate": Peer("nannyml", "nanny:univariate", (50, 125, 500), 100_000, 5),
    "NannyML reconstruction": Peer("nannyml", "nanny:reconstruction", (50, 125, 500), 100_000, 5),
    "Evidently": Peer("evidently", "evidently_drift:value_drift", (250, 1000), 20_000, 3),
}


def _trial(peer, setting):
    """A peer's result does not depend on demur, and takes minutes, so it is kept."""
    arguments = (setting, peer.calm_events, peer.seeds)
    path = RESULTS / "trials" / f"{'-'.join(map(str, (*peer.detector.split(':'), *arguments)))}.json"
    if not path.exists():
        detector = f"benchmarks.peers.{peer.detector}"
        result = call(peer.environment, "benchmarks.peers.trial:trial", detector, *arguments)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())


def _demur():
    def delay(name, seed):
        x, onset = drifting_stream(name, seed, PATIENCE)
        return watch(base_reference(0), columns(x), until_alert_after=onset).delay(onset)

    def alarmed(events, **shape):
        """The share of stretches in which the alert is ever on."""
        spells = watch(base_reference(0, **shape), columns(calm_stream(events, **shape))).spells
        starts = np.arange(0, events, STRETCH)
        return np.mean([any(first < at + STRETCH and at < last for first, last in spells) for at in starts])

    delays = {name: np.median([delay(name, seed) for seed in range(20)]) for name in DRIFTS}
    correlated = [alarmed(CORRELATED_EVENTS, memory=memory) for memory in MEMORIES]
    return _row("demur", f"{alarmed(MATCHED) * MATCHED / STRETCH:.0f} in {MATCHED:,}", delays, correlated)


def _row(name, false_alarms, delays, alarmed):
    correlated = {f"AR {memory}": share(each) for memory, each in zip(MEMORIES, alarmed, strict=True)}
    return (
        {"Detector": name, "False alarms": false_alarms}
        | {k: Figure(v) for k, v in delays.items()}
        | correlated
    )


def peer_rows(names):
    for name in names:
        peer = PEERS[name]
        trials = [_trial(peer, setting) for setting in peer.settings]
        delays = {drift: min(trial["delays"][drift] for trial in trials) for drift in DRIFTS}
        # A setting that never fires is quiet for the wrong reason.
        useful = [trial["alarmed"] for trial in trials if np.isfinite(min(trial["delays"].values()))]
        yield _row(name, f"≤ 1 in {peer.calm_events:,}", delays, np.min(useful, axis=0))


def side_by_side(names):
    yield _demur()
    yield from peer_rows(names)
