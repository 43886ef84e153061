"""The rules of deploy/prometheus/rules.yml that can reach a person, worked out over a whole replay.

A replay has no lag and no outage, so the rules on the sidecar itself are left out.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from connectors.history import Situation
from connectors.pauses import FEWEST_EVENTS, SILENT_FACTOR, Pauses
from connectors.replay.stretches import Stretch, Stretches, Waits, both, firings, merged, unless, where
from connectors.replay.traffic import Traffic
from monitor.alerts.incidents import Key, key_of
from monitor.performance import Harm

WAITS = {
    "DemurDrift": Waits(600, 900),
    "DemurCostlyDrift": Waits(600, 900),
    "DemurScatteredDrift": Waits(1800, 900),
    "DemurCostRose": Waits(600, 900),
    "DemurHighAbstention": Waits(720, 900),
    "DemurAllRefused": Waits(720, 900),
    "DemurInvalidEvents": Waits(600, 900),
    "DemurSilent": Waits(300, 0),
}
CRITICAL = {"DemurCostlyDrift", "DemurCostRose", "DemurAllRefused"}
WINDOWS = (300.0, 1800.0, 7200.0)
SLOW_EVENTS = 600
"""With fewer in the middle window, the longer windows count too."""
ALLOWED = {"drift": 0.1, "invalid": 0.01}
NEARLY_ALL = 0.9
ONSET_KEPT = 900.0
SHORTEST_SILENCE = 300.0


class Firing(NamedTuple):
    """One alert, for one stretch."""

    name: str
    group: tuple[str, int | None]
    """Its concern and onset."""
    feature: str | None
    stretch: Stretch


class Rules:
    """Without event times there are no waits, and shares are over a `window` of events."""

    def __init__(
        self, traffic: Traffic, situations: Sequence[Situation], window: int, usual_risk: float
    ) -> None:
        self._traffic, self._situations, self._window = traffic, situations, window
        self._moments = traffic.moments_of(np.array([each.event for each in situations], int))
        self._excess: dict[str, Stretches] = {}
        self._nearly_all: dict[str, Stretches] = {}
        self._find_shares(WINDOWS if traffic.timed else (float(window),), usual_risk)

    def fired(self, pauses: Pauses) -> list[Firing]:
        own = list(self._of_incidents())
        drift, costly = (
            merged(each.stretch for each in own if each.name == name)
            for name in ("DemurDrift", "DemurCostlyDrift")
        )
        unsettled = self._where(
            [any(e.is_open and e.needs_a_person for e in s.entries) for s in self._situations]
        )
        harmful = self._where([each.harm is Harm.HARMFUL for each in self._situations])

        def unexplained(refusing: Stretches) -> Stretches:
            if self._traffic.timed:
                return unless(refusing, costly)
            # Only the waits keep a share that outlasts its incident from paging again.
            return [stretch for stretch in refusing if not both([stretch], costly)]

        conditions = (
            ("DemurScatteredDrift", "drift", unless(unsettled, drift)),
            ("DemurCostRose", "cost", unless(harmful, costly)),
            ("DemurHighAbstention", "drift", unexplained(self._excess["drift"])),
            ("DemurAllRefused", "drift", unexplained(self._nearly_all["drift"])),
            ("DemurAllRefused", "invalid", self._nearly_all["invalid"]),
            ("DemurInvalidEvents", "invalid", self._excess["invalid"]),
            ("DemurSilent", "silence", list(self._silences(pauses))),
        )
        return own + [
            Firing(name, (concern, None), None, stretch)
            for name, concern, holds in conditions
            for stretch in self._fire(name, holds)
        ]

    def _of_incidents(self) -> Iterator[Firing]:
        held: dict[tuple[str, Key, int], Stretches] = defaultdict(list)
        onsets: dict[Key, tuple[int, float]] = {}
        kept, edges = ONSET_KEPT if self._traffic.timed else 0, [*self._moments.tolist(), math.inf]
        for situation, start, end in zip(self._situations, edges, edges[1:], strict=False):
            for entry in situation.entries if start < end else ():
                key = key_of(entry.incident)
                onset, seen = onsets.get(key, (0, -math.inf))
                onset = onset if start - seen <= kept else entry.incident.onset
                onsets[key] = onset, end
                for name, holds in (
                    ("needs", entry.is_open and entry.needs_a_person),
                    ("harmful", entry.harm is Harm.HARMFUL),
                    ("unknown", entry.harm is Harm.UNKNOWN),
                    ("suspect", entry.suspect),
                ):
                    held[name, key, onset] += [(start, end)] * holds
        for key, onset in dict.fromkeys(each[1:] for each in held):
            needs, harmful, unknown, suspect = (
                merged(held[name, key, onset]) for name in ("needs", "harmful", "unknown", "suspect")
            )
            refusing = both(unknown, self._excess["drift"])
            blamed = [(start, stretch[1]) for stretch in refusing for start, _ in both([stretch], suspect)]
            costly = merged([*harmful, *blamed])
            for name, when in (("DemurDrift", needs), ("DemurCostlyDrift", costly)):
                yield from (Firing(name, ("drift", onset), key[0], each) for each in self._fire(name, when))

    def _find_shares(self, windows: Sequence[float], usual_risk: float) -> None:
        seen = self._traffic.moments
        moments = np.unique(np.concatenate([seen, *(seen + width for width in windows)]))
        moments = moments[moments <= seen[-1]]
        events, drifted, risky, invalid = np.stack(
            [self._traffic.within(moments, width) for width in windows], 1
        )
        refusals = {
            "drift": drifted + np.maximum(risky - usual_risk * (events - invalid), 0),
            "invalid": invalid,
        }
        middle = len(windows) // 2
        for concern, refused in refusals.items():
            allowed = ALLOWED[concern] * events
            surely = refused > allowed + np.sqrt(allowed) + 2
            slowly = surely.any(axis=0) & (refused[middle] > allowed[middle]) & (events[middle] < SLOW_EVENTS)
            excess = surely[0] | slowly
            self._excess[concern] = where(moments, excess)
            self._nearly_all[concern] = where(moments, excess & (refused[0] > NEARLY_ALL * events[0]))

    def _silences(self, pauses: Pauses) -> Iterator[Stretch]:
        moments, counts, told = self._traffic.moments, np.diff(self._traffic.totals[0]), 0
        for last in np.flatnonzero(np.diff(moments) > SHORTEST_SILENCE) if self._traffic.timed else ():
            pauses.add(np.repeat(moments[told : last + 1], counts[told : last + 1].clip(max=FEWEST_EVENTS)))
            told = int(last) + 1
            if not math.isnan(usual := pauses.usual):
                yield moments[last] + max(SILENT_FACTOR * usual, SHORTEST_SILENCE), moments[last + 1]

    def _where(self, holds: list[bool]) -> Stretches:
        return where(self._moments, np.array(holds, bool))

    def _fire(self, name: str, holds: Stretches) -> Stretches:
        # Without the waits, what hovers at its limit would page each time that it crossed.
        return firings(holds, WAITS[name]) if self._traffic.timed else merged(holds, gap=self._window)
