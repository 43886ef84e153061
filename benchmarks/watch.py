"""Run a monitor over a stream, and keep what it said."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from benchmarks.scenarios import columns, reference_rows
from monitor import Monitor, Reference

BATCH = 1024


@lru_cache(maxsize=100)
def base_reference(seed, **shape):
    return Reference.fit(columns(reference_rows(seed, **shape)))


@dataclass(frozen=True)
class Watched:
    accept_probability: np.ndarray
    alerts: tuple

    @property
    def firings(self):
        return [alert for alert in self.alerts if alert.state == "firing"]

    @property
    def spells(self):
        """(first, last) event of each alert. One that never resolves lasts to the end."""
        ends = [alert.index for alert in self.alerts if alert.state == "resolved"]
        ends.append(len(self.accept_probability))
        return [(alert.index, end) for alert, end in zip(self.firings, ends, strict=False)]

    @property
    def alert_share(self):
        return sum(last - first for first, last in self.spells) / len(self.accept_probability)

    def abstention(self, start=0, stop=None):
        return float(1 - self.accept_probability[start:stop].mean())

    def first_alert(self, onset, naming=()):
        """The first record from `onset` on that announces drift, in one of `naming` if given."""
        for alert in self.alerts:
            announces = alert.index >= onset and alert.state != "resolved"
            if announces and (not naming or set(naming) & set(alert.features)):
                return alert
        return None

    def delay(self, onset, naming=()):
        alert = self.first_alert(onset, naming)
        return alert.index - onset if alert else np.inf


def watch(reference, table, until_alert_after=None, **settings):
    """Decide every event of `table`, or stop at the first alert from event `until_alert_after` on."""
    monitor = Monitor(reference, **settings)
    events = monitor.encode(table)
    probabilities, alerts = [], []
    for start in range(0, len(events), BATCH):
        decisions = monitor.decide(events[start : start + BATCH])
        probabilities.append(decisions.accept_probability)
        alerts += decisions.alerts
        if until_alert_after is not None and Watched(None, decisions.alerts).first_alert(until_alert_after):
            break
    return Watched(np.concatenate(probabilities), tuple(alerts))
