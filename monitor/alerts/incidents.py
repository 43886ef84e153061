"""When each incident opens and ends, and which of them began together."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from monitor.alerts.rule import HYSTERESIS, QUIET_BLOCKS, REJOIN_BLOCKS
from monitor.drift import Change, ChangeKind, Incident
from monitor.settings import BLOCK
from monitor.views.memory import Memory

KEPT_ENDED = 10_000
TOGETHER_SECONDS = 5.0
"""On a fast stream, one release reaches its producers thousands of events apart."""
TOGETHER_EVENTS = 2048
"""An incident that is found later than this after another is news, whenever it began."""
SLIGHT = 0.1
"""A shift under this share of an open incident's magnitude is too often false to be news."""
REWORD_GROWTH = 1.2
"""Wording a change takes a sort, so it waits until its magnitude grows so much, or its age doubles."""

Key = tuple[str, ChangeKind]
Moment = tuple[int, float | None]
"""An event's index and time."""


def key_of(incident: Incident | Change) -> Key:
    return incident.feature, incident.kind


def moment_of(memory: Memory, age: int = 1) -> Moment:
    """That of the event `age` events ago, or of the oldest in memory."""
    since = memory.latest(max(age, 1))
    if not len(since.index):
        return 0, None
    time = since.times.item(0)
    return since.index.item(0), time if math.isfinite(time) else None


def began_together(earlier: Incident, later: Incident) -> bool:
    """Whether `later` may have begun before `earlier` was opened. A start is known to about half its age."""
    doubt = max((later.index - later.began_index) // 2, BLOCK)
    if later.began_index - doubt <= earlier.index and later.index - earlier.index <= TOGETHER_EVENTS:
        return True
    if earlier.time is None or later.time is None:
        return False
    return abs(later.time - earlier.time) <= TOGETHER_SECONDS


class Incidents:
    """The incidents that are open, and the latest that have ended.

    One that returns within `REJOIN_BLOCKS` keeps its onset, and then needs as long a quiet in order to end.
    So a change that comes and goes is news once.
    """

    def __init__(self, tolerance: float, memory: Memory, describe: Callable[[str, ChangeKind], str]) -> None:
        self._tolerance, self._memory, self._describe = tolerance, memory, describe
        self._open: dict[Key, Incident] = {}
        self._last_evidence: dict[Key, int] = {}
        self._worded_at: dict[Key, tuple[float, int]] = {}
        self._last_ended: dict[Key, tuple[int, int]] = {}
        """The block at which each last ended, and its onset."""
        self._returned: set[Key] = set()
        self._onsets = self._block = 0
        self.ended: deque[Incident] = deque(maxlen=KEPT_ENDED)
        self.ended_count = 0

    @property
    def open(self) -> tuple[Incident, ...]:
        """Oldest first."""
        return tuple(self._open.values())

    def step(self, block: int, changes: Sequence[Change], alert_is_on: bool) -> bool:
        """Follow a new forecast. Returns whether a new onset began while another was open."""
        self._block, onsets, was_open = block, self._onsets, bool(self._open)
        for change in changes if alert_is_on else ():
            if key_of(change) in self._open:
                self._continue(change)
            # An alert always has an incident, though no single change may pass the tolerance.
            elif change.magnitude > self._tolerance or not self._open:
                self._begin(change)
        quiet = [
            key
            for key, seen in self._last_evidence.items()
            if block - seen >= (REJOIN_BLOCKS if key in self._returned else QUIET_BLOCKS)
        ]
        # The last incidents end with the alert.
        if not alert_is_on or len(quiet) < len(self._open):
            self._end(quiet if alert_is_on else list(self._open))
        return was_open and self._onsets > onsets

    def carry_on(self, announced: Iterable[Incident], onsets: int) -> None:
        """Take over the open incidents of an earlier monitor, which had numbered `onsets` onsets."""
        found = self._open
        # Another monitor's indices mean nothing to this one.
        self._open = {key_of(told): replace(told, began_index=0, index=0) for told in announced}
        known = {own.onset: self._open[key].onset for key, own in found.items() if key in self._open}
        self._onsets, self._last_ended = onsets, {}
        for key, own in found.items():
            if own.onset not in known:
                self._onsets += 1
                known[own.onset] = self._onsets
            told = self._open.get(key) or replace(own, onset=known[own.onset])
            self._open[key] = replace(told, change=own.change, began_index=own.began_index, index=own.index)
        self._last_evidence = dict.fromkeys(self._open, self._block)

    def _begin(self, change: Change) -> None:
        (began_index, began_time), (index, time) = (moment_of(self._memory, age) for age in (change.age, 1))
        key = key_of(change)
        new = Incident(*key, change.magnitude, "", 0, began_index, index, None, began_time, time)
        ended_at, onset = self._last_ended.get(key, (-REJOIN_BLOCKS, 0))
        if self._block - ended_at < REJOIN_BLOCKS:
            self._returned.add(key)
        elif (companion := self._companion(new)) is not None:
            onset = companion.onset
        elif new.kind is ChangeKind.SHIFT and any(
            new.magnitude < SLIGHT * other.magnitude for other in self._open.values()
        ):
            return
        else:
            onset = self._onsets = self._onsets + 1
        self._open[key] = replace(new, onset=onset, change=self._describe(*key))
        self._last_evidence[key], self._worded_at[key] = self._block, (change.magnitude, change.age)

    def _companion(self, new: Incident) -> Incident | None:
        """An open incident that has the same cause, as far as can be told."""
        for key, other in self._open.items():
            # A feature is said to shift only once it no longer looks broken, so this is the same drift.
            goes_on = new.kind is ChangeKind.SHIFT and new.feature == other.feature
            if goes_on or (key not in self._returned and began_together(other, new)):
                return other
        return None

    def _continue(self, change: Change) -> None:
        key, own = key_of(change), self._open[key_of(change)]
        if change.magnitude > self._tolerance * HYSTERESIS:
            self._last_evidence[key] = self._block
        magnitude, age = self._worded_at.get(key, (0, 0))
        is_due = change.magnitude > magnitude * REWORD_GROWTH or change.age >= 2 * age
        # An incident that is fading keeps the words of its height.
        if is_due and change.magnitude * REWORD_GROWTH >= own.magnitude:
            own, self._worded_at[key] = (
                replace(own, change=self._describe(*key)),
                (change.magnitude, change.age),
            )
        self._open[key] = (
            replace(own, magnitude=change.magnitude) if change.magnitude > own.magnitude else own
        )

    def _end(self, keys: Iterable[Key]) -> None:
        for key in keys:
            index, time = moment_of(self._memory)
            self.ended.append(replace(self._open.pop(key), ended_index=index, ended_time=time))
            self.ended_count += 1
            self._last_ended[key] = self._block, self.ended[-1].onset
            self._returned.discard(key)
            del self._last_evidence[key]
            self._worded_at.pop(key, None)
