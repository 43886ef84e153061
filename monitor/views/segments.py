"""Segments: parts of the traffic on each of which the model is known to be good, so their mix is free."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Ints
from monitor.errors import InputError
from monitor.schema.events import UNSEEN, Events
from monitor.schema.schema import Feature, Kind, Schema

CLOCK_SEGMENTS = {
    "hour": (3600, tuple(f"{hour:02}:00 UTC" for hour in range(24))),
    "weekday": (86400, ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")),
}
"""Seconds that each lasts, and their names from the epoch on."""
MIN_ROWS = 100
"""A thinner segment says too little about the model, and is outside the reference."""
MAX_SEGMENTS = 64
"""Each one adds a column to every view's rolling counts."""


class Segments:
    """Numbers each event's segment, and hides the mix from the views.

    To them the segment is a feature with one category, which an unknown or thin segment lacks.
    """

    def __init__(self, schema: Schema, sample: Events, name: str | None) -> None:
        self.schema = schema
        """The schema as the views see it."""
        self.names: tuple[str, ...] = ("",)
        self.name = name
        if name is None:
            return
        categorical = [feature.name for feature in schema.of_kind(Kind.CATEGORICAL)]
        self._by_clock = name not in categorical
        self._row = len(categorical) if self._by_clock else categorical.index(name)
        names = (
            CLOCK_SEGMENTS[name][1]
            if self._by_clock
            else schema.of_kind(Kind.CATEGORICAL)[self._row].categories
        )
        self._all_names = np.array([*names, None, "missing"], object)
        rows = np.bincount(self._codes(sample) % len(self._all_names), minlength=len(self._all_names))
        rows[UNSEEN] = 0
        kept = np.flatnonzero(rows >= MIN_ROWS)
        if not 0 < len(kept) <= MAX_SEGMENTS:
            raise InputError(
                f"{name!r} has {len(kept)} values with at least {MIN_ROWS} reference rows; a segment column "
                f"needs from 1 to {MAX_SEGMENTS}."
            )
        self.names = tuple(self._all_names[kept])
        self.thin = tuple(self._all_names[(rows > 0) & (rows < MIN_ROWS)])
        self._numbers = np.full(len(rows), -1)
        self._numbers[kept] = np.arange(len(kept))
        feature = Feature(name, Kind.CATEGORICAL, categories=("a known segment",))
        others = tuple(feature if each.name == name else each for each in schema.features)
        self.schema = replace(schema, features=(*others, feature) if self._by_clock else others)

    def __len__(self) -> int:
        return len(self.names)

    def require_times(self, events: Events) -> None:
        """Refuse a stream's first events if their segment cannot be known, rather than abstain on all."""
        if self.name is None or not self._by_clock or not events.valid.any():
            return
        if events.times is None or np.isnan(events.times).all():
            raise InputError(f"The segment is the {self.name} of the event time, so events need timestamps.")

    def apply(self, events: Events) -> tuple[Events, Ints]:
        """The events as the views see them, and their segments. Those outside are counted with the first."""
        if self.name is None:
            return events, np.zeros(len(events), np.intp)
        raw = self._codes(events)
        numbers = self._numbers[raw]
        codes = np.zeros((len(events.codes) + self._by_clock, len(events)), np.int32)
        codes[: len(events.codes)] = events.codes
        codes[self._row] = np.where(numbers < 0, UNSEEN, 0)
        unseen = None
        if events.unseen is not None or numbers.min(initial=0) < 0:
            unseen = np.full(codes.shape, None)
            unseen[: len(events.codes)] = events.unseen
            thin = (numbers < 0) & (raw != UNSEEN)
            unseen[self._row, thin] = self._all_names[raw[thin]]
        return replace(events, codes=codes, unseen=unseen), numbers.clip(0)

    def _codes(self, events: Events) -> Ints:
        if not self._by_clock:
            row: Ints = events.codes[self._row]
            return row
        times = np.full(len(events), np.nan) if events.times is None else events.times
        seconds, names = CLOCK_SEGMENTS[str(self.name)]
        return np.nan_to_num(times // seconds % len(names), nan=-1).astype(int)


def rows_in_mix(segment: Ints, live_segment: Ints, size: int) -> Ints:
    """About `size` rows of a reference whose `segment`s are given, evenly spread, in the live mix."""
    wanted = np.bincount(live_segment) * min(size, len(segment)) / len(live_segment)
    members = [(np.flatnonzero(segment == each), round(rows)) for each, rows in enumerate(wanted)]
    picks = [rows[np.arange(count) * len(rows) // count] for rows, count in members if len(rows) and count]
    return np.concatenate(picks or [np.arange(len(segment))])
